"""The batches that some files make, and what identifies each: its bytes, not its name."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from riskbound.api.monitor.counted_files import CountedFile
from riskbound.certificate.provenance import FileRecord
from riskbound.cli.stored_files import Stamp, sha256_of, stamp_of
from riskbound.errors import InputError

_LONGEST_LINE = 1 << 20
"""No more of a line is read for a digest, as a file of JSON may be all one line."""

_APPENDABLE = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".gz", ".run", ".trec")
"""A file of any other kind is written anew when it grows, so its old bytes do not survive."""


@dataclass(frozen=True)
class BatchFiles:
    """The files of some examples that are counted together or not at all."""

    path: Path
    """What the user knows them by."""
    files: Sequence[Path]
    label_files: Sequence[Path] = ()

    @cached_property
    def real_path(self) -> Path:
        return self.path.resolve()

    @cached_property
    def hashed_files(self) -> list[FileRecord]:
        return list(map(_hashed, self.files))

    @cached_property
    def hashed_label_files(self) -> list[FileRecord]:
        return list(map(_hashed, self.label_files))

    def stamp(self) -> str:
        """A digest of the files' stamps as they are now."""
        stamps = [tuple(_stamp(path)) for path in (*self.files, *self.label_files)]
        return _short_digest(repr(stamps).encode())

    def identified(self, known: Mapping[tuple[str, str], CountedFile]) -> CountedFile:
        """Hash the files, unless they are `known` by their path and stamp."""
        path, stamp = str(self.real_path), self.stamp()
        if (path, stamp) in known:
            return known[path, stamp]
        size = sum(file.size or 0 for file in self.hashed_files)
        labels = _joint_hash(self.hashed_label_files) if self.label_files else ""
        return CountedFile(path, size, _joint_hash(self.hashed_files), labels, self._head(), stamp)

    def _head(self) -> str:
        """A digest of a text file's first two lines, which stay the same when it is appended to.

        It is empty for a file with only a header, as that begins every file of the log.
        """
        if len(self.files) != 1 or self.path.suffix.lower() not in _APPENDABLE:
            return ""
        with self.files[0].open("rb") as file:
            first, second = file.readline(_LONGEST_LINE), file.readline(_LONGEST_LINE)
        return _short_digest(first + second.rstrip()) if second.strip() else ""


def _stamp(path: Path) -> Stamp:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if (stamp := stamp_of(str(path))) is None:
        raise InputError(f"{path} is not a regular file")
    return stamp


def _hashed(path: Path) -> FileRecord:
    return FileRecord(str(path), _stamp(path).size, sha256_of(str(path)))


def _short_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _joint_hash(files: Sequence[FileRecord]) -> str:
    """A file's own hash, or the hash of those of several."""
    hashes = "".join(file.sha256 or "" for file in files)
    return hashes if len(files) == 1 else hashlib.sha256(hashes.encode()).hexdigest()
