"""From the summaries of rows to those of units. A unit's loss is the mean of its rows' that count.

With a guarantee for each class, a unit is an example in each class that it has a row of.
"""

from typing import NamedTuple

import numpy as np

from riskbound.data.batch import Batch
from riskbound.engine.plan import Route
from riskbound.engine.profiles.blocks import Block, StepSizes
from riskbound.engine.profiles.making_steps import placed_steps
from riskbound.engine.profiles.table import LossTable
from riskbound.support.arrays import Array, Indices


def row_steps(route: Route, batch: Batch) -> Block:
    """A batch's steps, with each row's unit."""
    assert batch.units is not None
    block, positions = placed_steps(route, batch)
    groups = None if batch.groups is None else batch.groups[positions]
    return block._replace(groups=groups, units=batch.units[positions])


class _Runs(NamedTuple):
    """An order of the rows in which those of one unit, in one group, are next to each other."""

    order: Indices
    starts: Indices
    lengths: Indices
    groups: Array | None
    """Of each run."""
    units: Indices

    @classmethod
    def of(cls, units: Indices, groups: Array | None) -> "_Runs":
        keys = units
        if groups is not None:
            keys = units + groups.astype(np.int64) * (units.max(initial=0) + 1)
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        firsts, lengths = order[starts], np.diff(starts, append=len(order))
        return cls(
            order, starts, lengths, None if groups is None else groups[firsts], units[firsts]
        )

    def sums(self, values: Array) -> Array:
        """Each run's sum of values that are in the order of the runs."""
        return np.add.reduceat(values, self.starts, axis=0) if len(values) else values


def unit_steps(rows: Block, *, are_lists: bool = False, repeats: Indices | None = None) -> Block:
    """One staircase for each unit, and `repeats` of it if that gives a number for each.

    If the rows `are_lists`, those of one unit are parts of one list, whose steps are just joined.
    """
    assert rows.units is not None
    runs = _Runs.of(rows.units, rows.groups)
    rows = (rows if are_lists else rows.with_sizes()).take(runs.order)
    offsets, sizes = rows.row_offsets(), rows.sizes
    if sizes is not None:
        shares = np.repeat(1 / runs.lengths, runs.lengths)
        floors = None if sizes.floors is None else runs.sums(sizes.floors * shares)
        sizes = StepSizes(sizes.values * np.repeat(shares, np.diff(offsets)), floors, sizes.upper)
    offsets = offsets[np.append(runs.starts, rows.rows)]
    units = Block(rows.values, rows.negate, len(runs.starts), offsets, None, sizes, runs.groups)
    if repeats is None or (repeats[runs.units] == 1).all():
        return units
    return units.take(np.repeat(np.arange(units.rows), repeats[runs.units]))


def unit_table(rows: LossTable) -> LossTable:
    """One row of losses for each unit, with NaN where none of its rows is selected."""
    assert rows.units is not None
    runs = _Runs.of(rows.units, rows.groups)
    values = rows.values[runs.order]
    counts = runs.sums((~np.isnan(values)).astype(np.int64))
    with np.errstate(invalid="ignore"):
        means = runs.sums(np.nan_to_num(values)) / counts
    return LossTable(means, runs.groups, rows.misses_at_safe_end)
