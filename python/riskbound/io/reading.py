"""The one way in: choosing a reader for each path, and putting their columns together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from riskbound.errors import InputError, require
from riskbound.io import groups, ids
from riskbound.io.class_order import in_expected_order, in_expected_spelling
from riskbound.io.converting import converted
from riskbound.io.file_data import FileData, are_several_outputs
from riskbound.io.fixed_formats import check_options_suit_format, implied_format, read_fixed_format
from riskbound.io.folders import read_folders
from riskbound.io.hdf5_files import HDF5_SUFFIXES
from riskbound.io.label_clues import LabelClues
from riskbound.io.masks import binarised
from riskbound.io.names import repeated
from riskbound.io.numpy_files import LabelArray, holds_named_arrays, read_npy, read_npz
from riskbound.io.options import Format, Label, ReadOptions
from riskbound.io.parts import TABLE_SUFFIXES, is_pattern, is_table, table_suffix, tables_and_others
from riskbound.io.side_columns import SideColumns
from riskbound.io.side_data import check_count, count_of, read_column, with_side_data
from riskbound.io.volumes import VOLUME_SUFFIXES, is_volume, read_volumes
from riskbound.support.arrays import Array

_SUFFIXES = (".npy", ".npz", *HDF5_SUFFIXES, *VOLUME_SUFFIXES, *TABLE_SUFFIXES)
_TABLE = "table"


class _LabelFile(Protocol):
    """A file of labels that is kept apart from the scores."""

    def clues(self, score_headers: Sequence[str]) -> LabelClues: ...

    def read(self, scores: FileData) -> tuple[FileData, SideColumns | None]: ...


def read_files(path: Path, label_path: Path | None, options: ReadOptions) -> FileData:
    """The examples at `path`, with raw labels from there or from `label_path`."""
    if (twice := repeated(options.label_columns)) is not None:
        raise InputError(f"--label-column names {twice!r} twice")
    if options.has_several_labels:
        options = replace(options, label_kind="numbers")
    try:
        form = format_of(path, options.format)
        _check_options_suit_kind(path, label_path, options)
        check_options_suit_format(path, form, options)
        if form is not None:
            return read_fixed_format(path, label_path, form, options)
        kind = _format(path)
        # A file that is named twice is read once, so that its scores cannot be their own labels.
        is_same_file = kind != "folder" and label_path and _are_one(path, label_path)
        if is_same_file or not options.with_labels:
            label_path = None
        if any(is_volume(each) and each.is_file() for each in (path, label_path or path)):
            return read_volumes(path, label_path, options, example_axis=options.example_axis)
        _check_options_suit(path, label_path, options)
        if kind == "folder":
            return replace(read_folders(path, label_path, options), classes=options.classes)
        return _read_files(path, kind, label_path, options)
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename or path}: {error.strerror or error}"
        ) from error


def _are_one(first: Path, second: Path) -> bool:
    return first == second or (first.exists() and second.exists() and first.samefile(second))


def format_of(path: Path, named: Format | None) -> Format | None:
    """The format whose fields are fixed, if the file has one."""
    return named or (None if table_suffix(path) or is_pattern(path) else implied_format(path))


def _check_options_suit_kind(path: Path, label_path: Path | None, options: ReadOptions) -> None:
    reads_table = options.format is None and is_table(path)
    if options.more_paths and not reads_table:
        _format(path)
        raise InputError(
            f"only tables can be given as several files, and {path} is not read as one"
        )
    if options.class_column is not None and not reads_table:
        raise InputError(f"--class-column is for tables, and {path} is not read as one")
    if options.class_column is not None and label_path is not None:
        raise InputError("with --class-column, the labels are a column of the same table")
    if options.sheet_name is not None and not (
        reads_table or (label_path and is_table(label_path))
    ):
        raise InputError(f"--sheet is for .xlsx workbooks, and {path} is none")
    has_volume = is_volume(path) or is_volume(label_path or path)
    if options.example_axis is not None and not has_volume:
        raise InputError(f"--example-axis is for one NIfTI file, and {path} is none")
    if options.on_cluster and (not reads_table or label_path is not None):
        raise InputError("--scheduler is for tables that hold both the scores and the labels")


def _check_options_suit(path: Path, label_path: Path | None, options: ReadOptions) -> None:
    kind = _format(path)
    is_folder = kind == "folder"
    if options.has_several_labels and _format(label_path or path) in ("folder", ".npy"):
        raise InputError(f"{label_path or path} has no named columns for --label-column to name")
    if label_path is not None and is_folder != (_format(label_path) == "folder"):
        raise InputError(f"{path} and {label_path} must both be folders, or both be files")
    if kind in ("folder", ".npy") and options.with_labels and label_path is None:
        problem = f"{path} holds scores only: give the labels apart, with --labels"
        tables, others = tables_and_others(path) if is_folder else ([], [])
        if tables and others:
            problem += (
                f". If it is a log, move away what is no table, such as {others[0]}, or name the "
                "parts with a glob"
            )
        raise InputError(problem)
    if is_folder and options.unit_header:
        raise InputError(
            f"{path} is a folder, in which each file is one example, so --unit-column has no "
            "column to name. Stack each unit's maps in one .npy file, and likewise its masks"
        )
    has_no_columns = is_folder or (kind == ".npy" and label_path is None)
    if has_no_columns and options.extra_columns:
        raise InputError(
            f"{path} has no named columns, and the extra {options.extra_columns[0]!r} needs a "
            "table or an .npz"
        )
    if (has_no_columns and options.side_headers) or (
        kind in ("folder", ".npy") and options.score_columns
    ):
        raise InputError(
            f"{path} has no named columns: --id-column, --group-column, --unit-column, "
            "--weight-column and --score-column need a table or an .npz"
        )
    if not is_folder and (options.mask_name or options.skip_unpaired):
        raise InputError(f"--mask-name and --skip-unpaired are for folders, and {path} is a file")
    if is_table(label_path or path) and options.mask_threshold is not None:
        raise InputError("--mask-threshold is for arrays and images, and the labels are a table")
    if not is_table(label_path or path) and options.skip_unlabelled:
        raise InputError("--skip-unlabelled is for tables. In an array, use a label and --ignore")


def _format(path: Path) -> str:
    """The suffix of an array's file in lower case, "table" or "folder"."""
    if holds_named_arrays(path):
        return ".npz"
    if is_table(path) and (path.is_file() or path.is_dir() or is_pattern(path)):
        return _TABLE
    if path.is_dir():
        return "folder"
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_file():
        raise InputError(f"{path} is not a regular file: save its contents to one first")
    if path.suffix.lower() not in _SUFFIXES and not is_volume(path):
        raise InputError(
            f"cannot tell how to read {path}. Give a file that ends in {', '.join(_SUFFIXES)}, "
            "or a folder of tables or of score maps. For a TREC run, give --format trec"
        )
    return path.suffix.lower()


