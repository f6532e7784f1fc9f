"""Choosing λ by the ladder, for an error rate among selected rows and any monotone risks beside it.

src/ladder/ finds the runs of levels that are safe for the error rate. Levels before or between the
runs may be unsafe, so λ̂ must lie inside one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from riskbound import _core
from riskbound.certificate.contents import Result
from riskbound.engine import refusals
from riskbound.engine.axis import Axis
from riskbound.engine.problem import Problem
from riskbound.engine.profiles import Profile
from riskbound.engine.profiles.answers import AnswerProfile, tally_of
from riskbound.engine.sample_size import examples_needed
from riskbound.engine.target import Losses, Target, count_of
from riskbound.errors import NotCertifiable

_HALVINGS = 12
"""So many place the lowest target that can be certified to about three digits."""


class _Allowed(NamedTuple):
    """The λ that the monotone risks allow."""

    lowest: float = -math.inf
    highest: float = math.inf

    def part_of(self, runs: Sequence[_core.Run]) -> list[tuple[float, float]]:
        """The first and the last λ of each stretch that the runs have in common with these."""
        ends = [
            (max(run.start.level, self.lowest), min(run.end.level, self.highest))
            for run in runs
            if run.end is not None
        ]
        return [(first, last) for first, last in ends if first <= last]


class _Ladder:
    """One group's risks, each with its share of δ."""

    def __init__(self, problem: Problem, profiles: Sequence[Profile]) -> None:
        self.problem, self.profiles = problem, profiles
        # The error rate takes half of δ, and the monotone risks the other half. They need no split
        # among themselves, as they share a safe end.
        self.targets = (problem if len(profiles) == 1 else problem.shared_by(2)).targets
        ((self.selective, self.answers),) = (
            pair for pair in enumerate(profiles) if isinstance(pair[1], AnswerProfile)
        )
        self.monotone = [risk for risk in range(len(profiles)) if risk != self.selective]

    def runs(self, max_risk: float) -> list[_core.Run]:
        assert isinstance(self.answers, AnswerProfile)
        return self.answers.runs(max_risk, self.targets[self.selective].delta)

    def allowed(self) -> _Allowed:
        allowed = _Allowed()
        for risk in self.monotone:
            loss, target = self.problem.losses[risk], self.targets[risk]
            lam, losses = self.profiles[risk].search(target, None)
            if lam is None:
                why = refusals.safe_end_fails(target, losses, loss.name)
                raise NotCertifiable(f"{why}. That is half of delta; the other risk has the rest")
            if Axis.of(loss).rises:
                allowed = allowed._replace(highest=min(allowed.highest, lam))
            else:
                allowed = allowed._replace(lowest=max(allowed.lowest, lam))
        return allowed

    def losses_at(self, risk: int, lam: float, runs: Sequence[_core.Run]) -> Losses:
        for run in runs if risk == self.selective else ():
            if run.end is not None and run.end.level == lam:
                return tally_of(run.end.count, run.end.errors)  # This saves a pass over the rows.
        return self.profiles[risk].losses_at(lam, self.targets[risk])


def climb(problem: Problem, profiles: Sequence[Profile]) -> Result:
    """The least conservative λ, by the first loss, of those that are safe for every risk."""
    ladder = _Ladder(problem, profiles)
    allowed = ladder.allowed()
    runs = ladder.runs(ladder.targets[ladder.selective].max_risk)
    safe = allowed.part_of(runs)
    if not safe:
        raise refusals.for_all_risks(problem, _what_would_help(ladder, runs, allowed))
    if problem.losses[0].direction == "falls":
        lam = min(first for first, _ in safe)
    else:
        lam = max(last for _, last in safe)

    assert isinstance(ladder.answers, AnswerProfile)
    n, evidence = ladder.answers.count, []
    for risk, target in enumerate(ladder.targets):
        losses = ladder.losses_at(risk, lam, runs)
        is_selective = risk == ladder.selective and count_of(losses) < ladder.answers.count
        evidence.append(target.evidence(losses, is_selective=is_selective))
        n = max(n, count_of(losses))
    return Result(lam, n, tuple(evidence))


# Refusals


def _what_would_help(ladder: _Ladder, runs: Sequence[_core.Run], allowed: _Allowed) -> str:
    name, target = ladder.problem.losses[ladder.selective].name, ladder.targets[ladder.selective]
    if any(run.end is not None for run in runs):
        sentences = [_conflict(ladder, runs, allowed)]
    else:
        sentences = [_why_no_run_passes(name, target, runs)]
    lowest = _lowest_target(ladder, allowed)
    if lowest is not None:
        beside = " beside the other target" if ladder.monotone else ""
        sentences.append(f"The lowest {name} that can be certified{beside} is about {lowest}")
    return ". ".join(sentences)


def _conflict(ladder: _Ladder, runs: Sequence[_core.Run], allowed: _Allowed) -> str:
    """Each risk can be certified alone. Say what the others could be where the error rate is."""
    safe = _Allowed().part_of(runs)
    needs_more = allowed.lowest > -math.inf
    nearest = max(last for _, last in safe) if needs_more else min(first for first, _ in safe)
    offers = []
    for risk in ladder.monotone:
        bound = ladder.targets[risk].upper_bound(ladder.losses_at(risk, nearest, runs))
        offers.append(f"{ladder.problem.losses[risk].name} at {refusals.rounded_up(bound)}")
    name = ladder.problem.losses[ladder.selective].name
    return (
        f"each can be certified alone, but no threshold is shown to meet both. With {name} at its "
        f"target, {' and '.join(offers)} can be certified"
    )


def _why_no_run_passes(name: str, target: Target, runs: Sequence[_core.Run]) -> str:
    fewest = examples_needed(target) or 0
    if max((run.start.count for run in runs), default=0) < fewest:
        return f"too few examples can be selected: even with no error, it takes {fewest:,} or more"
    best = min((run.start for run in runs), key=lambda each: _p_value(target, each))
    rate = best.errors / best.count
    finding = f"the {best.count:,} most confident examples have {name} {rate:.4g}"
    needed = examples_needed(target, rate) if rate < target.max_risk else None
    if needed is None:
        return f"{finding}, so it takes a better score or a higher target"
    return (
        f"{finding}, which is within the target but could be luck. More examples would help: at "
        f"that rate, it takes {max(needed, best.count + 1):,} or more as confident as these"
    )


def _p_value(target: Target, selected: _core.Selected) -> tuple[float, float]:
    """Ties, as at a p-value of 1, go to the lower error rate."""
    tally = tally_of(selected.count, selected.errors)
    return target.p_value(tally), tally.mean


def _lowest_target(ladder: _Ladder, allowed: _Allowed) -> str | None:
    """A low target that does pass. The rungs move with the target, so a lower one may too."""
    failing, passing, offer = ladder.targets[ladder.selective].max_risk, 1.0, None
    for _ in range(_HALVINGS):
        middle = refusals.rounded_up(math.sqrt(failing * passing))
        if float(middle) < 1 and allowed.part_of(ladder.runs(float(middle))):
            passing, offer = float(middle), middle
        else:
            failing = float(middle)
    return offer
