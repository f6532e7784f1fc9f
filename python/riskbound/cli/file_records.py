"""The files that were read, as a certificate lists them: briefly, and with no one's home."""

import hashlib
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from riskbound.certificate.provenance import SHORT_HASH_DIGITS, FileRecord

MOST_RECORDS = 100
"""A reviewer can still look through so many, and they keep the file below about 20 kB."""

MOST_SHORT_HASHES = 10_000
"""They take 130 kB, which a monitor copies into each state that it saves."""

_ANY_HOME = re.compile(r"^(?:.*?/)??(?:home|Users)/[^/]+/")


def public_name(path: str) -> str:
    """The path as it was given, with forward slashes, and without the place of a home folder."""
    folder, name = os.path.split(path)
    home = os.path.expanduser("~")  # noqa: PTH111 (It never raises.)
    text = _public_folder(folder, home, os.getcwd()) + name  # noqa: PTH109 (A Path costs more.)
    return os.fsencode(text).decode(errors="backslashreplace")


@lru_cache
def _public_folder(folder: str, home: str, current: str) -> str:
    given = Path(folder)
    text = posixpath.join(given.as_posix(), "").removeprefix("./")
    if not given.anchor:
        # A path can name a home without saying so, as ../alice does from /home/bob.
        whole = Path(os.path.normpath(Path(current, given)))
        hidden = set(whole.parts) - set(Path(_public_folder(str(whole), home, current)).parts)
        if hidden.isdisjoint(given.parts):
            return _ANY_HOME.sub(".../", text)
        return _public_folder(str(whole), home, current)
    for mine in (Path(home), Path(home).resolve()):
        # In a container the home may be the root, which says nothing of the user.
        if mine != mine.parent and given.is_relative_to(mine):
            return f"{Path('~', given.relative_to(mine)).as_posix()}/"
    return _ANY_HOME.sub(".../", text)


def condensed(files: Iterable[FileRecord]) -> tuple[FileRecord, ...]:
    """A record for each file, or for whole folders where that would be too many."""
    records = _condensed(list(files), start=0)
    if sum(len(record.short_hashes) for record in records) > MOST_SHORT_HASHES:
        return tuple(record._replace(short_hashes=()) for record in records)
    return tuple(records)


def _condensed(files: Sequence[FileRecord], start: int) -> Sequence[FileRecord]:
    """The records of the files below one folder, whose name is their first `start` characters."""
    if len(files) <= MOST_RECORDS:
        return files
    entries: dict[str, list[FileRecord]] = defaultdict(list)
    for file in files:
        name, slash, _ = file.name[start:].partition("/")
        entries[name + slash].append(file)
    if len(entries) > MOST_RECORDS:
        return [_as_one(files)]
    records: list[FileRecord] = []
    for name, members in entries.items():
        records += _condensed(members, start + len(name)) if name.endswith("/") else members
    return records if len(records) <= MOST_RECORDS else list(map(_as_one, entries.values()))


def _as_one(files: Sequence[FileRecord]) -> FileRecord:
    if len(files) == 1:
        return files[0]
    shared = os.path.commonprefix([file.name for file in files])  # noqa: RUF071 (It is cut below.)
    folder = shared[: shared.rfind("/") + 1]
    digest = hashlib.sha256()
    for file in sorted(files, key=lambda file: file.name):
        digest.update(f"{file.sha256}  {file.name.removeprefix(folder)}\n".encode())
    size = sum(file.size or 0 for file in files)
    short = {file.sha256[:SHORT_HASH_DIGITS] for file in files if file.sha256 and file.size}
    return FileRecord(folder or "./", size, digest.hexdigest(), len(files), tuple(sorted(short)))
