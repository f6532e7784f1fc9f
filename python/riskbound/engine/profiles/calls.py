"""Profiles that call the plugins at each λ that is asked about."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from riskbound import _core
from riskbound.contracts import Family
from riskbound.contracts.family import gives_scores
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.engine.plan import Route
from riskbound.engine.profiles.base import LossesAt, Profile, Solution
from riskbound.engine.profiles.bisection import bisect_lam
from riskbound.engine.target import Losses, Target
from riskbound.scoring.losses import applicable
from riskbound.scoring.sets import sets_along, signed_levels
from riskbound.support import arrays
from riskbound.support.arrays import Floats, Indices

_SAMPLED_LEVELS = 1 << 20
"""About so many levels are sampled, which shows even a quantile of one in 100,000."""


class CallProfile(Profile):
    """Losses that have no steps, or are not monotone. Each question costs a pass over the data."""

    def __init__(self, route: Route, dataset: Dataset) -> None:
        self.route, self.dataset = route, dataset

    def along(self, lams: Floats, targets: Sequence[Target]) -> list[LossesAt]:
        keeps_order = targets[0].bound.ordered
        work = partial(_losses_along, self.route, lams, keeps_order)
        found: list[LossesAt] = self.dataset.fold(work, _merged_at_each_lam)
        if not keeps_order:
            return found
        return [each._replace(losses=[*map(_shuffled, targets, each.losses)]) for each in found]

    def search(self, target: Target, grid: Floats | None) -> Solution:
        return bisect_lam(self.route, self.dataset, target, grid)

    def groups(self, count: int) -> Iterator[Profile]:
        return (CallProfile(self.route, group) for group in self.dataset.groups(count))

    def subset(self, positions: Indices) -> "CallProfile":
        """The profile of the examples at these positions."""
        return CallProfile(self.route, self.dataset.subset(positions))

    def sample_levels(self) -> Floats:
        """Some of the family's levels on these examples, in ascending order."""
        stride = self.dataset.size // _SAMPLED_LEVELS
        work = partial(_sample_levels, self.route.family, stride)
        levels: Floats = self.dataset.fold(work, np.concatenate, np.sort)
        return levels


def _losses_along(route: Route, lams: Floats, keeps_order: bool, batch: Batch) -> list[LossesAt]:
    examples = [applicable(loss, batch) for loss in route.losses]
    most_applicable = max(map(len, examples))
    sets_at = sets_along(route.family, batch)
    found = []
    for lam in lams.tolist():
        sets = sets_at(lam)
        of_sets = (each.losses(sets) for each in examples)
        losses: list[Losses] = [each.scaled() if keeps_order else each.tally() for each in of_sets]
        found.append(LossesAt(lam, losses, most_applicable))
    return found


def _shuffled(target: Target, losses: Losses) -> Losses:
    assert isinstance(losses, np.ndarray)
    return target.for_bound(losses)


def _merged_at_each_lam(parts: list[list[LossesAt]]) -> list[LossesAt]:
    return [merged(at_one_lam) for at_one_lam in zip(*parts, strict=True)]


def merged(parts: Sequence[LossesAt]) -> LossesAt:
    """The losses of different examples at one λ, together."""
    by_risk = zip(*(part.losses for part in parts), strict=True)
    applicable_count = sum(part.applicable for part in parts)
    return LossesAt(parts[0].lam, list(map(_union, by_risk)), applicable_count)


def _union(parts: Sequence[Losses]) -> Losses:
    tallies = [part for part in parts if isinstance(part, _core.Tally)]
    if not tallies:
        return np.concatenate([part for part in parts if isinstance(part, np.ndarray)])
    # Merging in pairs copies each loss only log(parts) times.
    while len(tallies) > 1:
        pairs = zip(tallies[::2], tallies[1::2], strict=False)
        left_over = tallies[len(tallies) // 2 * 2 :]
        tallies = [*(first.merged(second) for first, second in pairs), *left_over]
    return tallies[0]


def _sample_levels(family: Family, stride: int, batch: Batch) -> Floats:
    """Every `stride`-th level of the whole data set, so the same however it is cut into batches."""
    if batch.offsets is not None:
        return np.concatenate(batch.map_rectangles(partial(_sample_levels, family, stride)))
    if not batch.outputs.size:
        return np.zeros(0)
    batch.check_no_nan()
    values = arrays.per_example(signed_levels(family, batch))
    if stride > 1:
        count, width = values.shape
        # A stride that shares a factor with the width would never see some of the columns.
        while math.gcd(stride, width) > 1:
            stride += 1
        first_columns = -batch.row_numbers(np.arange(count)) * width % stride
        columns = first_columns[:, None] + np.arange(0, width, stride)
        is_inside = columns < width
        values = values[is_inside.nonzero()[0], columns[is_inside]]
    levels = values.ravel().astype(np.float64)
    # Adding to zero, or subtracting from it, turns -0.0 into 0.0.
    return 0.0 - levels if gives_scores(family) else 0.0 + levels
