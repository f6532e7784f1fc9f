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
        known = sizes[~np.isnan(sizes)] if sizes.dtype.kind == "f" else sizes
        codes, count = np.array([OVERALL]), np.array([float(len(known))])
        of_sets = _Sums(count, known.sum(keepdims=True, dtype=np.float64), weights=count)
        return cls._of(codes, np.array([float(len(sizes))]), of_sets, by_risk)

    @classmethod
    def by_group(cls, groups: Array, sizes: Array, by_risk: Sequence[Repeats]) -> "Totals":
        """Those of each group. The losses are of the same examples as the sizes."""
        repeats = Repeats.of(groups, sizes)
        codes, positions = coded_integers(repeats.groups)
        examples = np.bincount(positions, repeats.counts, len(codes))
        return cls._of(codes, examples, _sums(codes, repeats), by_risk)

    @classmethod
    def _of(
        cls, codes: Indices, examples: Array, of_sets: "_Sums", by_risk: Sequence[Repeats]
    ) -> "Totals":
        of_risks, shape = [_sums(codes, each) for each in by_risk], (len(by_risk), len(codes))
        return cls(
            codes,
            examples,
            measured=of_sets.counts,
            sizes=of_sets.values,
            counted=np.reshape([each.counts for each in of_risks], shape),
            losses=np.reshape([each.values for each in of_risks], shape),
            weights=np.reshape([each.weights for each in of_risks], shape),
        )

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


class _Sums(NamedTuple):
    """For each group: the number of the values that are not NaN, their weighted sum and weight."""

    counts: Array
    values: Array
    weights: Array


def _sums(codes: Indices, repeats: Repeats) -> _Sums:
    is_known = ~np.isnan(repeats.values)
    known = repeats.counts * is_known
    weights = known * repeats.weights
    terms = known, np.where(is_known, repeats.values * weights, 0), weights
    if len(codes) == 1:
        return _Sums._make(each.sum(keepdims=True, dtype=np.float64) for each in terms)
    positions = codes.searchsorted(repeats.groups)
    return _Sums._make(np.bincount(positions, each, len(codes)) for each in terms)


def _means(sums: Floats, weights: Floats, otherwise: float) -> Floats:
    means: Floats = np.divide(sums, weights, out=np.full(sums.shape, otherwise), where=weights > 0)
    return means
