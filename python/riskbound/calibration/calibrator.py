"""Calibration from batches that are seen once."""

import threading
from collections.abc import Iterator
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from riskbound import _core, parameters, threads
from riskbound.arrays import Floats
from riskbound.bounds import Bound
from riskbound.calibration import scan
from riskbound.calibration.axis import Axis, as_grid
from riskbound.calibration.blocks import Stepper
from riskbound.calibration.curve import Curve
from riskbound.calibration.goal import Goal, Losses, arranged, seed_for, shuffle
from riskbound.calibration.problem import Problem
from riskbound.calibration.selection import Selector, Trial, sets_along
from riskbound.calibration.sources import Kept, Request, Rereadable, compacted, joined
from riskbound.calibration.steps import Block
from riskbound.calibration.tables import against_direction, find_in_table
from riskbound.certificate import Certificate
from riskbound.contracts import Family, Loss, is_monotone
from riskbound.data.examples import CHUNK, Examples, unchanged
from riskbound.data.layout import Layout, Reading
from riskbound.data.pieces import Piece, Reader
from riskbound.errors import InputError, PluginError
from riskbound.plugins import as_family, as_loss, shared_tasks
from riskbound.plugins.lookup import FamilyLike, LossLike
from riskbound.scoring import Counted, scale_of

_SMALL_BLOCK, _JOINED_AT_ONCE = 1 << 12, 64
_CURVE_POINTS = 200


class _Chain(NamedTuple):
    """Parts with all the parts before them. It grows without copying, and is never changed."""

    parts: list[Any]
    before: "_Chain | None"


class _State(NamedTuple):
    """Everything that an update changes, so that it changes at once or not at all."""

    layout: Layout | None = None
    true_value: int | None = None
    examples: int = 0
    settled: _Chain | None = None
    small: tuple[Block, ...] = ()

    def parts(self) -> list[Any]:
        chunks, chain = [list(self.small)], self.settled
        while chain is not None:
            chunks.append(chain.parts)
            chain = chain.before
        return [part for chunk in reversed(chunks) for part in chunk]


class Calibrator:
    """Collects what calibration needs from batches of outputs, and then serves any target.

    It keeps the loss's steps, never the outputs. A black-box plugin, or a loss that is not
    monotone, has no steps: it needs `lambdas`, and keeps each example's loss at each of them.
    The other arguments are those of `calibrate`. It can be pickled, and updated from threads.
    """

    def __init__(
        self,
        *,
        loss: LossLike,
        family: FamilyLike = "threshold",
        lambdas: Any = None,
        classes: Any = None,
        ignore: Any = None,
        class_axis: int | None = None,
    ) -> None:
        self.loss: Loss = as_loss(loss)
        self.family: Family = as_family(family)
        self._tasks = shared_tasks([self.loss], self.family)
        self._steppers = {task: Stepper.of(self.loss, self.family, task) for task in self._tasks}
        self._grid = None if lambdas is None else as_grid(lambdas)
        self._reading = Reading(classes, ignore, class_axis)
        self._state = _State()
        self._lock = threading.Lock()

    @property
    def examples(self) -> int:
        """The examples seen so far."""
        return self._state.examples

    def update(self, outputs: Any, labels: Any) -> "Calibrator":
        """Add a batch. If it is refused or interrupted, the earlier ones are as they were."""
        if getattr(outputs, "shape", ())[:1] == getattr(labels, "shape", ())[:1] == (0,):
            return self
        examples, state = Examples(outputs, labels), self._state
        layout = state.layout or examples.infer_layout(self._tasks, self._reading)
        true_value = state.true_value or examples.true_value(layout)
        examples.reader = Reader(layout, true_value or 1)
        stepper, elements = self._steppers[layout.task], CHUNK
        if examples.size > CHUNK // 4:
            threads.configure()
            elements = Rereadable(examples, stepper).chunk if stepper else CHUNK
        if stepper is not None:
            work = partial(_steps, stepper)
        elif self._grid is not None:
            work = partial(_table, self.loss, self.family, self._grid)
        else:
            raise InputError(
                f"{self.loss} with {self.family} has no steps to keep, so a Calibrator needs "
                "lambdas= to stream it; rb.calibrate does not"
            )
        parts = examples.fold(work, _concatenated, unchanged, elements)
        self._absorb(layout, true_value, examples.count, parts)
        return self

    def merge(self, other: "Calibrator") -> "Calibrator":
        """Add all that another calibrator has seen, in place."""
        if not isinstance(other, Calibrator):
            raise TypeError(f"only a Calibrator can be merged, got {other!r}")
        if other is self:
            raise InputError("merging a Calibrator into itself would count each example twice")
        for mine, theirs in ((self.loss, other.loss), (self.family, other.family)):
            if not _same_plugin(mine, theirs):
                raise InputError(f"cannot merge calibrators that differ in their {mine.kind}")
        if not _same_value(self._grid, other._grid):
            raise InputError("cannot merge calibrators that differ in their lambdas")
        state = other._state
        if state.layout is not None:
            self._absorb(state.layout, state.true_value, state.examples, state.parts())
        return self

    def _absorb(self, layout: Layout, true_value: int | None, count: int, parts: list[Any]) -> None:
        with self._lock:
            known, mine, examples, settled, small = self._state
            if known is not layout and known not in (None, layout):
                raise InputError(f"these examples ({layout}) are unlike the earlier ones ({known})")
            if mine and true_value and mine != true_value:
                raise InputError(
                    "some masks hold 1 and others 255; if 255 is to be ignored, pass ignore=255"
                )
            lone = parts[0] if len(parts) == 1 else None
            if isinstance(lone, Block) and lone.values.size < _SMALL_BLOCK:
                small, parts = (*small, lone), []
            if parts or len(small) >= _JOINED_AT_ONCE:
                settled, small = _Chain((joined(list(small)) if small else []) + parts, settled), ()
            self._state = _State(layout, mine or true_value, examples + count, settled, small)

    def calibrate(
        self,
        *,
        max_risk: float,
        delta: float = 0.1,
        bound: str | Bound = "gaffke",
        seed: int | None = None,
    ) -> Certificate:
        """The certificate for the examples so far. Choose the target without looking at others'."""
        state, layout = self._seen()
        problem = Problem.of([self.loss], self.family, max_risk, delta, bound, self._grid, seed)
        goal, axis, grid, method = problem.goals[0], problem.axis, problem.grid, problem.method
        if self._steppers[layout.task] or grid is None:
            result = problem.result(
                [scan.find(Kept(state.parts()), axis, goal, grid, problem.seed)]
            )
        elif is_monotone(self.loss):
            table = np.concatenate(state.parts())
            result = problem.result([find_in_table(table, grid, axis, goal, problem.seed)])
        else:
            table = np.concatenate(state.parts())
            columns = _columns(table, goal.bound, problem.seed)
            selector = Selector([self.loss], self.family, [goal], problem.seed)
            result = selector.among(grid, [Trial([column], len(table)) for column in columns])
            method = selector.ON_GRID
        return problem.certificate(layout, state.examples, method, {None: result})

    def curve(
        self, *, delta: float = 0.1, bound: str | Bound = "gaffke", seed: int | None = None
    ) -> Curve:
        """The risk and its bound against λ: on `lambdas`, or at about 200 of the levels."""
        state, layout = self._seen()
        goal = Goal.of(bound, scale_of(self.loss.upper) / 2, delta, self.loss.upper)
        seed, grid = seed_for(seed, needed=goal.bound.ordered), self._grid
        if grid is not None and not self._steppers[layout.task]:
            columns = _columns(np.concatenate(state.parts()), goal.bound, seed)
            return Curve.of(self.loss, goal, grid, columns)
        axis = Axis(self.loss.direction == "rises")
        window = Kept(state.parts()).window(
            Request(axis.bottom, axis.top, every_example=True), unchanged
        )
        if grid is None:
            keys = window.sample_keys(100 * _CURVE_POINTS)
            # More points toward the safe end, where targets are.
            ranks = (1 - np.linspace(0, 1, _CURVE_POINTS if keys else 0) ** 2) * (len(keys) - 1)
            grid = np.unique([axis.lam(keys[int(rank)]) for rank in ranks])
        stairs = window.stairs(shuffle(window.examples_apart, seed))
        losses = (stairs.losses_at(axis.cut(lam)) for lam in grid.tolist())
        return Curve.of(
            self.loss, goal, grid, losses if goal.bound.ordered else map(_core.Tally, losses)
        )

    def _seen(self) -> tuple[_State, Layout]:
        threads.configure()
        state = self._state
        if state.layout is None:
            raise InputError("the Calibrator has no examples yet; call update() first")
        return state, state.layout

    def __getstate__(self) -> dict[str, Any]:
        state = self._state
        flat = state._replace(settled=_Chain(state.parts(), None), small=())
        return {**vars(self), "_state": flat, "_lock": None}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _lock=threading.Lock())


