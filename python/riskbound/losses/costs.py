"""Misses that cost more for some classes than for others."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riskbound import kernels, parameters
from riskbound.contracts import Loss, Task
from riskbound.errors import InputError
from riskbound.kernels import Array, Floats


@dataclass(frozen=True)
class ClassCost(Loss):
    """The true class's cost, if the set misses it. `costs` has one for each column of scores."""

    name = "class-cost"
    task = "multiclass"
    reaches_zero = True
    per_class = True

    costs: Any

    def __post_init__(self) -> None:
        object.__setattr__(self, "costs", parameters.numbers(self.costs, "costs", at_least=0))
        if not self.upper:
            raise InputError("at least one of the costs must be above 0")

    @cached_property
    def upper(self) -> float:  # type: ignore[override]
        return float(max(self.costs))

    @cached_property
    def _costs(self) -> Floats:
        return np.array(self.costs)

    def check(self, outputs: Array) -> None:
        parameters.check_one_per_class(self.costs, "costs", outputs)

    def __call__(self, labels: Array, sets: Array) -> Array:
        return np.asarray(self.weights(labels) * ~kernels.covered(labels, sets))

    def weights(self, labels: Array) -> Array:
        return self._costs.take(labels)

    def promise(self, max_risk: float, task: Task) -> str:
        return f"the classes that the sets miss cost at most {max_risk:g} per example, on average"

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls((1.0, 0.0, 2.5, 10.0))]
