"""Warnings about files that a log is read without, where they may stand for some of its rows."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from riskbound.io.parts import find_notes

_LONGEST_HEADER = 1 << 20


def warn_of_lost_rows(given: Sequence[Path], headers: Sequence[str]) -> None:
    if tables := [note for note in find_notes(given) if _starts_with(note, headers)]:
        warnings.warn(
            f"{_first_of(tables)} is skipped as a note, but its first line has the log's columns. "
            "If it is a part, end its name as theirs end",
            stacklevel=2,
        )


def _starts_with(note: Path, headers: Sequence[str]) -> bool:
    if not note.is_file():
        return False
    with note.open(encoding="utf-8", errors="replace") as file:
        line = file.readline(_LONGEST_HEADER)
    return all(header in line for header in headers)


def _first_of(files: Sequence[Path]) -> str:
    return f"{files[0]} (one of {len(files):,} such files)" if len(files) > 1 else str(files[0])