def _steps(stepper: Stepper, piece: Piece) -> list[Any]:
    return stepper.feed(piece, compacted)


def _table(loss: Loss, family: Family, grid: Floats, piece: Piece) -> list[Any]:
    """Scaled losses of shape (examples, lambdas), and NaN where an example is not selected."""
    batch = piece.batch(family)
    counted, sets_at = Counted.of(loss, batch), sets_along(family, batch, piece.reader.layout.task)
    columns = [counted.take(counted.column(sets_at(lam))) for lam in grid.tolist()]
    table = np.array(columns).T / scale_of(loss.upper)
    if is_monotone(loss) and (
        wrong := against_direction(table, grid, Axis(loss.direction == "rises"))
    ):
        example = wrong[0] if counted.kept is None else counted.kept[wrong[0]]
        raise PluginError(f"{loss} is not monotone with {family}: {wrong[1]}", example)
    return [table]


def _columns(table: Floats, bound: Bound, seed: int | None) -> Iterator[Losses]:
    """The selected examples' losses at each λ."""
    return (arranged(column[~np.isnan(column)], bound, seed) for column in table.T)


def _concatenated(lists: list[list[Any]]) -> list[Any]:
    return [part for parts in lists for part in parts]


def _same_plugin(mine: Any, theirs: Any) -> bool:
    if mine is theirs:
        return True
    if type(mine) is not type(theirs):
        return False
    try:
        return parameters.of(mine) == parameters.of(theirs)
    except TypeError:
        ours, others = vars(mine), vars(theirs)
        return all(_same_value(ours[name], others[name]) for name in ours.keys() & others.keys())


def _same_value(mine: Any, theirs: Any) -> bool:
    """Equality that survives pickling, for arrays and for functions that were sent by value."""
    if isinstance(mine, FunctionType) and isinstance(theirs, FunctionType):
        return mine.__code__ == theirs.__code__
    if type(mine) is type(theirs) and mine.__eq__(theirs) is NotImplemented:
        return True  # Such as a fitted model, whose copy is never equal to it.
    return np.array_equal(mine, theirs)
