"""A log: the parts of a folder, a glob or a list of files, read as one table."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from riskbound.errors import InputError
from riskbound.io.id_names import UNNAMED_INDEX
from riskbound.io.names import Names, fold, repeated
from riskbound.io.options import ReadOptions
from riskbound.io.parts import DELIMITED, WORKBOOKS, find_parts, partition_keys, table_suffix
from riskbound.io.passed_over import warn_of_lost_rows
from riskbound.io.sheet import Sheet
from riskbound.io.sources import BlockSource, open_source
from riskbound.io.stacking import stacked
from riskbound.io.text_files import LoneRow, NoRows


class Part(NamedTuple):
    """A file of a log, with its headers as they were when the log was opened."""

    path: Path
    size: int
    headers: tuple[str, ...]
    index_headers: frozenset[str]

    @property
    def columns(self) -> dict[str | int, int]:
        """Each column's position by its name. Those that have none count from 0."""
        blanks = iter(range(len(self.headers)))
        return {header or next(blanks): at for at, header in enumerate(self.headers)}


def bytes_on_disk(parts: Sequence[Part]) -> int:
    return sum(part.size for part in parts)


class Columns(NamedTuple):
    """The columns of a log. This is all that is needed to read a part, also on another machine."""

    stored: list[str | int]
    keys: list[str]
    """The partition keys, which come after the columns that the files store."""
    options: ReadOptions

    @property
    def headers(self) -> list[str]:
        return [*(name if isinstance(name, str) else "" for name in self.stored), *self.keys]

    def read(
        self, part: Part, scores: Collection[int], other_numbers: Collection[int], *, whole: bool
    ) -> Iterator[Sheet]:
        """The part's rows with the log's columns: `whole`, or else a block at a time."""
        source, columns = open_source(part.path, self.options), part.columns
        if tuple(source.headers) != part.headers:
            raise InputError(f"{part.path} has changed while it was being read")
        positions = [columns[name] for name in self.stored]
        scores, other_numbers = (
            [positions[at] for at in each if at < len(positions)]
            for each in (scores, other_numbers)
        )
        if isinstance(source, BlockSource) and not whole:
            sheets = source.blocks(scores, other_numbers=other_numbers)
        else:
            sheets = iter([source.load(scores, other_numbers=other_numbers)])
        headers, keys = self.headers, partition_keys(part.path)
        for sheet in sheets:
            if not (rows := sheet.table.num_rows):
                continue
            values = [(keys[key] or "") if sheet.is_text else keys[key] for key in self.keys]
            cells = [sheet.table.column(at) for at in positions]
            cells += [pa.repeat(pa.scalar(value, pa.string()), rows) for value in values]
            yield replace(sheet, headers=headers, table=pa.table(cells, names=headers))


class Log:
    """Parts whose columns are matched by name. A single file is a log of one part."""

    def __init__(self, given: Sequence[Path], options: ReadOptions) -> None:
        self.path, paths = given[0], find_parts(given)
        is_one_file = paths == [self.path]
        self.parts = [_opened(self.path, options)] if is_one_file else _opened_parts(paths, options)
        if not self.parts:
            raise InputError(f"{self.path} has no rows: every part is empty")
        _check_one_kind(self.parts)
        self.parts = self._without_empty_misfits(options)
        stored = _stored_columns(self.parts, options)
        self.columns = Columns(stored, _key_columns(self.parts, stored, options), options)
        self.headers = self.columns.headers
        if not is_one_file:
            warn_of_lost_rows(given, paths, self.parts[0].headers)
        unscored = set(self.columns.keys).union(*(part.index_headers for part in self.parts))
        self.index_columns = {at for at, header in enumerate(self.headers) if header in unscored}

    def load(self, scores: Collection[int], *, other_numbers: Collection[int] = ()) -> Sheet:
        sheets = [
            sheet
            for part in self.parts
            for sheet in self.columns.read(part, scores, other_numbers, whole=True)
        ]
        if not sheets:
            raise InputError(f"{self.path} has no rows")
        return (
            sheets[0]
            if sheets[0].path == self.path and len(sheets) == 1
            else stacked(sheets, self.path)
        )

    def _without_empty_misfits(self, options: ReadOptions) -> list[Part]:
        """A part with no rows may have any columns, or lie outside the partitions."""
        forms = {(part.headers, *partition_keys(part.path)) for part in self.parts}
        if len(forms) == 1:
            return self.parts
        return [part for part in self.parts if _has_rows(part, options)] or self.parts[:1]


