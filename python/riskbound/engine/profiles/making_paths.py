"""From a batch, a family and a loss that is 0 on the empty set, to each row's path."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from riskbound import _core, kernels
from riskbound.contracts.family import HIGHEST_LEVEL, gives_scores
from riskbound.data.batch import Batch
from riskbound.engine.plan import Route, Shortcut
from riskbound.engine.profiles.paths import Paths
from riskbound.errors import PluginError, with_row_numbers
from riskbound.plugins.behaviour import runs_foreign_code
from riskbound.scoring.averaging import row_weights
from riskbound.scoring.losses import ApplicableRows
from riskbound.scoring.ranges import ROUNDING
from riskbound.scoring.sets import signed_levels
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Floats, Mask

_CHECKED_QUANTILES = (0.1, 0.5, 1.0)
"""A third party's `false_elements` is checked at these quantiles of the levels in a batch."""


class Span(NamedTuple):
    """The levels above `start` and up to `end`. With no start, the paths begin at the empty set."""

    start: float | None = None
    end: float = HIGHEST_LEVEL


def paths_of(route: Route, span: Span, batch: Batch) -> Paths:
    """The paths of the rows that the loss applies to, in any order."""
    if batch.offsets is not None:
        return Paths.joined(batch.map_rectangles(partial(paths_of, route, span)))
    rows = ApplicableRows(route.losses[0], batch)
    # No family is ever asked about lists with no items.
    values = signed_levels(route.family, batch) if batch.outputs.size else batch.outputs
    elements = _Elements(values, gives_scores(route.family))
    if route.shortcut == Shortcut.FALSE_ELEMENTS and values.size and len(rows):
        paths = _from_false_elements(rows, elements, span)
        if runs_foreign_code(rows.loss):
            _check_against_calls(rows, elements, paths)
    else:
        batch.check_no_nan()
        paths = _from_calls(rows, elements, span)
    per_row = batch.groups, batch.units, row_weights(route.weighting, batch)
    groups, units, weights = (None if column is None else rows.take(column) for column in per_row)
    return paths._replace(groups=groups, units=units, weights=weights)


class _Elements(NamedTuple):
    """The levels of a batch's elements, or minus those if `negate`."""

    values: Array
    negate: bool

    def sets_at(self, lam: float | None) -> Mask:
        if lam is None:
            return np.zeros(self.values.shape, np.bool_)
        return kernels.members(self.values, lam, negate=self.negate)

    def levels(self) -> Floats:
        values = self.values.astype(np.float64)
        # Adding to zero, or subtracting from it, turns -0.0 into 0.0.
        return 0.0 - values if self.negate else 0.0 + values


def _called(rows: ApplicableRows, sets: Mask) -> Array:
    found = rows.losses(sets)
    if found.selected is not None:
        raise PluginError(
            f"{rows.loss} declares zero_when_empty, but its selected() leaves examples out"
        )
    return found.values


def _from_calls(rows: ApplicableRows, elements: _Elements, span: Span) -> Paths:
    """Call the loss on each row's first new element, then on its first two, and so on."""
    at_start, shape = elements.sets_at(span.start), elements.values.shape
    levels = arrays.per_example(elements.levels())
    is_inside = arrays.per_example(elements.sets_at(span.end) & ~at_start)
    most = int(is_inside.sum(axis=1).max(initial=0))
    ascending = np.sort(np.where(is_inside, levels, np.inf), axis=1)[:, :most]
    losses = [_called(rows, at_start)]
    for reach in np.minimum(ascending, span.end).T:
        losses.append(_called(rows, (levels <= reach[:, None]).reshape(shape)))

    ascending, starts = rows.take(ascending), np.full((len(rows), 1), -np.inf)
    following = np.hstack([ascending, -starts])[:, 1:]
    # Of tied elements only the last makes a point, and the padding of ∞ makes none.
    is_point = np.hstack([np.ones(starts.shape, np.bool_), ascending < following])
    columns = np.hstack([starts, ascending])[is_point], np.transpose(losses)[is_point]
    return Paths(np.stack(columns, axis=1), ragged.offsets_of(is_point.sum(axis=1)))


def _from_false_elements(rows: ApplicableRows, elements: _Elements, span: Span) -> Paths:
    if rows.positions is not None:
        rows.batch.check_no_nan()  # The core will not see the examples that are left out.
    values = rows.take(elements.values)
    is_false = np.asarray(rows.method("false_elements")(rows.labels))
    if is_false.shape != values.shape or is_false.dtype.kind not in "bi":
        raise PluginError(
            f"false_elements of {rows.loss} must return booleans or integers of shape "
            f"{values.shape}, but returned {is_false.dtype} of shape {is_false.shape}"
        )
    uncounted = [] if is_false.dtype == np.bool_ else [is_false < 0]
    if rows.taken_out_of_sets is not None:
        uncounted.append(rows.take(rows.taken_out_of_sets))
    for is_uncounted in uncounted:
        rows.batch.check_no_nan()
        never = -np.inf if elements.negate else np.inf
        values = np.where(is_uncounted, never, arrays.to_floats(values, "levels"))

    start = _core.cut_of(-math.inf) - 1 if span.start is None else _core.cut_of(span.start)
    try:
        made = _core.false_share_paths(
            arrays.contiguous(values),
            elements.negate,
            arrays.mask_bytes(is_false.astype(np.bool_, copy=False)),
            np.arange(len(rows) + 1) * (values.size // len(rows)),
            (start, _core.cut_of(span.end)),
        )
    except _core.BadData as bad:
        arrays.reject_nan(bad.position, values, "outputs")
    return Paths(made.points.reshape(-1, 2), made.offsets)


def _check_against_calls(rows: ApplicableRows, elements: _Elements, paths: Paths) -> None:
    levels = paths.levels[np.isfinite(paths.levels)]
    lams = np.quantile(levels, _CHECKED_QUANTILES, method="lower").tolist() if len(levels) else []
    for lam in lams:
        claimed, actual = paths.losses_at(lam), _called(rows, elements.sets_at(lam))
        is_wrong = abs(claimed - actual) > ROUNDING
        if is_wrong.any():
            row = int(is_wrong.argmax())
            with with_row_numbers(rows.positions):
                raise PluginError(
                    f"at λ = {lam!r}, false_elements of {rows.loss} gives this example a loss of "
                    f"{claimed[row]:.6g}, but __call__ gives {actual[row]:.6g}. They must agree",
                    row,
                )
