"""Warnings about files that a log is read without, where they may stand for some of its rows."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from riskbound.io.parts import DELIMITED, JSON_LINES, find_notes, table_suffix
from riskbound.io.text_files import is_gzipped

_LONGEST_HEADER = 1 << 20


def warn_of_lost_rows(given: Sequence[Path], parts: Sequence[Path], headers: Sequence[str]) -> None:
    """`parts` are all that were found in what is `given`, also the empty ones."""
    if unfinished := list(filter(_is_unfinished, parts)):
        warnings.warn(
            f"{_first_of(unfinished)} is skipped, as it has no bytes. Even an empty table of that "
            "kind has some, so its writer may have failed or may still be running",
            stacklevel=2,
        )
    if tables := [note for note in find_notes(given) if _starts_with(note, headers)]:
        warnings.warn(
            f"{_first_of(tables)} is skipped as a note, but its first line has the log's columns. "
            "If it is a part, end its name as theirs end",
            stacklevel=2,
        )


def _is_unfinished(part: Path) -> bool:
    """Spark and Dask write plain text of no bytes for a partition that has no rows."""
    is_plain_text = table_suffix(part) in (*DELIMITED, *JSON_LINES) and not is_gzipped(part)
    return not is_plain_text and not part.stat().st_size


def _starts_with(note: Path, headers: Sequence[str]) -> bool:
    if not note.is_file():
        return False
    with note.open(encoding="utf-8", errors="replace") as file:
        line = file.readline(_LONGEST_HEADER)
    return all(header in line for header in headers)


def _first_of(files: Sequence[Path]) -> str:
    return f"{files[0]} (one of {len(files):,} such files)" if len(files) > 1 else str(files[0])
