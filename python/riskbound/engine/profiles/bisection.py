"""The search for a black box: a monotone loss or a family that offers nothing but its values.

Bisection is valid only if the sets are nested and the loss is monotone. The plugins merely claim
that, so both are checked between the values of λ that are tried.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from riskbound import _core
from riskbound.contracts import Family, offers
from riskbound.contracts.family import HIGHEST_LEVEL
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.engine import refusals
from riskbound.engine.axis import Axis, lowest_passing
from riskbound.engine.plan import Route
from riskbound.engine.profiles.base import Solution, losses_for_target
from riskbound.engine.target import Losses, Target
from riskbound.errors import InputError, PluginError
from riskbound.scoring.averaging import Weighed, row_weights
from riskbound.scoring.losses import applicable
from riskbound.scoring.ranges import ROUNDING, Range
from riskbound.scoring.sets import sets_along, signed_levels
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Floats, Indices, Mask

_WITNESSED_ELEMENTS = 1 << 21
"""Nesting is checked on the first examples, up to so many elements, as their sets must be kept."""

_WITNESSED_ONE_IN = 4096
"""On a cluster those sets must travel to the client, so at most one element in so many is used."""

_WORTH_DROPPING = 0.9
"""Once fewer than this share of the examples can still change, only those are asked again."""

_ONE = _core.cut_of(1.0)
_HIGHEST = _core.cut_of(HIGHEST_LEVEL)
_DOUBLING = _core.cut_of(2.0) - _ONE
"""How far apart the numbers of a float and of its double are."""


class _Probe(NamedTuple):
    """Some examples' losses at one λ, and the sets of the first few, which are the witnesses."""

    rows: Indices
    losses: Floats
    weights: Floats
    """Empty if there are none."""
    extents: Array
    """The witnesses' sets, flat, and such that a larger set is at least as large in each place."""
    lengths: Indices
    """How much of `extents` each witness has."""

    @staticmethod
    def joined(probes: list["_Probe"]) -> "_Probe":
        return _Probe(*map(np.concatenate, zip(*probes, strict=True)))

    def where(self, keep: Mask) -> "_Probe":
        witnesses = keep[: len(self.lengths)]
        extents = self.extents[np.repeat(witnesses, self.lengths)]
        return self._replace(
            rows=self.rows[keep],
            losses=self.losses[keep],
            extents=extents,
            lengths=self.lengths[witnesses],
        )


def _probe(route: Route, lam: float, witnesses: int, batch: Batch) -> _Probe:
    examples = applicable(route.losses[0], batch)
    sets = sets_along(route.family, batch)(lam)
    positions = examples.take(np.arange(len(batch)))
    rows = batch.row_numbers(positions)
    witnessed = positions[: rows.searchsorted(witnesses)]
    if batch.offsets is None:
        extents = arrays.per_example(batch.schema.task.extents(sets[witnessed]))
        lengths = np.full(len(witnessed), extents.shape[1])
    else:
        items, offsets = ragged.take(batch.offsets, witnessed)
        extents, lengths = sets[items], np.diff(offsets)
    weights = row_weights(route.weighting, batch)
    weights = np.zeros(0) if weights is None else examples.take(weights)
    return _Probe(rows, examples.losses(sets).scaled(), weights, extents.ravel(), lengths)


class _End(NamedTuple):
    """A cut that has been tried."""

    cut: int
    probe: _Probe
    """Of the examples whose loss may still change."""
    losses: Losses
    """Of all the examples."""


class _Settled(NamedTuple):
    """Examples that had the same loss at both ends, and so, if it is monotone, between them."""

    cut: int
    rows: Indices
    losses: Floats


