"""A table of labels that is kept apart from the scores."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from riskbound.errors import InputError
from riskbound.io.class_headers import columns_of
from riskbound.io.file_data import FileData
from riskbound.io.id_names import is_id_or_index
from riskbound.io.label_clues import LabelClues
from riskbound.io.label_column import (
    clues_from_column,
    looks_numeric,
    read_label_matrix,
    read_labels,
)
from riskbound.io.label_order import ordered_label_columns
from riskbound.io.logs import Log
from riskbound.io.options import NUMERIC_KINDS, ReadOptions
from riskbound.io.parts import WORKBOOKS, table_suffix
from riskbound.io.sheet import side_by_side
from riskbound.io.side_columns import SideColumns
from riskbound.io.table_columns import Table
from riskbound.support.arrays import Array
from riskbound.support.names import listed


class LabelTable:
    """The label columns that are named, the only one, or a 0/1 column for each class."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._options = options
        unscored = replace(options, score_columns=(), certified_columns=(), classes=None)
        if table_suffix(path) not in WORKBOOKS:
            unscored = replace(unscored, sheet_name=None)
        self._table = table = Table(Log([path], unscored), unscored)
        self._sheet = table.load((), other_numbers=table.with_side_numbers(()))
        self._candidates = [at for at in table.others if not is_id_or_index(table.headers[at])]
        self._label = self._label_column()
        if options.label_kind in NUMERIC_KINDS and self._label is not None:
            numbers = table.with_side_numbers({self._label, *table.labels})
            self._sheet = table.load((), other_numbers=numbers)

    def _label_column(self) -> int | None:
        if self._table.label is not None or self._options.label_columns:
            return self._table.label_position()
        candidates = self._candidates
        if len(candidates) > 1:
            candidates = [at for at in candidates if not self._names_each_row(at)]
        if len(candidates) != 1:
            return None
        self._table.check_header(self._sheet, candidates, "--label-column")
        return candidates[0]

    def _names_each_row(self, at: int) -> bool:
        """Whether a column holds a different text in each row, as one of file names does."""
        sheet = self._sheet
        is_text = sheet.is_plain(at) and not sheet.may_hold_numbers(at)
        return is_text and len(sheet.text(at).unique()) == sheet.table.num_rows

    def _flag_columns(self) -> dict[int, str]:
        """The columns that hold nothing but 0 and 1, with their headers."""
        return {
            at: self._table.headers[at]
            for at in self._candidates
            if (values := self._sheet.numbers_or_none(at)) is not None
            and np.isin(values, (0, 1)).all()
        }

    def clues(self, score_headers: Sequence[str]) -> LabelClues:
        if self._label is None:
            return LabelClues(words=tuple(self._flag_columns().values()))
        return clues_from_column(self._sheet, self._label, score_headers, self._options.ignore)

    def read(self, scores: FileData) -> tuple[FileData, SideColumns]:
        """The scores with their labels, which are still in this table's order of rows."""
        if not self._options.has_several_labels:
            labels, side = self._labels_for(scores)
            return replace(scores, labels=labels), side
        headers = ordered_label_columns(self._options, scores.classes or scores.score_columns)
        columns = self._table.label_positions(headers)
        labels = read_label_matrix(self._sheet, columns, self._options)
        side = self._table.side_columns(self._sheet, used=columns)
        return replace(scores, labels=labels, label_columns=headers), side

    def _labels_for(self, scores: FileData) -> tuple[Array, SideColumns]:
        shape = np.shape(scores.scores)
        width = shape[-1] if len(shape) > 1 else 1
        names = scores.classes or (scores.score_columns if width == 1 else None)
        sheet, label, options = self._sheet, self._label, self._options
        if label is None:
            columns = self._class_columns(names, width)
            flags = side_by_side([sheet.numbers(at) for at in columns])
            labels = flags[:, 0] if len(columns) == 1 else flags
            return labels, self._table.side_columns(sheet, used=columns)
        score_names = names or tuple(map(str, range(width)))
        if options.label_kind is None and looks_numeric(sheet, label, score_names):
            options = replace(options, label_kind="number")
        labels = read_labels(sheet, label, options, score_names=score_names, numbered=not names)
        return labels, self._table.side_columns(sheet, used=[label])

    def _class_columns(self, classes: Sequence[str] | None, width: int) -> list[int]:
        flags = self._flag_columns()
        if classes is None:
            if not len(flags) == width > 1:
                raise self._table.no_label_column()
            return list(flags)
        columns = columns_of(dict(enumerate(self._table.headers)), classes)
        if columns is None:
            raise InputError(
                f"{self._table.no_label_column()}. Or give it a 0/1 column for each of "
                f"{listed(classes)}"
            )
        options = self._options
        are_named = options.classes or options.score_columns or options.certified_columns
        if not are_named and (unscored := [flags[at] for at in flags if at not in columns]):
            raise InputError(
                f"{self._sheet.path}: {listed(unscored)} may be a class, but has no scores. "
                "To leave it out, name the scores with --score-column"
            )
        return columns
