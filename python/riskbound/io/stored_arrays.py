"""Arrays that stay in a Zarr store or an HDF5 file, and are read a slice at a time."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from riskbound.errors import InputError
from riskbound.io.named_arrays import NamedArrays
from riskbound.support.arrays import Array, Shape

_LAZY_FROM_BYTES = 1 << 20
"""A smaller array is read once, which is quicker than reading it on every pass."""
_PACKING = ("scale_factor", "add_offset")
"""The attributes by which xarray and netCDF store real numbers as small integers."""


@contextmanager
def reading(place: object, form: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    # Each codec is a library of its own, and they share no class of error.
    except Exception as error:
        raise InputError(
            f"cannot read {place}: it is truncated, damaged, still being written or not {form} "
            f"({error})"
        ) from error


@dataclass(frozen=True, kw_only=True, eq=False)
class StoredArray:
    """An array on disk, which is sliced along axis 0. It can be sent to another process."""

    read: Callable[[Any], Array]
    shape: Shape
    dtype: np.dtype[Any]
    chunks: Shape | None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Array:
        return self.read(index)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.read(...), dtype)

    def mapped(self, convert: Callable[[Array], Array]) -> "StoredArray":
        """The array whose rows are converted as they are read."""
        first = convert(self[:1])
        read = partial(_read_and_change, self.read, convert)
        return replace(self, read=read, shape=(len(self), *first.shape[1:]), dtype=first.dtype)


def _read_and_change(
    read: Callable[[Any], Array], change: Callable[[Array], Array], index: Any
) -> Array:
    if isinstance(index, int | np.integer):
        return np.asarray(change(read(index)[None])[0])
    # Dask adds a whole slice for each later axis, whose length the change may alter.
    return change(read(index[0] if isinstance(index, tuple) else index))


def in_plain_type(values: Any, place: str) -> Array:
    """Values as an .npz would hold them: text of a fixed width, and no Python objects."""
    array = np.asarray(values)
    if array.dtype.kind not in "OT":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    items = [item.decode() if isinstance(item, bytes) else item for item in array.ravel().tolist()]
    if not all(isinstance(item, str) for item in items):
        raise InputError(
            f"{place} holds lists or objects. Store one array of numbers or text, with an array "
            "for --unit-column if the examples differ in length"
        )
    return np.array(items, str).reshape(array.shape)


def check_not_packed(attributes: Any, place: str) -> None:
    for name in _PACKING:
        if name in attributes:
            raise InputError(
                f"{place} has the attribute {name!r}, so its stored numbers are not its values. "
                "Save it unpacked"
            )


class Store(NamedArrays):
    """Named arrays, of which the large scores and labels stay on disk."""

    def open(self, name: str, *, holds_scores: bool) -> StoredArray:
        """An array that has been checked for missing parts."""
        raise NotImplementedError

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise KeyError(name)
        return self.open(name, holds_scores=False)[...]

    def scores(self, name: str) -> Array:
        return _read_if_small(self.open(name, holds_scores=True))

    def labels(self, name: str) -> Array:
        return _read_if_small(self.open(name, holds_scores=False))


def _read_if_small(array: StoredArray) -> Array:
    """An array of one axis counts as small, as it takes a few bytes for each example."""
    is_large = math.prod(array.shape) * array.dtype.itemsize >= _LAZY_FROM_BYTES
    stays = is_large and array.ndim > 1 and array.dtype.kind in "biuf"
    return cast(Array, array) if stays else array[...]
