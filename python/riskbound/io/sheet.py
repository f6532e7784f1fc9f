"""The cells of a table, whichever format they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskbound.errors import InputError
from riskbound.io.names import quoted
from riskbound.support.arrays import Array, Indices

_ROWS_AT_ONCE = 4096
"""Few enough that turning columns into rows stays in the cache."""


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """Columns by position, with errors that say where in the file a cell is."""

    path: Path
    headers: Sequence[str]
    table: Any
    locate: Callable[[int], str]
    """Where the file has a row, such as "line 7"."""
    decimal_comma: bool = False

    def error(self, row: int, column: int, problem: str) -> InputError:
        name = repr(self.headers[column]) if self.headers[column] else column + 1
        return InputError(f"{self.path}, {self.locate(row)}, column {name}: {problem}")

    def only(self, rows: Indices, column: int) -> "Sheet":
        """These rows of one column, with the others blank. Errors keep their places in the file."""
        columns = [pa.nulls(len(rows))] * self.table.num_columns
        columns[column] = self.table.column(column).take(rows)
        table = pa.table(columns, names=self.table.column_names)
        return replace(self, table=table, locate=lambda row: self.locate(int(rows[row])))

    def holds_lists(self, column: int) -> bool:
        kinds = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
        return isinstance(self.table.column(column).type, kinds)

    def text(self, column: int) -> Any:
        """A column as one Arrow array of strings, with "" for an empty cell."""
        cells = self.table.column(column)
        try:
            return cells.cast(pa.large_string()).fill_null("").combine_chunks()
        except pa.ArrowException:
            raise self.error(0, column, f"it holds {cells.type}, not plain values") from None

    def numbers(self, column: int, *, advice: str = "") -> Any:
        """A column as floats, with no empty cell."""
        cells = self.table.column(column)
        if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
            cells = cells.cast(pa.float64(), safe=False)
        elif not pa.types.is_floating(cells.type):
            cells = self._parse(column, advice)
        if cells.null_count:
            row = pc.index(cells.is_null(), True).as_py()
            raise self.error(row, column, "the cell is empty. Fill it in, or remove the row")
        return cells

    def _parse(self, column: int, advice: str) -> Any:
        written = pc.utf8_trim_whitespace(self.text(column))
        cells = pc.replace_substring(written, "−", "-")
        if self.decimal_comma:
            if (row := pc.index(pc.match_substring(cells, "."), True).as_py()) >= 0:
                problem = "has a point, but other cells have decimal commas. Use one decimal mark"
                raise self.error(row, column, f"{written[row].as_py()!r} {problem}. {advice}")
            cells = pc.replace_substring(cells, ",", ".")
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
        try:
            return cells.cast(pa.float64())
        except pa.ArrowInvalid:
            row = _first_non_number(cells)
            problem = f"{quoted(written[row].as_py())} is not a plain number. {advice}"
            raise self.error(row, column, problem.strip()) from None


def _first_non_number(cells: Any) -> int:
    """Arrow does not say where a cast failed, so bisect."""
    low, high = 0, len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            cells[low:middle].cast(pa.float64())
            low = middle
        except pa.ArrowInvalid:
            high = middle
    return low


def side_by_side(columns: Sequence[Any]) -> Array:
    """Float columns as a row-major matrix of their widest type."""
    widest = max((column.type for column in columns), key=lambda kind: kind.bit_width)
    table = pa.table([column.cast(widest) for column in columns], names=[""] * len(columns))
    matrix = np.empty(table.shape, f"f{widest.bit_width // 8}")
    start = 0
    for block in table.to_batches(_ROWS_AT_ONCE):
        matrix[start : start + len(block)] = block.to_tensor().to_numpy()
        start += len(block)
    return matrix
