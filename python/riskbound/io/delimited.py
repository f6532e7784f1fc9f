"""CSV and TSV files. Arrow parses them; Python's csv module only explains what went wrong."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from riskbound.errors import InputError
from riskbound.io.names import as_number
from riskbound.io.options import ReadOptions
from riskbound.io.sheet import Sheet
from riskbound.io.sniffing import TextRow, sniff, text_rows
from riskbound.io.text_files import is_gzipped, line_chunks, opened_text, reporting_damage

CHUNK_BYTES = 16 << 20
"""The text that is in memory at a time, when a file is read in blocks."""
_THREAD_BYTES = 1 << 20
"""The share of a chunk that one of Arrow's threads parses."""
_CAREFUL_CELLS = 1 << 18
"""The cells that are Python strings at a time."""
_BLOCK_BYTES = 4 << 20
"""Arrow cannot parse a row that is longer than a block, and tables can be very wide."""
_CAREFUL_BLOCK_BYTES = 256 << 20
"""Enough for a cell that holds a whole document."""
_WITH_COMMA = re.compile(r"[-+−]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


class DelimitedFile:
    """A text table whose header has been found, and whose rows are parsed on request."""

    index_columns: Collection[int] = ()

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        self._dialect = sniff(path, options.likely_headers)
        self.headers = [cell.strip() for cell in self._dialect.header.cells]
        # Some programs end each row with a separator, but not the header, or the reverse.
        self._width = len(self.headers)
        widths = {len(row.cells) for row in self._dialect.sample}
        if len(widths) == 1:
            (width,) = widths
            rows = [self.headers, *(row.cells for row in self._dialect.sample)]
            if not any(cell.strip() for row in rows for cell in row[min(width, self._width) :]):
                self._width, self.headers = width, (self.headers + [""] * width)[:width]

    def load(self, scores: Collection[int], *, other_numbers: Collection[int] = ()) -> Sheet:
        """Every row that is not blank. `scores` are parsed as numbers where all of them are.

        The columns of `other_numbers` stay text, but help to tell the decimal mark.
        """
        scores, decimal_comma = self._numbers(scores, other_numbers)
        try:
            table = self._parse(scores, decimal_comma=decimal_comma, careful=False)
        except pa.ArrowInvalid:
            try:
                table = self._parse((), decimal_comma=decimal_comma, careful=True)
            except pa.ArrowInvalid as error:
                self._check_rows()
                raise InputError(f"cannot read {self.path}: {error}") from error
        if any(_has_line_break(column) for column in table.columns):
            # Arrow lets a quotation mark that is left open swallow the rows after it.
            self._check_rows()
        return self._sheet(table, 0, decimal_comma)

    def blocks(
        self, scores: Collection[int], *, other_numbers: Collection[int] = ()
    ) -> Iterator[Sheet]:
        """The same rows as `load` gives, a few megabytes at a time."""
        scores, decimal_comma = self._numbers(scores, other_numbers)
        done = 0
        try:
            for table, share in self._quick_blocks(scores, decimal_comma):
                sheet = replace(self._sheet(table, done, decimal_comma), share_read=share)
                done += sheet.table.num_rows
                yield sheet
            return
        except pa.ArrowInvalid:
            self._check_rows()
        yield from self._careful_blocks(done, decimal_comma)

    def _quick_blocks(
        self, scores: Collection[int], decimal_comma: bool
    ) -> Iterator[tuple[Any, float]]:
        """Arrow's own stream parses on one thread, so the text is cut at line ends here."""
        with opened_text(self.path, newline="") as file:
            above = "".join(islice(file, self._dialect.header.last_line))
        if not above.endswith("\n"):
            raise pa.ArrowInvalid("the lines end in carriage returns")
        read, parse, convert = self._options(scores, decimal_comma=decimal_comma, careful=False)
        read.skip_rows, read.block_size = 0, _THREAD_BYTES
        for chunk, share in line_chunks(self.path, CHUNK_BYTES, skip=len(above.encode())):
            table = pyarrow.csv.read_csv(pa.BufferReader(chunk), read, parse, convert)
            if b'"' in chunk and any(map(_has_line_break, table.columns)):
                raise pa.ArrowInvalid("a cell holds a line break")
            yield table, share

    def _careful_blocks(self, done: int, decimal_comma: bool) -> Iterator[Sheet]:
        """The rows after the first `done`. Python's csv module has accepted all of them."""
        rows = islice(self._rows(), done, None)
        names = [str(at) for at in range(self._width)]
        length = max(_CAREFUL_CELLS // self._width, 1)
        while block := [row.cells for row in islice(rows, length)]:
            columns = [pa.array(cells, pa.string()) for cells in zip(*block, strict=True)]
            yield self._sheet(pa.table(columns, names=names), done, decimal_comma)
            done += len(block)

    def _numbers(
        self, scores: Collection[int], other_numbers: Collection[int]
    ) -> tuple[list[int], bool]:
        """The scores that start with a number, and whether numbers have decimal commas."""
        first = self._dialect.sample[0].cells
        numeric = [at for at in scores if at < len(first) and as_number(first[at]) is not None]
        return numeric, self._has_decimal_commas([*scores, *other_numbers])

    def _sheet(self, table: Any, start: int, decimal_comma: bool) -> Sheet:
        return Sheet(
            path=self.path,
            headers=self.headers,
            table=_without_blanks(table),
            locate=lambda row: self._locate(start + row),
            decimal_comma=decimal_comma,
            is_text=True,
        )

    def _has_decimal_commas(self, columns: Collection[int]) -> bool:
        doubtful = None
        has_semicolons = self._dialect.separator == ";" and self._width > 1
        for line, _, cells in self._dialect.sample:
            for cell in (cells[at].strip() for at in columns if at < len(cells)):
                if "," in cell and _WITH_COMMA.fullmatch(cell):
                    if has_semicolons or not _THOUSANDS.fullmatch(cell):
                        return True
                    doubtful = doubtful or f"line {line}: the comma in {cell!r}"
        if doubtful:
            raise InputError(
                f"{self.path}, {doubtful} may mark decimals or thousands. "
                "Write numbers with a decimal point and no thousands separator"
            )
        return False

    def _parse(self, numeric: Collection[int], *, decimal_comma: bool, careful: bool) -> Any:
        """A `careful` parse is slower, but allows ragged blank rows and line breaks in cells."""
        if careful:
            # If Arrow cannot decode a row for the handler, it prints the error and does not
            # raise it. So the whole file is decoded here first.
            with opened_text(self.path, newline="") as file:
                while file.read(_BLOCK_BYTES):
                    pass
        options = self._options(numeric, decimal_comma=decimal_comma, careful=careful)
        compression = "gzip" if is_gzipped(self.path) else None
        with reporting_damage(self.path), pa.input_stream(self.path, compression) as stream:
            return pyarrow.csv.read_csv(stream, *options)

    def _options(self, numeric: Collection[int], *, decimal_comma: bool, careful: bool) -> Any:
        names = [str(at) for at in range(self._width)]
        types = dict.fromkeys(names, pa.string()) | {str(at): pa.float64() for at in numeric}
        separator = self._dialect.separator

        def skip_if_blank(row: Any) -> str:
            return "error" if row.text.replace(separator, "").strip() else "skip"

        return (
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=self._dialect.header.last_line,
                block_size=_CAREFUL_BLOCK_BYTES if careful else _BLOCK_BYTES,
                use_threads=not careful,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=careful,
                invalid_row_handler=skip_if_blank if careful else None,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=[""], decimal_point="," if decimal_comma else "."
            ),
        )

    def _rows(self, *, strict: bool = False) -> Iterator[TextRow]:
        skipped = self._dialect.header.last_line
        with opened_text(self.path, newline="") as file:
            lines = ("\n" if number < skipped else line for number, line in enumerate(file))
            try:
                yield from text_rows(lines, self._dialect.separator, strict=strict)
            except csv.Error as error:
                raise InputError(f"{self.path}, {error}. Is a quotation mark left open?") from None

    def _locate(self, row: int) -> str:
        found = next(islice(self._rows(), row, None), None)
        return f"row {row + 1}" if found is None else f"line {found.first_line}"

    def _check_rows(self) -> None:
        for row in self._rows(strict=True):
            line, cells = row.first_line, row.cells
            if len(cells) != self._width:
                cause = (
                    "Put quotation marks round a cell that holds the separator"
                    if len(cells) > self._width
                    else "The file may be truncated, or the row may be a note to remove"
                )
                raise InputError(
                    f"{self.path}, line {line}: the row has {len(cells)} cells, but the header "
                    f"on line {self._dialect.header.first_line} has {self._width}. {cause}"
                )
            if self._has_swallowed_rows(row):
                raise InputError(
                    f"{self.path}, line {line}: a quotation mark opens a cell that runs to line "
                    f"{row.last_line}, and seems to hold rows of the table. Remove the mark, or "
                    "save the table with its text quoted, or as Parquet"
                )

    def _has_swallowed_rows(self, row: TextRow) -> bool:
        """Two lone quotation marks make one valid cell of all the rows between them."""
        separator = self._dialect.separator
        numeric = [at for at, cell in enumerate(row.cells) if as_number(cell) is not None]
        lines = [line.split(separator) for line in separator.join(row.cells).splitlines()]
        like_rows = [
            cells
            for cells in lines
            if len(cells) >= self._width and all(as_number(cells[at]) is not None for at in numeric)
        ]
        return bool(numeric) and len(like_rows) > 1


def _has_line_break(column: Any) -> bool:
    if column.type != pa.string():
        return False
    return any(pc.any(pc.match_substring(column, end)).as_py() for end in "\n\r")


def _without_blanks(table: Any) -> Any:
    def blank(column: Any) -> Any:
        if column.type == pa.string():
            return pc.equal(pc.utf8_trim_whitespace(column), "")
        return column.is_null()

    if any(column.type != pa.string() and not column.null_count for column in table.columns):
        return table
    return table.filter(pc.invert(reduce(pc.and_, map(blank, table.columns))))
