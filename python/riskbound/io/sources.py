"""What every kind of table file offers, and opening the right kind."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from riskbound.errors import InputError
from riskbound.io import parts
from riskbound.io.options import ReadOptions
from riskbound.io.sheet import Sheet


class Source(Protocol):
    """A table whose header is known, and whose rows are read on request."""

    @property
    def path(self) -> Path: ...

    @property
    def headers(self) -> Sequence[str]: ...

    @property
    def index_columns(self) -> Collection[int]:
        """The columns that are never scores unless they are named."""

    def load(self, scores: Collection[int], *, other_numbers: Collection[int] = ()) -> Sheet:
        """All the rows. The columns are those that are likely to hold numbers."""


@runtime_checkable
class BlockSource(Protocol):
    """A table that can also be read some rows at a time."""

    def blocks(
        self, scores: Collection[int], *, other_numbers: Collection[int] = ()
    ) -> Iterator[Sheet]: ...


def open_source(path: Path, options: ReadOptions) -> Source:
    """One file. Each reader is slow to import, so only the one that is needed is."""
    suffix = parts.table_suffix(path)
    if options.sheet_name is not None and suffix not in parts.WORKBOOKS:
        raise InputError(f"--sheet is for .xlsx workbooks, and {path} is none")
    if suffix in parts.PARQUET:
        from riskbound.io.parquet import ParquetFile

        return ParquetFile(path)
    if suffix in parts.FEATHER:
        from riskbound.io.feather import FeatherFile

        return FeatherFile(path)
    if suffix in parts.JSON_LINES:
        from riskbound.io.json_lines import JsonLinesFile

        return JsonLinesFile(path, options)
    if suffix in parts.WORKBOOKS:
        from riskbound.io.workbooks import Workbook

        return Workbook(path, likely_headers=options.likely_headers, sheet_name=options.sheet_name)
    from riskbound.io.delimited import DelimitedFile

    return DelimitedFile(path, options)


class LoadedSheet:
    """Rows that are in memory already."""

    def __init__(self, sheet: Sheet, index_columns: Collection[int]) -> None:
        self.path, self.headers, self.index_columns = sheet.path, sheet.headers, index_columns
        self._sheet = sheet

    def load(self, scores: Collection[int], *, other_numbers: Collection[int] = ()) -> Sheet:
        return self._sheet
