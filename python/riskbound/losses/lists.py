"""Losses on a list as a whole, such as the passages for a query or the claims in a response."""

from dataclasses import dataclass

import numpy as np

from riskbound import kernels
from riskbound.contracts import Loss, Steps, Task
from riskbound.kernels import Array, Mask
from riskbound.losses.words import at_most


@dataclass(frozen=True)
class NoHit(Loss):
    """1 if the set holds no true item. An example that has none counts as 1."""

    name = "no-hit"
    task = ("multilabel", "list")
    beyond_reach = (
        "Some examples have no true item, or only ones that score -inf, and those count as misses. "
        "Retrieve or sample more; if the model can return such items, raise them to a finite floor"
    )

    def __call__(self, labels: Array, sets: Array) -> Array:
        return np.asarray(kernels.overlap(labels, sets).both == 0)

    def steps(self, labels: Array, levels: Array) -> Steps:
        return Steps(kernels.first_to_enter(levels, labels), 1.0)

    def promise(self, max_risk: float, task: Task) -> str:
        return f"the set holds no true {task.element_noun} in {at_most(max_risk)} of the cases"


@dataclass(frozen=True)
class AnyFalse(Loss):
    """1 if the set holds a false item."""

    name = "any-false"
    task = ("multilabel", "list")
    direction = "rises"
    reaches_zero = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        _, included, found = kernels.overlap(labels, sets)
        return np.asarray(included > found)

    def steps(self, labels: Array, levels: Array) -> Steps:
        return Steps(kernels.first_to_enter(levels, ~labels), 1.0)

    def promise(self, max_risk: float, task: Task) -> str:
        return f"the set holds a false {task.element_noun} in {at_most(max_risk)} of the cases"


def _totals(gains: Array) -> Array:
    # This is several times as quick as `sum` on short rows.
    return np.asarray(np.einsum("ij->i", gains))


@dataclass(frozen=True)
class MissedGain(Loss):
    """The share of an example's gain that the set leaves out. One with no gain does not count."""

    name = "missed-gain"
    task = ("graded-multilabel", "graded-list")
    reaches_zero = True
    takes_every_example = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        return np.asarray(np.einsum("ij,ij->i", self.weights(labels), ~sets))

    def applies(self, labels: Array) -> Mask:
        return np.asarray(_totals(labels) > 0)

    def weights(self, labels: Array) -> Array:
        totals = _totals(labels)
        return np.asarray(labels / np.where(totals > 0, totals, 1)[:, None])

    def promise(self, max_risk: float, task: Task) -> str:
        return f"the set leaves out {at_most(max_risk)} of {task.an_example}'s gain, on average"
