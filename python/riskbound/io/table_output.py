"""Prediction sets as CSV, TSV or Parquet."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from riskbound.errors import InputError
from riskbound.io.names import NUMBER, repeated
from riskbound.support.arrays import Array


def write_table(
    file: BinaryIO,
    first: Array,
    rest: Iterable[Array],
    *,
    path: Path,
    columns: Sequence[str] | None,
    names: Sequence[str] | None,
    keys: Sequence[tuple[str, Sequence[str] | Array]],
) -> None:
    """Write the `first` chunk of sets and the `rest`, after `keys`: headers with their ids."""
    suffix = path.suffix.lower()
    as_text = suffix != ".parquet"
    headers = list(_headers(path, first, columns) if names is None else columns or ["set"])
    headers = [*(header for header, _ in keys), *headers]
    words = None if names is None else pa.array(names, pa.string())
    if (twice := repeated(headers)) is not None:
        raise InputError(f"cannot write {path}: two columns would be called {twice!r}")
    if as_text:
        headers = _defused(pa.array(headers)).to_pylist()

    def table(chunk: Array, start: int) -> Any:
        if words is None:
            arrays = _plain(chunk, as_text=as_text)
        else:
            arrays = [_named(chunk, words, as_text=as_text)]
        for _, ids in reversed(keys):
            cells = pa.array(ids[start : start + len(chunk)]).cast(pa.string())
            arrays.insert(0, _defused(cells) if as_text else cells)
        return pa.table(arrays, names=headers)

    schema = table(first[:0], 0).schema
    if as_text:
        options = pyarrow.csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ",")
        writer = pyarrow.csv.CSVWriter(file, schema, write_options=options)
    else:
        writer = pyarrow.parquet.ParquetWriter(file, schema, write_page_checksum=True)
    with writer:
        start = 0
        for chunk in chain([first], rest):
            writer.write_table(table(chunk, start))
            start += len(chunk)


def _plain(sets: Array, *, as_text: bool) -> list[Any]:
    if as_text:
        # Widened floats print with the digits that any reader needs to get the same value.
        sets = sets.astype({"b": np.uint8, "f": np.float64}.get(sets.dtype.kind, np.int64))
    return [pa.array(column) for column in np.ascontiguousarray(np.atleast_2d(sets.T))]


def _named(sets: Array, words: Any, *, as_text: bool) -> Any:
    if sets.ndim == 1:
        cells = words.take(pa.array(sets, mask=sets < 0))
    else:
        offsets = np.append(0, np.count_nonzero(sets, axis=1).cumsum())
        cells = pa.ListArray.from_arrays(offsets, words.take(np.nonzero(sets)[1]))
        cells = pc.binary_join(cells, ";") if as_text else cells
    # Empty text is written in quotation marks, so a row with no other cell is not a blank line.
    return _defused(cells.fill_null("")) if as_text else cells


def _headers(path: Path, sets: Array, columns: Sequence[str] | None) -> Sequence[str]:
    if sets.ndim > 2:
        raise InputError(
            f"cannot write {path}: each set has shape {sets.shape[1:]}, which does not fit a row "
            "of a table. Write a .npy file instead"
        )
    width = 1 if sets.ndim == 1 else sets.shape[1]
    if columns is not None:
        if len(columns) != width:
            raise InputError(f"cannot write {path}: {len(columns)} names for {width} columns")
        return [str(name) for name in columns]
    if sets.ndim == 1:
        return ["in_set"]
    if sets.dtype.kind == "f" and width == 2:
        return ["lower", "upper"]
    return [str(position) for position in range(width)]


def _defused(cells: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run, even inside quotation marks."""
    formula = pc.and_not(
        pc.match_substring_regex(cells, r"^(\s*[=+\-@]|[\t\r])"),
        pc.match_substring_regex(cells, f"^(?:{NUMBER.pattern})$"),
    )
    return pc.if_else(formula, pc.binary_join_element_wise("'", cells, ""), cells)
