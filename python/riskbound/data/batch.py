"""A few examples, on their way to the plugins."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from riskbound import _core
from riskbound.contracts import Labels, MaskValues, Plugin, Schema
from riskbound.data.columns import Rows
from riskbound.errors import InputError, with_row_numbers
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Indices, Mask

R = TypeVar("R")

# These name extra columns. No plugin's argument can have such a name.
GROUP = "<group>"
"""Each row's group, as its position among the groups' names."""
UNIT = "<unit>"
"""Each row's unit, as a code."""
WEIGHT = "<weight>"
CLASS = "<class>"
"""Where items have classes: each one's position among the schema's, or -1 for any other."""

_USUAL_MASK_VALUES = MaskValues()


class Rectangle(NamedTuple):
    """The lists of one length in a ragged batch, as a batch of their own with no offsets."""

    positions: Indices
    """Which of the ragged batch's examples they are."""
    starts: Indices
    """Where their items start in the ragged batch's flat arrays."""
    batch: "Batch"

    def items_of(self, flat: Array) -> Array:
        """These lists' part of an array that has a value for each item of the ragged batch."""
        return ragged.take_runs(flat, self.starts, self.batch.given_outputs.shape[1])

    def put(self, flat: Array, values: Array) -> None:
        """Write that part."""
        ragged.put_runs(flat, self.starts, values)


