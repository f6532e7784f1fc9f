"""Matching the `class_names` of an .npz to the classes that the caller expects."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from riskbound.errors import InputError
from riskbound.io.converting import converted
from riskbound.io.file_data import FileData, names_at
from riskbound.io.names import Names, as_number
from riskbound.io.options import ReadOptions
from riskbound.support.arrays import Array
from riskbound.support.names import are_numbers, listed


def in_expected_spelling(path: Path, data: FileData, options: ReadOptions) -> FileData:
    """The data in the file's order, with each expected class spelled as the caller spells it."""
    if not options.classes or data.classes in (None, options.classes):
        return data
    classes = list(data.classes or ())
    positions = Names(classes).find_all(options.classes, what="class", where=path)
    for position, name in zip(positions, options.classes, strict=True):
        classes[position] = name
    return replace(data, classes=tuple(classes))


def in_expected_order(path: Path, data: FileData, options: ReadOptions) -> FileData:
    """The data with the expected classes alone, in their order. They are spelled alike by now."""
    stored, expected = data.classes, options.classes
    if not expected or stored is None or stored == expected:
        return data
    order = Names(stored).find_all(expected, what="class", where=path)
    scores: Any = data.scores
    if scores.ndim < 2 or scores.shape[-1] != len(stored):
        raise InputError(
            f"{path}: {len(stored)} class names do not fit the last axis of scores {scores.shape}"
        )
    if data.label_columns is not None:
        raise InputError(
            f"{path} has the class_names {listed(stored)}. With several label columns, they must "
            f"be in the order {listed(expected)}"
        )

    def in_order(array: Array) -> Array:
        return array[..., order]

    labels: Any = data.labels
    if labels is not None and labels.shape == scores.shape:
        labels = converted(labels, in_order)
    elif labels is not None and labels.dtype.kind in "biuf" and not are_numbers(stored):
        # An index would point to another class in the new order, but a name holds in any order.
        labels = np.asanyarray(labels)
        labels = _named(labels, path=path, stored=stored, order=order, options=options)
    extras = {
        name: extra[..., order] if extra.shape == scores.shape else extra
        for name, extra in data.extras.items()
    }
    scores = converted(scores, in_order)
    return replace(data, scores=scores, labels=labels, classes=expected, extras=extras)


def _named(
    labels: Array, *, path: Path, stored: tuple[str, ...], order: list[int], options: ReadOptions
) -> Array:
    indices, ignored = np.asarray(labels), np.zeros(labels.shape, np.bool_)
    if (number := as_number(str(options.ignore))) is not None:
        ignored = indices == number
    if (unknown := ~np.isin(indices, order) & ~ignored & ~np.ma.getmaskarray(labels)).any():
        raise InputError(
            f"{path}: the label {indices[unknown][0]} of example {np.argwhere(unknown)[0, 0]} "
            f"is not the index of an expected class ({listed(options.classes or ())})"
        )
    names = names_at(np.where(ignored, 0, indices).astype(np.intp), stored)
    names[ignored] = options.ignore
    return np.ma.masked_array(names, labels.mask) if np.ma.isMaskedArray(labels) else names
