"""A table's label cells as plain values: class names, numbers, booleans, or a mask of classes."""

import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from riskbound.io.class_headers import NO_CLASS, class_positions, unquoted
from riskbound.io.file_data import are_names, names_at, with_rows_masked
from riskbound.io.label_clues import LabelClues, clues_from_words, is_label
from riskbound.io.label_lists import SplitCells, split_cells
from riskbound.io.names import as_number, fold, quoted
from riskbound.io.options import NUMERIC_KINDS, Label, LabelKind, ReadOptions
from riskbound.io.sheet import Sheet
from riskbound.support.arrays import Array, Indices, Mask
from riskbound.support.names import listed
from riskbound.tasks.labels import USUAL_VOID_LABELS

_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_SKIP = "To leave out the rows that have no label, give --skip-unlabelled"
_FOR_GRADES = "For grades, use --loss missed-gain, or selective-error with --param graded=true"
_MOST_REGRESSION_COLUMNS = 3
"""A lower bound, a prediction and an upper bound."""
_SAMPLE_ROWS = 1000
"""Real numbers show within a few rows, so the rest of a long column is not looked at."""


def looks_numeric(sheet: Sheet, column: int, score_names: Sequence[str]) -> bool:
    """Whether labels are real numbers, for a caller that cannot say."""
    if len(score_names) > _MOST_REGRESSION_COLUMNS or sheet.holds_lists(column):
        return False
    cells = pc.unique(sheet.text(column)[:_SAMPLE_ROWS]).to_pylist()
    if not sheet.decimal_comma and any("," in cell for cell in cells):
        return False
    values = {as_number(cell) for cell in cells if cell.strip()}
    if None in values:
        return False
    if len(score_names) == 1:
        return not (values <= {0, 1} or values <= {-1, 1})
    # Indices that start at 1 are a mistake to report, and no reason to switch to regression.
    return not values <= {*range(len(score_names) + 1), *map(as_number, score_names)}


def clues_from_column(
    sheet: Sheet, column: int, headers: Sequence[str], ignore: Label | None
) -> LabelClues:
    """What the labels say about the score columns, which are among these `headers`."""
    cells = split_cells(sheet, column, headers)
    flags = _flags(cells)
    if flags is not None:
        return LabelClues(class_count=flags.shape[1])
    return clues_from_words(cells.words, ignore)


def read_labels(
    sheet: Sheet,
    column: int,
    options: ReadOptions,
    *,
    score_names: Sequence[str],
    in_order: bool = True,
    numbered: bool = False,
    as_indices: bool = False,
) -> Array:
    """The labels for score columns that are called `score_names`.

    `in_order` says that the file has those columns in that order. `numbered` says that they have
    no names but their positions, so that each label is a number. `as_indices` asks for numbers
    in any case.
    """

    def values(sheet: Sheet) -> Array:
        kind = options.label_kind
        if kind in NUMERIC_KINDS:
            return _reals(sheet, column)
        if len(score_names) > 1:
            return _classes(
                sheet,
                column,
                score_names,
                kind,
                in_order=in_order,
                numbered=numbered,
                as_indices=as_indices,
            )
        if not options.binary_classes:
            return _booleans(sheet, column, score_names[0])
        labels = _classes(sheet, column, options.binary_classes, "one-class")
        return labels if are_names(labels) else labels.astype(bool)

    # The label to ignore need not be a valid label, so only the other rows are checked.
    ignored = _rows_to_leave_out(sheet, column, options)
    if options.ignore is None and not options.skip_unlabelled:
        return values(sheet)
    if ignored.all():
        raise sheet.error(0, column, "every label is missing, or is the one to ignore")
    others = values(sheet.only(np.flatnonzero(~ignored), column) if ignored.any() else sheet)
    if is_label("-1", options.ignore) and ignored.any() and others.dtype == bool and others.all():
        problem = "without the label -1, no example is false. If -1 means false, drop --ignore"
        raise sheet.error(int(ignored.argmax()), column, problem)
    # The masked rows repeat another row's label, so that the whole array can be converted.
    labels = np.repeat(others[:1], len(ignored), axis=0)
    labels[~ignored] = others
    return with_rows_masked(labels, ignored)