class Origin(NamedTuple):
    """Where the true labels are that `split_by_class` has made into examples.

    Their outputs are not copied, which would take memory quadratic in the number of classes. A loss
    that is `per_class` looks only at the label's own column, so that is all that they need.
    """

    batch: "Batch"
    positions: Indices
    """For each new example, the one of that batch which it is from."""
    places: Indices
    """For each label, the flat position of its own output."""

    def at_labels(self, values: Array) -> Array:
        """Each label's own value, of an array in the shape of the examples' outputs."""
        return np.asarray(values.take(self.places))

    def spread(self, values: Array) -> Array:
        """Those values in the shape of the new examples' outputs. It takes no more memory."""
        own = self.at_labels(values)
        if values.ndim > 2:
            return own
        return np.broadcast_to(own[:, None], (len(own), values.shape[1]))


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
    mask_values: MaskValues = _USUAL_MASK_VALUES
    offsets: Indices | None = None
    """For lists of any lengths: the arrays are flat, and list i runs from `offsets[i]` on."""
    item_extras: Mapping[str, Array] = field(default_factory=dict)
    """More about each item of the lists, in the outputs' shape."""
    origin: "Origin | None" = None
    """After `split_by_class`, the examples that its labels belong to, if they are other rows."""
    whole: "Batch | None" = None
    """After `split_by_class`, the examples that its lists were cut from, if they were."""

    _outputs: Array | None = field(default=None, init=False)
    _has_ordinary_outputs: bool | None = field(default=None, init=False)
    _labels: Labels | None = field(default=None, init=False)
    _rectangles: list[Rectangle] | None = field(default=None, init=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def groups(self) -> Array | None:
        return self.extras.get(GROUP)

    @property
    def units(self) -> Array | None:
        return self.extras.get(UNIT)

    @property
    def item_classes(self) -> Array | None:
        # A batch with no offsets may have its items' extras among those of its examples.
        return self.item_extras.get(CLASS, self.extras.get(CLASS))

    @property
    def outputs(self) -> Array:
        """The outputs as plugins see them. They may still hold a NaN."""
        if self._outputs is None:
            if self.origin is not None:
                outputs = self.given_outputs  # Only their shape means anything.
            elif self.offsets is None:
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
            labels = schema.task.read_labels(self.given_labels, shape, schema, self.mask_values)
            self._labels = labels._replace(values=arrays.read_only(labels.values))
        return self._labels

    def ignored(self) -> Mask | None:
        """Which labels are the one to ignore, or None if the schema has no such label."""
        schema = self.schema
        if schema.ignore is None:
            return None
        if schema.task.splits_by_class and self.given_labels.shape == self.given_outputs.shape:
            # With a guarantee for each label, any number of them may be true, or none.
            labels = schema.label_for_each_output(self.given_labels, self.outputs.shape)
            return np.asarray(labels == schema.ignore)
        if schema.background is not None:
            return replace(self, schema=replace(schema, background=None)).ignored()
        values, elements, examples = self.labels
        for ignored in (examples, elements, schema.task.unknown_labels(values)):
            if ignored is not None:
                return ignored
        return np.zeros(values.shape, np.bool_)

    def row_numbers(self, positions: Indices) -> Indices:
        """The numbers in the data set of the examples at these positions."""
        rows = self.rows
        return positions + rows.start if isinstance(rows, range) else rows.take(positions)

    def all_row_numbers(self) -> Indices:
        rows = self.rows
        return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows

    def take(self, positions: Indices, items: Indices | None = None) -> "Batch":
        """Some of the examples, with no offsets. For lists, `items` says where theirs are."""
        return self._taken(
            positions, partial(_rows_at, index=positions if items is None else items)
        )

    def _taken(self, positions: Indices, part_of: Callable[[Array], Array]) -> "Batch":
        """`part_of` takes these examples' part of an array that is laid out like the outputs."""
        return Batch(
            self.schema,
            part_of(self.given_outputs),
            None if self.given_labels is None else part_of(self.given_labels),
            self.row_numbers(positions),
            {name: column[positions] for name, column in self.extras.items()},
            self.mask_values,
            item_extras={name: part_of(column) for name, column in self.item_extras.items()},
        )

    def with_groups(self, codes: Array) -> "Batch":
        """The same examples in other groups."""
        changed = replace(self, extras={**self.extras, GROUP: codes})
        changed._outputs, changed._labels = self._outputs, self._labels
        return changed

    def select(self, positions: Indices) -> "Batch":
        """Some of the examples, as a batch of the same kind."""
        items, offsets = positions, None
        if self.offsets is not None:
            items, offsets = ragged.take(self.offsets, positions)
        origin = self.origin
        if origin is None:
            return replace(self.take(positions, items), offsets=offsets)
        return replace(
            self,
            given_outputs=self.given_outputs[: len(items)],
            given_labels=self.given_labels[items],
            rows=self.row_numbers(positions),
            extras={name: column[positions] for name, column in self.extras.items()},
            offsets=offsets,
            origin=Origin(origin.batch, origin.positions[positions], origin.places[items]),
        )

    def needed_by(self, plugin: Plugin) -> dict[str, Array]:
        """The user's extras that this plugin needs, for a batch with no offsets."""
        extras = {**self.extras, **self.item_extras} if plugin.needs else {}
        return {name: arrays.read_only(self._like_outputs(extras[name])) for name in plugin.needs}

    def needed_for_items(self, plugin: Plugin) -> dict[str, Array]:
        """The same; but in a ragged batch, a list's own extra is repeated for each of its items."""
        extras = self.needed_by(plugin)
        if self.offsets is None:
            return extras
        return {
            name: column if name in self.item_extras else column[self.item_owners()]
            for name, column in extras.items()
        }

    def _like_outputs(self, extra: Array) -> Array:
        """An extra that has the shape of a batch of images gets its axes moved as they do."""
        is_like_images = extra.ndim > 2 and extra.shape == self.given_outputs.shape
        return self.schema.arranged_view(extra) if is_like_images else extra

    @property
    def has_ordinary_outputs(self) -> bool:
        """Whether none is NaN or −∞, which is nearly always so."""
        if self._has_ordinary_outputs is None:
            self._has_ordinary_outputs = _core.are_ordinary(self.outputs)
        return self._has_ordinary_outputs

    def check_no_nan(self) -> None:
        """Refuse outputs that hold a NaN."""
        if self.origin is not None or self.has_ordinary_outputs:
            return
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
            lengths = np.diff(self.offsets)
            self._rectangles = []
            for positions in ragged.rows_by_code(lengths):
                starts = self.offsets[positions]
                part_of = partial(ragged.take_runs, starts=starts, length=lengths[positions[0]])
                self._rectangles.append(
                    Rectangle(positions, starts, self._taken(positions, part_of))
                )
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
                rectangle.put(flat, result)
        return flat

    def regrouped(self, positions: Indices, items: Indices, lengths: Indices) -> "Batch":
        """Some items as new lists of these lengths, each a part of the example at its position."""
        if not len(positions):
            return self.take(positions, items.reshape(0, 0))
        return replace(self.take(positions, items), offsets=ragged.offsets_of(lengths))

    def item_owners(self) -> Indices:
        """For each item of a ragged batch, the position of its list."""
        assert self.offsets is not None
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def as_one_list(self) -> "Batch":
        """A ragged batch's items as a single example. Nothing is copied."""
        labels = None if self.given_labels is None else self.given_labels[None]
        return Batch(self.schema, self.outputs[None], labels, range(1), {}, self.mask_values)


def _rows_at(values: Array, index: Indices) -> Array:
    # Indexing copies a type with fields one field at a time, which takes several times as long.
    return values.take(index, axis=0) if values.dtype.names else values[index]
