"""What `calibrate`, a `Calibrator`, `audit` and `compare` all do with their arguments."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from riskbound.bounds import Bound
from riskbound.contracts import (
    Family,
    Loss,
    Plugin,
    RecordTask,
    Schema,
    Task,
    declares,
    is_elementwise,
    is_monotone,
    offers,
)
from riskbound.data.background import UNSTATED, require_background
from riskbound.data.batch import Batch
from riskbound.data.class_split import certified_columns
from riskbound.data.columns import Column
from riskbound.data.dataset import Dataset
from riskbound.data.groups import Grouping, find_groups, means_classes
from riskbound.data.mask_values import ValuesSeen
from riskbound.data.mistakes import check_not_batches, check_one_scale
from riskbound.data.naming import two_orders
from riskbound.data.opening import open_like, open_new, open_pair
from riskbound.data.row_data import RowData, with_extras, with_weights
from riskbound.data.settling import SchemaOptions
from riskbound.data.target_mistakes import check_are_ends, check_several_outputs
from riskbound.data.token_batches import (
    Labelled,
    check_padding_is_absent,
    unbatched_first,
    unbatched_like,
)
from riskbound.data.units import is_flat
from riskbound.data.weights import Weighting
from riskbound.engine.plan import Method, Plan, has_own_applies, plan
from riskbound.engine.problem import Problem
from riskbound.errors import InputError
from riskbound.families import Interval, ScaledInterval
from riskbound.plugins import FamilyLike, LossLike, as_family, as_losses, shared_tasks
from riskbound.plugins.behaviour import runs_foreign_code
from riskbound.plugins.state import private_copy
from riskbound.scoring.averaging import measured_losses
from riskbound.tasks.intervals import MultiOutput
from riskbound.tasks.lists import Lists

P = TypeVar("P", bound=Plugin)


class GroupedData(NamedTuple):
    """The data as they were given, and their groups."""

    given: Dataset
    grouping: Grouping | None

    @property
    def is_by_class(self) -> bool:
        return self.grouping is not None and self.grouping.kind == "class"

    @property
    def to_calibrate(self) -> Dataset:
        """The same, but split by class if the classes are the groups."""
        return self.given.split_by_class() if self.is_by_class else self.given


class ProblemOptions(NamedTuple):
    """What the user asks of λ̂, in the arguments of these names. `Setup.problem` checks them."""

    max_risk: float | Sequence[float]
    delta: float
    bound: str | Bound
    lambdas: Any
    objective: Any
    has_units: bool


class Setup(NamedTuple):
    """What stays the same from one batch of a calibration to the next."""

    losses: tuple[Loss, ...]
    family: Family
    options: SchemaOptions
    weighting: Weighting | None
    objective: Loss | None = None
    """A loss that only chooses among safe λ. It may need extras too."""

    @classmethod
    def of(
        cls,
        loss: LossLike | Sequence[LossLike],
        family: FamilyLike,
        options: SchemaOptions,
        weighting: Weighting | None,
    ) -> "Setup":
        """With copies of the plugins, which behave as the copies in the certificate will."""
        return cls(tuple(map(_own, as_losses(loss))), _own(as_family(family)), options, weighting)

    @property
    def measured(self) -> list[Loss]:
        return measured_losses(self.losses)

    def with_objective(self, objective: object) -> "Setup":
        return self._replace(objective=objective) if isinstance(objective, Loss) else self

    def problem(self, asked: ProblemOptions, seed: Any) -> Problem:
        """The problem of finding such a λ̂ for these plugins."""
        return Problem.of(
            self.losses, self.family, weighting=self.weighting, seed=seed, **asked._asdict()
        )

    def plan(self, task: Task, methods: Collection[Method] = tuple(Method)) -> Plan:
        return plan(self.losses, self.family, task, self.weighting, methods)

    def tasks(self, *, is_by_class: bool) -> list[Task]:
        """The tasks that the data may pose."""
        tasks = shared_tasks(self.losses, self.family)
        return _tasks_by_class(self.measured, tasks) if is_by_class else tasks

    def open_all(self, outputs: Any, labels: Any, rows: RowData) -> GroupedData:
        """All the examples of a calibration, which allows checks that a first batch does not."""
        outputs, labels, rows = self._unbatched(Labelled(outputs, labels, rows), None)
        columns = open_pair(self.family, outputs, labels, rows)
        check_not_batches(columns[0], is_all=True)
        if _are_lists_of_one(columns[0]):
            self._check_unambiguous()
        dataset = self._open_first(*columns, rows)
        try:
            self.check_ignore(dataset.schema, dataset.values_seen)
        except InputError:
            list(dataset.map(Batch.check_labels))  # Labels that are no mask are the real fault.
            raise
        return self._with_rows(dataset, rows, columns[0])

    def open_batch(
        self, outputs: Any, labels: Any, rows: RowData, like: Schema | None
    ) -> GroupedData:
        """One batch of a stream, read `like` the earlier ones if there are any."""
        outputs, labels, rows = self._unbatched(Labelled(outputs, labels, rows), like)
        columns = open_pair(self.family, outputs, labels, rows)
        if like is None:
            check_not_batches(columns[0], is_all=False)
            self.check_classes_are_listed(rows.groups, "a Calibrator")
            dataset = self._open_first(*columns, rows)
        else:
            dataset = open_like(like, *columns, rows.units)
        if rows.groups is not None and not means_classes(rows.groups) and np.ndim(rows.groups) == 0:
            rows = rows._replace(groups=np.full(dataset.given_rows, rows.groups))
        return self._with_rows(dataset, rows, columns[0])

    def _unbatched(self, given: Labelled, like: Schema | None) -> Labelled:
        if like is not None:
            return unbatched_like(like, given)
        return unbatched_first(given, lambda: self.tasks(is_by_class=False), self.options.ignore)

    def _open_first(self, outputs: Column, labels: Column, rows: RowData) -> Dataset:
        """The first examples, which settle the schema."""
        is_by_class = means_classes(rows.groups)
        tasks = self.tasks(is_by_class=is_by_class)
        if rows.units is not None and is_flat(outputs):
            self._check_unambiguous()
            if rows.sample_weight is not None:
                tasks = self._tasks_for_weighted_items(tasks)
        dataset = open_new(
            outputs, labels, tasks, self.options, rows.units, is_by_class=is_by_class
        )
        self._check_classes(dataset.schema)
        if isinstance(dataset.schema.task, RecordTask) and not is_elementwise(self.family):
            raise InputError(
                f"on {dataset.schema.task.name}, {self.family} must be elementwise and need no "
                "extras. The true items are among its scores, as -inf, and must change no set"
            )
        if dataset.schema.task.labels_are_elements:
            check_one_scale(outputs)
        if isinstance(dataset.schema.task, MultiOutput):
            check_several_outputs(dataset)
        # Another family may well take other columns, such as a mean and a spread.
        elif dataset.schema.columns and isinstance(self.family, Interval | ScaledInterval):
            check_are_ends(dataset)
        # With a guarantee for each class, none can hide another's misses.
        if self.options.background is UNSTATED and not is_by_class:
            require_background(self.measured, dataset, labels)
        if is_by_class and dataset.schema.ndim > 2:
            self._check_miss_rates(dataset.schema.task, "groups='class' on a map of classes")
        if self.weighting is not None and self.weighting.is_pooled:
            self._check_miss_rates(dataset.schema.task, "average='pooled'")
        return dataset

    def _tasks_for_weighted_items(self, tasks: list[Task]) -> list[Task]:
        """A list's items cannot have weights, but rows can, and a rate is the same over either."""
        if not self.plan(Lists()).counts_items:
            return tasks
        return [task for task in tasks if task != Lists()]

    def _with_rows(self, dataset: Dataset, rows: RowData, outputs: Column) -> GroupedData:
        check_padding_is_absent(self.family, dataset)
        dataset = with_weights(dataset, rows.sample_weight, self.weighting)
        plugins = [self.family, *self.losses, *filter(None, [self.objective])]
        dataset = with_extras(dataset, plugins, rows.extras, outputs.headers)
        if rows.groups is None:
            return GroupedData(dataset, None)
        if means_classes(rows.groups):
            return GroupedData(dataset, class_grouping(dataset.schema))
        names, codes = find_groups(rows.groups, dataset.given_rows)
        return GroupedData(dataset.with_groups(codes), Grouping("group", names))

    def _check_classes(self, schema: Schema) -> None:
        """Refuse parameters for each class that may be in another order than the columns."""
        given, names = self.options.classes, schema.classes or schema.columns
        if not names:
            return
        for plugin in (self.family, *self.measured):
            if given is not None and given != schema.classes and offers(plugin, "check"):
                raise two_orders(given, names, f"the parameters of {plugin}")
            plugin.check_classes(list(map(str, names)))

    def check_classes_are_listed(self, groups: Any, user: str) -> None:
        """Where the data name the classes, later ones would get a share of δ that is spent."""
        tasks = self.tasks(is_by_class=False)
        has_open_classes = all(isinstance(task, RecordTask) for task in tasks)
        if means_classes(groups) and has_open_classes and self.options.classes is None:
            raise InputError(
                f"with groups='class', {user} needs all the classes in advance, as they share δ "
                "and more could appear later; pass classes=[...]"
            )

    def _check_unambiguous(self) -> None:
        """These scores could be those of single examples, and also the items of lists."""
        for loss in self.measured:
            if loss.flat_lists_ambiguity:
                raise InputError(loss.flat_lists_ambiguity)

    def _check_miss_rates(self, task: Task, feature: str) -> None:
        for loss in self.measured:
            if declares(loss, "is_miss_rate"):
                continue
            is_rate = task.name in loss.rate_on and offers(loss, "rate_on")
            if not is_rate or has_own_applies(loss) or loss.direction != "falls":
                raise InputError(f"{feature} is for a miss rate, such as 'fnr', and not for {loss}")

    def check_ignore(self, schema: Schema, seen: ValuesSeen | None) -> None:
        """Refuse a label to ignore that is really the masks' value for true or for false."""
        if schema.ignore is not None and seen is not None and schema.task.labels_are_elements:
            needs_false = any(loss.direction != "falls" for loss in self.losses)
            seen.check_some_are_left(schema.ignore, needs_false=needs_false)


