"""The one way in: choosing a reader for each path."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from riskbound.errors import InputError, require
from riskbound.io.class_order import in_expected_order, in_expected_spelling
from riskbound.io.file_data import FileData
from riskbound.io.folders import read_folders
from riskbound.io.numpy_files import Archive, read_npy, read_npz
from riskbound.io.options import TABLES, ReadOptions
from riskbound.support.arrays import Array

_SUFFIXES = (".npy", ".npz", *TABLES)


def read_files(path: Path, label_path: Path | None, options: ReadOptions) -> FileData:
    """The examples at `path`, with raw labels from there or from `label_path`."""
    if not options.with_labels:
        label_path = None
    if label_path is not None:
        options = replace(options, with_labels=False)
    try:
        return _read(path, label_path, options)
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename or path}: {error.strerror or error}"
        ) from error


def _read(path: Path, label_path: Path | None, options: ReadOptions) -> FileData:
    kind = _format(path)
    if label_path is not None and (kind == "folder") != (_format(label_path) == "folder"):
        raise InputError(f"{path} and {label_path} must both be folders, or both be files")
    if kind in ("folder", ".npy"):
        _check_only_scores_are_wanted(path, options)
    if kind == "folder":
        return replace(read_folders(path, label_path), classes=options.classes)

    data = _read_file(path, kind, options)
    if data.classes is None and data.score_columns is None:
        data = replace(data, classes=options.classes)
    count = _count(data.scores, f"the scores in {path}")
    if kind == ".npz":
        data = in_expected_spelling(path, data, options)
    if label_path is not None:
        data = replace(data, labels=_read_labels(label_path, options, data))
    for name, origin in (("labels", label_path or path), ("groups", path), ("ids", path)):
        values = getattr(data, name)
        if values is not None and _count(values, f"the {name} in {origin}") != count:
            raise InputError(
                f"{origin} has {name} for {len(values):,} examples, "
                f"but {path} has scores for {count:,}"
            )
    return in_expected_order(path, data, options) if kind == ".npz" else data


def _check_only_scores_are_wanted(path: Path, options: ReadOptions) -> None:
    if options.with_labels:
        raise InputError(f"{path} holds scores only: give the labels with --labels")
    if options.id_column or options.group_column or options.score_columns:
        raise InputError(
            f"{path} has no named columns: --id-column, --group-column and --score-column "
            "need a table or an .npz"
        )


def _format(path: Path) -> str:
    """The suffix in lower case, or "folder"."""
    if path.is_dir():
        return "folder"
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_file():
        raise InputError(f"{path} is not a regular file: save its contents to one first")
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"cannot tell how to read {path}. Give a file that ends in {', '.join(_SUFFIXES)}, "
            "or a folder of score maps"
        )
    return path.suffix.lower()


def _count(values: Array | Sequence[Array], what: str) -> int:
    if isinstance(values, np.ndarray) and values.ndim == 0:
        raise InputError(f"{what} are a single value, with no axis of examples")
    return len(values)


def _read_file(path: Path, kind: str, options: ReadOptions) -> FileData:
    if kind == ".npy":
        return FileData(read_npy(path))
    if kind == ".npz":
        return read_npz(path, options)
    require("pyarrow", extra="tables")
    from riskbound.io.tables import read_table

    return read_table(path, options)


def _read_labels(path: Path, options: ReadOptions, scores: FileData) -> Array:
    kind = _format(path)
    if kind == ".npy":
        return read_npy(path)
    if kind == ".npz":
        return Archive(path).pick(*options.label_arrays, or_only=options.label_column is None)
    require("pyarrow", extra="tables")
    from riskbound.io.tables import read_label_table

    return read_label_table(path, options, scores)
