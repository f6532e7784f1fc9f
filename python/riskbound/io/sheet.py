"""The cells of a table, whichever format they came from."""

import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskbound.errors import InputError
from riskbound.io.names import quoted
from riskbound.support.arrays import Array, Indices, Mask
from riskbound.support.names import Coded

_ROWS_AT_ONCE = 4096
"""Few enough that turning columns into rows stays in the cache."""
_SAMPLE_ROWS = 1000
"""Numbers show within a few rows, so the rest of a long column is not looked at."""
# Also numbers that we refuse, such as "(1.5)", "12 %" or "3 kg", and the marks of a missing one.
_LIKE_A_NUMBER = r"(?i)^\W*(\d[\d.,' \x{a0}]*(e[-+]?\d+)?\W*( \w+)?|nan|inf(inity)?)$"
_MISSING = r"(?i)^(\W*|n/?a|null|none|#.*)$"
_BOOLEAN = r"^(true|false)$"
_INTEGER = r"^-?\d{1,18}$"
"""A number of more digits may not fit 64 bits."""
_PRINTED_NUMBERS = re.compile(r"\[\s*[-+]?(\d|inf|nan)([-+\d\s.,eE]|inf|nan)*\]")
NUMPY_SCALAR = r"np\.\w+\(([^()]*)\)"
"""How NumPy's values print inside a Python list: [np.int64(0), np.int64(2)]."""
_FILL_IN = "Fill it in, or remove the row"
_FILL_IN_EXTRA = (
    "Fill it in. On a row that scores -inf, any finite value will do, and removing that row "
    "would hide a miss"
)
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_STRINGS = (pa.string(), pa.large_string())


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """Columns by position, with errors that say where in the file a cell is."""

    path: Path
    headers: Sequence[str]
    table: Any
    locate: Callable[[int], str]
    """Where the file has a row, such as "line 7"."""
    locates_files: bool = False
    """It has rows of several files, so `locate` names the file too."""
    seams: Sequence[int] = ()
    """The rows that do not follow the one above them in a file."""
    share_read: float = 1.0
    """For a block, about how much of its file has been read with it."""
    decimal_comma: bool = False
    is_text: bool = False
    """It comes from CSV or TSV, which have no types and no nulls."""
    split_columns: dict[Any, Any] = field(init=False, default_factory=dict)
    """Labels are split once, both to find the score columns and to be read."""

    def error(self, row: int, column: int, problem: str) -> InputError:
        name = repr(self.headers[column]) if self.headers[column] else column + 1
        return InputError(f"{self.place(row)}, column {name}: {problem}")

    def place(self, row: int) -> str:
        """A row's file, and where it is in that."""
        return self.placer(row)

    @property
    def placer(self) -> Callable[[int], str]:
        """The same as `place`, but it does not keep the cells in memory."""
        path, locate = self.path, self.locate
        return locate if self.locates_files else lambda row: f"{path}, {locate(row)}"

    def rows(self, rows: Indices) -> "Sheet":
        """A copy of these neighbouring rows, which keeps no others in memory."""
        locate = self.locate
        table = self.table.take(rows)
        return replace(self, table=table, locate=lambda row: locate(int(rows[row])), seams=())

    def compacted(self) -> "Sheet":
        return replace(self, table=self.table.combine_chunks())

    def only(self, rows: Indices, column: int) -> "Sheet":
        """These rows of one column, with the others blank. Errors keep their places in the file."""
        columns = [pa.nulls(len(rows))] * self.table.num_columns
        columns[column] = self.table.column(column).take(rows)
        table = pa.table(columns, names=self.table.column_names)
        return replace(self, table=table, locate=lambda row: self.locate(int(rows[row])))

    def head(self, rows: int) -> "Sheet":
        return replace(self, table=self.table.slice(0, rows))

    def is_plain(self, column: int) -> bool:
        """Whether each cell is one number, text or date, and not a list, a struct or bytes."""
        kind = self.table.column(column).type
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        is_extension = isinstance(kind, pa.BaseExtensionType)
        return not (pa.types.is_nested(kind) or is_extension or "binary" in str(kind))

    def holds_bytes(self, column: int) -> bool:
        """Whether each cell is a UUID or other bytes."""
        kind = self.table.column(column).type
        kind = kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind
        return not pa.types.is_nested(kind) and "binary" in str(kind)

    def holds_lists(self, column: int) -> bool:
        return isinstance(self.table.column(column).type, _LISTS)

    def holds_number_lists(self, column: int) -> bool:
        """Whether cells are lists of numbers, in Parquet or as Python and NumPy print them."""
        cells = self.table.column(column)
        if self.holds_lists(column):
            return _is_numeric(cells.type.value_type)
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        # Other cells may have no Python value, as a time in nanoseconds has none without pandas.
        first = cells[0].as_py() if kind in _STRINGS else None
        return isinstance(first, str) and bool(_PRINTED_NUMBERS.fullmatch(_bare_list(first)))

    def may_hold_numbers(self, column: int) -> bool:
        """False for remarks, file names, dates and the like, which nobody means as scores."""
        if _is_numeric(self.table.column(column).type) or self.holds_number_lists(column):
            return True
        if not self.is_plain(column):
            return False
        first = pc.utf8_trim_whitespace(self.head(_SAMPLE_ROWS).text(column))
        if pc.any(pc.match_substring_regex(first, _LIKE_A_NUMBER)).as_py():
            return True
        if not _all_match(first, _MISSING):
            return False
        return _all_match(pc.utf8_trim_whitespace(self.text(column)), _MISSING)

    def missing_rows(self, column: int) -> Mask:
        """The rows that are null or NaN. In text, which has no null, those with an empty cell."""
        if self.is_text:
            is_missing = pc.equal(pc.utf8_trim_whitespace(self.text(column)), "")
        else:
            is_missing = self.table.column(column).is_null(nan_is_null=True)
        return np.asarray(is_missing.to_numpy(zero_copy_only=False), bool)

    def strings(self, column: int) -> Array:
        """A column as Python strings. Floats are spelled as Python, NumPy and pandas spell them."""
        cells = self.table.column(column)
        if pa.types.is_floating(cells.type):
            spelled = np.where(self.missing_rows(column), "", cells.to_numpy().astype(str))
            return spelled.astype(object)
        return np.asarray(self.text(column).to_numpy(zero_copy_only=False))

    def coded(self, column: int) -> Coded | None:
        """The distinct `strings`, and each row's position among them. It is None for floats."""
        if pa.types.is_floating(self.table.column(column).type):
            return None
        distinct = self.text(column).dictionary_encode()
        return Coded(distinct.dictionary.to_pylist(), distinct.indices.to_numpy())

    def text(self, column: int) -> Any:
        """A column as one Arrow array of strings, with "" for an empty cell."""
        cells = self.table.column(column)
        if self.holds_bytes(column):
            return pa.array(list(map(_spelled, cells.to_pylist())), pa.large_string())
        try:
            return cells.cast(pa.large_string()).fill_null("").combine_chunks()
        except pa.ArrowException:
            raise self.error(0, column, f"it holds {cells.type}, not plain values") from None

    def numbers(self, column: int, *, advice: str = "", if_empty: str = _FILL_IN) -> Any:
        """A column as numbers of its own type, or else as float64, with no empty cell."""
        cells = self.table.column(column)
        if pa.types.is_boolean(cells.type):
            cells = cells.cast(pa.float64())
        elif not _is_numeric(cells.type):
            cells = pa.chunked_array([self._parse(column, advice)])
        if cells.null_count:
            row = pc.index(cells.is_null(), True).as_py()
            problem = f"the cell is empty. {if_empty}. {advice}"
            raise self.error(row, column, problem.rstrip(". "))
        return cells

    def values(self, column: int) -> Array:
        """An extra as a matrix, as booleans, as integers, as floats or else as strings."""
        if self.holds_number_lists(column):
            return self.number_lists(column)
        if (truths := self.booleans_or_none(column)) is not None:
            return truths
        cells = pc.utf8_trim_whitespace(self.text(column))
        if self.is_text and _all_match(cells, _INTEGER):
            return np.asarray(cells.cast(pa.int64()).to_numpy())
        if self.may_hold_numbers(column):
            return np.asarray(self.numbers(column, if_empty=_FILL_IN_EXTRA).to_numpy())
        return self.strings(column).astype(str)

    def booleans_or_none(self, column: int) -> Mask | None:
        """A column as booleans, or None if any cell is neither true nor false."""
        if _is_numeric(self.table.column(column).type):
            return None
        cells = pc.utf8_lower(pc.utf8_trim_whitespace(self.text(column)))
        if not _all_match(cells, _BOOLEAN):
            return None
        return np.asarray(pc.equal(cells, "true").to_numpy(zero_copy_only=False))

    def numbers_or_none(self, column: int) -> Array | None:
        """A column as float64, or None if any cell is not a number."""
        try:
            return np.asarray(self.numbers(column).to_numpy(), np.float64)
        except InputError:
            return None

    def number_lists(self, column: int) -> Array:
        """A column of lists that are equally long, as a matrix."""
        if self.holds_lists(column):
            lists = self.table.column(column).combine_chunks()
        else:
            bare = [_bare_list(cell).strip("[]") for cell in self.strings(column)]
            items = [cell.replace(",", " ").split() for cell in bare]
            lists = pa.array(items, pa.large_list(pa.large_string()))
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        if (is_odd := (lengths != lengths.max()) | (lengths == 0)).any():
            row = int(is_odd.argmax())
            problem = (
                f"it lists {lengths[row]} scores, and each row needs one for each class. If the "
                "lists differ in length, give each item a row of its own, and use --unit-column"
            )
            raise self.error(row, column, problem)
        # The items are checked as a column of their own, whose errors name the lists' rows.
        items_sheet = Sheet(
            path=self.path,
            headers=[self.headers[column]],
            table=pa.table({"items": lists.flatten()}),
            locate=lambda item: self.locate(item // int(lengths[0])),
            locates_files=self.locates_files,
        )
        return np.asarray(items_sheet.numbers(0).to_numpy()).reshape(len(lists), -1)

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


def _is_numeric(kind: Any) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _all_match(cells: Any, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def _bare_list(cell: str) -> str:
    return re.sub(NUMPY_SCALAR, r"\1", cell.strip())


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


def _numpy_type(kind: Any) -> Any:
    return pa.nulls(0, kind).to_numpy().dtype


def side_by_side(columns: Sequence[Any]) -> Array:
    """Columns of numbers as a row-major matrix, of a type that holds them all."""
    dtype = np.result_type(*{_numpy_type(kind) for kind in {column.type for column in columns}})
    common = pa.from_numpy_dtype(dtype)
    cast = [column.cast(common, safe=False) for column in columns]
    table = pa.table(cast, names=[""] * len(columns))
    matrix = np.empty(table.shape, dtype)
    start = 0
    for block in table.to_batches(_ROWS_AT_ONCE):
        matrix[start : start + len(block)] = block.to_tensor().to_numpy()
        start += len(block)
    return matrix


def _spelled(cell: uuid.UUID | bytes | None) -> str:
    """Old writers store text as bytes. Any other bytes are ids, and are spelled in hexadecimal."""
    if not isinstance(cell, bytes):
        return "" if cell is None else str(cell)
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return cell.hex()
