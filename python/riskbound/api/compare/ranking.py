"""Which family is the best."""

import math
from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np

from riskbound.api.compare.result import FamilyResult
from riskbound.contracts import Loss, offers
from riskbound.engine.objective import Objective

Criterion: TypeAlias = Literal["smallest sets", "largest sets", "lowest risk", "lowest objective"]


def criterion_of(first_loss: Loss, objective: Objective | None) -> Criterion:
    """By any objective, and otherwise by the first loss, as in the choice of λ.

    An objective that is a function of λ has no say, as each family's λ has its own scale.
    """
    if isinstance(objective, Loss):
        return "lowest objective"
    if objective == "risk":
        return "lowest risk"
    if objective == "smallest":
        return "smallest sets"
    if objective == "largest" or _empty_sets_are_safe(first_loss):
        return "largest sets"
    return "smallest sets"


def _empty_sets_are_safe(loss: Loss) -> bool:
    """Small sets then achieve nothing, and the point is to keep as much as the risk allows."""
    is_selective = offers(loss, "selected") or loss.zero_when_empty or loss.wants_large_sets
    return loss.direction == "rises" or (loss.direction == "neither" and is_selective)


def ranked(results: Mapping[str, FamilyResult], criterion: Criterion) -> dict[str, FamilyResult]:
    """The best first. Ties keep their order.

    A family that failed on some splits has its mean from the easier ones, so it comes after every
    family that failed on fewer.
    """

    def rank(label: str) -> tuple[bool, int, float]:
        result = results[label]
        cost = _cost(result, criterion)
        return result.status == "refused", -result.certified, math.inf if math.isnan(cost) else cost

    return {label: results[label] for label in sorted(results, key=rank)}


def _cost(result: FamilyResult, criterion: Criterion) -> float:
    if criterion == "lowest objective":
        return result.objective
    if criterion == "lowest risk":
        return float(np.ravel(result.risk)[0])
    return result.mean_size if criterion == "smallest sets" else -result.mean_size
