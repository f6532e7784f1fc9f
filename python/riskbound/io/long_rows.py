"""Gathering the rows of each example of a long table, wherever in the table they lie."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskbound.errors import InputError
from riskbound.io.class_headers import NO_CLASS, class_positions
from riskbound.io.id_hashes import hashes_of
from riskbound.io.names import as_number, quoted
from riskbound.io.sheet import Sheet
from riskbound.io.stacking import stacked
from riskbound.support.arrays import Array, Indices
from riskbound.support.names import listed

Batches: TypeAlias = Callable[[], Iterable[Sheet]]
"""Reads a table from its start, a batch at a time."""

_FEWEST_EXAMPLES = 1000
"""The first examples show what the columns mean, so they are not handed over in ones and twos."""
_MOST_CLASSES = 1 << 20
"""A column with more names than this holds ids or free text."""
_KEY_SEPARATOR = pa.scalar("\x1f", pa.large_string())


class ExampleRows(NamedTuple):
    """Complete examples, in the order of their first rows."""

    sheet: Sheet
    rows: Indices
    """The sheet's row for each example and class."""

    def alone(self) -> "ExampleRows":
        """The same examples, in a sheet that has no other rows."""
        if self.rows.size == self.sheet.table.num_rows:
            return self
        renumbered = np.arange(self.rows.size).reshape(self.rows.shape)
        return ExampleRows(self.sheet.rows(self.rows.ravel()), renumbered)

    def first_difference(self, column: int) -> tuple[int, int] | None:
        """Two rows of one example that differ in this column, if there are any."""
        if self.sheet.is_plain(column):
            cells = pc.utf8_trim_whitespace(self.sheet.text(column))
        else:
            cells = pa.array(map(str, self.sheet.table.column(column).to_pylist()), pa.string())
        codes = cells.dictionary_encode().indices.to_numpy()[self.rows]
        differs = codes != codes[:, :1]
        if not differs.any():
            return None
        example, position = np.unravel_index(differs.argmax(), differs.shape)
        return int(self.rows[example, 0]), int(self.rows[example, position])


@dataclass(frozen=True, kw_only=True)
class _Rows:
    """Rows of any batches, which remember where they came from."""

    sheet: Sheet
    placers: Array
    """For each row, what says where its batch's rows are, once the batch is gone."""
    positions: Indices

    @classmethod
    def of(cls, sheet: Sheet) -> "_Rows":
        placers = np.empty(sheet.table.num_rows, object)
        placers.fill(sheet.placer)
        return cls(sheet=sheet, placers=placers, positions=np.arange(len(placers)))

    def take(self, rows: Indices) -> "_Rows":
        """These rows, which keep no earlier rows in memory."""
        placers, positions = self.placers[rows], self.positions[rows]
        locate = partial(_locate, placers, positions)
        sheet = replace(self.sheet, table=self.sheet.table.take(rows), locate=locate)
        return _Rows(sheet=sheet, placers=placers, positions=positions)


def _locate(placers: Array, positions: Indices, row: int) -> str:
    return str(placers[row](int(positions[row])))