def _opened_parts(paths: Sequence[Path], options: ReadOptions) -> list[Part]:
    """The parts, without the files that are blank or hold only the header of another."""
    parts, lone_rows = [], {}
    for path in paths:
        try:
            if path.stat().st_size:
                parts.append(_opened(path, options))
        except LoneRow as error:
            lone_rows[path] = error.splits
        except NoRows:
            continue
    known = {_names_in(part.headers) for part in parts}
    for path, splits in lone_rows.items():
        if known and known.isdisjoint(map(_names_in, splits)):
            raise InputError(
                f"{path} has only one line, which is not the header of the other parts. It may "
                "be truncated or damaged: write it again, or remove it if it never had rows"
            )
    return parts


def _names_in(headers: Sequence[str]) -> frozenset[str]:
    return frozenset(header.strip() for header in headers) - {""}


def _opened(path: Path, options: ReadOptions) -> Part:
    size = path.stat().st_size
    source = open_source(path, options)
    if (twice := repeated(filter(None, source.headers))) is not None:
        raise InputError(f"{path} has two columns called {twice!r}: rename or remove one")
    index = frozenset(source.headers[at] for at in source.index_columns)
    return Part(path, size, tuple(source.headers), index)


def _has_rows(part: Part, options: ReadOptions) -> bool:
    own = Columns(list(part.columns), [], options)
    return next(own.read(part, (), (), whole=False), None) is not None


def _check_one_kind(parts: Sequence[Part]) -> None:
    """An empty cell of text is a list of no classes, where a null is a missing label."""
    kinds = {table_suffix(part.path) in (*DELIMITED, *WORKBOOKS): part.path for part in parts}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True]} has cells of text and {kinds[False]} has typed columns, so they cannot "
            "be parts of one log. Convert one, or name the parts with a glob"
        )


def _stored_columns(parts: Sequence[Part], options: ReadOptions) -> list[str | int]:
    """The columns that every part has. Any other must be one that makes no difference."""
    forms = list({part.headers: part for part in reversed(parts)}.values())
    holders = {name: part for part in forms for name in part.columns}
    common = set(holders).intersection(*(part.columns for part in forms))
    for name, holder in holders.items():
        if name in common or not isinstance(name, str):
            continue
        # pandas stores an index that has no name only if it is not a plain range.
        if name in holder.index_headers and UNNAMED_INDEX.fullmatch(fold(name)):
            continue
        if options.needs_column(name):
            lacking = next(part for part in parts if name not in part.headers)
            advice = "Every part needs it"
            if not options.names_scores:
                advice += ", unless it has no role and the scores are named with --score-column"
            raise InputError(
                f"{lacking.path} has no column {name!r}, which {holder.path} has. {advice}"
            )
    return [name for name in parts[0].columns if name in common]


def _key_columns(
    parts: Sequence[Part], stored: Sequence[str | int], options: ReadOptions
) -> list[str]:
    """The partition keys that are asked for, or that tell parts apart."""
    keys = [partition_keys(part.path) for part in parts]
    in_files = Names([str(name) for name in stored])
    asked = Names([*options.label_headers, *options.side_headers])
    kept = []
    for key in dict.fromkeys(key for each in keys for key in each if in_files.find(key) is None):
        lacking = [part for part, each in zip(parts, keys, strict=True) if key not in each]
        is_asked_for = asked.find(key) is not None
        if lacking and is_asked_for:
            raise InputError(f"{lacking[0].path} is in no folder {key}=…, as other parts are")
        if not lacking and (is_asked_for or len({each[key] for each in keys}) > 1):
            kept.append(key)
    return kept
