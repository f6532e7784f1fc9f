"""Finding the separator and the header row of a CSV or TSV file from its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import NamedTuple, TextIO

from riskbound.errors import InputError
from riskbound.io.names import as_number, fold

_SAMPLE_LINES = 200
_SEPARATORS = ",;\t|"


class Record(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Record
    sample: list[Record]

    @property
    def plausibility(self) -> tuple[bool, bool, int, int]:
        width = len(self.header.cells)
        agreeing = sum(len(record.cells) == width for record in self.sample)
        return width > 1, 2 * agreeing > len(self.sample), -self.header.first_line, width


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8"') from None


def records(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[Record]:
    """The rows that are not blank. A `csv.Error` starts with the line of the row at fault."""
    reader = csv.reader(lines, delimiter=separator, strict=strict)
    first_line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield Record(first_line, reader.line_num, cells)
            first_line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {first_line}: {error}") from None


def find_layout(path: Path, names: Sequence[str]) -> Layout:
    """`names` are headers that the table is likely to have."""
    with open_text(path) as file:
        lines = list(islice(file, _SAMPLE_LINES))
    if any("\0" in line for line in lines):
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8"')
    separators = _SEPARATORS
    if lines and (declared := re.match(r'"?sep=([,;\t|])', lines[0], re.IGNORECASE)):
        separators, lines[0] = declared[1], "\n"
    known = {fold(name) for name in names}
    layouts, failure = [], None
    for separator in separators:
        try:
            rows = list(records(lines, separator))
        except csv.Error as error:  # the wrong separator can make a whole line one huge cell
            failure = error
            continue
        if len(rows) < 2:
            raise InputError(f"{path} has no data: it needs a header row and rows below it")
        at = _header_position(rows, known)
        layouts.append(Layout(separator, rows[at], rows[at + 1 :]))
    best = max(layouts, key=lambda layout: layout.plausibility, default=None)
    if best is None:
        raise InputError(f"{path}, {failure}. Is a quotation mark left open?")
    return best


def _header_position(rows: Sequence[Record], known: set[str]) -> int:
    """Titles are the narrow rows above the first row that can pass for a header."""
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
