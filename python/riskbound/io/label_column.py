"""A table's label column as class indices, a mask or real numbers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskbound.io.dataset import Array, LabelKind
from riskbound.io.names import Names, as_number, fold, listing
from riskbound.io.sheet import Sheet

_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_BRACKETED = r"^[\[({](.*)[\])}]$"
# The last form is how NumPy prints an array of strings.
_SEPARATOR = r"""[;|,\n]|['"] +['"]"""
_NO_CLASS = -1


def looks_numeric(sheet: Sheet, column: int, names: Sequence[str]) -> bool:
    """Whether labels are real numbers, for a caller that cannot say."""
    if len(names) > 3 or _is_list(sheet.table.column(column)):
        return False
    cells = pc.unique(sheet.text(column)[:1000]).to_pylist()
    if not sheet.decimal_comma and any("," in cell for cell in cells):
        return False
    values = {as_number(cell) for cell in cells if cell.strip()}
    if None in values:
        return False
    if len(names) == 1:
        return not values <= {0, 1}
    # Indices that start at 1 are a mistake to report, and no reason to switch to regression.
    return not values <= {*range(len(names) + 1), *map(as_number, names)}


def without_label(sheet: Sheet, column: int, label: str) -> tuple[Sheet, Array]:
    """The rows that have this label; and the sheet with another row's label in their cells."""
    cells = sheet.table.column(column)
    if _is_list(cells):
        return sheet, np.zeros(len(cells), bool)
    distinct, number = sheet.text(column).dictionary_encode(), as_number(label)
    matches = [
        word.strip() == label.strip() or (number is not None and as_number(word) == number)
        for word in distinct.dictionary.to_pylist()
    ]
    rows = np.array(matches)[distinct.indices.to_numpy()]
    if rows.all():
        raise sheet.error(0, column, f"every label is {label!r}, the one to ignore")
    others = cells.take(np.where(rows, rows.argmin(), np.arange(len(rows))))
    table = sheet.table.set_column(column, sheet.table.field(column), others)
    return replace(sheet, table=table), rows


def binary_labels(sheet: Sheet, column: int, name: str) -> Array:
    """Labels for a single score column, whose header is `name`."""
    cells = sheet.text(column).dictionary_encode()
    words = cells.dictionary.to_pylist()
    codes = cells.indices.to_numpy()
    truth: dict[Any, bool] = {**_TRUTH, 0: False, 1: True}
    if fold(name) not in truth and fold(name) in map(fold, words) and as_number(name) is None:
        truth = {fold(name): True, "": False}
    values = [truth.get(fold(word), truth.get(as_number(word))) for word in words]
    if None in values:
        bad = values.index(None)
        problem = f"{words[bad]!r} is not a binary label" if words[bad] else "the cell is empty"
        advice = "With one score column, labels are 0 and 1, or true and false"
        raise sheet.error(int(np.argmax(codes == bad)), column, f"{problem}. {advice}")
    labels: Array = np.array(values, bool)[codes]
    return labels


def class_labels(
    sheet: Sheet, column: int, classes: Sequence[str], kind: LabelKind | None, *, in_order: bool
) -> Array:
    """Indices if each row has one class, else a mask. `in_order`: the file has the same order."""
    lists = _as_lists(sheet, column, classes)
    rows = pc.list_parent_indices(lists).to_numpy()
    items = lists.flatten().fill_null("").dictionary_encode()
    words = items.dictionary.to_pylist()
    codes = items.indices.to_numpy()
    count = len(lists)

    by_index = all(as_number(name) is None for name in classes) and all(
        as_number(word) is not None for word in words if word.strip()
    )
    meanings = _meanings(words, classes, by_index=by_index)
    if None in meanings:
        bad = meanings.index(None)
        problem = (
            f"is not a class index: these run from 0 to {len(classes) - 1}"
            if by_index
            else f"is not a class. The score columns are {listing(classes)}"
        )
        row = int(rows[np.argmax(codes == bad)])
        raise sheet.error(row, column, f"{words[bad].strip()[:60]!r} {problem}")
    found = np.array(meanings, np.int64)[codes]
    rows, found = rows[found != _NO_CLASS], found[found != _NO_CLASS]
    sizes = np.bincount(rows, minlength=count)

    if not len(found) and count > 1:
        raise sheet.error(0, column, "no row names a class, so the labels seem to be missing")
    if by_index and len(found) and not in_order:
        problem = "the score columns are in another order than the classes, so an index is unclear"
        raise sheet.error(int(rows[0]), column, f"{problem}. Use class names as labels")
    if (sizes == len(classes)).all() and all(as_number(word) in (0, 1) for word in words):
        problem = "the lists look like one 0 or 1 for each class"
        raise sheet.error(0, column, f"{problem}. List the true classes only")
    if (sizes == 1).all():
        return np.asarray(found)
    if kind == "one-class":
        row = int(np.argmax(sizes != 1))
        raise sheet.error(row, column, f"it names {sizes[row]} classes, and must name one")
    mask = np.zeros((count, len(classes)), bool)
    mask[rows, found] = True
    return mask


def _meanings(words: Sequence[str], classes: Sequence[str], *, by_index: bool) -> list[int | None]:
    names = Names(classes)
    # By value, since pandas writes the class 1 as "1.0" in a column that has gaps.
    values = range(len(classes)) if by_index else [as_number(name) for name in classes]
    numbers: dict[float | None, int | None] = {}
    for position, value in enumerate(values):
        numbers[value] = None if value is None or value in numbers else position

    def meaning(word: str) -> int | None:
        bare = word.strip().strip("'\"")
        guesses = (names.find(word), names.find(bare), numbers.get(as_number(bare)))
        return next((at for at in guesses if at is not None), None if bare else _NO_CLASS)

    return [meaning(word) for word in words]


def _is_list(cells: Any) -> bool:
    kinds = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
    return isinstance(cells.type, kinds)


def _as_lists(sheet: Sheet, column: int, classes: Sequence[str]) -> Any:
    """Each cell as a list of words."""
    strings = pa.large_list(pa.large_string())
    cells = sheet.table.column(column)
    if _is_list(cells) and not pa.types.is_nested(cells.type.value_type):
        return cells.cast(strings).combine_chunks()
    cells = pc.utf8_trim_whitespace(sheet.text(column))
    awkward = [name for name in classes if re.search(f"{_SEPARATOR}|{_BRACKETED}", name)]
    if not awkward:
        # Splitting at a plain character is several times faster than splitting at a pattern.
        if not pc.any(pc.match_substring_regex(cells, r"""[\[({'"\n]""")).as_py():
            for separator in "|,":
                cells = pc.replace_substring(cells, separator, ";")
            return pc.split_pattern(cells, ";")
        bare = pc.replace_substring_regex(cells, f"(?s){_BRACKETED}", r"\1")
        return pc.split_pattern_regex(bare, _SEPARATOR)

    # Only Python's patterns can keep such names whole. They see each distinct cell once.
    names = Names(classes)
    whole = "|".join(map(re.escape, sorted(awkward, key=len, reverse=True)))
    word = re.compile(rf"""\s*(['"]?(?:{whole})['"]?|.*?) *(?:{_SEPARATOR}|$)""", re.IGNORECASE)

    def split(cell: str) -> list[str]:
        if names.find(cell) is not None:
            return [cell]
        listed = names.find(word.findall(cell)[0]) is None
        return word.findall(re.sub(_BRACKETED, r"\1", cell) if listed else cell)

    distinct = cells.dictionary_encode()
    lists = pa.array([split(cell) for cell in distinct.dictionary.to_pylist()], strings)
    return lists.take(distinct.indices)
