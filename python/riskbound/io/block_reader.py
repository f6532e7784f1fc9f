"""Reading one block of a log, with every check that a whole table gets."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskbound.errors import InputError
from riskbound.io import ids
from riskbound.io.file_data import FileData, are_several_outputs, labelled_rows, with_rows
from riskbound.io.groups import are_booleans
from riskbound.io.id_hashes import hashes_of
from riskbound.io.sheet import Sheet
from riskbound.io.side_data import find_column, with_side_data
from riskbound.io.sources import LoadedSheet
from riskbound.io.stacking import stacked
from riskbound.io.table_columns import Table
from riskbound.io.tables import examples_in
from riskbound.io.totals import could_be_totals, totals_error
from riskbound.support.arrays import Array, Indices


class Reading(NamedTuple):
    """What a block holds."""

    path: Path
    rows: int
    """In the file, those that are left out included."""
    data: FileData
    kept: Indices | None
    """Each example's row in the block, if some rows are left out."""
    ids: Mapping[str, Any]
    """Each column of ids, as Arrow has it, for all the rows."""
    hashes: Mapping[str, Array]
    totals: tuple[Array, InputError] | None
    """The last row's scores if its other cells are those of a row of totals, and the error."""


class BlockReader:
    """Reads every block as the witnesses are read, or refuses it."""

    def __init__(self, table: Table, witnesses: Sheet) -> None:
        self._witnesses = witnesses
        # A worker is sent this reader, and has no use for the list of all the parts.
        header = LoadedSheet(witnesses, table.file.index_columns)
        self._table = Table(header, table.options)
        if are_several_outputs(examples_in(self._table, witnesses, None)[0], table.options):
            self._table = Table(header, replace(table.options, label_kind="numbers"))
        options = self._table.options
        data, side = examples_in(self._table, witnesses, None)
        self.form = with_side_data(data, [side], None, options, header.path)
        """The witnesses' own reading."""
        self.named_id = None
        if options.id_column is not None:
            self.named_id = side.headers[find_column([side], options.id_column, "id", side.path)[1]]
        checked = ids.must_not_repeat(side, options) if options.checks_repeats else []
        self._checked = {side.headers[at] for at in checked}
        self.kept_ids = [side.headers[at] for at in ids.worth_keeping(side, options)]
        wanted = {self.named_id, *self._checked, *self.kept_ids}
        self._ids = {name: at for at, name in enumerate(side.headers) if name in wanted}

    @property
    def knows_what_is_false(self) -> bool:
        """Witnesses that are all 1 read the same whether a block writes false as 0 or as -1."""
        if self.form.labels is None or not self.form.is_flat:
            return True
        labels = np.asarray(self.form.labels)
        return labels.dtype != bool or not labels.all()

    def read(self, block: Sheet) -> Reading:
        table, count = self._table, self._witnesses.table.num_rows
        sheet = stacked([self._witnesses, block], table.file.path)
        data, side = examples_in(table, sheet, None)
        data = with_side_data(data, [side], None, table.options, sheet.path)
        self._check_alike(data, sheet, block)
        data = with_rows(data, slice(count, None))
        scores = [table.headers.index(header) for header in data.score_columns or ()]
        last, totals = block.table.num_rows - 1, None
        if could_be_totals(block, last, scores):
            totals = np.array(data.scores[-1]), totals_error(block, last, scores)
        own = replace(sheet, table=sheet.table.slice(count), locate=block.placer)
        cells = {name: self._id_cells(own, at) for name, at in self._ids.items()}
        hashes = {name: hashes_of(_trimmed(cells[name])) for name in cells if name in self._checked}
        data, kept = labelled_rows(data)
        return Reading(block.path, last + 1, data, kept, cells, hashes, totals)

    def _id_cells(self, sheet: Sheet, at: int) -> Any:
        cells = sheet.table.column(at)
        if pa.types.is_integer(cells.type):
            return cells.combine_chunks()
        if pa.types.is_floating(cells.type):
            return pa.array(sheet.strings(at), pa.large_string())
        return sheet.text(at)

    def _check_alike(self, data: FileData, sheet: Sheet, block: Sheet) -> None:
        form, again = self.form, with_rows(data, slice(self._witnesses.table.num_rows))
        aspects: dict[str, tuple[Any, Any]] = {
            "score columns": (form.score_columns, again.score_columns),
            "classes": (form.classes, again.classes),
            "labels": (form.labels, again.labels),
            "groups": (form.groups, again.groups),
            "units": (form.units, again.units),
            **{f"extra {name!r}": (form.extras[name], again.extras[name]) for name in form.extras},
        }
        named = {"groups": (form.groups, data.groups), "units": (form.units, data.units)}
        for name, (own, every) in named.items():
            # "True" reads the same either way, but "true" joins it only among booleans.
            if own is not None and every is not None and are_booleans(own):
                aspects[f"spelling of the {name}"] = True, are_booleans(set(every))
        for name, at in self._ids.items():
            # Integers hash otherwise than their text does.
            before, now = (each.table.column(at).type for each in (self._witnesses, sheet))
            aspects[f"ids {name!r}"] = pa.types.is_integer(before), pa.types.is_integer(now)
        for aspect, (before, now) in aspects.items():
            if not _are_same(before, now):
                raise InputError(
                    f"{block.place(0)}: from here on, the {aspect} would be read in another way "
                    "than in the rows before. Write all rows alike, and name the scores with "
                    "--score-column"
                )


def _trimmed(cells: Any) -> Any:
    return cells if pa.types.is_integer(cells.type) else pc.utf8_trim_whitespace(cells)


def _are_same(first: Any, second: Any) -> bool:
    first, second = np.asarray(first), np.asarray(second)
    are_floats = first.dtype.kind == second.dtype.kind == "f"
    return first.shape == second.shape and np.array_equal(first, second, equal_nan=are_floats)
