"""Units' mean losses, gathered batch by batch, so that no row's loss need be kept."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound.scoring.averaging import Weighed, of_examples
from riskbound.support.arrays import Array, Floats
from riskbound.support.names import coded_integers


class UnitMeans(NamedTuple):
    """Mean losses so far. Once merged, there is an entry for each unit in each of its groups."""

    units: Array
    groups: Array
    losses: Floats
    """Of shape (entries, risks), with NaN where no row has counted."""
    weights: Floats
    """In the losses' shape, what the means are over: the rows' weights, or else their number."""

    @classmethod
    def merged(cls, parts: Sequence["UnitMeans"]) -> "UnitMeans":
        units, groups, losses, weights = map(np.concatenate, zip(*parts, strict=True))
        group_count = int(groups.max(initial=0)) + 1
        keys, codes = coded_integers(units.astype(np.int64) * group_count + groups)
        by_risk = [
            of_examples(Weighed(*columns), codes, None, None)
            for columns in zip(losses.T, weights.T, strict=True)
        ]
        means, totals = (np.stack(columns, axis=1) for columns in zip(*by_risk, strict=True))
        return cls(keys // group_count, keys % group_count, means, totals)
