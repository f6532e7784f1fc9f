"""Losses that count what a set misses or wrongly includes."""

from dataclasses import dataclass

import numpy as np

from riskbound import arrays
from riskbound.arrays import Array, Mask
from riskbound.contracts import CLASS_TASKS, MASK_TASKS, Loss, Steps


def known(labels: Array) -> Mask:
    """The labels that a set can miss: true in a mask, not ignored, not unknown."""
    if labels.dtype == np.bool_:
        return labels
    return np.asarray(~np.isnan(labels) if labels.dtype.kind == "f" else labels >= 0)


def covered(labels: Array, sets: Array) -> Mask:
    """Whether each label is in its set."""
    if labels.dtype == np.bool_:
        return sets
    if labels.dtype.kind == "f":
        return np.asarray((sets[..., 0] <= labels) & (labels <= sets[..., 1]))
    return np.take_along_axis(sets, labels[..., None], axis=-1)[..., 0]


def any_known(labels: Array) -> Mask:
    """The examples that have something to miss."""
    return np.asarray(arrays.per_example(known(labels)).any(axis=1))


def share(part: Array, whole: Array) -> Array:
    """`part / whole`, and 0 of nothing."""
    return np.asarray(part / np.maximum(whole, 1))


@dataclass(frozen=True)
class Fnr(Loss):
    """The share of the true labels that the set misses (1 − recall)."""

    name = "fnr"
    task = rate_on = (*MASK_TASKS, *CLASS_TASKS)
    reaches_zero = True
    per_class = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        true, _, found = arrays.overlap(known(labels), covered(labels, sets))
        return share(true - found, true)

    def applies(self, labels: Array) -> Mask:
        return any_known(labels)


@dataclass(frozen=True)
class Fpr(Loss):
    """The share of the false elements that the set includes."""

    name = "fpr"
    task = rate_on = MASK_TASKS
    direction = "rises"
    reaches_zero = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        true, included, found = arrays.overlap(labels, sets)
        return share(included - found, arrays.per_example(labels).shape[1] - true)

    def applies(self, labels: Array) -> Mask:
        return np.asarray(~arrays.per_example(labels).all(axis=1))


@dataclass(frozen=True)
class Miscoverage(Loss):
    """Whether the set misses the truth (any of a mask; for a map of values, the share missed)."""

    name = "miscoverage"
    rate_on = ("binary", *CLASS_TASKS, "regression", "image-regression")
    task = (*rate_on, "multilabel", "segmentation")
    reaches_zero = True
    per_class = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        missed = Fnr()(labels, sets)
        return np.ceil(missed) if labels.dtype == np.bool_ else missed

    def applies(self, labels: Array) -> Mask:
        return any_known(labels)

    def steps(self, labels: Array, levels: Array) -> Steps:
        """A mask is covered once its last true element enters."""
        counts = arrays.overlap(labels, labels)[0]
        true_levels = np.take(levels, np.flatnonzero(labels))
        return Steps(np.maximum.reduceat(true_levels, np.cumsum(counts) - counts), 1.0)
