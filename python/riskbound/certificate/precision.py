"""Outputs of another float type than was calibrated. They are compared in the narrower one.

Scores that went through a CSV file come back as float64, a hair beside their float32 values. If
many are tied at the threshold, an exact comparison would drop the whole tie.
"""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from riskbound.contracts import Direction, Family, offers
from riskbound.contracts.family import gives_scores
from riskbound.data.batch import Batch
from riskbound.scoring.sets import signed_levels
from riskbound.support.arrays import Floats

FloatType: TypeAlias = np.dtype[np.floating[Any]]

FLOAT_TYPES: dict[str, FloatType] = {
    name: np.dtype(name) for name in ("float16", "float32", "float64")
}


def rounded_to(batch: Batch, dtype: FloatType) -> Batch:
    """The batch with its outputs in this type."""
    with np.errstate(over="ignore"):
        return replace(batch, given_outputs=batch.given_outputs.astype(dtype))


def lams_for_narrower(
    lams: Floats, calibrated: FloatType, direction: Direction, family: Family, batch: Batch
) -> Floats:
    """The λ that keep the guarantee on outputs like this batch's, which have been rounded."""
    narrow = batch.outputs.dtype
    is_threshold = (
        offers(family, "levels")
        and gives_scores(family)
        and signed_levels(family, batch).dtype == narrow
    )
    with np.errstate(over="ignore", invalid="ignore"):
        if not is_threshold:
            # Levels that are worked out from the outputs move by about as much as those do.
            slack = np.abs(lams) * float(np.finfo(narrow).eps)
            moved = lams - slack if direction == "rises" else lams + slack
        elif direction == "rises":
            # Rounding λ̂ itself could admit the first score that failed, with all its ties.
            first_failing = np.nextafter(lams.astype(calibrated), np.inf, dtype=calibrated)
            moved = np.nextafter(first_failing.astype(narrow), -np.inf, dtype=narrow)
        else:
            moved = lams.astype(narrow)
    return np.where(np.isfinite(lams), moved, lams)
