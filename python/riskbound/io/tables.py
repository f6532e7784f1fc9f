"""Reading a table of scores, with its labels if it has them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from riskbound.io.class_headers import numbered_runs
from riskbound.io.file_data import FileData
from riskbound.io.ids import is_id_or_index
from riskbound.io.label_clues import LabelClues
from riskbound.io.label_column import (
    clues_from_column,
    looks_numeric,
    read_label_matrix,
    read_labels,
)
from riskbound.io.label_order import ordered_label_columns
from riskbound.io.names import fold
from riskbound.io.options import NUMERIC_KINDS, ReadOptions
from riskbound.io.score_columns import Scores, evident_scores, named_scores
from riskbound.io.sheet import Sheet, side_by_side
from riskbound.io.side_columns import SideColumns
from riskbound.io.table_columns import Table
from riskbound.support.arrays import Array

_WORDS_FOR_TOTALS = {"", "total", "totals", "sum"}
_FEWEST_ROWS_SUMMED = 3
"""With fewer, the last row is too likely to equal their sum by chance."""
_SUM_TOLERANCE = 1e-4
"""A spreadsheet may save its totals rounded to a few digits."""


def read_table(
    path: Path, options: ReadOptions, outside_clues: Callable[[Sequence[str]], LabelClues] | None
) -> tuple[FileData, SideColumns]:
    """`outside_clues` tells what labels in another file say about a table with these headers."""
    table = Table(path, options)
    kind = options.label_kind
    label = table.label_position() if options.with_labels else None
    likely = table.named_scores or [
        at for at in table.others if not is_id_or_index(table.headers[at])
    ]
    has_numbers = options.with_labels and kind in NUMERIC_KINDS
    sheet = table.load(likely, numeric_labels=table.labels if has_numbers else ())
    if not table.named_scores and len(table.others) == len(table.headers):
        table.check_header([at for at in likely if sheet.may_hold_numbers(at)], "--score-column")
    chosen = _choose_scores(table, sheet, outside_clues)

    is_list = len(chosen.columns) == 1 and sheet.holds_number_lists(chosen.columns[0])
    names: tuple[str, ...] | None = chosen.names
    if is_list:
        scores = sheet.number_lists(chosen.columns[0])
        names = options.classes or options.binary_classes
    else:
        scores = side_by_side([sheet.numbers(at) for at in chosen.columns])
        _check_last_row(sheet, scores, chosen.columns)
    width = scores.shape[1]
    score_names = names or tuple(map(str, range(width)))

    labels, label_columns = None, None
    if label is not None and options.has_several_labels:
        label_columns = ordered_label_columns(options, names)
        labels = read_label_matrix(sheet, table.label_positions(label_columns), options)
    elif label is not None:
        if kind is None and options.classes is None and looks_numeric(sheet, label, score_names):
            kind = "number"
        labels = read_labels(
            sheet,
            label,
            replace(options, label_kind=kind),
            score_names=score_names,
            in_order=_are_in_order(sheet, chosen.columns),
            numbered=names is None,
        )
    # Numbers name no class, so beside them the scores' headers are only headers.
    has_classes = width > 1 and kind not in NUMERIC_KINDS
    data = FileData(
        scores=scores[:, 0] if width == 1 else scores,
        labels=labels,
        classes=names if has_classes else None,
        label_columns=label_columns,
        score_columns=tuple(table.headers[at] for at in chosen.columns),
    )
    return data, table.side_columns(sheet, used={*table.labels, *chosen.columns})


def _choose_scores(
    table: Table, sheet: Sheet, outside_clues: Callable[[Sequence[str]], LabelClues] | None
) -> Scores:
    options, clues = table.options, LabelClues()
    may_name_classes = options.label_kind not in NUMERIC_KINDS and options.classes is None
    if may_name_classes and len(table.named_scores) != 1:
        if outside_clues is not None:
            clues = outside_clues(table.headers)
        elif table.label is not None:
            clues = clues_from_column(sheet, table.label, table.headers, options.ignore)
    if table.named_scores:
        return named_scores(sheet, table.named_scores, options, clues)
    return evident_scores(sheet, table.others, options, clues)


def _are_in_order(sheet: Sheet, columns: list[int]) -> bool:
    """Whether the label k means the kth of these columns, by their numbers or else the file's."""
    for run in numbered_runs({at: sheet.headers[at] for at in columns}):
        if len(run) == len(columns):
            return list(run.values()) == columns
    return columns == sorted(columns)


def _check_last_row(sheet: Sheet, scores: Array, columns: Sequence[int]) -> None:
    """A spreadsheet's row of totals would pass for an example with no label."""
    last = len(scores) - 1
    if not sheet.is_text or last < _FEWEST_ROWS_SUMMED:
        return
    others = set(range(len(sheet.headers))) - set(columns)
    words = {fold(str(sheet.table.column(at)[last].as_py())) for at in others}
    if not (words & _WORDS_FOR_TOTALS and np.isfinite(scores[-1]).all() and scores[-1].any()):
        return
    with np.errstate(all="ignore"):
        is_sum = np.allclose(scores[:-1].sum(axis=0), scores[-1], rtol=_SUM_TOLERANCE, atol=0)
    if is_sum:
        raise sheet.error(last, columns[0], "this row sums the rows above. Remove it")
