"""Outputs or labels, wherever they live: in memory, in a list, on disk or on a cluster."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from riskbound.errors import InputError
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Indices, Shape

Rows: TypeAlias = range | Indices
"""Examples' numbers, in ascending order."""

_MOST_ITEMS_JOINED = 1 << 24
"""Lists with no more items than this are joined once. Longer ones are joined a chunk at a time,
on every pass, so that the data are never in memory twice."""


def index_of(rows: Rows) -> slice | Indices:
    """What to index an array with to get these rows, as a view where that is possible."""
    return slice(rows.start, rows.stop) if isinstance(rows, range) else rows


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask.array")


class Column:
    """One value, row or image for each example, read only when it is asked for."""

    name: str
    data: Any
    shape: Shape
    """Where examples may differ in size, the later axes are those of the first."""

    def take(self, rows: Rows) -> Array:
        """Read these examples."""
        raise NotImplementedError


class ArrayColumn(Column):
    """A NumPy array, or a memory map."""

    def __init__(self, data: Array, name: str) -> None:
        self.data, self.name, self.shape = data, name, data.shape

    def take(self, rows: Rows) -> Array:
        array: Array = self.data
        if isinstance(rows, range):
            return array[rows.start : rows.stop]
        # `take` is quicker than indexing, but first copies all of an array that is not in C order.
        if array.flags.fnc:
            return array.T.take(rows, axis=-1).T
        return array.take(rows, axis=0) if array.flags.c_contiguous else array[rows]


class StoredColumn(Column):
    """A Zarr, HDF5 or Dask array, which can be sliced without reading the rest."""

    def __init__(self, data: Any, name: str) -> None:
        if math.isnan(sum(data.shape)):
            raise InputError(f"the shape of {name} is unknown; call compute_chunk_sizes() first")
        self.data, self.name, self.shape = data, name, tuple(data.shape)

    def take(self, rows: Rows) -> Array:
        if isinstance(rows, range):
            return arrays.to_array(self.data[rows.start : rows.stop], self.name)
        span = ArrayColumn(self.take(range(rows[0], rows[-1] + 1)), self.name)
        return span.take(rows - rows[0])


class ListedColumn(Column):
    """A Python sequence of examples, which may differ in size. They are read one at a time."""

    def __init__(self, data: Sequence[Any], name: str) -> None:
        self.data, self.name = data, name
        self.shape = (len(data), *self.take(range(1)).shape[1:])

    def take(self, rows: Rows) -> Array:
        example = self.data[rows[0]]
        if type(example) is not np.ndarray:
            example = arrays.to_array(example, f"{self.name}[{rows[0]}]")
        batch_of_one: Array = example[None]
        return batch_of_one

    def stacked(self) -> ArrayColumn:
        """The examples as the rows of one array."""
        rows = _as_arrays(self.data, self.name) if arrays.is_tensor(self.data[0]) else self.data
        try:
            return ArrayColumn(arrays.to_array(rows, self.name), self.name)
        except InputError:
            shapes = (row.shape for row in _as_arrays(rows, self.name))
            example, shape = next(pair for pair in enumerate(shapes) if pair[1] != self.shape[1:])
        raise InputError(
            f"{self.name} has the shape {shape} here, but {self.shape[1:]} in the first example. "
            "Lists may differ in length only if each has a true or false label for every item, "
            "the columns have no names, and the loss and the family take the task 'list'",
            example,
        )


class RaggedColumn(Column):
    """Lists of any lengths. `take` gives their items flat, and `offsets` says where each starts."""

    def __init__(self, lists: Sequence[Any], name: str) -> None:
        if isinstance(lists, list | tuple) and set(map(type, lists)) != {np.ndarray}:
            lists = _as_arrays(lists, name)
        self.name, self._lists = name, lists
        try:
            self.lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        except TypeError:
            raise self._not_flat() from None
        self.offsets = ragged.offsets_of(self.lengths)
        self.shape = (len(lists), int(self.lengths[0]))
        self.data = None
        if self.offsets[-1] <= _MOST_ITEMS_JOINED:
            self.data = self._joined(range(len(lists)))

    def take(self, rows: Rows) -> Array:
        items: Array | None = self.data
        if items is None:
            return self._joined(rows)
        if isinstance(rows, range):
            return items[self.offsets[rows.start] : self.offsets[rows.stop]]
        return items.take(ragged.take(self.offsets, rows).positions)

    def offsets_within(self, rows: Rows) -> Indices:
        """The offsets that go with `take(rows)`."""
        return ragged.offsets_of(self.lengths[index_of(rows)])

    def _joined(self, rows: Rows) -> Array:
        has_items = self.lengths[index_of(rows)] > 0
        if isinstance(rows, range) and has_items.all():
            lists = self._lists[rows.start : rows.stop]
        else:
            # An empty list is float64 unless someone took care, and would widen all the others.
            lists = [self._lists[row] for row in np.asarray(rows)[has_items].tolist()]
        if not len(lists):
            return np.empty(0, np.uint8)
        try:
            items = np.concatenate(list(lists))
        except ValueError:
            raise self._not_flat() from None
        except TypeError as error:
            raise InputError(f"the lists in {self.name} are of different types: {error}") from None
        if items.ndim != 1:
            raise self._not_flat()
        return items

    def _not_flat(self) -> InputError:
        shapes = enumerate(map(np.shape, self._lists))
        example, shape = next(pair for pair in shapes if len(pair[1]) != 1)
        return InputError(f"{self.name} must be a flat list here, got the shape {shape}", example)


def open_column(data: Any, name: str) -> Column:
    """The column for whatever the user gave. Nothing large is read or copied yet."""
    is_stored = hasattr(data, "chunks") and hasattr(data, "shape") and hasattr(data, "dtype")
    if is_stored and data.shape:
        return StoredColumn(data, name)
    if isinstance(data, Sequence) and not isinstance(data, str | bytes) and len(data):
        return _open_sequence(data, name)
    array = arrays.to_array(data, name)
    if not array.ndim:
        raise InputError(f"{name} must have one entry for each example, got {data!r:.60}")
    if array.dtype == object and array.ndim == 1 and array.size and np.ndim(array[0]):
        # This is how a data frame's column of lists arrives.
        return _open_sequence(list(array), name)
    return ArrayColumn(array, name)


def _open_sequence(data: Sequence[Any], name: str) -> Column:
    column = ListedColumn(data, name)
    example_axes = len(column.shape) - 1
    if example_axes == 0:
        return column.stacked()
    if example_axes > 1 and isinstance(data[0], list | tuple):
        # Nested Python lists are an array, unless they are images of different sizes.
        try:
            return column.stacked()
        except InputError:
            pass
    return column


def _as_arrays(examples: Sequence[Any], name: str) -> list[Array]:
    return [arrays.to_array(example, name) for example in examples]
