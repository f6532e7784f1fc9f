"""What one risk must achieve: at most γ, with probability 1 − δ, by some bound."""

import math
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from riskbound import _core, parameters
from riskbound.bounds import Bound, as_bound
from riskbound.certificate.contents import Evidence
from riskbound.data.weights import Weighting
from riskbound.engine.randomness import shuffled_order
from riskbound.errors import InputError
from riskbound.scoring.averaging import Weighed, WeightedLosses
from riskbound.scoring.ranges import Range
from riskbound.support import arrays
from riskbound.support.arrays import Floats, Indices

PlainLosses: TypeAlias = _core.Tally | Floats
"""Scaled losses as a bound takes them: tallied, or shuffled if it depends on their order."""

Losses: TypeAlias = PlainLosses | WeightedLosses

_HIGHEST_DELTA = 0.5
"""A larger δ is surely a confidence level, such as 0.9, that was given in its place."""

_TOLERANCE = 2.0**-32
"""A weighted bound is placed to ten digits."""

_MANY_EXAMPLES = 1 << 16
"""With more examples than this, each test of a weighted bound takes milliseconds."""

_TOLERANCE_OF_MANY = 2.0**-20
"""The bound of so many is placed to six digits, and rounded up."""

_LIKELY_MARGIN = 2.0
"""A bound is seldom further above the mean than this over the root of the examples' weight."""


class Target:
    """A checked γ and δ, with the bound that tests losses against them."""

    def __init__(
        self, bound: str | Bound, max_risk: Any, delta: Any, within: Range, seed: int | None = None
    ) -> None:
        self.bound, self.range = as_bound(bound), within
        self.max_risk = _check_max_risk(max_risk, within)
        if within.upper == math.inf and self.bound.needs_range:
            raise InputError(
                f"the {self.bound.name} bound needs a loss with a finite `upper`; "
                "for an unbounded one, use rb.bounds.PinelisUtev(cv=...)"
            )
        if within.lower and not self.bound.needs_range:
            raise InputError(f"the {self.bound.name} bound needs a loss whose `lower` is 0")
        self.delta, self.seed = check_delta(delta), seed
        self.scaled_max_risk = (self.max_risk - within.lower) / within.scale
        self.test = self.bound.test(self.scaled_max_risk, self.delta)
        self._order: Indices | None = None

    @classmethod
    def for_upper_bounds(
        cls, bound: str | Bound, delta: Any, within: Range, seed: int | None
    ) -> "Target":
        """A target for working out upper bounds only, which do not depend on γ."""
        any_valid_risk = within.unscaled(0.5)
        return cls(bound, any_valid_risk, delta, within, seed)

    @property
    def is_conformal(self) -> bool:
        return self.bound.guarantee == "on-average"

    def shared_by(self, count: int) -> "Target":
        """The target of each of so many calibrations that must all hold together.

        Each then fails with a chance of at most δ / count, and these chances add up to δ.
        """
        return Target(self.bound, self.max_risk, self.delta / count, self.range, self.seed)

    def for_bound(self, losses: Floats) -> PlainLosses:
        """Scaled losses, in the examples' order, in the form that the bound takes."""
        if not self.bound.ordered:
            return _core.Tally(arrays.contiguous(losses))
        # A search asks about the same examples at many λ, and drawing an order is slow.
        if self._order is None or len(self._order) != len(losses):
            self._order = shuffled_order(len(losses), self.seed)
        return losses[self._order]

    def counted(self, examples: Weighed, weighting: Weighting | None) -> Losses:
        """Those of some examples' losses, in their own unit, that count."""
        losses, weights = examples.take(~np.isnan(examples.losses))
        scaled = self.range.scaled(losses)
        if self.range.upper < math.inf:
            scaled = scaled.clip(0, 1)  # A mean may round to just outside its range.
        if weights is None or weighting is None:
            return self.for_bound(scaled)
        return WeightedLosses(scaled, weights / weighting.max_weight)

    def tested(self, losses: Losses) -> PlainLosses:
        """What the bound is applied to."""
        if isinstance(losses, WeightedLosses):
            return self.for_bound(losses.pulled_toward(self.scaled_max_risk))
        return losses

    def passes(self, losses: Losses) -> bool:
        return self.test.passes(self.tested(losses))

    def p_value(self, losses: Losses) -> float:
        return self.test.p_value(self.tested(losses))

    def mean_loss(self, losses: Losses) -> float:
        """The mean of scaled losses, in the loss's own unit; 0 if there are none."""
        if not count_of(losses):
            return 0.0
        mean = losses.mean() if isinstance(losses, np.ndarray) else losses.mean
        return float(self.range.unscaled(mean))

    def upper_bound(self, losses: Losses) -> float:
        """The bound on the risk behind scaled losses, in the loss's own unit."""
        if isinstance(losses, WeightedLosses):
            return float(self.range.unscaled(self._lowest_passing_risk(losses)))
        if isinstance(losses, np.ndarray):
            losses = arrays.contiguous(losses)  # After pickling, the array may be unaligned.
        return float(self.range.unscaled(self.test.upper(losses)))

    def _lowest_passing_risk(self, losses: WeightedLosses) -> float:
        """What the bound sees depends on the risk that is tested, so each must be tried anew."""
        failing, passing, tolerance = 0.0, 1.0, _TOLERANCE
        guesses: list[float] = []
        if len(losses.values) > _MANY_EXAMPLES:
            margin = _LIKELY_MARGIN / math.sqrt(max(mass_of(losses), 1))
            guesses, tolerance = [losses.mean, losses.mean + margin], _TOLERANCE_OF_MANY
        while passing - failing > tolerance:
            guesses = [guess for guess in guesses if failing < guess < passing]
            risk = guesses.pop() if guesses else (failing + passing) / 2
            if self.bound.test(risk, self.delta).passes(self.for_bound(losses.pulled_toward(risk))):
                passing = risk
            else:
                failing = risk
        return passing

    def evidence(self, losses: Losses, *, is_selective: bool = False) -> Evidence:
        """What to record about losses that have passed."""
        risk, bound = self.mean_loss(losses), partial(self._bound_of_passed, losses)
        if not isinstance(losses, WeightedLosses):
            return Evidence(risk, bound, count_of(losses), is_selective)
        effective, total = losses.effective_count, float(losses.shares.sum())
        return Evidence(risk, bound, count_of(losses), is_selective, effective, total)

    def _bound_of_passed(self, losses: Losses) -> float:
        # The losses passed at max_risk, so any excess is only the bound's own upward rounding.
        return min(self.upper_bound(losses), self.max_risk)


def count_of(losses: Losses) -> int:
    if isinstance(losses, WeightedLosses):
        return len(losses.values)
    return losses.count if isinstance(losses, _core.Tally) else len(losses)


def mass_of(losses: Losses) -> int:
    """About how many examples without weights would give a bound as tight as these do."""
    return int(losses.shares.sum()) if isinstance(losses, WeightedLosses) else count_of(losses)


def _check_max_risk(max_risk: Any, within: Range) -> float:
    checked, upper = parameters.number(max_risk, "max_risk", above=within.lower), within.upper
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
