"""What `calibrate`, a `Calibrator` and `audit` all do with their arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound.contracts import Loss, Schema, Task, is_monotone, offers
from riskbound.data.columns import RaggedColumn
from riskbound.data.dataset import Dataset
from riskbound.data.groups import Grouping
from riskbound.data.opening import open_new
from riskbound.data.settling import SchemaOptions
from riskbound.errors import InputError


def open_examples(
    outputs: Any, labels: Any, losses: Sequence[Loss], tasks: Sequence[Task], options: SchemaOptions
) -> Dataset:
    """The first examples of a calibration, which settle its schema."""
    dataset = open_new(outputs, labels, tasks, options)
    lists = dataset.outputs
    if isinstance(lists, RaggedColumn) and dataset.count > 1 and np.all(lists.lengths == 1):
        for loss in losses:
            if offers(loss, "selected"):
                raise InputError(
                    f"every example is a list of one item, which could mean two things for {loss}. "
                    "For the risk among the selected examples, such as 1 − precision, join the "
                    "scores into one flat array. For the mean over lists, in which an empty set "
                    "counts too, some list must have another length"
                )
    return dataset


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
            "and a family that take the task 'multiclass'"
        )
    return splitting


def class_grouping(schema: Schema) -> Grouping:
    """The grouping in which each column's class is a group."""
    return Grouping("class", schema.classes or range(schema.width or 0))
