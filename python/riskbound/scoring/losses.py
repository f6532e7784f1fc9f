"""A loss at work on a batch. This is the only place that calls a loss on sets."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from riskbound import _core, kernels
from riskbound.contracts import Loss, declares, is_monotone, offers, with_needs
from riskbound.data.batch import Batch
from riskbound.errors import PluginError, with_row_numbers
from riskbound.scoring.ranges import Range
from riskbound.scoring.sets import fullest_sets
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices, Mask


class SetLosses(NamedTuple):
    """The loss of each example that a loss applies to, as booleans or floats."""

    values: Array
    selected: Mask | None
    """For a risk conditional on selection, the examples that count."""
    range: Range

    def scaled(self) -> Floats:
        """The losses that count, in their order, as a bound takes them."""
        values = self.values if self.selected is None else self.values[self.selected]
        scaled: Floats = self.range.scaled(values)
        return scaled

    def tally(self) -> _core.Tally:
        """The losses that count, as a bound that ignores their order takes them."""
        if self.values.dtype != np.bool_:
            return _core.Tally(self.scaled())
        if self.selected is None:
            count, ones = len(self.values), int(np.count_nonzero(self.values))
        else:
            count = int(np.count_nonzero(self.selected))
            ones = int(np.count_nonzero(self.values & self.selected))
        return _core.Tally.of_counts(self.range.scaled([0, 1]).tolist(), [count - ones, ones])

    def or_nan(self) -> Array:
        """The losses, with NaN for the examples that were not selected."""
        return (
            self.values if self.selected is None else np.where(self.selected, self.values, np.nan)
        )


class Applicable:
    """The examples of a batch to which a loss applies."""

    def __init__(self, loss: Loss, batch: Batch, positions: Indices | None) -> None:
        self.loss, self.batch, self.range = loss, batch, Range.of(loss)
        self.positions = positions
        """Where they are in the batch, or None if they are all of it."""

    def __len__(self) -> int:
        return len(self.batch if self.positions is None else self.positions)

    def take(self, array: Array) -> Array:
        """These examples' rows of an array that has one for each example of the batch."""
        return array if self.positions is None else array.take(self.positions, axis=0)

    def losses(self, sets: Array) -> SetLosses:
        """Their checked losses, given the sets of the whole batch."""
        raise NotImplementedError

    def column(self, sets: Array) -> Floats:
        """A loss for each example of the batch, and NaN for those that do not count."""
        values = self.losses(sets).or_nan()
        if self.positions is None:
            return np.asarray(values, np.float64)
        column = np.full(len(self.batch), np.nan)
        column[self.positions] = values
        return column


class ApplicableRows(Applicable):
    """Those of a rectangular batch."""

    def __init__(self, loss: Loss, batch: Batch) -> None:
        if offers(loss, "on_task"):
            loss = loss.on_task(batch.schema.task)
        loss.check(batch.outputs)
        labels, ignored_elements, ignored_examples = batch.labels
        self.taken_out_of_sets: Mask | None = None
        # An ignored element must cost nothing, in the set or not. It reads as false, which suits a
        # falling loss. A rising loss needs it true, and any other needs it out of the set.
        if ignored_elements is not None and loss.direction == "rises":
            labels = labels | ignored_elements
        elif ignored_elements is not None and not is_monotone(loss):
            self.taken_out_of_sets = ignored_elements
        super().__init__(loss, batch, _applying(loss, batch, labels, ignored_examples))
        self.all_labels = arrays.read_only(labels)
        self._labels: Array | None = None
        self._extras = _rows_of(batch.needed_by(loss), self.positions)
        self.is_called_on_all = (
            declares(loss, "takes_every_example") and ignored_examples is None and not loss.needs
        )
        """Whether the loss gets `all_labels`, and its results are then picked from."""

    @property
    def labels(self) -> Array:
        """Those of these examples, which are copied only once they are needed."""
        if self._labels is None:
            self._labels = arrays.read_only(self.take(self.all_labels))
        return self._labels

    def method(self, name: str) -> Callable[..., Any]:
        """One of the loss's methods, with whatever it needs of these examples' extras."""
        return with_needs(self.loss, name, self._extras)

    def losses(self, sets: Array) -> SetLosses:
        loss = self.loss
        if not len(self):
            return SetLosses(np.zeros(0), None, self.range)
        if self.taken_out_of_sets is not None:
            sets = sets & ~self.taken_out_of_sets
        if self.is_called_on_all:
            values, selected = self._called(self.all_labels, sets)
            values, selected = self.take(values), None if selected is None else self.take(selected)
        else:
            values, selected = self._called(self.labels, self.take(sets))
        if values.dtype != np.bool_ or loss.upper < 1 or loss.lower > 0:
            # The loss of an example that was not selected may be anything, such as 0 / 0.
            values = values if selected is None else np.where(selected, values, loss.lower)
            with with_row_numbers(self.positions):
                values = self.range.clipped(values, f"the result of {loss}", PluginError)
        return SetLosses(values, selected, self.range)

    def _called(self, labels: Array, sets: Array) -> tuple[Array, Mask | None]:
        """What the loss returns for these examples, and which of them it selects."""
        loss, count, sets = self.loss, len(labels), arrays.read_only(sets)
        selected = self.method("selected")(sets)
        if selected is not None:
            selected = _one_each(selected, count, loss, "selected").astype(bool, copy=False)
        return _one_each(self.method("__call__")(labels, sets), count, loss, "__call__"), selected


