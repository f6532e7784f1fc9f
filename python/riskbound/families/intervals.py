"""Intervals for regression. The core rounds their ends so that coverage is counted exactly."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from riskbound import _core, arrays, parameters
from riskbound.arrays import Array
from riskbound.contracts import Family
from riskbound.errors import InputError


def _run(
    family: Family, outputs: Array, kernel: Callable[[Array, int], Array]
) -> tuple[Array, tuple[int, ...]]:
    """The kernel's flat result, and the shape of the predictions."""
    outputs = arrays.to_native(outputs, "outputs")
    family.check(outputs)
    rows = outputs[:, None] if outputs.ndim == 1 else outputs
    try:
        return kernel(rows, rows.shape[-1]), rows.shape[:-1]
    except _core.BadData:
        arrays.reject(~np.isfinite(outputs), outputs, "outputs", f"{family} needs finite numbers")


class _Intervals(Family):
    task = ("regression", "image-regression")
    min_width = 0.0

    def predict(self, outputs: Array, lam: float) -> Array:
        ends, shape = _run(
            self, outputs, lambda rows, width: _core.interval_ends(rows, width, self.min_width, lam)
        )
        return ends.reshape(*shape, 2)

    def label_levels(self, outputs: Array, labels: Array) -> Array:
        truths = arrays.contiguous(labels, np.float64)
        levels, shape = _run(
            self,
            outputs,
            lambda rows, width: _core.interval_levels(rows, width, self.min_width, truths),
        )
        return levels.reshape(shape)


@dataclass(frozen=True)
class Interval(_Intervals):
    """[lower − λ, upper + λ], from points or from a last axis of (lower, upper)."""

    name = "interval"

    def check(self, outputs: Array) -> None:
        if outputs.ndim > 1 and outputs.shape[-1] > 2:
            raise InputError(
                f"{self} takes points or a last axis of (lower, upper), "
                f"got {outputs.shape[-1]} values for each prediction"
            )

    def rule(self, lam: float) -> str:
        return f"move each end of the interval outward by {lam!r}"


@dataclass(frozen=True)
class ScaledInterval(_Intervals):
    """Stretch (lower, point, upper) about the point by λ, each side at least `min_width` wide."""

    name = "scaled-interval"
    grid = np.append(np.arange(1001) / 100, np.inf)

    min_width: float = 1e-6

    def __post_init__(self) -> None:
        parameters.number(self.min_width, "min_width", above=0)

    def check(self, outputs: Array) -> None:
        if outputs.ndim == 1 or outputs.shape[-1] != 3:
            raise InputError(
                f"{self} takes a last axis of (lower, point, upper), "
                f"got examples of shape {outputs.shape[1:]}"
            )

    def rule(self, lam: float) -> str:
        return f"stretch each interval about its point by a factor of {lam!r}"
