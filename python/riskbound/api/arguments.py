"""What `calibrate`, a `Calibrator` and `audit` all do with their arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound.contracts import Family, Loss, Schema, Task, is_monotone
from riskbound.data.background import UNSTATED, require_background
from riskbound.data.batch import Batch
from riskbound.data.columns import Column
from riskbound.data.dataset import Dataset
from riskbound.data.groups import Grouping, find_groups, means_classes
from riskbound.data.mask_values import ValuesSeen
from riskbound.data.mistakes import check_not_batches
from riskbound.data.opening import open_new
from riskbound.data.settling import SchemaOptions
from riskbound.data.units import is_flat
from riskbound.errors import InputError
from riskbound.plugins import FamilyLike, LossLike, as_family, as_losses
from riskbound.plugins.state import private_copy


def own_plugins(
    loss: LossLike | Sequence[LossLike], family: FamilyLike
) -> tuple[tuple[Loss, ...], Family]:
    """Copies to calibrate with. A certificate predicts with copies, so these behave as it will."""
    return tuple(map(private_copy, as_losses(loss))), private_copy(as_family(family))


def open_first(
    outputs: Column,
    labels: Column,
    losses: Sequence[Loss],
    tasks: Sequence[Task],
    options: SchemaOptions,
    units: Any = None,
) -> Dataset:
    """The first examples of a calibration, which settle its schema."""
    # Among a stream's few lists of items, the last is often the only shorter one by chance.
    if len(outputs.shape) > 2:
        check_not_batches(outputs)
    if units is not None and is_flat(outputs):
        _check_unambiguous(losses)
    dataset = open_new(outputs, labels, tasks, options, units)
    if options.background is UNSTATED:
        require_background(losses, dataset.schema, outputs, labels)
    return dataset


def open_all(
    outputs: Column,
    labels: Column,
    losses: Sequence[Loss],
    tasks: Sequence[Task],
    options: SchemaOptions,
    units: Any,
) -> Dataset:
    """All the examples of a calibration, which allows checks that a first batch does not."""
    if len(outputs.shape) == 2:
        check_not_batches(outputs)
    if _are_lists_of_one(outputs):
        _check_unambiguous(losses)
    dataset = open_first(outputs, labels, losses, tasks, options, units)
    try:
        check_ignore(dataset.schema, dataset.values_seen, losses)
    except InputError:
        list(dataset.map(Batch.check_labels))  # Labels that are no mask at all are the real fault.
        raise
    return dataset


def _are_lists_of_one(outputs: Column) -> bool:
    may_be = outputs.is_listed and outputs.shape[0] > 1 and outputs.shape[1:] == (1,)
    return may_be and all(np.shape(example) == (1,) for example in outputs.data)


def _check_unambiguous(losses: Sequence[Loss]) -> None:
    """These scores could be those of single examples, and also the items of lists."""
    for loss in losses:
        if loss.flat_lists_ambiguity:
            raise InputError(loss.flat_lists_ambiguity)


def check_ignore(schema: Schema, seen: ValuesSeen | None, losses: Sequence[Loss]) -> None:
    """Refuse a label to ignore that is really the masks' value for true or for false."""
    if schema.ignore is not None and seen is not None and schema.task.labels_are_elements:
        needs_false = any(loss.direction != "falls" for loss in losses)
        seen.check_some_are_left(schema.ignore, needs_false=needs_false)


def with_groups(dataset: Dataset, groups: Any) -> tuple[Dataset, Grouping | None]:
    """The examples with their groups' codes, and the groups. Classes are split off later."""
    if groups is None:
        return dataset, None
    if means_classes(groups):
        return dataset, class_grouping(dataset.schema)
    names, codes = find_groups(groups, dataset.given_rows)
    return dataset.with_groups(codes), Grouping("group", names)


def tasks_by_class(losses: Sequence[Loss], tasks: Sequence[Task]) -> list[Task]:
    """Those of the plugins' tasks on which each class can have a λ̂ of its own.

    A set then mixes columns from different λ. Each class's guarantee carries over to it only if
    the loss looks at nothing but the true class's own column.
    """
    for loss in losses:
        if not (loss.per_class and is_monotone(loss)):
            raise InputError(
                f"groups='class' is valid only for a loss that depends on the true class's own "
                f"membership, which {loss} does not declare (per_class)"
            )
    splitting = [task for task in tasks if task.splits_by_class]
    if not splitting:
        raise InputError(
            "groups='class' needs scores of shape (n, K), one column for each class, and a loss "
            "and a family that take the task 'multiclass'. That holds for masks too, as each "
            "true label then counts as an example of its class"
        )
    return splitting


def class_grouping(schema: Schema) -> Grouping:
    """The grouping in which each column's class is a group."""
    return Grouping("class", schema.classes or range(schema.width or 0))
