"""The units that a `Calibrator` has seen. One unit's rows may come in any number of batches."""

from collections.abc import Iterable, Sequence
from itertools import compress, count, repeat
from typing import NamedTuple, TypeAlias

import numpy as np

from riskbound.data.batch import GROUP
from riskbound.data.dataset import Dataset
from riskbound.data.groups import Grouping
from riskbound.data.ids import as_texts
from riskbound.data.units import in_two_groups
from riskbound.data.weights import Weighting
from riskbound.engine.profiles import Summary
from riskbound.errors import InputError
from riskbound.support.arrays import Indices

Weights: TypeAlias = dict[tuple[str, int, int], float]
"""The sum of a unit's weights, by its id, the risk that its rows count toward, and their class."""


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
            of_rows, names = dataset.extras[GROUP], as_texts(grouping.names)
            codes = (of_rows if dataset.units is None else units.group_of_each(of_rows)).tolist()
        return cls(as_texts(units.names), list(map(names.__getitem__, codes)))


class UnitRegister:
    """Gives each id a code. It only grows, so adding a batch takes no longer as it fills."""

    def __init__(self) -> None:
        self._code_of: dict[str, int] = {}
        self._groups: list[str] = []
        self._weights: Weights = {}

    def __len__(self) -> int:
        return len(self._groups)

    def listed(self) -> UnitList:
        return UnitList(list(self._code_of), list(self._groups))

    def codes_for(self, more: UnitList, *, must_be_new: bool) -> Indices:
        """The codes that these units will have once they are added. Nothing changes yet."""
        codes = np.fromiter(map(self._code_of.get, more.ids, repeat(-1)), np.int64, len(more.ids))
        for position in np.flatnonzero(codes >= 0).tolist():
            unit = more.ids[position]
            if must_be_new:
                raise InputError(
                    f"the list {unit!r} has items in more than one batch, but this loss or family "
                    "needs each list whole. Cut the batches between lists"
                )
            if self._groups[codes[position]] != more.groups[position]:
                raise in_two_groups(unit)
        is_new = codes < 0
        codes[is_new] = len(self) + np.arange(np.count_nonzero(is_new))
        return codes

    def weights_with(
        self,
        summaries: Sequence[Sequence[Summary]],
        more: UnitList,
        weighting: Weighting,
        *,
        is_by_class: bool,
    ) -> Weights:
        """What these units will weigh once their rows are added, unless that is too much.

        The summaries, a list for each loss, have the codes of `more`. Nothing changes yet.
        """
        totals: Weights = {}
        for risk, of_loss in enumerate(summaries):
            for each in of_loss:
                assert each.units is not None
                assert each.weights is not None
                # Other groups hold whole units, but a unit has a weight in each of its classes.
                classes = np.zeros_like(each.units)
                if is_by_class and each.groups is not None:
                    classes = each.groups
                rows = each.units.tolist(), classes.tolist(), each.weights.tolist()
                for code, column, weight in zip(*rows, strict=True):
                    key = more.ids[code], risk, column
                    totals[key] = totals.get(key, self._weights.get(key, 0.0)) + weight
        if totals:
            heaviest = max(totals, key=totals.__getitem__)
            weighting.check(totals[heaviest], f"the unit {heaviest[0]!r}")
        return totals

    def add(self, more: UnitList, codes: Indices, weights: Weights) -> None:
        """The `codes` are those that `codes_for` has just given."""
        self._weights |= weights
        is_new = (codes >= len(self)).tolist()
        self._code_of.update(zip(compress(more.ids, is_new), count(len(self)), strict=False))
        self._groups.extend(compress(more.groups, is_new))
