"""The black-box route: bisection on λ for plugins that offer only `predict` or `__call__`."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from riskbound import _core, arrays
from riskbound.arrays import Array, Floats, Indices, Mask
from riskbound.calibration.axis import Axis, Found, lowest_passing
from riskbound.calibration.goal import Goal, Losses, arranged
from riskbound.contracts import Family, Loss
from riskbound.data.examples import Examples, unchanged
from riskbound.data.pieces import Piece, numbered
from riskbound.errors import InputError, PluginError
from riskbound.scoring import ROUNDING, Counted, scaled, sets_of

_WITNESSED = 1 << 21
"""Nesting is checked on the first examples, up to this many elements; monotonicity on all."""
_ONE, _DOUBLING = _core.key(1.0), 1 << 52


class Probe(NamedTuple):
    """Some examples' losses at one λ, and the sets of the first of them."""

    rows: Indices
    losses: Floats
    extents: Array
    """Flat, and such that a larger set is at least as large in each element."""
    lengths: Indices

    @staticmethod
    def join(probes: list["Probe"]) -> "Probe":
        return Probe(*map(np.concatenate, zip(*probes, strict=True)))

    def where(self, keep: Mask) -> "Probe":
        witnessed = keep[: len(self.lengths)]
        extents = self.extents[np.repeat(witnessed, self.lengths)]
        return Probe(self.rows[keep], self.losses[keep], extents, self.lengths[witnessed])


def _probe(loss: Loss, family: Family, lam: float, witnesses: int, piece: Piece) -> Probe:
    batch = piece.batch(family)
    counted = Counted.of(loss, batch)
    sets = numbered(batch.rows, sets_of, family, batch.outputs, lam, piece.reader.layout.task)
    losses = scaled(*numbered(batch.rows, counted.score, sets), loss.upper)
    positions = counted.take(np.arange(len(sets)))
    rows = piece.numbers(positions if batch.rows is None else batch.rows[positions])
    shown = sets[positions[: rows.searchsorted(witnesses)]]
    extents = arrays.per_example(shown if shown.dtype == np.bool_ else shown * [-1.0, 1.0])
    return Probe(rows, losses, extents.ravel(), np.full(len(shown), extents.shape[1]))


