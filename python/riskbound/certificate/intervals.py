"""Confidence intervals for a certificate's risks on new examples.

All of them hold together with probability 1 − δ. Each risk has an equal part of δ. With groups,
half of that is for the overall interval, and the certificate's groups share the other half. Each
end of an interval has half of its part.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from riskbound import _core
from riskbound.bounds import Gaffke
from riskbound.certificate.contents import Contents
from riskbound.certificate.histogram import Bins, Histogram
from riskbound.certificate.repeats import Repeats
from riskbound.certificate.totals import OVERALL
from riskbound.contracts import Loss
from riskbound.scoring.averaging import Weighed, WeightedLosses, unit_means
from riskbound.scoring.ranges import ROUNDING, Range
from riskbound.support.arrays import Array, Floats

_UNBOUNDED_CAP = 256
"""An unbounded loss is cut off at so many times its limit, which only lowers its lower bound."""

_HALVINGS = 20
"""So many place the end of a weighted interval more finely than the histogram's grid."""

_NO_BINS = Bins._make([np.zeros(0, np.int64), *np.zeros((4, 0))])


class Estimate(NamedTuple):
    """What the examples show about one risk in one group."""

    risk: float
    """As measured, or NaN if no example counts toward it."""
    low: float
    high: float
    is_above_limit: bool
    is_testable: bool
    """The risk would be shown to be above its limit if every loss were the largest possible."""


class Estimator:
    """Counts examples' losses in histograms, and turns those into intervals."""

    def __init__(self, contents: Contents, losses: Sequence[Loss]) -> None:
        self._limits, self._delta, self._bound = contents.max_risks, contents.delta, contents.bound
        self._ranges = list(map(Range.of, losses))
        self._capped = [
            within if within.upper < math.inf else Range(0.0, _UNBOUNDED_CAP * limit)
            for within, limit in zip(self._ranges, self._limits, strict=True)
        ]
        self._group_count = len(contents.results) if contents.grouping else 0
        self._max_weight = contents.weighting.max_weight if contents.weighting else 0.0

    def allows_weight(self, weight: float) -> bool:
        """Whether it is within a limit stated in advance, without which no bound holds."""
        return weight <= self._max_weight * (1 + ROUNDING)

    def histogram(self, overall: Sequence[Repeats], by_group: Sequence[Repeats]) -> Histogram:
        """Count each risk's losses overall, and in each group if there are any."""
        parts = [self._counted(risk, each, OVERALL) for risk, each in enumerate(overall)]
        parts += [self._counted(risk, each, each.groups) for risk, each in enumerate(by_group)]
        return self.merged(parts)

    def _counted(self, risk: int, losses: Repeats, codes: Array | int) -> Histogram:
        scaled = self._capped[risk].scaled(losses.values)
        shares = losses.weights / (self._max_weight or 1)
        return Histogram.of(self._cell(risk, codes), scaled, shares, losses.counts)

    def by_owner(self, entries: Weighed, owners: Array) -> Repeats:
        """The classes of one example are not independent, so overall they are one weighted loss."""
        codes = owners - owners.min() if len(owners) else owners
        losses, totals = unit_means(entries, codes)
        return Repeats.of(None, losses, totals / self._group_count)

    def merged(self, parts: Sequence[Histogram]) -> Histogram:
        return Histogram.merged(parts, len(self._limits) * (self._group_count + 1))

    def _cell(self, risk: int, code: Any) -> Any:
        return risk * (self._group_count + 1) + code - OVERALL

    def estimates(
        self, cells: dict[int, Bins], code: int, means: Sequence[float], *, is_plain: bool
    ) -> list[Estimate]:
        """For each risk in one group. With `is_plain`, the examples are rows of equal weight."""
        delta = self._delta / len(self._limits) / 2
        if self._group_count:
            delta /= 2 if code == OVERALL else 2 * self._group_count
            if code == OVERALL:
                # The bound's `cv` holds within each group, and a mixture of them can exceed it.
                is_plain = False
        estimates = []
        for risk, (within, limit) in enumerate(zip(self._capped, self._limits, strict=True)):
            bins = cells.get(self._cell(risk, code), _NO_BINS)
            low = float(within.unscaled(1 - _upper_bound(bins.mirrored(), delta)))
            if within == self._ranges[risk]:
                high = min(float(within.unscaled(_upper_bound(bins, delta))), within.upper)
            elif not is_plain or self._bound.needs_range or bins is _NO_BINS:
                high = math.inf
            else:
                # The one bound for unbounded losses looks only at their number and their mean.
                tally = _core.Tally.of_counts([means[risk]], [int(bins.counts.sum())])
                high = self._bound.test(limit, delta).upper(tally)
            is_testable = _could_exceed(bins, float(within.scaled(limit)), delta)
            estimates.append(Estimate(float(means[risk]), low, high, low > limit, is_testable))
        return estimates


def _upper_bound(bins: Bins, delta: float) -> float:
    """A bound on the weighted mean of losses from 0 to 1."""
    if not len(bins.counts):
        return 1.0
    if (bins.lowest_shares == 1).all():
        any_risk = 0.5
        return Gaffke().test(any_risk, delta).upper(_tally(bins.highest_losses, bins))
    failing, passing = 0.0, 1.0
    for _ in range(_HALVINGS):
        risk = (failing + passing) / 2
        if _is_shown_below(bins, risk, delta):
            passing = risk
        else:
            failing = risk
    return passing


def _is_shown_below(bins: Bins, risk: float, delta: float) -> bool:
    """Test the highest values that the examples can have had, as the bound is monotone."""
    losses = bins.highest_losses
    shares = np.where(losses > risk, bins.highest_shares, bins.lowest_shares)
    pulled = WeightedLosses(losses, shares).pulled_toward(risk)
    return Gaffke().test(risk, delta).passes(_tally(pulled, bins))


def _could_exceed(bins: Bins, limit: float, delta: float) -> bool:
    worst_mirrored = bins._replace(highest_losses=np.zeros(len(bins.counts)))
    return _is_shown_below(worst_mirrored, max(1 - limit, 0), delta)


def _tally(losses: Floats, bins: Bins) -> _core.Tally:
    return _core.Tally.of_counts(losses.tolist(), bins.counts.tolist())
