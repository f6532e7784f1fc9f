"""Labels that list each example's true classes, such as `[["cat", "dog"], [], ["cat"]]`."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from riskbound.data.columns import ArrayColumn, Column, ListedColumn
from riskbound.errors import with_row_numbers
from riskbound.support import arrays
from riskbound.support.arrays import Array
from riskbound.support.names import Name
from riskbound.tasks.labels import as_indices

_ENOUGH_LISTS = 8
"""Fewer lists of classes than this may all have the same length by chance."""


def as_label_mask(outputs: Column, labels: Column, classes: Sequence[Name] | None) -> Column | None:
    """The mask that the lists stand for, or None if the labels are something else."""
    if not isinstance(labels, ListedColumn) or not len(outputs.shape) == len(labels.shape) == 2:
        return None
    count, width = outputs.shape
    if isinstance(outputs, ListedColumn) and not _could_be_table(outputs, labels):
        return None
    try:
        lengths = np.fromiter(map(len, labels.data), np.int64, count)
    except TypeError:
        return None
    if (lengths == 1).all():
        return None
    if (lengths == width).all() and not _starts_with_text(labels):
        # These are the rows of a mask, unless each is a list of all the classes.
        every_class = list(range(width))
        if width < 3 or any(sorted(row) != every_class for row in labels.data):
            return None
    items = arrays.to_array(list(chain.from_iterable(labels.data)), "labels")
    rows = np.repeat(np.arange(count), lengths)
    if items.ndim != 1 or _look_like_masks(items, rows, lengths):
        return None
    mask = np.zeros((count, width), np.bool_)
    if items.size:
        with with_row_numbers(rows):
            mask[rows, as_indices(items, width, classes, None)] = True
    return ArrayColumn(mask, "labels")


def _could_be_table(outputs: ListedColumn, labels: ListedColumn) -> bool:
    """Rows of scores are a table if they are of one length. The first ones nearly always tell."""
    has_label_for_each = labels.shape == outputs.shape and not _starts_with_text(labels)
    if has_label_for_each and labels.take(range(1)).dtype == np.bool_:
        return False
    try:
        return all(len(row) == outputs.shape[1] for row in outputs.data)
    except TypeError:
        return False


def _starts_with_text(labels: Column) -> bool:
    return arrays.is_text(labels.take(range(1)))


def _look_like_masks(items: Array, rows: Array, lengths: Array) -> bool:
    """Whether these are rows of a mask, of the wrong length. No list names a class twice."""
    if arrays.is_text(items) or not items.size:
        return False
    if items.dtype == np.bool_:
        return True
    if not np.isin(items, (-1, 0, 1, 255)).all():
        return False
    are_one_length = len(lengths) >= _ENOUGH_LISTS and bool((lengths == lengths[0]).all())
    zeros, ones = (np.bincount(rows, items == value) for value in (0, 1))
    return are_one_length or bool(max(zeros.max(), ones.max()) > 1)
