"""Profiles of steps, which the core scans. src/scan/ owns the search; this feeds it windows."""

import bisect
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

from riskbound import _core
from riskbound.data.dataset import CHUNK, Dataset
from riskbound.data.running import merge_all, unchanged
from riskbound.engine.axis import Axis, lowest_passing
from riskbound.engine.plan import Route
from riskbound.engine.profiles.base import LossesAt, Profile, Solution
from riskbound.engine.profiles.blocks import Block
from riskbound.engine.profiles.making_steps import compact_steps, gather_steps, reads_in_place
from riskbound.engine.randomness import shuffled_order
from riskbound.engine.target import Losses, Target, count_of
from riskbound.errors import InputError
from riskbound.scoring.ranges import ROUNDING
from riskbound.support.arrays import Floats

T = TypeVar("T")

WINDOW_BYTES = 1 << 28
"""A window that would hold more steps than this is narrowed by a further pass instead."""

_LONGEST_CALL = 1 << 27
"""The elements in one call to the core: few enough that Ctrl-C is answered in time."""


def scope_of(axis: Axis, examples: int, elements: int, *, cheap_samples: bool) -> _core.Scope:
    """What a search is told about the data."""
    return _core.Scope(
        bottom=axis.bottom,
        top=axis.top,
        examples=examples,
        elements=elements,
        cheap_samples=cheap_samples,
        max_bytes=WINDOW_BYTES,
    )


class StepProfile(Profile):
    """One monotone loss, as a staircase for each example."""

    def __init__(self, axis: Axis, *, examples: int, elements: int, cheap_samples: bool) -> None:
        self.axis = axis
        self._scope = scope_of(axis, examples, elements, cheap_samples=cheap_samples)

    @abstractmethod
    def gather(self, request: _core.Request, finish: Callable[[_core.Window], T]) -> T:
        """Make one pass for a window, and call `finish` on it where it is, as it may be large."""

    def _finished(self, search: _core.Search) -> _core.Search:
        """Give a search the windows that it asks for, until it needs no more."""
        while (request := search.request) is not None:
            try:
                search = self.gather(request, search.after)
            except InputError:
                if not request.is_sample:
                    raise
                # A full pass will fail too, and will name the first bad example of all.
                search = search.without_sample()
        return search

    def _solution(self, answer: _core.Answer) -> Solution:
        lam = None if answer.cut is None else self.axis.lam(answer.cut, answer.precision)
        return Solution(lam, answer.losses)

    def search(self, target: Target, grid: Floats | None) -> Solution:
        if grid is not None and not target.bound.monotone:
            return self._sweep(target, self.axis.cuts(grid))
        (answer,) = self._finished(_core.Search.exact(target.test, self._scope)).answers
        if grid is None:
            return self._solution(answer)
        # Under a monotone bound, exactly the cuts from the exact answer up pass.
        cuts = self.axis.cuts(grid)
        index = len(cuts) if answer.cut is None else bisect.bisect_left(cuts, answer.cut)
        if index == len(cuts):
            return Solution(None, self.losses_at(self.axis.lam(cuts[-1]), target))
        lam = self.axis.lam(cuts[index])
        return Solution(lam, self.losses_at(lam, target))

    def search_parts(
        self, target: Target, grid: Floats | None, groups: int | None
    ) -> Iterable[Solution]:
        if groups is None or grid is not None:
            return super().search_parts(target, grid, groups)
        search = self._finished(_core.Search.in_groups(target.test, self._scope, groups))
        return map(self._solution, search.answers)

    def _sweep(self, target: Target, cuts: list[int]) -> Solution:
        """Go down a grid from the safe end. Steps below where it will surely stop are not kept."""
        end = self._finished(_core.Search.for_sweep_end(target.test, self._scope)).sweep_end
        likely = cuts[max(bisect.bisect_right(cuts, end) - 1, 0) :]
        solution = self._sweep_window(target, likely)
        has_run_out = solution.lam == self.axis.lam(likely[0]) and len(likely) < len(cuts)
        return self._sweep_window(target, cuts) if has_run_out else solution

    def _sweep_window(self, target: Target, cuts: list[int]) -> Solution:
        request = _core.Request(cuts[0], cuts[-1], every_example=True)
        return self.gather(request, partial(_sweep_stairs, self.axis, target, cuts))

    def along(self, lams: Floats, targets: Sequence[Target]) -> Iterator[LossesAt]:
        (target,), cuts = targets, [self.axis.cut(lam) for lam in lams.tolist()]
        if not cuts:
            return
        # A bet needs the examples apart.
        request = _core.Request(min(cuts), max(cuts), every_example=target.bound.ordered)
        window = self.gather(request, unchanged)
        in_turn: Iterable[Losses]
        if target.bound.ordered:
            in_turn = map(_stairs(window, target).losses_at, cuts)
        else:
            in_turn = _tallies_at(window, cuts)
        for lam, losses in zip(lams.tolist(), in_turn, strict=True):
            yield LossesAt(lam, [losses], count_of(losses))

    def misses_at_safe_end(self, target: Target) -> bool:
        # A loss of 0 is exact in fixed point only where it is the smallest.
        rounding = ROUNDING * target.range.scale if target.range.lower else 0.0
        return target.mean_loss(self.losses_at(self.axis.safe_lam, target)) > rounding

    def sample_cuts(self, count: int) -> list[int]:
        """The cuts of about so many of the steps, in ascending order."""
        request = _core.Request(self.axis.bottom, self.axis.top, every_example=True)
        return self.gather(request, unchanged).sample_cuts(count)


