"""Putting sheets that have the same columns below each other."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from riskbound.io.sheet import Sheet


def stacked(sheets: Sequence[Sheet], path: Path) -> Sheet:
    """One sheet called `path`, whose errors still name each row's own file. Little is copied."""
    starts = [0, *accumulate(sheet.table.num_rows for sheet in sheets[:-1])]
    decimal_comma = any(sheet.decimal_comma for sheet in sheets)
    first = sheets[0].table
    if all(sheet.table.schema == first.schema for sheet in sheets):
        table = pa.concat_tables([sheet.table for sheet in sheets])
    else:
        columns = [_column(sheets, at, decimal_comma) for at in range(first.num_columns)]
        table = pa.table(columns, names=first.column_names)
    seams = [
        start + seam
        for start, sheet in zip(starts, sheets, strict=True)
        for seam in (0, *sheet.seams)
    ]
    return Sheet(
        path=path,
        headers=sheets[0].headers,
        table=table,
        locate=partial(_locate, starts, [sheet.placer for sheet in sheets]),
        locates_files=True,
        seams=seams[1:],
        decimal_comma=decimal_comma,
        is_text=sheets[0].is_text,
    )


def _locate(starts: Sequence[int], placers: Sequence[Callable[[int], str]], row: int) -> str:
    at = bisect_right(starts, row) - 1
    return placers[at](row - starts[at])


def _column(sheets: Sequence[Sheet], at: int, decimal_comma: bool) -> Any:
    """The column in a type that holds every sheet's cells."""
    columns = [_plain(sheet.table.column(at)) for sheet in sheets]
    if sheets[0].is_text and len({column.type for column in columns}) > 1:
        columns = [_as_written(column, decimal_comma) for column in columns]
    common, chunks = pa.null(), []
    try:
        for sheet, column in zip(sheets, columns, strict=True):  # noqa: B007
            schemas = [pa.schema([("", kind)]) for kind in (common, column.type)]
            common = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        for sheet, column in zip(sheets, columns, strict=True):  # noqa: B007
            chunks += column.cast(common).chunks
    except pa.ArrowException:
        problem = f"it holds {column.type}, but other rows hold {common}. Give it one type in all"
        raise sheet.error(0, at, problem) from None
    return pa.chunked_array(chunks, common)


def _plain(column: Any) -> Any:
    if column.null_count == len(column):
        # A program that met no value in a column had to make its type up.
        return pa.chunked_array([pa.nulls(len(column))])
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _as_written(column: Any, decimal_comma: bool) -> Any:
    """Cells that were parsed as numbers, as text again. The digits give back the same floats."""
    text = column.cast(pa.string()).fill_null("")
    needs_commas = decimal_comma and pa.types.is_floating(column.type)
    return pc.replace_substring(text, ".", ",") if needs_commas else text
