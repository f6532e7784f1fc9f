"""Zarr stores in folders, of format 2 or 3, which zarr reads."""

import math
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from riskbound.errors import InputError, require
from riskbound.io.stored_arrays import Store, StoredArray, check_not_packed, in_plain_type, reading
from riskbound.support.arrays import Array

_METADATA = ("zarr.json", ".zgroup", ".zarray")
_WRITE_ALL = "write the array with config={'write_empty_chunks': True}"


def is_zarr_store(path: Path) -> bool:
    has_metadata = any((path / name).is_file() for name in _METADATA)
    return path.is_dir() and (has_metadata or path.suffix.lower() == ".zarr")


class ZarrStore(Store):
    """The arrays of a group, with one in a subgroup as "group/name"; or a lone array."""

    def __init__(self, path: Path) -> None:
        zarr: Any = require("zarr", extra="zarr")
        with reading(path, "a Zarr store"), warnings.catch_warnings():
            # zarr warns of each stray file, such as those that macOS leaves in a folder.
            warnings.filterwarnings("ignore", "Object at .* is not recognized")
            store = zarr.storage.LocalStore(path.absolute(), read_only=True)
            root = zarr.open(store, mode="r")
            if isinstance(root, zarr.Array):
                members = {path.stem: root}
            else:
                # A consolidated copy of the metadata can be older than the arrays.
                group = zarr.open_group(store, mode="r", use_consolidated=False)
                members = dict(sorted(group.members(max_depth=None)))
        self._arrays = {name: at for name, at in members.items() if isinstance(at, zarr.Array)}
        super().__init__(path, {name: array.shape for name, array in self._arrays.items()})

    def open(self, name: str, *, holds_scores: bool) -> StoredArray:
        array, place = self._arrays[name], self.place(name)
        if "pickle" in repr((array.filters, array.serializer, array.compressors)).lower():
            raise InputError(
                f"{place} holds pickled Python objects, which can run code and are never loaded"
            )
        check_not_packed(array.attrs, place)
        _check_chunks(array, self.path / array.path, place, holds_scores=holds_scores)
        dtype = array.dtype.newbyteorder("=") if array.dtype.kind in "iuf" else array.dtype
        read = partial(_read, array, place)
        return StoredArray(read=read, shape=array.shape, dtype=dtype, chunks=array.chunks)


def _read(array: Any, place: str, index: Any) -> Array:
    with reading(place, "a Zarr array"):
        return in_plain_type(array[index], place)


def _check_chunks(array: Any, folder: Path, place: str, *, holds_scores: bool) -> None:
    """Zarr stores no chunk that holds only the fill value, so a lost one looks just like that.

    It is an error where the fill value cannot be meant, and otherwise a warning.
    """
    if not array.ndim or not array.size:
        return
    stored_shape = array.shards or array.chunks
    rows, *others = (
        range(math.ceil(side / chunk))
        for side, chunk in zip(array.shape, stored_shape, strict=True)
    )
    fill = array.fill_value
    has_no_fill = fill is None or (array.dtype.kind == "f" and np.isnan(fill))
    missing, first_example = 0, None
    for row in rows:
        keys = [array.metadata.encode_chunk_key((row, *rest)) for rest in product(*others)]
        absent = [key for key in keys if not (folder / key).is_file()]
        if not absent:
            continue
        example = row * stored_shape[0]
        if has_no_fill or (holds_scores and absent == keys):
            raise InputError(
                f"{place}: the chunk {absent[0]} is missing, from example {example:,} on. Copy or "
                f"write the store again. If its values are all {fill}, {_WRITE_ALL}"
            )
        missing += len(absent)
        first_example = example if first_example is None else first_example
    if missing:
        total = len(rows) * math.prod(map(len, others))
        warnings.warn(
            f"{place}: {missing:,} of its {total:,} chunks are not stored, the first at example "
            f"{first_example:,}, and are read as {fill}. Zarr leaves out such chunks, but a lost "
            f"one looks the same. To be sure, {_WRITE_ALL}",
            stacklevel=2,
        )