def _tallies_at(window: _core.Window, cuts: list[int]) -> Iterator[_core.Tally]:
    if len(cuts) == 1:
        yield window.tally_at(cuts[0])
        return
    at_a_time = _core.Tallies.MOST_CUTS
    for start in range(0, len(cuts), at_a_time):
        some = cuts[start : start + at_a_time]
        yield from map(window.tallies(some).at, some)


def _stairs(window: _core.Window, target: Target) -> _core.Stairs:
    return window.stairs(shuffled_order(window.examples_apart, target.seed))


def _losses_at(stairs: _core.Stairs, cut: int, target: Target) -> Losses:
    losses = stairs.losses_at(cut)
    return losses if target.bound.ordered else _core.Tally(losses)


def _sweep_stairs(axis: Axis, target: Target, cuts: list[int], window: _core.Window) -> Solution:
    stairs = _stairs(window, target)
    cut = lowest_passing(cuts, partial(stairs.passes, target.test), may_bisect=False)
    if cut is None:
        return Solution(None, _losses_at(stairs, cuts[-1], target))
    return Solution(axis.lam(cut), _losses_at(stairs, cut, target))


def chunk_size(routes: Sequence[Route], dataset: Dataset) -> int:
    """The elements to work on at a time: many if the core reads them in place, on its threads."""
    first = dataset.probe()
    is_in_place = first is not None and all(reads_in_place(route, first) for route in routes)
    return _LONGEST_CALL if is_in_place else CHUNK


class LazySteps(StepProfile):
    """Steps that are made afresh from the data on each pass, so that few are ever in memory."""

    def __init__(self, route: Route, dataset: Dataset) -> None:
        self.route, self.dataset = route, dataset
        self._chunk = chunk_size([route], dataset)
        self._is_in_place = self._chunk > CHUNK
        super().__init__(
            Axis.of(route.losses[0]),
            examples=dataset.count,
            elements=dataset.size,
            cheap_samples=self._is_in_place,
        )

    def gather(self, request: _core.Request, finish: Callable[[_core.Window], T]) -> T:
        dataset = self.dataset
        if request.stride > 1 and not self._is_in_place:
            # The core would skip most examples, but only after their steps had been made.
            dataset, request = dataset.sample(request.stride), request.without_stride()
        work = partial(gather_steps, self.route, request)
        result: T = dataset.fold(work, request.merge, finish, self._chunk)
        return result

    def split_by_group(self, count: int) -> Iterator[Profile]:
        if self.dataset.class_split is None:
            return (LazySteps(self.route, group) for group in self.dataset.split_by_group(count))
        # Any row may hold any class, so each class would otherwise read all the data.
        blocks = chain.from_iterable(self.dataset.map(partial(compact_steps, self.route)))
        return StoredSteps(self.axis, list(blocks)).split_by_group(count)


class StoredSteps(StepProfile):
    """Steps kept from batches that are gone. Blocks never change, so they can be shared."""

    def __init__(self, axis: Axis, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        super().__init__(
            axis,
            examples=sum(block.rows for block in blocks),
            elements=sum(block.size for block in blocks),
            cheap_samples=True,
        )

    def gather(self, request: _core.Request, finish: Callable[[_core.Window], T]) -> T:
        windows = (_core.gather(blocks, request) for blocks in self._calls())
        return finish(merge_all(windows, request.merge))

    def tested(self, target: Target) -> "StoredSteps":
        """The staircases that the bound sees."""
        return self

    def _calls(self) -> Iterator[list[Block]]:
        """The blocks, in runs that each make one call to the core."""
        run: list[Block] = []
        size = 0
        for block in self.blocks:
            if size > _LONGEST_CALL:
                yield run
                run, size = [], 0
            run.append(block)
            size += block.size
        yield run

    def split_by_group(self, count: int) -> Iterator[Profile]:
        blocks = Block.joined(self.blocks).split_by_group(count)
        return (StoredSteps(self.axis, [block]) for block in blocks)