def read_label_matrix(sheet: Sheet, columns: Sequence[int], options: ReadOptions) -> Array:
    """Several columns of numbers. A row that is left out of one is left out of all."""
    parts = [read_labels(sheet, at, options, score_names=()) for at in columns]
    for at, part in zip(columns, parts, strict=True):
        if part.ndim > 1:
            raise sheet.error(0, at, "it holds lists, so it must be the only --label-column")
    matrix = np.stack([np.asarray(part) for part in parts], axis=1)
    left_out = np.any([np.ma.getmaskarray(part) for part in parts], axis=0)
    return with_rows_masked(matrix, left_out) if left_out.any() else matrix


def _rows_to_leave_out(sheet: Sheet, column: int, options: ReadOptions) -> Mask:
    """The rows with the label to ignore, and those with no label if the user allows it."""
    rows = np.zeros(sheet.table.num_rows, bool)
    if options.ignore is not None and not sheet.holds_lists(column):
        distinct = sheet.text(column).dictionary_encode()
        matches = [is_label(cell, options.ignore) for cell in distinct.dictionary.to_pylist()]
        rows = np.take(matches, distinct.indices.to_numpy())
    if options.skip_unlabelled:
        return np.asarray(rows | sheet.missing_rows(column))
    if not sheet.is_text and (nulls := sheet.missing_rows(column) & ~rows).any():
        problem = f"the label is null. {_SKIP}"
        if sheet.holds_lists(column):
            problem += ". If a null means that no class is true, write [] instead"
        raise sheet.error(int(nulls.argmax()), column, problem)
    return rows


def _reals(sheet: Sheet, column: int) -> Array:
    """A number for each row, or a row of them where cells are lists. True counts as 1."""
    if (is_empty := sheet.missing_rows(column)).any():
        raise sheet.error(int(is_empty.argmax()), column, f"the cell is empty. {_SKIP}")
    if sheet.holds_number_lists(column):
        values = sheet.number_lists(column)
    elif (truths := sheet.booleans_or_none(column)) is not None:
        values = truths
    else:
        values = np.array(sheet.numbers(column).to_numpy())
    return values if values.dtype.kind == "f" else values.astype(np.float64)


def _booleans(sheet: Sheet, column: int, score_name: str) -> Mask:
    """Labels for a single score column. Its name may stand for true, beside empty cells."""
    distinct = sheet.text(column).dictionary_encode()
    cells, cell_of_row = distinct.dictionary.to_pylist(), distinct.indices.to_numpy()
    truth: dict[Any, bool] = {**_TRUTH, 0: False, 1: True}
    if set(map(as_number, cells)) <= {-1, 1}:
        truth = {-1: False, 1: True}
    name = fold(score_name)
    if name not in truth and name in map(fold, cells) and as_number(score_name) is None:
        truth = {name: True, "": False}
    values = [truth.get(fold(cell), truth.get(as_number(cell))) for cell in cells]
    if None in values:
        bad = values.index(None)
        problem = f"the cell is empty. {_SKIP}"
        if word := cells[bad].strip():
            advice = (
                "For other words, calibrate with "
                f"--score-column {score_name!r} --classes FALSE,TRUE"
            )
            number = as_number(word) or 0
            is_grade = number > 0 and number not in USUAL_VOID_LABELS
            if is_grade:
                advice = f"{_FOR_GRADES}, or write 1 for every label above 0. {advice}"
            elif True in values and False in values:
                advice = (
                    "If it marks the rows that have no label, calibrate with "
                    f"--ignore {shlex.quote(word)}"
                )
            problem = (
                f"{quoted(cells[bad])} is not a binary label. Beside one score column, labels are "
                f"0 and 1, -1 and 1, or true and false. {advice}"
            )
        raise sheet.error(int(np.argmax(cell_of_row == bad)), column, problem)
    return np.asarray(np.array(values, bool).take(cell_of_row))


