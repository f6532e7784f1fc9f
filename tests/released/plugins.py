"""Plugins that follow 0.1.0's docs, with one for each way to offer a loss or a family."""

from dataclasses import dataclass

import numpy as np

import riskbound as rb

MASK_TASKS = ("binary", "multilabel", "segmentation")


def count(mask):
    """Each example's true elements."""
    return mask.reshape(len(mask), -1).sum(axis=1)


def missed_share(labels, sets):
    return count(labels & ~sets) / np.maximum(count(labels), 1)


def included_share(labels, sets):
    return count(sets & ~labels) / np.maximum(count(~labels), 1)


def missed_count(labels, sets):
    return count(labels & ~sets)


def wrong_share(labels, sets):
    return count(labels != sets) / labels[0].size


@dataclass(frozen=True)
class BlackBoxFnr(rb.Loss):
    task = MASK_TASKS
    reaches_zero = True

    def __call__(self, labels, sets):
        return missed_share(labels, sets)

    def applies(self, labels):
        return count(labels) > 0


@dataclass(frozen=True)
class BlackBoxFpr(rb.Loss):
    task = MASK_TASKS
    direction = "rises"
    reaches_zero = True

    def __call__(self, labels, sets):
        return included_share(labels, sets)

    def applies(self, labels):
        return count(~labels) > 0


@dataclass(frozen=True)
class BlackBoxMiscoverage(rb.Loss):
    task = "multiclass"
    reaches_zero = True
    per_class = True

    def __call__(self, labels, sets):
        return ~sets[np.arange(len(labels)), labels]


@dataclass(frozen=True)
class MissRate(rb.Loss):
    task = MASK_TASKS
    rate_on = MASK_TASKS

    def __call__(self, labels, sets):
        return missed_share(labels, sets)

    def applies(self, labels):
        return count(labels) > 0


@dataclass(frozen=True)
class MissedCost(rb.Loss):
    """Missing column k costs (k + 1) × `unit`."""

    name = "missed-cost"
    task = "multilabel"
    upper = 2.0
    reaches_zero = True
    unit: float = 1 / 16

    def __call__(self, labels, sets):
        return (self.weights(labels) * ~sets).sum(axis=1)

    def weights(self, labels):
        return labels * np.arange(1, labels.shape[1] + 1) * self.unit


@dataclass(frozen=True)
class IncludedCost(rb.Loss):
    """Including column k when it is false costs (k + 1) / 32."""

    task = "multilabel"
    direction = "rises"

    def __call__(self, labels, sets):
        return (self.weights(labels) * sets).sum(axis=1)

    def weights(self, labels):
        return ~labels * np.arange(1, labels.shape[1] + 1) / 32


@dataclass(frozen=True)
class MissesAny(rb.Loss):
    """A staircase with a row for each example, above a floor that no set removes."""

    task = "multilabel"

    def __call__(self, labels, sets):
        return 1 / 32 + (labels & ~sets).any(axis=1) / 2

    def steps(self, labels, levels):
        last_true = np.where(labels, levels, -np.inf).max(axis=1, keepdims=True)
        return rb.Steps(last_true, labels.any(axis=1, keepdims=True) / 2, floor=1 / 32)


@dataclass(frozen=True)
class FalseCount(rb.Loss):
    """A rising staircase that is given flat, with offsets."""

    task = "multilabel"
    direction = "rises"
    upper = 6.0

    def __call__(self, labels, sets):
        return count(sets & ~labels)

    def steps(self, labels, levels):
        offsets = np.concatenate([[0], count(~labels).cumsum()])
        return rb.Steps(levels[~labels], np.ones(offsets[-1]), offsets=offsets)


@dataclass(frozen=True)
class FalseShareOfAnswers(rb.Loss):
    task = "multilabel"
    direction = "neither"

    def __call__(self, labels, sets):
        return count(sets & ~labels) / np.maximum(count(sets), 1)

    def selected(self, sets):
        return sets.any(axis=1)


@dataclass(frozen=True)
class NearBest(rb.Family):
    """Levels: how far an element is below the best, times `stretch`, plus its column's handicap."""

    name = "near-best"
    task = ("multilabel", "multiclass")
    stretch: float = 1.0
    handicaps: tuple = (0.0,)

    def levels(self, outputs):
        gaps = outputs.max(axis=1, keepdims=True) - outputs
        return gaps * self.stretch + np.array(self.handicaps)


@dataclass(frozen=True)
class Squared(rb.Family):
    task = (*MASK_TASKS, "multiclass")

    def scores(self, outputs):
        return np.square(outputs, dtype=np.float64)


@dataclass(frozen=True)
class BlackBoxThreshold(rb.Family):
    task = (*MASK_TASKS, "multiclass", "label-map", "distogram")
    grid = np.arange(-64, 1) / 64

    def predict(self, outputs, lam):
        return outputs.astype(np.float64) >= -lam


@dataclass(frozen=True)
class BlackBoxBand(rb.Family):
    task = "regression"

    def predict(self, outputs, lam):
        return np.column_stack([outputs - lam, outputs + lam])


@dataclass(frozen=True)
class TrueClassLevels(rb.Family):
    task = "multiclass"

    def predict(self, outputs, lam):
        return 1 - outputs <= lam

    def label_levels(self, outputs, labels):
        return 1 - outputs[np.arange(len(labels)), labels]
