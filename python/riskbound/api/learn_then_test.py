"""Learn-then-Test on a table of losses: any candidates, and any number of risks."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from riskbound import parameters
from riskbound.api.table_names import in_order_of
from riskbound.api.tables import scaled_losses
from riskbound.bounds import Anytime, Bound, as_bound
from riskbound.certificate import Selection as Selection
from riskbound.certificate.contents import Candidates, Contents, Evidence, Result
from riskbound.certificate.provenance import Provenance
from riskbound.certificate.wording import table_loss_names
from riskbound.data import frames
from riskbound.engine import procedures
from riskbound.engine.randomness import seed_for, split
from riskbound.engine.target import Target
from riskbound.errors import InputError, NotCertifiable
from riskbound.scoring.ranges import Range
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices, Mask

METHODS = ("holm", "bonferroni", "fixed-sequence", "split-fixed-sequence", "pareto")
_LEARNING_METHODS = ("split-fixed-sequence", "pareto")

_FOR_MISSING = (
    "if it means that the example was not selected, pass a masked array, such as "
    "np.ma.masked_invalid of the losses as an array of floats; otherwise fill it in"
)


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
    lower: float | Sequence[float] = 0.0,
    starts: int = 1,
    learn_share: float = 0.25,
    seed: int | None = None,
    meta: Mapping[str, Any] | None = None,
) -> Selection:
    """Find the candidates whose risks are all at most `max_risk`, whatever their shape in λ.

    - `losses`: of shape (examples, candidates) or (examples, candidates, risks). In a masked
      array, masked means "not selected": the risk is then conditional on selection.
    - `candidates`: anything, one for each column, fixed without looking at these examples.
      A data frame's columns, a series and a dictionary are matched to them by name.
    - `method`: "holm", "bonferroni", "fixed-sequence" (in the order given, from `starts` evenly
      spaced starts), "split-fixed-sequence" or "pareto". The last two learn the order on a random
      `learn_share` of the examples, which is not tested.
    - `objective`: what `best` minimises (or, with `maximize`, maximises): a function of the
      candidate, a value for each candidate, or one for each example and candidate. "pareto" orders
      by it, so there an objective that is computed from these examples must be given per example.
      Ties go to the least conservative candidate.
    - `max_risk`, `lower`, `upper`: the limit on a risk, and the smallest and the largest loss that
      any example could have. Each is one number, or a list with one for each risk.
    - `delta`: the limit on the chance that any candidate is wrongly called safe.
    - `bound`, `seed`, `meta`: as in `calibrate`.

    The result can be saved and monitored. Raises `NotCertifiable` if no candidate is safe.
    """
    provenance = Provenance.now(meta)
    method = method.replace("_", "-") if isinstance(method, str) else method
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    starts = parameters.whole(starts, "starts", at_least=1)
    learns = method in _LEARNING_METHODS
    seed = seed_for(seed, needed=learns or as_bound(bound).ordered)
    if learns and isinstance(as_bound(bound), Anytime):
        raise InputError(
            f"the anytime bound does not cover {method}, which splits the examples anew"
        )
    by_position = _as_candidates(candidates)
    in_order = in_order_of(by_position, losses, "losses", "candidate")
    table = _CandidateLosses(in_order.values, max_risk, delta, bound, lower, upper, seed)
    if len(by_position) != table.width:
        raise InputError(
            f"losses has {table.width} columns, but there are {len(by_position)} candidates"
        )
    if getattr(objective, "ndim", None) == 2:
        _check_same_layout(objective, losses, was_reordered=in_order.was_reordered)
    # Two columns of one frame go together by its rows, whatever its index holds.
    if not frames.have_one_index(objective, candidates):
        objective = in_order_of(by_position, objective, "objective", "candidate").values
    costs = _costs(objective, by_position, table.count)
    costs = -costs if maximize else costs

    tested, order = np.arange(table.count), np.arange(table.width)
    if learns:
        if not 0 < parameters.number(learn_share, "learn_share") < 1:
            raise InputError(f"learn_share must be between 0 and 1, got {learn_share}")
        learning, tested = split(table.count, learn_share, seed)
        uses_costs = method == "pareto" and objective is not None
        order = _learned_order(table, learning, costs if uses_costs else None)

    judgement = table.judge(tested)
    p_values, risks = judgement
    is_safe = _test(method, p_values, order, table.targets[0].delta, starts)
    if not is_safe.any():
        nearest = p_values.argmin()
        raise NotCertifiable(
            f"no candidate is safe at max_risk={max_risk} with delta={delta:g} by {method}: "
            f"the most promising, {by_position[nearest]!r}, has the mean loss "
            f"{risks[nearest].round(4).tolist()} and p = {p_values[nearest]:.3g}"
        )

    best = _best_of(np.flatnonzero(is_safe), table.targets, judgement, costs)
    judged = Candidates(by_position, best, is_safe, p_values, risks, table.has_risk_axis)
    return Selection(_contents(table, judged, tested, method, provenance))


def _best_of(
    safe: Indices, targets: Sequence[Target], judgement: "_Judgement", costs: Floats
) -> int:
    """The safe candidate with the lowest cost. Ties go to the one that is closest to a limit."""
    shares_of_limits = [
        target.range.scaled(column) / target.scaled_max_risk
        for target, column in zip(targets, judgement.risks.T, strict=True)
    ]
    closeness = np.max(shares_of_limits, axis=0)
    # The last key decides first: the lowest cost, then the closest to a limit, then the highest p.
    keys = -judgement.p_values[safe], -closeness[safe], costs.mean(axis=0)[safe]
    return int(safe[np.lexsort(keys)[0]])


def _contents(
    table: "_CandidateLosses",
    candidates: Candidates,
    tested: Indices,
    method: str,
    provenance: Provenance,
) -> Contents:
    targets, best = table.targets, candidates.best_index
    risks, evidence = [], []
    for risk, name in enumerate(table_loss_names(len(targets))):
        is_selective = table.is_selective(risk)
        risks.append(f"expected {name}{' among the selected examples' if is_selective else ''}")
        mean, count = float(candidates.risks[best, risk]), len(table.selected(tested, best, risk))
        # The best was picked for its results, so no tighter bound than the target holds for it.
        evidence.append(Evidence(mean, targets[risk].max_risk, count, is_selective))
    return Contents(
        family=None,
        losses=(),
        schema=None,
        risks=tuple(risks),
        max_risks=tuple(target.max_risk for target in targets),
        delta=targets[0].delta,
        bound=targets[0].bound,
        method=f"Learn-then-Test by {method}",
        seed=targets[0].seed,
        examples=table.count,
        grouping=None,
        results=(
            Result(math.nan, len(tested), tuple(evidence), set_aside=table.count - len(tested)),
        ),
        lowers=tuple(target.range.lower for target in targets),
        uppers=tuple(target.range.upper for target in targets),
        candidates=candidates,
        provenance=provenance,
    )


class _Judgement(NamedTuple):
    p_values: Floats
    """For each candidate, the largest of its risks' p-values."""
    risks: Floats
    """Mean losses of shape (candidates, risks), and NaN where nothing is selected."""


