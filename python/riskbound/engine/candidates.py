"""Proposing values of λ for Learn-then-Test, and putting them in the order to test them in.

Nothing here bears on the guarantee, as it sees only examples that will not be tested. A poor order
costs larger sets, or a refusal.
"""

import math
from collections.abc import Sequence

import numpy as np

from riskbound.contracts import Loss, offers
from riskbound.engine import procedures
from riskbound.engine.objective import OfLam, costs_of_lams, mean_costs
from riskbound.engine.problem import Problem
from riskbound.engine.profiles import LossesAt, Profile
from riskbound.engine.profiles.calls import CallProfile, merged
from riskbound.engine.target import Losses, Target, count_of
from riskbound.errors import InputError
from riskbound.scoring.averaging import WeightedLosses
from riskbound.support.arrays import Array, Floats, Indices

FEWEST_FOR_A_LIMIT = 30
"""The usual rule for the normal approximation. Five losses of 0 would give it a bound of 0."""

_COARSE_CANDIDATES = 32
"""The first look, over all the levels. Each candidate costs a call of the loss."""

_FINE_CANDIDATES = 48
"""The second look, where the verdict turns. Together they place λ̂ to about 1% of the levels."""

_HOPELESS = 0.99
"""A candidate with this p-value on the learning examples will fail the test too."""

_SURE = 1e-3
"""One with this p-value will very likely pass, as the test has three times the examples or more."""

_CERTAIN = 1e-9
"""Of those with this p-value only the last is kept, since testing the others would show nothing."""

_TESTED_PER_LEARNING = 3
"""There are at least so many tested examples for each one that is learned from."""

_LEAD_INS = 2
"""The stricter candidates that go first where few examples are selected. Each is a test to fail."""

_LEAD_IN_SHARE = 0.75
"""A lead-in selects at least this share of what the surest does, or it has too few to pass."""

_LEAD_IN_MARGIN = 5
"""A lead-in must be expected to pass at δ over this, as its failure would end the test."""

_VALLEY_DEPTH = 0.05
"""A risk dips by more than noise if it falls below both its ends by this share of its limit."""


def p_value(problem: Problem, candidate: LossesAt) -> float:
    """The p-value of "some risk is too high". If one is, the largest is at least that one's."""
    pairs = zip(problem.targets, candidate.losses, strict=True)
    return max(_p_value(target, losses) for target, losses in pairs)


def _p_value(target: Target, losses: Losses) -> float:
    return 1.0 if is_too_few(target, losses) else target.p_value(losses)


def is_too_few(target: Target, losses: Losses) -> bool:
    """Whether a bound that holds only in the limit has so few losses that it means nothing."""
    effective = losses.effective_count if isinstance(losses, WeightedLosses) else count_of(losses)
    return target.bound.guarantee == "asymptotic" and effective < FEWEST_FOR_A_LIMIT


def check_enough(loss: Loss, target: Target, losses: Losses) -> None:
    """Refuse a bound that holds only in the limit, if it has too few losses."""
    if is_too_few(target, losses):
        raise InputError(
            f"the {target.bound.name} bound is an approximation that needs at least "
            f"{FEWEST_FOR_A_LIMIT} examples that count toward {loss.name}, and no λ that "
            "has so many meets the target. Use the default bound, which holds for any number"
        )


def judged(problem: Problem, profile: Profile, lams: Floats) -> list[LossesAt]:
    """The candidates' losses, with their costs if the user has an objective."""
    candidates, objective = list(profile.along(lams, problem.targets)), problem.objective
    if objective is None:
        return candidates
    if isinstance(objective, Loss):
        if not isinstance(profile, CallProfile):
            raise InputError(
                "a Calibrator has kept only the losses, so its objective must be 'risk', "
                "'smallest', 'largest' or a function of λ"
            )
        costs = mean_costs(objective, problem.family, profile.dataset, lams.tolist())
    elif isinstance(objective, OfLam):
        costs = costs_of_lams(objective, lams.tolist())
    elif objective == "risk":
        costs = _risks(problem, candidates).tolist()
    else:
        costs = (lams if objective == "smallest" else -lams).tolist()
    return [each._replace(cost=cost) for each, cost in zip(candidates, costs, strict=True)]


def _risks(problem: Problem, candidates: Sequence[LossesAt]) -> Floats:
    """The first loss's mean at each candidate; infinite where no example counts."""
    mean_loss, losses = problem.targets[0].mean_loss, [each.losses[0] for each in candidates]
    return np.array([mean_loss(each) if count_of(each) else np.inf for each in losses])


def _is_valley(problem: Problem, lams: Floats, risks: Floats) -> bool:
    """Whether the only risk is clearly lowest between the ends, as 1 − Dice is.

    Neither smaller sets nor larger ones are then the less conservative.
    """
    (loss, *others), target = problem.measured, problem.targets[0]
    if others or loss.zero_when_empty or loss.wants_large_sets or offers(loss, "selected"):
        return False
    depth = min(risks[lams.argmin()], risks[lams.argmax()]) - risks.min()
    return bool(depth > _VALLEY_DEPTH * (target.max_risk - target.range.lower))


