"""The one way in: choosing a reader for each path."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from riskbound.errors import InputError, require
from riskbound.io.dataset import TABLES, Array, Dataset, LabelKind, Request
from riskbound.io.folders import read_folders
from riskbound.io.numpy_files import Archive, match_classes, read_npy, read_npz

_SUFFIXES = (".npy", ".npz", *TABLES)


def read(
    data: Path | None = None,
    *,
    scores: Path | None = None,
    labels: Path | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    group_column: str | None = None,
    score_columns: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    with_labels: bool = True,
    label_kind: LabelKind | None = None,
    binary_classes: Sequence[str] | None = None,
    ignore: str | None = None,
) -> Dataset:
    """Read examples from `data`, or from `scores` and `labels` kept apart.

    `classes` are the names that a certificate expects; the scores come back in that order.
    `label_kind` says what a table's labels are: exactly one class a row, any number of classes,
    or a real number. Without it, they are judged by their values. `binary_classes` are the words
    for false and true beside one column of scores. Where a table's label is `ignore`, the labels
    come back masked (`np.ma`).
    """
    source = data if data is not None else scores
    if source is None or (data is not None and scores is not None):
        raise InputError("give either a data file or --scores, and not both")
    source = Path(source)
    labels = Path(labels) if with_labels and labels is not None else None
    request = Request(
        label_column,
        id_column,
        group_column,
        tuple(score_columns or ()),
        None if classes is None else tuple(map(str, classes)),
        with_labels and labels is None,
        label_kind,
        None if binary_classes is None else tuple(map(str, binary_classes)),
        ignore,
    )
    try:
        return _read(source, labels, request)
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename or source}: {error.strerror or error}"
        ) from error


def _read(source: Path, labels: Path | None, request: Request) -> Dataset:
    kind = _format(source)
    if labels is not None and (kind == "folder") != (_format(labels) == "folder"):
        raise InputError(f"{source} and {labels} must both be folders, or both be files")
    if kind in ("folder", ".npy"):
        if request.with_labels:
            raise InputError(f"{source} holds scores only: give the labels with --labels")
        if request.id_column or request.group_column or request.score_columns:
            raise InputError(
                f"{source} has no named columns: --id-column, --group-column and --score-column "
                "need a table or an .npz"
            )
    if kind == "folder":
        return replace(read_folders(source, labels), classes=request.classes)

    dataset = _read_file(source, kind, request)
    if dataset.classes is None and dataset.score_columns is None:
        dataset = replace(dataset, classes=request.classes)
    count = _count(dataset.scores, f"the scores in {source}")
    if labels is not None:
        dataset = replace(dataset, labels=_read_labels(labels, request, dataset))
    for name, path in (("labels", labels or source), ("groups", source), ("ids", source)):
        values = getattr(dataset, name)
        if values is not None and _count(values, f"the {name} in {path}") != count:
            raise InputError(
                f"{path} has {name} for {len(values):,} examples, "
                f"but {source} has scores for {count:,}"
            )
    if kind == ".npz" and request.classes and dataset.classes not in (None, request.classes):
        from_table = labels is not None and _format(labels) in TABLES
        return match_classes(source, dataset, request, from_table=from_table)
    return dataset


def _format(path: Path) -> str:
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


def _read_file(path: Path, kind: str, request: Request) -> Dataset:
    if kind == ".npy":
        return Dataset(read_npy(path))
    if kind == ".npz":
        return read_npz(path, request)
    require("pyarrow", extra="tables")
    from riskbound.io.tables import read_table

    return read_table(path, request)


def _read_labels(path: Path, request: Request, scores: Dataset) -> Array:
    kind = _format(path)
    if kind not in (".npy", ".npz"):
        require("pyarrow", extra="tables")
        from riskbound.io.tables import read_label_table

        return read_label_table(path, request, scores)
    if kind == ".npy":
        return read_npy(path)
    return Archive(path).pick(*request.label_names[::-1], or_only=request.label_column is None)