class Gatherer:
    """Finds each example's row for each class. Only unfinished examples are kept in memory."""

    def __init__(
        self,
        path: Path,
        batches: Batches,
        *,
        key_columns: Sequence[int],
        class_column: int,
        classes: Sequence[str] | None,
    ) -> None:
        """The last of the `key_columns` is the id, and any before it is the unit."""
        self._path, self._batches = path, batches
        self._key_columns, self._class_column = key_columns, class_column
        self.classes = tuple(classes or self._find_classes())

    def _find_classes(self) -> list[str]:
        """The classes in an order that does not depend on that of the rows."""
        names: set[str] = set()
        for sheet in self._batches():
            names.update(pc.unique(_filled(sheet, self._class_column, "a class")).to_pylist())
            if len(names) > _MOST_CLASSES:
                problem = f"it has over {_MOST_CLASSES:,} values, which is too many for classes"
                raise sheet.error(0, self._class_column, problem)
        if not names:
            raise InputError(f"{self._path} has no rows")
        if any(as_number(name) is None for name in names):
            return sorted(names)
        # One program writes the class 7 as "7.0", and another as "7".
        numbers = sorted({name.removesuffix(".0") for name in names})
        return sorted(numbers, key=lambda name: as_number(name) or 0)

    def __iter__(self) -> Iterator[ExampleRows]:
        hashes = []
        for examples in self._gather():
            hashes.append(self._hashes(examples))
            yield examples
        if not hashes:
            raise InputError(f"{self._path} has no rows")
        ordered = np.concatenate(hashes)
        ordered.sort()
        if len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
            self._check_no_example_repeats(shared)

    def _gather(self) -> Iterator[ExampleRows]:
        waiting: list[_Rows] = []
        row_count, fewest_rows = 0, _FEWEST_EXAMPLES * len(self.classes)
        for sheet in self._batches():
            # The latest batch is taken last, so that the table's end finds rows still waiting.
            if row_count >= fewest_rows:
                examples, unfinished = self._split(self._joined(waiting), is_last=False)
                if len(examples.rows) >= _FEWEST_EXAMPLES:
                    yield examples
                    waiting, row_count = [unfinished], len(unfinished.positions)
                # Waiting for twice the rows keeps the work linear where the ids are scattered.
                fewest_rows = max(2 * row_count, _FEWEST_EXAMPLES * len(self.classes))
            if sheet.table.num_rows:
                waiting.append(_Rows.of(sheet))
                row_count += sheet.table.num_rows
        if row_count:
            yield self._split(self._joined(waiting), is_last=True)[0]

    def _joined(self, parts: Sequence[_Rows]) -> _Rows:
        placers = np.concatenate([part.placers for part in parts])
        positions = np.concatenate([part.positions for part in parts])
        sheet = stacked([part.sheet for part in parts], self._path)
        sheet = replace(sheet, locate=partial(_locate, placers, positions), seams=())
        return _Rows(sheet=sheet, placers=placers, positions=positions)

    def _split(self, given: _Rows, *, is_last: bool) -> tuple[ExampleRows, _Rows]:
        """The examples that have every class, and the rows of the others."""
        sheet, width = given.sheet, len(self.classes)
        example_of_row = self._keys(sheet).dictionary_encode().indices.to_numpy().astype(np.int64)
        class_of_row = self._class_of_each_row(sheet)
        cells = example_of_row * width + class_of_row
        order = np.argsort(cells, kind="stable")
        if len(twice := np.flatnonzero(np.diff(cells[order]) == 0)):
            first, second = map(int, order[twice[0] : twice[0] + 2])
            raise self._repeated(sheet, second, sheet.locate(first))
        is_complete = (np.bincount(example_of_row) == width)[example_of_row]
        unfinished = np.flatnonzero(~is_complete)
        if is_last and len(unfinished):
            row = int(unfinished[0])
            self._check_occurs_once(sheet, row, int(class_of_row[row]))
            present = set(class_of_row[example_of_row == example_of_row[row]].tolist())
            missing = [name for at, name in enumerate(self.classes) if at not in present]
            problem = (
                f"{self.describe(sheet, row)} has no row for the class {listed(missing)}. Every id "
                "needs one row for each class. If the ids have lists of different items, give "
                "--unit-column in place of --class-column"
            )
            raise sheet.error(row, self._class_column, problem)
        rows = order[is_complete[order]].reshape(-1, width)
        return ExampleRows(sheet, rows), given.take(unfinished)

    def _class_of_each_row(self, sheet: Sheet) -> Indices:
        distinct = _filled(sheet, self._class_column, "a class").dictionary_encode()
        names, name_of_row = distinct.dictionary.to_pylist(), distinct.indices.to_numpy()
        positions = class_positions(names, self.classes, are_indices=False)
        for code, position in enumerate(positions):
            if position in (None, NO_CLASS):
                problem = f"{quoted(names[code])} is not among the classes {listed(self.classes)}"
                raise sheet.error(int(np.argmax(name_of_row == code)), self._class_column, problem)
        return np.asarray(np.array(positions, np.int64).take(name_of_row))

    def _keys(self, sheet: Sheet) -> Any:
        parts = [_filled(sheet, at, "a value here") for at in self._key_columns]
        return pc.binary_join_element_wise(*parts, _KEY_SEPARATOR) if parts[1:] else parts[0]

    def _hashes(self, examples: ExampleRows) -> Array:
        """Eight bytes for each example, by which it is known if it comes again."""
        return hashes_of(self._keys(examples.sheet.rows(examples.rows[:, 0])))

    def _check_no_example_repeats(self, suspects: Array) -> None:
        """Two ids can share a hash, so the table is read again to compare the ids themselves."""
        for examples in self._gather():
            for row in examples.rows[np.isin(self._hashes(examples), suspects), 0].tolist():
                self._check_occurs_once(examples.sheet, row, 0)

    def _check_occurs_once(self, sheet: Sheet, row: int, class_position: int) -> None:
        """Search the whole table for a row's id and class, as its first rows may be long gone."""
        key, earlier = self._keys(sheet)[row], None
        for batch in self._batches():
            if not batch.table.num_rows:
                continue
            has_key = pc.equal(self._keys(batch), key).to_numpy(zero_copy_only=False)
            has_class = self._class_of_each_row(batch) == class_position
            for match in np.flatnonzero(has_key & has_class).tolist():
                if earlier is not None:
                    raise self._repeated(batch, match, earlier)
                earlier = batch.place(match)

    def _repeated(self, sheet: Sheet, row: int, earlier: str) -> InputError:
        name = sheet.text(self._class_column)[row].as_py().strip()
        problem = (
            f"{self.describe(sheet, row)} has a second row for the class {quoted(name)}. The "
            f"first is at {earlier}. Remove one, or name a column that tells the examples apart "
            "with --id-column"
        )
        return sheet.error(row, self._class_column, problem)

    def describe(self, sheet: Sheet, row: int) -> str:
        """The example of a row, for a message."""
        *unit, name = (quoted(sheet.text(at)[row].as_py().strip()) for at in self._key_columns)
        return f"the id {name} of the unit {unit[0]}" if unit else f"the id {name}"


def _filled(sheet: Sheet, column: int, what: str) -> Any:
    """A column as trimmed text, with no empty cell."""
    if (is_missing := sheet.missing_rows(column)).any():
        problem = f"the cell is empty, and every row needs {what}"
        raise sheet.error(int(is_missing.argmax()), column, problem)
    return pc.utf8_trim_whitespace(sheet.text(column))
