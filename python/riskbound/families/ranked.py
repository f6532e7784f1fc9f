"""Families that take classes from the most likely down. Tied classes enter together."""

import math
from dataclasses import dataclass

import numpy as np

from riskbound import _core, arrays, parameters
from riskbound.arrays import Array
from riskbound.contracts import CLASS_TASKS, Family
from riskbound.families.probabilities import reject_distributions
from riskbound.families.thresholds import THRESHOLDS


class _Ranked(Family):
    @property
    def _ranking(self) -> tuple[bool, float, float]:
        """Whether the mass ahead of a class counts, the penalty for a rank, and the free ranks."""
        raise NotImplementedError

    def levels(self, outputs: Array) -> Array:
        return self._levels(outputs, None).reshape(np.shape(outputs))

    def label_levels(self, outputs: Array, labels: Array) -> Array:
        return self._levels(outputs, arrays.contiguous(labels, np.int64)).reshape(labels.shape)

    def _levels(self, outputs: Array, labels: Array | None) -> Array:
        outputs = arrays.to_native(outputs, "outputs")
        try:
            with_mass, penalty, free = self._ranking
            return _core.rank_levels(
                outputs,
                outputs.shape[-1],
                with_mass=with_mass,
                penalty=penalty,
                free=free,
                labels=labels,
            )
        except _core.BadData:
            reject_distributions(self, outputs)


@dataclass(frozen=True)
class TopK(_Ranked):
    """Keep the λ best classes."""

    name = "top-k"
    task = (*CLASS_TASKS, "multilabel")
    grid = np.arange(1001.0)
    _ranking = (False, 1.0, 0.0)

    def rule(self, lam: float) -> str:
        count = math.floor(max(lam, 0)) if lam < math.inf else "all"
        return f"keep the best classes, {count} of them and any ties"


@dataclass(frozen=True)
class Aps(_Ranked):
    """Adaptive sets: keep a class while the classes more likely than it have mass at most λ."""

    name = "aps"
    task = (*CLASS_TASKS, "distogram")
    grid = np.append(np.sort(0.0 - THRESHOLDS), np.inf)
    _ranking = (True, 0.0, 0.0)

    def rule(self, lam: float) -> str:
        return f"keep each class whose more likely classes have a mass of at most {lam!r}"


@dataclass(frozen=True)
class Raps(_Ranked):
    """Adaptive sets with a `penalty` for each rank past `free`, which shortens long tails."""

    name = "raps"
    task = CLASS_TASKS
    grid = np.append(np.arange(2001) / 1000, np.inf)

    penalty: float = 0.01
    free: int = 5

    def __post_init__(self) -> None:
        parameters.number(self.penalty, "penalty", at_least=0)
        parameters.whole(self.free, "free", at_least=0)

    @property
    def _ranking(self) -> tuple[bool, float, float]:
        return True, self.penalty, self.free

    def rule(self, lam: float) -> str:
        return (
            f"keep each class whose more likely classes' mass, plus {self.penalty} for each rank "
            f"past {self.free}, is at most {lam!r}"
        )
