"""Profiles that call the plugins at each λ that is asked about."""

import math
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from riskbound import _core
from riskbound.contracts import Family
from riskbound.contracts.family import gives_scores
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.data.running import merge_all
from riskbound.engine.plan import Route
from riskbound.engine.profiles.base import LossesAt, Profile, Solution, losses_for_target
from riskbound.engine.profiles.bisection import bisect_lam
from riskbound.engine.profiles.blocks import joined_if_present
from riskbound.engine.target import Losses, Target
from riskbound.scoring.averaging import Weighed, WeightedLosses, row_weights
from riskbound.scoring.losses import applicable, misses_in_fullest_sets
from riskbound.scoring.sets import sets_along, signed_levels
from riskbound.support import arrays
from riskbound.support.arrays import Floats, Indices

_SAMPLED_LEVELS = 1 << 20
"""About so many levels are sampled, which shows even a quantile of one in 100,000."""

_LAMS_PER_PASS = 16
"""With units or weights, a pass keeps each row's loss at each λ, so it tries only so many."""


class CallProfile(Profile):
    """Losses that have no steps, or are not monotone. Each question costs a pass over the data."""

    def __init__(self, route: Route, dataset: Dataset) -> None:
        self.route, self.dataset = route, dataset

    def along(self, lams: Floats, targets: Sequence[Target]) -> list[LossesAt]:
        if not self.route.takes_rows_as_they_are(has_units=self.dataset.units is not None):
            return list(self._along_by_rows(lams, targets))
        keeps_order = targets[0].bound.ordered
        work = partial(_losses_along, self.route, lams, keeps_order)
        found: list[LossesAt] = self.dataset.fold(work, _merged_at_each_lam)
        if not keeps_order:
            return found
        return [each._replace(losses=[*map(_shuffled, targets, each.losses)]) for each in found]

    def _along_by_rows(self, lams: Floats, targets: Sequence[Target]) -> Iterator[LossesAt]:
        for start in range(0, len(lams), _LAMS_PER_PASS):
            some = lams[start : start + _LAMS_PER_PASS]
            work = partial(_row_losses, self.route, some)
            by_risk: list[_RowLosses] = self.dataset.fold(work, _joined_row_losses)
            most_applicable = max(self._example_count(each.rows) for each in by_risk)
            for index, lam in enumerate(some.tolist()):
                losses = [
                    losses_for_target(
                        self.route, risk, self.dataset, each.rows, each.at(index), target
                    )
                    for risk, (each, target) in enumerate(zip(by_risk, targets, strict=True))
                ]
                yield LossesAt(lam, losses, most_applicable)

    def _example_count(self, rows: Indices) -> int:
        units = self.dataset.units
        return len(rows) if units is None else int(np.isin(units.chosen, units.codes[rows]).sum())

    def misses_at_safe_end(self, target: Target) -> bool:
        return bool(self.dataset.fold(partial(_misses_at_safe_end, self.route), any))

    def search(self, target: Target, grid: Floats | None) -> Solution:
        return bisect_lam(self.route, self.dataset, target, grid)

    def split_by_group(self, count: int) -> Iterator[Profile]:
        return (CallProfile(self.route, group) for group in self.dataset.split_by_group(count))

    def subset(self, positions: Indices) -> "CallProfile":
        """The profile of the examples at these positions."""
        return CallProfile(self.route, self.dataset.subset_of_examples(positions))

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


class _RowLosses(NamedTuple):
    """The rows that one loss applies to, and their losses, with NaN where one is not selected."""

    rows: Indices
    values: Floats
    """Of shape (lambdas, rows)."""
    weights: Floats | None

    def at(self, index: int) -> Weighed:
        return Weighed(self.values[index], self.weights)

    @staticmethod
    def joined(parts: Sequence["_RowLosses"]) -> "_RowLosses":
        return _RowLosses(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.values for part in parts], axis=1),
            joined_if_present([part.weights for part in parts]),
        )


def _row_losses(route: Route, lams: Floats, batch: Batch) -> list[_RowLosses]:
    examples = [applicable(loss, batch) for loss in route.losses]
    rows, weights = batch.all_row_numbers(), row_weights(route.weighting, batch)
    found = []
    for each in examples:
        its_weights = None if weights is None else each.take(weights)
        found.append(_RowLosses(each.take(rows), np.empty((len(lams), len(each))), its_weights))
    sets_at = sets_along(route.family, batch)
    for index, lam in enumerate(lams.tolist()):
        sets = sets_at(lam)
        for each, its_losses in zip(examples, found, strict=True):
            its_losses.values[index] = each.losses(sets).or_nan()
    return found


def _joined_row_losses(parts: list[list[_RowLosses]]) -> list[_RowLosses]:
    return list(map(_RowLosses.joined, zip(*parts, strict=True)))


def _misses_at_safe_end(route: Route, batch: Batch) -> bool:
    like = sets_along(route.family, batch)(0.0)
    return misses_in_fullest_sets(applicable(route.losses[0], batch), like)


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
    weighted = [part for part in parts if isinstance(part, WeightedLosses)]
    if weighted:
        return WeightedLosses(*map(np.concatenate, zip(*weighted, strict=True)))
    tallies = [part for part in parts if isinstance(part, _core.Tally)]
    if not tallies:
        return np.concatenate([part for part in parts if isinstance(part, np.ndarray)])
    return merge_all(tallies, partial(reduce, _core.Tally.merged))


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
