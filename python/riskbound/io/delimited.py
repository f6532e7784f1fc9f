"""CSV and TSV files. Arrow parses them; Python's csv module only explains what went wrong."""

import csv
import re
from collections.abc import Collection, Iterator
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from riskbound.errors import InputError
from riskbound.io.dataset import Request
from riskbound.io.layout import Record, find_layout, open_text, records
from riskbound.io.names import as_number
from riskbound.io.sheet import Sheet

_BLOCK_BYTES = 4 << 20
_WITH_COMMA = re.compile(r"[-+−]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


class DelimitedFile:
    index_columns: Collection[int] = ()

    def __init__(self, path: Path, request: Request) -> None:
        self.path = path
        self._layout = find_layout(path, request.names)
        self.headers = [cell.strip() for cell in self._layout.header.cells]
        # Some programs end each row with a separator, but not the header, or the reverse.
        self._width = len(self.headers)
        widths = {len(record.cells) for record in self._layout.sample}
        if len(widths) == 1:
            (width,) = widths
            rows = [self.headers, *(record.cells for record in self._layout.sample)]
            if not any(cell.strip() for row in rows for cell in row[min(width, self._width) :]):
                self._width, self.headers = width, (self.headers + [""] * width)[:width]

    def load(self, scores: Collection[int], numeric_label: int | None = None) -> Sheet:
        """Every row that is not blank. `scores` are parsed as numbers where all of them are."""
        numeric = [*scores] if numeric_label is None else [*scores, numeric_label]
        decimal_comma = self._has_decimal_commas(numeric)
        first = self._layout.sample[0].cells
        scores = [at for at in scores if at < len(first) and as_number(first[at]) is not None]
        try:
            table = self._parse(scores, decimal_comma, careful=False)
        except pa.ArrowInvalid:
            try:
                table = self._parse((), decimal_comma, careful=True)
            except pa.ArrowInvalid as error:
                self._check_rows()
                raise InputError(f"cannot read {self.path}: {error}") from error
        if any(_has_line_break(column) for column in table.columns):
            self._check_rows()  # to Arrow, a quotation mark left open swallows the rows after it
        return Sheet(self.path, self.headers, _without_blanks(table), self._locate, decimal_comma)

    def _has_decimal_commas(self, columns: Collection[int]) -> bool:
        doubtful = None
        has_semicolons = self._layout.separator == ";" and self._width > 1
        for line, _, cells in self._layout.sample:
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

    def _parse(self, numeric: Collection[int], decimal_comma: bool, *, careful: bool) -> Any:
        names = [str(at) for at in range(self._width)]
        types = dict.fromkeys(names, pa.string()) | {str(at): pa.float64() for at in numeric}
        separator = self._layout.separator

        def skip_if_blank(row: Any) -> str:
            return "error" if row.text.replace(separator, "").strip() else "skip"

        if careful:
            # Arrow can only print, not raise, a failure to decode a row for the handler.
            with open_text(self.path) as file:
                while file.read(_BLOCK_BYTES):
                    pass
        return pyarrow.csv.read_csv(
            self.path,
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=self._layout.header.last_line,
                block_size=_BLOCK_BYTES,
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

    def _rows(self, *, strict: bool = False) -> Iterator[Record]:
        skipped = self._layout.header.last_line
        with open_text(self.path) as file:
            lines = ("\n" if number < skipped else line for number, line in enumerate(file))
            try:
                yield from records(lines, self._layout.separator, strict=strict)
            except csv.Error as error:
                raise InputError(f"{self.path}, {error}. Is a quotation mark left open?") from None

    def _locate(self, row: int) -> str:
        record = next(islice(self._rows(), row, None), None)
        return f"row {row + 1}" if record is None else f"line {record.first_line}"

    def _check_rows(self) -> None:
        for line, _, cells in self._rows(strict=True):
            if len(cells) != self._width:
                cause = (
                    "Put quotation marks round a cell that holds the separator"
                    if len(cells) > self._width
                    else "The file may be truncated, or the row may be a note to remove"
                )
                raise InputError(
                    f"{self.path}, line {line}: the row has {len(cells)} cells, but the header "
                    f"on line {self._layout.header.first_line} has {self._width}. {cause}"
                )


def _has_line_break(column: Any) -> bool:
    return column.type == pa.string() and bool(pc.any(pc.match_substring(column, "\n")).as_py())


def _without_blanks(table: Any) -> Any:
    def blank(column: Any) -> Any:
        if column.type == pa.string():
            return pc.equal(pc.utf8_trim_whitespace(column), "")
        return column.is_null()

    if any(column.type != pa.string() and not column.null_count for column in table.columns):
        return table
    return table.filter(pc.invert(reduce(pc.and_, map(blank, table.columns))))
