"""Labels as users hold them, turned into masks, class indices or real numbers."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from riskbound import _core
from riskbound.contracts import Labels
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices, Mask, Shape
from riskbound.support.names import Name, NameIndex, are_numbers, coded, listed

IGNORED_CLASS = -1
"""The index that stands for the label to ignore."""

_FOR_REALS = "For labels that are real numbers, pass family='interval'"


def as_mask(labels: Array, true_value: int, ignore: Name | None) -> Labels:
    """A mask whose bytes are 0 and 1, with the elements to ignore if there are any."""
    if labels.dtype == np.bool_:
        # Pillow's booleans hold the byte 255, on which NumPy's own operators go wrong.
        raw = arrays.mask_bytes(labels)
        return Labels(raw.view(np.bool_) if _core.is_mask(raw, 1) else raw != 0)
    if labels.dtype.kind in "UST":
        raise InputError("the labels are text; pass classes=[...] to say what each name means")
    labels = arrays.to_numeric(labels, "labels")
    mask = arrays.contiguous(labels == true_value)
    ignored = None if ignore is None else arrays.contiguous(labels == ignore)
    ignored_count = 0 if ignored is None else np.count_nonzero(ignored)
    if np.count_nonzero(mask) + np.count_nonzero(labels == 0) + ignored_count < labels.size:
        _reject_strays(labels, true_value, ignore)
    return Labels(mask, ignored if ignored_count else None)


def _reject_strays(labels: Array, true_value: int, ignore: Name | None) -> NoReturn:
    values = np.unique(labels)
    if true_value == 255:
        # The 255 that makes a 1 a stray may be in other examples than these.
        values = np.union1d(values, np.array([255], np.uint8))
    is_stray = (labels != true_value) & (labels != 0)
    if ignore is not None:
        is_stray &= labels != ignore
    why = (
        f"a mask holds 0 and 1, or 0 and 255, but these hold {listed(values.tolist())}. "
        f"If one value marks elements to leave out, name it with ignore=. {_FOR_REALS}"
    )
    arrays.reject(is_stray, labels, "labels", why)


def as_indices(
    labels: Array, width: int, classes: Sequence[Name] | None, ignore: Name | None
) -> Indices:
    """Indices from 0 to `width - 1`, and `IGNORED_CLASS` where the label is ignored."""
    if classes is not None and (labels.dtype.kind not in "biuf" or are_numbers(classes)):
        return _indices_of_names(labels, classes, ignore)
    if labels.dtype.kind in "UST" or (labels.dtype.kind == "O" and isinstance(labels.flat[0], str)):
        raise InputError("the labels are text; pass classes=[...] to name the score columns")
    labels = arrays.to_numeric(labels, "labels")
    are_integers = labels.dtype.kind != "f"
    if (
        are_integers
        and ignore is None
        and 0 <= labels.min(initial=0) <= labels.max(initial=0) < width
    ):
        return arrays.contiguous(labels, np.int64)
    is_ignored = np.zeros(labels.shape, np.bool_) if ignore is None else labels == ignore
    is_index = (labels >= 0) & (labels < width) & (are_integers or labels == np.floor(labels))
    if not (is_index | is_ignored).all():
        why = (
            f"with {width} classes, an index is a whole number from 0 to {width - 1}. "
            "Pass classes= if the labels are numbered otherwise, or ignore= to leave one out. "
            + _FOR_REALS
        )
        arrays.reject(~(is_index | is_ignored), labels, "labels", why)
    indices = np.where(is_ignored, 0, labels).astype(np.int64, order="C")
    indices[is_ignored] = IGNORED_CLASS
    return indices


def _indices_of_names(labels: Array, classes: Sequence[Name], ignore: Name | None) -> Indices:
    names, codes = coded(labels, "labels")
    indices = NameIndex(classes).positions(names)
    is_ignored = NameIndex([] if ignore is None else [ignore]).positions(names) == 0
    is_unknown = (indices < 0) & ~is_ignored
    if is_unknown.any():
        arrays.reject(is_unknown[codes], labels, "labels", f"the classes are {listed(classes)}")
    return np.where(is_ignored, IGNORED_CLASS, indices).take(codes)


def from_one_hot(mask: Mask) -> Indices:
    """The index of the one true element on the last axis."""
    counts = mask.sum(axis=-1)
    if (counts != 1).any():
        why = "the loss and the family take exactly one true class"
        arrays.reject(counts != 1, counts, "the count of true labels", why)
    return np.asarray(mask.argmax(axis=-1), np.int64)


def as_reals(labels: Array, ignore: Name | None, *, may_be_unknown: bool) -> Floats:
    """Finite numbers, and NaN where the value is ignored or unknown."""
    reals = arrays.contiguous(arrays.to_numeric(labels, "labels"), np.float64)
    is_invalid = np.isinf(reals) if may_be_unknown else ~np.isfinite(reals)
    if is_invalid.any():
        arrays.reject(is_invalid, reals, "labels", "a true value must be a finite number")
    return reals if ignore is None else np.where(labels == ignore, np.nan, reals)


def misfit(labels: Array, shape: Shape) -> InputError:
    """The error for labels whose shape does not go with that of their outputs."""
    # Examples of different sizes come one at a time, and then this one can be named.
    example = 0 if len(labels) == 1 else None
    return InputError(
        f"labels of shape {labels.shape[1:]} do not fit outputs of shape {shape[1:]}", example
    )
