"""Outputs or labels, wherever they live: in memory, in a list, on disk or on a cluster."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from riskbound.contracts.scale import check_same_depth
from riskbound.data.frames import frame_of_rows, headers_of
from riskbound.errors import InputError
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Indices, Shape
from riskbound.support.headers import is_in_order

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


def is_dask_frame(data: Any) -> bool:
    """Whether this is one of Dask's data frames, or a column of one."""
    return type(data).__module__.startswith("dask") and hasattr(type(data), "map_partitions")


class Column:
    """One value, row or image for each example, read only when it is asked for."""

    name: str
    data: Any
    shape: Shape
    """Where examples may differ in size, the later axes are those of the first."""
    dtype: np.dtype[Any]
    """Where examples may differ in type, that of the first."""
    headers: tuple[str, ...] | None = None
    """The names of the columns, if it came from a data frame."""
    is_listed = False
    """It is a Python sequence whose examples are read one at a time."""

    def take(self, rows: Rows) -> Array:
        """Read these examples."""
        raise NotImplementedError


class ArrayColumn(Column):
    """A NumPy array, or a memory map."""

    def __init__(self, data: Array, name: str, headers: tuple[str, ...] | None = None) -> None:
        self.data, self.name, self.shape, self.dtype = data, name, data.shape, data.dtype
        self.headers = headers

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

    def __init__(self, data: Any, name: str, headers: tuple[str, ...] | None = None) -> None:
        if math.isnan(sum(data.shape)):
            raise InputError(f"the shape of {name} is unknown; call compute_chunk_sizes() first")
        self.data, self.name, self.shape = data, name, tuple(data.shape)
        self.dtype, self.headers = data.dtype, headers

    def take(self, rows: Rows) -> Array:
        if isinstance(rows, range):
            return arrays.to_array(self.data[rows.start : rows.stop], self.name)
        span = ArrayColumn(self.take(range(rows[0], rows[-1] + 1)), self.name)
        return span.take(rows - rows[0])


class SparseColumn(Column):
    """A SciPy sparse matrix of labels, which is made dense a chunk at a time."""

    def __init__(self, data: Any, name: str) -> None:
        self.data, self.name, self.shape, self.dtype = data.tocsr(), name, data.shape, data.dtype

    def take(self, rows: Rows) -> Array:
        return np.asarray(self.data[index_of(rows)].toarray())


class ListedColumn(Column):
    """A Python sequence of examples, which may differ in size. They are read one at a time."""

    is_listed = True

    def __init__(self, data: Sequence[Any], name: str) -> None:
        self.data, self.name = data, name
        first = self._example(0)
        self.shape, self.dtype = (len(data), *first.shape), first.dtype

    def take(self, rows: Rows) -> Array:
        example = self._example(rows[0])
        if example.dtype != self.dtype and self.name == "outputs":
            check_same_depth(example.dtype, self.dtype, rows[0])
        return example[None]

    def _example(self, row: int) -> Array:
        example = self.data[row]
        if type(example) is np.ndarray:
            return example
        # A set is how some people hold an example's true classes.
        example = list(example) if isinstance(example, set | frozenset) else example
        return arrays.to_array(example, f"{self.name}[{row}]")

    def stacked(self) -> ArrayColumn:
        """The examples as the rows of one array."""
        rows = self.data if isinstance(self.data, list | tuple) else list(self.data)
        if isinstance(rows[0], np.ndarray):
            _check_depths(rows, self.name)
        try:
            array = arrays.to_array(rows, self.name)
            if array.shape == self.shape:
                return ArrayColumn(array, self.name)
        except InputError:
            if self._stray() is None:
                raise
        example = self._stray() or 0
        raise InputError(
            f"{self.name} has the shape {self._example(example).shape} here, but {self.shape[1:]} "
            "in the first example. Lists may differ in length only if each has a true or false "
            "label for every item, the columns have no names, and the loss and the family take "
            "the task 'list'",
            example,
        )

    def _stray(self) -> int | None:
        """The first example whose shape is not that of the first."""
        rows = range(self.shape[0])
        return next((row for row in rows if self._example(row).shape != self.shape[1:]), None)


