"""Predictions of several targets that the data show to be paired with the wrong values."""

from collections.abc import Sequence

import numpy as np

from riskbound.data.columns import Column
from riskbound.data.dataset import Dataset
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats
from riskbound.support.headers import interval_order, quantile_order
from riskbound.support.names import Name, listed

_FEWEST_ROWS = 24
"""Among fewer rows, one column may fit much better than another by chance."""

_ROWS_LOOKED_AT = 128
"""More rows than this would show nothing new."""

_MOST_TARGETS = 64
"""Each output is compared with each target, which takes too long for more of them."""

_TIMES_BETTER = 2
"""An output belongs to another target if its error there is so many times smaller."""

_CROSSED_SHARE = 0.25
"""Quantiles may cross, but not in more than this share of the rows."""

_TIMES_NEARER = 4
_EITHER_SIDE = 0.25
"""A column is the values' point prediction if it is so many times nearer to them than the other
column is, and at least this share of them lies on each of its sides."""


def check_targets_in_order(
    points: Array, values: Array, names: Sequence[Name] | None, advice: str
) -> None:
    """Refuse points (n, d) of which some fit each other's values far better than their own."""
    if len(points) < _FEWEST_ROWS or points.shape[1] > _MOST_TARGETS:
        return
    points, values = points[:_ROWS_LOOKED_AT], values[:_ROWS_LOOKED_AT]
    with np.errstate(all="ignore"):
        errors = abs(np.subtract(points[:, :, None], values[:, None], dtype=np.float64)).sum(axis=0)
    astray = np.flatnonzero(_TIMES_BETTER * errors.min(axis=1) < errors.diagonal()).tolist()
    if not astray:
        return
    # One poor output may lie nearer to another target, but then none takes its place.
    best = errors.argmin(axis=1).tolist()
    swapped = set(astray)
    while swapped != (remaining := swapped & {best[output] for output in swapped}):
        swapped = remaining
    if swapped:
        output, names = min(swapped), names or range(len(best))
        raise InputError(
            f"the targets seem to be in another order than the predictions: output {output} fits "
            f"the target {names[best[output]]!r} far better than its own, {names[output]!r}, and "
            f"{len(swapped)} outputs are mixed up in this way. {advice}"
        )


def check_several_outputs(dataset: Dataset) -> None:
    """The same check, on the first examples of a calibration."""
    assert dataset.labels is not None
    if dataset.count >= _FEWEST_ROWS:
        check_targets_in_order(
            _first_rows(dataset.outputs),
            _first_rows(dataset.labels),
            dataset.labels.headers,
            "Put the labels' columns in the order of the outputs'",
        )


def check_are_ends(dataset: Dataset) -> None:
    """Refuse a frame that would be read as intervals, if neither its headers nor its data agree."""
    headers, labels = dataset.schema.columns or (), dataset.labels
    assert labels is not None
    if len(headers) < 2 or interval_order(headers) or quantile_order(headers):
        return
    outputs, values = _first_rows(dataset.outputs), _first_rows(labels).ravel()
    is_known = values != dataset.schema.ignore
    if np.count_nonzero(is_known) < _FEWEST_ROWS:
        return
    why = _why_not_ends(outputs[is_known][:, [0, -1]], values[is_known], (headers[0], headers[-1]))
    if why is not None:
        raise InputError(
            f"with one value for each row, the columns {listed(headers)} would be an interval "
            f"from its lower end to its upper one, but {why}. For several targets, pass a column "
            "of labels for each, or only this target's predictions. If they are the ends, name "
            "them 'lower' and 'upper'"
        )


def _why_not_ends(ends: Floats, values: Floats, headers: tuple[str, str]) -> str | None:
    crossed = np.mean(ends[:, 0] > ends[:, 1])
    if crossed > _CROSSED_SHARE:
        return f"{headers[0]!r} is above {headers[1]!r} in {crossed:.0%} of the first rows"
    with np.errstate(all="ignore"):
        errors = values[:, None] - ends
    distances = abs(errors).mean(axis=0)
    near = int(distances.argmin())
    is_centred = min(np.mean(errors[:, near] < 0), np.mean(errors[:, near] > 0)) >= _EITHER_SIDE
    if is_centred and _TIMES_NEARER * distances[near] < distances[1 - near]:
        return f"the values lie around {headers[near]!r} alone"
    return None


def _first_rows(column: Column) -> Floats:
    rows = column.take(range(min(column.shape[0], _ROWS_LOOKED_AT)))
    return arrays.to_numeric(rows, column.name).astype(np.float64)
