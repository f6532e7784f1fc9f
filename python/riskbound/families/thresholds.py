"""Families that keep what scores above a threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riskbound import kernels, parameters
from riskbound.contracts import Family
from riskbound.errors import InputError
from riskbound.kernels import Array
from riskbound.tasks import CLASS_TASKS, MASK_TASKS

THRESHOLDS = -np.arange(1000, -1, -1) / 1000
"""The λ of 1,001 thresholds from 1 down to 0."""
THRESHOLDS.setflags(write=False)


@dataclass(frozen=True)
class Threshold(Family):
    """Keep what scores at least −λ. `nonempty` always keeps the best one, ties included."""

    name = "threshold"
    task = (*MASK_TASKS, *CLASS_TASKS, "distogram", "detection")
    grid = THRESHOLDS
    compares_outputs = True

    nonempty: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.nonempty, bool | np.bool_):
            raise InputError(f"nonempty must be true or false, got {self.nonempty!r}")

    @property
    def tasks(self) -> tuple[str, ...]:
        if self.nonempty:  # There is a best one only among classes, bins or the items of a list.
            return ("multilabel", "list", *CLASS_TASKS, "distogram")
        return super().tasks

    @property
    def elementwise(self) -> bool:  # type: ignore[override]
        return not self.nonempty

    def scores(self, outputs: Array) -> Array:
        return kernels.raise_best(outputs) if self.nonempty else outputs

    def rule(self, lam: float) -> str:
        best = ", and always the best class" if self.nonempty else ""
        return f"keep what scores at least {0.0 - lam!r}{best}"

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(), cls(nonempty=True)]


@dataclass(frozen=True)
class BestClass(Family):
    """Answer with the best class if it scores at least −λ, and otherwise with the empty set."""

    name = "best-class"
    task = "multiclass"
    grid = THRESHOLDS
    answers_once = True
    compares_outputs = True

    def scores(self, outputs: Array) -> Array:
        outputs = kernels.as_floats(outputs)
        best = outputs.argmax(axis=-1, keepdims=True)
        scores = np.full_like(outputs, -np.inf)
        np.put_along_axis(scores, best, np.take_along_axis(outputs, best, axis=-1), axis=-1)
        return scores

    def rule(self, lam: float) -> str:
        return f"answer with the best class if it scores at least {0.0 - lam!r}"


@dataclass(frozen=True)
class CostWeighted(Family):
    """Keep the classes whose cost × probability is at least −λ.

    `costs` has a cost for each column of scores.
    """

    name = "cost-weighted"
    task = ("multiclass", "multilabel")

    costs: Any

    def __post_init__(self) -> None:
        object.__setattr__(self, "costs", parameters.numbers(self.costs, "costs", at_least=0))

    @property
    def grid(self) -> Array:  # type: ignore[override]
        return THRESHOLDS * float(max(self.costs))

    @cached_property
    def _costs(self) -> Array:
        return np.array(self.costs)

    def check(self, outputs: Array) -> None:
        parameters.check_one_per_class(self.costs, "costs", outputs)

    def scores(self, outputs: Array) -> Array:
        outputs = kernels.as_floats(outputs)
        kernels.check_probabilities(outputs, user=self)
        return np.asarray(np.multiply(outputs, self._costs))

    def label_levels(self, outputs: Array, labels: Array) -> Array:
        if labels.dtype == np.bool_:
            return self.levels(outputs)
        outputs = kernels.as_floats(outputs)
        kernels.check_probabilities(outputs, user=self)
        return np.asarray(-self._costs[labels] * kernels.pick(outputs, labels))

    def rule(self, lam: float) -> str:
        return f"keep the classes whose cost × score is at least {0.0 - lam!r}"

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls((1.0, 0.0, 2.5, 10.0))]
