"""Families that take classes from the most likely down. Tied classes enter together."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound import kernels, parameters
from riskbound.contracts import Family
from riskbound.kernels import Array
from riskbound.tasks import CLASS_TASKS


def _thousandths(top: int) -> Array:
    """A grid from 0 to `top`, and then infinity, so that the full set is always among them."""
    grid = np.append(np.arange(1000 * top + 1) / 1000, np.inf)
    grid.setflags(write=False)
    return grid


MASSES = _thousandths(1)
"""The grid of a family whose levels are probability masses."""

_RANKS = np.arange(1001.0)
_RANKS.setflags(write=False)


class _Ranked(Family):
    """A family whose levels follow from the classes that are more likely."""

    @property
    def _ranking(self) -> dict[str, Any]:
        """How they follow, as arguments of `kernels.rank_levels`."""
        raise NotImplementedError

    def levels(self, outputs: Array) -> Array:
        return kernels.rank_levels(outputs, user=self, **self._ranking)

    def label_levels(self, outputs: Array, labels: Array) -> Array:
        return kernels.rank_levels(outputs, labels, user=self, **self._ranking)

    def levels_at_places(self, outputs: Array, places: Array) -> Array:
        return kernels.rank_levels_at(outputs, places, user=self, **self._ranking)

    def sets_at_lambdas(self, outputs: Array, lambdas: Array) -> Array:
        return kernels.rank_members(outputs, lambdas, user=self, **self._ranking)


@dataclass(frozen=True)
class TopK(_Ranked):
    """Keep the λ best classes, or the λ best items of a list."""

    name = "top-k"
    task = (*CLASS_TASKS, "multilabel", "list")
    grid = _RANKS
    ignores_scale = True

    @property
    def _ranking(self) -> dict[str, Any]:
        return {"with_mass": False, "penalty": 1.0}

    def rule(self, lam: float) -> str:
        count = math.floor(max(lam, 0)) if lam < math.inf else "all"
        return f"keep the best classes, {count} of them and any ties"


@dataclass(frozen=True)
class Aps(_Ranked):
    """Adaptive sets: keep a class while the classes more likely than it have mass at most λ."""

    name = "aps"
    task = (*CLASS_TASKS, "distogram")
    grid = MASSES

    @property
    def _ranking(self) -> dict[str, Any]:
        return {"with_mass": True, "penalty": 0.0}

    def rule(self, lam: float) -> str:
        return f"keep each class whose more likely classes have a mass of at most {lam!r}"


@dataclass(frozen=True)
class Raps(_Ranked):
    """Adaptive sets with a `penalty` for each rank past `free`, which shortens long tails."""

    name = "raps"
    task = CLASS_TASKS
    # The penalties take the levels past a mass of 1.
    grid = _thousandths(2)

    penalty: float = 0.01
    free: int = 5

    def __post_init__(self) -> None:
        parameters.number(self.penalty, "penalty", at_least=0)
        parameters.whole(self.free, "free", at_least=0)

    @property
    def _ranking(self) -> dict[str, Any]:
        return {"with_mass": True, "penalty": self.penalty, "free": self.free}

    def rule(self, lam: float) -> str:
        return (
            f"keep each class whose more likely classes' mass, plus {self.penalty} for each rank "
            f"past {self.free}, is at most {lam!r}"
        )
