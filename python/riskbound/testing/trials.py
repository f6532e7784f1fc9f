"""One plugin on one drawn batch, called as the engine calls it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from riskbound import arrays
from riskbound.arrays import Array, Floats
from riskbound.contracts import MASK_TASKS, Family, Loss, Plugin, offers
from riskbound.data.layout import Layout, Reading
from riskbound.data.pieces import Batch, Piece, Reader, read_only
from riskbound.families import Interval, ScaledInterval, Threshold
from riskbound.losses.rates import known
from riskbound.scoring import Counted, sets_of
from riskbound.testing.strategies import DISTRIBUTION_TASKS, INTERVAL_TASKS
from riskbound.testing.wording import fact

P = TypeVar("P", bound=Plugin, covariant=True)

_LADDER = (-1.0, 0.0, 0.5, 1.0, 2.0)
_MOST_LAMS = 12
_EVERYDAY = (1e-6, 1e4)


@dataclass(frozen=True)
class Trial(Generic[P]):
    """`lam` is drawn, and tried along with the values of λ that the data suggest."""

    plugin: P
    task: str
    drawn: tuple[Array, Array]
    lam: float = 0.0
    own_data: bool = False
    """The batch is from the plugin's own strategy."""

    @cached_property
    def family(self) -> Family:
        """What makes the sets: the plugin itself or, for a loss, the task's plainest family."""
        if isinstance(self.plugin, Family):
            return self.plugin
        if self.task not in INTERVAL_TASKS:
            return Threshold()
        return ScaledInterval() if self.piece.reader.layout.width == 3 else Interval()

    @cached_property
    def piece(self) -> Piece:
        outputs, labels = map(np.asarray, self.drawn)
        reading = Reading(ignore=-1 if self.task == "label-map" else None)
        layout = Layout.infer(outputs.shape, labels.shape, [self.task], reading, ragged=False)
        return Piece(outputs, labels, range(len(outputs)), None, Reader(layout))

    @cached_property
    def batch(self) -> Batch:
        return self.piece.batch(self.family)

    @property
    def outputs(self) -> Array:
        return self.batch.outputs

    @property
    def labels(self) -> Array:
        return self.batch.labels

    @cached_property
    def counted(self: "Trial[Loss]") -> Counted:
        return Counted.of(self.plugin, self.batch)

    def of_rows(self, rows: list[int]) -> "Trial[P]":
        return replace(self, drawn=(self.piece.outputs[rows], self.piece.labels[rows]))

    @cached_property
    def extreme(self) -> bool:
        """Whether honest arithmetic could overflow or underflow here."""
        sizes = np.abs(np.append(self.piece.outputs, np.float64(self.lam)))
        return bool(((sizes > _EVERYDAY[1]) | ((sizes > 0) & (sizes < _EVERYDAY[0]))).any())

    @property
    def everyday(self) -> bool:
        """Whether any plugin for this task should take these outputs."""
        if self.extreme or self.own_data or isinstance(self.plugin, Loss):
            return not self.extreme
        outputs = self.piece.outputs.astype(np.float64)
        if self.task in INTERVAL_TASKS:
            return outputs.ndim == 1 or bool((np.diff(outputs) >= 0).all())
        summed = self.task not in DISTRIBUTION_TASKS or np.allclose(outputs.sum(-1), 1, atol=0.01)
        return summed and bool(((outputs >= 0) & (outputs <= 1)).all())

    @cached_property
    def lams(self) -> list[float]:
        """Ascending values of λ, most of them exactly where some set changes."""
        outputs, family = self.outputs.astype(np.float64), self.family
        if offers(family, "levels"):
            edges = family.levels(self.outputs)
        elif self.has_label_levels:
            edges = family.label_levels(self.outputs, self.filled_labels)
        else:
            edges = np.array([outputs, -outputs, 1 - outputs])
        edges = np.unique(edges)
        edges = edges[np.isfinite(edges)]
        edges = edges[:: math.ceil(len(edges) / _MOST_LAMS) or 1].tolist()
        if isinstance(self.plugin, Loss) and self.task not in INTERVAL_TASKS:
            return [-math.inf, *edges, math.inf]
        return sorted({*map(float, edges), *_LADDER, self.lam, -self.lam})

    @property
    def has_label_levels(self) -> bool:
        return uses_label_levels(self.family, self.task)

    @cached_property
    def filled_labels(self) -> Array:
        """The labels as `label_levels` gets them, with 0 for the ignored and the unknown."""
        labels = self.labels
        return labels if self.task in MASK_TASKS else read_only(np.where(known(labels), labels, 0))

    def sets(self, lam: float) -> Array:
        return sets_of(self.family, self.outputs, lam, self.task)

    def sets_near(self, lam: float, side: int) -> Array:
        """The sets at `lam`, made larger (`side` 1) or smaller (-1) by what rounding could do."""
        step = side * self.rounding(lam)
        sets = self.sets(lam + step)
        return sets if sets.dtype == np.bool_ else sets + np.array([-step, step])

    def rounding(self, lam: float) -> float:
        """The most that a few operations in the outputs' type could be out by."""
        numbers = np.concatenate([self.outputs.ravel(), [1.0, lam]])
        epsilon = max(np.finfo(self.outputs.dtype).eps, np.finfo(np.float32).eps)
        return 8 * float(epsilon) * float(np.abs(numbers[np.isfinite(numbers)]).max())

    def is_exact(self, lam: float) -> bool:
        """Whether the numbers are so round that rounding is no excuse for a disagreement."""
        numbers = np.concatenate([self.outputs.ravel(), self.filled_labels.ravel(), [lam]])
        return self.outputs.dtype == np.float64 and not self.extreme and not (numbers % 2**-4).any()

    def losses(self: "Trial[Loss]", sets: Array) -> Floats:
        """A checked loss for each example, and NaN for those that do not count."""
        try:
            return self.counted.column(sets)
        except Exception as error:
            error.add_note(fact("sets", sets))
            raise

    def calls(self) -> Iterator[tuple[str, Callable[..., Any], tuple[Any, ...]]]:
        """Each of the plugin's methods that the engine may call here, with arguments for it."""
        for name, arguments in self._arguments():
            if name in ("__call__", "predict") or offers(self.plugin, name):
                yield name, getattr(self.plugin, name), arguments

    def _arguments(self) -> Iterator[tuple[str, tuple[Any, ...]]]:
        some_lams = self.lams[1 :: len(self.lams) // 3 or 1]
        if not isinstance(self.plugin, Loss):
            yield from ((name, (self.outputs,)) for name in ("scores", "levels"))
            yield from (("predict", (self.outputs, np.float64(lam))) for lam in some_lams)
            if self.has_label_levels:
                yield "label_levels", (self.outputs, self.filled_labels)
            return
        yield "applies", (self.labels,)
        counted = Counted.of(self.plugin, self.batch)
        if not len(counted.labels):
            return
        for lam in some_lams:
            sets = read_only(counted.take(self.sets(lam)))
            yield "__call__", (counted.labels, sets)
            yield "selected", (sets,)
        if uses_weights(self.task):
            yield "weights", (counted.labels,)
        if uses_steps(self.plugin, self.task):
            levels = arrays.contiguous(counted.take(self.family.levels(self.outputs)))
            yield "steps", (counted.labels, read_only(levels))


def uses_label_levels(family: Family, task: str) -> bool:
    """A mask's label levels are its levels, and a distogram's labels are not in its sets."""
    superseded = task in MASK_TASKS and offers(family, "levels")
    return offers(family, "label_levels") and task != "distogram" and not superseded


def uses_weights(task: str) -> bool:
    return task != "distogram"


def uses_steps(loss: Loss, task: str) -> bool:
    return task not in (*INTERVAL_TASKS, *loss.rate_on)
