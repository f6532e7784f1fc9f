"""How many examples a target needs."""

import math
from collections.abc import Callable

import numpy as np

from riskbound import _core
from riskbound.engine.axis import first_passing
from riskbound.engine.target import Target

_MOST_TALLIED = 10**13
"""No one has more examples than this, and a tally of any number takes no memory."""

_MOST_ORDERED = 10**8
"""A bound that depends on order needs an array of the losses, which must fit in memory."""

_JUST_UNDER_ONE = 1 - 2**-50
"""Keeps a product such as 100 * 0.07, which is 7.000000000000001, from being rounded up to 8."""


def is_reachable(target: Target, count: int, risk: float = 0.0) -> bool:
    """Whether so many examples pass, with losses at the ends of the range that average `risk`."""
    share = max(float(target.range.scaled(risk)), 0.0)
    if target.bound.ordered:
        evenly_spread = np.diff(np.ceil(np.arange(count + 1) * share))
        return target.test.passes(evenly_spread)
    ones = math.ceil(count * share * _JUST_UNDER_ONE)
    return target.test.passes(_core.Tally.of_counts([0.0, 1.0], [count - ones, ones]))


def examples_needed(target: Target, risk: float = 0.0) -> int | None:
    """The fewest examples with which the target is reachable, or None if that is too many."""
    return _fewest(target, lambda count: is_reachable(target, count, risk))


def examples_needed_at(target: Target, loss: float) -> int | None:
    """The same, if every example has this very loss."""
    scaled = float(target.range.scaled(loss))
    if not 0 <= scaled < target.scaled_max_risk:
        return None
    if target.bound.ordered:
        return _fewest(target, lambda count: target.test.passes(np.full(count, scaled)))
    return _fewest(target, lambda count: target.passes(_core.Tally.of_counts([scaled], [count])))


def _fewest(target: Target, passes: Callable[[int], bool]) -> int | None:
    most = _MOST_ORDERED if target.bound.ordered else _MOST_TALLIED
    enough = 1
    while not passes(enough):
        enough *= 2
        if enough > most:
            return None
    return first_passing(enough // 2, enough, passes)
