"""Confidence intervals for a certificate's risks on new examples.

All of them hold together with probability 1 − δ. Each risk has an equal part of δ. With groups,
half of that is for the overall interval, and the certificate's groups share the other half. Each
end of an interval has half of its part.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from riskbound import _core
from riskbound.certificate.contents import Contents
from riskbound.certificate.histogram import Histogram
from riskbound.certificate.repeats import Repeats
from riskbound.certificate.totals import OVERALL, Totals
from riskbound.contracts import Loss
from riskbound.scoring.averaging import Weighed, unit_means
from riskbound.scoring.ranges import ROUNDING, Range
from riskbound.support.arrays import Array

_UNBOUNDED_CAP = 256
"""An unbounded loss is cut off at so many times its limit, which only lowers its lower bound."""


class Estimate(NamedTuple):
    """What the examples show about one risk in one group."""

    risk: float
    """As measured, or NaN if no example counts toward it."""
    low: float
    high: float
    is_above_limit: bool
    is_testable: bool
    """The risk would be shown to be above its limit if every loss were the largest possible."""


class _CellBins(NamedTuple):
    """One risk in one group: where its bins are, its scaled limit, and the δ of each end."""

    start: int
    stop: int
    limit: float
    delta: float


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
        return Histogram.of(self._cell_number(risk, codes), scaled, shares, losses.counts)

    def by_owner(self, entries: Weighed, owners: Array) -> Repeats:
        """The classes of one example are not independent, so overall they are one weighted loss."""
        codes = owners - owners.min() if len(owners) else owners
        losses, totals = unit_means(entries, codes)
        return Repeats.of(None, losses, totals / self._group_count)

    def merged(self, parts: Sequence[Histogram]) -> Histogram:
        return Histogram.merged(parts, len(self._limits) * (self._group_count + 1))

    def _cell_number(self, risk: int, code: Any) -> Any:
        return risk * (self._group_count + 1) + code - OVERALL

    def estimates(
        self, histogram: Histogram, totals: Totals, *, is_plain: bool
    ) -> list[list[Estimate]]:
        """For each of the totals' groups, one for each risk.

        With `is_plain`, the examples are rows of equal weight.
        """
        by_risk = [
            self._of_risk(risk, histogram, totals, is_plain) for risk in range(len(self._limits))
        ]
        return [list(of_group) for of_group in zip(*by_risk, strict=True)]

    def _of_risk(
        self, risk: int, histogram: Histogram, totals: Totals, is_plain: bool
    ) -> Iterator[Estimate]:
        within, limit, codes = self._capped[risk], self._limits[risk], totals.codes.tolist()
        numbers, scaled_limit = self._cell_number(risk, totals.codes), float(within.scaled(limit))
        spans = zip(histogram.starts(numbers), histogram.starts(numbers + 1), codes, strict=True)
        cells = [
            _CellBins(start, stop, scaled_limit, self._delta_of(code))
            for start, stop, code in spans
        ]
        intervals = _core.confidence_intervals(histogram.bins(), cells)
        means, counts = totals.risks[risk].tolist(), totals.counted[risk].tolist()
        for index, (low, high, is_testable) in enumerate(intervals):
            low, high = within.unscaled(low), min(within.unscaled(high), within.upper)
            if self._ranges[risk].upper == math.inf:
                # The bound's `cv` holds within each group, and a mixture of them can exceed it.
                is_mixture = self._group_count and codes[index] == OVERALL
                high = math.inf
                if is_plain and counts[index] and not (is_mixture or self._bound.needs_range):
                    # The one bound for unbounded losses looks only at their number and their mean.
                    tally = _core.Tally.of_counts([means[index]], [int(counts[index])])
                    high = self._bound.test(limit, cells[index].delta).upper(tally)
            yield Estimate(means[index], low, high, low > limit, is_testable)

    def _delta_of(self, code: int) -> float:
        """The chance that one end of one risk's interval may be wrong in this group."""
        delta = self._delta / len(self._limits) / 2
        if not self._group_count:
            return delta
        return delta / (2 if code == OVERALL else 2 * self._group_count)
