"""Tables: which column is what."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from riskbound.errors import InputError
from riskbound.io import score_columns
from riskbound.io.dataset import Array, Dataset, Request
from riskbound.io.delimited import DelimitedFile
from riskbound.io.label_column import binary_labels, class_labels, looks_numeric, without_label
from riskbound.io.names import Names, fold, listing, repeated
from riskbound.io.parquet import ParquetFile
from riskbound.io.sheet import Sheet, side_by_side


class _Table:
    """A file whose header is known, with the positions of the columns that have a role."""

    def __init__(self, path: Path, request: Request) -> None:
        is_parquet = path.suffix.lower() == ".parquet"
        self.file = ParquetFile(path) if is_parquet else DelimitedFile(path, request)
        self.request = request
        self.headers = self.file.headers
        if (twice := repeated(filter(None, self.headers))) is not None:
            raise InputError(f"{path} has two columns called {twice!r}: rename or remove one")
        self.names = Names(self.headers)
        self.named_scores = self.find(request.score_columns or request.classes or ())
        self.id = self.find([request.id_column])[0] if request.id_column else None
        self.group = self.find([request.group_column])[0] if request.group_column else None
        labels = (self.names.find(name) for name in request.label_names)
        self.label = next((at for at in labels if at not in (None, *self.named_scores)), None)
        self.others = [
            at for at in range(len(self.headers)) if at not in (self.label, self.id, self.group)
        ]
        if clash := [self.headers[at] for at in self.named_scores if at not in self.others]:
            raise InputError(f"{path}: the column {clash[0]!r} is a score, so not an id or group")

    def find(self, wanted: Sequence[str]) -> list[int]:
        return self.names.find_all(wanted, what="column", where=self.file.path)

    def label_position(self) -> int:
        if self.label is None:
            raise InputError(
                f"{self.file.path} has no label column {self.request.label_names[0]!r}. Name one "
                f"with --label-column. The columns are {listing(filter(None, self.headers))}"
            )
        return self.label

    def load(self, scores: Sequence[int], *, numeric_label: int | None = None) -> Sheet:
        sheet = self.file.load(set(scores), numeric_label)
        if not sheet.table.num_rows:
            raise InputError(f"{sheet.path} has no rows")
        return sheet

    def load_scores(self, *, numeric_label: int | None) -> tuple[Sheet, dict[int, Any]]:
        """The sheet, and its score columns by position: those named, or else those that fit."""
        if self.named_scores:
            sheet = self.load(self.named_scores, numeric_label=numeric_label)
            return sheet, {at: sheet.numbers(at) for at in self.named_scores}
        free = [at for at in self.others if at not in self.file.index_columns]
        chosen = [at for at in free if score_columns.is_score_name(self.headers[at])]
        sheet = self.load(chosen, numeric_label=numeric_label)
        score_columns.check_passed_over(sheet, sorted(set(free) - set(chosen)))
        chosen = [at for at in chosen if not score_columns.is_prose(sheet, at)]
        if not chosen:
            raise InputError(
                f"{sheet.path} has no column of scores among {listing(self.headers)}. "
                "Name the scores with --score-column"
            )
        if isinstance(self.file, DelimitedFile) and len(self.others) == len(self.headers):
            score_columns.check_header(sheet, chosen)
        columns = {at: sheet.numbers(at, advice=score_columns.ADVICE) for at in chosen}
        return sheet, score_columns.without_counters(sheet, columns)


def read_table(path: Path, request: Request) -> Dataset:
    table = _Table(path, request)
    kind = request.label_kind
    label = table.label_position() if request.with_labels else None
    sheet, columns = table.load_scores(numeric_label=label if kind == "number" else None)
    chosen = list(columns)
    headers = names = tuple(table.headers[at] for at in columns)
    if request.classes is not None:
        # Both are given where --score-column picks the columns that a certificate calls classes.
        order = Names(headers).find_all(request.classes, what="score column", where=path)
        columns = {chosen[position]: columns[chosen[position]] for position in order}
        headers, names = tuple(headers[position] for position in order), request.classes
    labels = None
    if label is not None:
        if kind is None and request.classes is None and looks_numeric(sheet, label, names):
            kind = "number"
        in_order = list(columns) == sorted(columns)
        labels = _labels(sheet, label, names, replace(request, label_kind=kind), in_order=in_order)
    if kind == "number" and not table.named_scores and score_columns.is_upper_first(headers):
        columns, headers = dict(reversed(columns.items())), headers[::-1]
    scores = side_by_side(list(columns.values()))
    if isinstance(table.file, DelimitedFile):
        _check_last_row(sheet, scores, list(columns))
    return Dataset(
        scores[:, 0] if len(names) == 1 else scores,
        labels,
        classes=None if len(names) == 1 or kind == "number" else names,
        groups=None if table.group is None else _groups(sheet, table.group),
        ids=None if table.id is None else sheet.text(table.id).to_numpy(zero_copy_only=False),
        id_column=request.id_column,
        score_columns=headers,
    )


def read_label_table(path: Path, request: Request, scores: Dataset) -> Array:
    """Labels kept apart from their scores: one label column, or a 0/1 column for each class."""
    names = scores.classes or scores.score_columns
    request = replace(
        request,
        id_column=None,
        group_column=None,
        score_columns=(),
        classes=names,
        with_labels=True,
    )
    table = _Table(path, replace(request, classes=None))
    candidates = [at for at in table.others if score_columns.is_score_name(table.headers[at])]
    if table.label is None and request.label_column is None and len(candidates) != 1:
        masks = read_table(path, replace(request, with_labels=False))
        sheet, labels = table.load(()), np.asarray(masks.scores)
    else:
        named = table.label is not None or request.label_column is not None
        label = table.label_position() if named else candidates[0]
        kind = request.label_kind
        sheet = table.load((), numeric_label=label if kind == "number" else None)
        if not named:
            score_columns.check_header(sheet, [label])
        shape = np.shape(scores.scores)
        width = shape[-1] if len(shape) > 1 else 1
        names = names or tuple(map(str, range(width)))
        if kind is None and looks_numeric(sheet, label, names):
            kind = "number"
        labels = _labels(sheet, label, names, replace(request, label_kind=kind), in_order=True)
    column = None if scores.id_column is None else table.names.find(scores.id_column)
    if scores.ids is not None and column is not None and len(labels) == len(scores.ids):
        differs = sheet.text(column).to_numpy(zero_copy_only=False) != scores.ids
        if differs.any():
            row = int(differs.argmax())
            problem = f"the scores have {str(scores.ids[row])!r} here. Sort both files alike"
            raise sheet.error(row, column, problem)
    return labels


def _labels(
    sheet: Sheet, column: int, names: Sequence[str], request: Request, *, in_order: bool
) -> Array:
    kind = request.label_kind
    if request.ignore is not None:
        sheet, ignored = without_label(sheet, column, request.ignore)
        labels = _labels(sheet, column, names, replace(request, ignore=None), in_order=in_order)
        return np.ma.masked_array(labels, np.broadcast_to(ignored, labels.T.shape).T)
    if kind == "number":
        return side_by_side([sheet.numbers(column)])[:, 0]
    if len(names) == 1 and request.binary_classes:
        indices = class_labels(sheet, column, request.binary_classes, "one-class", in_order=True)
        return indices.astype(bool)
    if len(names) == 1:
        return binary_labels(sheet, column, names[0])
    return class_labels(sheet, column, names, kind, in_order=in_order)


def _check_last_row(sheet: Sheet, scores: Array, columns: Sequence[int]) -> None:
    """A spreadsheet's row of totals would pass for an example with no label."""
    last = len(scores) - 1
    others = set(range(len(sheet.headers))) - set(columns)
    words = {fold(str(sheet.table.column(at)[last].as_py())) for at in others}
    if last > 2 and words & {"", "total", "totals", "sum"} and np.isfinite(scores[-1]).all():
        with np.errstate(all="ignore"):
            if scores[-1].any() and np.allclose(
                scores[:-1].sum(axis=0), scores[-1], rtol=1e-4, atol=0
            ):
                raise sheet.error(last, columns[0], "this row sums the rows above. Remove it")


def _groups(sheet: Sheet, column: int) -> Array:
    cells = pc.utf8_trim_whitespace(sheet.text(column))
    if (row := pc.index(cells, "").as_py()) >= 0:
        raise sheet.error(row, column, "the cell is empty, and every example needs a group")
    distinct = cells.dictionary_encode()
    names = distinct.dictionary.to_pylist()
    spellings = [fold(name).rstrip(".") for name in names]
    if (twice := repeated(spellings)) is not None:
        alike = listing(name for name, s in zip(names, spellings, strict=True) if s == twice)
        warnings.warn(
            f"{sheet.path}: {alike} look alike, but count as separate groups", stacklevel=2
        )
    groups: Array = np.array(names)[distinct.indices.to_numpy()]
    return groups
