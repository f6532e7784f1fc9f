"""What `solve` can ask of any profile."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from riskbound.data.dataset import Dataset
from riskbound.engine.plan import Route
from riskbound.engine.target import Losses, Target
from riskbound.scoring.averaging import Weighed, of_examples
from riskbound.support.arrays import Floats, Indices


class LossesAt(NamedTuple):
    """The examples' losses at one λ."""

    lam: float
    losses: list[Losses]
    """For each of the profile's risks, those of the examples that count."""
    applicable: int
    """The examples that the loss applies to, selected or not. Of several losses, the most."""
    cost: float | None = None
    """The user's objective there, if there is one."""


class Solution(NamedTuple):
    """λ̂ and the losses there; or, if no λ passes, None and the losses at the safe end."""

    lam: float | None
    losses: Losses


class Profile(ABC):
    """Some examples' losses as a function of λ."""

    @abstractmethod
    def along(self, lams: Floats, targets: Sequence[Target]) -> Iterable[LossesAt]:
        """The losses at each of these λ, in the form that each risk's bound takes."""

    @abstractmethod
    def search(self, target: Target, grid: Floats | None) -> Solution:
        """For one monotone loss: the last λ that passes together with all that are safer."""

    @abstractmethod
    def misses_at_safe_end(self, target: Target) -> bool:
        """For one falling loss: whether an example still has a loss with the fullest set."""

    @abstractmethod
    def split_by_group(self, count: int) -> Iterable["Profile"]:
        """The profile of each group's examples, in the order of the groups' codes."""

    def losses_at(self, lam: float, target: Target) -> Losses:
        """The losses of a profile of one risk, at one λ."""
        (found,) = self.along(np.array([lam]), [target])
        return found.losses[0]

    def parts(self, groups: int | None) -> Iterable["Profile"]:
        """The profile of each group; or, with no groups, just this one."""
        return [self] if groups is None else self.split_by_group(groups)

    def search_parts(
        self, target: Target, grid: Floats | None, groups: int | None
    ) -> Iterable[Solution]:
        """The solution of each of `parts`."""
        return (part.search(target, grid) for part in self.parts(groups))


def losses_for_target(
    route: Route, risk: int, dataset: Dataset, rows: Indices, losses: Weighed, target: Target
) -> Losses:
    """The losses of a data set's examples, given those of these of its rows."""
    units = dataset.units
    codes = None if units is None else units.codes[rows]
    examples = of_examples(losses, codes, route.tail_levels[risk], route.weighting)
    if units is not None:
        examples = examples.take(units.chosen[units.chosen < len(examples.losses)])
    return target.counted(examples, route.weighting)
