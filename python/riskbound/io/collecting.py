"""Putting the blocks of a log together, with the checks that span them."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from riskbound.errors import InputError
from riskbound.io import groups, id_hashes
from riskbound.io.block_reader import BlockReader, Reading
from riskbound.io.file_data import FileData
from riskbound.io.ids import repeat_problem
from riskbound.io.options import ReadOptions
from riskbound.io.spill import Spill, SpilledArray, SpilledRows
from riskbound.io.totals import FEWEST_ROWS_SUMMED, are_totals
from riskbound.support.arrays import Array


class _Origin(NamedTuple):
    """Where a block is in its part."""

    path: Path
    first_row: int
    kept: SpilledRows | None
    is_long_table: bool
    """The part has several rows for each example."""


@dataclass
class _IdColumn:
    """A column of ids, with an entry in each list for each block."""

    of_rows: list[SpilledRows] = field(default_factory=list)
    of_examples: list[SpilledRows] = field(default_factory=list)
    """Without the rows that are left out."""
    hashes: list[SpilledRows] = field(default_factory=list)
    """Of all the rows, if their ids must not repeat."""


class Collector:
    """The blocks so far. Only weights and extras stay in memory."""

    def __init__(self, reader: BlockReader, options: ReadOptions) -> None:
        self._reader, self._options, self._spill = reader, options, Spill()
        self._origins: list[_Origin] = []
        self._row_starts, self._example_starts = [0], [0]
        self._scores: list[SpilledRows] = []
        self._labels: list[SpilledRows] = []
        self._groups: list[SpilledRows] = []
        self._ids: dict[str, _IdColumn] = defaultdict(_IdColumn)
        self._units: list[SpilledRows] = []
        self._weights: list[Array] = []
        self._extras: dict[str, list[Array]] = defaultdict(list)
        self._group_names: dict[str, None] = {}
        self._last: Reading | None = None
        self._totals_error: InputError | None = None

    @property
    def rows(self) -> int:
        return self._row_starts[-1]

    def add(self, reading: Reading, *, with_arrays: bool = True) -> None:
        """Take the next block. Without arrays, its scores and labels are kept somewhere else."""
        data, kept, put = reading.data, reading.kept, self._spill.put
        first_row = 0
        if self._last is not None and self._last.path == reading.path:
            first_row = self._origins[-1].first_row + self._last.rows
        self._origins.append(
            _Origin(
                reading.path,
                first_row,
                None if kept is None else put(kept),
                self._options.class_column is not None,
            )
        )
        self._row_starts.append(self.rows + reading.rows)
        examples = reading.rows if kept is None else len(kept)
        self._example_starts.append(self._example_starts[-1] + examples)
        if with_arrays:
            self._scores.append(put(data.scores))
            if data.labels is not None:
                self._labels.append(put(data.labels))
        for name, cells in reading.ids.items():
            column, of_rows = self._ids[name], put(cells)
            column.of_rows.append(of_rows)
            column.of_examples.append(of_rows if kept is None else put(cells.take(kept)))
            if name in reading.hashes:
                column.hashes.append(put(reading.hashes[name]))
        if data.groups is not None:
            self._groups.append(put(data.groups))
            self._group_names |= dict.fromkeys(data.groups.tolist())
        if data.units is not None:
            self._units.append(put(data.units))
        if data.weights is not None:
            self._weights.append(data.weights)
        for name, values in data.extras.items():
            self._extras[name].append(values)
        self._last = reading

    def end_part(self, scores: Any = None) -> None:
        """Check the part's last row, against these scores if they are kept somewhere else."""
        last, self._last = self._last, None
        if last is None or last.totals is None:
            return
        row, error = last.totals
        count = sum(origin.path == last.path for origin in self._origins)
        pieces = self._scores[-count:] if scores is None else ()
        with np.errstate(all="ignore"):
            sums = sum(piece.read(0, piece.shape[0]).sum(axis=0) for piece in pieces)
            sums = sums if scores is None else np.asarray(scores.sum(axis=0))
            is_kept = last.kept is None or last.rows - 1 in last.kept
            sums = sums - row if is_kept else sums
        has_enough_rows = self._origins[-1].first_row + last.rows > FEWEST_ROWS_SUMMED
        if has_enough_rows and are_totals(row, np.asarray(sums)):
            self._totals_error = self._totals_error or error

    def data(self, path: Path) -> FileData:
        """All the examples, once the last part has ended. What spans blocks is refused here."""
        if self._totals_error is not None:
            raise self._totals_error
        self._check_ids_do_not_repeat()
        if self._group_names:
            groups.warn_of_lookalikes(np.array(list(self._group_names), object), path)
        reader, options, units = self._reader, self._options, _on_disk(self._units)
        ids = {name: _on_disk(column.of_examples) for name, column in self._ids.items()}
        return replace(
            reader.form,
            scores=_on_disk(self._scores),
            labels=_on_disk(self._labels),
            groups=_on_disk(self._groups),
            units=units,
            weights=_joined(self._weights),
            extras={name: _joined(self._extras[name]) for name in reader.form.extras},
            ids=units if reader.named_id is None else ids[reader.named_id],
            id_column=options.id_column or options.unit_header,
            other_ids={name: ids[name] for name in reader.kept_ids},
            place=partial(_place_of_example, self._origins, self._example_starts),
        )

    def _check_ids_do_not_repeat(self) -> None:
        runs = [slice(*ends) for ends in pairwise(self._row_starts)]
        for name, column in self._ids.items():
            if not column.hashes:
                continue
            hashes, ids = SpilledArray(column.hashes), SpilledArray(column.of_rows)
            # An id that the whole log shares is that of a run or a model.
            if name != self._reader.named_id and id_hashes.are_all_one(hashes, runs):
                continue
            if (row := id_hashes.first_repeat(hashes, ids, runs)) is not None:
                at = bisect_right(self._row_starts, row) - 1
                place = _place(self._origins[at], row - self._row_starts[at])
                problem = repeat_problem(ids[row].strip(), name)
                raise InputError(f"{place}, column {name!r}: {problem}")


def _on_disk(pieces: list[SpilledRows]) -> Any:
    return SpilledArray(pieces) if pieces else None


def _joined(pieces: list[Array]) -> Any:
    """The pieces as one array. The list is emptied, so that they are not held twice."""
    whole = np.concatenate(pieces) if pieces else None
    pieces.clear()
    return whole


def _place_of_example(origins: list[_Origin], starts: list[int], example: int) -> str:
    at = bisect_right(starts, example) - 1
    origin, row = origins[at], example - starts[at]
    return _place(origin, row if origin.kept is None else origin.kept.read(row, row + 1)[0])


def _place(origin: _Origin, row: int) -> str:
    if origin.is_long_table:
        return f"{origin.path}, example {origin.first_row + row}"
    return f"{origin.path}, row {origin.first_row + row + 1} of the data"
