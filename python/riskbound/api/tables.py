"""Calibration from losses that the user has computed: one column, or a table on a grid of λ."""

import math
from collections.abc import Mapping
from typing import Any

from riskbound import parameters
from riskbound.api.table_names import in_order_of
from riskbound.bounds import Bound, as_bound
from riskbound.certificate import Certificate
from riskbound.certificate.contents import Contents, Result
from riskbound.certificate.provenance import Provenance
from riskbound.engine import refusals
from riskbound.engine.axis import Axis, as_grid
from riskbound.engine.problem import search_of
from riskbound.engine.profiles.table import LossTable, TableProfile, against_direction
from riskbound.engine.randomness import seed_for
from riskbound.engine.sample_size import examples_needed
from riskbound.engine.target import Target
from riskbound.errors import InputError, NotCertifiable
from riskbound.scoring.ranges import Range
from riskbound.support import arrays
from riskbound.support.arrays import Floats

_CLEAR_RISE = 1e-12
"""A mean loss must grow by more than rounding error for the table to count as rising."""


def scaled_losses(
    losses: Any, target: Target, *, ndim: int, form: str, for_missing: str = arrays.FOR_MISSING
) -> Floats:
    """The user's losses, checked and scaled. `for_missing` is the advice about a missing one."""
    array = arrays.to_array(losses, "losses")
    if array.ndim != ndim or not array.size:
        raise InputError(f"losses must have the shape {form}, and not be empty; got {array.shape}")
    try:
        checked = target.range.clipped(arrays.to_numeric(array, "losses"), "losses")
    except InputError:
        arrays.check_none_missing(array, "losses", for_missing)
        raise
    return checked if target.range == Range() else target.range.scaled(checked)


def calibrate_table(
    losses: Any,
    lambdas: Any,
    *,
    max_risk: float,
    delta: float = 0.1,
    bound: str | Bound = "gaffke",
    upper: float = 1.0,
    lower: float = 0.0,
    seed: int | None = None,
    meta: Mapping[str, Any] | None = None,
) -> Certificate:
    """Calibrate from a table of losses that you have computed on a grid of λ.

    - `losses`: a row for each example and a column for each of `lambdas`. All rows must fall as λ
      grows, or all rise. A data frame whose headers are the values of λ is matched by those.
    - `lambdas`: the grid, which must not depend on these examples.
    - `lower`, `upper`: the smallest and the largest loss that any example could have.

    The other arguments are those of `calibrate`. The certificate has a `.lam` but cannot predict.
    Raises `NotCertifiable` if no λ meets the target.
    """
    provenance = Provenance.now(meta)
    seed = _seed_for(bound, seed)
    target = Target(bound, max_risk, delta, Range.checked(lower, upper), seed)
    grid = as_grid(lambdas)
    in_order = in_order_of(grid, losses, "losses", "lambda").values
    table = scaled_losses(in_order, target, ndim=2, form="(examples, lambdas)")
    if table.shape[1] != len(grid):
        raise InputError(f"losses has {table.shape[1]} columns, but there are {len(grid)} lambdas")
    axis = _checked_axis(table, grid)
    if target.is_conformal:
        safest = target.range.unscaled(table[:, grid.argmin() if axis.rises else grid.argmax()])
        if safest.max() > target.max_risk:
            why = "the conformal bound needs each loss at the safest λ to be at most max_risk"
            arrays.reject(safest > target.max_risk, safest, "losses", why)
    solution = TableProfile(axis, grid, [LossTable(table)]).search(target, grid)
    if solution.lam is None:
        raise NotCertifiable(refusals.safe_end_fails(target, solution.losses, "the loss"))
    contents = Contents(
        family=None,
        losses=(),
        schema=None,
        risks=("expected loss",),
        max_risks=(target.max_risk,),
        delta=target.delta,
        bound=target.bound,
        method=search_of(grid),
        seed=seed,
        examples=len(table),
        grouping=None,
        results=(Result(solution.lam, len(table), (target.evidence(solution.losses),)),),
        uppers=(target.range.upper,),
        lowers=(target.range.lower,),
        provenance=provenance,
    )
    return Certificate(contents)


def _checked_axis(table: Floats, grid: Floats) -> Axis:
    """Which way the table runs. Every row must run that way."""
    at_lowest, at_highest = table[:, [grid.argmin(), grid.argmax()]].mean(axis=0)
    axis = Axis(rises=bool(at_highest > at_lowest + _CLEAR_RISE))
    wrong = against_direction(table, grid, axis)
    if wrong is not None:
        raise InputError(
            f"row {wrong.row} of losses is not monotone like the others: {wrong.description}. For "
            "losses that are not monotone in λ, use Learn-then-Test: rb.learn_then_test"
        )
    return axis


def _seed_for(bound: str | Bound, seed: int | None) -> int | None:
    return seed_for(seed, needed=as_bound(bound).ordered)


def upper_bound(
    losses: Any,
    *,
    delta: float = 0.1,
    bound: str | Bound = "gaffke",
    upper: float | None = None,
    lower: float = 0.0,
    seed: int | None = None,
) -> float:
    """Return a number that the true mean of the losses is below with probability 1 − `delta`.

    - `losses`: one loss for each example.
    - `bound`: the confidence bound, as a name or an object.
    - `upper`: the largest possible loss. By default it is 1, and for `pinelis-utev` unlimited.
    - `lower`: the smallest possible loss.
    - `seed`: for a bound that shuffles the losses. By default it is fresh.
    """
    within, seed = _range(bound, lower, upper), _seed_for(bound, seed)
    target = Target.for_upper_bounds(bound, delta, within, seed)
    column = scaled_losses(losses, target, ndim=1, form="(examples,)")
    return target.upper_bound(target.for_bound(column))


def p_value(
    losses: Any,
    *,
    max_risk: float,
    bound: str | Bound = "gaffke",
    delta: float = 0.1,
    upper: float | None = None,
    lower: float = 0.0,
    seed: int | None = None,
) -> float:
    """Return the p-value of the hypothesis that the true mean of the losses exceeds `max_risk`.

    A small value is evidence that the risk is at most `max_risk`. The other arguments are those of
    `upper_bound`, but only the bound `wsr` uses `delta`, to size its bets.
    """
    target = Target(bound, max_risk, delta, _range(bound, lower, upper), _seed_for(bound, seed))
    column = scaled_losses(losses, target, ndim=1, form="(examples,)")
    return target.p_value(target.for_bound(column))


def _range(bound: str | Bound, lower: float, upper: float | None) -> Range:
    if upper is None:
        upper = 1.0 if as_bound(bound).needs_range else math.inf
    return Range.checked(lower, upper)


def required_samples(
    *,
    max_risk: float,
    delta: float = 0.1,
    empirical_risk: float = 0.0,
    bound: str | Bound = "gaffke",
    upper: float = 1.0,
    lower: float = 0.0,
) -> int:
    """Return how many examples it takes to certify `max_risk` with probability 1 − `delta`.

    `empirical_risk` is the mean loss that they would have. With its default of 0, the result is the
    fewest examples with which this target can be certified by `bound`. Each loss is taken to be
    either `lower` or `upper`, as such losses vary the most.

    Raises `NotCertifiable` if no practical number of examples would do.
    """
    target = Target(bound, max_risk, delta, Range.checked(lower, upper))
    risk = parameters.number(empirical_risk, "empirical_risk", at_least=lower)
    needed = examples_needed(target, risk) if risk < target.max_risk else None
    if needed is None:
        raise NotCertifiable(
            f"no practical number of examples certifies max_risk={max_risk:g} "
            f"with a mean loss of {risk:g}"
        )
    return needed
