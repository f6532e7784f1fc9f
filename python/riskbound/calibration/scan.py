"""The scan route: choosing windows until one holds λ̂. A wrong guess costs a pass, no more."""

import bisect
from functools import partial
from typing import Any

from riskbound import _core
from riskbound.arrays import Floats
from riskbound.bounds import Gaffke
from riskbound.calibration.axis import Axis, Found, lowest_passing
from riskbound.calibration.goal import Goal, Losses, shuffle
from riskbound.calibration.sources import Request, Source
from riskbound.errors import InputError

_SMALL = 1 << 19
"""Up to this many elements, keeping every step is quicker than guessing a window."""
_STRIDE = 32
_FEWEST_SAMPLED = 24
_ERRORS = (3.5, 14.0)
"""The standard errors that the first guess allows for, and the second."""


def find(source: Source, axis: Axis, goal: Goal, grid: Floats | None, seed: int | None) -> Found:
    """λ̂, exactly or on a grid."""
    if grid is not None and not goal.bound.monotone:
        return _sweep(source, axis, goal, axis.cuts(grid), seed)
    cut, found = _find_exactly(source, axis, goal.test)
    if grid is None:
        return found
    cuts = axis.cuts(grid)
    index = len(cuts) if cut is None else bisect.bisect_left(cuts, cut)
    nearest = cuts[min(index, len(cuts) - 1)]
    losses = source.window(Request(nearest, nearest), partial(_tally_at, nearest))
    return Found(axis.lam(nearest) if index < len(cuts) else None, losses)


def _tally_at(cut: int, window: _core.Window) -> _core.Tally:
    return window.tally_at(cut)


def _search(test: _core.Test, cleared: bool, window: _core.Window) -> tuple[Any, ...]:
    return *window.search(test, cleared), window.precision


def _find_exactly(source: Source, axis: Axis, test: _core.Test) -> tuple[int | None, Found]:
    # All cuts above `cleared` pass. The answer is above `floor`, or, where the bound is not
    # monotone, at least the part above `floor` must be swept first.
    floor, cleared = axis.bottom, axis.top
    errors, hint = iter(_ERRORS), None
    while True:
        lo, hi = hint or guess(source, axis, test, next(errors, None))
        lo, hi = max(lo, floor), min(hi, cleared)
        if lo >= hi:
            lo, hi = floor, cleared
        then = partial(_search, test, hi == cleared)
        outcome, low, high, losses, precision = source.window(Request(lo, hi), then)
        hint = (low, high) if outcome == "inside" else None
        if outcome == "found" or (outcome == "below" and lo == axis.bottom):
            return low, Found(axis.lam(low, precision), losses)
        if outcome == "above" and hi == axis.top:
            return None, Found(None, losses)
        if outcome == "above":
            floor = hi
        elif outcome == "below":
            floor, cleared = floor if floor < lo else axis.bottom, lo
        else:
            floor, cleared, errors = lo, hi, iter(())


def guess(
    source: Source, axis: Axis, test: _core.Test, errors: float | None, stride: int = 1
) -> tuple[int, int]:
    """A window that probably holds λ̂, from a sample of one example in `stride` or fewer."""
    everything = axis.bottom, axis.top
    if errors is None or source.size // stride <= _SMALL:
        return everything
    # Where there are too few examples to leave out many, parts of each are left out too.
    step = min(_STRIDE, 1 << max(source.count // stride // _FEWEST_SAMPLED, 1).bit_length() - 1)
    if step < 4 and not source.free:
        return everything
    stride, thin = stride * step, _STRIDE // step
    lo, hi = everything if thin > 1 else guess(source, axis, test, errors + 1.5, stride)
    then = partial(_guess, test, stride, errors, thin > 1)
    try:
        low, high = source.window(Request(lo, hi, stride, thin), then)
    except InputError:
        return axis.top - 1, axis.top  # The full pass will name the first bad example.
    return lo if low is None else low, hi if high is None else high


def _guess(
    test: _core.Test, stride: int, errors: float, thinned: bool, window: _core.Window
) -> tuple[int | None, int | None]:
    return window.guess(test, stride, errors, errors * 0.002 * thinned)


def _generous_floor(source: Source, axis: Axis, goal: Goal, factor: float) -> int:
    """A cut at which the risk is probably over `factor` times the target."""
    max_risk = factor * goal.max_risk / goal.scale
    if max_risk >= 0.9:
        return axis.bottom
    return guess(source, axis, Gaffke().test(max_risk, 0.5), _ERRORS[0])[0]


def _sweep(source: Source, axis: Axis, goal: Goal, cuts: list[int], seed: int | None) -> Found:
    """Go down a grid from the safe end. Steps below where it must stop are not kept."""
    floor = _generous_floor(source, axis, goal, 1.1)
    start = max(bisect.bisect_right(cuts, floor) - 1, 0)
    while True:
        then = partial(_sweep_window, goal, cuts[start:], seed)
        cut, losses = source.window(Request.for_all_rows(cuts[start], cuts[-1]), then)
        if not start or cut != cuts[start]:
            return Found(None if cut is None else axis.lam(cut), losses)
        start = 0


def _sweep_window(
    goal: Goal, cuts: list[int], seed: int | None, window: _core.Window
) -> tuple[int | None, Losses]:
    stairs = window.stairs(shuffle(window.open_rows, seed))
    cut = lowest_passing(cuts, goal, partial(stairs.passes, goal.test))
    losses = stairs.losses_at(cuts[-1] if cut is None else cut)
    return cut, losses if goal.bound.ordered else _core.Tally(losses)


def find_in_groups(source: Source, axis: Axis, goal: Goal, groups: int) -> list[Found]:
    """Each group's exact λ̂, from one pass in most cases."""
    floor = _generous_floor(source, axis, goal, 3.0)
    while True:
        then = partial(_search_groups, goal.test, groups)
        verdicts, precision = source.window(Request.for_all_rows(floor, axis.top), then)
        if floor == axis.bottom or all(verdict[0] != "below" for verdict in verdicts):
            return [
                Found(None if outcome == "above" else axis.lam(cut, precision), losses)
                for outcome, cut, _, losses in verdicts
            ]
        floor = axis.bottom


def _search_groups(test: _core.Test, groups: int, window: _core.Window) -> tuple[list[Any], int]:
    return window.search_groups(test, groups), window.precision
