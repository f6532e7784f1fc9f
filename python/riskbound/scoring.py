"""Calling a family and a loss on real data, and checking what they return."""

import math
from typing import Any, NamedTuple

import numpy as np

from riskbound import _core, arrays
from riskbound.arrays import Array, Floats, Indices, Mask
from riskbound.contracts import REAL_TASKS, Family, Loss, Plugin, is_monotone, offers
from riskbound.data.pieces import Batch, numbered, read_only
from riskbound.errors import InputError, PluginError

ROUNDING = 2.0**-20
"""How far a loss may stray, as a share of its range, and still be float32's rounding error."""


class Counted(NamedTuple):
    """The examples of a batch to which a loss applies."""

    loss: Loss
    labels: Array
    kept: Indices | None
    """Their positions in the batch, unless they are all of it."""
    hidden: Mask | None
    """Elements to take out of the sets."""

    @classmethod
    def of(cls, loss: Loss, batch: Batch) -> "Counted":
        loss.check(batch.outputs)
        labels, ignored, kept, hidden = batch.labels, batch.ignored, None, None
        if ignored is not None and ignored.ndim == 1:
            kept = np.flatnonzero(~ignored)
            labels = labels[kept]
        elif ignored is not None:
            # An ignored element gets the label with which it costs nothing, in the set or not.
            labels = labels | ignored if loss.direction == "rises" else labels
            hidden = None if is_monotone(loss) else ignored
        applies = loss.applies(labels) if len(labels) else None
        if applies is not None and not _one_each(applies, len(labels), loss, "applies").all():
            rows = np.flatnonzero(applies)
            labels, kept = labels[rows], rows if kept is None else kept[rows]
        return cls(loss, read_only(labels), kept, hidden)

    def take(self, array: Array) -> Array:
        """These examples' rows of an array that has one for each example of the batch."""
        return array if self.kept is None else array.take(self.kept, axis=0)

    def score(self, sets: Array) -> tuple[Array, Mask | None]:
        """The losses of the batch's `sets`, as booleans or floats, and which are selected."""
        count = len(self.labels)
        if not count:
            return np.zeros(0), None
        sets = read_only(self.take(sets if self.hidden is None else sets & ~self.hidden))
        selected = self.loss.selected(sets)
        if selected is not None:
            selected = _one_each(selected, count, self.loss, "selected").astype(bool, copy=False)
        losses = _one_each(self.loss(self.labels, sets), count, self.loss, "__call__")
        if losses.dtype != np.bool_ or self.loss.upper < 1:
            losses = losses if selected is None else np.where(selected, losses, 0)
            name = f"the result of {self.loss}"
            losses = numbered(self.kept, in_range, losses, self.loss.upper, name, PluginError)
        return losses, selected

    def column(self, sets: Array) -> Floats:
        """A loss for each example of the batch, and NaN for those that do not count."""
        losses, selected = self.score(sets)
        column = np.full(len(sets), np.nan)
        rows = slice(None) if self.kept is None else self.kept
        column[rows] = losses if selected is None else np.where(selected, losses, np.nan)
        return column


def _one_each(result: Any, count: int, plugin: Plugin, method: str) -> Array:
    array = np.asarray(result)
    if array.shape != (count,) or array.dtype.kind not in "biuf":
        raise PluginError(
            f"{method} of {plugin} must return one number for each of {count} examples, "
            f"but returned {array.dtype} of shape {array.shape}"
        )
    return array


def in_range(losses: Array, upper: float, name: str, kind: type[InputError] = InputError) -> Floats:
    """Losses as float64 from 0 to `upper`. Only rounding error is clipped."""
    losses = losses.astype(np.float64, copy=False)
    if not losses.size or (losses.min() >= 0 and losses.max() <= min(upper, 1e300)):
        return losses
    slack = ROUNDING * (upper if upper < math.inf else 1.0)
    valid = (losses >= -slack) & (losses <= upper + slack) & np.isfinite(losses)
    if not valid.all():
        why = f"a loss must be a number from 0 to its `upper`, {upper:g}"
        arrays.reject(~valid, losses, name, why, kind)
    return losses.clip(0, upper)


def scale_of(upper: float) -> float:
    """What losses are divided by before a bound sees them."""
    return float(upper) if upper < math.inf else 1.0


def scaled(losses: Array, selected: Mask | None, upper: float) -> Floats:
    """The selected losses in their order, as bounds take them."""
    losses = losses if selected is None else losses[selected]
    return np.divide(losses, scale_of(upper), dtype=np.float64)


def tally(losses: Array, selected: Mask | None, upper: float) -> _core.Tally:
    """The selected losses, as bounds that ignore their order take them."""
    if losses.dtype != np.bool_:
        return _core.Tally(scaled(losses, selected, upper))
    count = len(losses) if selected is None else np.count_nonzero(selected)
    ones = np.count_nonzero(losses if selected is None else losses & selected)
    return _core.Tally.of_counts([0.0, 1 / scale_of(upper)], [int(count - ones), int(ones)])


def sets_of(family: Family, outputs: Array, lam: float, task: str) -> Array:
    """The family's checked sets, for outputs that may still hold a NaN."""
    if not offers(family, "predict"):
        return family.predict(outputs, lam)
    arrays.check_no_nan(outputs, "outputs")
    # NumPy would round a Python float to the outputs' type before comparing.
    sets = np.asarray(family.predict(outputs, np.float64(lam)))
    if task in REAL_TASKS and task != "distogram":
        shape = (*(outputs.shape[:-1] or outputs.shape), 2)
        if sets.shape == shape and sets.dtype.kind == "f":
            arrays.check_no_nan(arrays.to_native(sets, "sets"), f"a set of {family}", PluginError)
            return sets
        expected = f"intervals of shape {shape}"
    elif sets.shape == outputs.shape and sets.dtype == np.bool_:
        return sets
    else:
        expected = f"a boolean array of shape {outputs.shape}"
    raise PluginError(
        f"predict of {family} must return {expected}, "
        f"but returned {sets.dtype} of shape {sets.shape}"
    )
