""".npy and .npz files, memory-mapped where they can be and never unpickled.

Zarr stores and HDF5 files name their arrays as an .npz does, so they are read through here too.
"""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np

from riskbound.errors import InputError
from riskbound.io.file_data import FileData
from riskbound.io.hdf5_files import HDF5_SUFFIXES, Hdf5File
from riskbound.io.label_clues import LabelClues, clues_from_array
from riskbound.io.label_order import ordered_label_columns
from riskbound.io.named_arrays import LABEL_NAMES, NamedArrays, place_of
from riskbound.io.names import repeated
from riskbound.io.options import ReadOptions
from riskbound.io.side_columns import SideColumns
from riskbound.io.zarr_stores import ZarrStore, is_zarr_store
from riskbound.support.arrays import Array

_MAP_FROM_BYTES = 1 << 20
"""A smaller member is quicker to read than to map."""
_BLOCK_BYTES = 1 << 20
"""How much of a member is held at a time while its checksum is verified."""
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


class Archive(NamedArrays):
    """The arrays of an .npz. It keeps no file open."""

    def __init__(self, path: Path) -> None:
        self._members: dict[str, tuple[zipfile.ZipInfo, _Header]] = {}
        with _reading(path), zipfile.ZipFile(path) as archive:
            self._unverified = {member.filename for member in archive.infolist()}
            for member in archive.infolist():
                if member.filename.endswith(".npy"):
                    name = member.filename.removesuffix(".npy")
                    place = place_of(path, name)
                    with _reading(place), archive.open(member) as file:
                        header = _read_header(file, member.file_size, place)
                    self._members[name] = member, header
        super().__init__(path, {name: header.shape for name, (_, header) in self._members.items()})

    def __getitem__(self, name: str) -> Array:
        member, header = self._members[name]
        with _reading(self.place(name)):
            if member.compress_type == zipfile.ZIP_STORED and member.file_size >= _MAP_FROM_BYTES:
                self._verify([member.filename])
                return header.map(self.path, self._start_of(member))
            with zipfile.ZipFile(self.path) as archive, archive.open(member) as file:
                array = np.lib.format.read_array(file, allow_pickle=False)
                _read_to_the_end(file)
            self._unverified.discard(member.filename)
            return array

    def verify_the_rest(self) -> None:
        """Check the checksums of the members that have not been read."""
        with _reading(self.path):
            self._verify(sorted(self._unverified))

    def _verify(self, filenames: Sequence[str]) -> None:
        with zipfile.ZipFile(self.path) as archive:
            for filename in filter(self._unverified.__contains__, filenames):
                with archive.open(filename) as file:
                    _read_to_the_end(file)
                self._unverified.discard(filename)

    def _start_of(self, member: zipfile.ZipInfo) -> int:
        with self.path.open("rb") as file:
            file.seek(member.header_offset)
            lengths: tuple[int, ...] = _ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))
        return member.header_offset + _ZIP_HEADER.size + sum(lengths)


def _read_to_the_end(member: IO[bytes]) -> None:
    """zipfile compares a member with its checksum when it reaches the last byte."""
    while member.read(_BLOCK_BYTES):
        pass


def holds_named_arrays(path: Path) -> bool:
    is_file_of_arrays = path.suffix.lower() in (".npz", *HDF5_SUFFIXES) and path.is_file()
    return is_file_of_arrays or is_zarr_store(path)


def open_arrays(path: Path) -> NamedArrays:
    if is_zarr_store(path):
        return ZarrStore(path)
    return Hdf5File(path) if path.suffix.lower() in HDF5_SUFFIXES else Archive(path)


def _named_array(archive: NamedArrays, names: Sequence[str], option: str, *, or_only: bool) -> str:
    try:
        return archive.name_of(names, or_only=or_only)
    except InputError as error:
        raise InputError(f"{error}. Name the array with {option}") from None


def _label_names(
    archive: NamedArrays, options: ReadOptions, score_names: Sequence[str] | None, *, or_only: bool
) -> list[str]:
    if not options.has_several_labels:
        return [_named_array(archive, options.label_arrays, "--label-column", or_only=or_only)]
    return [archive.name_of([name]) for name in ordered_label_columns(options, score_names)]


def _with_labels(data: FileData, archive: NamedArrays, names: Sequence[str]) -> FileData:
    """The data with one array as its labels, or with several side by side."""
    if len(names) == 1:
        return replace(data, labels=archive.labels(names[0]))
    arrays = [archive[name] for name in names]
    for name, array in zip(names, arrays, strict=True):
        if array.ndim != 1 or array.shape != arrays[0].shape or array.dtype.kind not in "biuf":
            raise InputError(
                f"{archive.place(name)} is one of several label columns, so it must have one "
                f"number for each example. It holds {array.dtype} of shape {array.shape}"
            )
    return replace(data, labels=np.stack(arrays, axis=1), label_columns=tuple(names))


def read_npz(path: Path, options: ReadOptions) -> tuple[FileData, SideColumns]:
    """Named arrays as they are stored, with their classes in the file's order."""
    archive = open_arrays(path)
    if len(options.score_columns) > 1:
        raise InputError(f"{path} keeps its scores in one array: give --score-column at most once")
    holds_labels = any(name in archive for name in (*LABEL_NAMES, *options.label_arrays))
    if holds_labels and len(archive) == 1 and not options.score_columns:
        raise InputError(f"{path} holds labels only: give it as --labels, beside --scores")
    names = options.score_columns
    used = [_named_array(archive, names or ["scores"], "--score-column", or_only=not names)]
    classes = tuple(archive.text("class_names").tolist()) if "class_names" in archive else None
    if options.with_labels:
        used += _label_names(archive, options, classes, or_only=False)
    if used[0] in used[1:]:
        raise InputError(f"{archive.place(used[0])} cannot be both the scores and the labels")
    if (twice := repeated(classes or ())) is not None:
        raise InputError(f"{archive.place('class_names')} holds {twice!r} twice")
    data = FileData(scores=archive.scores(used[0]), classes=classes, arrays=archive)
    if options.with_labels:
        data = _with_labels(data, archive, used[1:])
    archive.verify_the_rest()
    return data, archive.side_columns(used)


class LabelArray:
    """A .npy, or a file of named arrays, with labels that are kept apart from the scores."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._options = options
        self._source = read_npy(path) if path.suffix.lower() == ".npy" else open_arrays(path)

    def clues(self, score_headers: Sequence[str]) -> LabelClues:
        data, _ = self.read(FileData(scores=()))
        return clues_from_array(np.asarray(data.labels), self._options.ignore)

    def read(self, scores: FileData) -> tuple[FileData, SideColumns | None]:
        source, options = self._source, self._options
        if not isinstance(source, NamedArrays):
            return replace(scores, labels=source), None
        any_name = not options.label_columns and "scores" not in source
        score_names = scores.classes or scores.score_columns
        names = _label_names(source, options, score_names, or_only=any_name)
        data = _with_labels(scores, source, names)
        source.verify_the_rest()
        return data, source.side_columns(names)
