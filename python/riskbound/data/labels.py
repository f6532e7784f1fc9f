"""Labels as users hold them, turned into masks, class indices or real numbers."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from riskbound import _core, arrays
from riskbound.arrays import Array, Floats, Indices, Mask
from riskbound.errors import InputError

Name: TypeAlias = str | int | float | bool
"""What a class, a group or the label to ignore may be called."""

_FOR_REALS = "For labels that are real numbers, pass family='interval'"


def as_name(value: Any, argument: str) -> Name:
    """A plain Python value that JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value)):
        return value
    raise InputError(f"{argument} must be text or finite numbers, got {value!r}")


def as_names(classes: Any) -> tuple[Name, ...]:
    """The distinct names of the score columns."""
    if isinstance(classes, str | set | frozenset) or not hasattr(classes, "__iter__"):
        raise InputError(f"classes must list the score columns' names in order, got {classes!r}")
    names = tuple(as_name(name, "classes") for name in classes)
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"classes names {name!r} {count} times")
    return names


def distinct(values: Array, argument: str) -> tuple[list[Name], Indices]:
    """The different values, and each element's position among them."""
    if values.dtype.kind in "iu" and values.size:
        low = int(values.min())
        if int(values.max()) - low < 4 * values.size and values.dtype != np.uint64:
            # Counting is many times quicker than the sort in `np.unique`.
            shifted = np.subtract(values, low, dtype=np.int64)
            present = np.bincount(shifted.ravel()) > 0
            names: list[Name] = [*(np.flatnonzero(present) + low).tolist()]
            return names, (present.cumsum() - 1).take(shifted)
    if values.dtype.kind in "biuf":
        found, codes = np.unique(values, return_inverse=True)
        return [as_name(value, argument) for value in found], codes.reshape(values.shape)
    items = values.ravel().tolist()
    try:
        numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
    except TypeError as error:
        raise InputError(f"{argument} must be text or numbers: {error}") from None
    codes = np.fromiter(map(numbers.__getitem__, items), np.int64, len(items))
    return [as_name(item, argument) for item in numbers], codes.reshape(values.shape)


def positions(found: Sequence[Name], known: Sequence[Name]) -> Indices:
    """Where each of `found` is in `known`, or -1. Files hold numbers as text, so 1 is "1"."""
    index: dict[Name, int] = {str(name): number for number, name in enumerate(known)}
    index |= {name: number for number, name in enumerate(known)}
    return np.array([index.get(name, index.get(str(name), -1)) for name in found], np.int64)


def as_mask(labels: Array, true_value: int, ignore: Name | None) -> tuple[Mask, Mask | None]:
    """A mask whose bytes are 0 and 1, and the elements to ignore, if any."""
    if labels.dtype == np.bool_:
        labels = arrays.mask_bytes(labels)
        return (labels.view(np.bool_) if _core.is_mask(labels, 1) else labels != 0), None
    if labels.dtype.kind in "UST":
        raise InputError("the labels are text; pass classes=[...] to say what each name means")
    labels = arrays.to_numeric(labels, "labels")
    mask = arrays.contiguous(labels == true_value)
    ignored = None if ignore is None else arrays.contiguous(labels == ignore)
    set_aside = 0 if ignored is None else np.count_nonzero(ignored)
    if np.count_nonzero(mask) + np.count_nonzero(labels == 0) + set_aside < labels.size:
        # With 255, which may have been seen in other examples only.
        values = np.union1d(labels, np.full(int(true_value == 255), 255, np.uint8))
        stray = ~mask & (labels != 0) & (True if ignored is None else ~ignored)
        why = (
            f"a mask holds 0 and 1, or 0 and 255, but these hold {_listed(values.tolist())}. "
            f"If one value marks elements to leave out, name it with ignore=. {_FOR_REALS}"
        )
        arrays.reject(stray, labels, "labels", why)
    return mask, ignored if set_aside else None


def as_indices(
    labels: Array, width: int, classes: Sequence[Name] | None, ignore: Name | None
) -> Indices:
    """Indices from 0 to `width - 1`, and -1 where the label is ignored."""
    if classes is not None and (labels.dtype.kind not in "biuf" or are_numbers(classes)):
        found, codes = distinct(labels, "labels")
        lookup = positions(found, classes)
        ignored = positions(found, [] if ignore is None else [ignore]) == 0
        if (unknown := (lookup < 0) & ~ignored).any():
            why = f"the classes are {_listed(classes)}"
            arrays.reject(unknown[codes], labels, "labels", why)
        return np.where(ignored, -1, lookup).take(codes)
    if labels.dtype.kind in "UST" or (labels.dtype.kind == "O" and isinstance(labels.flat[0], str)):
        raise InputError("the labels are text; pass classes=[...] to name the score columns")
    labels = arrays.to_numeric(labels, "labels")
    integers = labels.dtype.kind != "f"
    if integers and ignore is None and 0 <= labels.min() <= labels.max() < width:
        return arrays.contiguous(labels, np.int64)
    ignored = np.zeros(labels.shape, np.bool_) if ignore is None else labels == ignore
    valid = (labels >= 0) & (labels < width) & (integers or labels == np.floor(labels))
    if not (valid | ignored).all():
        why = (
            f"with {width} classes, an index is a whole number from 0 to {width - 1}. "
            "Pass classes= if the labels are numbered otherwise, or ignore= to leave one out. "
            + _FOR_REALS
        )
        arrays.reject(~(valid | ignored), labels, "labels", why)
    indices = np.where(ignored, 0, labels).astype(np.int64, order="C")
    indices[ignored] = -1
    return indices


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
    invalid = np.isinf(reals) if may_be_unknown else ~np.isfinite(reals)
    if invalid.any():
        arrays.reject(invalid, reals, "labels", "a true value must be a finite number")
    return reals if ignore is None else np.where(labels == ignore, np.nan, reals)


def are_numbers(classes: Sequence[Name]) -> bool:
    """Whether a number among the labels is a class's name, rather than its index."""
    return all(not isinstance(name, str) or name.lstrip("-").isdecimal() for name in classes)


def _listed(values: Sequence[Any]) -> str:
    return ", ".join(map(repr, values[:8])) + (", …" if len(values) > 8 else "")
