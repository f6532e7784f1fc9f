"""Labels as users hold them, turned into masks, class indices or real numbers."""

import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from riskbound import kernels
from riskbound.contracts import Labels, MaskValues
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices, Mask, Shape
from riskbound.support.names import Name, NameIndex, are_numbers, coded, listed

IGNORED_CLASS = -1
"""The index that stands for the label to ignore."""

USUAL_VOID_LABELS = (-1, -100, 255)
"""What data sets and frameworks put where there is no label."""

_FOR_REALS = "For labels that are real numbers, pass family='interval'"
_FOR_GRADES = "For grades, use the loss 'missed-gain' or SelectiveError(graded=True)"


def as_mask(labels: Array, values: MaskValues, ignore: Name | None) -> Labels:
    """A mask whose bytes are 0 and 1, with the elements to ignore if there are any."""
    if labels.dtype == np.bool_:
        return Labels(kernels.as_mask(labels))
    if arrays.is_text(labels):
        raise InputError("the labels are text; pass classes=[...] to say what each name means")
    labels = arrays.to_numeric(labels, "labels")
    mask = arrays.contiguous(labels == values.true)
    ignored = None if ignore is None else arrays.contiguous(labels == ignore)
    ignored_count = 0 if ignored is None else np.count_nonzero(ignored)
    false_count = np.count_nonzero(labels == values.false)
    if np.count_nonzero(mask) + false_count + ignored_count < labels.size:
        _reject_strays(labels, values, ignore)
    return Labels(mask, ignored if ignored_count else None)


def _reject_strays(labels: Array, values: MaskValues, ignore: Name | None) -> NoReturn:
    found = set(np.unique(labels).tolist())
    # A −1 or a 255 that makes another value a stray may be in other examples than these.
    found |= set(values) - {0, 1}
    is_stray = (labels != values.true) & (labels != values.false)
    if ignore is not None:
        is_stray &= labels != ignore
    why = f"a mask holds 0 and 1, 0 and 255, or -1 and 1, but these hold {listed(sorted(found))}"
    arrays.reject(is_stray, labels, "labels", f"{why}. {_hint_for_mask(found - {ignore})}")


def _hint_for_mask(found: set[Any]) -> str:
    if not all(map(math.isfinite, found)):
        return "Give the missing labels a value of their own, and name it with ignore="
    if not all(float(value).is_integer() for value in found):
        return f"For a soft mask, pass labels >= 0.5 or the like. {_FOR_REALS}. {_FOR_GRADES}"
    highest_false = 0 if 0 in found else min(found)
    hint = f"Pass a boolean mask, such as labels > {highest_false}. {_FOR_GRADES}. {_FOR_REALS}"
    others = found - {0, 1}
    # Ignoring one of only two values, or the id of an object, would leave out what matters.
    if len(found) != 3 or len(others) != 1:
        return hint
    (other,) = others
    if other not in USUAL_VOID_LABELS:
        return f"{hint}. Only if {other} means that there is no label, name it with ignore="
    return (
        f"If {other} marks elements that have no label, pass ignore={other}. "
        "If it is true or false, pass a boolean mask"
    )


def as_indices(
    labels: Array, width: int, classes: Sequence[Name] | None, ignore: Name | None
) -> Indices:
    """Indices from 0 to `width - 1`, and `IGNORED_CLASS` where the label is ignored."""
    if classes is not None and (labels.dtype.kind not in "biuf" or are_numbers(classes)):
        return _indices_of_names(labels, classes, ignore)
    if arrays.is_text(labels):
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
        is_stray = ~(is_index | is_ignored)
        why = f"with {width} classes, an index is a whole number from 0 to {width - 1}"
        hint = _hint_for_index(labels.flat[is_stray.argmax()].item(), labels, width)
        arrays.reject(is_stray, labels, "labels", f"{why}. {hint}")
    indices = np.where(is_ignored, 0, labels).astype(np.int64, order="C")
    indices[is_ignored] = IGNORED_CLASS
    return indices


def _hint_for_index(stray: float, labels: Array, width: int) -> str:
    if not float(stray).is_integer():
        return _FOR_REALS
    renumber = "If the classes are numbered otherwise, pass classes= with each column's label"
    # Labels that count from 1, or that are −1 and 1, would lose a whole class to `ignore=`.
    is_a_class = stray == width or not (labels == 0).any()
    if is_a_class or stray not in USUAL_VOID_LABELS:
        return renumber
    return f"{renumber}. If {stray:g} means that there is no label, pass ignore={stray:g}"


def _indices_of_names(labels: Array, classes: Sequence[Name], ignore: Name | None) -> Indices:
    names, codes = coded(labels, "labels")
    indices = NameIndex(classes).positions(names)
    is_ignored = NameIndex([] if ignore is None else [ignore]).positions(names) == 0
    is_unknown = (indices < 0) & ~is_ignored
    if is_unknown.any():
        arrays.reject(is_unknown[codes], labels, "labels", f"the classes are {listed(classes)}")
    return np.where(is_ignored, IGNORED_CLASS, indices).take(codes)


def from_one_hot(mask: Mask, ignored: Mask | None, *, may_be_padded: bool) -> Indices:
    """The index of the one true element on the last axis."""
    is_ignored = False if ignored is None else ignored.all(axis=-1)
    counts = mask.sum(axis=-1)
    if may_be_padded:
        is_ignored = counts == 0
    counts = counts + is_ignored
    if (counts != 1).any():
        why = "the loss and the family take exactly one true class"
        arrays.reject(counts != 1, counts, "the count of true labels", why)
    return np.asarray(np.where(is_ignored, IGNORED_CLASS, mask.argmax(axis=-1)), np.int64)


def as_reals(labels: Array, ignore: Name | None, *, may_be_unknown: bool) -> Floats:
    """Finite numbers, and NaN where the value is ignored or unknown."""
    numbers = arrays.to_numeric(labels, "labels")
    reals = arrays.contiguous(numbers, np.float64)
    if numbers.dtype.kind == "f":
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
