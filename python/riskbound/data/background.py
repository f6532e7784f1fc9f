"""Maps of classes, on which a miss rate means little until the background is named."""

import math
from collections.abc import Sequence
from enum import Enum

import numpy as np

from riskbound.contracts import Loss, Schema
from riskbound.data.columns import Column
from riskbound.errors import InputError
from riskbound.support.arrays import Array
from riskbound.support.names import Name
from riskbound.tasks.classes import LabelMap

_LOOKED_AT = 8
"""A mask is one-hot if so many of its first examples are."""

_FEWEST_PIXELS = 16
"""Fewer pixels than this can be one-hot by chance."""

_MOST_CHANNELS = 256
"""A longer axis is a side of the image."""

_LABELLED_SHARE = 0.9
"""A one-hot mask has a class at this share of its pixels at least. The rest may have none."""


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
    axes = [axis for axis in (1, len(shape) - 1) if 1 < shape[axis] <= longest]
    for row in rows:
        if axes:
            mask = labels.take(range(row, row + 1))
            axes = [axis for axis in axes if _is_one_hot(mask, axis, ignore)]
    return min(axes, key=shape.__getitem__, default=None)


def _is_one_hot(mask: Array, axis: int, ignore: Name | None) -> bool:
    if mask.dtype.kind not in "biuf" or mask.ndim <= axis:
        return False
    is_true = mask > 0 if ignore is None else (mask > 0) & (mask != ignore)
    if np.count_nonzero(is_true) * mask.shape[axis] > mask.size:
        return False
    counts = is_true.sum(axis=axis)
    if ignore is not None:
        counts = counts + (mask == ignore).all(axis=axis)
    return bool(counts.max() == 1 and counts.mean() >= _LABELLED_SHARE)


def require_background(
    losses: Sequence[Loss], schema: Schema, outputs: Column, labels: Column
) -> None:
    """Ask for the background, if a loss would count its pixels among those to be found."""
    needing = [loss for loss in losses if loss.needs_background]
    if not needing:
        return
    if isinstance(schema.task, LabelMap):
        what = "the labels give a class for each pixel or token"
    elif schema.task.labels_are_elements and one_hot_axis(outputs, labels, schema.ignore):
        what = "the masks are one-hot, with a class for each pixel or token"
    else:
        return
    raise InputError(
        f"{what}, so {needing[0]} would count the background among what must be found, and could "
        "be met while most of each object is missed. Name that class, as in background=0; or "
        "pass background=None if every class matters alike"
    )
