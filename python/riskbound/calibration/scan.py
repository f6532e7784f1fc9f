"""The scan route: choosing windows until one holds λ̂. A wrong guess costs a pass, no more."""

import bisect
from functools import partial

from riskbound import _core
from riskbound.arrays import Floats
from riskbound.calibration import sources
from riskbound.calibration.axis import Axis, Found, lowest_passing
from riskbound.calibration.goal import Goal, Losses, shuffle
from riskbound.calibration.sources import Request, Source
from riskbound.errors import InputError


def find(source: Source, axis: Axis, goal: Goal, grid: Floats | None, seed: int | None) -> Found:
    """λ̂, exactly or on a grid."""
    if grid is not None and not goal.bound.monotone:
        return _sweep(source, axis, goal, axis.cuts(grid), seed)
    (answer,) = _finished(_core.Search.exact(goal.test, _scope(source, axis)), source).answers
    cut = answer.cut
    if grid is None:
        return _found(answer, axis)
    cuts = axis.cuts(grid)
    index = len(cuts) if cut is None else bisect.bisect_left(cuts, cut)
    nearest = cuts[min(index, len(cuts) - 1)]
    losses = source.window(Request(nearest, nearest), partial(_tally_at, nearest))
    return Found(axis.lam(nearest) if index < len(cuts) else None, losses)


def _tally_at(cut: int, window: _core.Window) -> _core.Tally:
    return window.tally_at(cut)


def _scope(source: Source, axis: Axis) -> _core.Scope:
    return _core.Scope(
        bottom=axis.bottom,
        top=axis.top,
        examples=source.count,
        elements=source.size,
        cheap_samples=source.free,
        max_bytes=sources.WINDOW_BYTES,
    )


def _finished(search: _core.Search, source: Source) -> _core.Search:
    while (request := search.request) is not None:
        try:
            search = source.window(request, search.after)
        except InputError:
            if not request.is_sample:
                raise
            search = search.without_sample()
    return search


def _found(answer: _core.Answer, axis: Axis) -> Found:
    lam = None if answer.cut is None else axis.lam(answer.cut, answer.precision)
    return Found(lam, answer.losses)


def _sweep(source: Source, axis: Axis, goal: Goal, cuts: list[int], seed: int | None) -> Found:
    """Go down a grid from the safe end. Steps below where it must stop are not kept."""
    floor = _finished(_core.Search.for_floor(goal.test, _scope(source, axis)), source).floor
    start = max(bisect.bisect_right(cuts, floor) - 1, 0)
    while True:
        then = partial(_sweep_window, goal, cuts[start:], seed)
        cut, losses = source.window(Request(cuts[start], cuts[-1], every_example=True), then)
        if not start or cut != cuts[start]:
            return Found(None if cut is None else axis.lam(cut), losses)
        start = 0


def _sweep_window(
    goal: Goal, cuts: list[int], seed: int | None, window: _core.Window
) -> tuple[int | None, Losses]:
    stairs = window.stairs(shuffle(window.examples_apart, seed))
    cut = lowest_passing(cuts, goal, partial(stairs.passes, goal.test))
    losses = stairs.losses_at(cuts[-1] if cut is None else cut)
    return cut, losses if goal.bound.ordered else _core.Tally(losses)


def find_in_groups(source: Source, axis: Axis, goal: Goal, groups: int) -> list[Found]:
    """Each group's exact λ̂, from one pass in most cases."""
    search = _finished(_core.Search.in_groups(goal.test, _scope(source, axis), groups), source)
    return [_found(answer, axis) for answer in search.answers]
