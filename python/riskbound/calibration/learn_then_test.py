"""Learn-then-Test on a table of losses: any candidates, and any number of risks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound import arrays, parameters
from riskbound.arrays import Array, Floats, Indices, Mask
from riskbound.bounds import Bound
from riskbound.calibration import procedures
from riskbound.calibration.goal import Goal, arranged, mean_of, seed_for, split
from riskbound.calibration.tables import as_losses
from riskbound.errors import InputError, NotCertifiable

METHODS = ("holm", "bonferroni", "fixed-sequence", "split-fixed-sequence", "pareto")


@dataclass(frozen=True, eq=False)
class Selection:
    """With probability 1 − δ, all the candidates in `safe` meet every risk, so any may be used."""

    safe: Any
    best: Any
    is_safe: Mask
    best_index: int
    p_values: Floats
    """Each candidate's largest over the risks, on the tested examples."""
    risks: Floats
    """Mean losses on the tested examples, of shape (candidates,) or (candidates, risks)."""
    n: int
    """The examples tested."""
    seed: int | None


def learn_then_test(
    losses: Any,
    candidates: Any,
    *,
    max_risk: float | Sequence[float],
    delta: float = 0.1,
    method: str = "holm",
    bound: str | Bound = "gaffke",
    objective: Callable[[Any], float] | Any = None,
    maximize: bool = False,
    upper: float | Sequence[float] = 1.0,
    starts: int = 1,
    learn_share: float = 0.25,
    seed: int | None = None,
) -> Selection:
    """Find the candidates whose risks are all at most `max_risk`, whatever their shape in λ.

    - `losses`: of shape (examples, candidates) or (examples, candidates, risks). In a masked
      array, masked means "not selected": the risk is then conditional on selection.
    - `candidates`: anything, one for each column, fixed without looking at these examples.
    - `method`: "holm", "bonferroni", "fixed-sequence" (in the order given, from `starts` evenly
      spaced starts), "split-fixed-sequence" or "pareto". The last two learn the order on a random
      `learn_share` of the examples, which is not tested.
    - `objective`: what `best` minimises (or, with `maximize`, maximises): a function of the
      candidate, a value for each candidate, or one for each example and candidate. "pareto" orders
      by it, so there an objective that is computed from these examples must be given per example.
      Ties go to the least conservative candidate.

    Raises `NotCertifiable` if no candidate is safe.
    """
    method = method.replace("_", "-") if isinstance(method, str) else method
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    starts = parameters.whole(starts, "starts", at_least=1)
    table = _Table(losses, max_risk, delta, bound, upper)
    count, width = table.losses[0].shape
    if not isinstance(candidates, np.ndarray):
        candidates = (
            arrays.to_array(candidates, "candidates")
            if hasattr(candidates, "shape")
            else list(candidates)
        )
    if len(candidates) != width:
        raise InputError(f"losses has {width} columns, but there are {len(candidates)} candidates")
    costs = _costs(objective, candidates, count) * (-1.0 if maximize else 1.0)
    splits = method in ("split-fixed-sequence", "pareto")
    table.seed = seed_for(seed, needed=splits or table.goals[0].bound.ordered)
    tested, order = np.arange(count), np.arange(width)
    if splits:
        if not 0 < parameters.number(learn_share, "learn_share") < 1:
            raise InputError(f"learn_share must be between 0 and 1, got {learn_share}")
        learn, tested = split(count, learn_share, table.seed)
        order = np.argsort(early := table.judge(learn)[0], kind="stable")
        if method == "pareto" and objective is not None and len(learn):
            order = procedures.pareto_order(
                early, (costs[learn] if len(costs) > 1 else costs).mean(axis=0)
            )
    p_values, risks = table.judge(tested)
    if method in ("holm", "bonferroni"):
        is_safe = getattr(procedures, method)(p_values, table.goals[0].delta)
    else:
        safe = procedures.fixed_sequence(order, p_values.item, table.goals[0].delta, starts)
        is_safe = np.isin(np.arange(width), safe)
    if not is_safe.any():
        raise NotCertifiable(
            f"no candidate is safe at max_risk={max_risk} with delta={delta:g} by {method}: "
            f"the most promising, {candidates[p_values.argmin()]!r}, has the mean loss "
            f"{risks[p_values.argmin()].round(4).tolist()} and p = {p_values.min():.3g}"
        )
    safe_ones = np.flatnonzero(is_safe)
    used_up = (risks / [goal.max_risk for goal in table.goals]).max(axis=1)
    keys = -p_values, -used_up, costs.mean(axis=0)
    best = int(safe_ones[np.lexsort([key[safe_ones] for key in keys])[0]])
    chosen = (
        candidates[safe_ones]
        if isinstance(candidates, np.ndarray)
        else [candidates[i] for i in safe_ones]
    )
    risks = risks if table.has_risk_axis else risks[:, 0]
    return Selection(
        chosen, candidates[best], is_safe, best, p_values, risks, len(tested), table.seed
    )


