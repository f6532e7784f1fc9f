"""The range of a loss: checking values against it, and scaling them for a bound."""

import math
from typing import Any, NamedTuple

import numpy as np

from riskbound import parameters
from riskbound.contracts import Loss
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats

ROUNDING = 2.0**-20
"""How far a loss may stray, as a share of its range, and still be float32's rounding error."""


class Range(NamedTuple):
    """The smallest and the largest value of a loss. A bound sees these as 0 and 1."""

    lower: float = 0.0
    upper: float = 1.0

    @classmethod
    def of(cls, loss: Loss) -> "Range":
        return cls(float(loss.lower), float(loss.upper))

    @classmethod
    def checked(cls, lower: Any, upper: Any) -> "Range":
        """From the arguments of these names."""
        lower = parameters.number(lower, "lower")
        if upper != math.inf:
            return cls(lower, parameters.number(upper, "upper", above=lower))
        if lower != 0:
            raise InputError(f"a loss with no upper limit must have a `lower` of 0, got {lower:g}")
        return cls(lower, math.inf)

    @property
    def scale(self) -> float:
        """What losses are divided by. Unbounded ones stay as they are."""
        return self.upper - self.lower if self.upper < math.inf else 1.0

    def scaled(self, losses: Any) -> Any:
        """Losses, or a limit on their mean, as a bound takes them."""
        if self.lower:
            losses = np.subtract(losses, self.lower, dtype=np.float64)
        return np.divide(losses, self.scale, dtype=np.float64)

    def unscaled(self, losses: Any) -> Any:
        """Scaled losses in the loss's own unit again."""
        return losses * self.scale + self.lower

    def clipped(self, losses: Array, name: str, kind: type[InputError] = InputError) -> Floats:
        """Losses as float64, or an error if one is outside by more than rounding."""
        lower, upper = self
        losses = losses.astype(np.float64, copy=False)
        if not losses.size:
            return losses
        lowest, highest = losses.min(), losses.max()
        if lower <= lowest <= highest <= upper and highest < math.inf:
            return losses
        slack = ROUNDING * self.scale
        is_valid = (losses >= lower - slack) & (losses <= upper + slack) & np.isfinite(losses)
        if not is_valid.all():
            why = f"a loss must be a number from {lower:g} to its `upper`, {upper:g}"
            if lowest < lower - slack:
                why += "; if it can be smaller, give it a `lower`"
            arrays.reject(~is_valid, losses, name, why, kind)
        return losses.clip(lower, upper)
