"""Memory maps and HDF5 arrays in another process, which opens their files and is sent no data.

Pickling a memory map would copy all of it, and an HDF5 array cannot be pickled at all.
"""

import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from riskbound.errors import InputError
from riskbound.support.arrays import Array, Shape

_ELEMENTS_COMPARED = 1 << 16
"""So many of a map's first elements tell its file from another, and take no time to read."""

_PLAIN_HDF5_DRIVER = "sec2"
"""HDF5's default, with which a file is one file on disk. Others keep it in memory, or in parts."""

_ADVICE = "Dask's workers must find the same file at the same path"


@dataclass(frozen=True, kw_only=True)
class MappedArray:
    """Where a memory map, or a view of one, lies in its file."""

    path: Path
    offset: int
    shape: Shape
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    checksum: int

    def __getitem__(self, index: Any) -> Array:
        with _opened(self.path) as file:
            content = np.memmap(file, mode="r")
        array: Array = np.ndarray(self.shape, self.dtype, content, self.offset, self.strides)
        if _checksum(array) != self.checksum:
            raise InputError(f"{self.path} no longer holds the array that was mapped. {_ADVICE}")
        part: Array = array[index]
        return part


@dataclass(frozen=True)
class Hdf5Array:
    """Where an HDF5 array is."""

    path: Path
    name: str

    def __getitem__(self, index: Any) -> Any:
        import h5py

        # Whoever opened the file first may hold its lock, or be this very process. Given a Python
        # file, HDF5 does not ask that both were opened alike.
        with _opened(self.path) as file, h5py.File(file, "r", locking=False) as content:
            return content[self.name][index]


def mapped_array(array: Array) -> MappedArray | None:
    """Where this array is on disk, or None if no file has its content."""
    whole = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    # In mode "c", what is written to a map never reaches its file.
    if not isinstance(whole, np.memmap) or whole.mode == "c":
        return None
    if whole.filename is None or not Path(whole.filename).is_file():
        return None
    return MappedArray(
        path=Path(whole.filename),
        offset=whole.offset + array.ctypes.data - whole.ctypes.data,
        shape=array.shape,
        strides=array.strides,
        dtype=array.dtype,
        checksum=_checksum(array),
    )


def for_another_process(data: Any) -> Any:
    """Something that can be pickled, and that gives the same slices as `data`."""
    if isinstance(data, np.ndarray):
        return mapped_array(data) or data
    if not any(cls.__module__.startswith("h5py.") for cls in type(data).__mro__):
        return data
    if not _is_whole_in_its_file(data):
        return data[...]
    data.file.flush()
    return Hdf5Array(Path(data.file.filename).absolute(), data.name)


def _is_whole_in_its_file(dataset: Any) -> bool:
    """Whether the file at an HDF5 array's path is still its own, and holds all its values."""
    file, path = dataset.file, Path(dataset.file.filename)
    if file.driver != _PLAIN_HDF5_DRIVER or not path.is_file():
        return False
    if dataset.name is None or dataset.is_virtual or dataset.external:
        return False
    return os.path.samestat(os.fstat(file.id.get_vfd_handle()), path.stat())


def _checksum(array: Array) -> int:
    return zlib.crc32(array.flat[:_ELEMENTS_COMPARED].tobytes())


def _opened(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}. {_ADVICE}") from None
