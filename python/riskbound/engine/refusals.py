"""Saying why a target cannot be certified, and what could be."""

import math

from riskbound.contracts import Family, Loss
from riskbound.data.groups import Grouping
from riskbound.data.weights import Weighting
from riskbound.engine.problem import Problem
from riskbound.engine.sample_size import examples_needed, examples_needed_at
from riskbound.engine.target import Losses, Target, count_of
from riskbound.errors import NotCertifiable
from riskbound.scoring.averaging import WeightedLosses
from riskbound.support.arrays import Floats

_DIGITS_OFFERED = 4
"""Enough that a user who takes the offered risk as the target gives up next to nothing."""


def safe_end_fails(target: Target, losses: Losses, subject: str) -> str:
    """Why even these losses, those of the safest λ, do not pass."""
    opening = (
        f"cannot certify {subject} at max_risk={target.max_risk:g} with delta={target.delta:g}"
    )
    if not count_of(losses):
        return f"{opening}: the loss applies to none of the examples"
    risk, best = target.mean_loss(losses), target.upper_bound(losses)
    if best < target.range.upper:
        offer = f"the lowest risk that can be certified is {rounded_up(best)}"
    else:
        offer = "no risk can be certified"
    message = (
        f"{opening}: the safest λ has a mean loss of {risk:.4g} on {count_of(losses):,} examples, "
        f"so {offer}"
    )
    if isinstance(losses, WeightedLosses):
        return (
            f"{message}. Their weights add up to {losses.shares.sum():.4g} times max_weight, and "
            "the bound is about as wide as on that many examples"
        )
    needed = examples_needed_at(target, 0.0) if risk == 0 else None
    return message if needed is None else f"{message}. This target needs at least {needed} examples"


def for_all_risks(problem: Problem, why: str) -> NotCertifiable:
    """The refusal of risks that no λ is shown to meet together."""
    pairs = zip(problem.losses, problem.targets, strict=True)
    goals = " and ".join(f"{loss.name} at max_risk={target.max_risk:g}" for loss, target in pairs)
    return NotCertifiable(f"cannot certify {goals} with delta={problem.targets[0].delta:g}: {why}")


def other_directions(loss: Loss) -> str:
    """A hint for a loss that may not move as it is declared to."""
    opposite = "falls" if loss.direction == "rises" else "rises"
    return (
        f"The loss is declared as one that {loss.direction} as the set grows. If it {opposite}, "
        f"set direction = {opposite!r}; if it goes both ways, as Dice does, set "
        "direction = 'neither' to use Learn-then-Test"
    )


OUT_OF_REACH = (
    "Some true items enter no set, as they score -inf or the family never takes them. If the "
    "model can return them, as with log-probabilities of 0, raise them to a finite floor"
)
"""Why a loss that is 0 on the full set is not 0 on the fullest."""


IDS_ARE_UNITS = (
    "If the groups are ids, such as of patients, pass them as units= instead, which makes each "
    "of them one example"
)


def all_groups_too_small(
    target: Target, grouping: Grouping, largest: int, weighting: Weighting | None
) -> str:
    """Why a certificate that gave every group the safe end would be of no use."""
    message = (
        f"no {grouping.kind} can be certified at max_risk={target.max_risk:g}: the largest of "
        f"{len(grouping.names):,} has {largest:,} examples"
    )
    needed = examples_needed(target)
    message += "" if needed is None else f", and each needs at least {needed:,}"
    if weighting is not None:
        return f"{message}, where only one of weight {weighting.max_weight:g} counts in full"
    return f"{message}. {IDS_ARE_UNITS}" if grouping.kind == "group" else message


def range_tried(family: Family, grid: Floats) -> str:
    """A hint for a refusal on a grid, which may have the wrong scale or sign."""
    low, high = float(grid.min()), float(grid.max())
    return (
        f"Only λ from {low:g} to {high:g} was tried, and {high:g} means: {family.rule(high)}. "
        "Pass lambdas= that suit the sign and the scale of the outputs"
    )


def rounded_up(value: float) -> str:
    """A few digits that are not below `value`, so that they do pass as a target."""
    if not 0 < value < math.inf:
        return f"{value:g}"
    unit = 10.0 ** (math.floor(math.log10(value)) + 1 - _DIGITS_OFFERED)
    return f"{math.ceil(value / unit) * unit:.{_DIGITS_OFFERED}g}"
