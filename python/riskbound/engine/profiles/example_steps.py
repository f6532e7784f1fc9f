"""From the steps of rows to those of examples: units, tails and weights, in that order.

This is to staircases what `scoring/averaging.py` is to the losses at one λ.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from riskbound import kernels
from riskbound.data.batch import Batch
from riskbound.engine.axis import Axis
from riskbound.engine.plan import Route
from riskbound.engine.profiles.base import LossesAt, Profile, Solution
from riskbound.engine.profiles.blocks import Block, CutRange, StepSizes
from riskbound.engine.profiles.making_steps import placed_steps
from riskbound.engine.profiles.steps import StoredSteps
from riskbound.engine.target import Target
from riskbound.scoring.averaging import WeightedLosses, row_weights
from riskbound.support import ragged
from riskbound.support.arrays import Array, Floats, Indices
from riskbound.support.names import coded_integers


def row_steps(route: Route, batch: Batch, within: CutRange | None = None) -> Block:
    """A batch's steps, or those `within` a range, with each row's unit and weight."""
    block, positions = placed_steps(route, batch, within)

    def of_rows(values: Array | None) -> Array | None:
        return None if values is None else values.take(positions)

    weights = row_weights(route.weighting, batch)
    return block._replace(
        groups=of_rows(batch.groups), units=of_rows(batch.units), weights=of_rows(weights)
    )


def example_profile(
    route: Route,
    rows: Block,
    *,
    are_lists: bool = False,
    repeats: Indices | None = None,
    row_counts: Indices | None = None,
) -> StoredSteps:
    """The profile of the examples that these rows make.

    If the rows `are_lists`, those of one unit are parts of one list. `repeats` says how often each
    unit is among the examples, if not once. `row_counts` says how many rows each stands for, if
    not one.
    """
    (loss,), (level,) = route.losses, route.tail_levels
    block = rows if rows.units is None else _of_units(rows, are_lists, repeats, row_counts)
    if level is not None:
        block = _of_tail(block, level - loss.lower)
    if route.weighting is None or block.weights is None:
        return StoredSteps(Axis.of(loss), [block])
    shares = route.weighting.limited(block.weights) / route.weighting.max_weight
    return WeightedSteps(Axis.of(loss), block.with_sizes()._replace(weights=shares))


# Units


def _of_units(
    rows: Block, are_lists: bool, repeats: Indices | None, row_counts: Indices | None
) -> Block:
    assert rows.units is not None
    keys, unit_count = rows.units, rows.units.max(initial=0) + 1
    if rows.groups is not None:
        # With a guarantee for each class, a unit is an example of each class that it has.
        keys = keys + rows.groups.astype(np.int64) * unit_count
    keys, examples = coded_integers(keys)
    # The parts of one list have steps of one size, so those only need to be put together.
    rows = rows if are_lists else rows.with_sizes()
    owners = rows.owners()
    step_examples = examples.take(owners)
    offsets = ragged.offsets_of(np.bincount(step_examples, minlength=len(keys)))
    order = ragged.order_by_code(step_examples, offsets)
    weights = None if rows.weights is None else sums_by_example(examples, rows.weights)
    sizes = rows.sizes
    if sizes is not None:
        shares = shares_of_unit(examples, rows.weights, weights, row_counts)
        floors = None if sizes.floors is None else sums_by_example(examples, sizes.floors * shares)
        sizes = StepSizes((sizes.values * shares.take(owners)).take(order), floors, sizes.upper)
    block = Block(
        rows.values.take(order),
        rows.negate,
        rows=len(keys),
        offsets=offsets,
        sizes=sizes,
        groups=None if rows.groups is None else (keys // unit_count).astype(rows.groups.dtype),
        weights=weights,
    )
    if repeats is None:
        return block
    return block.take(np.repeat(np.arange(block.rows), repeats[keys % unit_count]))


def sums_by_example(examples: Indices, values: Floats) -> Floats:
    return np.asarray(np.bincount(examples, values), np.float64)


def shares_of_unit(
    examples: Indices,
    weights: Floats | None,
    totals: Floats | None,
    row_counts: Indices | None = None,
) -> Floats:
    """How much of its example each row is, given the rows' weights and the examples' totals."""
    equal_shares = (1 / np.bincount(examples, row_counts)).take(examples)
    if weights is None or totals is None:
        return equal_shares
    totals = totals.take(examples)
    return np.asarray(np.divide(weights, totals, out=equal_shares, where=totals > 0))


# Tails


def _of_tail(block: Block, level: float) -> Block:
    """Whether each loss is above the level: one step of 1, where the staircase passes it."""
    sizes, offsets = block.with_sizes().sizes, block.row_offsets()
    assert sizes is not None
    lengths, owners = np.diff(offsets), block.owners()
    # On the way from the safe end, the steps are taken from the highest that the core scans.
    values = block.values.astype(np.float64)
    order = order_within_rows(values if block.negate else -values, owners)
    floors = np.zeros(block.rows) if sizes.floors is None else sizes.floors
    losses = ragged.running_sums(sizes.values[order], offsets[owners]) + floors[owners]
    starts_above = kernels.exceeds(floors, level)
    steps_below = np.bincount(owners, ~kernels.exceeds(losses, level), block.rows).astype(np.int64)
    passes_level = (steps_below < lengths) & ~starts_above
    crossings = order[(offsets[:-1] + steps_below)[passes_level]]
    return block._replace(
        values=block.values[crossings],
        offsets=ragged.offsets_of(passes_level),
        sizes=StepSizes(np.ones(len(crossings)), starts_above.astype(np.float64), 1.0),
    )


def order_within_rows(values: Floats, owners: Indices) -> Indices:
    """The steps by row, and within each row by value. `np.lexsort` takes several times as long."""
    by_value, count = np.argsort(values), max(len(values), 1)
    keys = owners.take(by_value) * count + np.arange(len(values))
    return by_value.take(np.sort(keys) % count)


# Weights


class WeightedSteps(StoredSteps):
    """Staircases that each have a weight, as a share of the largest. See `WeightedLosses`."""

    def __init__(self, axis: Axis, block: Block) -> None:
        super().__init__(axis, [block])
        assert block.sizes is not None
        assert block.weights is not None
        self._block, self._sizes, self._shares = block, block.sizes, block.weights

    def along(self, lams: Floats, targets: Sequence[Target]) -> Iterator[LossesAt]:
        for lam in lams.tolist():
            losses = self._block.losses_at(self.axis, lam) / self._sizes.upper
            yield LossesAt(lam, [WeightedLosses(losses.clip(0, 1), self._shares)], len(losses))

    def search(self, target: Target, grid: Floats | None) -> Solution:
        lam = self.tested(target).search(target, grid).lam
        if lam is not None:
            return Solution(lam, self.losses_at(lam, target))
        safest = self.axis.top if grid is None else self.axis.cuts(grid)[-1]
        return Solution(None, self.losses_at(self.axis.lam(safest), target))

    def tested(self, target: Target) -> StoredSteps:
        values, floors, upper = self._sizes
        losses = WeightedLosses(np.zeros(1) if floors is None else floors / upper, self._shares)
        floors = upper * losses.pulled_toward(target.scaled_max_risk)
        values = values * self._shares[self._block.owners()]
        return StoredSteps(
            self.axis, [self._block._replace(sizes=StepSizes(values, floors, upper))]
        )

    def search_parts(
        self, target: Target, grid: Floats | None, groups: int | None
    ) -> Iterable[Solution]:
        return Profile.search_parts(self, target, grid, groups)

    def split_by_group(self, count: int) -> Iterator[Profile]:
        return (WeightedSteps(self.axis, block) for block in self._block.split_by_group(count))