class RaggedColumn(Column):
    """Lists of any lengths. `take` gives their items flat, and `offsets` says where each starts."""

    def __init__(self, lists: Sequence[Any], name: str) -> None:
        lists = list(lists) if isinstance(lists, deque) else lists
        if isinstance(lists, list | tuple) and set(map(type, lists)) != {np.ndarray}:
            lists = _as_arrays(lists, name)
        self.name, self._lists = name, lists
        try:
            self.lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        except TypeError:
            raise self._not_flat() from None
        self._measure(self.lengths)
        self.data = None
        if self.offsets[-1] <= _MOST_ITEMS_JOINED:
            self.data = self._joined(range(len(lists)))
        longest = int(self.lengths.argmax())
        items = self.take(range(longest, longest + 1))
        # Booleans go with any other type, as lists with no items must.
        self.dtype = items.dtype if items.size else np.dtype(np.bool_)

    @classmethod
    def of_items(cls, items: Array, lengths: Indices, name: str) -> "RaggedColumn":
        """Lists that are joined already."""
        column = cls.__new__(cls)
        column.name, column.data, column.dtype = name, items, items.dtype
        column._measure(lengths)
        return column

    def _measure(self, lengths: Indices) -> None:
        self.lengths, self.offsets = lengths, ragged.offsets_of(lengths)
        self.shape = (len(lengths), int(lengths[0]))

    def take(self, rows: Rows) -> Array:
        items: Array | None = self.data
        if items is None:
            return self._joined(rows)
        if isinstance(rows, range):
            return items[self.offsets[rows.start] : self.offsets[rows.stop]]
        return ragged.values_of(items, self.offsets, rows)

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
            items = _concatenated(list(lists), self.name)
        except InputError:
            raise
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
    if type(data) is np.ndarray and data.ndim and data.dtype != object:
        return ArrayColumn(data, name)
    # A data frame has its columns as attributes, so the attributes are looked up on the class.
    if hasattr(type(data), "tocsr"):
        if name == "outputs":
            raise InputError(
                "the outputs are sparse, and an entry that is left out could be a score of 0 or "
                "an item that cannot be returned. Pass a dense array, with 0 or -inf for those"
            )
        return SparseColumn(data, name)
    if is_dask_frame(data):
        from riskbound.data.cluster import array_of_frame

        return StoredColumn(array_of_frame(data, name), name, headers_of(data, name))
    is_stored = hasattr(data, "chunks") and isinstance(getattr(data, "dtype", None), np.dtype)
    data = frame_of_rows(data)
    headers = headers_of(data, name)
    if is_stored and data.shape and headers is None:
        return StoredColumn(data, name)
    if isinstance(data, Sequence) and not isinstance(data, str | bytes) and len(data):
        return _open_sequence(data, name)
    array = arrays.to_array(data, name)
    if not array.ndim:
        raise InputError(f"{name} must have one entry for each example, got {data!r:.60}")
    if array.dtype == object and array.ndim == 1 and array.size and _is_row(array[0]):
        # This is how a data frame's column of lists arrives.
        return _open_sequence(list(array), name)
    return ArrayColumn(array, name, headers)


def _is_row(value: Any) -> bool:
    return isinstance(value, set | frozenset) or np.ndim(value) > 0


def reordered(column: Column, order: Sequence[int] | None) -> Column:
    """A data frame's column with its own columns in this order."""
    if order is None or is_in_order(order):
        return column
    assert column.headers is not None
    headers = tuple(column.headers[position] for position in order)
    kind = StoredColumn if isinstance(column, StoredColumn) else ArrayColumn
    return kind(column.data[:, order], column.name, headers)


def first_label(labels: Column) -> Any:
    """The first label, as a Python value; None if there is none."""
    rows = range(labels.shape[0] if labels.is_listed else 1)
    examples = (labels.take(range(row, row + 1)) for row in rows)
    return next((example.item(0) for example in examples if example.size), None)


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


def _concatenated(lists: list[Array], name: str) -> Array:
    try:
        return np.concatenate(lists, casting="no")
    except TypeError:
        _check_depths(lists, name)
        return np.concatenate(lists)


def _check_depths(examples: Sequence[Any], name: str) -> None:
    if name == "outputs":
        types = dict.fromkeys(each.dtype for each in examples if isinstance(each, np.ndarray))
        for earlier, later in combinations(types, 2):
            check_same_depth(later, earlier)


def _as_arrays(examples: Sequence[Any], name: str) -> list[Array]:
    return [arrays.to_array(example, name) for example in examples]