class ApplicableLists(Applicable):
    """Those of a ragged batch. The loss sees them one rectangle at a time."""

    def __init__(self, loss: Loss, batch: Batch) -> None:
        self._parts = batch.map_rectangles(lambda part: ApplicableRows(loss, part))
        applies = np.zeros(len(batch), np.bool_)
        for rectangle, part in zip(batch.rectangles, self._parts, strict=True):
            applies[part.take(rectangle.positions)] = True
        super().__init__(loss, batch, np.flatnonzero(applies))

    def losses(self, sets: Array) -> SetLosses:
        column = np.empty(len(self.batch))
        for rectangle, part in zip(self.batch.rectangles, self._parts, strict=True):
            with with_row_numbers(rectangle.positions):
                column[rectangle.positions] = part.column(rectangle.items_of(sets))
        values = self.take(column)
        is_selected = ~np.isnan(values)
        return SetLosses(values, None if is_selected.all() else is_selected, self.range)


class ApplicablePixels(Applicable):
    """The pixels of one class in one map, for each such pair. The loss is a miss rate."""

    def losses(self, sets: Array) -> SetLosses:
        offsets = self.batch.offsets
        assert offsets is not None
        missed = np.diff(np.append(0, np.cumsum(~sets))[offsets])
        return SetLosses(missed / np.diff(offsets), None, self.range)


def _applying(loss: Loss, batch: Batch, labels: Array, is_ignored: Mask | None) -> Indices | None:
    """The positions of the examples that count, or None if all do."""
    positions = None if is_ignored is None else kernels.true_places(~is_ignored)
    if positions is not None:
        labels = labels[positions]
    if not len(labels):
        return positions
    applies = with_needs(loss, "applies", _rows_of(batch.needed_by(loss), positions))(labels)
    if applies is None or _one_each(applies, len(labels), loss, "applies").all():
        return positions
    applying = kernels.true_places(applies)
    return applying if positions is None else positions[applying]


def _rows_of(extras: dict[str, Array], positions: Indices | None) -> dict[str, Array]:
    if positions is None:
        return extras
    return {name: arrays.read_only(column[positions]) for name, column in extras.items()}


def applicable(loss: Loss, batch: Batch) -> Applicable:
    """Find the examples that count toward this loss's risk. That depends on the labels alone."""
    if batch.offsets is None:
        return ApplicableRows(loss, batch)
    return (
        ApplicableLists(loss, batch)
        if batch.origin is None
        else ApplicablePixels(loss, batch, None)
    )


def misses_in_fullest_sets(examples: Applicable, like: Array) -> bool:
    """Whether a loss that should reach 0 does not, as some true item cannot be returned."""
    loss = examples.loss
    if not (loss.reaches_zero and loss.direction == "falls"):
        return False
    return bool(examples.losses(fullest_sets(examples.batch, like)).values.any())


def _one_each(result: Any, count: int, loss: Loss, method: str) -> Array:
    array = np.asarray(result)
    if array.shape != (count,) or array.dtype.kind not in "biuf":
        raise PluginError(
            f"{method} of {loss} must return one number for each of {count} examples, "
            f"but returned {array.dtype} of shape {array.shape}"
        )
    return array