class _CandidateLosses:
    """Scaled losses of shape (examples, candidates) for each risk, and which are not selected."""

    def __init__(
        self,
        losses: Any,
        max_risk: Any,
        delta: float,
        bound: Any,
        lower: Any,
        upper: Any,
        seed: int | None,
    ) -> None:
        masked = np.ma.getmaskarray(losses) if np.ma.isMaskedArray(losses) else None
        values = arrays.to_array(losses if masked is None else losses.filled(0), "losses")
        self.has_risk_axis = values.ndim == 3
        layers = [*np.moveaxis(values, 2, 0)] if self.has_risk_axis and values.size else [values]
        max_risks = _per_risk(max_risk, "max_risk", len(layers))
        lowers = _per_risk(lower, "lower", len(layers))
        uppers = _per_risk(upper, "upper", len(layers))
        pairs = zip(max_risks, map(Range.checked, lowers, uppers), strict=True)
        self.targets = [Target(bound, limit, delta, within, seed) for limit, within in pairs]
        form = "(examples, candidates) or (examples, candidates, risks)"
        self._losses = [
            scaled_losses(layer, target, ndim=2, form=form, for_missing=_FOR_MISSING)
            for layer, target in zip(layers, self.targets, strict=True)
        ]
        self._masked = None if masked is None else np.atleast_3d(masked)
        self.count, self.width = self._losses[0].shape

    def is_selective(self, risk: int) -> bool:
        return self._masked is not None and bool(self._masked[..., risk].any())

    def selected(self, rows: Indices, candidate: int, risk: int) -> Indices:
        """Those of these examples that count toward one risk of one candidate."""
        return rows if self._masked is None else rows[~self._masked[rows, candidate, risk]]

    def judge(self, rows: Indices) -> _Judgement:
        """How the candidates do on these examples."""
        shape = self.width, len(self.targets)
        p_values, risks = np.empty(shape), np.empty(shape)
        for candidate, risk in np.ndindex(shape):
            target = self.targets[risk]
            selected = self.selected(rows, candidate, risk)
            losses = target.for_bound(self._losses[risk][:, candidate][selected])
            p_values[candidate, risk] = target.test.p_value(losses)
            risks[candidate, risk] = target.mean_loss(losses) if len(selected) else np.nan
        return _Judgement(p_values.max(axis=1), risks)


