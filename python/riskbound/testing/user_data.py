"""A user's own examples, read as a calibration reads them, as a bounded number of batches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from riskbound.contracts import Plugin, Task
from riskbound.data.batch import Batch
from riskbound.data.columns import RaggedColumn
from riskbound.data.dataset import Dataset
from riskbound.data.opening import open_new, open_pair
from riskbound.data.row_data import RowData, with_extras
from riskbound.data.settling import SchemaOptions
from riskbound.errors import InputError

_MOST_ELEMENTS = 1 << 23
"""Every law makes dozens of calls on each element, which takes some seconds for so many."""

_FEWEST_EXAMPLES = 2
"""However large they are, so many are checked."""

_BATCH_EXAMPLES = 64
"""Each batch suggests its own values of λ, so many small ones try more than a few large ones."""


class UserData(NamedTuple):
    """Labelled examples as `rb.calibrate` takes them, and what was said about them."""

    outputs: Any
    labels: Any
    options: SchemaOptions
    extras: Any = None


class CheckedExamples(NamedTuple):
    """The examples that are checked. They pose one task."""

    task: Task
    batches: list[Batch]
    description: str


def as_user_data(data: Any, options: SchemaOptions, extras: Any) -> UserData | None:
    """From the arguments of the checks."""
    if data is None:
        if extras is not None:
            raise InputError(
                "extras= has a value for each example of data=, so pass that too. For drawn "
                "batches, give the plugin a method draw_extras(rng, outputs)"
            )
        if options != SchemaOptions():
            raise InputError("some arguments say how to read data=, so pass it too")
        return None
    if not (isinstance(data, tuple | list) and len(data) == 2) or data[1] is None:
        raise InputError(f"data must be a pair (outputs, labels), got {data!r:.60}")
    return UserData(data[0], data[1], options, extras)


def sample_of(
    data: UserData, plugin: Plugin, tasks: Sequence[Task], most_batches: int, seed: int
) -> CheckedExamples:
    """All the examples or, if they are too many, a random choice of them."""
    columns = open_pair(None, data.outputs, data.labels, RowData(extras=data.extras))
    dataset = with_extras(open_new(*columns, tasks, data.options), [plugin], data.extras)
    task, total, count = dataset.schema.task, dataset.count, _most_examples(dataset, most_batches)
    description = f"all {total:,} examples, as {task.name}"
    if count < total:
        rows = np.random.default_rng(abs(seed)).choice(total, count, replace=False)
        dataset = dataset.subset(np.sort(rows))
        description = f"a sample of {count:,} of {total:,} examples (seed {seed}), as {task.name}"
    try:
        batches = [batch for parts in dataset.map(_checked_parts) for batch in parts]
    except InputError as error:
        if len(tasks) == 1:
            raise
        # In a calibration, the plugin's partner would narrow the tasks down.
        hint = f"The data were read as {task.name}; name any other task with task= or --task"
        raise InputError(f"{error.args[0]}. {hint}", error.example) from None
    return CheckedExamples(task, batches, description)


def _most_examples(dataset: Dataset, most_batches: int) -> int:
    # Examples that differ in size may each make a batch of their own.
    may_differ = dataset.one_at_a_time or isinstance(dataset.outputs, RaggedColumn)
    within_batches = most_batches if may_differ else most_batches * _BATCH_EXAMPLES
    within_elements = max(_MOST_ELEMENTS // dataset.elements_each, _FEWEST_EXAMPLES)
    return min(within_batches, within_elements)


def _checked_parts(batch: Batch) -> list[Batch]:
    """Small rectangular batches. A fault in the data is raised here, so no plugin is blamed."""
    batch.check_no_nan()
    batch.check_labels()
    wholes = [batch] if batch.offsets is None else [each.batch for each in batch.rectangles]
    return [
        whole.take(np.arange(start, min(start + _BATCH_EXAMPLES, len(whole))))
        for whole in wholes
        if whole.outputs.size
        for start in range(0, len(whole), _BATCH_EXAMPLES)
    ]
