"""Segmentation sets in which faint objects enter along with bright ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound import kernels, parameters
from riskbound.contracts import Family
from riskbound.errors import InputError
from riskbound.families.thresholds import THRESHOLDS
from riskbound.kernels import Array

_LOWEST_FLOOR = 1e-30
"""Much below this, float32 would round the floor to 0, and a blank image would give 0 / 0."""


@dataclass(frozen=True)
class LocalPeak(Family):
    """Keep the pixels whose probability over their local peak is at least −λ.

    The peak is the highest probability within `radius` pixels along every axis, and at least
    `floor`, so that noise in the background is not raised to 1. An 8-bit map stands for
    probabilities in steps of 1/255.
    """

    name = "local-peak"
    task = "segmentation"
    grid = THRESHOLDS

    radius: int = 8
    floor: float = 0.25

    def __post_init__(self) -> None:
        object.__setattr__(self, "radius", parameters.whole(self.radius, "radius", at_least=0))
        floor = parameters.number(self.floor, "floor", at_least=_LOWEST_FLOOR)
        object.__setattr__(self, "floor", floor)
        if self.floor > 1:
            raise InputError(f"floor is a probability, so at most 1; got {self.floor}")

    def scores(self, outputs: Array) -> Array:
        outputs = np.asarray(outputs)
        if outputs.dtype == np.uint8:
            outputs = outputs / np.float32(255)
        outputs = kernels.as_floats(outputs)
        outputs = outputs.astype(np.promote_types(outputs.dtype, np.float32), copy=False)
        kernels.check_probabilities(outputs, user=self)
        peaks = np.maximum(outputs, self.floor)
        for axis in range(1, outputs.ndim):
            peaks = _running_maximum(peaks, min(self.radius, outputs.shape[axis]), axis)
        return np.asarray(outputs / peaks)

    def rule(self, lam: float) -> str:
        return f"keep the pixels that score at least {0.0 - lam!r} of their local peak"

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(), cls(radius=1)]


def _running_maximum(values: Array, radius: int, axis: int) -> Array:
    """The maximum within `radius` along an axis, of positive values, in log(radius) passes."""
    before = (slice(None),) * axis
    values = np.pad(values, [(radius, radius) if a == axis else (0, 0) for a in range(values.ndim)])
    # Each entry is the maximum of the `reach` values from it on. A pass up to doubles the reach.
    reach, window = 1, 2 * radius + 1
    while reach < window:
        shift = min(reach, window - reach)
        values = np.maximum(values[*before, shift:], values[*before, :-shift])
        reach += shift
    return values
