"""`sample_weight=`, `max_weight=` and `average=`: how much each example counts."""

import math
from typing import Any, NamedTuple

import numpy as np

from riskbound import parameters
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Floats

_SUM_TOLERANCE = 2.0**-20
"""Weights that add up to the limit may pass it by this share, through float32's rounding."""

NEEDS_MAX_WEIGHT = (
    "needs max_weight=, the largest weight that any example could have. Set it from what you know "
    "in advance, such as a cap: the largest in this sample would void the guarantee"
)


class Weighting(NamedTuple):
    """The largest weight that an example can have, and where the weights come from."""

    max_weight: float
    is_pooled: bool = False
    """An example's weight is its number of true elements, up to `max_weight`."""

    @classmethod
    def of(cls, max_weight: Any, average: Any) -> "Weighting | None":
        """From the arguments of these names, checked. It is None if all examples count alike."""
        if not isinstance(average, str) or average not in ("examples", "pooled"):
            raise InputError(f"average must be 'examples' or 'pooled', got {average!r}")
        if max_weight is not None:
            return cls(parameters.number(max_weight, "max_weight", above=0), average == "pooled")
        if average == "pooled":
            raise InputError(f"average='pooled' {NEEDS_MAX_WEIGHT}")
        return None

    def check(self, total: float, unit: str) -> None:
        """Refuse a unit whose rows weigh too much together. Pooling caps it instead."""
        if not self.is_pooled and total > self.max_weight * (1 + _SUM_TOLERANCE):
            raise InputError(
                f"{unit} has rows whose weights add up to {total:.10g}, above "
                f"max_weight={self.max_weight:.10g}, which is the limit for a whole unit"
            )

    def limited(self, weights: Floats) -> Floats:
        """Examples' weights, each the sum of its rows', within the limit."""
        self.check(weights.max(initial=0), "a unit")
        return np.minimum(weights, self.max_weight)


UNLIMITED = Weighting(math.inf)
"""For measuring a weighted mean, which takes no bound."""


def checked_weights(given: Any, rows: int, weighting: Weighting | None) -> Floats | None:
    """The `sample_weight` argument, which must be given just if the weighting calls for it."""
    if given is None and (weighting is None or weighting.is_pooled):
        return None
    if weighting is None:
        raise InputError(f"sample_weight= {NEEDS_MAX_WEIGHT}")
    if weighting.is_pooled:
        raise InputError("average='pooled' sets the weights itself, so leave out sample_weight=")
    if given is None:
        raise InputError(
            f"the risk is weighted, with max_weight={weighting.max_weight:g}, so pass "
            "sample_weight= as well. If these examples all count alike, give each that weight"
        )
    weights = arrays.to_numeric(given, "sample_weight")
    if weights.shape != (rows,):
        raise InputError(
            f"sample_weight must be one number for each of {rows} rows, got {weights.shape}"
        )
    # A float32 weight that stands for the limit may be a hair above it.
    rounding = float(np.finfo(weights.dtype).eps) if weights.dtype.kind == "f" else 0.0
    weights, limit = weights.astype(np.float64), weighting.max_weight
    if not 0 <= weights.min() <= weights.max() < math.inf:
        is_valid = (weights >= 0) & np.isfinite(weights)
        arrays.reject(~is_valid, weights, "sample_weight", "a weight is a number, 0 or more")
    if weights.max() > limit * (1 + rounding):
        why = f"that is above max_weight={limit:g}. Cap the weights, or set a higher limit"
        arrays.reject(weights > limit * (1 + rounding), weights, "sample_weight", why)
    return np.minimum(weights, limit, out=weights)


def weighting_to_measure(certified: Weighting | None, sample_weight: Any) -> Weighting | None:
    """Measuring a risk, unlike certifying one, takes weights of any size."""
    is_pooled = certified is not None and certified.is_pooled
    return certified if sample_weight is None or is_pooled else UNLIMITED