class _Table:
    """Scaled losses of shape (examples, candidates) for each risk, and which are masked."""

    def __init__(self, losses: Any, max_risk: Any, delta: float, bound: str | Bound, upper: Any):
        masked = np.ma.getmaskarray(losses) if np.ma.isMaskedArray(losses) else None
        values = arrays.to_array(losses if masked is None else losses.filled(0), "losses")
        form = "(examples, candidates) or (examples, candidates, risks)"
        self.has_risk_axis = values.ndim == 3
        layers = [*np.moveaxis(values, 2, 0)] if self.has_risk_axis and values.size else [values]
        risks, uppers = (
            _per_risk(max_risk, "max_risk", len(layers)),
            _per_risk(upper, "upper", len(layers)),
        )
        self.goals = [
            Goal.of(bound, risk, delta, top) for risk, top in zip(risks, uppers, strict=True)
        ]
        self.losses = [
            as_losses(layer, top, (2,), form) for layer, top in zip(layers, uppers, strict=True)
        ]
        self.masked = None if masked is None else np.atleast_3d(masked)
        self.seed: int | None = None

    def judge(self, rows: Indices) -> tuple[Floats, Floats]:
        """On these examples: each candidate's p-value, and its mean loss for each risk."""
        shape = self.losses[0].shape[1], len(self.goals)
        p_values, risks = np.empty(shape), np.empty(shape)
        for candidate, risk in np.ndindex(shape):
            goal = self.goals[risk]
            selected = rows if self.masked is None else rows[~self.masked[rows, candidate, risk]]
            losses = arranged(self.losses[risk][:, candidate][selected], goal.bound, self.seed)
            p_values[candidate, risk] = goal.test.p_value(losses)
            risks[candidate, risk] = mean_of(losses) * goal.scale if len(selected) else np.nan
        return p_values.max(axis=1), risks


def _per_risk(values: Any, name: str, count: int) -> list[Any]:
    if not np.ndim(values):
        return [values] * count
    if len(values) != count:
        raise InputError(f"losses has {count} risks, but {name} has {len(values)} values")
    return list(values)


def _costs(objective: Any, candidates: Any, count: int) -> Array:
    """The objective with a row for each example, or one row for all."""
    if objective is None:
        return np.zeros((1, len(candidates)))
    values = list(map(objective, candidates)) if callable(objective) else objective
    costs = arrays.to_numeric(arrays.to_array(values, "objective"), "objective")
    if costs.shape not in ((len(candidates),), (count, len(candidates))) or np.isnan(costs).any():
        raise InputError(
            "objective must give a number for each candidate, or for each example and candidate; "
            f"got the shape {costs.shape}{' with a NaN' * bool(np.isnan(costs).any())}"
        )
    return np.atleast_2d(costs)
