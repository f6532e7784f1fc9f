"""Intervals for regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskbound import kernels, parameters
from riskbound.contracts import Family
from riskbound.errors import InputError
from riskbound.kernels import Array
from riskbound.tasks import INTERVAL_TASKS

_STRETCHES = np.append(np.arange(1001) / 100, np.inf)
"""Factors up to 10, in hundredths. Quantiles that need more than that are of little use."""
_STRETCHES.setflags(write=False)

_ENOUGH_PREDICTIONS = 8
"""Quantiles that cross are rare, but among fewer predictions than this they can be most."""


@dataclass(frozen=True)
class Interval(Family):
    """[lower − λ, upper + λ], from points or from a last axis of (lower, upper)."""

    name = "interval"
    task = (*INTERVAL_TASKS, "multi-output")

    def check(self, outputs: Array) -> None:
        if np.ndim(outputs) > 1 and np.shape(outputs)[-1] > 2:
            raise InputError(
                f"{self} takes points or a last axis of (lower, upper), "
                f"got {np.shape(outputs)[-1]} values for each prediction"
            )

    def order_columns(self, headers: Sequence[str]) -> list[int] | None:
        return parameters.interval_order(headers)

    def predict(self, outputs: Array, lam: float) -> Array:
        self.check(outputs)
        return kernels.interval_ends(outputs, lam, user=self)

    def label_levels(self, outputs: Array, labels: Array) -> Array:
        self.check(outputs)
        return kernels.interval_levels(outputs, labels, user=self)

    def rule(self, lam: float) -> str:
        return f"move each end of the interval outward by {lam!r}"


@dataclass(frozen=True)
class ScaledInterval(Family):
    """Stretch (lower, point, upper) about the point by λ, each side at least `min_width` wide."""

    name = "scaled-interval"
    task = INTERVAL_TASKS
    grid = _STRETCHES

    min_width: float = 1e-6

    def __post_init__(self) -> None:
        parameters.number(self.min_width, "min_width", above=0)

    def check(self, outputs: Array) -> None:
        if np.ndim(outputs) == 1 or np.shape(outputs)[-1] != 3:
            raise InputError(
                f"{self} takes a last axis of (lower, point, upper), "
                f"got examples of shape {np.shape(outputs)[1:]}"
            )

    def order_columns(self, headers: Sequence[str]) -> list[int] | None:
        return parameters.interval_order(headers)

    def check_sample(self, outputs: Array) -> None:
        self.check(outputs)
        lower, point, upper = outputs.reshape(-1, 3).T
        is_outside = (point < np.minimum(lower, upper)) | (point > np.maximum(lower, upper))
        if len(point) >= _ENOUGH_PREDICTIONS and is_outside.mean() > 0.5:
            raise InputError(
                f"the middle column of the outputs is outside the other two in "
                f"{is_outside.mean():.0%} of the predictions; put the columns in the order "
                "(lower, point, upper), or pass a data frame whose headers say which is which"
            )

    def predict(self, outputs: Array, lam: float) -> Array:
        self.check(outputs)
        return kernels.interval_ends(outputs, lam, min_width=self.min_width, user=self)

    def label_levels(self, outputs: Array, labels: Array) -> Array:
        self.check(outputs)
        return kernels.interval_levels(outputs, labels, min_width=self.min_width, user=self)

    def rule(self, lam: float) -> str:
        return f"stretch each interval about its point by a factor of {lam!r}"
