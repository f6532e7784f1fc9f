"""The `objective=` argument: which of the safe candidates Learn-then-Test should take."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from riskbound import parameters
from riskbound.contracts import ANY_TASK, Family, Loss, Named
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.errors import InputError
from riskbound.plugins import as_loss, registry
from riskbound.scoring.losses import applicable
from riskbound.scoring.sets import sets_along
from riskbound.support.arrays import Floats

Aim: TypeAlias = Literal["risk", "smallest", "largest"]

_WIDEST = 1e150
"""An objective's costs may be this large either way, and their sum will not overflow."""


class OfLam(NamedTuple):
    """A cost that depends on λ alone."""

    function: Callable[[float], float]


Objective: TypeAlias = Aim | OfLam | Loss


def as_objective(objective: Any) -> Objective | None:
    """From the argument, checked."""
    if objective is None:
        return None
    if isinstance(objective, str):
        if objective in get_args(Aim):
            aim: Aim = objective  # type: ignore[assignment]
            return aim
        if objective in registry().names(Loss.kind):
            return as_loss(objective)
    elif isinstance(objective, type | Named):
        return as_loss(objective)  # type: ignore[arg-type]
    elif callable(objective) and _takes(objective, 1) and _takes(objective, 2):
        raise InputError(
            "objective could be a function of λ or of (labels, sets); wrap it in a lambda that "
            "takes just one argument, or just two"
        )
    elif callable(objective) and _takes(objective, 1):
        return OfLam(objective)
    elif callable(objective) and _takes(objective, 2):
        return Loss.from_function(objective, direction="neither", lower=-_WIDEST, upper=_WIDEST)
    raise InputError(
        "objective must be 'risk', 'smallest' or 'largest', a loss, a function (labels, sets) that "
        f"gives each example's cost, or a function of λ; got {objective!r}"
    )


def _takes(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:
        return count == 1  # Some of Python's own functions, all of one number, have no signature.
    return True


def costs_of_lams(objective: OfLam, lams: Sequence[float]) -> list[float]:
    return [parameters.number(objective.function(lam), "the objective's result") for lam in lams]


def mean_costs(loss: Loss, family: Family, dataset: Dataset, lams: Sequence[float]) -> list[float]:
    """The loss's mean over the rows at each λ; infinite where no row counts."""
    if dataset.schema.task.name not in loss.tasks and ANY_TASK not in loss.tasks:
        raise InputError(f"the objective, {loss}, does not take the task of these data")
    totals, counts = dataset.fold(partial(_sums, loss, family, lams), _added)
    means: list[float] = np.where(counts > 0, totals / np.maximum(counts, 1), np.inf).tolist()
    return means


def _sums(loss: Loss, family: Family, lams: Sequence[float], batch: Batch) -> Floats:
    examples, sets_at = applicable(loss, batch), sets_along(family, batch)
    columns = (examples.column(sets_at(lam)) for lam in lams)
    return np.transpose([(np.nansum(each), np.count_nonzero(~np.isnan(each))) for each in columns])


def _added(parts: list[Floats]) -> Floats:
    return np.asarray(np.sum(parts, axis=0))
