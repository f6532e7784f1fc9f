"""Reading for callers that know classes by position: class names come back as indices."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from riskbound.errors import InputError
from riskbound.io.converting import converted
from riskbound.io.file_data import FileData, are_names
from riskbound.io.names import as_number, as_texts
from riskbound.io.options import Label, LabelKind, ReadOptions
from riskbound.io.parts import is_table
from riskbound.io.reading import read_files
from riskbound.support.arrays import Array
from riskbound.tasks.labels import IGNORED_CLASS, as_indices


def read(
    data: Path | None = None,
    *,
    scores: Path | None = None,
    labels: Path | None = None,
    label_column: str | Sequence[str] | None = None,
    id_column: str | None = None,
    group_column: str | None = None,
    score_columns: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    with_labels: bool = True,
    label_kind: LabelKind | None = None,
    binary_classes: Sequence[str] | None = None,
    ignore: str | None = None,
    unit_column: str | None = None,
    weight_column: str | None = None,
    extra_columns: Sequence[str] | None = None,
    skip_unlabelled: bool = False,
    mask_threshold: float | None = None,
    mask_name: str | None = None,
    skip_unpaired: bool = False,
) -> FileData:
    """Read examples from `data`, or from `scores` and `labels` kept apart.

    `classes` are the names that a certificate expects; the scores come back in that order.
    `label_kind` says what a table's labels are: exactly one class a row, any number of classes,
    or a real number. Without it, they are judged by their values. `binary_classes` are the words
    for false and true beside one column of scores. Where a table's label is `ignore`, the labels
    come back masked (`np.ma`), as they do where it is missing, with `skip_unlabelled`.

    Rows that share a value in `unit_column` are one example; "none" says that no rows do. A mask is
    true from `mask_threshold` up. In folders, `mask_name` says what each map's mask is called, such
    as "{}_mask", and `skip_unpaired` leaves out the files that have no partner.

    Several names as `label_column` give a matrix of numbers, such as a cascade's two qualities.
    `weight_column` and `extra_columns` are never scores, and come back as `weights` and `extras`.
    """
    path = Path(scores_path(data, scores))
    label_path = None if labels is None else Path(labels)
    options = ReadOptions(
        label_columns=(label_column,)
        if isinstance(label_column, str)
        else tuple(label_column or ()),
        id_column=id_column,
        group_column=group_column,
        score_columns=tuple(score_columns or ()),
        classes=as_texts(classes),
        with_labels=with_labels,
        label_kind=label_kind,
        binary_classes=as_texts(binary_classes),
        ignore=ignore,
        unit_column=unit_column,
        weight_column=weight_column,
        extra_columns=tuple(extra_columns or ()),
        skip_unlabelled=skip_unlabelled,
        mask_threshold=mask_threshold,
        mask_name=mask_name,
        skip_unpaired=skip_unpaired,
    )
    number = as_number(ignore or "")
    if not is_table(label_path or path) and number is not None and number.is_integer():
        # An array's labels are never masked: they keep the number that marks them.
        options = replace(options, ignore=int(number))
    found = read_files(path, label_path, options)
    return with_indices(found, ignore=options.ignore, binary_classes=options.binary_classes)


def scores_path(data: Path | None, scores: Path | None) -> Path:
    """Whichever of the two is given."""
    path = data if data is not None else scores
    if path is None or (data is not None and scores is not None):
        raise InputError("give either a data file or --scores, and not both")
    return path


def with_indices(
    data: FileData, *, ignore: Label | None, binary_classes: Sequence[str] | None = None
) -> FileData:
    """The data with an index for each class name, or a boolean if there is one score column."""
    if getattr(data.labels, "dtype", None) == np.dtype(object) and hasattr(data.labels, "chunks"):
        bare = replace(data, labels=None)

        def indexed(names: Array) -> Array:
            return np.asarray(with_indices(replace(bare, labels=names), ignore=ignore).labels)

        return replace(data, labels=converted(data.labels, indexed))
    if not isinstance(data.labels, np.ndarray) or not are_names(data.labels):
        return data
    classes = data.classes or binary_classes or ()
    indices = as_indices(np.asarray(data.labels), len(classes), classes, ignore)
    labels = indices if data.classes else indices == 1
    if isinstance(ignore, int | float):
        labels = np.where(indices == IGNORED_CLASS, ignore, labels) if data.classes else labels
    if np.ma.isMaskedArray(data.labels):
        labels = np.ma.masked_array(labels, np.ma.getmaskarray(data.labels))
    return replace(data, labels=labels)