class _Bracket:
    """The last λ that passed and failed. An example with one loss at both is asked no more."""

    def __init__(
        self, examples: Examples, loss: Loss, family: Family, goal: Goal, seed: int | None
    ):
        self.examples, self.loss, self.family = examples, loss, family
        self.goal, self.seed = goal, seed
        self.axis = Axis(loss.direction == "rises")
        # From a cluster, the sets would have to travel.
        budget = min(_WITNESSED, examples.size // 4096) if examples.on_dask else _WITNESSED
        self.witnesses = max(budget // examples.width, 0 if examples.on_dask else 1)
        self.ends: dict[bool, tuple[int, Probe]] = {}
        self.losses: dict[bool, Losses] = {}
        self.settled = _core.Tally(np.zeros(0))
        self.dropped: list[tuple[int, Probe]] = []

    def ask(self, examples: Examples, cut: int, witnesses: int) -> Probe:
        work = partial(_probe, self.loss, self.family, self.axis.lam(cut), witnesses)
        return examples.fold(work, Probe.join, unchanged)

    def passes(self, cut: int, *, clearing: bool = False) -> bool:
        """Try a cut between the ends, and make it one of them."""
        examples = self.examples
        if self.dropped:
            examples = examples.subset(self.ends[True][1].rows)
        probe = self.ask(examples, cut, self.witnesses) if examples.count else self.ends[True][1]
        for passed, end in self.ends.items():
            self.check_order(*((cut, probe), end) if passed else (end, (cut, probe)))
        losses = arranged(probe.losses, self.goal.bound, self.seed)
        test = self.goal.test
        if isinstance(losses, _core.Tally):
            losses = losses.merged(self.settled)
            passed = test.passes_all_lower(losses) if clearing else test.passes(losses)
        else:
            passed = test.passes(losses)
        self.ends[passed], self.losses[passed] = (cut, probe), losses
        if len(self.ends) == 2 and not self.goal.bound.ordered:
            self.drop_settled()
        return passed

    def drop_settled(self) -> None:
        (high, passing), (low, failing) = self.ends[True], self.ends[False]
        unsettled = passing.losses != failing.losses
        if np.count_nonzero(unsettled) < 0.9 * len(unsettled):
            settled = passing._replace(lengths=passing.lengths[:0], extents=passing.extents[:0])
            self.dropped.append((high, settled.where(~unsettled)))
            self.settled = self.settled.merged(_core.Tally(self.dropped[-1][1].losses))
            self.ends = {
                True: (high, passing.where(unsettled)),
                False: (low, failing.where(unsettled)),
            }

    def check_order(self, lower: tuple[int, Probe], higher: tuple[int, Probe]) -> None:
        """Toward the safe end, no loss may grow, and the sets must be nested."""
        (small_lam, small), (large_lam, large) = sorted(
            [(self.axis.lam(cut), probe) for cut, probe in (lower, higher)], key=lambda end: end[0]
        )
        if not np.array_equal(small.rows, large.rows):
            raise PluginError(f"applies of {self.loss} gave different answers for the same labels")
        between = f"from λ = {small_lam!r} to λ = {large_lam!r}"
        if (shrunk := small.extents > large.extents).any():
            row = small.rows[small.lengths.cumsum().searchsorted(shrunk.argmax(), side="right")]
            raise PluginError(
                f"the sets of {self.family} are not nested: this one shrinks {between}", row
            )
        if (grown := higher[1].losses > lower[1].losses + ROUNDING).any():
            first = grown.argmax()
            before, after = (probe.losses[first] * self.goal.scale for probe in (small, large))
            raise PluginError(
                f"{self.loss} is not monotone with {self.family}: it goes from {before:g} to "
                f"{after:g} {between}, but is declared as one that {self.loss.direction}. If it is "
                "not meant to be monotone, set direction = 'neither' to use Learn-then-Test",
                small.rows[first],
            )

    def found(self, cut: int | None) -> Found:
        """The result, after asking the dropped examples whether they did stay as they were."""
        if cut is None:
            return Found(None, self.losses[False])
        if self.dropped:
            everyone = self.ask(self.examples, cut, 0)
            for high, assumed in self.dropped:
                now = everyone.losses[
                    everyone.rows.searchsorted(assumed.rows).clip(max=len(everyone.rows) - 1)
                ]
                if (changed := abs(now - assumed.losses) > ROUNDING).any():
                    raise PluginError(
                        f"{self.loss} is not monotone with {self.family}: it differs between "
                        f"λ = {self.axis.lam(cut)!r} and λ = {self.axis.lam(high)!r}, but has the "
                        "second's value again on the far side of the first",
                        assumed.rows[changed.argmax()],
                    )
        return Found(self.axis.lam(cut), self.losses[True])


def find(
    examples: Examples,
    loss: Loss,
    family: Family,
    goal: Goal,
    grid: Floats | None,
    seed: int | None,
) -> Found:
    """λ̂ on a grid, or else to the last bit of a float."""
    bracket = _Bracket(examples, loss, family, goal, seed)
    axis = bracket.axis
    if grid is not None:
        return bracket.found(lowest_passing(axis.cuts(grid), goal, bracket.passes))
    failing, passing = axis.bottom - 1, axis.top + 1
    while failing + 1 < passing:
        cut = _between(failing + axis.rises, passing + axis.rises) - axis.rises
        failing, passing = (failing, cut) if bracket.passes(cut, clearing=True) else (cut, passing)
    if False in bracket.losses and goal.test.passes(bracket.losses[False]):
        raise InputError(
            f"the {goal.bound.name} bound is not monotone where losses vary as little as these, "
            "and a black-box plugin's steps cannot be swept; pass lambdas=, or use another bound"
        )
    if passing > axis.top:
        return bracket.found(None)
    found = bracket.found(passing)
    if not axis.rises or examples.is_list:
        return found
    # As in the scan: the last float of the outputs' type, provided that its sets are the same.
    rounded = axis.cut(axis.lam(passing, _precision(examples)))
    same = bracket.ask(examples, rounded, 0).losses == bracket.ask(examples, passing, 0).losses
    return found._replace(lam=axis.lam(rounded)) if same.all() else found


def _precision(examples: Examples) -> int:
    return arrays.to_floats(np.empty(0, examples.outputs.data.dtype), "outputs").itemsize


def _between(low: int, high: int) -> int:
    """The next key to try. Everyday magnitudes come first: few examples settle on the others."""
    if low < 0 < high:
        return 0
    if high <= 0:
        return -_between(-high, -low)
    if low < _ONE < high:
        return _ONE
    if high > _core.key(math.inf):
        return min(low + max(low - _ONE, _DOUBLING), high - 1)
    if low == 0 and (step := max(_ONE - high, _DOUBLING)) < high:
        return high - step
    return (low + high) // 2