def _per_risk(values: Any, name: str, count: int) -> list[Any]:
    if not np.ndim(values):
        return [values for _ in range(count)]
    if len(values) != count:
        raise InputError(f"losses has {count} risks, but {name} has {len(values)} values")
    return list(values)


def _as_candidates(candidates: Any) -> Any:
    """An array or a list, so that they can be picked by position."""
    is_array = hasattr(candidates, "shape")
    # It is a copy, so that sorting the user's own later cannot change which are called safe.
    return arrays.to_array(candidates, "candidates").copy() if is_array else list(candidates)


def _check_same_layout(objective: Any, losses: Any, *, was_reordered: bool) -> None:
    """Refuse a cost for each example and candidate that may not line up with the losses."""
    frames.check_same_rows({"losses": losses, "objective": objective})
    if was_reordered and frames.names_across(objective, "objective") is None:
        raise InputError(
            "the losses' columns are in another order than the candidates, and the objective's "
            "columns could be in either. Pass it as a data frame too, or use one order for both"
        )


def _costs(objective: Any, candidates: Any, count: int) -> Floats:
    """The objective with a row for each example, or one row for all."""
    if objective is None:
        return np.zeros((1, len(candidates)))
    values = list(map(objective, candidates)) if callable(objective) else objective
    costs = arrays.to_numeric(values, "objective").astype(np.float64)
    has_nan = np.isnan(costs).any()
    if has_nan or costs.shape not in ((len(candidates),), (count, len(candidates))):
        raise InputError(
            "objective must give a number for each candidate, or for each example and candidate; "
            f"got the shape {costs.shape}{' with a NaN' if has_nan else ''}"
        )
    return np.atleast_2d(costs)


def _learned_order(table: _CandidateLosses, learning: Indices, costs: Array | None) -> Indices:
    """The surest candidates first. Given costs, only those that no other beats in both."""
    p_values = table.judge(learning).p_values
    if costs is None or not len(learning):
        return np.argsort(p_values, kind="stable")
    # The tested examples' own costs must have no say in the order.
    its_costs = costs[learning] if len(costs) > 1 else costs
    return procedures.pareto_order(p_values, its_costs.mean(axis=0))


def _test(method: str, p_values: Floats, order: Indices, delta: float, starts: int) -> Mask:
    if method == "holm":
        return procedures.holm(p_values, delta)
    if method == "bonferroni":
        return procedures.bonferroni(p_values, delta)
    safe = procedures.fixed_sequence(order, p_values.item, delta, starts)
    return np.isin(np.arange(len(p_values)), safe)
