"""The sweep from the empty set: every level in turn, up to the first that fails.

It errs only if the lowest unsafe λ passes, so it needs no split, seed or grid. src/sweep/ does the
testing, and these profiles feed it paths.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from riskbound import _core
from riskbound.engine.axis import first_passing
from riskbound.engine.plan import Route
from riskbound.engine.profiles.base import LossesAt, Profile, Solution
from riskbound.engine.profiles.calls import CallProfile
from riskbound.engine.profiles.making_paths import Span, paths_of
from riskbound.engine.profiles.paths import Paths, tested_paths
from riskbound.engine.target import Target, count_of
from riskbound.errors import InputError
from riskbound.scoring.averaging import Weighed, of_examples
from riskbound.support import ragged
from riskbound.support.arrays import Floats, Indices

_SAMPLED_ELEMENTS = 1 << 17
"""A sample of this size shows roughly where the sweep will end, in about a millisecond."""

_FEWEST_SAMPLED_EXAMPLES = 32
"""Of fewer examples than this, however large, the mean loss says too little."""

_WORTH_A_GUESS = 4
"""Data that are not so many times as large as the sample are swept in one go."""

_CANDIDATE_GUESSES = 256
"""The guess is among so many levels, whose ranks are a few percent apart."""

_GUESS_DELTA = 0.02
"""About the chance that the sweep goes on past the guess, which costs one more pass."""

MOST_POINTS = 1 << 23
"""The points in one pass, unless there are more examples. Each takes 16 bytes."""

_AVERAGING_COST = 8
"""With units, weights or a tail, a point takes up to so many times that while it is converted."""


class _Outcome(NamedTuple):
    """`_core.Swept`, in a form that can come back from a cluster."""

    starts_safe: bool
    last_passed: float | None
    first_failed: float | None
    losses: _core.Tally


def _sweep(route: Route, target: Target, repeats: Indices | None, parts: list[Paths]) -> _Outcome:
    swept = _core.sweep_paths(tested_paths(route, target, parts, repeats), target.test)
    return _Outcome(swept.starts_safe, swept.last_passed, swept.first_failed, swept.losses)


def _solution(
    profile: Profile, route: Route, target: Target, outcomes: Iterable[_Outcome]
) -> Solution:
    """λ̂, from the outcomes of consecutive spans. Those after a failure are not asked for."""
    lam, last = None, None
    for last in outcomes:
        if last.last_passed is not None:
            lam = last.last_passed
        if last.first_failed is not None or not last.starts_safe:
            break
    assert last is not None, "there is always one span"
    if lam is None:
        # No level has passed, so only the empty set is left, if some λ gives that.
        if not last.starts_safe or last.first_failed == -math.inf:
            return Solution(None, profile.losses_at(-math.inf, target))
        lam = -math.inf
        if last.first_failed is not None:
            lam = math.nextafter(last.first_failed, -math.inf)
    is_weighted = route.weighting is not None
    return Solution(lam, profile.losses_at(lam, target) if is_weighted else last.losses)


class LazyPaths(CallProfile):
    """Paths that are made afresh for one span of levels at a time, so that few are in memory."""

    def search(self, target: Target, grid: Floats | None) -> Solution:
        return _solution(self, self.route, target, self._outcomes(target))

    def _outcomes(self, target: Target) -> Iterator[_Outcome]:
        units = self.dataset.units
        repeats = None if units is None else units.times_chosen()
        sweep = partial(_sweep, self.route, target, repeats)
        for start, end in pairwise([None, *self._span_ends(target), None]):
            span = Span(start) if end is None else Span(start, end)
            yield self.dataset.collect(partial(paths_of, self.route, span), sweep)

    def _span_ends(self, target: Target) -> list[float]:
        """Where to cut the levels: at a guess at λ̂, and often enough for each span to fit."""
        dataset = self.dataset
        stride = min(
            dataset.size // _SAMPLED_ELEMENTS, dataset.examples // _FEWEST_SAMPLED_EXAMPLES
        )
        is_plain = self.route.takes_rows_as_they_are(has_units=dataset.units is not None)
        most_points = MOST_POINTS if is_plain else MOST_POINTS // _AVERAGING_COST
        spans = math.ceil(dataset.size / max(most_points, dataset.count))
        if stride < _WORTH_A_GUESS and spans < 2:
            return []
        sample = CallProfile(self.route, dataset.sample_of_examples(_power_of_two_up_to(stride)))
        try:
            levels = sample.sample_levels()
            ends = [_guess(sample, levels, target)] if len(levels) else []
        except InputError:
            return []  # A full pass will fail too, and will name the first bad example.
        ends += levels[:: max(len(levels) // spans, 1)][1:].tolist()
        return sorted({end for end in ends if math.isfinite(end)})

    def split_by_group(self, count: int) -> Iterator[Profile]:
        return (LazyPaths(self.route, group) for group in self.dataset.split_by_group(count))


def _power_of_two_up_to(number: int) -> int:
    return 1 << (max(number, 1).bit_length() - 1)


def _guess(sample: CallProfile, levels: Floats, target: Target) -> float:
    """A level at which the sample's risk is clearly too high. It bears only on the speed."""
    lams = levels[np.geomspace(1, len(levels), _CANDIDATE_GUESSES).astype(np.int64) - 1]

    def is_too_risky(index: int) -> bool:
        losses = target.tested(sample.losses_at(float(lams[index]), target))
        assert isinstance(losses, _core.Tally)
        if not count_of(losses):
            return False
        # The mean is above a limit if that of the mirrored losses is below the mirrored limit.
        values, counts = losses.arrays()
        mirrored = _core.Tally.of_counts((1 - values).tolist(), counts.tolist())
        return _core.Test("clt", 1 - target.scaled_max_risk, _GUESS_DELTA).passes(mirrored)

    return float(lams[first_passing(-1, len(lams) - 1, is_too_risky)])


class StoredPaths(Profile):
    """Whole paths, kept from batches that are gone."""

    def __init__(self, route: Route, parts: Sequence[Paths]) -> None:
        self._route, self._parts = route, list(parts)

    def search(self, target: Target, grid: Floats | None) -> Solution:
        outcome = _sweep(self._route, target, None, self._parts)
        return _solution(self, self._route, target, [outcome])

    def along(self, lams: Floats, targets: Sequence[Target]) -> Iterator[LossesAt]:
        route, paths, (target,) = self._route, Paths.joined(self._parts), targets
        for lam in lams.tolist():
            rows = Weighed(paths.losses_at(lam), paths.weights)
            examples = of_examples(rows, paths.units, route.tail_levels[0], route.weighting)
            losses = target.counted(examples, route.weighting)
            yield LossesAt(lam, [losses], count_of(losses))

    def misses_at_safe_end(self, target: Target) -> bool:
        return False  # The safe end is the empty set, which any model can give.

    def split_by_group(self, count: int) -> Iterator[Profile]:
        whole = Paths.joined(self._parts)
        assert whole.groups is not None
        for rows in ragged.rows_of_each_code(whole.groups, count):
            yield StoredPaths(self._route, [whole.take(rows)])
