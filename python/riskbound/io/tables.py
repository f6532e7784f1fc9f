"""Reading a table's scores, labels, groups and ids."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from riskbound.io import score_columns
from riskbound.io.file_data import FileData
from riskbound.io.label_column import looks_numeric, read_labels
from riskbound.io.names import Names, fold, listing, repeated
from riskbound.io.options import ReadOptions
from riskbound.io.sheet import Sheet, side_by_side
from riskbound.io.table_columns import Table
from riskbound.support.arrays import Array

_WORDS_FOR_TOTALS = {"", "total", "totals", "sum"}
_FEWEST_ROWS_SUMMED = 3
"""With fewer, the last row is too likely to equal their sum by chance."""
_SUM_TOLERANCE = 1e-4
"""A spreadsheet may save its totals rounded to a few digits."""


def read_table(path: Path, options: ReadOptions) -> FileData:
    table = Table(path, options)
    kind = options.label_kind
    label = table.label_position() if options.with_labels else None
    sheet, columns = table.load_scores(numeric_label=label if kind == "number" else None)
    chosen = list(columns)
    headers = names = tuple(table.headers[at] for at in columns)
    if options.classes is not None:
        # Both are given where --score-column picks the columns that a certificate calls classes.
        order = Names(headers).find_all(options.classes, what="score column", where=path)
        columns = {chosen[position]: columns[chosen[position]] for position in order}
        headers, names = tuple(headers[position] for position in order), options.classes
    labels = None
    if label is not None:
        if kind is None and options.classes is None and looks_numeric(sheet, label, names):
            kind = "number"
        labels = read_labels(
            sheet,
            label,
            replace(options, label_kind=kind),
            score_names=names,
            in_order=list(columns) == sorted(columns),
        )
    if kind == "number" and not table.named_scores and score_columns.is_upper_first(headers):
        columns, headers = dict(reversed(columns.items())), headers[::-1]
    scores = side_by_side(list(columns.values()))
    if table.is_text:
        _check_last_row(sheet, scores, list(columns))
    return FileData(
        scores=scores[:, 0] if len(names) == 1 else scores,
        labels=labels,
        classes=None if len(names) == 1 or kind == "number" else names,
        groups=None if table.group is None else _groups(sheet, table.group),
        ids=None if table.id is None else sheet.text(table.id).to_numpy(zero_copy_only=False),
        id_column=options.id_column,
        score_columns=headers,
    )


def read_label_table(path: Path, options: ReadOptions, scores: FileData) -> Array:
    """Labels kept apart from their scores: one label column, or a 0/1 column for each class."""
    names = scores.classes or scores.score_columns
    options = replace(options, id_column=None, group_column=None, score_columns=(), classes=None)
    table = Table(path, options)
    is_named = table.label is not None or options.label_column is not None
    candidates = [at for at in table.others if score_columns.is_score_name(table.headers[at])]
    if not is_named and len(candidates) != 1:
        masks = read_table(path, replace(options, classes=names, with_labels=False))
        sheet, labels = table.load(()), np.asarray(masks.scores)
    else:
        label = table.label_position() if is_named else candidates[0]
        sheet = table.load((), numeric_label=label if options.label_kind == "number" else None)
        if not is_named:
            score_columns.check_header(sheet, [label])
        shape = np.shape(scores.scores)
        width = shape[-1] if len(shape) > 1 else 1
        score_names = names or tuple(map(str, range(width)))
        if options.label_kind is None and looks_numeric(sheet, label, score_names):
            options = replace(options, label_kind="number")
        labels = read_labels(sheet, label, options, score_names=score_names, numbered=not names)
    id_column = None if scores.id_column is None else table.names.find(scores.id_column)
    if scores.ids is not None and id_column is not None and len(labels) == len(scores.ids):
        _check_same_ids(sheet, id_column, scores.ids)
    return labels


def _check_same_ids(sheet: Sheet, column: int, ids: Array) -> None:
    differs = sheet.text(column).to_numpy(zero_copy_only=False) != ids
    if differs.any():
        row = int(differs.argmax())
        problem = f"the scores have {str(ids[row])!r} here. Sort both files alike"
        raise sheet.error(row, column, problem)


def _check_last_row(sheet: Sheet, scores: Array, columns: Sequence[int]) -> None:
    """A spreadsheet's row of totals would pass for an example with no label."""
    last = len(scores) - 1
    others = set(range(len(sheet.headers))) - set(columns)
    words = {fold(str(sheet.table.column(at)[last].as_py())) for at in others}
    if last < _FEWEST_ROWS_SUMMED or not words & _WORDS_FOR_TOTALS:
        return
    if not (np.isfinite(scores[-1]).all() and scores[-1].any()):
        return
    with np.errstate(all="ignore"):
        is_sum = np.allclose(scores[:-1].sum(axis=0), scores[-1], rtol=_SUM_TOLERANCE, atol=0)
    if is_sum:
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
