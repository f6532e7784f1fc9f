"""Choosing λ by Learn-then-Test, for losses that are not monotone or that pull both ways."""

import math

import numpy as np

from riskbound.certificate.contents import Result
from riskbound.contracts import offers
from riskbound.engine import procedures, refusals
from riskbound.engine.candidates import check_enough, cost_ranks, judged, learn_order, p_value
from riskbound.engine.problem import Problem
from riskbound.engine.profiles import LossesAt, Profile
from riskbound.engine.profiles.calls import CallProfile
from riskbound.engine.randomness import split
from riskbound.engine.target import count_of
from riskbound.support.arrays import Floats

_LARGEST_LEARNING_SHARE = 0.25
"""With few examples, less would order the candidates badly, and more would weaken the test."""

_LEARNING_PER_ROOT = 50
"""With many, so many times √n examples learn. Those that are tested make the bound tight."""

_TESTED_AT_ONCE = 12
"""Candidates whose losses come from one pass. Most sequences end within the first dozen or two."""


def learn_then_test(problem: Problem, profile: Profile) -> Result:
    """The least conservative λ that is shown to be safe for every risk."""
    if problem.grid is not None:
        return _best_on_grid(problem, profile, problem.grid)
    assert isinstance(profile, CallProfile), "a stored profile has a grid"
    count = profile.dataset.examples
    share = min(_LARGEST_LEARNING_SHARE, _LEARNING_PER_ROOT / math.sqrt(max(count, 1)))
    learning, testing = split(count, share, problem.seed)
    if not (len(learning) and len(testing)):
        raise refusals.for_all_risks(problem, f"{count} examples are too few to split")
    # The candidates and their order come from other examples than those that test them. To the
    # test they are therefore as good as fixed in advance.
    order = learn_order(problem, profile.subset(learning))
    result = _last_in_sequence(problem, profile.subset(testing), order)
    return result._replace(set_aside=len(learning))


def _best_on_grid(problem: Problem, profile: Profile, grid: Floats) -> Result:
    """Test all the candidates. Those that pass are safe together, so any may be picked."""
    candidates = judged(problem, profile, grid)
    p_values = np.array([p_value(problem, candidate) for candidate in candidates])
    safe = np.flatnonzero(procedures.holm(p_values, problem.targets[0].delta))
    if not len(safe):
        miss = _nearest_miss(problem, candidates[p_values.argmin()], tested=len(grid))
        raise refusals.for_all_risks(
            problem, f"{miss}. {refusals.range_tried(problem.family, grid)}"
        )
    best = safe[cost_ranks(problem, candidates)[safe].argmin()]
    return _result(problem, candidates[best])


def _last_in_sequence(problem: Problem, profile: Profile, lams: Floats) -> Result:
    """The last candidate before the first that fails. Later ones are not even computed."""
    candidates: list[LossesAt] = []

    def p_value_at(index: int) -> float:
        if index == len(candidates):
            candidates.extend(profile.along(lams[index : index + _TESTED_AT_ONCE], problem.targets))
        return p_value(problem, candidates[index])

    safe = procedures.fixed_sequence(range(len(lams)), p_value_at, problem.targets[0].delta)
    if not safe:
        raise refusals.for_all_risks(problem, _nearest_miss(problem, candidates[0], tested=1))
    return _result(problem, candidates[safe[-1]])


def _result(problem: Problem, chosen: LossesAt) -> Result:
    evidence = []
    for loss, target, losses in zip(problem.measured, problem.targets, chosen.losses, strict=True):
        is_selective = offers(loss, "selected") and count_of(losses) < chosen.applicable
        evidence.append(target.evidence(losses, is_selective=is_selective))
    return Result(chosen.lam, chosen.applicable, tuple(evidence))


def _nearest_miss(problem: Problem, candidate: LossesAt, *, tested: int) -> str:
    findings, are_all_within = [], True
    for loss, target, losses in zip(problem.losses, problem.targets, candidate.losses, strict=True):
        check_enough(loss, target, losses)
        risk = target.mean_loss(losses)
        bound = min(target.shared_by(tested).upper_bound(losses), target.range.upper)
        findings.append(
            f"{loss.name} {risk:.4g} on {count_of(losses):,} examples, "
            f"which could certify {bound:.4g}"
        )
        are_all_within &= risk < target.max_risk
    if not are_all_within:
        advice = "It takes a better score or a higher target"
    elif tested > 1:
        advice = "More examples would help, and so would fewer lambdas"
    else:
        advice = "More examples would help"
    return f"the most promising λ has {'; and '.join(findings)}. {advice}"
