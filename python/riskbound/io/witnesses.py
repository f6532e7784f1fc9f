"""The few rows of a log that settle how all of it is read.

Which columns are scores, and what a label means, depend on the whole table: "1" is true until a
"2" turns up. So each block is read below the same witnesses, as if the two were one file, and
they must come out the same every time.

That shows the blocks to be read alike only where another way of reading would change the witnesses.
Where it would not, `BlockReader` does more. It compares the choice itself: the score columns, the
classes, the ids' types, and whether groups are booleans. And witnesses whose labels are all true do
not show how false is written, so the log is then surveyed for a row of each label.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice

import numpy as np

from riskbound.io.label_lists import split_cells
from riskbound.io.sheet import Sheet
from riskbound.support.arrays import Array

FIRST_ROWS = 256
"""These nearly always show all there is to know, and add little to a block."""
_MOST_FACTS = 2000
"""Beyond a fact for each column. Labels that show more than this are numbers, or mistakes."""

Fact = tuple[int | None, Hashable]
"""A column and something that it holds, or None and how the columns are typed."""
Witnesses = dict[Fact, Sheet]
"""For each fact about a log, the first row that shows it."""


def first_rows(blocks: Iterable[Sheet]) -> list[Sheet]:
    rows: list[Sheet] = []
    missing = FIRST_ROWS
    for block in blocks:
        rows.append(block.rows(np.arange(min(missing, block.table.num_rows))))
        missing -= rows[-1].table.num_rows
        if not missing:
            break
    return rows


def surveyed(blocks: Iterable[Sheet], label: int | None, keys: Iterable[int]) -> Witnesses:
    """A row for each way to type the columns, each label, and each value in the columns `keys`."""
    found: Witnesses = {}
    counts = {at: 0 for at in (label, *keys) if at is not None}
    for block in blocks:
        types = (block.decimal_comma, *map(str, block.table.schema.types))
        facts: dict[Fact, int] = {(None, types): 0}
        for at in counts:
            room = _MOST_FACTS + len(block.headers) - counts[at]
            shown = _label_facts(block, at) if at == label else _values(block, at)
            new = (pair for pair in shown if (at, pair[0]) not in found)
            taken = {(at, fact): row for fact, row in islice(new, room)}
            counts[at] = counts[at] + len(taken)
            facts.update(taken.items())
        for fact, row in facts.items():
            if fact not in found:
                found[fact] = block.rows(np.array([row]))
    return found


def _label_facts(block: Sheet, column: int) -> Iterator[tuple[Hashable, int]]:
    """How many words the cells have, and which."""
    cells = split_cells(block, column, block.headers)
    row_of_cell = _firsts(cells.cell_of_row)[1]
    lengths, first_cells = _firsts(np.bincount(cells.cell_of_item, minlength=cells.cell_count))
    yield from zip(lengths.tolist(), row_of_cell[first_cells].tolist(), strict=True)
    first_items = _firsts(cells.word_of_item)[1]
    yield from zip(cells.words, row_of_cell[cells.cell_of_item[first_items]].tolist(), strict=True)


def _values(block: Sheet, column: int) -> Iterator[tuple[Hashable, int]]:
    if block.is_plain(column):
        distinct = block.text(column).dictionary_encode()
        rows = _firsts(distinct.indices.to_numpy())[1]
        yield from zip(distinct.dictionary.to_pylist(), rows.tolist(), strict=True)


def _firsts(values: Array) -> tuple[Array, Array]:
    return np.unique(values, return_index=True)


def merged(parts: Iterable[Witnesses], width: int) -> list[Sheet]:
    """The witnesses of a log that has so many columns, from those of its parts."""
    found: Witnesses = {}
    counts: Counter[int | None] = Counter()
    for part in parts:
        for fact, row in part.items():
            column = fact[0]
            if fact not in found and counts[column] < _MOST_FACTS + width:
                found[fact] = row
                counts[column] += 1
    return list(found.values())
