"""One plugin on one batch, called as the engine calls it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from riskbound.contracts import Family, Loss, Plugin, RecordTask, Schema, Task, offers, with_needs
from riskbound.data.batch import Batch
from riskbound.data.columns import ArrayColumn
from riskbound.data.settling import SchemaOptions, settle_schema
from riskbound.engine.profiles.making_steps import asks_for_label_levels, filled, levels_for_steps
from riskbound.plugins import as_family, make, registry
from riskbound.scoring.losses import ApplicableRows
from riskbound.scoring.sets import outputs_for, sets_along
from riskbound.support.arrays import Array, Floats, read_only
from riskbound.tasks import ClassTask
from riskbound.tasks.labels import IGNORED_CLASS
from riskbound.testing.extras import drawn_extras
from riskbound.testing.wording import fact

P = TypeVar("P", bound=Plugin, covariant=True)

_USUAL_LAMS = (-1.0, 0.0, 0.5, 1.0, 2.0)
"""Tried on every batch, as they bracket the scales of probabilities and of stretched intervals."""

_MOST_LAMS = 12
"""So many of the batch's own levels are tried. Each costs a call for every law."""

_SMALLEST_EVERYDAY = 1e-6
"""Below this, honest arithmetic in float16 or float32 can underflow."""

_LARGEST_EVERYDAY = 1e4
"""Above this, it can overflow."""

_ROUNDING_STEPS = 8
"""A plugin's few operations may each round, so it may be out by so many units in the last place."""

_EXACT_STEP = 2.0**-4
"""Sums and products of a few multiples of this are exact in float64."""

_SUM_TOLERANCE = 0.01
"""Probabilities in float16 sum to 1 within this."""

_ROWS_TRIED_ALONE = 5
"""So many of a batch's examples are also tried alone. That is all those of a small batch."""


class BatchSource(Enum):
    """Where a batch comes from."""

    TASK = auto()
    """It was drawn as for any plugin on its task."""
    PLUGIN = auto()
    """It was drawn by the plugin's own strategy."""
    USER = auto()
    """It is a part of the user's data."""


class Call(NamedTuple):
    """A method's name, and what it is given."""

    name: str
    arguments: tuple[Any, ...]
    extras: dict[str, Array]

    @property
    def inputs(self) -> tuple[Any, ...]:
        return (*self.arguments, *self.extras.values())

    def result_of(self, plugin: Plugin) -> Any:
        return with_needs(plugin, self.name, self.extras)(*self.arguments)

    def with_inputs(self, change: Callable[[Any], Any]) -> "Call":
        """The same call, with each argument and extra changed in this way."""
        extras = {name: change(column) for name, column in self.extras.items()}
        return Call(self.name, tuple(map(change, self.arguments)), extras)


