"""The lines of a TREC run or of qrels, as a query, a document and a number for each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from riskbound.errors import InputError
from riskbound.io.names import quoted
from riskbound.io.text_files import line_error, opened_text
from riskbound.support.arrays import Array, Floats, Indices
from riskbound.support.ragged import rows_of_each_code

_CHARACTERS_AT_ONCE = 1 << 18
"""A block of lines stays in the cache, and is soon searched line by line if it holds a fault."""

_LINES_FOR_A_FORM = 100
"""So many of a file's first lines tell a ranking from qrels."""


class LineFormat(NamedTuple):
    """One kind of file: its fields in TREC's own form. Each also has a short form of three."""

    name: str
    fields: tuple[str, ...]
    value: str
    """The field that holds the number."""
    value_headers: tuple[str, ...]
    """What a header may call that field."""

    @property
    def short_fields(self) -> tuple[str, ...]:
        return ("query", "document", self.value)


RUN = LineFormat(
    name="a run",
    fields=("query", "Q0", "document", "rank", "score", "tag"),
    value="score",
    value_headers=("score", "rank"),
)
_RANKING_FIELDS = ("query", "document", "rank", "score")
"""The form in which ColBERT writes a run. It has as many fields as qrels have."""

QRELS = LineFormat(
    name="qrels",
    fields=("query", "iteration", "document", "relevance"),
    value="relevance",
    value_headers=("score", "relevance", "rel", "label"),
)


@dataclass(frozen=True, kw_only=True)
class TrecLines:
    """A file's lines as columns, without its header and its blank lines."""

    path: Path
    rows_of: Mapping[str, Indices]
    """The rows of each query, in the file's order."""
    documents: Array
    values: Floats
    line_numbers: Indices
    is_short: bool
    value_header: str | None

    def error(self, row: int, problem: str) -> InputError:
        return line_error(self.path, int(self.line_numbers[row]), problem)


def read_lines(path: Path, kind: LineFormat) -> TrecLines:
    code_of: dict[str, int] = defaultdict(count().__next__)
    fields: tuple[str, ...] = ()
    value_header = None
    tables, line_numbers = [], []
    with opened_text(path) as file:
        for lines, numbers in _blocks(file):
            if not fields:
                fields = _fields_of(lines, int(numbers[0]), path, kind)
                word = lines[0].split()[fields.index(kind.value)].lower()
                if word in kind.value_headers:
                    value_header, lines, numbers = word, lines[1:], numbers[1:]
            if lines:
                tables.append(_parse_block(lines, numbers, path, fields, kind, code_of))
                line_numbers.append(numbers)
    if not tables:
        raise InputError(f"{path} is empty")

    def column(name: str) -> Array:
        return np.concatenate([table[name] for table in tables])

    return TrecLines(
        path=path,
        rows_of=dict(zip(code_of, rows_of_each_code(column("query"), len(code_of)), strict=True)),
        documents=column("document"),
        values=column(kind.value),
        line_numbers=np.concatenate(line_numbers),
        is_short=fields == kind.short_fields,
        value_header=value_header,
    )


def _blocks(file: TextIO) -> Iterator[tuple[list[str], Indices]]:
    """The lines that are not blank, many at a time, with their numbers."""
    first = 1
    while lines := file.readlines(_CHARACTERS_AT_ONCE):
        numbers = np.arange(first, first + len(lines))
        first += len(lines)
        if any(map(str.isspace, lines)):
            numbers = numbers[[not line.isspace() for line in lines]]
            lines = [line for line in lines if not line.isspace()]
        if lines:
            yield lines, numbers


def _fields_of(lines: list[str], number: int, path: Path, kind: LineFormat) -> tuple[str, ...]:
    """The form of the whole file, going by its first lines."""
    line, found = lines[0], len(lines[0].split())
    if found == len(_RANKING_FIELDS):
        rows = [words for words in map(str.split, lines[:_LINES_FOR_A_FORM]) if len(words) == found]
        if kind is RUN and _may_be_ranking(rows):
            return _RANKING_FIELDS
        # Some qrels number their lines in the second field, but then their grades are whole.
        if _may_be_ranking(rows) and any(value.partition(".")[2].strip("0") for *_, value in rows):
            problem = f"the file looks like a run ({' '.join(_RANKING_FIELDS)}), and not like qrels"
            raise line_error(path, number, problem)
    for fields in (kind.fields, kind.short_fields):
        if found == len(fields):
            return fields
    problem = _wrong_fields(line, kind.fields)
    other = QRELS if kind is RUN else RUN
    if found == len(other.fields):
        problem += f". The file looks like {other.name}: give the run first, and then the qrels"
    raise line_error(path, number, problem)


def _may_be_ranking(rows: list[list[str]]) -> bool:
    """Whether the second field tells a query's documents apart, and the third ranks them."""
    if rows[0][2].lower() == "rank":
        return True
    are_iterations = {second for _, second, _, _ in rows} <= {"0", "Q0"}
    are_distinct = len({(query, second) for query, second, _, _ in rows}) == len(rows)
    return are_distinct and not are_iterations and all(rank.isdecimal() for _, _, rank, _ in rows)


def _wrong_fields(line: str, fields: tuple[str, ...]) -> str:
    return (
        f"expected {len(fields)} fields between spaces or tabs ({' '.join(fields)}), but found "
        f"{len(line.split())} in {quoted(line.strip())}"
    )


def _parse_block(
    lines: list[str],
    numbers: Indices,
    path: Path,
    fields: tuple[str, ...],
    kind: LineFormat,
    code_of: Mapping[str, int],
) -> Array:
    """The lines as records, with each query replaced by its code."""
    types: dict[str, Any] = {"query": np.int64, "document": object, kind.value: np.float64}
    # The fields that nobody reads are cut to one character, which costs next to nothing.
    dtype = np.dtype([(name, types.get(name, "U1")) for name in fields])

    def parse(part: list[str]) -> Array:
        # There are no comments, as the ids of passages often hold a "#".
        converters: Any = {0: code_of.__getitem__}
        table = np.loadtxt(part, dtype, comments=None, converters=converters, ndmin=1)
        if np.isnan(table[kind.value]).any():
            raise ValueError
        return table

    try:
        return parse(lines)
    except ValueError:
        # NumPy tells the place of a fault only in prose, so each line is tried alone.
        for line, number in zip(lines, numbers.tolist(), strict=True):
            try:
                parse([line])
            except ValueError:
                raise line_error(path, number, _fault_in(line, fields, kind)) from None
        raise


def _fault_in(line: str, fields: tuple[str, ...], kind: LineFormat) -> str:
    words = line.split()
    if len(words) != len(fields):
        return _wrong_fields(line, fields)
    return f"the {kind.value} {quoted(words[fields.index(kind.value)])} is not a number"
