"""Parquet files."""

from collections.abc import Iterator
from typing import Any

import pyarrow.parquet

from riskbound.io.typed_files import TypedFile

_BUFFER_BYTES = 1 << 16
"""Without a buffer for each column, Arrow reads a whole row group, which can be gigabytes."""


class ParquetFile(TypedFile):
    """A Parquet file, whose pages are verified if they have checksums."""

    format_name = "Parquet"

    def _opened(self) -> Any:
        return pyarrow.parquet.ParquetFile(
            self.path, page_checksum_verification=True, pre_buffer=False, buffer_size=_BUFFER_BYTES
        )

    def _read_schema(self) -> Any:
        with self._opened() as file:
            return file.schema_arrow

    def _batches(self, rows: int) -> Iterator[tuple[Any, float]]:
        with self._opened() as file:
            count = 0
            for batch in file.iter_batches(rows):
                # Arrow does not check that a file's text is UTF-8, and would fail on it later.
                batch.validate(full=True)
                count += len(batch)
                yield batch, count / max(file.metadata.num_rows, 1)
            if count != file.metadata.num_rows:
                raise ValueError(f"it has {count:,} of its {file.metadata.num_rows:,} rows")
