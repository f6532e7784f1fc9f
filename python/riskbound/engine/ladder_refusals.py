"""Saying why the ladder finds no safe threshold, and what would help."""

import math
from collections.abc import Callable, Mapping, Sequence

from riskbound import _core
from riskbound.engine.profiles.answers import AnswerProfile, error_tally
from riskbound.engine.refusals import rounded_up
from riskbound.engine.sample_size import examples_needed
from riskbound.engine.target import Target, count_of

_BISECTION_STEPS = 12
"""These place the lowest target to about three digits."""


def conflict(name: str, offers: Mapping[str, float]) -> str:
    """For an error rate that passes only where the monotone risks, which could meet these, fail."""
    others = " and ".join(f"{other} at {rounded_up(bound)}" for other, bound in offers.items())
    return (
        f"each can be certified alone, but no threshold is shown to meet them all. With {name} at "
        f"its target, {others} can be certified"
    )


def no_run_passes(
    name: str, target: Target, runs: Sequence[_core.Run], answers: AnswerProfile
) -> str:
    """Whether it takes more examples or a better score."""
    selectable = count_of(answers.losses_at(math.inf, target))
    fewest = examples_needed(target) or 0
    if selectable < fewest:
        return (
            f"only {selectable:,} examples can be selected, and even with no error it takes "
            f"{fewest:,} or more"
        )
    if not runs:
        return (
            f"only {selectable:,} of the {answers.count:,} examples can be selected, which is too "
            "few to start testing. More examples would help"
        )

    def promise(start: _core.Prefix) -> tuple[float, float]:
        tally = error_tally(start.count, start.errors)
        return target.p_value(tally), tally.mean

    best = min((run.start for run in runs), key=promise)
    rate = best.errors / best.count
    finding = f"the {best.count:,} most confident examples have {name} {rate:.4g}"
    needed = examples_needed(target, rate) if rate < target.max_risk else None
    if needed is None:
        return f"{finding}, so it takes a better score or a higher target"
    return (
        f"{finding}, which is within the target but could be luck. More examples would help: at "
        f"that rate, it takes {max(needed, best.count + 1):,} or more as confident as these"
    )


def lowest_target(
    name: str, target: Target, *, passes: Callable[[float], bool], is_alone: bool
) -> str:
    """A sentence that offers a target which `passes`, or nothing if none is found.

    The rungs move with the target, so a slightly lower one may pass too.
    """
    failing, passing, offer = target.max_risk, 1.0, None
    for _ in range(_BISECTION_STEPS):
        middle = rounded_up(math.sqrt(failing * passing))
        if float(middle) < 1 and passes(float(middle)):
            passing, offer = float(middle), middle
        else:
            failing = float(middle)
    if offer is None:
        return ""
    beside = "" if is_alone else " beside the rest"
    return f". The lowest {name} that can be certified{beside} is about {offer}"
