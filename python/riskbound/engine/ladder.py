"""Choosing λ by the ladder, for an error rate among selected rows and any monotone risks beside it.

src/ladder/ finds the runs of levels that are safe for the error rate. Levels before or between the
runs may be unsafe, so λ̂ must lie inside one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from riskbound import _core
from riskbound.certificate.contents import Result
from riskbound.engine import ladder_refusals, refusals
from riskbound.engine.axis import Axis
from riskbound.engine.problem import Problem
from riskbound.engine.profiles import Profile
from riskbound.engine.profiles.answers import AnswerProfile, error_tally
from riskbound.engine.target import Losses, Target, count_of
from riskbound.errors import NotCertifiable


class _Stretch(NamedTuple):
    """The λ from `lowest` to `highest`."""

    lowest: float = -math.inf
    highest: float = math.inf

    def shared_with(self, runs: Sequence[_core.Run]) -> list["_Stretch"]:
        """Its part of each run that has one."""
        parts = [
            _Stretch(max(run.start.level, self.lowest), min(run.end.level, self.highest))
            for run in runs
            if run.end is not None
        ]
        return [part for part in parts if part.lowest <= part.highest]


class _MonotoneRisk(NamedTuple):
    name: str
    axis: Axis
    target: Target
    profile: Profile


def climb(problem: Problem, profiles: Sequence[Profile]) -> Result:
    """The least conservative λ, by the first loss, of those that are safe for every risk."""
    # The error rate takes half of δ, and any monotone risks the other half. They need no split
    # among themselves, as they share a safe end.
    targets = problem.targets if len(profiles) == 1 else problem.shared_by(2).targets
    monotone = []
    for loss, target, profile in zip(problem.losses, targets, profiles, strict=True):
        if isinstance(profile, AnswerProfile):
            answers, rate_name, rate_target = profile, loss.name, target
        else:
            monotone.append(_MonotoneRisk(loss.name, Axis.of(loss), target, profile))

    allowed = _allowed_by(monotone)
    runs = answers.runs(rate_target.max_risk, rate_target.delta)
    safe = allowed.shared_with(runs)
    if not safe:
        if _Stretch().shared_with(runs):
            why = ladder_refusals.conflict(rate_name, _offers_beside(runs, monotone))
        else:
            why = ladder_refusals.no_run_passes(rate_name, rate_target, runs, answers)
        offer = ladder_refusals.lowest_target(
            rate_name,
            rate_target,
            passes=lambda limit: bool(allowed.shared_with(answers.runs(limit, rate_target.delta))),
            is_alone=not monotone,
        )
        raise refusals.for_all_risks(problem, why + offer)

    if problem.losses[0].direction == "falls":
        lam = min(stretch.lowest for stretch in safe)
    else:
        lam = max(stretch.highest for stretch in safe)
    n, evidence = answers.count, []
    for target, profile in zip(targets, profiles, strict=True):
        losses = _errors_at_end(runs, lam) if profile is answers else None
        if losses is None:
            losses = profile.losses_at(lam, target)
        is_selective = profile is answers and count_of(losses) < answers.count
        evidence.append(target.evidence(losses, is_selective=is_selective))
        n = max(n, count_of(losses))
    return Result(lam, n, tuple(evidence))


def _allowed_by(risks: Sequence[_MonotoneRisk]) -> _Stretch:
    allowed = _Stretch()
    for risk in risks:
        lam, losses = risk.profile.search(risk.target, None)
        if lam is None:
            subject = f"{risk.name}, which gets half of the delta given,"
            raise NotCertifiable(refusals.safe_end_fails(risk.target, losses, subject))
        if risk.axis.rises:
            allowed = allowed._replace(highest=min(allowed.highest, lam))
        else:
            allowed = allowed._replace(lowest=max(allowed.lowest, lam))
    return allowed


def _errors_at_end(runs: Sequence[_core.Run], lam: float) -> Losses | None:
    """The losses at λ if a run ends there, which saves a pass over the rows."""
    for run in runs:
        if run.end is not None and run.end.level == lam:
            return error_tally(run.end.count, run.end.errors)
    return None


def _offers_beside(runs: Sequence[_core.Run], risks: Sequence[_MonotoneRisk]) -> dict[str, float]:
    """Each monotone risk's bound at the λ, of those in the runs, that is safest for it."""
    stretches = _Stretch().shared_with(runs)
    if risks[0].axis.rises:
        lam = min(stretch.lowest for stretch in stretches)
    else:
        lam = max(stretch.highest for stretch in stretches)
    return {
        risk.name: risk.target.upper_bound(risk.profile.losses_at(lam, risk.target))
        for risk in risks
    }