def _own(plugin: P) -> P:
    return private_copy(plugin) if runs_foreign_code(plugin) else plugin


def _are_lists_of_one(outputs: Column) -> bool:
    may_be = outputs.is_listed and outputs.shape[0] > 1 and outputs.shape[1:] == (1,)
    return may_be and all(np.shape(example) == (1,) for example in outputs.data)


def _tasks_by_class(losses: Sequence[Loss], tasks: Sequence[Task]) -> list[Task]:
    """Those of the plugins' tasks on which each class can have a λ̂ of its own.

    A set then mixes columns from different λ. Each class's guarantee carries over to it only if
    the loss looks at nothing but the true class's own column.
    """
    # Items that are listed with their classes split into problems that have nothing in common.
    are_apart = all(isinstance(task, RecordTask) for task in tasks)
    for loss in losses:
        if not (loss.per_class and (are_apart or is_monotone(loss))):
            raise InputError(
                f"groups='class' is valid only for a loss that depends on the true class's own "
                f"membership, which {loss} does not declare (per_class)"
            )
    splitting = [task for task in tasks if task.splits_by_class]
    if not splitting:
        raise InputError(
            "groups='class' needs scores with one column for each class, and a loss and a family "
            "that take the task 'multiclass' or 'label-map'. For a mask (n, K) it is 'multiclass', "
            "as each true label counts as an example of its class"
        )
    return splitting


def class_grouping(schema: Schema) -> Grouping:
    """The grouping in which each class but the background is a group."""
    names = schema.classes or range(schema.width or 0)
    return Grouping("class", [names[column] for column in certified_columns(schema)])
