"""Losses and set sizes with their repeats merged. Most take few values, so few are left."""

from typing import NamedTuple

import numpy as np

from riskbound import _core
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices


class Repeats(NamedTuple):
    """Values in no order, each of which stands for `counts` examples. Some may still be equal."""

    groups: Indices
    values: Floats
    weights: Floats
    counts: Indices

    @classmethod
    def of(cls, groups: Array | None, values: Array, weights: Array | None = None) -> "Repeats":
        """Without groups, all are in group 0. Without weights, all have a weight of 1."""
        merged = _core.merge_repeats(
            None if groups is None else arrays.contiguous(groups, np.uint32),
            arrays.contiguous(values, np.float64),
            None if weights is None else arrays.contiguous(weights, np.float64),
        )
        return cls(merged.groups, merged.values, merged.weights, merged.counts)
