"""Maps of classes, on which a miss rate means little until the background is named."""

import math
from collections.abc import Iterable, Sequence
from enum import Enum

import numpy as np

from riskbound.contracts import Loss
from riskbound.data.columns import Column
from riskbound.data.dataset import Dataset
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array
from riskbound.support.names import Name, coded
from riskbound.tasks.classes import LabelMap

_LOOKED_AT = 8
"""A mask is one-hot if so many of its first examples are."""

_FEWEST_PIXELS = 16
"""Fewer pixels than this can be one-hot by chance."""

_MOST_CHANNELS = 256
"""A longer axis is a side of the image."""

_LABELLED_SHARE = 0.2
"""A one-hot mask has a class at this share of its places at least. The rest may be padding."""

_DOMINANT_SHARE = 0.5
"""A class with more than this share of the labels can hide the misses of all the others."""

_FEW_CLASSES = 8
"""An axis that is no longer than this is more likely one of classes than a side of the image."""

_ROWS_LOOKED_AT = 4096


class Unstated(Enum):
    """The default of `background=`, where None means that no class is background."""

    UNSTATED = "unstated"

    def __repr__(self) -> str:
        return "..."


UNSTATED = Unstated.UNSTATED


def one_hot_axis(outputs: Column, labels: Column, ignore: Name | None) -> int | None:
    """The axis of the classes, first or last, if the labels are a one-hot mask for each pixel."""
    shape = outputs.shape
    if labels.shape != shape or len(shape) < 3:
        return None
    rows = range(min(shape[0], _LOOKED_AT))
    longest = min(_MOST_CHANNELS, len(rows) * math.prod(shape[1:]) // _FEWEST_PIXELS)
    axes = sorted({1, len(shape) - 1}, key=shape.__getitem__)
    for axis in (axis for axis in axes if 1 < shape[axis] <= longest):
        masks = (labels.take(range(row, row + 1)) for row in rows)
        counts = _class_counts(masks, axis, shape[axis], ignore)
        if counts is None:
            continue
        # A line that is traced across an image also has one pixel in each column.
        is_dominated = counts.max() > _DOMINANT_SHARE * counts.sum()
        if shape[axis] <= _FEW_CLASSES or is_dominated or _is_softmax(outputs, axis):
            return axis
    return None


def _class_counts(
    masks: Iterable[Array], axis: int, width: int, ignore: Name | None
) -> Array | None:
    """How often each class is true, or None if the masks are not one-hot along this axis."""
    counts, places = np.zeros(width, np.int64), 0
    for mask in masks:
        if mask.dtype.kind not in "biuf" or mask.shape[axis : axis + 1] != (width,):
            return None
        is_true = mask > 0 if ignore is None else (mask > 0) & (mask != ignore)
        if (
            np.count_nonzero(is_true) * width > mask.size
            or is_true.sum(axis=axis).max(initial=0) > 1
        ):
            return None
        counts += np.moveaxis(is_true, axis, -1).reshape(-1, width).sum(axis=0)
        places += mask.size // width
    is_enough = counts.sum() >= max(_LABELLED_SHARE * places, _FEWEST_PIXELS)
    return counts if is_enough else None


def _is_softmax(outputs: Column, axis: int) -> bool:
    first = arrays.to_numeric(outputs.take(range(1)), "outputs")
    return bool(np.allclose(first.sum(axis=axis, dtype=np.float64), 1, atol=0.01))


def require_background(losses: Sequence[Loss], dataset: Dataset, given_labels: Column) -> None:
    """Ask for the background, if a loss would count its pixels among those to be found."""
    needing = [loss for loss in losses if loss.needs_background]
    what = _why_a_map(dataset, given_labels) if needing else None
    if what is None:
        return
    loss = needing[0]
    fix = "Name that class, as in background=0"
    if dataset.schema.ndim == 2:
        fix += "; or use 'miscoverage', which counts every class"
    elif LabelMap.name not in loss.tasks:
        fix = "Pass only the objects' channel, of the outputs and of the masks"
    raise InputError(
        f"{what}, so {loss} would count the background among what must be found, and could be met "
        f"while most of each object is missed. {fix}; or pass background=None if there is no "
        "background, and every true label is to be found"
    )


def _why_a_map(dataset: Dataset, labels: Column) -> str | None:
    schema = dataset.schema
    if isinstance(schema.task, LabelMap):
        return "the labels give a class for each pixel or token"
    if schema.task.labels_are_elements and one_hot_axis(dataset.outputs, labels, schema.ignore):
        return "the masks look one-hot, with a class for each pixel or token"
    are_tokens = dataset.units is not None and schema.task.takes_background
    if are_tokens and (schema.width or 0) > 2 and len(labels.shape) == 1:
        codes = coded(labels.take(range(min(dataset.count, _ROWS_LOOKED_AT))), "labels").codes
        if np.bincount(codes).max() > _DOMINANT_SHARE * len(codes):
            return "most of the units' rows have one class, as a document's tokens do"
    return None
