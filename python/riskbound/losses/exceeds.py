"""The chance of a bad example, rather than the mean over all."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound import kernels, parameters
from riskbound.contracts import ANY_TASK, Loss, Tail, Task, offers, with_needs
from riskbound.errors import InputError
from riskbound.kernels import Array, Mask
from riskbound.losses.words import at_most

_NARROWEST_RANGE = 1e-3
"""The rounding that `kernels.exceeds` allows for must be negligible beside a loss's range."""


@dataclass(frozen=True)
class Exceeds(Loss):
    """1 if `loss`, a name or an object, is above `level`. With units, the unit's mean must be."""

    name = "exceeds"
    task = ANY_TASK

    loss: Any
    level: float

    def __post_init__(self) -> None:
        # The registry is made of the built-ins, so it can be imported only once they all exist.
        from riskbound.plugins.lookup import as_loss

        loss = as_loss(self.loss)
        if offers(loss, "tail"):
            raise InputError(f"{loss} is 0 or 1 already, so use it as it is")
        level = parameters.number(self.level, "level", at_least=loss.lower)
        if level >= loss.upper:
            raise InputError(f"level must be below {loss.upper:g}, the largest value of {loss}")
        if loss.upper - loss.lower < _NARROWEST_RANGE:
            raise InputError(f"the values of {loss} are too small to compare; use a smaller unit")
        object.__setattr__(self, "loss", loss)
        object.__setattr__(self, "level", level)

    @property
    def tail(self) -> Tail:
        return Tail(self.loss, self.level)

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self.loss.tasks)

    @property
    def direction(self) -> Any:  # type: ignore[override]
        return self.loss.direction

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self.loss.needs)

    @property
    def reaches_zero(self) -> bool:  # type: ignore[override]
        return bool(self.loss.reaches_zero and self.level >= 0)

    def check(self, outputs: Array) -> None:
        self.loss.check(outputs)

    def __call__(self, labels: Array, sets: Array, **extras: Array) -> Array:
        losses = with_needs(self.loss, "__call__", extras)(labels, sets)
        return kernels.exceeds(np.asarray(losses, np.float64), self.level)

    def applies(self, labels: Array, **extras: Array) -> Mask | None:
        applies: Mask | None = with_needs(self.loss, "applies", extras)(labels)
        return applies

    def risk(self, task: str) -> str:
        inner = self.loss.risk(task).removeprefix("expected ")
        return f"chance that {inner} is above {self.level:.12g}"

    def promise(self, max_risk: float, task: Task) -> str:
        return f"{self.loss.name} is above {self.level:.12g} in {at_most(max_risk)} of the cases"

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls("fnr", 0.5), cls("fpr", 0.0)]
