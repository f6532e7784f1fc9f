"""Losses that count what a set misses or wrongly includes."""

from dataclasses import dataclass

import numpy as np

from riskbound import kernels
from riskbound.contracts import Loss, Steps, Task
from riskbound.kernels import Array, Mask
from riskbound.losses.words import at_most, has_one_truth, is_flag
from riskbound.tasks import CLASS_TASKS, INTERVAL_TASKS, MASK_TASKS


@dataclass(frozen=True)
class Fnr(Loss):
    """The share of the true labels that the set misses (1 − recall)."""

    name = "fnr"
    task = rate_on = (*MASK_TASKS, *CLASS_TASKS)
    reaches_zero = True
    per_class = True
    rate_implies_applies = True
    takes_every_example = True
    needs_background = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        is_known, is_covered = kernels.known(labels), kernels.covered(labels, sets)
        if labels.ndim == 1:
            # An example's one label is missed or not, which takes no counting.
            return np.asarray(np.logical_and(is_known, np.logical_not(is_covered)), np.float64)
        true, _, found = kernels.overlap(is_known, is_covered)
        return kernels.share(true - found, true)

    def applies(self, labels: Array) -> Mask:
        return kernels.any_known(labels)

    def promise(self, max_risk: float, task: Task) -> str:
        return _misses(max_risk, task)


def _misses(max_risk: float, task: Task) -> str:
    limit = at_most(max_risk)
    if is_flag(task):
        return f"{limit} of the positive examples go unflagged"
    if has_one_truth(task):
        truth = "value" if task.makes_intervals else "class"
        return f"the set misses the true {truth} in {limit} of the examples"
    truths = "values" if task.makes_intervals else task.elements
    return f"the set misses {limit} of {task.an_example}'s true {truths}, on average"


@dataclass(frozen=True)
class Fpr(Loss):
    """The share of the false elements that the set includes."""

    name = "fpr"
    task = rate_on = MASK_TASKS
    direction = "rises"
    reaches_zero = True
    rate_implies_applies = True
    takes_every_example = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        true, included, found = kernels.overlap(labels, sets)
        return kernels.share(included - found, kernels.per_example(labels).shape[1] - true)

    def applies(self, labels: Array) -> Mask:
        return np.asarray(kernels.count(labels) < kernels.per_example(labels).shape[1])

    def promise(self, max_risk: float, task: Task) -> str:
        limit = at_most(max_risk)
        if is_flag(task):
            return f"{limit} of the negative examples are flagged"
        return f"the set includes {limit} of {task.an_example}'s false {task.elements}, on average"


@dataclass(frozen=True)
class Miscoverage(Loss):
    """Whether the set misses the truth: any of a mask's true elements, or of several outputs.

    For a map of classes or of values, it is the share missed.
    """

    name = "miscoverage"
    rate_on = ("binary", *CLASS_TASKS, *INTERVAL_TASKS, "multi-output")
    task = (*rate_on, "multilabel", "segmentation", "list")
    reaches_zero = True
    per_class = True
    rate_implies_applies = True
    takes_every_example = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        missed = Fnr()(labels, sets)
        return np.ceil(missed) if labels.dtype == np.bool_ else missed

    def applies(self, labels: Array) -> Mask:
        return kernels.any_known(labels)

    def on_task(self, task: Task) -> Loss:
        return _JointMiscoverage() if task.has_joint_label else self

    def promise(self, max_risk: float, task: Task) -> str:
        if is_flag(task) or not (task.labels_are_elements or task.has_joint_label):
            return _misses(max_risk, task)
        return (
            f"the set holds all of {task.an_example}'s true {task.elements}, "
            f"in all but {at_most(max_risk)} of the cases"
        )

    def steps(self, labels: Array, levels: Array) -> Steps:
        if labels.dtype != np.bool_:
            known = kernels.per_example(kernels.known(labels))
            own_levels = kernels.per_example(kernels.pick(levels, np.maximum(labels, 0)))
            return Steps(own_levels, kernels.share(known, known.sum(axis=1, keepdims=True)))
        # A mask is covered once its last true element enters.
        return Steps(kernels.last_to_enter(levels, labels), 1.0)


class _JointMiscoverage(Miscoverage):
    """Several outputs have the shapes of a map of values, but a miss of any is a whole miss."""

    name = Miscoverage.name

    def __call__(self, labels: Array, sets: Array) -> Array:
        return np.asarray(~kernels.covered(labels, sets).all(axis=1))
