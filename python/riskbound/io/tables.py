"""Reading a table of scores, with its labels if it has them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from riskbound.io.class_headers import numbered_runs
from riskbound.io.file_data import FileData
from riskbound.io.label_clues import LabelClues
from riskbound.io.label_column import (
    clues_from_column,
    looks_numeric,
    read_label_matrix,
    read_labels,
)
from riskbound.io.label_order import ordered_label_columns
from riskbound.io.options import NUMERIC_KINDS, ReadOptions
from riskbound.io.score_columns import Scores, evident_scores, named_scores
from riskbound.io.sheet import Sheet, side_by_side
from riskbound.io.side_columns import SideColumns
from riskbound.io.table_columns import Table
from riskbound.io.totals import check_last_rows
from riskbound.support.names import are_numbers

OutsideClues = Callable[[Sequence[str]], LabelClues]
"""It tells what the labels in another file say about a table with these headers."""


def read_table(table: Table, outside_clues: OutsideClues | None) -> tuple[FileData, SideColumns]:
    """The whole table, in memory."""
    scores, other_numbers = table.numeric_columns()
    sheet = table.load(scores, other_numbers=other_numbers)
    data, side = examples_in(table, sheet, outside_clues)
    needs_place = sheet.locates_files or table.options.class_column is not None
    return replace(data, place=sheet.placer if needs_place else None), side


def examples_in(
    table: Table, sheet: Sheet, outside_clues: OutsideClues | None
) -> tuple[FileData, SideColumns]:
    """The examples in a sheet that has the table's columns."""
    options = table.options
    kind = options.label_kind
    label = table.label_position() if options.with_labels else None
    if sheet.is_text and not table.named_scores and len(table.others) == len(table.headers):
        numeric = [at for at in table.likely_scores if sheet.may_hold_numbers(at)]
        table.check_header(sheet, numeric, "--score-column")
    chosen = _choose_scores(table, sheet, outside_clues)

    is_list = len(chosen.columns) == 1 and sheet.holds_number_lists(chosen.columns[0])
    names: tuple[str, ...] | None = chosen.names
    if is_list:
        scores = sheet.number_lists(chosen.columns[0])
        names = options.classes or options.binary_classes
    else:
        scores = side_by_side([sheet.numbers(at) for at in chosen.columns])
        check_last_rows(sheet, scores, chosen.columns)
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
            as_indices=_may_be_indices(score_names, options),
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


def _may_be_indices(classes: Sequence[str], options: ReadOptions) -> bool:
    """Indices are far quicker than names, but must not pass for a class or the label to ignore."""
    count_up = list(classes) == list(map(str, range(len(classes))))
    ignores_number = isinstance(options.ignore, int | float)
    return options.streams and not ignores_number and (count_up or not are_numbers(classes))


def _are_in_order(sheet: Sheet, columns: list[int]) -> bool:
    """Whether the label k means the kth of these columns, by their numbers or else the file's."""
    for run in numbered_runs({at: sheet.headers[at] for at in columns}):
        if len(run) == len(columns):
            return list(run.values()) == columns
    return columns == sorted(columns)
