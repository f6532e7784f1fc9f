"""Checking a third party's shortcuts against the sets and the losses that they stand for.

The scan finds λ̂ from `weights`, `steps`, `rate_on`, `levels` and `direction`, but users get the
sets of `predict` and judge them by `__call__`. A slip in a shortcut would certify something else.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

import numpy as np

from riskbound.certificate.contents import Result
from riskbound.contracts import Family, is_monotone, offers
from riskbound.contracts.family import gives_scores
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.engine.axis import Axis
from riskbound.engine.plan import Plan, Route
from riskbound.engine.profiles.blocks import Block
from riskbound.engine.profiles.making_steps import placed_steps
from riskbound.errors import PluginError, with_row_numbers
from riskbound.plugins.behaviour import runs_foreign_code
from riskbound.scoring.losses import applicable
from riskbound.scoring.ranges import ROUNDING, Range
from riskbound.scoring.sets import (
    highest_level,
    sets_along,
    sets_at_lambdas,
    signed_levels,
    uses_sets_at_lambdas,
)
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Floats, Indices, glance

_RELATIVE_TOLERANCE = 1e-3
"""Two ways to add up one loss may differ by this share, as they do with weights in float16."""

_ROUNDINGS = 4
"""A level and the same comparison in `predict` may be this many roundings apart."""

_CHECKED_ROWS = 64
_CHECKED_ELEMENTS = 1 << 16
"""Of each of a stream's batches, up to so many examples and elements are checked; at least one."""

_CHECKED_QUANTILES = (0, 0.1, 0.5, 0.9, 1)
"""A stream's λ̂ is not known yet, so it is checked at these quantiles of the batch's own steps."""

_DESCRIBE_SETS = ("levels", "label_levels", "levels_at_places", "predict")
"""The members of a family that an error names as suspects when the sets disagree."""


def _routes_to_check(plan: Plan) -> list[Route]:
    return [
        route
        for route in plan.routes
        # The shortcuts of a loss that is not monotone are checked where they are used.
        if route.shortcut is not None
        and is_monotone(route.losses[0])
        and any(map(runs_foreign_code, (route.family, *route.losses)))
    ]


def verified(plan: Plan, dataset: Dataset, results: Sequence[Result]) -> Sequence[Result]:
    """The results of `solve`, once every example has been checked at its λ̂."""
    lag, lams = 0.0, np.array([result.lam for result in results])
    family = plan.routes[0].family
    if _has_own_sets_at_lambdas(family):
        dataset.collect(partial(_check_sets_at_own_lambdas, family, lams))
    for route in _routes_to_check(plan):
        lag = max(lag, dataset.fold(partial(_check_at, route, lams), _largest))
    return with_margin(plan, results, lag)


def verify_part(plan: Plan, batch: Batch) -> float:
    """Check some of a batch's examples at a few λ.

    Returns how far `predict` lags behind the levels through rounding, for `with_margin`.
    """
    if batch.origin is not None and batch.offsets is not None:
        # The plugins never see a map split by class, so they are checked on the whole one.
        batch = batch.origin.batch
    if not len(batch):
        return 0.0
    lag = 0.0
    if _has_own_sets_at_lambdas(plan.routes[0].family):
        _check_sets_at_some_levels(plan.routes[0].family, batch)
    for route in _routes_to_check(plan):
        block, counted = placed_steps(route, batch)
        levels = block.levels(Axis.of(route.losses[0]))
        positions = np.union1d(_spread_over(batch), counted[_extreme_rows(block, levels)])
        levels = np.sort(levels[np.isfinite(levels)])
        ranks = np.multiply(_CHECKED_QUANTILES, len(levels) - 1).astype(int)
        with with_row_numbers(positions):
            part = batch.select(positions)
            for lam in np.unique(levels[ranks]) if len(levels) else [0.0]:
                lag = max(lag, _check(route, float(lam), part))
    return lag


