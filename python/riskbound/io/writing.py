"""Writing prediction sets chunk by chunk. A run that fails leaves nothing behind."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from riskbound.errors import InputError, require
from riskbound.io.options import TABLES
from riskbound.support.arrays import Array
from riskbound.support.atomic import draft_name, replacing

_SUFFIXES = (".npy", *TABLES)


def check_output(path: Path, *, folder: bool = False) -> None:
    """Refuse a path that `write_sets` (with `folder`, `write_masks`) could not write."""
    if not path.resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    if folder:
        if path.suffix.lower() in _SUFFIXES and not path.is_dir():
            raise InputError(f"cannot write {path}: masks go one to a file, so name a folder")
        # Masks take their inputs' names, so an occupied folder could lose the inputs themselves.
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"cannot write masks to {path}: name a new or empty folder")
    elif path.is_dir() or path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"cannot write {path}: name a file that ends in {', '.join(_SUFFIXES)}")
    elif path.suffix.lower() != ".npy":
        require("pyarrow", extra="tables")


def write_sets(
    path: Path,
    chunks: Iterable[Array],
    *,
    count: int,
    columns: Sequence[str] | None = None,
    names: Sequence[str] | None = None,
    ids: Sequence[str] | Array | None = None,
    id_column: str | None = None,
    units: Sequence[str] | Array | None = None,
    unit_column: str | None = None,
    other_ids: Mapping[str, Sequence[str] | Array] | None = None,
) -> None:
    """Write `count` examples in the format that the suffix names. A .npy holds the sets alone.

    With `names`, a table has one column for the sets: the names where a row is true, or the name
    at an index (none for -1). It starts with the `units`, the `ids` and any `other_ids`.
    """
    path = Path(path)
    check_output(path)
    named = ((unit_column or "unit", units), (id_column or "id", ids))
    keys = [(header, cells) for header, cells in named if cells is not None]
    keys += (other_ids or {}).items()
    for _, cells in keys:
        if len(cells) != count:
            raise InputError(
                f"cannot write {path}: there are {len(cells):,} ids for {count:,} examples"
            )
    checked = _checked(chunks, count, path)
    with replacing(path) as file:
        first = next(checked)
        if path.suffix.lower() == ".npy":
            _write_npy(file, first, checked, count=count)
        else:
            from riskbound.io.table_output import write_table

            write_table(file, first, checked, path=path, columns=columns, names=names, keys=keys)


def _checked(chunks: Iterable[Array], count: int, path: Path) -> Iterator[Array]:
    """At least one chunk, all alike, with `count` rows in all."""
    form, rows = None, 0
    for chunk in map(np.asarray, chunks):
        form = form or (chunk.shape[1:], chunk.dtype)
        if chunk.ndim == 0 or chunk.dtype.kind not in "biuf":
            raise InputError(f"cannot write {path}: sets must be arrays of booleans or numbers")
        if form != (chunk.shape[1:], chunk.dtype):
            raise InputError(f"cannot write {path}: the sets change shape or type at row {rows:,}")
        rows += len(chunk)
        if rows > count:
            raise InputError(f"cannot write {path}: there are more than {count:,} sets")
        yield chunk
    if form is None or rows < count:
        raise InputError(f"cannot write {path}: there are {rows:,} sets for {count:,} examples")


def _write_npy(file: BinaryIO, first: Array, rest: Iterable[Array], *, count: int) -> None:
    shape = (int(count), *first.shape[1:])
    header = {"descr": first.dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    for chunk in chain([first], rest):
        file.write(np.ascontiguousarray(chunk).data)


def write_masks(
    folder: Path, masks: Iterable[Array], *, ids: Sequence[str] | Array, suffix: str = ".npy"
) -> None:
    """Write a mask for each id into a new or empty folder: boolean .npy, or black and white PNG."""
    folder = Path(folder)
    check_output(folder, folder=True)
    if suffix not in (".npy", ".png"):
        raise InputError(f"masks are written as .npy or .png, not as {suffix}")
    target = folder.resolve()
    # A folder that exists is never replaced, as it has an owner and may be the working folder.
    exists = target.exists()
    draft = (target if exists else target.parent) / draft_name()
    draft.mkdir()
    try:
        for stem, mask in zip(ids, masks, strict=True):
            name = f"{stem}{suffix}"
            if Path(name).name != name or (draft / name).exists():
                raise InputError(f"cannot write {folder}: the id {stem!r} is repeated, or a path")
            with replacing(draft / name) as file:
                _write_mask(file, np.asarray(mask), folder / name)
        if exists:
            _move_all(draft, target)
        else:
            draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _move_all(source: Path, target: Path) -> None:
    """Move every file, or none."""
    names = [path.name for path in source.iterdir()]
    try:
        for name in names:
            (source / name).rename(target / name)
    except BaseException:
        for name in names:
            if not (source / name).exists():
                (target / name).unlink()
        raise


def _write_mask(file: BinaryIO, mask: Array, path: Path) -> None:
    if path.suffix == ".npy":
        np.save(file, mask, allow_pickle=False)
    elif mask.ndim == 2 and mask.dtype == bool:
        pixels = np.where(mask, np.uint8(255), np.uint8(0))
        require("PIL.Image", extra="images").fromarray(pixels).save(file, "PNG")
    else:
        raise InputError(
            f"cannot write {path}: a PNG holds a flat mask, not {mask.dtype} of shape "
            f"{mask.shape}. Write .npy instead"
        )
