"""The units that a `Calibrator` has seen. One unit's rows may come in any number of batches."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from riskbound.data.batch import GROUP
from riskbound.data.dataset import Dataset
from riskbound.data.groups import Grouping
from riskbound.errors import InputError
from riskbound.support.arrays import Indices
from riskbound.support.names import Name


def _as_text(name: Name) -> str:
    """Files hold numbers as text, so 1, 1.0 and "1" are one id."""
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)


class UnitList(NamedTuple):
    """Some units in the order of their codes, each with its group, or "" if there are none."""

    ids: list[str]
    groups: list[str]

    @classmethod
    def of(cls, dataset: Dataset, grouping: Grouping | None) -> "UnitList | None":
        """The units of one batch."""
        units = dataset.units if dataset.flat_lists is None else dataset.flat_lists.units
        if units is None:
            return None
        codes: Iterable[int] = np.zeros(len(units.names), np.int64).tolist()
        names = [""]
        if grouping is not None and grouping.kind == "group":
            of_rows, names = dataset.extras[GROUP], list(map(_as_text, grouping.names))
            codes = (of_rows if dataset.units is None else units.group_of_each(of_rows)).tolist()
        return cls(list(map(_as_text, units.names)), [names[code] for code in codes])


class UnitRegister:
    """Gives each id a code. It only grows, so adding a batch takes no longer as it fills."""

    def __init__(self) -> None:
        self._code_of: dict[str, int] = {}
        self._groups: list[str] = []

    def __len__(self) -> int:
        return len(self._groups)

    def listed(self) -> UnitList:
        return UnitList(list(self._code_of), list(self._groups))

    def codes_for(self, more: UnitList, *, must_be_new: bool) -> Indices:
        """The codes that these units will have once they are added. Nothing changes yet."""
        codes = np.array([self._code_of.get(unit, -1) for unit in more.ids], np.int64)
        for position in np.flatnonzero(codes >= 0).tolist():
            unit = more.ids[position]
            if must_be_new:
                raise InputError(
                    f"the list {unit!r} has items in more than one batch, but this loss or family "
                    "needs each list whole. Cut the batches between lists"
                )
            if self._groups[codes[position]] != more.groups[position]:
                raise InputError(
                    f"the unit {unit!r} has rows in more than one group; a unit is one example, "
                    "so it must lie in one"
                )
        is_new = codes < 0
        codes[is_new] = len(self) + np.arange(np.count_nonzero(is_new))
        return codes

    def add(self, more: UnitList) -> None:
        for unit, group in zip(*more, strict=True):
            if unit not in self._code_of:
                self._code_of[unit] = len(self._groups)
                self._groups.append(group)
