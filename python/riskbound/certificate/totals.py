"""Sums of losses and set sizes, overall and in each group."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound.certificate.repeats import Repeats
from riskbound.support.arrays import Array, Floats, Indices
from riskbound.support.names import coded_integers

OVERALL = -1
"""The code that stands for all groups together."""


class Totals(NamedTuple):
    """Sums over the examples of each group that is present. The last axis is the group."""

    codes: Indices
    """In ascending order, so the overall totals come first."""
    examples: Floats
    measured: Floats
    """The sets whose size counts, which are those of all but the ignored examples."""
    sizes: Floats
    counted: Floats
    """For each risk, the examples that count toward it."""
    losses: Floats
    """For each risk, the sum of their losses times their weights."""
    weights: Floats

    @classmethod
    def overall(cls, sizes: Array, by_risk: Sequence[Repeats]) -> "Totals":
        """Those of all the sets and losses, whatever their groups. A NaN does not count."""
        return cls._of(np.array([OVERALL]), Repeats.of(None, sizes), by_risk)

    @classmethod
    def by_group(cls, groups: Array, sizes: Array, by_risk: Sequence[Repeats]) -> "Totals":
        """Those of each group. The losses are of the same examples as the sizes."""
        repeats = Repeats.of(groups, sizes)
        return cls._of(coded_integers(repeats.groups)[0], repeats, by_risk)

    @classmethod
    def _of(cls, codes: Indices, sizes: Repeats, by_risk: Sequence[Repeats]) -> "Totals":
        def summed(repeats: Repeats) -> list[Array]:
            """All the values' number, and then that, the sum and the weight of the known ones."""
            # Every group is above the code for all together, so they all find that one.
            positions = codes.searchsorted(repeats.groups, side="right") - 1
            is_known = ~np.isnan(repeats.values)
            known = repeats.counts * is_known
            weights = known * repeats.weights
            terms = repeats.counts, known, np.where(is_known, repeats.values * weights, 0), weights
            return [np.bincount(positions, each, len(codes)) for each in terms]

        examples, measured, total_sizes, _ = summed(sizes)
        of_risks = np.reshape([summed(each) for each in by_risk], (len(by_risk), 4, len(codes)))
        _, counted, losses, weights = of_risks.swapaxes(0, 1)
        return cls(codes, examples, measured, total_sizes, counted, losses, weights)

    @classmethod
    def merged(cls, parts: Sequence["Totals"]) -> "Totals":
        all_codes, *fields = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        codes, positions = coded_integers(all_codes)

        def summed(values: Floats) -> Floats:
            sums = [np.bincount(positions, row, len(codes)) for row in np.atleast_2d(values)]
            return np.reshape(sums, (*values.shape[:-1], len(codes)))

        return cls(codes, *map(summed, fields))

    @property
    def risks(self) -> Floats:
        """For each risk, the mean losses, with NaN where no example counts."""
        return _means(self.losses, self.weights, otherwise=math.nan)

    @property
    def mean_sizes(self) -> Floats:
        return _means(self.sizes, self.measured, otherwise=0.0)


def _means(sums: Floats, weights: Floats, otherwise: float) -> Floats:
    means: Floats = np.divide(sums, weights, out=np.full(sums.shape, otherwise), where=weights > 0)
    return means
