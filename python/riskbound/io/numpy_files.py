""".npy and .npz files, memory-mapped where they can be and never unpickled."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np

from riskbound.errors import InputError
from riskbound.io.file_data import FileData
from riskbound.io.names import listing, repeated
from riskbound.io.options import ReadOptions
from riskbound.support.arrays import Array

_MAP_FROM_BYTES = 1 << 20
"""A smaller member is read through zipfile, which verifies its checksum."""
_ZIP_HEADER = struct.Struct("<26xHH")
"""A member's header ends with the lengths of two more fields, which lie between it and the data."""
# zipfile raises RuntimeError for encryption and for unknown ways to compress.
_DAMAGE = (ValueError, EOFError, OSError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)


class _Header(NamedTuple):
    """What a .npy says about its array, in its first `length` bytes."""

    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype[Any]
    length: int

    def map(self, path: Path, start: int) -> Array:
        order: Any = "F" if self.fortran else "C"
        return np.memmap(
            path, self.dtype, mode="r", offset=start + self.length, shape=self.shape, order=order
        )


@contextmanager
def _reading(place: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"cannot read {place}: it is truncated, damaged or not a NumPy file ({error})"
        ) from error


def _read_header(file: IO[bytes], size: int, place: object) -> _Header:
    if np.lib.format.read_magic(file) == (1, 0):
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, fortran, dtype = np.lib.format.read_array_header_2_0(file)
    header = _Header(shape=shape, fortran=fortran, dtype=dtype, length=file.tell())
    if header.dtype.hasobject:
        raise InputError(
            f"{place} holds pickled Python objects, which can run code and are never loaded. "
            "Save text with dtype=str, and arrays of different sizes as a folder of .npy files"
        )
    needed = header.length + math.prod(header.shape) * header.dtype.itemsize
    if size < needed:
        raise InputError(f"{place} is truncated: it has {size:,} of its {needed:,} bytes")
    return header


def read_npy(path: Path, *, mapped: bool = True) -> Array:
    with _reading(path), path.open("rb") as file:
        header = _read_header(file, path.stat().st_size, path)
        if mapped:
            return header.map(path, 0)
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


class Archive(Mapping[str, Array]):
    """The arrays of an .npz. It keeps no file open."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._members: dict[str, tuple[zipfile.ZipInfo, _Header]] = {}
        with _reading(path), zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if member.filename.endswith(".npy"):
                    name = member.filename.removesuffix(".npy")
                    with _reading(self.place(name)), archive.open(member) as file:
                        header = _read_header(file, member.file_size, self.place(name))
                    self._members[name] = member, header

    def place(self, name: str) -> str:
        return f"{self.path}, array {name!r}"

    def __len__(self) -> int:
        return len(self._members)

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __getitem__(self, name: str) -> Array:
        member, header = self._members[name]
        with _reading(self.place(name)):
            if member.compress_type == zipfile.ZIP_STORED and member.file_size >= _MAP_FROM_BYTES:
                return header.map(self.path, self._start_of(member))
            with zipfile.ZipFile(self.path) as archive, archive.open(member) as file:
                return np.lib.format.read_array(file, allow_pickle=False)

    def _start_of(self, member: zipfile.ZipInfo) -> int:
        with self.path.open("rb") as file:
            file.seek(member.header_offset)
            lengths: tuple[int, ...] = _ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))
        return member.header_offset + _ZIP_HEADER.size + sum(lengths)

    def pick(self, *names: str, or_only: bool = False) -> Array:
        """The first of `names` that is there; with `or_only`, a lone array of any name."""
        for name in names:
            if name in self:
                return self[name]
        if or_only and len(self) == 1:
            return self[next(iter(self))]
        raise InputError(f"{self.path} has no array {names[0]!r}. It has {listing(self) or 'none'}")

    def text(self, name: str) -> Array:
        array = self.pick(name)
        if array.ndim != 1:
            raise InputError(f"{self.place(name)} must have one axis, but has shape {array.shape}")
        with _reading(self.place(name)):
            return np.strings.decode(array) if array.dtype.kind == "S" else array.astype(str)


def read_npz(path: Path, options: ReadOptions) -> FileData:
    """An .npz as it is stored, with its classes in the file's order."""
    archive = Archive(path)
    if len(options.score_columns) > 1:
        raise InputError(f"{path} keeps its scores in one array: give --score-column at most once")
    names = options.score_columns
    scores = archive.pick(*names) if names else archive.pick("scores", or_only=True)
    classes = tuple(archive.text("class_names").tolist()) if "class_names" in archive else None
    if (twice := repeated(classes or ())) is not None:
        raise InputError(f"{archive.place('class_names')} holds {twice!r} twice")
    return FileData(
        scores=scores,
        labels=archive.pick(*options.label_arrays) if options.with_labels else None,
        classes=classes,
        groups=None if options.group_column is None else archive.text(options.group_column),
        ids=None if options.id_column is None else archive.text(options.id_column),
        id_column=options.id_column,
        arrays=archive,
    )
