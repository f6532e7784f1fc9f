"""Finding the separator and the header row of a CSV or TSV file from its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from riskbound.errors import InputError
from riskbound.io.names import as_number, fold
from riskbound.io.text_files import LoneRow, NoRows, not_utf8, opened_text

SAMPLE_ROWS = 200
"""Enough that rows of data outnumber any titles above them."""
_SEPARATORS = ",;\t|"
_LONGEST_CELL = 2**31 - 1
"""The csv module refuses cells above 128 KiB by default, and this is the most that it allows."""


class TextRow(NamedTuple):
    """A row of cells. It spans several lines if a quoted cell holds a line break."""

    first_line: int
    last_line: int
    cells: list[str]


class _Plausibility(NamedTuple):
    """What speaks for a separator, the weightiest first."""

    splits_the_header: bool
    fits_most_rows: bool
    earliness: int
    width: int


@dataclass(frozen=True)
class Dialect:
    """A separator, with the header and the first rows that it gives."""

    separator: str
    header: TextRow
    sample: list[TextRow]

    @property
    def plausibility(self) -> _Plausibility:
        width = len(self.header.cells)
        agreeing = sum(len(row.cells) == width for row in self.sample)
        return _Plausibility(
            splits_the_header=width > 1,
            fits_most_rows=2 * agreeing > len(self.sample),
            earliness=-self.header.first_line,
            width=width,
        )


def text_rows(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[TextRow]:
    """The rows that are not blank. A `csv.Error` starts with the line of the row at fault."""
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(lines, delimiter=separator, strict=strict)
    first_line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield TextRow(first_line=first_line, last_line=reader.line_num, cells=cells)
            first_line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {first_line}: {error}") from None


def sniff(path: Path, names: Sequence[str]) -> Dialect:
    """The likeliest way to read the file. `names` are headers that the table is likely to have."""
    with opened_text(path, newline="") as file:
        first_line = file.readline()
    if "\0" in first_line:
        raise not_utf8(path)
    separators = _SEPARATORS
    if declared := re.match(r'"?sep=([,;\t|])', first_line, re.IGNORECASE):
        separators = declared[1]
    known = {fold(name) for name in names}
    dialects, splits = [], []
    for separator in separators:
        with opened_text(path, newline="") as file:
            rows = list(islice(text_rows(file, separator), 1 if declared else 0, SAMPLE_ROWS))
        if len(rows) > 1:
            at = header_position(rows, known)
            dialects.append(Dialect(separator=separator, header=rows[at], sample=rows[at + 1 :]))
        else:
            splits.append(rows[0].cells if rows else [])
    if not dialects:
        raise no_data(path, splits, known)
    return max(dialects, key=lambda dialect: dialect.plausibility)


def no_data(path: Path, splits: list[list[str]], known: set[str]) -> InputError:
    """The error for a file of one row at most, which each separator has split in its own way."""
    problem = f"{path} has no data: it needs a header row and rows below it"
    if not all(splits):
        return NoRows(problem)
    # A lone row that holds a fraction is no header, and skipping its file would lose it.
    cells = max(splits, key=len)
    is_data = any(not (as_number(cell) or 0.0).is_integer() for cell in cells)
    if is_data and not known & set(map(fold, cells)):
        return InputError(problem)
    error = LoneRow(problem)
    error.splits = splits
    return error


def header_position(rows: Sequence[TextRow], known: set[str]) -> int:
    """The first row that can pass for a header. Narrow rows above it are taken for titles."""
    widths = [max(at + 1 for at, cell in enumerate(row.cells) if cell.strip()) for row in rows]
    usual = median_high(widths[len(widths) // 2 :])
    for position, row in enumerate(rows[:-1]):
        named = any(fold(cell) in known for cell in row.cells)
        if 2 * widths[position] > usual and (named or widths[position] >= usual):
            # Rows are only ever skipped to reach a header, never to reach data.
            values = [as_number(cell) for cell in row.cells]
            whole = all(value is None or value.is_integer() for value in values)
            if (named and whole) or all(value is None for value in values):
                return position
            break
    return 0
