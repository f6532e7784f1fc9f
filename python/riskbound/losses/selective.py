"""Losses on what a set asserts. They are not monotone, so Learn-then-Test chooses λ."""

from dataclasses import dataclass

import numpy as np

from riskbound import kernels
from riskbound.contracts import Loss
from riskbound.kernels import Array, Mask
from riskbound.tasks import MASK_TASKS


@dataclass(frozen=True)
class Fdr(Loss):
    """The false share of the set; for a binary classifier, of the examples that it selects."""

    name = "fdr"
    task = MASK_TASKS
    direction = "neither"

    def __call__(self, labels: Array, sets: Array) -> Array:
        if sets.ndim == 1:
            return np.asarray(sets & ~labels)
        _, included, found = kernels.overlap(labels, sets)
        return kernels.share(included - found, included)

    def selected(self, sets: Array) -> Mask | None:
        return sets if sets.ndim == 1 else None

    def risk(self, task: str) -> str:
        return super().risk(task) if task == "binary" else f"expected {self.name} of a set"


@dataclass(frozen=True)
class SelectiveError(Loss):
    """The error among answers. An empty set abstains; any but the true class alone is wrong."""

    name = "selective-error"
    task = "multiclass"
    direction = "neither"

    def __call__(self, labels: Array, sets: Array) -> Array:
        return np.asarray(~kernels.covered(labels, sets) | (kernels.count(sets) > 1))

    def selected(self, sets: Array) -> Mask:
        return np.asarray(kernels.count(sets) > 0)
