"""Parquet files."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from riskbound.errors import InputError
from riskbound.io.sheet import Sheet


class ParquetFile:
    """A Parquet file, loaded whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with pyarrow.parquet.ParquetFile(path, page_checksum_verification=True) as file:
                self._table = file.read()
            from_pandas = self._table.schema.pandas_metadata or {}
            names = self._table.column_names
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(
                f"cannot read {path}: it is truncated, damaged or not Parquet ({error})"
            ) from error
        self.headers = [name.strip() for name in names]
        index = from_pandas.get("index_columns", ())
        self.index_columns: Collection[int] = {at for at, name in enumerate(names) if name in index}

    def load(self, scores: Collection[int], *, other_numbers: Collection[int] = ()) -> Sheet:
        """Parquet's columns have their types already."""
        return Sheet(
            path=self.path,
            headers=self.headers,
            table=self._table,
            locate=lambda row: f"row {row + 1}",
        )
