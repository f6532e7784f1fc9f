""".npy and .npz files, memory-mapped where they can be and never unpickled."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np

from riskbound.data.labels import are_numbers
from riskbound.errors import InputError
from riskbound.io.dataset import Array, Dataset, Request
from riskbound.io.names import Names, as_number, listing, repeated

# A small member is read through zipfile, which verifies its checksum.
_MAP_FROM_BYTES = 1 << 20
# zipfile raises RuntimeError for encryption and for unknown ways to compress.
_DAMAGE = (ValueError, EOFError, OSError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)


class _Header(NamedTuple):
    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype[Any]
    length: int

    def map(self, path: Path, start: int) -> Array:
        order: Any = "F" if self.fortran else "C"
        return np.memmap(path, self.dtype, "r", start + self.length, self.shape, order)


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
        header = _Header(*np.lib.format.read_array_header_1_0(file), file.tell())
    else:
        header = _Header(*np.lib.format.read_array_header_2_0(file), file.tell())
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
        # A member follows a 30-byte header, which ends with the lengths of two further fields.
        with self.path.open("rb") as file:
            file.seek(member.header_offset)
            lengths: tuple[int, ...] = struct.unpack("<26xHH", file.read(30))
        return member.header_offset + 30 + sum(lengths)

    def pick(self, *names: str, or_only: bool = False) -> Array:
        """The first of `names` that is there; with `or_only`, a lone array of any name."""
        for name in (*names, *(self if or_only and len(self) == 1 else ())):
            if name in self:
                return self[name]
        raise InputError(f"{self.path} has no array {names[0]!r}. It has {listing(self) or 'none'}")

    def text(self, name: str) -> Array:
        array = self.pick(name)
        if array.ndim != 1:
            raise InputError(f"{self.place(name)} must have one axis, but has shape {array.shape}")
        with _reading(self.place(name)):
            return np.strings.decode(array) if array.dtype.kind == "S" else array.astype(str)


def read_npz(path: Path, request: Request) -> Dataset:
    """An .npz as it is stored; `match_classes` then puts its classes in the expected order."""
    archive = Archive(path)
    if len(request.score_columns) > 1:
        raise InputError(f"{path} keeps its scores in one array: give --score-column at most once")
    names = request.score_columns
    scores = archive.pick(*names) if names else archive.pick("scores", or_only=True)
    classes = tuple(archive.text("class_names").tolist()) if "class_names" in archive else None
    if (twice := repeated(classes or ())) is not None:
        raise InputError(f"{archive.place('class_names')} holds {twice!r} twice")
    return Dataset(
        scores,
        labels=archive.pick(*reversed(request.label_names)) if request.with_labels else None,
        classes=classes,
        groups=None if request.group_column is None else archive.text(request.group_column),
        ids=None if request.id_column is None else archive.text(request.id_column),
        id_column=request.id_column,
        arrays=archive,
    )


def match_classes(path: Path, dataset: Dataset, request: Request, *, from_table: bool) -> Dataset:
    """The dataset, rearranged for the classes that are asked for."""
    have, want = dataset.classes or (), request.classes or ()
    order = Names(have).find_all(want, what="class", where=path)
    if order == list(range(len(have))):
        return replace(dataset, classes=want)
    scores = np.asarray(dataset.scores)
    if scores.ndim < 2 or scores.shape[-1] != len(have):
        raise InputError(
            f"{path}: {len(have)} class names do not fit the last axis of scores {scores.shape}"
        )
    labels = None if dataset.labels is None else np.asanyarray(dataset.labels)
    if labels is not None and labels.shape == scores.shape:
        labels = labels[..., order]
    # Where the classes are numbers, so are their names, which no order changes.
    elif (
        labels is not None
        and labels.dtype.kind not in "US"
        and (from_table or not are_numbers(have))
    ):
        labels = _renumbered(path, labels, order, request)
    return replace(dataset, scores=scores[..., order], labels=labels, classes=want)


def _renumbered(path: Path, labels: Array, order: list[int], request: Request) -> Array:
    known = np.isin(labels, order)
    if (unknown := ~known & (np.asarray(labels) != as_number(request.ignore or ""))).any():
        raise InputError(
            f"{path}: the label {labels[unknown][0]} of example {np.argwhere(unknown)[0, 0]} "
            f"is not the index of an expected class ({listing(request.classes or ())})"
        )
    positions = np.zeros(max(order) + 1, np.int64)
    positions[order] = np.arange(len(order))
    renumbered = labels.astype(np.int64)
    np.asarray(renumbered)[known] = positions[renumbered[known]]  # Past any mask, which stays.
    return renumbered
