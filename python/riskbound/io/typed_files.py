"""What Parquet and Feather have in common: a schema, and columns that have their types already."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from riskbound.errors import InputError
from riskbound.io.arrow_types import with_types
from riskbound.io.sheet import Sheet

BLOCK_CELLS = 1 << 21
"""The cells read at a time: enough that the calls for each block cost little."""
_MOST_BLOCK_ROWS = 1 << 17
"""A narrow table's cells may be long texts."""
_LIST_BLOCK_ROWS = 1 << 12
"""A cell that is a list may hold the scores of thousands of classes."""
_INSTEAD_OF_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
"""Polars saves text as views, from which Arrow can neither take nor filter rows."""


def _without_views(rows: Any) -> Any:
    """An Arrow table or batch, with its text in the usual layout."""
    schema = with_types(rows.schema, _INSTEAD_OF_VIEWS)
    return rows if schema == rows.schema else rows.cast(schema)


class TypedFile(ABC):
    """A binary table."""

    format_name: str

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reporting_damage():
            self.schema = self._read_schema()
            names, index = self.schema.names, _index_names(self.schema)
        self.headers = [name.strip() for name in names]
        self.index_columns: Collection[int] = {at for at, name in enumerate(names) if name in index}

    @abstractmethod
    def _read_schema(self) -> Any: ...

    @abstractmethod
    def _batches(self, rows: int) -> Iterator[tuple[Any, float]]:
        """Arrow's record batches of at most so many rows, each with the share read by then."""

    def load(self, scores: Collection[int], *, other_numbers: Collection[int] = ()) -> Sheet:
        with self._reporting_damage():
            return self._sheet([batch for batch, _ in self._batches(_MOST_BLOCK_ROWS)], 0)

    def blocks(
        self, scores: Collection[int], *, other_numbers: Collection[int] = ()
    ) -> Iterator[Sheet]:
        has_lists = any(pa.types.is_nested(kind) for kind in self.schema.types)
        rows = min(max(BLOCK_CELLS // max(len(self.headers), 1), 1), _MOST_BLOCK_ROWS)
        start, count, size, held = 0, 0, 0, []
        with self._reporting_damage():
            for batch, share in self._batches(min(rows, _LIST_BLOCK_ROWS) if has_lists else rows):
                # Older releases of Arrow cannot tell the size of views either.
                batch = _without_views(batch) if has_lists else batch
                held.append(batch)
                count, size = count + len(batch), size + (batch.nbytes if has_lists else 0)
                if count >= rows or size >= pa.float64().byte_width * BLOCK_CELLS:
                    yield replace(self._sheet(held, start), share_read=share)
                    start, count, size, held = start + count, 0, 0, []
            yield self._sheet(held, start)

    def _sheet(self, batches: list[Any], start: int) -> Sheet:
        table = pa.Table.from_batches(batches, batches[0].schema if batches else self.schema)
        table = _without_views(table)
        return Sheet(path=self.path, headers=self.headers, table=table, locate=partial(_row, start))

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, ValueError, RecursionError) as error:
            raise InputError(
                f"cannot read {self.path}: it is truncated, damaged or not {self.format_name} "
                f"({error})"
            ) from error


def _index_names(schema: Any) -> list[Any]:
    """The columns that were a data frame's index, if pandas wrote the file."""
    match schema.pandas_metadata:
        case {"index_columns": list(names)}:
            return names
    return []


def _row(start: int, row: int) -> str:
    return f"row {start + row + 1}"
