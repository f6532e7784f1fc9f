"""HDF5 files, which h5py reads."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from riskbound.errors import InputError, require
from riskbound.io.stored_arrays import Store, StoredArray, check_not_packed, in_plain_type, reading
from riskbound.support.arrays import Array, Shape

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")


class Hdf5File(Store):
    """The arrays of an HDF5 file. One in a group is called "group/name". It keeps no file open."""

    def __init__(self, path: Path) -> None:
        shapes: dict[str, Shape] = {}
        names: list[str] = []
        with _opened(path, path) as file:
            # An array can have several names, and `visit` would give only one of them.
            file.visit_links(names.append)
            for name in names:
                if (shape := getattr(file.get(name), "shape", None)) is not None:
                    shapes[name] = shape
        super().__init__(path, shapes)

    def open(self, name: str, *, holds_scores: bool) -> StoredArray:
        place = self.place(name)
        with _opened(self.path, place) as file:
            dataset = file[name]
            check_not_packed(dataset.attrs, place)
            _check_all_was_written(dataset, place)
            return StoredArray(
                read=partial(_read, self.path.absolute(), name, place),
                shape=dataset.shape,
                dtype=dataset.dtype.newbyteorder("="),
                chunks=dataset.chunks,
            )


@contextmanager
def _opened(path: Path, place: object) -> Iterator[Any]:
    h5py = require("h5py", extra="hdf5")
    with reading(place, "HDF5"), h5py.File(path, "r") as file:
        yield file


def _read(path: Path, name: str, place: str, index: Any) -> Array:
    with _opened(path, place) as file:
        return in_plain_type(file[name][index], place)


def _check_all_was_written(dataset: Any, place: str) -> None:
    """HDF5 gives zeros for whatever was never written, or lies in another file that is gone."""
    if dataset.is_virtual or dataset.external:
        raise InputError(
            f"{place} keeps its values in other files, and any that are missing would be read as "
            "zeros. Copy the values into an array of this file"
        )
    if dataset.chunks is None:
        if dataset.size and not dataset.id.get_storage_size():
            raise InputError(f"{place} was created, but its values were never written")
        return
    sides = zip(dataset.shape, dataset.chunks, strict=True)
    expected = math.prod(math.ceil(side / chunk) for side, chunk in sides)
    if (written := dataset.id.get_num_chunks()) < expected:
        raise InputError(
            f"{place}: only {written:,} of its {expected:,} chunks were written, and the others "
            f"would be read as {dataset.fillvalue}. Write the whole array, or resize it to the "
            "examples that it holds"
        )
