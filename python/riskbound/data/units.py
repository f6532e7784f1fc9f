"""The `units=` argument: rows that share an id are one independent example."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from riskbound import _core
from riskbound.data.columns import Column, RaggedColumn
from riskbound.data.ids import checked_ids, coded_ids
from riskbound.data.stored_names import is_long_and_stored
from riskbound.errors import InputError, with_row_numbers
from riskbound.support import arrays, ragged, threads
from riskbound.support.arrays import Array, Indices
from riskbound.support.names import Coded, Name, as_name, coded_integers

_COMPARED_AT_ONCE = 1 << 19
"""Ids are compared with their neighbours so many at a time, which keeps the result in the cache."""

_FIRST_LOOK = 1 << 16
"""Ids that are not in runs nearly always show that within so many rows."""


class Units(NamedTuple):
    """Which unit each row is in, and the units that a data set has of them."""

    names: list[Name] | Array
    """Integers stay in an array, as there may be millions."""
    codes: Indices
    """For each row of the whole data set, its unit's position in `names`."""
    chosen: Indices
    """The codes of the units present, ascending. One that an audit drew twice is there twice."""

    @classmethod
    def of(cls, units: Any, rows: int) -> "Units":
        """From the argument, checked."""
        ids = units if is_long_and_stored(units, rows) else checked_ids(units, rows)
        names, codes = coded_integers(ids) if ids.dtype.kind in "iu" else coded_ids(ids)
        return cls(names, codes, np.arange(len(names)))

    def in_order_of_rows(self) -> "Units":
        """The same units, all chosen, with their codes in the order in which they first appear."""
        first_rows = np.full(len(self.names), len(self.codes))
        np.minimum.at(first_rows, self.codes, np.arange(len(self.codes)))
        order = np.argsort(first_rows)
        if isinstance(self.names, list):
            names: list[Name] | Array = [self.names[code] for code in order.tolist()]
        else:
            names = self.names[order]
        return Units(names, np.argsort(order).take(self.codes), self.chosen)

    def rows(self) -> Indices:
        """The rows of the chosen units."""
        return np.flatnonzero((self.times_chosen() > 0).take(self.codes))

    def times_chosen(self) -> Indices:
        """For each unit of the whole data set, how often it is among the chosen."""
        return np.bincount(self.chosen, minlength=len(self.names))

    def group_of_each(self, groups: Array) -> Array:
        """Each unit's group, given each row's."""
        of_unit = np.zeros(len(self.names), groups.dtype)
        of_unit[self.codes] = groups
        is_astray = of_unit[self.codes] != groups
        if is_astray.any():
            row = int(is_astray.argmax())
            raise in_two_groups(as_name(self.names[self.codes[row]], "units"), row)
        return of_unit


def in_two_groups(unit: Name, row: int | None = None) -> InputError:
    why = "a unit is one example, so it must lie in one"
    return InputError(f"the unit {unit!r} has rows in more than one group; {why}", row)


class FlatLists:
    """Lists that came as one row for each item, with the list's id as its unit.

    If each list's rows are together, they stay where they are. Otherwise they are sorted by id.
    """

    def __init__(self, units: Any, rows: int) -> None:
        ids, self.rows = checked_ids(units, rows), rows
        self._names: list[Name] | None = None
        """Ids that are not integers are replaced by their positions in this."""
        if ids.dtype.kind not in "iu":
            self._names, ids = _coded_by_runs(ids)
        self._codes: Array | None = None
        """Each row's list, unless the rows are in the order of the lists."""
        if _are_distinct(_Runs.of(ids[:_FIRST_LOOK]).ids):
            self._ids, self._lengths = _Runs.of(ids)
            if _are_distinct(self._ids):
                return
        found = _core.code_ids(arrays.contiguous(ids, np.int64))
        self._ids, self._lengths = found.distinct.astype(ids.dtype), found.counts
        self._codes = found.codes

    @cached_property
    def units(self) -> Units:
        lists, names = np.arange(len(self._ids)), self._names
        codes = np.repeat(lists, self._lengths) if self._codes is None else lists[self._codes]
        if names is None:
            return Units(self._ids, codes, lists)
        return Units([names[position] for position in self._ids.tolist()], codes, lists)

    def as_lists(self, column: Column) -> RaggedColumn:
        items = column.take(range(column.shape[0])).reshape(-1)
        if column.name == "outputs":
            # Only here is the row that holds a NaN still known by the user's own number.
            arrays.check_no_nan(arrays.to_native(items, "outputs"), "outputs")
        return RaggedColumn.of_items(self._list_after_list(items), self._lengths, column.name)

    def as_rows(self, items: Array) -> Array:
        """Values for the items of all the lists, back in the order of the rows."""
        if self._codes is None:
            return items
        rows = np.empty_like(items)
        rows[self._list_after_list(np.arange(self.rows))] = items
        return rows

    def _list_after_list(self, items: Array) -> Array:
        if self._codes is None:
            return items
        if items.dtype.kind not in "biuf" or items.itemsize > np.uint64().itemsize:
            return items[self._list_after_list(np.arange(self.rows))]
        bits = arrays.contiguous(items).view(f"u{items.itemsize}")
        offsets = ragged.offsets_of(self._lengths)
        return _core.sort_by_code(bits, self._codes, offsets).view(items.dtype)


class _Runs(NamedTuple):
    """The stretches of consecutive rows that have one id."""

    ids: Array
    lengths: Indices

    @classmethod
    def of(cls, ids: Array) -> "_Runs":
        def starting_from(first: int) -> tuple[Array, Indices]:
            stretch = ids[first - 1 : first + _COMPARED_AT_ONCE]
            starts = np.flatnonzero(stretch[1:] != stretch[:-1]) + first
            return ids[starts], starts

        later = list(threads.map_in_order(starting_from, range(1, len(ids), _COMPARED_AT_ONCE)))
        offsets = np.concatenate([[0], *(starts for _, starts in later), [len(ids)]])
        return cls(np.concatenate([ids[:1], *(found for found, _ in later)]), np.diff(offsets))


def _coded_by_runs(ids: Array) -> Coded:
    """Coding text is slow, so only the first row of each run is coded."""
    # A missing value among Python objects may refuse to be compared.
    if ids.dtype == object or not len(ids):
        return coded_ids(ids)
    runs = _Runs.of(ids)
    with with_row_numbers(ragged.offsets_of(runs.lengths)):
        names, codes = coded_ids(runs.ids)
    return Coded(names, np.repeat(codes, runs.lengths))


def _are_distinct(ids: Array) -> bool:
    if (ids[1:] > ids[:-1]).all():
        return True
    ascending = np.sort(ids)
    return bool((ascending[1:] != ascending[:-1]).all())


def is_flat(column: Column) -> bool:
    """Whether there is a single value in each row."""
    return column.shape[1:] in ((), (1,)) and not column.is_listed
