"""Paths: the losses of examples as their sets grow from empty, where those may rise and fall."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound.engine.plan import Route
from riskbound.engine.profiles.blocks import joined_if_present
from riskbound.engine.profiles.example_steps import (
    order_within_rows,
    shares_of_unit,
    sums_by_example,
)
from riskbound.engine.target import Target
from riskbound.scoring.averaging import Weighed, WeightedLosses, of_examples
from riskbound.scoring.ranges import Range
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Floats, Indices
from riskbound.support.names import coded_integers


class Paths(NamedTuple):
    """Row i has the points `offsets[i]:offsets[i + 1]`: its start, and then ascending levels."""

    points: Floats
    """Of shape (points, 2): a level, and the loss from there on. A start's level is −∞."""
    offsets: Indices
    groups: Array | None = None
    units: Indices | None = None
    weights: Floats | None = None

    @property
    def size(self) -> int:
        return self.points.size

    @property
    def levels(self) -> Floats:
        return self.points[:, 0]

    @property
    def losses(self) -> Floats:
        return self.points[:, 1]

    def owners(self) -> Indices:
        """The row of each point."""
        lengths = np.diff(self.offsets)
        return np.repeat(np.arange(len(lengths)), lengths)

    def with_losses(self, losses: Floats) -> "Paths":
        return self._replace(points=np.stack([self.levels, losses], axis=1))

    def losses_at(self, lam: float) -> Floats:
        """Each row's loss at one λ."""
        reached = np.append(0, np.cumsum(self.levels <= lam))[self.offsets]
        return self.losses[self.offsets[:-1] + np.diff(reached) - 1]

    def take(self, rows: Indices) -> "Paths":
        """These rows, in this order."""
        positions, offsets = ragged.take(self.offsets, rows)
        return Paths(
            self.points[positions],
            offsets,
            groups=None if self.groups is None else self.groups[rows],
            units=None if self.units is None else self.units[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    @staticmethod
    def joined(parts: Sequence["Paths"]) -> "Paths":
        if len(parts) == 1:
            return parts[0]
        return Paths(
            np.concatenate([part.points for part in parts]),
            ragged.offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            groups=joined_if_present([part.groups for part in parts]),
            units=joined_if_present([part.units for part in parts]),
            weights=joined_if_present([part.weights for part in parts]),
        )


def tested_paths(
    route: Route, target: Target, parts: Sequence[Paths], repeats: Indices | None
) -> list[Paths]:
    """From the paths of rows to those that the bound sees: by unit, then tail, then weight.

    `repeats` says how often each unit is among the examples, if not once.
    """
    if parts[0].units is not None:
        parts = [_of_units(Paths.joined(parts), repeats)]
    elif route.takes_rows_as_they_are(has_units=False) and target.range == Range():
        # Arrays that came from another process may be unaligned.
        return [Paths(*map(arrays.contiguous, (part.points, part.offsets))) for part in parts]
    return [_scaled_and_weighted(route, target, part) for part in parts]


def _scaled_and_weighted(route: Route, target: Target, examples: Paths) -> Paths:
    weights = None if examples.weights is None else examples.weights[examples.owners()]
    # Each point is treated as an example's loss at one λ would be.
    points = Weighed(examples.losses, weights)
    losses, weights = of_examples(points, None, route.tail_levels[0], route.weighting)
    scaled = target.range.scaled(losses).clip(0, 1)
    if weights is not None and route.weighting is not None:
        shares = weights / route.weighting.max_weight
        scaled = WeightedLosses(scaled, shares).pulled_toward(target.scaled_max_risk)
    return Paths(examples.with_losses(scaled).points, arrays.contiguous(examples.offsets))


def _of_units(rows: Paths, repeats: Indices | None) -> Paths:
    """A unit's path is the mean of its rows' paths, which is found by adding up their changes."""
    assert rows.units is not None
    if not len(rows.units):
        return rows
    codes, unit_of_row = coded_integers(rows.units)
    totals = None if rows.weights is None else sums_by_example(unit_of_row, rows.weights)
    owners, starts = rows.owners(), rows.offsets[:-1]
    changes = np.diff(rows.losses, prepend=0.0)
    changes[starts] = rows.losses[starts]
    changes *= shares_of_unit(unit_of_row, rows.weights, totals)[owners]

    # A start comes before a level of −∞, which an element that is always kept has.
    keys = np.maximum(rows.levels, np.finfo(np.float64).min)
    keys[starts] = -np.inf
    order = order_within_rows(keys, unit_of_row[owners])
    keys, units = keys[order], unit_of_row[owners][order]
    losses = ragged.running_sums(changes[order], ragged.offsets_of(np.bincount(units))[units])

    # Rows that change at one level do so together.
    is_last_of_tie = np.append((keys[1:] != keys[:-1]) | (units[1:] != units[:-1]), True)
    points = np.stack([rows.levels[order], losses], axis=1)[is_last_of_tie]
    offsets = ragged.offsets_of(np.bincount(units[is_last_of_tie]))
    paths = Paths(points, offsets, weights=totals)
    if repeats is None:
        return paths
    return paths.take(np.repeat(np.arange(len(codes)), repeats[codes]))
