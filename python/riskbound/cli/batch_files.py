"""The batches that some files make, and what identifies each: its bytes, not its name."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from riskbound.api.monitor.counted_files import CountedFile
from riskbound.errors import InputError

_BLOCK_BYTES = 1 << 20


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
        return hashlib.sha256(repr(fields).encode()).hexdigest()[:16]

    def identified(self, known: Mapping[tuple[str, str], CountedFile]) -> CountedFile:
        """Hash the files, unless they are `known` by their path and stamp."""
        path, stamp = str(self.path.resolve()), self.stamp()
        if (path, stamp) in known:
            return known[path, stamp]
        size = sum(file.stat().st_size for file in self.files)
        labels = _sha256(self.label_files) if self.label_files else ""
        return CountedFile(path, size, _sha256(self.files), labels, stamp)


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
    """The hash of the file's first so many bytes, for each size that holds more than a header."""
    digest, line_ends = hashlib.sha256(), 0
    with path.open("rb") as file:
        for size in sorted(set(sizes)):
            while block := file.read(min(size - file.tell(), _BLOCK_BYTES)):
                digest.update(block)
                line_ends += block.count(b"\n")
            if line_ends > 1:
                yield digest.hexdigest()