@dataclass(frozen=True)
class Trial(Generic[P]):
    """A rectangular batch, and the plugin's results on it."""

    plugin: P
    batch: Batch
    _: KW_ONLY
    lam: float = 0.0
    """It is tried along with the values of λ that the data suggest."""
    source: BatchSource = BatchSource.TASK

    @staticmethod
    def drawn(
        plugin: Plugin,
        task: Task,
        outputs: Array,
        labels: Array,
        *,
        lam: float = 0.0,
        source: BatchSource = BatchSource.TASK,
    ) -> "Trial[Any]":
        """From arrays in the form in which plugins see them."""
        has_ignored_pixels = isinstance(task, ClassTask) and labels.ndim > 1
        options = SchemaOptions(ignore=IGNORED_CLASS if has_ignored_pixels else None)
        columns = ArrayColumn(outputs, "outputs"), ArrayColumn(labels, "labels")
        if isinstance(task, RecordTask):
            schema = Schema(task, ndim=2)
        else:
            schema = settle_schema(*columns, [task], options)
        extras = drawn_extras(plugin, outputs, labels)
        batch = Batch(schema, outputs, labels, range(len(outputs)), extras)
        return Trial(plugin, batch, lam=lam, source=source)

    @property
    def task(self) -> Task:
        return self.batch.schema.task

    @cached_property
    def family(self) -> Family:
        """What makes the sets: the plugin itself or, for a loss, the task's plainest family."""
        if isinstance(self.plugin, Family):
            return self.plugin
        entry = registry().find(Family.kind, self.task.plain_family(self.batch.schema.width))
        return as_family(make(entry.plugin, self.task.plain_family_parameters))

    @cached_property
    def outputs(self) -> Array:
        return outputs_for(self.family, self.batch)

    @property
    def labels(self) -> Array:
        return self.batch.labels.values

    @cached_property
    def extras(self) -> dict[str, Array]:
        return self.batch.needed_by(self.plugin)

    def family_method(self, name: str) -> Callable[..., Any]:
        """One of the family's methods, with whatever it needs of the batch's extras."""
        return with_needs(self.family, name, self.extras)

    @cached_property
    def applicable(self: "Trial[Loss]") -> ApplicableRows:
        return ApplicableRows(self.plugin, self.batch)

    def of_rows(self, rows: list[int]) -> "Trial[P]":
        return replace(self, batch=self.batch.take(np.array(rows)))

    @property
    def rows_tried_alone(self) -> list[int]:
        count = len(self.batch)
        return [round(row) for row in np.linspace(0, count - 1, min(count, _ROWS_TRIED_ALONE))]

    @property
    def _model_outputs(self) -> Array:
        """The outputs without the items that only the labels have, whose −∞ is nothing unusual."""
        outputs = self.batch.outputs
        return outputs[outputs != -np.inf] if isinstance(self.task, RecordTask) else outputs

    @cached_property
    def is_extreme(self) -> bool:
        """Whether honest arithmetic could overflow or underflow here."""
        sizes = np.abs(np.append(self._model_outputs, np.float64(self.lam)))
        is_tiny = (sizes > 0) & (sizes < _SMALLEST_EVERYDAY)
        return bool((is_tiny | (sizes > _LARGEST_EVERYDAY)).any())

    @property
    def is_everyday(self) -> bool:
        """Whether any plugin for this task should take these outputs."""
        if self.is_extreme:
            return False
        if self.source is not BatchSource.TASK or isinstance(self.plugin, Loss):
            return True
        outputs = self._model_outputs.astype(np.float64)
        if self.task.makes_intervals:
            return outputs.ndim == 1 or bool((np.diff(outputs) >= 0).all())
        summed = not self.task.sums_to_one or np.allclose(outputs.sum(-1), 1, atol=_SUM_TOLERANCE)
        return summed and bool(((outputs >= 0) & (outputs <= 1)).all())

    @cached_property
    def lams(self) -> list[float]:
        """Ascending values of λ, most of them exactly where some set changes."""
        outputs, family = self.outputs.astype(np.float64), self.family
        if offers(family, "levels"):
            edges = self.family_method("levels")(self.outputs)
        elif self.has_label_levels:
            edges = self.family_method("label_levels")(self.outputs, self.filled_labels)
        else:
            edges = np.array([outputs, -outputs, 1 - outputs])
        edges = np.unique(edges)
        edges = edges[np.isfinite(edges)]
        edges = edges[:: math.ceil(len(edges) / _MOST_LAMS) or 1].tolist()
        if isinstance(self.plugin, Loss) and not self.task.makes_intervals:
            return [-math.inf, *edges, math.inf]
        return sorted({*map(float, edges), *_USUAL_LAMS, self.lam, -self.lam})

    @property
    def has_label_levels(self) -> bool:
        return uses_label_levels(self.family, self.task)

    @cached_property
    def filled_labels(self) -> Array:
        """The labels as `label_levels` gets them, with 0 for the ignored and the unknown."""
        return filled(self.batch)

    def sets(self, lam: float) -> Array:
        return sets_along(self.family, self.batch)(lam)

    def sets_near(self, lam: float, side: int) -> Array:
        """The sets at `lam`, made larger (`side` 1) or smaller (-1) by what rounding could do."""
        step = side * self.rounding(lam)
        sets = self.sets(lam + step)
        return sets + np.array([-step, step]) if self.task.makes_intervals else sets

    def rounding(self, lam: float) -> float:
        """The most that a few operations in the outputs' type could be out by."""
        is_coarse = self.outputs.dtype == np.float16
        epsilon = float(np.finfo(np.float16 if is_coarse else np.float32).eps)
        largest = max(self._largest_output, 1.0, abs(lam) if math.isfinite(lam) else 0.0)
        return _ROUNDING_STEPS * epsilon * largest

    @cached_property
    def _largest_output(self) -> float:
        return float(np.abs(self.outputs).max(where=np.isfinite(self.outputs), initial=0))

    def is_exact(self, lam: float) -> bool:
        """Whether the numbers are so round that rounding is no excuse for a disagreement."""
        if isinstance(self.task, RecordTask):
            return False  # Only the task knows which of its labels' fields are numbers.
        if self.outputs.dtype != np.float64 or self.is_extreme:
            return False
        fractional = [column for column in self.extras.values() if column.dtype.kind == "f"]
        numbers = np.concatenate([self.outputs, self.filled_labels, *fractional, [lam]], axis=None)
        return not (numbers % _EXACT_STEP).any()

    def losses(self: "Trial[Loss]", sets: Array) -> Floats:
        """A checked loss for each example, and NaN for those that do not count."""
        try:
            return self.applicable.column(sets)
        except Exception as error:
            error.add_note(fact("sets", sets))
            raise

    def calls(self) -> Iterator[Call]:
        """Each call that the engine may make to the plugin here."""
        for call in self._possible_calls():
            if call.name in ("__call__", "predict") or offers(self.plugin, call.name):
                yield call

    def _possible_calls(self) -> Iterator[Call]:
        some_lams, extras = self.lams[1 :: len(self.lams) // 3 or 1], self.extras
        if not isinstance(self.plugin, Loss):
            for name in ("scores", "levels"):
                yield Call(name, (self.outputs,), extras)
            for lam in some_lams:
                yield Call("predict", (self.outputs, np.float64(lam)), extras)
            if self.has_label_levels:
                yield Call("label_levels", (self.outputs, self.filled_labels), extras)
            return
        yield Call("applies", (self.labels,), extras)
        rows = ApplicableRows(self.plugin, self.batch)
        if not len(rows):
            return
        extras = {name: read_only(rows.take(column)) for name, column in extras.items()}
        for lam in some_lams:
            sets = read_only(rows.take(self.sets(lam)))
            yield Call("__call__", (rows.labels, sets), extras)
            yield Call("selected", (sets,), extras)
        if self.task.sets_hold_labels:
            yield Call("weights", (rows.labels,), extras)
        if uses_steps(self.plugin, self.task):
            yield Call(
                "steps", (rows.labels, rows.take(levels_for_steps(self.family, self.batch))), extras
            )


def uses_label_levels(family: Family, task: Task) -> bool:
    return task.sets_hold_labels and asks_for_label_levels(family, task)


def uses_steps(loss: Loss, task: Task) -> bool:
    """Only masks have levels to make steps of, and a rate needs none."""
    return task.makes_masks and task.name not in loss.rate_on