def _spread_over(batch: Batch) -> Indices:
    elements_each = max(batch.outputs.size // len(batch), 1)
    count = min(len(batch), _CHECKED_ROWS, max(_CHECKED_ELEMENTS // elements_each, 1))
    return np.linspace(0, len(batch) - 1, count).astype(np.int64)


def _extreme_rows(block: Block, levels: Floats) -> list[int]:
    """The examples with the most steps, the first step and the last, where slips tend to show."""
    if not len(levels):
        return []
    offsets, finite = block.row_offsets(), np.where(np.isfinite(levels), levels, 0)
    steps = int(finite.argmin()), int(finite.argmax())
    return [int(np.diff(offsets).argmax()), *(ragged.row_of(offsets, step) for step in steps)]


def with_margin(plan: Plan, results: Sequence[Result], lag: float) -> Sequence[Result]:
    """The results with λ̂ moved toward the safe end, so that rounding drops nothing from a set."""
    if not lag:
        return results
    axis = Axis.of(_routes_to_check(plan)[0].losses[0])
    return [result._replace(lam=_safer(result.lam, axis, lag)) for result in results]


def _safer(lam: float, axis: Axis, lag: float) -> float:
    return lam - lag if axis.rises else lam + lag


def _rounding_at(lam: float, outputs: Array) -> float:
    """How far rounding could move a level that is worked out from these outputs."""
    dtype = outputs.dtype if outputs.dtype.kind == "f" else np.float32
    magnitudes = np.abs(np.append(glance(outputs), lam))
    largest = float(magnitudes.max(initial=0, where=np.isfinite(magnitudes)))
    return _ROUNDINGS * float(np.finfo(dtype).eps) * (largest or 1.0)


def _largest(lags: list[float]) -> float:
    return max(lags)


def _check_at(route: Route, lams: Floats, batch: Batch) -> float:
    if batch.origin is not None and batch.offsets is not None:
        # The plugins never see a map split by class, so they are checked on the whole one.
        return _check(route, float(np.sort(lams)[len(lams) // 2]), batch.origin.batch)
    if batch.groups is None:
        return _check(route, float(lams[0]), batch)
    lag = 0.0
    for positions in ragged.rows_by_code(batch.groups):
        with with_row_numbers(positions):
            lam = float(lams[batch.groups[positions[0]]])
            lag = max(lag, _check(route, lam, batch.select(positions)))
    return lag


def _check(route: Route, lam: float, batch: Batch) -> float:
    (loss,), axis = route.losses, Axis.of(route.losses[0])
    (block, positions), claimed = placed_steps(route, batch), np.zeros(len(batch))
    claimed[positions] = block.losses_at(axis, lam) + loss.lower
    examples, sets_at = applicable(loss, batch), sets_along(route.family, batch)

    def called(lam: float) -> Floats:
        return np.nan_to_num(examples.column(sets_at(lam)))

    actual = called(lam)
    tolerance = ROUNDING * Range.of(loss).scale + _RELATIVE_TOLERANCE * abs(claimed)
    is_higher, is_lower = actual > claimed + tolerance, actual < claimed - tolerance
    # At λ = ∞ a `predict` may take in what has the level ∞, which only lowers a falling loss.
    is_lower &= lam < math.inf
    if not (is_higher.any() or is_lower.any()):
        return 0.0
    # λ̂ is exactly some example's level, where `predict` may round to the other side.
    lag = _rounding_at(lam, (batch if batch.origin is None else batch.origin.batch).outputs)
    is_wrong = is_higher & (called(_safer(lam, axis, lag)) > claimed + tolerance)
    is_wrong |= is_lower & (called(_safer(lam, axis, -lag)) < claimed - tolerance)
    if is_wrong.any():
        example = int(is_wrong.argmax())
        _reject(route, lam, claimed[example], actual[example], example)
    return lag if is_higher.any() else 0.0


def _reject(route: Route, lam: float, claimed: float, actual: float, example: int) -> NoReturn:
    (loss,), family = route.losses, route.family
    suspects = []
    if runs_foreign_code(loss):
        suspects.append(
            f"`{route.shortcut}` and `direction` of {loss} must agree with its __call__ (it is "
            f"declared as one that {loss.direction} as the set grows; the other directions are "
            f"{'falls' if loss.direction == 'rises' else 'rises'!r} and 'neither')"
        )
    if runs_foreign_code(family):
        members = [name for name in _DESCRIBE_SETS if offers(family, name)]
        suspects.append(
            f"{' and '.join(members)} of {family} must describe the same sets, on every call"
        )
    raise PluginError(
        f"at λ = {lam!r} the shortcuts give this example a loss of {claimed:.6g}, but its set has "
        f"a loss of {actual:.6g}. {'; and '.join(suspects)}. rb.testing can find a small example",
        example,
    )


# Every route finds λ̂ from a family's `levels`, but `predict` prefers its `sets_at_lambdas`.


def _has_own_sets_at_lambdas(family: Family) -> bool:
    return offers(family, "sets_at_lambdas") and runs_foreign_code(family)


def _check_sets_at_own_lambdas(family: Family, lams: Floats, batch: Batch) -> None:
    """Each example is checked at its group's λ̂."""
    codes = np.zeros(len(batch), np.int64) if batch.groups is None else batch.groups
    _check_sets(family, batch, lams.take(codes))


def _check_sets_at_some_levels(family: Family, batch: Batch) -> None:
    """A few examples are checked, each at some of its own levels, where a slip shows."""
    if not uses_sets_at_lambdas(family, batch):
        return
    positions = _spread_over(batch)
    with with_row_numbers(positions):
        part = batch.select(positions)
        values = arrays.per_example(signed_levels(family, part)).astype(np.float64)
        levels = -values if gives_scores(family) else values
        for lams in np.quantile(levels, _CHECKED_QUANTILES, axis=1, method="lower"):
            _check_sets(family, part, lams)


def _check_sets(family: Family, batch: Batch, lams: Floats) -> None:
    if not uses_sets_at_lambdas(family, batch):
        return
    given = sets_at_lambdas(family, batch, lams)
    limits = np.minimum(lams, highest_level(batch.schema))[:, None]
    values = arrays.per_example(signed_levels(family, batch))
    by_levels = values >= -limits if gives_scores(family) else values <= limits
    differs = (arrays.per_example(given) != by_levels).any(axis=1)
    if differs.any():
        example = int(differs.argmax())
        raise PluginError(
            f"at λ = {float(lams[example])!r}, sets_at_lambdas of {family} gives this example "
            "another set than its levels do. They must agree exactly, at the boundary too",
            example,
        )
