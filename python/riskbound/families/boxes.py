"""A family that grows a detector's boxes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound import kernels, parameters
from riskbound.contracts import Family
from riskbound.kernels import Array, Mask

_MARGINS = np.arange(1001) / 500
"""The λ from 0 to 2, where a box is five times as wide as it was."""
_MARGINS.setflags(write=False)


@dataclass(frozen=True)
class BoxMargin(Family):
    """Keep the boxes that score at least `min_score`, and move each edge out by λ times the side.

    Choose `min_score` without looking at the calibration images.
    """

    name = "box-margin"
    task = "grown-boxes"
    grid = _MARGINS
    elementwise = True

    min_score: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "min_score", parameters.number(self.min_score, "min_score"))

    def predict(self, outputs: Array, lam: float) -> Array:
        return np.where(self._is_kept(outputs), np.float64(lam), -np.inf)

    def label_levels(self, outputs: Array, labels: Array) -> Array:
        return kernels.covering_margins(labels, self._is_kept(outputs))

    def _is_kept(self, outputs: Array) -> Mask:
        return kernels.members(outputs, -self.min_score, negate=True)

    def rule(self, lam: float) -> str:
        return (
            f"keep the boxes that score at least {self.min_score!r}, and move each edge outward "
            f"by {lam!r} times the box's width or height"
        )

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(0.25), cls(0.0)]
