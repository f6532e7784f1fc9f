"""JSON Lines. Arrow parses them; Python's json module only explains what went wrong."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.json

from riskbound.errors import InputError
from riskbound.io.arrow_types import with_types
from riskbound.io.id_names import is_id
from riskbound.io.names import fold, repeated
from riskbound.io.options import ReadOptions
from riskbound.io.sheet import Sheet
from riskbound.io.stacking import stacked
from riskbound.io.text_files import NoRows, line_chunks, line_error, opened_text

_CHUNK_BYTES = 4 << 20
"""The text that is parsed at a time."""
_EXACT_BELOW = 2**53
"""From here on, several integers share one float."""
_TEXT = re.compile(rb'("(?:[^"\\\n]++|\\.)*+"?)[ \t]*+(:?)')
"""Text in quotes, and the colon that makes it a key. It never backtracks, so it is linear."""
_SAMPLED_LINES = 256
"""So many nearly always show it if one line in a hundred has a key of its own."""
_MOST_CELLS = 1 << 26
"""In one chunk. Lines that share their keys make fewer cells than they have bytes."""


class JsonLinesFile:
    """An object on each line. Its keys are the columns, and {"p": {"cat": 1}} has one, p.cat."""

    index_columns: Collection[int] = ()

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self._options = path, options
        first, _ = next(self._tables(), (None, None))
        if first is None:
            raise NoRows(f"{path} has no data: it needs a JSON object on each line")
        self._keys = first.column_names
        # Spark leaves out a key whose value is null, so the first rows may lack a label.
        if not {*options.label_headers} & {*self._keys} and options.skip_unlabelled:
            self._keys.append(options.label_headers[0])
        self.headers = [key.strip() for key in self._keys]

    def load(self, scores: Collection[int], *, other_numbers: Collection[int] = ()) -> Sheet:
        return stacked(list(self.blocks(scores)), self.path)

    def blocks(
        self, scores: Collection[int], *, other_numbers: Collection[int] = ()
    ) -> Iterator[Sheet]:
        start = 0
        for table, share in self._tables():
            locate = partial(_locate, self.path, start)
            columns = dict(zip(table.column_names, table.columns, strict=True))
            for key in columns.keys() - set(self._keys):
                first = columns[key].is_valid().to_pylist()
                if any(first) and self._options.needs_column(key):
                    raise InputError(
                        f"{self.path}, {locate(first.index(True))}: the key {key!r} is not in the "
                        "first lines. Give every line the same keys or, if it is not needed, name "
                        "the scores with --score-column"
                    )
            known = [columns.get(key, pa.nulls(len(table))) for key in self._keys]
            table = pa.table(known, names=self._keys)
            sheet = Sheet(
                path=self.path, headers=self.headers, table=table, locate=locate, share_read=share
            )
            self._check_ids_are_exact(sheet)
            yield sheet
            start += len(table)

    def _check_ids_are_exact(self, sheet: Sheet) -> None:
        """Arrow reads a column as floats if one of its integers does not fit 64 signed bits."""
        options = self._options
        roles = options.id_column, options.unit_header, options.group_column, options.class_column
        named = set(map(fold, filter(None, roles)))
        for at, header in enumerate(self.headers):
            cells = sheet.table.column(at)
            if pa.types.is_floating(cells.type) and (fold(header) in named or is_id(header)):
                is_rounded = abs(cells.to_numpy()) >= _EXACT_BELOW
                if is_rounded.any():
                    problem = "ids this large lose digits as numbers. Put every id in quotes"
                    raise sheet.error(int(is_rounded.argmax()), at, problem)

    def _tables(self) -> Iterator[tuple[Any, float]]:
        for chunk, share in line_chunks(self.path, _CHUNK_BYTES):
            if not chunk or chunk.isspace():
                continue
            _check_lines_share_keys(self.path, chunk)
            try:
                # Arrow may crash on a first line that is not an object.
                if not chunk.lstrip().startswith(b"{"):
                    raise pa.ArrowInvalid("a line is not an object")
                table = _parsed(chunk)
            except (pa.ArrowException, UnicodeDecodeError) as error:
                _check_lines(self.path)
                raise InputError(f"cannot read {self.path}: {error}") from error
            yield table, share


def _parsed(chunk: bytes) -> Any:
    def read(schema: Any) -> Any:
        return pyarrow.json.read_json(
            pa.BufferReader(chunk),
            pyarrow.json.ReadOptions(block_size=len(chunk) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema),
        )

    table = read(None)
    # Arrow takes "2024-05-01" for a time, which would come back as other text.
    as_written = with_types(table.schema, {pa.timestamp("s"): pa.string()})
    if as_written != table.schema:
        table = read(as_written)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    table.validate(full=True)
    if (twice := repeated(table.column_names)) is not None:
        raise pa.ArrowInvalid(f"two keys would both be the column {twice!r}")
    return table


def _check_lines_share_keys(path: Path, chunk: bytes) -> None:
    """Arrow gives every line a cell for every key, so keys that are ids would fill the memory."""
    lines = chunk.count(b"\n") + 1
    # Finding all the keys is slower than parsing, so a sample decides whether that is needed.
    if lines * chunk.count(b":") <= _MOST_CELLS or not _has_rare_keys(chunk):
        return
    keys = len(set(_keys_in(chunk)))
    if lines * keys > _MOST_CELLS:
        raise InputError(
            f"{path} has {keys:,} different keys within {lines:,} lines, and each key is a column. "
            "Give every line the same keys. If they name items, give each item a line of its "
            "own, and use --unit-column"
        )


def _has_rare_keys(chunk: bytes) -> bool:
    """Whether, among some lines from all over the chunk, one has a key that no other has."""
    places = range(0, len(chunk), len(chunk) // _SAMPLED_LINES + 1)
    starts = {chunk.rfind(b"\n", 0, place) + 1 for place in places}
    ends = (chunk.find(b"\n", start) for start in starts)
    sample = (
        chunk[start : end if end >= 0 else None] for start, end in zip(starts, ends, strict=True)
    )
    times_seen = Counter(key for line in sample for key in set(_keys_in(line)))
    return 1 in times_seen.values()


def _keys_in(text: bytes) -> list[bytes]:
    return [key for key, colon in _TEXT.findall(text) if colon]


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with opened_text(path) as file:
        yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())


def _locate(path: Path, start: int, row: int) -> str:
    found = next(islice(_lines(path), start + row, None), None)
    return f"row {start + row + 1}" if found is None else f"line {found[0]}"


def _refuse(word: str) -> None:
    raise ValueError(f"JSON has no {word}")


def _check_lines(path: Path) -> None:
    kinds: dict[str, str] = {}
    names = {str: "text", list: "a list", dict: "an object", bool: "true or false"}
    for number, line in _lines(path):
        try:
            record = json.loads(line, parse_constant=_refuse)
        except (ValueError, RecursionError) as error:
            problem = f"this is not one whole, valid JSON object ({getattr(error, 'msg', error)})"
            raise line_error(path, number, problem) from None
        if not isinstance(record, dict):
            raise line_error(path, number, "each line must be a JSON object, in { and }")
        for key, value in record.items():
            kind = names.get(type(value), "a number")
            if value is not None and kinds.setdefault(key, kind) != kind:
                problem = f"{key!r} is {kind} here, but {kinds[key]} on earlier lines"
                raise line_error(path, number, problem)
