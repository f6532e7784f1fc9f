"""The names of classes and groups: checking them, and finding them among others."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from riskbound import _core
from riskbound.errors import InputError, with_row_numbers
from riskbound.support.arrays import Array, Indices, is_missing

Name: TypeAlias = str | int | float | bool
"""What a class, a group or the label to ignore may be called."""

_NAMES_LISTED = 8
"""A message that lists more names than this no longer fits a line or two."""

_CODED_AT_ONCE = 1 << 22
"""Sorting or hashing more values than this in one call would hold up Ctrl-C."""

_ROWS_LOOKED_AT = 1024
"""So many rows show whether objects repeat, and fewer are coded in no time either way."""

_MOST_SPARSE = 4
"""Integers are counted, not sorted, while their range is at most this many times their number."""


def as_name(value: Any, argument: str) -> Name:
    """A plain Python value that JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value)):
        return value
    if is_missing(value):
        raise InputError(f"{argument} holds a missing value, {value!r}; fill it in or leave it out")
    raise InputError(
        f"{argument} must be text or finite numbers, got {value!r}; if it is a name, use str()"
    )


def as_names(classes: Any, argument: str = "classes") -> tuple[Name, ...]:
    """Distinct names, in their order."""
    if isinstance(classes, str | set | frozenset) or not hasattr(classes, "__iter__"):
        raise InputError(f"{argument} must list the names in order, got {classes!r}")
    if isinstance(classes, Mapping):
        classes = _in_order_of_ids(classes, argument)
    names = tuple(as_name(name, argument) for name in classes)
    for name, times in Counter(names).items():
        if times > 1:
            raise InputError(f"{argument} names {name!r} {times} times")
    return names


def _in_order_of_ids(mapping: Mapping[Any, Any], argument: str) -> list[Name]:
    """The names in a model's `id2label` or `label2id`. From JSON, the ids are text."""
    ids = list(map(str, range(len(mapping))))
    for pairs in mapping.items(), [(value, key) for key, value in mapping.items()]:
        name_of = {str(position): name for position, name in pairs}
        if name_of.keys() != set(ids):
            continue
        names = [as_name(name_of[position], argument) for position in ids]
        if are_numbers(names) and list(map(str, names)) != ids:
            raise InputError(
                f"{argument} has numbers both as ids and as names, so a label could be either. "
                f"If the labels are the ids, leave {argument}= out; if they are the names, pass a "
                "list of those in the order of the columns"
            )
        return names
    raise InputError(
        f"{argument} must list the names in order, or map each of 0 to {len(mapping) - 1} to a "
        f"name as id2label does; got the keys {listed(list(mapping))}"
    )


def are_numbers(classes: Sequence[Name]) -> bool:
    """Whether a number among the labels is a class's name, rather than its index."""
    return all(not isinstance(name, str) or name.lstrip("-").isdecimal() for name in classes)


class Coded(NamedTuple):
    """An array as its different values, and each element's position among them."""

    names: list[Name]
    codes: Indices


def coded(values: Array, argument: str) -> Coded:
    """Find the different values. Numbers come in ascending order, and text as it first appears."""
    if _are_dense_integers(values):
        found, codes = coded_integers(values)
        return Coded(found.tolist(), codes)
    if values.size > _CODED_AT_ONCE and values.ndim == 1:
        return _coded_in_slices(values, argument)
    if values.dtype.kind in "biuf":
        found, codes = np.unique(values, return_inverse=True)
        return _named(found, codes.reshape(values.shape), argument)
    try:
        items, codes = coded_items(values.ravel())
    except TypeError as error:
        raise InputError(f"{argument} must be text or numbers: {error}") from None
    return _named(items, codes.reshape(values.shape), argument)


def _named(items: Sequence[Any] | Array, codes: Indices, argument: str) -> Coded:
    """An error names the first example that has the item at fault."""
    names = []
    for code, item in enumerate(items):
        try:
            names.append(as_name(item, argument))
        except InputError as error:
            example = int(np.argwhere(np.atleast_1d(codes) == code)[0, 0])
            raise InputError(str(error), example) from None
    return Coded(names, codes)


