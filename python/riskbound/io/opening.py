"""Opening the table of scores, and choosing between loading it whole and streaming it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, cast

from riskbound.errors import InputError
from riskbound.io.file_data import FileData
from riskbound.io.logs import Log, Part, bytes_on_disk
from riskbound.io.names import Names
from riskbound.io.options import NUMERIC_KINDS, ReadOptions
from riskbound.io.sheet import Sheet
from riskbound.io.stacking import stacked
from riskbound.io.streaming import Stream, ThisMachine, read_stream
from riskbound.io.table_columns import Table
from riskbound.io.workers import Workers

if TYPE_CHECKING:
    from riskbound.io.long_tables import LongTable

STREAMED_FROM_BYTES = 1 << 21
"""Smaller logs are loaded whole. Compression can make them a hundred times larger in memory."""


def open_table(path: Path, options: ReadOptions) -> tuple[Log, Table]:
    """The log, and the table with a row for each example. Its options replace those given."""
    log = Log([path, *options.more_paths], options)
    if options.class_column is None:
        return log, Table(log, options)
    if options.on_cluster:
        raise InputError("an id's rows may span parts, so --class-column cannot use --scheduler")
    from riskbound.io.long_tables import LongTable

    words = [options.class_column, options.id_column, options.unit_header, options.group_column]
    if options.label_kind not in NUMERIC_KINDS:
        words += options.label_headers
    names = Names(log.headers)
    numbers = set(range(len(log.headers))) - {names.find(word) for word in words if word}

    def batches() -> Iterator[Sheet]:
        for part in log.parts:
            for sheet in log.columns.read(part, (), numbers, whole=False):
                yield sheet if part.path == path else stacked([sheet], path)

    wide = LongTable(path, log.headers, batches, options, class_column=options.class_column)
    return log, Table(wide, wide.options)


def streamed(log: Log, table: Table) -> FileData | None:
    """The examples as arrays on disk or on a cluster, or None if they had better be loaded."""
    options, size = table.options, bytes_on_disk(log.parts)
    if not options.on_cluster and not (options.streams and size >= STREAMED_FROM_BYTES):
        return None
    if options.class_column is not None:
        wide = cast("LongTable", table.file)
        whole = Part(log.path, size, tuple(wide.headers), frozenset())
        stream = Stream(log.path, [whole], lambda _: wide.batches())
        return read_stream(stream, table, ThisMachine())
    columns, numeric = log.columns, table.numeric_columns()
    stream = Stream(log.path, log.parts, lambda part: columns.read(part, *numeric, whole=False))
    return read_stream(stream, table, Workers() if options.on_cluster else ThisMachine())
