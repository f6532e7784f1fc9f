"""The range of a loss: checking values against it, and scaling them for a bound."""

import math

import numpy as np

from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats

ROUNDING = 2.0**-20
"""How far a loss may stray, as a share of its range, and still be float32's rounding error."""


def scale_of(upper: float) -> float:
    """What losses are divided by before a bound sees them. Unbounded ones stay as they are."""
    return float(upper) if upper < math.inf else 1.0


def in_range(losses: Array, upper: float, name: str, kind: type[InputError] = InputError) -> Floats:
    """Losses as float64 from 0 to `upper`. Only rounding error is clipped."""
    losses = losses.astype(np.float64, copy=False)
    if not losses.size:
        return losses
    lowest, highest = losses.min(), losses.max()
    if 0 <= lowest <= highest <= upper and highest < math.inf:
        return losses
    slack = ROUNDING * scale_of(upper)
    is_valid = (losses >= -slack) & (losses <= upper + slack) & np.isfinite(losses)
    if not is_valid.all():
        why = f"a loss must be a number from 0 to its `upper`, {upper:g}"
        arrays.reject(~is_valid, losses, name, why, kind)
    return losses.clip(0, upper)