def coded_items(values: Array) -> tuple[list[Any], Indices]:
    """The different items of a flat array as they first appear, and each one's position there.

    Raises `TypeError` if one cannot be hashed.
    """
    if values.dtype.kind in "US" and values.itemsize:
        raw = np.ascontiguousarray(values).view(np.uint8)
        first_rows, codes = _core.code_texts(raw, values.itemsize)
        return values[first_rows].tolist(), codes
    if values.dtype == object and _shares_objects(values):
        # An array of objects holds their addresses, which the core codes without looking at them.
        addresses = np.frombuffer(values.tobytes(), np.uint8)
        first_rows, codes = _core.code_texts(addresses, values.itemsize)
        items, positions = _coded_by_hash(values[first_rows])
        return items, positions.take(codes)
    return _coded_by_hash(values)


def _shares_objects(values: Array) -> bool:
    """Whether most of the first rows hold the very same object as an earlier row does."""
    first = values[:_ROWS_LOOKED_AT]
    return len(first) == _ROWS_LOOKED_AT and len(set(map(id, first))) < _ROWS_LOOKED_AT // 2


def _coded_by_hash(values: Array) -> tuple[list[Any], Indices]:
    # An item that is new takes the next position, so each is looked up only once.
    position_of: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(position_of.__getitem__, values.tolist()), np.int64, len(values))
    return list(position_of), codes


def coded_integers(values: Array) -> tuple[Array, Indices]:
    """The different integers in ascending order, and each element's position among them."""
    if not _are_dense_integers(values):
        return np.unique(values, return_inverse=True)
    lowest = int(values.min())
    shifted = np.subtract(values, lowest, dtype=np.int64)
    is_present = np.zeros(shifted.max() + 1, np.bool_)
    is_present[shifted] = True
    found = np.flatnonzero(is_present) + lowest
    return found, shifted if is_present.all() else (is_present.cumsum() - 1).take(shifted)


def _are_dense_integers(values: Array) -> bool:
    if values.dtype.kind not in "iu" or not values.size or values.dtype == np.uint64:
        return False
    return int(values.max()) - int(values.min()) < _MOST_SPARSE * values.size


def _coded_in_slices(values: Array, argument: str) -> Coded:
    starts = range(0, len(values), _CODED_AT_ONCE)
    parts = []
    for start in starts:
        with with_row_numbers(range(start, len(values))):
            parts.append(coded(values[start : start + _CODED_AT_ONCE], argument))
    names: list[Any] = list(dict.fromkeys(chain.from_iterable(part.names for part in parts)))
    if values.dtype.kind in "biuf":
        names.sort()
    code_of = {name: code for code, name in enumerate(names)}
    codes = [np.array([*map(code_of.__getitem__, part.names)]).take(part.codes) for part in parts]
    return Coded(names, np.concatenate(codes))


class NameIndex:
    """Finds names among known ones. Files hold numbers as text, so 1 is found as "1" and back."""

    def __init__(self, known: Sequence[Name]) -> None:
        self.known = tuple(known)
        as_text: dict[Name, int] = {str(name): position for position, name in enumerate(known)}
        self._position_of = as_text | {name: position for position, name in enumerate(known)}

    def extended(self, names: Sequence[Name]) -> "NameIndex":
        """The index with those of these names that are new to it, after the known ones."""
        new = [name for name, at in zip(names, self.positions(names), strict=True) if at < 0]
        return NameIndex([*self.known, *new]) if new else self

    def positions(self, names: Sequence[Name]) -> Indices:
        """Where each of these is among the known names, or -1."""
        find = self._position_of.get
        return np.array([find(name, find(str(name), -1)) for name in names], np.int64)


def listed(values: Sequence[Any], most: int = _NAMES_LISTED) -> str:
    """The first few values, for a message."""
    shown = ", ".join(map(repr, values[:most]))
    return f"{shown}, …" if len(values) > most else shown
