"""Excel workbooks, which calamine reads. Their cells become the text of a clean CSV."""

import zipfile
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from riskbound.errors import InputError, require
from riskbound.io.names import Names, fold
from riskbound.io.sheet import Sheet
from riskbound.io.sniffing import SAMPLE_ROWS, TextRow, header_position, no_data
from riskbound.io.text_files import NoRows
from riskbound.io.workbook_xml import far_corner, first_uncalculated
from riskbound.support.names import listed

_LARGEST_EXACT_INTEGER = 2**53
_DAMAGE = (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error, ParseError)


class Workbook:
    """The table on one sheet of an .xlsx file, loaded whole."""

    index_columns: Collection[int] = ()

    def __init__(
        self, path: Path, *, likely_headers: Sequence[str] = (), sheet_name: str | None = None
    ) -> None:
        self.path = path
        self._calamine: Any = require("python_calamine", extra="excel")
        worksheet = self._open(sheet_name)
        rows = self._text_rows(worksheet)
        known = {fold(name) for name in likely_headers or ("label", "labels")}
        if len(rows) < 2:
            raise no_data(path, [rows[0].cells if rows else []], known)
        header, *rows = rows[header_position(_without_margin(rows[:SAMPLE_ROWS]), known) :]
        self._check_nothing_is_merged(worksheet, rows)
        columns = zip(header.cells, *(row.cells for row in rows), strict=True)
        used = [column for column in columns if any(map(str.strip, column))]
        self.headers = [column[0].strip() for column in used]
        self._table = pa.table({str(at): column[1:] for at, column in enumerate(used)})
        self._row_numbers = [row.first_line for row in rows]

    def load(self, scores: Collection[int], *, other_numbers: Collection[int] = ()) -> Sheet:
        """Every row that is not blank. A column is parsed when its numbers are asked for."""
        return Sheet(
            path=self.path,
            headers=self.headers,
            table=self._table,
            locate=lambda row: f"row {self._row_numbers[row]}",
            is_text=True,
        )

    def _open(self, sheet_name: str | None) -> Any:
        """The worksheet with the table, of which every formula has its result."""
        workbooks = self._calamine.CalamineWorkbook
        try:
            with workbooks.from_path(self.path) as workbook:
                worksheet = self._choose(workbook, sheet_name)
            address = first_uncalculated(self.path, worksheet.name)
        except InputError:
            raise
        except (self._calamine.CalamineError, *_DAMAGE) as error:
            raise InputError(
                f"cannot read {self.path}: it is truncated, damaged, protected by a password or "
                f"not an .xlsx workbook ({error})"
            ) from error
        if address is not None:
            raise InputError(
                f"{self.path}, cell {address}: its formula has not been calculated. Open the "
                "workbook in a spreadsheet program, recalculate it and save it"
            )
        return worksheet

    def _choose(self, workbook: Any, sheet_name: str | None) -> Any:
        worksheet_type = self._calamine.SheetTypeEnum.WorkSheet
        names = [each.name for each in workbook.sheets_metadata if each.typ == worksheet_type]
        if sheet_name is not None:
            (at,) = Names(names).find_all([sheet_name], what="sheet", where=self.path)
            return self._loaded(workbook, names[at])
        worksheets = (self._loaded(workbook, name) for name in names)
        filled = [each for each in worksheets if each.start is not None]
        if not filled:
            raise NoRows(f"{self.path} has no data: all its sheets are empty")
        if len(filled) > 1:
            raise InputError(
                f"{self.path} has data on the sheets {listed([each.name for each in filled])}. "
                "Name one with --sheet"
            )
        return filled[0]

    def _loaded(self, workbook: Any, name: str) -> Any:
        if (corner := far_corner(self.path, name)) is not None:
            raise InputError(
                f"{self.path}: the sheet {name!r} reaches to {corner}, and is nearly all empty. "
                "Clear the stray cells that lie far from the table"
            )
        return workbook.get_sheet_by_name(name, load_merged_cells=True)

    def _text_rows(self, worksheet: Any) -> list[TextRow]:
        """The rows that are not blank, under the numbers that a spreadsheet program shows."""
        top, left = worksheet.start or (0, 0)
        rows = []
        for row, values in enumerate(worksheet.to_python(preserve_errors=True), top):
            # One stray cell far below the table brings up to a million empty rows.
            if values.count("") == len(values):
                continue
            for column, value in enumerate(values, left):
                # As text, "#N/A" would pass for the name of a group or a unit.
                if isinstance(value, self._calamine.CellError):
                    problem = f"it holds the error {value.value}. Correct the cell, or clear it"
                    raise self._error(row, column, problem)
            cells = [_as_text(value) for value in values]
            if "".join(cells).strip():
                rows.append(TextRow(first_line=row + 1, last_line=row + 1, cells=cells))
        return rows

    def _check_nothing_is_merged(self, worksheet: Any, rows: Sequence[TextRow]) -> None:
        """Merged cells all seem to hold the value, and all but the first are read as empty."""
        for (top, left), (bottom, _) in sorted(worksheet.merged_cell_ranges):
            if bottom + 1 >= rows[0].first_line and top + 1 <= rows[-1].first_line:
                problem = "it is merged with other cells. Unmerge them, and fill each one in"
                raise self._error(top, left, problem)

    def _error(self, row: int, column: int, problem: str) -> InputError:
        return InputError(f"{self.path}, cell {_column_letters(column)}{row + 1}: {problem}")


def _as_text(value: object) -> str:
    """A workbook stores every number as a float, also the label 2 and the id 1007."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= _LARGEST_EXACT_INTEGER:
        return str(int(value))
    return str(value)


def _without_margin(rows: Sequence[TextRow]) -> list[TextRow]:
    """The rows without the blank columns, which would make a title seem as wide as the table."""
    columns = zip(*(row.cells for row in rows), strict=True)
    used = [at for at, column in enumerate(columns) if any(map(str.strip, column))]
    return [row._replace(cells=[row.cells[at] for at in used]) for row in rows]


def _column_letters(column: int) -> str:
    """A for the column 0, and AA for the column 26."""
    earlier, last = divmod(column, len(ascii_uppercase))
    return (_column_letters(earlier - 1) if earlier else "") + ascii_uppercase[last]