def cost_ranks(problem: Problem, candidates: Sequence[LossesAt]) -> Array:
    """Ranks from the best candidate to the worst: by any objective, and then by the first loss.

    By that loss the least conservative is best: the one that selects the most examples, and then
    the one furthest from the safe end.
    """
    lams = np.array([candidate.lam for candidate in candidates])
    losses = [candidate.losses[0] for candidate in candidates]
    direction, mean_loss = problem.losses[0].direction, problem.targets[0].mean_loss
    costs = np.array([candidate.cost or 0.0 for candidate in candidates])
    if problem.objective is None and all(map(count_of, losses)):
        risks = _risks(problem, candidates)
        costs = risks if _is_valley(problem, lams, risks) else costs
    if problem.measured[0].wants_large_sets:
        tends_to_rise = True
    elif direction in ("falls", "rises"):
        tends_to_rise = direction == "rises"
    else:
        tends_to_rise = mean_loss(losses[lams.argmin()]) <= mean_loss(losses[lams.argmax()])
    selected = np.array(list(map(count_of, losses)))
    return np.argsort(np.lexsort((-lams if tends_to_rise else lams, -selected, costs)))


def learn_order(problem: Problem, profile: CallProfile) -> Floats:
    """Values of λ from the surest to the best, as these examples judge them."""
    levels = _pool(problem, profile)
    candidates = judged(problem, profile, _coarse_lams(levels))
    p_values = np.array([p_value(problem, candidate) for candidate in candidates])
    finer_lams = _fine_lams(problem, levels, candidates, p_values)
    if len(finer_lams):
        finer = judged(problem, profile, finer_lams)
        candidates += finer
        p_values = np.append(p_values, [p_value(problem, candidate) for candidate in finer])
    order = procedures.pareto_order(p_values, cost_ranks(problem, candidates))
    order = _from_last_below(_CERTAIN, order, p_values)
    surest = order[0]
    lead_ins = [] if p_values[surest] < _SURE else _lead_ins(problem, candidates, surest)
    return np.array([candidates[index].lam for index in (*lead_ins, *order)])


def _pool(problem: Problem, profile: CallProfile) -> Floats:
    """Sorted levels from the data, so that the scale of the scores does not matter."""
    family = problem.family
    if offers(family, "levels"):
        levels = profile.sample_levels()
        finite = levels[np.isfinite(levels)]
        if len(levels):
            return finite if len(finite) else levels
    if family.grid is None:
        raise InputError(f"{family} has no levels to take candidates from; pass lambdas=")
    return np.sort(np.asarray(family.grid, np.float64))


def _coarse_lams(levels: Floats) -> Floats:
    """Even steps in the log-odds of the rank reach into both tails, where rare classes are."""
    odds = np.geomspace(1 / len(levels), len(levels), _COARSE_CANDIDATES)
    ranks = np.r_[0, odds / (1 + odds) * len(levels), len(levels) - 1].astype(int)
    return np.unique(levels[ranks])


def _fine_lams(
    problem: Problem, levels: Floats, coarse: Sequence[LossesAt], p_values: Floats
) -> Floats:
    """New values of λ where the verdict turns: from the last sure candidate to the hopeless."""
    lams = np.array([candidate.lam for candidate in coarse])
    order = procedures.pareto_order(p_values, cost_ranks(problem, coarse))
    if p_values.min() < _HOPELESS:
        order = order[p_values[order] < _HOPELESS]
    turning = _from_last_below(_SURE, order, p_values)
    neighbours = [max(turning.min() - 1, 0), min(turning.max() + 1, len(lams) - 1)]
    first, last = levels.searchsorted(lams[neighbours])
    ranks = np.linspace(first, last, _FINE_CANDIDATES).astype(int)
    return np.setdiff1d(levels[ranks], lams)


def _from_last_below(limit: float, order: Indices, p_values: Floats) -> Indices:
    """An order of rising p-values, from the last one that is below `limit` on."""
    below = int(np.count_nonzero(p_values[order] < limit))
    return order[max(below - 1, 0) :]


def _lead_ins(problem: Problem, candidates: Sequence[LossesAt], surest: int) -> list[int]:
    """Stricter candidates to test before the surest, where few examples are selected.

    The surest candidate then tends to be the end of a lucky run without errors. The tested
    examples will not share that luck, and a first candidate that fails ends the test.
    """
    counts = np.array([list(map(count_of, candidate.losses)) for candidate in candidates])
    shares = (counts / np.maximum(counts[surest], 1)).min(axis=1)
    limit = problem.targets[0].delta / _LEAD_IN_MARGIN
    stricter = []
    for index in np.argsort(shares).tolist():
        if _LEAD_IN_SHARE <= shares[index] < 1:
            as_if_tested = merged([candidates[index] for _ in range(_TESTED_PER_LEARNING)])
            if p_value(problem, as_if_tested) < limit:
                stricter.append(index)
    return stricter[:: max(1, math.ceil(len(stricter) / _LEAD_INS))]
