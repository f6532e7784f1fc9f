"""A few examples, on their way to the plugins."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from riskbound.contracts import Labels, Schema
from riskbound.data.columns import Rows
from riskbound.errors import InputError, with_row_numbers
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Indices
from riskbound.tasks.labels import IGNORED_CLASS, as_mask

R = TypeVar("R")

GROUP = "group"
"""The extra column that holds each example's group, as its position among the groups' names."""


class Rectangle(NamedTuple):
    """The lists of one length in a ragged batch, as a batch of their own with no offsets."""

    positions: Indices
    """Which of the ragged batch's examples they are."""
    items: Indices
    """Of shape (lists, length): where their items are in the ragged batch's flat arrays."""
    batch: "Batch"


@dataclass(eq=False, slots=True)
class Batch:
    """Examples as the user gave them, which are converted and checked when they are first used.

    That is put off because the scan can often read the user's own arrays, and check them as it
    goes. Errors count examples from the start of the batch.
    """

    schema: Schema
    given_outputs: Array
    given_labels: Any
    """An array, or None where there are no labels, as in `predict`."""
    rows: Rows
    """The examples' numbers in the whole data set."""
    extras: Mapping[str, Array]
    """More about each example, by name."""
    true_value: int = 1
    """1 or 255. It is fixed for the whole data set, as with both, one may mean "ignore"."""
    offsets: Indices | None = None
    """For lists of any lengths: the arrays are flat, and list i runs from `offsets[i]` on."""
    unsplit: "Batch | None" = None
    """After `split_by_class`, the batch that it was made from, if their examples differ."""

    _outputs: Array | None = field(default=None, init=False)
    _labels: Labels | None = field(default=None, init=False)
    _rectangles: list[Rectangle] | None = field(default=None, init=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def groups(self) -> Array | None:
        return self.extras.get(GROUP)

    @property
    def outputs(self) -> Array:
        """The outputs as plugins see them. They may still hold a NaN."""
        if self._outputs is None:
            if self.offsets is None:
                outputs = self.schema.arrange(self.given_outputs)
            else:
                outputs = arrays.to_native(self.given_outputs, "outputs")
            self._outputs = arrays.read_only(outputs)
        return self._outputs

    @property
    def labels(self) -> Labels:
        """The labels as plugins see them. A ragged batch's are those of its rectangles."""
        if self._labels is None:
            schema, shape = self.schema, self.outputs.shape
            labels = schema.task.read_labels(self.given_labels, shape, schema, self.true_value)
            self._labels = labels._replace(values=arrays.read_only(labels.values))
        return self._labels

    def row_numbers(self, positions: Indices) -> Indices:
        """The numbers in the data set of the examples at these positions."""
        rows = self.rows
        return positions + rows.start if isinstance(rows, range) else rows[positions]

    def take(self, positions: Indices, items: Indices | None = None) -> "Batch":
        """Some of the examples, with no offsets. For lists, `items` says where theirs are."""
        index = positions if items is None else items
        return Batch(
            self.schema,
            self.given_outputs[index],
            None if self.given_labels is None else self.given_labels[index],
            self.row_numbers(positions),
            {name: column[positions] for name, column in self.extras.items()},
            self.true_value,
        )

    def check_no_nan(self) -> None:
        """Refuse outputs that hold a NaN."""
        if self.offsets is None:
            arrays.check_no_nan(self.outputs, "outputs")
        elif np.isnan(self.outputs).any():
            self.map_rectangles(Batch.check_no_nan)

    def check_labels(self) -> None:
        """Refuse labels that the task cannot take."""
        if self.offsets is None:
            _ = self.labels
        else:
            self.map_rectangles(Batch.check_labels)

    # Lists of any lengths

    @property
    def rectangles(self) -> list[Rectangle]:
        """A ragged batch's lists by length, which lets plugins work on plain 2-D arrays."""
        if self._rectangles is None:
            assert self.offsets is not None
            starts, lengths = self.offsets[:-1], np.diff(self.offsets)
            self._rectangles = []
            for positions in ragged.rows_by_code(lengths):
                items = starts[positions, None] + np.arange(lengths[positions[0]])
                self._rectangles.append(Rectangle(positions, items, self.take(positions, items)))
        return self._rectangles

    def map_rectangles(self, work: Callable[["Batch"], R]) -> list[R]:
        """Work on each rectangle. Of any errors, the one about the earliest example is raised."""
        results, errors = [], []
        for rectangle in self.rectangles:
            try:
                with with_row_numbers(rectangle.positions):
                    results.append(work(rectangle.batch))
            except InputError as error:
                errors.append(error)
        if errors:
            raise min(errors, key=lambda error: error.example or 0)
        return results

    def per_item(self, work: Callable[["Batch"], Array], *, elementwise: bool = False) -> Array:
        """The result of `work`, which gives a value for each output, in the outputs' shape.

        Work that is `elementwise` does not care where a list ends, so it gets them all as one.
        """
        if self.offsets is None:
            return work(self)
        if elementwise and self.given_outputs.size:
            # After an error, the slower way below finds out which list it is about.
            with suppress(InputError):
                return work(self.as_one_list()).ravel()
        results = self.map_rectangles(lambda batch: work(batch) if batch.outputs.size else None)
        types = [result.dtype for result in results if result is not None]
        flat = np.empty(len(self.given_outputs), np.result_type(np.bool_, *types))
        for rectangle, result in zip(self.rectangles, results, strict=True):
            if result is not None:
                flat[rectangle.items] = result
        return flat

    def as_one_list(self) -> "Batch":
        """A ragged batch's items as a single example. Nothing is copied."""
        labels = None if self.given_labels is None else self.given_labels[None]
        return Batch(self.schema, self.outputs[None], labels, range(1), {}, self.true_value)

    # A guarantee for each class

    def split_by_class(self, only: int | None) -> "Batch":
        """One example for each true label, in the group of its class; or for `only` that class."""
        mask = self.schema.label_for_each_output(self.given_labels, self.outputs.shape)
        if mask is None:
            positions, classes = np.arange(len(self)), self.labels.values
        else:
            self.check_no_nan()  # An example with no true label would never be looked at again.
            positions, classes = as_mask(mask, self.true_value, self.schema.ignore).values.nonzero()
        if only is not None:
            positions, classes = positions[classes == only], classes[classes == only]
        keeps_all_rows = mask is None and only is None
        extras = {name: column[positions] for name, column in self.extras.items()}
        # The outputs are arranged by now, and the labels are plain indices.
        ignore = None if self.schema.ignore is None else IGNORED_CLASS
        return Batch(
            replace(self.schema, classes=None, ignore=ignore, class_axis=None),
            self.outputs if keeps_all_rows else self.outputs[positions],
            classes,
            self.row_numbers(positions),
            # An ignored example counts toward no group's risk, so any group will do for it.
            extras | {GROUP: np.maximum(classes, 0).astype(np.uint32)},
            unsplit=None if keeps_all_rows else self,
        )
