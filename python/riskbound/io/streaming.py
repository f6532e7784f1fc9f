"""Reading a log a block at a time, so that memory does not grow with it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Protocol, TypeVar

from riskbound.data import progress
from riskbound.errors import InputError
from riskbound.io import witnesses
from riskbound.io.block_reader import BlockReader, Reading
from riskbound.io.file_data import FileData
from riskbound.io.gathering import Gathered
from riskbound.io.logs import Columns, Log, Part
from riskbound.io.sheet import Sheet
from riskbound.io.stacking import stacked
from riskbound.io.table_columns import Table
from riskbound.support import threads

R = TypeVar("R")

_MOST_THREADS = 4
"""Each thread holds a block, and more of them would only wait for the one that parses."""


class Place(Protocol):
    """Where the parts are read."""

    def map(self, work: Callable[[Part], R], parts: Sequence[Part]) -> Iterable[R]: ...

    def gather(self, log: Log, reader: BlockReader, gathered: Gathered) -> FileData: ...


class ThisMachine:
    def map(self, work: Callable[[Part], R], parts: Sequence[Part]) -> Iterable[R]:
        return map(work, parts)

    def gather(self, log: Log, reader: BlockReader, gathered: Gathered) -> FileData:
        done, size, part, total = 0.0, 0, None, log.size
        sizes = {each.path: each.size for each in log.parts}
        blocks = (block for each in log.parts for block in reader.blocks(each))
        for reading, share in _read_ahead(reader, blocks):
            if reading.path != part:
                gathered.end_part()
                done, size, part = done + size, sizes[reading.path], reading.path
            gathered.add(reading)
            progress.report(gathered.rows, (done + share * size) / total)
        gathered.end_part()
        return gathered.data(log.path)


def read_log(log: Log, table: Table, place: Place) -> FileData:
    """The examples, as the same rows in one small file would give them."""
    blocks = partial(_blocks, log.columns, table.numeric_columns())
    first = witnesses.first_rows(block for part in log.parts for block in blocks(part))
    if not first:
        raise InputError(f"{log.path} has no rows")

    def read_below(rows: Sequence[Sheet]) -> FileData:
        reader = BlockReader(table, log.columns, stacked(rows, log.path).compacted())
        return place.gather(log, reader, Gathered(reader, table.options))

    try:
        return read_below(first)
    except InputError:
        # The first rows may be unlike the rest, as in a log that is sorted by its label.
        options = table.options
        keys = map(table.names.find, filter(None, (options.group_column, options.unit_header)))
        label = table.label if options.with_labels else None
        survey = partial(_survey, blocks, label, [at for at in keys if at is not None])
        found = witnesses.merged(place.map(survey, log.parts), len(log.headers))
    return read_below([*first, *found])


def _blocks(columns: Columns, numeric: tuple[list[int], list[int]], part: Part) -> Iterator[Sheet]:
    return columns.read(part, *numeric, whole=False)


def _survey(
    blocks: Callable[[Part], Iterator[Sheet]], label: int | None, keys: list[int], part: Part
) -> witnesses.Witnesses:
    return witnesses.surveyed(blocks(part), label, keys)


def _read_ahead(reader: BlockReader, blocks: Iterator[Sheet]) -> Iterator[tuple[Reading, float]]:
    """Each block's reading and how far into its part it ends. The next is parsed meanwhile."""

    def read(block: Sheet) -> tuple[Reading, float]:
        return reader.read(block), block.share_read

    count = min(threads.configure(), _MOST_THREADS)
    with ThreadPoolExecutor(count) as pool:
        waiting: deque[Future[tuple[Reading, float]]] = deque()
        for block in blocks:
            waiting.append(pool.submit(read, block))
            if len(waiting) > count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
