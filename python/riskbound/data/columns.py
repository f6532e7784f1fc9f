"""Outputs or labels, wherever they live: in memory, in a list, on disk or on a cluster."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound import arrays
from riskbound.arrays import Array
from riskbound.data.pieces import Rows
from riskbound.errors import InputError


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask.array")


class Column:
    """One value, row or image for each example, read only when asked for."""

    def __init__(self, data: Any, name: str) -> None:
        self.name = name
        self.is_list = False
        if type(data) is not np.ndarray and not _is_stored(data):
            data, self.is_list = _array_or_list(data, name)
        self.data = data
        self.in_memory = type(data) is np.ndarray
        if self.is_list:
            self.shape: tuple[int, ...] = (len(data), *self.item(0).shape[1:])
        elif not data.shape:
            raise InputError(f"{name} must have one entry for each example, got {data!r:.60}")
        elif math.isnan(sum(data.shape)):
            raise InputError(f"the shape of {name} is unknown; call compute_chunk_sizes() first")
        else:
            self.shape = tuple(data.shape)

    def item(self, index: int) -> Array:
        """One example, as a batch of one."""
        if self.is_list:
            return arrays.to_array(self.data[index], f"{self.name}[{index}]")[None]
        return self.take(range(index, index + 1))

    def take(self, rows: Rows) -> Array:
        """Some rows, in ascending order, of a column that is not a list."""
        if isinstance(rows, range):
            return arrays.to_array(self.data[rows.start : rows.stop], self.name)
        whole: Array = self.data
        if not self.in_memory:
            whole, rows = self.take(range(rows[0], rows[-1] + 1)), rows - rows[0]
        # `take` is the quicker, but copies all of an array that is not contiguous.
        if whole.flags.fnc:
            return whole.T.take(rows, axis=-1).T
        return whole.take(rows, axis=0) if whole.flags.c_contiguous else whole[rows]


def _is_stored(data: Any) -> bool:
    """Zarr, HDF5 and Dask arrays, which can be sliced without reading the rest."""
    return hasattr(data, "chunks") and hasattr(data, "shape") and hasattr(data, "dtype")


def _array_or_list(data: Any, name: str) -> tuple[Any, bool]:
    """An array; or, for images and for examples of different sizes, the list as it is."""
    if not isinstance(data, Sequence) or isinstance(data, str | bytes) or not len(data):
        array = arrays.to_array(data, name)
        nested = array.dtype == object and array.ndim == 1 and array.size and np.ndim(array[0])
        return _array_or_list(list(array), name) if nested else (array, False)
    first = data[0]
    if len(getattr(first, "shape", ())) > 1:
        return data, True
    if hasattr(first, "detach"):
        data = [arrays.to_array(item, name) for item in data]
    try:
        return arrays.to_array(data, name), False
    except InputError:
        return data, True
