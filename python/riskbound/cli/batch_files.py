"""The batches that some files make, and what identifies each: its bytes, not its name."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from riskbound.api.monitor.counted_files import CountedFile
from riskbound.errors import InputError

_BLOCK_BYTES = 1 << 20

_APPENDABLE = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".gz", ".run", ".trec")
"""A file of any other kind is written anew when it grows, so its old bytes do not survive."""


@dataclass(frozen=True)
class BatchFiles:
    """The files of some examples that are counted together or not at all."""

    path: Path
    """What the user knows them by."""
    files: Sequence[Path]
    label_files: Sequence[Path] = ()

    def stamp(self) -> str:
        """A digest of what any write to the files, or their replacement, changes."""
        statuses = (path.stat() for path in (*self.files, *self.label_files))
        fields = [(s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for s in statuses]
        return _short_digest(repr(fields).encode())

    def identified(self, known: Mapping[tuple[str, str], CountedFile]) -> CountedFile:
        """Hash the files, unless they are `known` by their path and stamp."""
        path, stamp = str(self.path.resolve()), self.stamp()
        if (path, stamp) in known:
            return known[path, stamp]
        size = sum(file.stat().st_size for file in self.files)
        labels = _sha256(self.label_files) if self.label_files else ""
        return CountedFile(path, size, _sha256(self.files), labels, self._head(), stamp)

    def _head(self) -> str:
        """A header alone begins every file of a log, so it gets none."""
        if len(self.files) != 1 or self.path.suffix.lower() not in _APPENDABLE:
            return ""
        with self.files[0].open("rb") as file:
            first, second = file.readline(_BLOCK_BYTES), file.readline(_BLOCK_BYTES)
        return _short_digest(first + second.rstrip()) if second.strip() else ""


def _short_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The files that are named, and all but the hidden ones below the folders."""
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            files += files_in(sorted(p for p in path.iterdir() if not p.name.startswith(".")))
        elif path.is_file():
            files.append(path)
        else:
            problem = "is not a regular file" if path.exists() else "does not exist"
            raise InputError(f"{path} {problem}")
    return files


def _sha256(files: Sequence[Path]) -> str:
    """A file's own hash, or the hash of those of several."""
    hashes = []
    for path in files:
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def beginnings(path: Path, sizes: Iterable[int]) -> Iterator[str]:
    """For each size, the hash of the file's first so many bytes."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for size in sorted(sizes):
            while block := file.read(min(size - file.tell(), _BLOCK_BYTES)):
                digest.update(block)
            yield digest.hexdigest()