def _read_files(path: Path, kind: str, label_path: Path | None, options: ReadOptions) -> FileData:
    label_file = None if label_path is None else _open_labels(label_path, options)
    given = options
    score_options = options if label_file is None else replace(options, with_labels=False)
    score_side: SideColumns | None = None
    if kind == _TABLE:
        require("pyarrow", extra="tables")
        from riskbound.io.opening import open_table, streamed
        from riskbound.io.tables import read_table

        log, table = open_table(path, score_options)
        if label_file is None and (on_disk := streamed(log, table)) is not None:
            return on_disk
        data, score_side = read_table(table, None if label_file is None else label_file.clues)
        options = table.options if label_file is None else options
    elif kind == ".npz":
        data, score_side = read_npz(path, score_options)
    else:
        data = FileData(read_npy(path))
    if data.classes is None and data.score_columns is None:
        data = replace(data, classes=options.classes)
    count = count_of(data.scores, f"the scores in {path}")
    if kind == ".npz":
        data = in_expected_spelling(path, data, options)

    data, label_side = (data, None) if label_file is None else label_file.read(data)
    if are_several_outputs(data, options):
        # Scores that are called "high" and "low" have been put in order as if they were bounds.
        return _read_files(path, kind, label_path, replace(given, label_kind="numbers"))
    labels, rows = data.labels, None
    if score_side is not None and label_side is not None:
        rows = ids.label_rows(score_side, label_side, options)
    if labels is not None:
        check_count(labels, "labels", label_path or path, path, count)
        labels = labels if rows is None else np.asanyarray(labels)[rows]
        if options.mask_threshold is not None:
            threshold = options.mask_threshold
            labels = converted(
                labels, partial(_binarised, threshold, options.ignore, label_path or path)
            )
    sides = [side for side in (score_side, label_side) if side is not None]
    if options.checks_repeats:
        for side in sides:
            ids.check_ids_do_not_repeat(side, options)
    data = with_side_data(replace(data, labels=labels), sides, rows, options, path)
    if (id_column := options.id_column or options.unit_header) is not None:
        texts = read_column(
            sides, rows, path, count, id_column, "id", lambda side, at: side.text(at)
        )
        data = replace(data, ids=texts, id_column=id_column)
    if score_side is not None:
        kept = ids.worth_keeping(score_side, options)
        data = replace(data, other_ids={score_side.headers[at]: score_side.text(at) for at in kept})
    if data.groups is not None:
        groups.warn_of_lookalikes(data.groups, path)
    return in_expected_order(path, data, options) if kind == ".npz" else data


def _binarised(threshold: float, ignore: Label | None, path: Path, labels: Array) -> Array:
    return binarised(labels, threshold, ignore, path)


def _open_labels(path: Path, options: ReadOptions) -> _LabelFile:
    if not is_table(path):
        return LabelArray(path, options)
    require("pyarrow", extra="tables")
    from riskbound.io.label_table import LabelTable

    return LabelTable(path, options)
