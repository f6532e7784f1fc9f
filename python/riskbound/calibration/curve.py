"""The risk and its bound against λ."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound.arrays import Floats
from riskbound.calibration.goal import Goal, Losses, mean_of
from riskbound.certificate import Certificate
from riskbound.contracts import Loss
from riskbound.errors import InputError


@dataclass(frozen=True, eq=False)
class Curve:
    """The bound holds at each λ on its own, not at all of them together."""

    lambdas: Floats
    """In ascending order."""
    risk: Floats
    upper_bound: Floats
    loss_name: str
    bound_name: str
    delta: float

    @classmethod
    def of(cls, loss: Loss, goal: Goal, lambdas: Floats, losses: Iterable[Losses]) -> "Curve":
        points = np.reshape([(mean_of(each), goal.test.upper(each)) for each in losses], (-1, 2))
        order = np.argsort(lambdas)
        risk, bound = np.minimum(points[order] * goal.scale, goal.upper).T
        return cls(lambdas[order], risk, bound, loss.name, goal.bound.name, goal.delta)

    def plot(self, certificate: Certificate | None = None, *, ax: Any = None) -> Any:
        """Draw both lines, with the certificate's γ and λ̂ if given. Returns the figure."""
        from riskbound import plots

        if certificate is not None:
            delta, name = certificate.delta, certificate.bound.name
            if (delta, name) != (self.delta, self.bound_name):
                raise InputError(
                    "this curve's bound is not the one that the certificate passed; "
                    f"draw curve(delta={delta!r}, bound={name!r})"
                )
        return plots.curve(self, certificate, ax=ax)