def _classes(
    sheet: Sheet,
    column: int,
    classes: Sequence[str],
    kind: LabelKind | None,
    *,
    in_order: bool = True,
    numbered: bool = False,
    as_indices: bool = False,
) -> Array:
    """Each row's class, as a name or as the index that it gives; or a mask, if rows list them."""
    cells = split_cells(sheet, column, classes)

    def error(cell: int, problem: str) -> Exception:
        return sheet.error(int(np.argmax(cells.cell_of_row == cell)), column, problem)

    flags = _flags(cells)
    if flags is not None:
        if flags.shape[1] != len(classes) or not in_order:
            problem = "the lists hold one 0 or 1 for each class, but not in the order or number"
            raise error(0, f"{problem} of the scores. List the names of the true classes instead")
        return flags.take(cells.cell_of_row, axis=0)

    are_indices = all(as_number(name) is None for name in classes) and all(
        as_number(word) is not None for word in cells.words if word.strip()
    )
    positions = class_positions(cells.words, classes, are_indices=are_indices)
    if None in positions:
        bad = positions.index(None)
        if are_indices:
            problem = f"is not a class index: these run from 0 to {len(classes) - 1}"
        elif numbered and as_number(cells.words[bad]) is None:
            problem = "is not a class index. Name the scores' classes, in order, with --classes"
        else:
            problem = f"is not a class. The score columns are {listed(classes)}"
        cell = int(cells.cell_of_item[np.argmax(cells.word_of_item == bad)])
        raise error(cell, f"{quoted(cells.words[bad].strip())} {problem}")

    named: Indices = np.array(positions, np.int64).take(cells.word_of_item)
    naming_cell, named = cells.cell_of_item[named != NO_CLASS], named[named != NO_CLASS]
    counts = np.bincount(naming_cell, minlength=cells.cell_count)
    if not len(named) and len(cells.cell_of_row) > 1:
        raise error(0, "no row names a class, so the labels seem to be missing")
    if are_indices and len(named) and not in_order:
        problem = "the score columns are in another order than the classes, so an index is unclear"
        raise error(int(naming_cell[0]), f"{problem}. Use class names as labels")
    if (counts == len(classes)).all() and all(as_number(word) in (0, 1) for word in cells.words):
        problem = "the lists may be one 0 or 1 for each class, or the indices of both classes"
        raise error(0, f"{problem}. List the names of the true classes instead")

    if (counts == 1).all():
        labels = named if are_indices or numbered or as_indices else names_at(named, classes)
        return labels.take(cells.cell_of_row)
    if kind == "one-class":
        cell = int(np.argmax(counts != 1))
        problem = f"it names {counts[cell]} classes, and must name one"
        raise error(cell, problem if counts[cell] else f"{problem}. {_SKIP}")
    mask = np.zeros((cells.cell_count, len(classes)), bool)
    mask[naming_cell, named] = True
    return mask.take(cells.cell_of_row, axis=0)


def _flags(cells: SplitCells) -> Mask | None:
    """The mask, if each cell has a 0 or a 1 for every class, as [0, 1, 0] does."""
    meaning_of: dict[Any, int] = {0: 0, 1: 1, "false": 0, "true": 1, "": NO_CLASS}
    words = map(unquoted, cells.words)
    meanings = [meaning_of.get(word.lower(), meaning_of.get(as_number(word))) for word in words]
    if None in meanings or not meanings:
        return None
    items = np.array(meanings).take(cells.word_of_item)
    is_flag = items != NO_CLASS
    counts = np.bincount(cells.cell_of_item[is_flag], minlength=cells.cell_count)
    if counts[0] < 2 or (counts != counts[0]).any():
        return None
    flags = items[is_flag].reshape(cells.cell_count, -1) == 1
    # A list of classes never repeats an item, so only [0, 1] and [1, 0] could be either.
    could_be_classes = counts[0] == 2 and (flags[:, 0] != flags[:, 1]).all()
    return None if could_be_classes else flags
