"""A table's label cells as plain values: class names, numbers, booleans, or a mask of classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from riskbound.io.file_data import are_names, names_at, with_rows_masked
from riskbound.io.label_lists import split_cells
from riskbound.io.names import Names, as_number, fold, listing, quoted
from riskbound.io.options import LabelKind, ReadOptions
from riskbound.io.sheet import Sheet, side_by_side
from riskbound.support.arrays import Array, Indices, Mask

_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_NO_CLASS = -1
"""The position of an empty word, which is not an error."""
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
        return not values <= {0, 1}
    # Indices that start at 1 are a mistake to report, and no reason to switch to regression.
    return not values <= {*range(len(score_names) + 1), *map(as_number, score_names)}


def read_labels(
    sheet: Sheet,
    column: int,
    options: ReadOptions,
    *,
    score_names: Sequence[str],
    in_order: bool = True,
    numbered: bool = False,
) -> Array:
    """The labels for score columns that are called `score_names`.

    `in_order` says that the file has those columns in that order. `numbered` says that they have
    no names but their positions, so that each label is a number.
    """

    def values(sheet: Sheet) -> Array:
        kind = options.label_kind
        if kind == "number":
            return side_by_side([sheet.numbers(column)])[:, 0]
        if len(score_names) > 1:
            return _classes(sheet, column, score_names, kind, in_order=in_order, numbered=numbered)
        if not options.binary_classes:
            return _booleans(sheet, column, score_names[0])
        labels = _classes(sheet, column, options.binary_classes, "one-class")
        return labels if are_names(labels) else labels.astype(bool)

    if options.ignore is None:
        return values(sheet)
    # The label to ignore need not be a valid label, so only the other rows are checked.
    ignored = _cells_equal_to(sheet, column, str(options.ignore))
    if ignored.all():
        raise sheet.error(0, column, f"every label is {str(options.ignore)!r}, the one to ignore")
    others = values(sheet.only(np.flatnonzero(~ignored), column) if ignored.any() else sheet)
    # The masked rows repeat another row's label, so that the whole array can be converted.
    labels = np.repeat(others[:1], len(ignored), axis=0)
    labels[~ignored] = others
    return with_rows_masked(labels, ignored)


def _cells_equal_to(sheet: Sheet, column: int, label: str) -> Mask:
    """The rows whose whole cell is this text, or this number in any spelling."""
    if sheet.holds_lists(column):
        return np.zeros(sheet.table.num_rows, bool)
    distinct, number = sheet.text(column).dictionary_encode(), as_number(label)
    matches = [
        cell.strip() == label.strip() or (number is not None and as_number(cell) == number)
        for cell in distinct.dictionary.to_pylist()
    ]
    return np.asarray(np.take(matches, distinct.indices.to_numpy()), bool)


def _booleans(sheet: Sheet, column: int, score_name: str) -> Mask:
    """Labels for a single score column. Its name may stand for true, beside empty cells."""
    distinct = sheet.text(column).dictionary_encode()
    cells, cell_of_row = distinct.dictionary.to_pylist(), distinct.indices.to_numpy()
    truth: dict[Any, bool] = {**_TRUTH, 0: False, 1: True}
    name = fold(score_name)
    if name not in truth and name in map(fold, cells) and as_number(score_name) is None:
        truth = {name: True, "": False}
    values = [truth.get(fold(cell), truth.get(as_number(cell))) for cell in cells]
    if None in values:
        bad = values.index(None)
        problem = f"{cells[bad]!r} is not a binary label" if cells[bad] else "the cell is empty"
        advice = "With one score column, labels are 0 and 1, or true and false"
        raise sheet.error(int(np.argmax(cell_of_row == bad)), column, f"{problem}. {advice}")
    return np.asarray(np.array(values, bool).take(cell_of_row))


def _classes(
    sheet: Sheet,
    column: int,
    classes: Sequence[str],
    kind: LabelKind | None,
    *,
    in_order: bool = True,
    numbered: bool = False,
) -> Array:
    """Each row's class, as a name or as the index that it gives; or a mask, if rows list them."""
    cells = split_cells(sheet, column, classes)

    def error(cell: int, problem: str) -> Exception:
        return sheet.error(int(np.argmax(cells.cell_of_row == cell)), column, problem)

    are_indices = all(as_number(name) is None for name in classes) and all(
        as_number(word) is not None for word in cells.words if word.strip()
    )
    positions = _positions(cells.words, classes, are_indices=are_indices)
    if None in positions:
        bad = positions.index(None)
        if are_indices:
            problem = f"is not a class index: these run from 0 to {len(classes) - 1}"
        else:
            problem = f"is not a class. The score columns are {listing(classes)}"
        cell = int(cells.cell_of_item[np.argmax(cells.word_of_item == bad)])
        raise error(cell, f"{quoted(cells.words[bad].strip())} {problem}")

    named: Indices = np.array(positions, np.int64).take(cells.word_of_item)
    naming_cell, named = cells.cell_of_item[named != _NO_CLASS], named[named != _NO_CLASS]
    counts = np.bincount(naming_cell, minlength=cells.cell_count)
    if not len(named) and len(cells.cell_of_row) > 1:
        raise error(0, "no row names a class, so the labels seem to be missing")
    if are_indices and len(named) and not in_order:
        problem = "the score columns are in another order than the classes, so an index is unclear"
        raise error(int(naming_cell[0]), f"{problem}. Use class names as labels")
    if (counts == len(classes)).all() and all(as_number(word) in (0, 1) for word in cells.words):
        raise error(0, "the lists look like one 0 or 1 for each class. List the true classes only")

    if (counts == 1).all():
        labels = named if are_indices or numbered else names_at(named, classes)
        return labels.take(cells.cell_of_row)
    if kind == "one-class":
        cell = int(np.argmax(counts != 1))
        raise error(cell, f"it names {counts[cell]} classes, and must name one")
    mask = np.zeros((cells.cell_count, len(classes)), bool)
    mask[naming_cell, named] = True
    return mask.take(cells.cell_of_row, axis=0)


def _positions(
    words: Sequence[str], classes: Sequence[str], *, are_indices: bool
) -> list[int | None]:
    """The score column that each word means, whatever its case and quotes, or else None."""
    names = Names(classes)
    # Numbers match by value, since pandas writes the class 1 as "1.0" in a column that has gaps.
    values = range(len(classes)) if are_indices else [as_number(name) for name in classes]
    by_value: dict[float | None, int | None] = {}
    for position, value in enumerate(values):
        is_unclear = value is None or value in by_value
        by_value[value] = None if is_unclear else position

    def position_of(word: str) -> int | None:
        bare = word.strip().strip("'\"")
        for position in (names.find(word), names.find(bare), by_value.get(as_number(bare))):
            if position is not None:
                return position
        return None if bare else _NO_CLASS

    return [position_of(word) for word in words]
