"""What a calibration must achieve: a bound, a risk and a confidence."""

import math
import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from riskbound import _core, arrays, parameters
from riskbound.arrays import Floats, Indices
from riskbound.bounds import Bound, as_bound
from riskbound.certificate.contents import Evidence
from riskbound.contracts import Loss, is_monotone
from riskbound.errors import InputError, NotCertifiable
from riskbound.scoring import scale_of

Losses: TypeAlias = _core.Tally | Floats
"""Scaled losses: tallied, or shuffled for a bound that depends on their order."""

_MOST_TALLIED = 10**13
_MOST_ORDERED = 10**8
_SPLITTING, _SHUFFLING = 1, 2
"""Streams of their own. Stream 0 is `default_rng(seed)`, which may have drawn the user's data."""


class Goal(NamedTuple):
    """`test` takes losses that are divided by `scale`."""

    bound: Bound
    max_risk: float
    delta: float
    upper: float
    test: _core.Test

    @classmethod
    def of(cls, bound: str | Bound, max_risk: Any, delta: Any, upper: float) -> "Goal":
        bound, upper = as_bound(bound), check_upper(upper)
        max_risk = parameters.number(max_risk, "max_risk", above=0)
        if max_risk >= upper:
            hint = f"; for {max_risk:g}%, pass {max_risk / 100:g}" if upper == 1 else ""
            raise InputError(
                f"max_risk must be below the largest possible loss, {upper:g}, "
                f"got {max_risk:g}{hint}"
            )
        if upper == math.inf and bound.needs_range:
            raise InputError(
                f"the {bound.name} bound needs a loss with a finite `upper`; "
                "for an unbounded one, use rb.bounds.PinelisUtev(cv=...)"
            )
        delta = check_delta(delta)
        return cls(bound, max_risk, delta, upper, bound.test(max_risk / scale_of(upper), delta))

    @classmethod
    def for_loss(cls, loss: Loss, bound: str | Bound, max_risk: Any, delta: Any) -> "Goal":
        goal = cls.of(bound, max_risk, delta, loss.upper)
        if goal.is_conformal and not (is_monotone(loss) and loss.reaches_zero):
            raise InputError(
                f"the conformal bound needs a monotone loss that declares reaches_zero, "
                f"which {loss} does not"
            )
        return goal

    @property
    def scale(self) -> float:
        return scale_of(self.upper)

    @property
    def is_conformal(self) -> bool:
        return self.bound.guarantee == "on-average"

    def shared_by(self, count: int) -> "Goal":
        """The goal for each of so many calibrations that must all hold together."""
        return Goal.of(self.bound, self.max_risk, self.delta / count, self.upper)

    def evidence(self, losses: Losses) -> Evidence:
        """What to record about losses that have passed."""
        bound = partial(_passed_bound, self.test, losses, self.scale, self.max_risk)
        return Evidence(mean_of(losses) * self.scale, bound)

    def refusal(self, losses: Losses, subject: str) -> NotCertifiable:
        """Why even these losses, those of the safest λ, do not pass."""
        count, target = count_of(losses), f"max_risk={self.max_risk:g} with delta={self.delta:g}"
        message = f"cannot certify {subject} at {target}: "
        if not count:
            return NotCertifiable(f"{message}the loss applies to none of the examples")
        risk, best = mean_of(losses) * self.scale, self.test.upper(losses) * self.scale
        lowest = f"the lowest risk that can be certified is {_rounded_up(best)}"
        message += (
            f"the safest λ has a mean loss of {risk:.4g} on {count:,} examples, so "
            f"{lowest if best < self.upper else 'no risk can be certified'}"
        )
        if risk == 0 and (needed := self.examples_needed(0.0)) is not None:
            message += f". This target needs at least {needed} examples"
        return NotCertifiable(message)

    def is_reachable(self, count: int, risk: float = 0.0) -> bool:
        """Whether so many examples pass if their losses are 0 or the largest, averaging `risk`."""
        share = risk / self.scale
        if self.bound.ordered:
            return self.test.passes(np.diff(np.ceil(np.arange(count + 1) * share)))
        ones = math.ceil(count * share * (1 - 2**-50))
        return self.test.passes(_core.Tally.of_counts([0.0, 1.0], [count - ones, ones]))

    def examples_needed(self, risk: float) -> int | None:
        """The fewest examples with which the goal is reachable."""
        passes, count = partial(self.is_reachable, risk=risk), 1
        while not passes(count):
            if count > (_MOST_ORDERED if self.bound.ordered else _MOST_TALLIED) // 2:
                return None
            count *= 2
        return first_passing(count // 2, count, passes)


def first_passing(failing: int, passing: int, passes: Callable[[int], bool]) -> int:
    """Bisect between an integer that fails and a larger one that passes."""
    while failing + 1 < passing:
        middle = (failing + passing) // 2
        failing, passing = (failing, middle) if passes(middle) else (middle, passing)
    return passing


def _passed_bound(test: _core.Test, losses: Losses, scale: float, max_risk: float) -> float:
    losses = losses if isinstance(losses, _core.Tally) else arrays.contiguous(losses)
    return min(test.upper(losses) * scale, max_risk)


def _rounded_up(value: float) -> str:
    """Four digits that are not below `value`, so that they do pass as a target."""
    if not 0 < value < math.inf:
        return f"{value:g}"
    unit = 10.0 ** (math.floor(math.log10(value)) - 3)
    return f"{math.ceil(value / unit) * unit:.4g}"


def count_of(losses: Losses) -> int:
    return losses.count if isinstance(losses, _core.Tally) else len(losses)


def mean_of(losses: Losses) -> float:
    if not count_of(losses):
        return 0.0
    return losses.mean if isinstance(losses, _core.Tally) else float(losses.mean())


def check_upper(upper: Any) -> float:
    return math.inf if upper == math.inf else parameters.number(upper, "upper", above=0)


def check_delta(delta: Any) -> float:
    checked = parameters.number(delta, "delta")
    if not 0 < checked <= 0.5:
        hint = f"; for a confidence of {delta:g}, pass {1 - delta:.6g}" if 0.5 < delta < 1 else ""
        raise InputError(
            f"delta is the chance that the guarantee fails, in (0, 0.5]; got {delta:g}{hint}"
        )
    return checked


def seed_for(seed: Any, *, needed: bool) -> int | None:
    """The user's seed or a fresh one. A fixed default would fail every time on some row orders."""
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"seed must be a whole number, 0 or more, got {seed!r}")
    if not needed:
        return None
    return int.from_bytes(os.urandom(6)) if seed is None else int(seed)


def shuffle(count: int, seed: int | None) -> Indices:
    """The order in which a bound that depends on order sees the examples."""
    return np.random.default_rng([seed or 0, _SHUFFLING]).permutation(count)


def split(count: int, share: float, seed: int | None) -> tuple[Indices, Indices]:
    """A random part of the examples to learn from, and the rest to test."""
    rng = np.random.default_rng([seed or 0, _SPLITTING])
    test = np.ones(count, np.bool_)
    # Draws with replacement are far quicker than a shuffle, and so many hit about this share.
    test[rng.integers(max(count, 1), size=round(-count * math.log1p(-share)))] = False
    return np.flatnonzero(~test), np.flatnonzero(test)


def arranged(losses: Floats, bound: Bound, seed: int | None) -> Losses:
    """Scaled losses in the form that this bound takes."""
    if bound.ordered:
        return losses[shuffle(len(losses), seed)]
    return _core.Tally(arrays.contiguous(losses))
