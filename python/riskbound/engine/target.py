"""What one risk must achieve: at most γ, with probability 1 − δ, by some bound."""

import math
from functools import partial
from typing import Any, TypeAlias

from riskbound import _core, parameters
from riskbound.bounds import Bound, as_bound
from riskbound.certificate.contents import Evidence
from riskbound.engine.randomness import shuffled_order
from riskbound.errors import InputError
from riskbound.scoring.ranges import scale_of
from riskbound.support import arrays
from riskbound.support.arrays import Floats, Indices

Losses: TypeAlias = _core.Tally | Floats
"""Scaled losses as a bound takes them: tallied, or shuffled if it depends on their order."""

_HIGHEST_DELTA = 0.5
"""A larger δ is surely a confidence level, such as 0.9, that was given in its place."""


class Target:
    """A checked γ and δ, with the bound that tests losses against them."""

    def __init__(
        self, bound: str | Bound, max_risk: Any, delta: Any, upper: Any, seed: int | None = None
    ) -> None:
        self.bound, self.upper = as_bound(bound), check_upper(upper)
        self.max_risk = _check_max_risk(max_risk, self.upper)
        if self.upper == math.inf and self.bound.needs_range:
            raise InputError(
                f"the {self.bound.name} bound needs a loss with a finite `upper`; "
                "for an unbounded one, use rb.bounds.PinelisUtev(cv=...)"
            )
        self.delta, self.seed = check_delta(delta), seed
        self.scale = scale_of(self.upper)
        """What losses are divided by before `test` sees them."""
        self.test = self.bound.test(self.max_risk / self.scale, self.delta)
        self._order: Indices | None = None

    @classmethod
    def for_upper_bounds(
        cls, bound: str | Bound, delta: Any, upper: Any, seed: int | None
    ) -> "Target":
        """A target for working out upper bounds only, which do not depend on γ."""
        any_valid_risk = scale_of(check_upper(upper)) / 2
        return cls(bound, any_valid_risk, delta, upper, seed)

    @property
    def is_conformal(self) -> bool:
        return self.bound.guarantee == "on-average"

    def shared_by(self, count: int) -> "Target":
        """The target of each of so many calibrations that must all hold together.

        Each then fails with a chance of at most δ / count, and these chances add up to δ.
        """
        return Target(self.bound, self.max_risk, self.delta / count, self.upper, self.seed)

    def for_bound(self, losses: Floats) -> Losses:
        """Scaled losses, in the examples' order, in the form that the bound takes."""
        if not self.bound.ordered:
            return _core.Tally(arrays.contiguous(losses))
        # A search asks about the same examples at many λ, and drawing an order is slow.
        if self._order is None or len(self._order) != len(losses):
            self._order = shuffled_order(len(losses), self.seed)
        return losses[self._order]

    def mean_loss(self, losses: Losses) -> float:
        """The mean of scaled losses, in the loss's own unit; 0 if there are none."""
        if not count_of(losses):
            return 0.0
        mean = losses.mean if isinstance(losses, _core.Tally) else float(losses.mean())
        return mean * self.scale

    def upper_bound(self, losses: Losses) -> float:
        """The bound on the risk behind scaled losses, in the loss's own unit."""
        return self.test.upper(losses) * self.scale

    def evidence(self, losses: Losses, *, is_selective: bool = False) -> Evidence:
        """What to record about losses that have passed."""
        bound = partial(_bound_of_passed, self.test, losses, self.scale, self.max_risk)
        return Evidence(self.mean_loss(losses), bound, count_of(losses), is_selective)


def _bound_of_passed(test: _core.Test, losses: Losses, scale: float, max_risk: float) -> float:
    if not isinstance(losses, _core.Tally):
        losses = arrays.contiguous(losses)  # After pickling, the array may be unaligned.
    # The losses passed at max_risk, so any excess is only the bound's own upward rounding.
    return min(test.upper(losses) * scale, max_risk)


def count_of(losses: Losses) -> int:
    return losses.count if isinstance(losses, _core.Tally) else len(losses)


def check_upper(upper: Any) -> float:
    return math.inf if upper == math.inf else parameters.number(upper, "upper", above=0)


def _check_max_risk(max_risk: Any, upper: float) -> float:
    checked = parameters.number(max_risk, "max_risk", above=0)
    if checked >= upper:
        hint = f"; for {checked:g}%, pass {checked / 100:g}" if upper == 1 else ""
        raise InputError(
            f"max_risk must be below the largest possible loss, {upper:g}, got {checked:g}{hint}"
        )
    return checked


def check_delta(delta: Any) -> float:
    checked = parameters.number(delta, "delta")
    if not 0 < checked <= _HIGHEST_DELTA:
        hint = ""
        if _HIGHEST_DELTA < checked < 1:
            hint = f"; for a confidence of {checked:g}, pass {1 - checked:.6g}"
        raise InputError(
            f"delta is the chance that the guarantee fails, in (0, 0.5]; got {checked:g}{hint}"
        )
    return checked
