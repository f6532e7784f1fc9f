"""Saying why a target cannot be certified, and what could be."""

import math

from riskbound.contracts import Family
from riskbound.engine.sample_size import examples_needed
from riskbound.engine.target import Losses, Target, count_of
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
    if best < target.upper:
        offer = f"the lowest risk that can be certified is {_rounded_up(best)}"
    else:
        offer = "no risk can be certified"
    message = (
        f"{opening}: the safest λ has a mean loss of {risk:.4g} on {count_of(losses):,} examples, "
        f"so {offer}"
    )
    needed = examples_needed(target) if risk == 0 else None
    return message if needed is None else f"{message}. This target needs at least {needed} examples"


def range_tried(family: Family, grid: Floats) -> str:
    """A hint for a refusal on a grid, which may have the wrong scale or sign."""
    low, high = float(grid.min()), float(grid.max())
    return (
        f"Only λ from {low:g} to {high:g} was tried, and {high:g} means: {family.rule(high)}. "
        "Pass lambdas= that suit the sign and the scale of the outputs"
    )


def _rounded_up(value: float) -> str:
    """A few digits that are not below `value`, so that they do pass as a target."""
    if not 0 < value < math.inf:
        return f"{value:g}"
    unit = 10.0 ** (math.floor(math.log10(value)) + 1 - _DIGITS_OFFERED)
    return f"{math.ceil(value / unit) * unit:.{_DIGITS_OFFERED}g}"
