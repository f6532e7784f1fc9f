"""Splitting label cells such as "a;b" or "['a', 'b']" into their words."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskbound.io.names import Names
from riskbound.io.sheet import NUMPY_SCALAR, Sheet
from riskbound.support.arrays import Indices

_BRACKETED = r"^[\[({](.*)[\])}]$"
# The last form is how NumPy prints an array of strings: ['a' 'b'].
_SEPARATOR = r"""[;|,\n]|['"] +['"]"""
_NUMPY_REPR = r"(?s)^array\((\[.*\])(,\s*dtype=.*)?\)$"
_SPACED_LIST = r"^\[([\d\s.-]|True|False)*\]$"
"""NumPy puts nothing but spaces between numbers and booleans: [0 2]."""
_LISTS_OF_TEXT = pa.large_list(pa.large_string())


class SplitCells(NamedTuple):
    """A column's cells, each a list of items. Rows with the same text share one cell."""

    cell_count: int
    cell_of_row: Indices
    cell_of_item: Indices
    word_of_item: Indices
    words: list[str]
    """The distinct words, in the order in which they first appear."""


def split_cells(sheet: Sheet, column: int, classes: Sequence[str]) -> SplitCells:
    """The words of each cell. A class whose name holds a separator stays one word."""
    awkward = tuple(name for name in classes if re.search(f"{_SEPARATOR}|{_BRACKETED}", name))
    key = column, awkward
    if key not in sheet.split_columns:
        sheet.split_columns[key] = _split_column(sheet, column, classes, awkward)
    cells: SplitCells = sheet.split_columns[key]
    return cells


def _split_column(
    sheet: Sheet, column: int, classes: Sequence[str], awkward: Sequence[str]
) -> SplitCells:
    cells = sheet.table.column(column)
    if sheet.holds_lists(column) and not pa.types.is_nested(cells.type.value_type):
        try:
            lists, cell_of_row = cells.cast(_LISTS_OF_TEXT).combine_chunks(), np.arange(len(cells))
        except pa.ArrowException:
            raise sheet.error(0, column, f"it holds {cells.type}, not lists of classes") from None
    else:
        distinct = sheet.text(column).dictionary_encode()
        texts = _as_python_prints(pc.utf8_trim_whitespace(distinct.dictionary))
        lists, cell_of_row = _split(texts, classes, awkward), distinct.indices.to_numpy()
    items = lists.flatten().dictionary_encode()
    cell_of_item = pc.list_parent_indices(lists).to_numpy()
    if items.null_count:
        row = cell_of_item[pc.index(items.is_null(), True).as_py()]
        raise sheet.error(int(row), column, "the list holds a null. Remove it, or name its class")
    return SplitCells(
        cell_count=len(lists),
        cell_of_row=cell_of_row,
        cell_of_item=cell_of_item,
        word_of_item=items.indices.to_numpy(),
        words=items.dictionary.to_pylist(),
    )


def _as_python_prints(texts: Any) -> Any:
    """Rewrite the lists that NumPy has printed."""
    if not pc.any(pc.match_substring_regex(texts, r"\[|^np\.")).as_py():
        return texts
    for wrapper in (_NUMPY_REPR, NUMPY_SCALAR):
        texts = pc.replace_substring_regex(texts, wrapper, r"\1")
    with_commas = pc.replace_substring_regex(texts, r"\s+", ",")
    return pc.if_else(pc.match_substring_regex(texts, _SPACED_LIST), with_commas, texts)


def _split(texts: Any, classes: Sequence[str], awkward: Sequence[str]) -> Any:
    if awkward:
        return _split_around(texts, classes, awkward)
    if pc.any(pc.match_substring_regex(texts, r"""[\[({'"\n]""")).as_py():
        bare = pc.replace_substring_regex(texts, f"(?s){_BRACKETED}", r"\1")
        return pc.split_pattern_regex(bare, _SEPARATOR)
    # Splitting at a plain character is several times faster than splitting at a pattern.
    for separator in "|,":
        texts = pc.replace_substring(texts, separator, ";")
    return pc.split_pattern(texts, ";")


def _split_around(texts: Any, classes: Sequence[str], awkward: Sequence[str]) -> Any:
    """Split in Python, as Arrow's patterns cannot keep the `awkward` names whole."""
    names = Names(classes)
    whole = "|".join(map(re.escape, sorted(awkward, key=len, reverse=True)))
    # Any other word ends in no space, or a long run of spaces would be scanned from each of them.
    item = rf"""['"]?(?:{whole})['"]?|(?:.*?[^ \n])??"""
    word = re.compile(rf"\s*({item}) *(?:{_SEPARATOR}|$)", re.IGNORECASE)

    def split(text: str) -> list[str]:
        if names.find(text) is not None:
            return [text]
        starts_with_a_class = names.find(word.findall(text)[0]) is not None
        return word.findall(text if starts_with_a_class else re.sub(_BRACKETED, r"\1", text))

    return pa.array([split(text) for text in texts.to_pylist()], _LISTS_OF_TEXT)
