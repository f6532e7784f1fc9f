"""The risk and its bound against λ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound.certificate import Certificate
from riskbound.engine.profiles import Profile
from riskbound.engine.profiles.steps import StepProfile
from riskbound.engine.target import Target
from riskbound.errors import InputError
from riskbound.support.arrays import Floats

_POINTS = 200
"""A curve with so many points looks smooth at the size of a figure."""

_LEVELS_PER_POINT = 100
"""So many levels are sampled for each point, to place those that crowd at the safe end."""


@dataclass(frozen=True, eq=False)
class Curve:
    """The risk and its upper bound against λ, as `Calibrator.curve` returns them.

    The bound holds at each λ on its own, not at all of them together.
    """

    lambdas: Floats
    """The values of λ, in ascending order."""
    risk: Floats
    """The mean loss at each λ."""
    upper_bound: Floats
    """The upper confidence bound on the risk at each λ."""
    loss_name: str
    bound_name: str
    delta: float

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


def trace(profile: Profile, target: Target, grid: Floats | None, loss_name: str) -> Curve:
    """The curve of a profile of one risk: on the grid, or else at some of its levels."""
    if grid is None:
        assert isinstance(profile, StepProfile), "any other stored profile has a grid"
        grid = _spread_over_levels(profile)
    lams = np.sort(grid)
    risks, bounds = [], []
    for at_lam in profile.along(lams, [target]):
        (losses,) = at_lam.losses
        risks.append(min(target.mean_loss(losses), target.range.upper))
        bounds.append(min(target.upper_bound(losses), target.range.upper))
    return Curve(
        lams, np.array(risks), np.array(bounds), loss_name, target.bound.name, target.delta
    )


def _spread_over_levels(profile: StepProfile) -> Floats:
    """Levels that lie closer together toward the safe end, where targets are."""
    cuts = profile.sample_cuts(_LEVELS_PER_POINT * _POINTS)
    if not cuts:
        return np.zeros(0)
    ranks = (1 - np.linspace(0, 1, _POINTS) ** 2) * (len(cuts) - 1)
    return np.unique([profile.axis.lam(cuts[int(rank)]) for rank in ranks])
