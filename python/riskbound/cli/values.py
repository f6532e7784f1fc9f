"""Values typed on the command line: literals, lists, and `@` for an array or a file."""

import csv
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from riskbound.errors import InputError
from riskbound.io import FileData
from riskbound.io.numpy_files import Archive, read_npy
from riskbound.support.names import listed

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def scalar(text: str) -> Any:
    """A number, a boolean or None if the text spells one, or else the text."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return _WORDS.get(text.strip().lower(), text)


def value(text: str, data: FileData | None = None, *, as_text: bool = False) -> Any:
    """What `text` stands for. With `as_text`, the items of a plain list stay text."""
    if text.startswith("@"):
        return _referenced(text[1:], data, as_text=as_text)
    if text.startswith(("[", "{", '"')):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{text!r:.80} starts like JSON, but is not: {error}") from None
    items = [item.strip() for item in text.split(",")]
    items = items if as_text else list(map(scalar, items))
    return items if len(items) > 1 else items[0]


def _referenced(name: str, data: FileData | None, *, as_text: bool) -> Any:
    if data is not None and name in data.arrays:
        return _in_memory(data.arrays[name])
    if data is not None and name == "class_names" and data.classes:
        return list(data.classes)
    path, array = _file_and_array(name)
    # Unlike `Path.is_file`, this does not raise for a name that is too long.
    if not os.path.isfile(path):  # noqa: PTH113
        message = f"{path} is not a file"
        if data is not None and data.arrays:
            message += f", nor an array of the input ({listed(list(data.arrays))})"
        raise InputError(message)
    match path.suffix.lower():
        case ".npz":
            archive = Archive(path)
            if array is None and len(archive) != 1:
                raise InputError(
                    f"{path} holds {listed(list(archive))}: name one, as in @{path}:NAME"
                )
            return _in_memory(archive[archive.name_of([array or ""], or_only=array is None)])
        case ".npy":
            return _in_memory(read_npy(path))
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == ".json":
            return json.loads(text)
        return _cells(path, text, as_text=as_text)
    except (ValueError, RecursionError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _in_memory(array: Any) -> Any:
    array = np.strings.decode(array) if array.dtype.kind == "S" else np.array(array)
    return array if array.ndim else array.item()


def _cells(path: Path, text: str, *, as_text: bool) -> list[Any]:
    """One item a line; in CSV and TSV, a row, and a lone row or column is a flat list."""
    lines = text.splitlines()
    separator = {".csv": ",", ".tsv": "\t"}.get(path.suffix.lower())
    parsed = csv.reader(lines, delimiter=separator) if separator else ([line] for line in lines)
    rows = [cells for row in parsed if any(cells := [cell.strip() for cell in row])]
    numbers = [[scalar(cell) for cell in row] for row in rows]
    if not as_text and all(type(cell) in (int, float) for row in numbers for cell in row):
        rows = numbers
    is_flat = len(rows) == 1 or all(len(row) == 1 for row in rows)
    return [cell for row in rows for cell in row] if is_flat else rows


def files_named(texts: list[str]) -> list[Path]:
    """The files that these values may refer to."""
    return [_file_and_array(text[1:])[0] for text in texts if text.startswith("@")]


def _file_and_array(name: str) -> tuple[Path, str | None]:
    """Split "other.npz:costs" into the file and its array. Any other name is just a file."""
    stem, separator, array = name.rpartition(".npz:")
    return (Path(f"{stem}.npz"), array) if separator else (Path(name), None)
