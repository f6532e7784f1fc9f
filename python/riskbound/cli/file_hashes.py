"""Hashing the input files while they are read, and noticing one that changes meanwhile."""

import hashlib
import os
import stat
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

from riskbound.certificate.provenance import FileRecord
from riskbound.cli.file_records import condensed, public_name
from riskbound.errors import InputError

_BLOCK_BYTES = 1 << 22
"""A thread waits for the GIL after each block, so smaller blocks would leave it mostly waiting."""

_THREADS = 4
"""Together they hash about as fast as a good disk reads."""

_WORTH_A_THREAD = 1 << 26
"""With fewer bytes than this each, more threads would only compete with the calibration."""

_STREAM_FOLDERS = ("/dev", "/dev/fd")
"""On macOS, opening /dev/stdin again would take bytes from the reader, even if it is a file."""

_OF_ZARR = (".zarray", ".zattrs", ".zgroup", ".zmetadata")


class _Stamp(NamedTuple):
    """What any write to a file, or its replacement, changes."""

    size: int
    inode: int
    modified_ns: int
    changed_ns: int


class FileHashes:
    """Hashes on threads while its block runs. Enter it before the first byte is read.

    `paths` gives the files and folders. It is asked again at the end, as a part may have arrived.
    """

    def __init__(self, paths: Callable[[], Sequence[Path]]) -> None:
        self._paths = paths
        self._stamps = _stamps_of(paths())
        self._hashes: dict[str, str] = {}
        self._is_abandoned = threading.Event()
        self._pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="riskbound-hash")

    def __enter__(self) -> Self:
        sizes = {path: stamp.size for path, stamp in self._stamps.items() if stamp is not None}
        paths, count = list(sizes), min(_THREADS, 1 + sum(sizes.values()) // _WORTH_A_THREAD)
        self._jobs = [self._pool.submit(self._hash, paths[first::count]) for first in range(count)]
        return self

    def __exit__(self, *_: object) -> None:
        self._is_abandoned.set()
        self._pool.shutdown()

    def _hash(self, paths: Sequence[str]) -> None:
        block = memoryview(bytearray(_BLOCK_BYTES))
        for path in paths:
            digest = hashlib.sha256()
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (A Path costs as much.)
                while not self._is_abandoned.is_set() and (length := file.readinto(block)):
                    digest.update(block[:length])
            if self._is_abandoned.is_set():
                return
            self._hashes[path] = digest.hexdigest()

    def records(self) -> tuple[FileRecord, ...]:
        """What the certificate says of the files. Ask once the last byte has been read."""
        failures = [job.exception() for job in self._jobs]
        self._check_unchanged()
        for failure in filter(None, failures):
            raise failure
        return condensed(
            FileRecord(public_name(path), stamp.size if stamp else None, self._hashes.get(path))
            for path, stamp in self._stamps.items()
        )

    def _check_unchanged(self) -> None:
        differences = self._stamps.items() ^ _stamps_of(self._paths()).items()
        if differences:
            path = min(path for path, _ in differences)
            what = "changed" if path in self._stamps else "appeared"
            raise InputError(
                f"{path} {what} while the data were being read, so the certificate could not say "
                "what it was calibrated on. Wait until the files are written, or use a copy"
            )


def _stamps_of(paths: Sequence[Path]) -> dict[str, _Stamp | None]:
    """Each file's stamp, or None for a pipe."""
    stamps: dict[str, _Stamp | None] = {}
    for path in _files_among(paths):
        try:
            status = os.stat(path)  # noqa: PTH116 (A Path costs as much.)
        except OSError:
            continue  # Its reader has the better words for a file that is missing.
        is_stored = stat.S_ISREG(status.st_mode) and path.rpartition("/")[0] not in _STREAM_FOLDERS
        stamp = _Stamp(status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        stamps[path] = stamp if is_stored else None
    return stamps


def _files_among(paths: Sequence[Path]) -> Iterator[str]:
    """The files that are named, and those below the folders, as text since there may be many."""
    for path in paths:
        if not path.is_dir():
            yield str(path)
            continue
        for parent, folders, names in os.walk(path):
            folders[:] = sorted(filter(_may_hold_data, folders))
            prefix = "" if parent == os.curdir else f"{Path(parent)}{os.sep}"
            yield from (prefix + name for name in sorted(filter(_may_hold_data, names)))


def _may_hold_data(name: str) -> bool:
    """Hidden files are not read, but for Zarr's own, and neither are markers such as _SUCCESS."""
    if name.startswith("."):
        return name in _OF_ZARR
    return not name.startswith("_") or "." in name