class _Bracket:
    """The last cuts that passed and that failed. λ̂ is between them."""

    def __init__(self, route: Route, dataset: Dataset, target: Target) -> None:
        self.route, self.dataset, self.target = route, dataset, target
        (self.loss,), self.family = route.losses, route.family
        self.axis, self._range = Axis.of(self.loss), Range.of(self.loss)
        self._takes_rows = route.takes_rows_as_they_are(has_units=dataset.units is not None)
        if dataset.is_on_dask:
            elements = min(_WITNESSED_ELEMENTS, dataset.size // _WITNESSED_ONE_IN)
            self.witnesses = elements // dataset.elements_each
        else:
            self.witnesses = max(_WITNESSED_ELEMENTS // dataset.elements_each, 1)
        self.passing: _End | None = None
        self.failing: _End | None = None
        self.settled: list[_Settled] = []
        self.settled_losses = _core.Tally(np.zeros(0))

    def ask(self, dataset: Dataset, cut: int, witnesses: int = 0) -> _Probe:
        work = partial(_probe, self.route, self.axis.lam(cut), witnesses)
        probe: _Probe = dataset.fold(work, _Probe.joined)
        return probe

    def passes(self, cut: int, *, with_all_above: bool = False) -> bool:
        """Try a cut between the ends, and make it one of them.

        `with_all_above` asks for more: that any lower losses would pass too, as those above are.
        """
        probe = self._probe_unsettled(cut)
        losses = self._of_examples(probe)
        if isinstance(losses, _core.Tally):
            losses = losses.merged(self.settled_losses)
        tried = _End(cut, probe, losses)
        if self.passing is not None:
            self._check_order(tried, self.passing)
        if self.failing is not None:
            self._check_order(self.failing, tried)
        tested = self.target.tested(losses)
        if with_all_above and isinstance(tested, _core.Tally):
            has_passed = self.target.test.passes_all_lower(tested)
        else:
            has_passed = self.target.test.passes(tested)
        if has_passed:
            self.passing = tried
        else:
            self.failing = tried
        self._drop_settled()
        return has_passed

    def _of_examples(self, probe: _Probe) -> Losses:
        if self._takes_rows:
            return self.target.for_bound(probe.losses)
        weights = None if self.route.weighting is None else probe.weights
        rows = Weighed(self._range.unscaled(probe.losses), weights)
        return losses_for_target(self.route, 0, self.dataset, probe.rows, rows, self.target)

    def _probe_unsettled(self, cut: int) -> _Probe:
        if not self.settled or self.passing is None:
            return self.ask(self.dataset, cut, self.witnesses)
        unsettled = self.passing.probe
        if not len(unsettled.rows):
            return unsettled
        return self.ask(self.dataset.with_rows(unsettled.rows), cut, self.witnesses)

    def _drop_settled(self) -> None:
        passing, failing = self.passing, self.failing
        # A bound that depends on order needs every example in its place, and a unit all its rows.
        needs_all = self.target.bound.ordered or not self._takes_rows
        if passing is None or failing is None or needs_all:
            return
        may_change = passing.probe.losses != failing.probe.losses
        if np.count_nonzero(may_change) >= _WORTH_DROPPING * len(may_change):
            return
        rows, losses = passing.probe.rows[~may_change], passing.probe.losses[~may_change]
        self.settled.append(_Settled(passing.cut, rows, losses))
        self.settled_losses = self.settled_losses.merged(_core.Tally(losses))
        self.passing = passing._replace(probe=passing.probe.where(may_change))
        self.failing = failing._replace(probe=failing.probe.where(may_change))

    def _check_order(self, riskier: _End, safer: _End) -> None:
        """Toward the safe end no loss may grow, and as λ grows no set may shrink."""
        smaller, larger = (safer, riskier) if self.axis.rises else (riskier, safer)
        small, large = smaller.probe, larger.probe
        if not np.array_equal(small.rows, large.rows):
            raise PluginError(f"applies of {self.loss} gave different answers for the same labels")
        span = f"from λ = {self.axis.lam(smaller.cut)!r} to λ = {self.axis.lam(larger.cut)!r}"
        has_shrunk = small.extents > large.extents
        if has_shrunk.any():
            witness = ragged.row_of(ragged.offsets_of(small.lengths), int(has_shrunk.argmax()))
            raise PluginError(
                f"the sets of {self.family} are not nested: this one shrinks {span}",
                small.rows[witness],
            )
        has_grown = safer.probe.losses > riskier.probe.losses + ROUNDING
        if has_grown.any():
            first = has_grown.argmax()
            before, after = (self._range.unscaled(each.losses[first]) for each in (small, large))
            raise PluginError(
                f"{self.loss} is not monotone with {self.family}: it goes from {before:g} to "
                f"{after:g} {span}. {refusals.other_directions(self.loss)}",
                small.rows[first],
            )

    def solution(self) -> Solution:
        """The passing end, once the settled examples have shown that they did stay as they were."""
        if self.passing is None:
            assert self.failing is not None
            return Solution(None, self.failing.losses)
        if self.settled:
            self._check_settled(self.passing.cut)
        return Solution(self.axis.lam(self.passing.cut), self.passing.losses)

    def _check_settled(self, cut: int) -> None:
        everyone = self.ask(self.dataset, cut)
        for settled in self.settled:
            positions = everyone.rows.searchsorted(settled.rows).clip(max=len(everyone.rows) - 1)
            has_changed = abs(everyone.losses[positions] - settled.losses) > ROUNDING
            if has_changed.any():
                raise PluginError(
                    f"{self.loss} is not monotone with {self.family}: it differs between "
                    f"λ = {self.axis.lam(cut)!r} and λ = {self.axis.lam(settled.cut)!r}, but has "
                    "the second's value again on the far side of the first",
                    settled.rows[has_changed.argmax()],
                )


def bisect_lam(route: Route, dataset: Dataset, target: Target, grid: Floats | None) -> Solution:
    """λ̂ on a grid, or else to the last bit of a float."""
    bracket = _Bracket(route, dataset, target)
    axis = bracket.axis
    if grid is not None:
        lowest_passing(axis.cuts(grid), bracket.passes, may_bisect=target.bound.monotone)
        return bracket.solution()
    # A rising loss's cuts are one below the numbers of the floats that they mirror.
    shift = 1 if axis.rises else 0
    failing, passing = axis.bottom - 1, axis.top + 1
    while failing + 1 < passing:
        cut = _next_to_try(failing + shift, passing + shift) - shift
        if bracket.passes(cut, with_all_above=True):
            passing = cut
        else:
            failing = cut
    if bracket.failing is not None and target.passes(bracket.failing.losses):
        raise InputError(
            f"the {target.bound.name} bound is not monotone where losses vary as little as these, "
            "and a black-box plugin's steps cannot be swept; pass lambdas=, or use another bound"
        )
    solution = bracket.solution()
    if solution.lam is None or not axis.rises:
        return solution
    return solution._replace(lam=_in_levels_type(bracket, passing))


def _in_levels_type(bracket: _Bracket, cut: int) -> float:
    """A rising loss's λ̂ as the scan gives it: rounded to the levels' type, if no loss changes."""
    axis, dataset = bracket.axis, bracket.dataset
    rounded = axis.lam(cut, dataset.fold(partial(_precision, bracket.family), _widest))
    before, after = (bracket.ask(dataset, each).losses for each in (cut, axis.cut(rounded)))
    return rounded if np.array_equal(before, after) else axis.lam(cut)


def _precision(family: Family, batch: Batch) -> int:
    """The bytes of a level; of an output, if the family has no levels."""
    batch = batch if batch.origin is None else batch.origin.batch
    values = signed_levels(family, batch) if offers(family, "levels") else batch.outputs
    return arrays.to_floats(values[:0], "levels").itemsize


def _widest(precisions: list[int]) -> int:
    return max(precisions)


def _next_to_try(low: int, high: int) -> int:
    """The number of a float between these two.

    Plain bisection would spend its first ten calls on magnitudes such as 1e-150, where no example
    settles. So this tries 0 and ±1, and then moves away from 1 by ever larger factors.
    """
    if low < 0 < high:
        return 0
    if high <= 0:
        return -_next_to_try(-high, -low)
    if low < _ONE < high:
        return _ONE
    if high > _HIGHEST:
        return min(low + max(low - _ONE, _DOUBLING), high - 1)
    step_down = max(_ONE - high, _DOUBLING)
    if low == 0 and step_down < high:
        return high - step_down
    return (low + high) // 2
