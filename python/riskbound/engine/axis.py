"""The axis along which λ̂ is searched, the same for falling and rising losses.

A *cut* is an integer that numbers the floats, counted toward the safe end: larger cuts have
smaller losses. For a rising loss it runs against λ.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from riskbound import _core
from riskbound.contracts import Loss, is_monotone
from riskbound.contracts.family import HIGHEST_LEVEL
from riskbound.errors import InputError
from riskbound.support import arrays, floats
from riskbound.support.arrays import Floats

FLOAT64_BYTES = 8


class Axis(NamedTuple):
    """Converts between λ and cuts."""

    rises: bool

    @classmethod
    def of(cls, loss: Loss) -> "Axis":
        """A loss that is swept from the empty set has the same safe end as one that rises."""
        if is_monotone(loss):
            return cls(loss.direction == "rises")
        return cls(loss.zero_when_empty)

    @property
    def safe_lam(self) -> float:
        """The λ at which the loss is lowest."""
        return -math.inf if self.rises else math.inf

    @property
    def top(self) -> int:
        return self.cut(self.safe_lam)

    @property
    def bottom(self) -> int:
        return self.cut(-self.safe_lam)

    def cut(self, lam: float) -> int:
        lam = min(lam, HIGHEST_LEVEL)
        # Sets are closed, so a rising loss pays for a level that equals λ and a falling one does
        # not. Mirroring with ~, which is minus and then one less, takes care of that difference.
        return ~_core.cut_of(lam) if self.rises else _core.cut_of(lam)

    def lam(self, cut: int, precision: int = FLOAT64_BYTES) -> float:
        """The λ of a cut. For a rising loss, the last float of `precision` bytes not past it."""
        exact = _core.value_of(~cut if self.rises else cut)
        if exact >= HIGHEST_LEVEL:
            return math.inf
        if not self.rises:
            return exact
        rounded = floats.rounded_down(exact, np.dtype(f"f{precision or FLOAT64_BYTES}"))
        return float(rounded) + 0.0  # Adding zero turns -0.0 into 0.0.

    def cuts(self, grid: Floats) -> list[int]:
        """A grid's cuts, in ascending order."""
        return sorted(map(self.cut, grid.tolist()))


def as_grid(lambdas: Any) -> Floats:
    """Distinct values of λ, in the order given."""
    grid = arrays.to_numeric(lambdas, "lambdas").astype(np.float64)
    if grid.ndim != 1 or not len(grid):
        raise InputError(f"lambdas must be a flat list of one or more values, got {grid.shape}")
    if np.isnan(grid).any():
        raise InputError(f"lambdas[{np.isnan(grid).argmax()}] is NaN")
    values, counts = np.unique(grid, return_counts=True)
    if len(values) < len(grid):
        raise InputError(f"lambdas holds {values[counts.argmax()]} more than once")
    return grid


def first_passing(failing: int, passing: int, passes: Callable[[int], bool]) -> int:
    """Bisect between an integer that fails and a larger one that passes."""
    while failing + 1 < passing:
        middle = (failing + passing) // 2
        if passes(middle):
            passing = middle
        else:
            failing = middle
    return passing


def lowest_passing(
    cuts: Sequence[int], passes: Callable[[int], bool], *, may_bisect: bool
) -> int | None:
    """The lowest of ascending cuts that passes together with all above it.

    This is the rule that gives the guarantee, and src/scan/search/ says why. Under a monotone
    bound, a cut that passes shows that all above it do, so only then `may_bisect`.
    """
    if not cuts or not passes(cuts[-1]):
        return None
    index = len(cuts) - 1
    if may_bisect:
        return cuts[first_passing(-1, index, lambda index: passes(cuts[index]))]
    while index and passes(cuts[index - 1]):
        index -= 1
    return cuts[index]
