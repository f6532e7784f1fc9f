"""The `units=` argument: rows that share an id are one independent example."""

from typing import Any, NamedTuple

import numpy as np

from riskbound.data.columns import Column, RaggedColumn
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Indices
from riskbound.support.names import Name, coded


class Units(NamedTuple):
    """Which unit each row is in, and the units that a data set has of them."""

    names: list[Name]
    codes: Indices
    """For each row of the whole data set, its unit's position in `names`."""
    chosen: Indices
    """The codes of the units present, ascending. One that an audit drew twice is there twice."""

    @classmethod
    def of(cls, units: Any, rows: int) -> "Units":
        """From the argument, checked."""
        ids = arrays.to_array(units, "units")
        if ids.shape != (rows,):
            raise InputError(f"units must be one id for each of {rows} rows, got {ids.shape}")
        names, codes = coded(ids, "units")
        return cls(names, codes, np.arange(len(names)))

    def rows(self) -> Indices:
        """The rows of the chosen units."""
        return np.flatnonzero(self.times_chosen()[self.codes])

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
            raise InputError(
                f"the unit {self.names[self.codes[row]]!r} has rows in more than one group; "
                "a unit is one example, so it must lie in one",
                row,
            )
        return of_unit


class FlatLists(NamedTuple):
    """Lists that came as one row for each item, with the list's id as its unit."""

    units: Units
    order: Indices
    """The rows, list after list."""

    @classmethod
    def of(cls, units: Units) -> "FlatLists":
        return cls(units, np.argsort(units.codes, kind="stable"))

    def as_lists(self, column: Column) -> RaggedColumn:
        items = column.take(range(column.shape[0])).reshape(-1)
        if column.name == "outputs":
            # Only here is the row that holds a NaN still known by the user's own number.
            arrays.check_no_nan(arrays.to_native(items, "outputs"), "outputs")
        return RaggedColumn.of_items(items[self.order], np.bincount(self.units.codes), column.name)

    def as_rows(self, items: Array) -> Array:
        """Values for the items of all the lists, back in the order of the rows."""
        rows = np.empty_like(items)
        rows[self.order] = items
        return rows


def is_flat(column: Column) -> bool:
    """Whether there is a single value in each row."""
    return column.shape[1:] in ((), (1,)) and not column.is_listed
