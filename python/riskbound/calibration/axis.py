"""The axis along which λ̂ is searched, the same for falling and rising losses.

A *cut* is an integer that numbers the floats, counted toward the safe end: larger cuts have
smaller losses. For a rising loss it runs against λ.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from riskbound import _core, arrays
from riskbound.arrays import Floats
from riskbound.calibration.goal import Goal, Losses, first_passing
from riskbound.contracts import Family
from riskbound.errors import InputError

_INFINITY = _core.key(math.inf)


class Found(NamedTuple):
    """λ̂ and the losses there; or, if no λ passes, None and the losses at the safe end."""

    lam: float | None
    losses: Losses


class Axis(NamedTuple):
    """Converts between λ and cuts."""

    rises: bool

    @property
    def bottom(self) -> int:
        return -_INFINITY - self.rises

    @property
    def top(self) -> int:
        return _INFINITY - self.rises

    def cut(self, lam: float) -> int:
        return ~_core.key(lam) if self.rises else _core.key(lam)

    def lam(self, cut: int, precision: int = 8) -> float:
        """For a rising loss, the last float of `precision` bytes that is not past the cut."""
        if not self.rises:
            return _core.value(cut)
        exact = _core.value(~cut)
        with np.errstate(over="ignore"):
            rounded = np.dtype(f"f{precision or 8}").type(exact)
            if float(rounded) > exact:
                rounded = np.nextafter(rounded, type(rounded)(-np.inf))
        return float(rounded) + 0.0

    def cuts(self, grid: Floats) -> list[int]:
        """A grid's cuts, in ascending order."""
        return sorted(map(self.cut, grid.tolist()))


def as_grid(lambdas: Any) -> Floats:
    """Distinct values of λ, in the order given."""
    grid = arrays.to_numeric(arrays.to_array(lambdas, "lambdas"), "lambdas").astype(np.float64)
    if grid.ndim != 1 or not len(grid):
        raise InputError(f"lambdas must be a flat list of one or more values, got {grid.shape}")
    if np.isnan(grid).any():
        raise InputError(f"lambdas[{np.isnan(grid).argmax()}] is NaN")
    values, counts = np.unique(grid, return_counts=True)
    if len(values) < len(grid):
        raise InputError(f"lambdas holds {values[counts.argmax()]} more than once")
    return grid


def range_tried(family: Family, grid: Floats) -> str:
    """For a refusal on a grid, which may have the wrong scale or sign."""
    low, high = float(grid.min()), float(grid.max())
    return (
        f"Only λ from {low:g} to {high:g} was tried, and {high:g} means: {family.rule(high)}. "
        "Pass lambdas= that suit the sign and the scale of the outputs"
    )


def lowest_passing(cuts: Sequence[int], goal: Goal, passes: Callable[[int], bool]) -> int | None:
    """The lowest of ascending cuts that passes together with all above it."""
    if not cuts or not passes(cuts[-1]):
        return None
    index = len(cuts) - 1
    if goal.bound.monotone:
        return cuts[first_passing(-1, index, lambda index: passes(cuts[index]))]
    while index and passes(cuts[index - 1]):
        index -= 1
    return cuts[index]
