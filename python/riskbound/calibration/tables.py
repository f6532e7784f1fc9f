"""Calibration from losses that the user has computed: one column, or a table on a grid of λ."""

import math
from typing import Any

import numpy as np

from riskbound import arrays, parameters
from riskbound.arrays import Floats
from riskbound.bounds import Bound, as_bound
from riskbound.calibration.axis import Axis, Found, as_grid, lowest_passing
from riskbound.calibration.goal import (
    Goal,
    Losses,
    arranged,
    check_upper,
    seed_for,
    shuffle,
)
from riskbound.certificate import Certificate
from riskbound.certificate.contents import Contents, Result
from riskbound.errors import InputError, NotCertifiable
from riskbound.scoring import ROUNDING, in_range, scale_of


def as_losses(losses: Any, upper: float, ndims: tuple[int, ...], form: str) -> Floats:
    """Checked losses, divided by their range."""
    array = arrays.to_numeric(arrays.to_array(losses, "losses"), "losses")
    if array.ndim not in ndims or not array.size:
        raise InputError(f"losses must have the shape {form}, and not be empty; got {array.shape}")
    checked = in_range(array, check_upper(upper), "losses")
    return checked if upper == 1 else checked / scale_of(upper)


def calibrate_table(
    losses: Any,
    lambdas: Any,
    *,
    max_risk: float,
    delta: float = 0.1,
    bound: str | Bound = "gaffke",
    upper: float = 1.0,
    seed: int | None = None,
) -> Certificate:
    """Calibrate from losses of shape (examples, lambdas), each from 0 to `upper`.

    All rows must fall as λ grows, or all rise. The certificate has a `.lam` but cannot predict.
    """
    goal, grid = Goal.of(bound, max_risk, delta, upper), as_grid(lambdas)
    table = as_losses(losses, upper, (2,), "(examples, lambdas)")
    if table.shape[1] != len(grid):
        raise InputError(f"losses has {table.shape[1]} columns, but there are {len(grid)} lambdas")
    means = table[:, [grid.argmin(), grid.argmax()]].mean(axis=0)
    axis, seed = Axis(bool(means[0] + 1e-12 < means[1])), seed_for(seed, needed=goal.bound.ordered)
    if (wrong := against_direction(table, grid, axis)) is not None:
        raise InputError(
            f"row {wrong[0]} of losses is not monotone like the others: {wrong[1]}. For losses "
            "that are not monotone in λ, use Learn-then-Test: rb.learn_then_test"
        )
    if goal.is_conformal:
        safest = table[:, grid.argmin() if axis.rises else grid.argmax()] * goal.scale
        if safest.max() > goal.max_risk:
            why = "the conformal bound needs each loss at the safest λ to be at most max_risk"
            arrays.reject(safest > goal.max_risk, safest, "losses", why)
    found = find_in_table(table, grid, axis, goal, seed)
    if found.lam is None:
        raise goal.refusal(found.losses, "the loss")
    result = Result(found.lam, len(table), (goal.evidence(found.losses),))
    method = f"search of {len(grid):,} values of λ"
    facts = (goal.max_risk,), goal.delta, goal.bound, method, seed, len(table)
    return Certificate(Contents(None, (), None, *facts, None, {None: result}, upper=goal.upper))


def against_direction(table: Floats, grid: Floats, axis: Axis) -> tuple[int, str] | None:
    """The first row that grows toward the safe end, and where."""
    order = np.argsort(grid)
    length = max(1, (1 << 17) // len(grid))
    for start in range(0, len(table), length):
        rows = table[start : start + length].take(order, axis=1)
        # Against the running extreme, so that many tiny moves cannot add up unseen.
        extreme = (np.maximum if axis.rises else np.minimum).accumulate(rows, axis=1)
        if (wrong := abs(rows - extreme) > ROUNDING).any():
            row, column = np.unravel_index(wrong.argmax(), wrong.shape)
            before, after = grid[order[column - 1 : column + 1]].tolist()
            verb = "falls" if axis.rises else "rises"
            return start + int(row), f"it {verb} from λ = {before!r} to λ = {after!r}"
    return None


def find_in_table(table: Floats, grid: Floats, axis: Axis, goal: Goal, seed: int | None) -> Found:
    """λ̂ among the columns of monotone, scaled losses."""
    columns = {axis.cut(lam): column for column, lam in enumerate(grid.tolist())}
    rows = shuffle(len(table), seed) if goal.bound.ordered else slice(None)

    def losses_at(cut: int) -> Losses:
        column = table[rows, columns[cut]]
        return column if goal.bound.ordered else arranged(column, goal.bound, seed)

    cut = lowest_passing(sorted(columns), goal, lambda cut: goal.test.passes(losses_at(cut)))
    if cut is None:
        return Found(None, losses_at(max(columns)))
    return Found(float(grid[columns[cut]]), losses_at(cut))


def _column(losses: Any, goal: Goal, seed: int | None) -> Losses:
    column = as_losses(losses, goal.upper, (1,), "(examples,)")
    return arranged(column, goal.bound, seed_for(seed, needed=goal.bound.ordered))


def upper_bound(
    losses: Any,
    *,
    delta: float = 0.1,
    bound: str | Bound = "gaffke",
    upper: float | None = None,
    seed: int | None = None,
) -> float:
    """A number that the mean of the losses' distribution is below with probability 1 − `delta`.

    `upper` is the largest possible loss: by default 1, and for `pinelis-utev` unlimited.
    """
    upper = _default_upper(bound, upper)
    goal = Goal.of(bound, scale_of(check_upper(upper)) / 2, delta, upper)
    return goal.test.upper(_column(losses, goal, seed)) * goal.scale


def p_value(
    losses: Any,
    *,
    max_risk: float,
    bound: str | Bound = "gaffke",
    delta: float = 0.1,
    upper: float | None = None,
    seed: int | None = None,
) -> float:
    """The p-value of "the risk exceeds `max_risk`". Only `wsr` uses `delta`, to size its bets."""
    goal = Goal.of(bound, max_risk, delta, _default_upper(bound, upper))
    return goal.test.p_value(_column(losses, goal, seed))


def _default_upper(bound: str | Bound, upper: float | None) -> float:
    if upper is None:
        return 1.0 if as_bound(bound).needs_range else math.inf
    return upper


def required_samples(
    *,
    max_risk: float,
    delta: float = 0.1,
    empirical_risk: float = 0.0,
    bound: str | Bound = "gaffke",
    upper: float = 1.0,
) -> int:
    """How many examples it takes to certify `max_risk` when their mean loss is `empirical_risk`.

    It assumes losses that are 0 or `upper`, which vary the most. With the default of no loss at
    all, it is the fewest examples with which this target can be certified.
    """
    goal = Goal.of(bound, max_risk, delta, upper)
    risk = parameters.number(empirical_risk, "empirical_risk", at_least=0)
    needed = goal.examples_needed(risk) if risk < goal.max_risk else None
    if needed is None:
        raise NotCertifiable(
            f"no practical number of examples certifies max_risk={max_risk:g} "
            f"with a mean loss of {risk:g}"
        )
    return needed
