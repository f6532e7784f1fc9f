"""Reading a log a block at a time, so that memory does not grow with it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import pyarrow as pa

from riskbound.data import progress
from riskbound.errors import InputError
from riskbound.io import witnesses
from riskbound.io.block_reader import BlockReader, Reading
from riskbound.io.collecting import Collector
from riskbound.io.file_data import FileData
from riskbound.io.logs import Part, bytes_on_disk
from riskbound.io.sheet import Sheet
from riskbound.io.stacking import stacked
from riskbound.io.table_columns import Table
from riskbound.support import threads

R = TypeVar("R")

_MOST_THREADS = 4
"""Each thread holds a block, and more of them would only wait for the one that parses."""


class Stream(NamedTuple):
    """The parts of a table, and how to read one a block at a time."""

    path: Path
    parts: Sequence[Part]
    blocks: Callable[[Part], Iterator[Sheet]]


class Machines(Protocol):
    """Where the parts are read."""

    def map(self, work: Callable[[Part], R], parts: Sequence[Part]) -> Iterable[R]: ...

    def collect(self, stream: Stream, reader: BlockReader, collector: Collector) -> dict[str, Any]:
        """Read every block. Those of the arrays that stay where they were read are returned."""


class ThisMachine:
    def map(self, work: Callable[[Part], R], parts: Sequence[Part]) -> Iterable[R]:
        return map(work, parts)

    def collect(self, stream: Stream, reader: BlockReader, collector: Collector) -> dict[str, Any]:
        done, total, current = 0, bytes_on_disk(stream.parts), stream.parts[0]
        for part, reading, share in _read_ahead(stream, reader):
            if part is not current:
                collector.end_part()
                done, current = done + current.size, part
            collector.add(reading)
            progress.report(collector.rows, (done + share * part.size) / total)
        collector.end_part()
        pa.default_memory_pool().release_unused()  # NumPy cannot reuse what Arrow has freed.
        return {}


def read_stream(stream: Stream, table: Table, machines: Machines) -> FileData:
    """The examples, as the same rows in one small file would give them."""
    blocks = stream.blocks
    first = witnesses.first_rows(block for part in stream.parts for block in blocks(part))
    if not first:
        raise InputError(f"{stream.path} has no rows")

    def reader_below(rows: Sequence[Sheet]) -> BlockReader:
        return BlockReader(table, stacked(rows, stream.path).compacted())

    def read_all(reader: BlockReader) -> tuple[Collector, dict[str, Any]]:
        collector = Collector(reader, table.options)
        return collector, machines.collect(stream, reader, collector)

    result = None
    # The first rows may be unlike the rest, as in a log that is sorted by its label. An error
    # that is not their fault comes again below.
    with suppress(InputError):
        reader = reader_below(first)
        if reader.knows_what_is_false:
            result = read_all(reader)
    if result is None:
        options = table.options
        keys = map(table.names.find, filter(None, (options.group_column, options.unit_header)))
        label = table.label if options.with_labels else None
        survey = partial(_survey, blocks, label, [at for at in keys if at is not None])
        found = witnesses.merged(machines.map(survey, stream.parts), len(table.headers))
        result = read_all(reader_below([*first, *found]))
    collector, remote_arrays = result
    return replace(collector.data(stream.path), **remote_arrays)


def _survey(
    blocks: Callable[[Part], Iterator[Sheet]], label: int | None, keys: list[int], part: Part
) -> witnesses.Witnesses:
    return witnesses.surveyed(blocks(part), label, keys)


def _read_ahead(stream: Stream, reader: BlockReader) -> Iterator[tuple[Part, Reading, float]]:
    """Each block's reading and how far into its part it ends. The next is parsed meanwhile."""

    def read(part: Part, block: Sheet) -> tuple[Part, Reading, float]:
        return part, reader.read(block), block.share_read

    count = min(threads.configure(), _MOST_THREADS)
    with ThreadPoolExecutor(count) as pool:
        waiting: deque[Future[tuple[Part, Reading, float]]] = deque()
        for part in stream.parts:
            for block in stream.blocks(part):
                waiting.append(pool.submit(read, part, block))
                if len(waiting) > count:
                    yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
