"""Profiles that hold each example's loss at each λ of a grid."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from riskbound.contracts import is_monotone
from riskbound.data.batch import Batch
from riskbound.engine import refusals
from riskbound.engine.axis import Axis, lowest_passing
from riskbound.engine.plan import Route
from riskbound.engine.profiles.base import LossesAt, Profile, Solution
from riskbound.engine.profiles.blocks import joined_if_present
from riskbound.engine.target import Losses, Target
from riskbound.errors import PluginError, with_row_numbers
from riskbound.scoring.averaging import Weighed, of_examples, row_weights
from riskbound.scoring.losses import applicable, misses_in_fullest_sets
from riskbound.scoring.ranges import ROUNDING, Range
from riskbound.scoring.sets import sets_along
from riskbound.support import ragged
from riskbound.support.arrays import Array, Floats, Indices

_CHECKED_AT_ONCE = 1 << 17
"""The entries whose direction is checked at a time, so that the copies stay in the cache."""


class LossTable(NamedTuple):
    """The scaled losses of the rows that one loss applies to."""

    values: Floats
    """Of shape (rows, lambdas), with NaN where a row is not selected."""
    groups: Array | None = None
    units: Indices | None = None
    weights: Floats | None = None
    misses_at_safe_end: bool = False

    @property
    def size(self) -> int:
        return self.values.size

    def take(self, rows: Indices) -> "LossTable":
        """These rows, which are of one group. Their units are numbered afresh."""
        units = None if self.units is None else np.unique(self.units[rows], return_inverse=True)[1]
        weights = None if self.weights is None else self.weights[rows]
        return LossTable(self.values[rows], None, units, weights)

    def example_count(self) -> int:
        return len(self.values if self.units is None else np.unique(self.units))

    @staticmethod
    def joined(tables: Sequence["LossTable"]) -> "LossTable":
        return LossTable(
            np.concatenate([table.values for table in tables]),
            groups=joined_if_present([table.groups for table in tables]),
            units=joined_if_present([table.units for table in tables]),
            weights=joined_if_present([table.weights for table in tables]),
            misses_at_safe_end=any(table.misses_at_safe_end for table in tables),
        )


class TableProfile(Profile):
    """A table for each risk. It knows the losses at the λ of its grid, and at no other."""

    def __init__(
        self, axis: Axis, grid: Floats, tables: Sequence[LossTable], route: Route | None = None
    ) -> None:
        """Any `route` that made the tables says how their rows become examples."""
        self.axis, self.grid, self.tables, self.route = axis, grid, tables, route
        self._column_of = {lam: column for column, lam in enumerate(grid.tolist())}
        self._most_applicable = max(table.example_count() for table in tables)

    def along(self, lams: Floats, targets: Sequence[Target]) -> Iterator[LossesAt]:
        for lam in lams.tolist():
            losses = [self._losses(risk, lam, target) for risk, target in enumerate(targets)]
            yield LossesAt(lam, losses, self._most_applicable)

    def _losses(self, risk: int, lam: float, target: Target) -> Losses:
        route, table = self.route, self.tables[risk]
        column = np.ascontiguousarray(table.values[:, self._column_of[lam]])
        if route is None or route.takes_rows_as_they_are(has_units=table.units is not None):
            return target.for_bound(column[~np.isnan(column)])
        rows = Weighed(Range.of(route.losses[risk]).unscaled(column), table.weights)
        examples = of_examples(rows, table.units, route.tail_levels[risk], route.weighting)
        return target.counted(examples, route.weighting)

    def search(self, target: Target, grid: Floats | None) -> Solution:
        lam_of = {self.axis.cut(lam): lam for lam in self.grid.tolist()}

        def passes(cut: int) -> bool:
            return target.passes(self.losses_at(lam_of[cut], target))

        cut = lowest_passing(sorted(lam_of), passes, may_bisect=target.bound.monotone)
        if cut is None:
            return Solution(None, self.losses_at(lam_of[max(lam_of)], target))
        return Solution(lam_of[cut], self.losses_at(lam_of[cut], target))

    def misses_at_safe_end(self, target: Target) -> bool:
        return any(table.misses_at_safe_end for table in self.tables)

    def split_by_group(self, count: int) -> Iterator[Profile]:
        rows_by_table = []
        for table in self.tables:
            assert table.groups is not None
            rows_by_table.append(ragged.rows_of_each_code(table.groups, count))
        for rows in zip(*rows_by_table, strict=True):
            tables = list(map(LossTable.take, self.tables, rows))
            yield TableProfile(self.axis, self.grid, tables, self.route)


def tabulate(route: Route, grid: Floats, batch: Batch) -> list[LossTable]:
    """A batch's table for each of the route's losses."""
    sets_at = sets_along(route.family, batch)
    examples = [applicable(loss, batch) for loss in route.losses]
    columns = [np.empty((len(grid), len(each))) for each in examples]
    for index, lam in enumerate(grid.tolist()):
        sets = sets_at(lam)
        for each, its_columns in zip(examples, columns, strict=True):
            its_columns[index] = each.losses(sets).or_nan()
    tables = []
    for each, its_columns in zip(examples, columns, strict=True):
        loss = each.loss
        values = each.range.scaled(its_columns.T)
        wrong = against_direction(values, grid, Axis.of(loss)) if is_monotone(loss) else None
        if wrong is not None:
            with with_row_numbers(each.positions):
                message = f"{loss} is not monotone with {route.family}: {wrong.description}"
                message += f". {refusals.other_directions(loss)}"
                raise PluginError(message, wrong.row)
        per_row = batch.groups, batch.units, row_weights(route.weighting, batch)
        groups, units, weights = (None if of is None else each.take(of) for of in per_row)
        tables.append(LossTable(values, groups, units, weights, misses_in_fullest_sets(each, sets)))
    return tables


class WrongMove(NamedTuple):
    """A row of a table that grows toward the safe end."""

    row: int
    description: str


def against_direction(table: Floats, grid: Floats, axis: Axis) -> WrongMove | None:
    """The first row that is not monotone as the axis says, if there is one."""
    order = np.argsort(grid)
    length = max(1, _CHECKED_AT_ONCE // len(grid))
    for start in range(0, len(table), length):
        rows = table[start : start + length].take(order, axis=1)
        # Each loss is compared with the running extreme, so that tiny moves cannot add up unseen.
        extreme = (np.maximum if axis.rises else np.minimum).accumulate(rows, axis=1)
        is_wrong = abs(rows - extreme) > ROUNDING
        if is_wrong.any():
            row, column = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
            before, after = grid[order[column - 1 : column + 1]].tolist()
            verb = "falls" if axis.rises else "rises"
            return WrongMove(start + int(row), f"it {verb} from λ = {before!r} to λ = {after!r}")
    return None
