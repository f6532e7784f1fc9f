"""Files as they lie on disk: which ones a folder holds, when one has changed, and their hashes."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

_BLOCK_BYTES = 1 << 22
"""A thread waits for the GIL after each block, so smaller blocks would leave it mostly waiting."""

_STREAM_FOLDERS = ("/dev", "/dev/fd")
"""On macOS, opening /dev/stdin again would take bytes from the reader, even if it is a file."""

ZARR_METADATA = (".zarray", ".zattrs", ".zgroup", ".zmetadata", "zarr.json")
"""The files in which a Zarr store describes its arrays."""


class Stamp(NamedTuple):
    """What any write to a file, or its replacement, changes."""

    size: int
    inode: int
    modified_ns: int
    changed_ns: int


def stamp_of(path: str) -> Stamp | None:
    """The file's stamp, or None for a pipe."""
    status = os.stat(path)  # noqa: PTH116 (A Path costs as much.)
    if not stat.S_ISREG(status.st_mode) or path.rpartition("/")[0] in _STREAM_FOLDERS:
        return None
    return Stamp(status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


def files_among(paths: Iterable[Path]) -> Iterator[str]:
    """The files that are named, and those below the folders, as text since there may be many."""
    for path in paths:
        if not path.is_dir():
            yield str(path)
            continue
        for parent, folders, names in os.walk(path, followlinks=True):
            folders[:] = sorted(filter(_may_hold_data, folders))
            prefix = "" if parent == os.curdir else f"{Path(parent)}{os.sep}"
            yield from (prefix + name for name in sorted(filter(_may_hold_data, names)))


def _may_hold_data(name: str) -> bool:
    """Hidden files are not read, but for Zarr's own, and neither are markers such as _SUCCESS."""
    if name.startswith("."):
        return name in ZARR_METADATA
    return not name.startswith("_") or "." in name or "=" in name


def sha256_of(
    path: str, *, size: int | None = None, is_abandoned: Callable[[], bool] = lambda: False
) -> str:
    """The hash of a file, or of its first `size` bytes. An abandoned one means nothing."""
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (A Path costs as much.)
        left = os.fstat(file.fileno()).st_size if size is None else size
        block = memoryview(bytearray(min(left, _BLOCK_BYTES)))
        while not is_abandoned() and (length := file.readinto(block[:left])):
            digest.update(block[:length])
            left -= length
    return digest.hexdigest()
