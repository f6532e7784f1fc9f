"""Hashing the input files while they are read, and noticing one that changes meanwhile."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Self

from riskbound.certificate.provenance import FileRecord
from riskbound.cli.file_records import condensed, public_name
from riskbound.cli.stored_files import Stamp, files_among, sha256_of, stamp_of
from riskbound.errors import InputError

_THREADS = 4
"""Together they hash about as fast as a good disk reads."""

_BYTES_WORTH_A_THREAD = 1 << 26
"""With fewer bytes than this each, more threads would only compete with the calibration."""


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
        paths = list(sizes)
        count = min(_THREADS, 1 + sum(sizes.values()) // _BYTES_WORTH_A_THREAD)
        self._jobs = [self._pool.submit(self._hash, paths[first::count]) for first in range(count)]
        return self

    def __exit__(self, *_: object) -> None:
        self._is_abandoned.set()
        self._pool.shutdown()

    def _hash(self, paths: Sequence[str]) -> None:
        for path in paths:
            if self._is_abandoned.is_set():
                return
            self._hashes[path] = sha256_of(path, is_abandoned=self._is_abandoned.is_set)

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


def _stamps_of(paths: Sequence[Path]) -> dict[str, Stamp | None]:
    """Each file's stamp, or None for a pipe."""
    stamps: dict[str, Stamp | None] = {}
    for path in files_among(paths):
        with suppress(OSError):  # Its reader has the better words for a file that is missing.
            stamps[path] = stamp_of(path)
    return stamps
