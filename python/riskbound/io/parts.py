"""Finding the parts of a log: the tables in folders, in globs and in lists of files.

`pyarrow.dataset` also walks folders, but it imports pandas, and has no globs, no natural order of
names, and no way to keep every partition key as text.
"""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote

from riskbound.errors import InputError
from riskbound.io.text_files import format_suffix, is_gzipped

DELIMITED = (".csv", ".tsv")
JSON_LINES = (".jsonl", ".ndjson")
FEATHER = (".feather", ".arrow", ".ipc")
PARQUET = (".parquet", ".pq", ".parq")
WORKBOOKS = (".xlsx",)
TABLE_SUFFIXES = (*DELIMITED, *JSON_LINES, *PARQUET, *FEATHER, *WORKBOOKS)

NOTES = (".txt", ".md")
"""What people keep beside their data."""
CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
"""What Windows and macOS leave in a folder unasked."""

_FILES_LOOKED_AT = 1000
"""A folder of maps or a Zarr store may hold millions."""
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
"""How Spark, Dask and Arrow name the folder of the rows whose key is null."""
_HISTORIES = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
"""Such a table keeps the files of its earlier versions, and only its history tells them apart."""
_JOB_FOLDERS = frozenset({"_temporary", *_HISTORIES})
"""The tables in these are unfinished or second attempts, or hold no examples."""


def table_suffix(path: Path) -> str | None:
    """Which kind of table a file's name says that it is, if any."""
    suffix = format_suffix(path)
    # Spark and DuckDB call their JSON Lines .json, which is otherwise COCO's suffix.
    if suffix == ".json" and re.match(r"part-|data_[0-9]+\.", path.name):
        return ".jsonl"
    if re.fullmatch(r"[0-9]+\.part", path.name):
        return ".csv"  # Dask names the CSV files of a folder in this way.
    known = (*DELIMITED, *JSON_LINES) if is_gzipped(path) else TABLE_SUFFIXES
    return suffix if suffix in known else None


def is_pattern(path: Path) -> bool:
    """Whether this is a glob that no shell has expanded. A file's own name is never one."""
    return any(mark in str(path) for mark in "*?[") and not path.exists()


def is_table(path: Path) -> bool:
    """Whether this is a table, a glob, or a folder that has more tables than score maps."""
    if not path.is_dir():
        return is_pattern(path) or table_suffix(path) is not None
    tables, others = tables_and_others(path)
    # A CSV file may be a note beside the score maps, but nothing in a partition is.
    could_be_notes = all(
        table.suffix.lower() in DELIMITED and not partition_keys(table.relative_to(path))
        for table in tables
    )
    if not could_be_notes:
        return len(tables) >= len(others)
    # A note that goes with one map has that map's name.
    stems = {other.with_suffix("") for other in others}
    return sum(table.with_suffix("") not in stems for table in tables) > len(others)


def tables_and_others(folder: Path) -> tuple[list[Path], list[Path]]:
    """Enough of a folder's files to tell what it holds. Notes are neither."""
    tables, others = [], []
    for file in islice(_files_in(folder), _FILES_LOOKED_AT):
        if table_suffix(file) is not None:
            tables.append(file)
        elif file.suffix.lower() not in (*NOTES, ".json"):
            others.append(file)
    return tables, others


def find_parts(given: Sequence[Path]) -> list[Path]:
    """The files in the order given, and those of a folder or a glob in the order of their names."""
    parts: dict[Path, Path] = {}
    found = [part for path in given for part in _parts_of(path)]
    _check_no_history(found)
    for part in found:
        if not part.is_file():
            problem = "is not a regular file" if part.exists() else "does not exist"
            raise InputError(f"{part} {problem}")
        if table_suffix(part) is None:
            raise InputError(
                f"{part} is not a table, so it cannot be a part of a log. Move it away, or name "
                f"the parts with a glob. A table ends in {', '.join(TABLE_SUFFIXES)}"
            )
        real = part.resolve()
        if real in parts:
            raise InputError(
                f"{part} is given twice, the first time as {parts[real]}, and its rows would "
                "count twice"
            )
        parts[real] = part
    return list(parts.values())


def partition_keys(part: Path) -> dict[str, str | None]:
    """The columns that folders such as day=2024-05-01 stand for. Their values are text."""
    pairs = (folder.split("=", 1) for folder in part.parent.parts if "=" in folder)
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, value in pairs}


def without_markers(given: Sequence[Path]) -> list[Path]:
    """The paths without what a shell adds to the parts when it expands logs/*."""
    if all(is_marker(path.name) for path in given):
        for path in given:
            if path.name in _JOB_FOLDERS:
                raise InputError(f"{path} is a job's own folder, and no finished part is beside it")
        return list(given)
    in_scratch = [not _JOB_FOLDERS.isdisjoint(path.parts) for path in given]
    kept = []
    for path, is_scratch in zip(given, in_scratch, strict=True):
        if is_scratch and not all(in_scratch):
            continue
        if is_marker(path.name) and path.exists():
            if not any(map(table_suffix, _files_in(path) if path.is_dir() else [path])):
                continue
            if path.name.startswith("_"):
                raise InputError(
                    f"{path} is named as a job's scratch files are. To leave it out, give its "
                    "folder, or put the glob in quotes. To read it, rename it"
                )
        kept.append(path)
    return kept or list(given)


def _check_no_history(parts: Sequence[Path]) -> None:
    """A table's history may lie above the folder that is given, or below it."""
    folders = {part.parent for part in parts}
    real = {each.resolve() for each in folders}
    real |= {part.resolve().parent for part in parts if part.is_symlink()}
    for folder in sorted({above for each in real for above in (each, *each.parents)}):
        for history, product in _HISTORIES.items():
            if (folder / history).is_dir():
                raise InputError(
                    f"{folder} is a {product} table, whose files hold deleted and replaced rows "
                    "too. Export its present version as plain Parquet, to another folder"
                )


def find_notes(given: Sequence[Path]) -> list[Path]:
    """The files that `find_parts` passes over as notes."""
    folders = (match for path in given for match in _matches(path) if match.is_dir())
    return sorted({file for folder in folders for file in _files_in(folder) if _is_note(file)})


def _parts_of(path: Path) -> list[Path]:
    # With **, a file is matched both by itself and through its folder.
    found = {part for match in _matches(path) for part in _parts_at(match)}
    if not found and is_pattern(path):
        raise InputError(f"no file matches {path}")
    return sorted(found, key=_natural_order)


def _matches(path: Path) -> list[Path]:
    """What a glob matches, without markers. Any other path stands for itself."""
    if not is_pattern(path):
        return [path]
    depth = next(at for at, name in enumerate(path.parts) if re.search(r"[*?[]", name))
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    return [match for match in matches if not any(map(is_marker, match.parts[depth:]))]


def _is_note(file: Path) -> bool:
    return file.suffix.lower() in NOTES


def _parts_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [file for file in _files_in(path) if not _is_note(file)]


def _files_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if not is_marker(name))
        yield from (Path(parent, name) for name in sorted(files) if not is_marker(name))


def is_marker(name: str) -> bool:
    """Whether this is _SUCCESS, a checksum, a job's scratch folder or the like, but no key."""
    is_hidden = name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)
    return is_hidden or name.lower() in CLUTTER


def _natural_order(path: Path) -> list[str | int]:
    """Dask numbers its parts without padding, and part.2 must come before part.10."""
    pieces = re.split(r"([0-9]+)", path.as_posix())
    return [*(int(piece) if at % 2 else piece for at, piece in enumerate(pieces)), -1, str(path)]
