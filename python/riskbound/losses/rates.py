"""Losses that count what a set misses or wrongly includes."""

from dataclasses import dataclass

import numpy as np

from riskbound import kernels
from riskbound.contracts import Loss, Steps
from riskbound.kernels import Array, Mask
from riskbound.tasks import CLASS_TASKS, INTERVAL_TASKS, MASK_TASKS


@dataclass(frozen=True)
class Fnr(Loss):
    """The share of the true labels that the set misses (1 − recall)."""

    name = "fnr"
    task = rate_on = (*MASK_TASKS, *CLASS_TASKS)
    reaches_zero = True
    per_class = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        true, _, found = kernels.overlap(kernels.known(labels), kernels.covered(labels, sets))
        return kernels.share(true - found, true)

    def applies(self, labels: Array) -> Mask:
        return kernels.any_known(labels)


@dataclass(frozen=True)
class Fpr(Loss):
    """The share of the false elements that the set includes."""

    name = "fpr"
    task = rate_on = MASK_TASKS
    direction = "rises"
    reaches_zero = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        true, included, found = kernels.overlap(labels, sets)
        return kernels.share(included - found, kernels.per_example(labels).shape[1] - true)

    def applies(self, labels: Array) -> Mask:
        return np.asarray(~kernels.per_example(labels).all(axis=1))


@dataclass(frozen=True)
class Miscoverage(Loss):
    """Whether the set misses the truth (any of a mask; for a map of values, the share missed)."""

    name = "miscoverage"
    rate_on = ("binary", *CLASS_TASKS, *INTERVAL_TASKS)
    task = (*rate_on, "multilabel", "segmentation", "list")
    reaches_zero = True
    per_class = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        missed = Fnr()(labels, sets)
        return np.ceil(missed) if labels.dtype == np.bool_ else missed

    def applies(self, labels: Array) -> Mask:
        return kernels.any_known(labels)

    def steps(self, labels: Array, levels: Array) -> Steps:
        """A mask is covered once its last true element enters."""
        counts = kernels.count(labels)
        true_levels = np.take(levels, np.flatnonzero(labels))
        return Steps(np.maximum.reduceat(true_levels, np.cumsum(counts) - counts), 1.0)
