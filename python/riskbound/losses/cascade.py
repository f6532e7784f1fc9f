"""What is lost by letting a cheap model answer in place of a costly one."""

from dataclasses import dataclass

import numpy as np

from riskbound.contracts import Loss, Task
from riskbound.kernels import Array


@dataclass(frozen=True)
class QualityDrop(Loss):
    """The costly model's quality less the cheap one's where the cheap one answers, and else 0."""

    name = "quality-drop"
    task = "cascade"
    direction = "neither"
    lower = -1.0
    zero_when_empty = True

    def __call__(self, labels: Array, sets: Array) -> Array:
        return np.where(sets, labels[:, 1] - labels[:, 0], 0.0)

    def promise(self, max_risk: float, task: Task) -> str:
        gap = f"at most {max_risk:g} below" if max_risk >= 0 else f"at least {-max_risk:g} above"
        return f"the cascade's mean quality, over all examples, is {gap} the costly model's"
