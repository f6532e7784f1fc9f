"""Examples that are dictionaries. Their task lists their items, and the rest is as for lists."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riskbound.contracts import Items, RecordTask, Schema, Task
from riskbound.data.batch import CLASS
from riskbound.data.columns import Column, RaggedColumn
from riskbound.data.dataset import Dataset
from riskbound.data.settling import SchemaOptions
from riskbound.data.units import Units
from riskbound.errors import InputError
from riskbound.support import ragged
from riskbound.support.arrays import Indices
from riskbound.support.names import Name, NameIndex, listed


class RecordColumn(Column):
    """A dictionary for each example, which only its task can read."""

    is_listed = True

    def __init__(self, data: Any, name: str) -> None:
        if isinstance(data, Mapping | str) or not hasattr(data, "__len__"):
            raise InputError(f"{name} must be a list with a dictionary for each example")
        self.data, self.name = list(data), name
        self.shape, self.dtype = (len(self.data), 0), np.dtype(object)


def are_records(data: Any) -> bool:
    """Whether these are dictionaries, or batches of them, going by the first."""
    is_sequence = isinstance(data, Sequence) and not isinstance(data, str | bytes)
    holds_objects = getattr(getattr(data, "dtype", None), "kind", None) == "O"
    if not (is_sequence or (holds_objects and np.ndim(data))) or not len(data):
        return False
    first = next(iter(data))
    if isinstance(first, list | tuple) and first:
        first = first[0]
    return isinstance(first, Mapping)


def record_schema(tasks: Sequence[Task], options: SchemaOptions) -> Schema:
    """The schema of the first of these tasks that takes dictionaries."""
    task = next((task for task in tasks if isinstance(task, RecordTask)), tasks[0])
    background = options.background if isinstance(options.background, Name) else None
    schema = Schema(
        _as_record_task(task),
        ndim=2,
        classes=options.classes,
        ignore=options.ignore,
        class_axis=options.class_axis,
        background=background,
    )
    task.check_schema(schema)
    return schema


def _as_record_task(task: Task) -> RecordTask:
    if not isinstance(task, RecordTask):
        raise InputError(
            f"the examples are dictionaries, but this loss and family take {task.form}. For a "
            "detector's boxes, use a loss such as 'object-fnr'"
        )
    return task


def open_records(
    schema: Schema, outputs: Column, labels: Column, units: Any, *, is_by_class: bool = False
) -> Dataset:
    """Labelled examples. `is_by_class` takes the classes from the labels, unless they are known."""
    task = _as_record_task(schema.task)
    if not isinstance(outputs, RecordColumn):
        raise InputError(f"the examples must be as the earlier ones were: {task.form}")
    items = task.read_records(outputs.data, labels.data, schema)
    if is_by_class and schema.classes is None:
        schema = replace(schema, classes=_true_classes(task, items))
    if schema.classes is not None:
        _check_true_classes_are_listed(task, items, schema.classes)
    dataset = dataset_of(schema, items, is_labelled=True)
    if units is not None:
        return dataset.with_units(Units.of(units, dataset.count))
    _check_ids_differ(task, items.ids)
    return dataset


def dataset_of(schema: Schema, items: Items, *, is_labelled: bool) -> Dataset:
    """The items as lists, with each one's class if the schema lists the classes."""
    lengths = np.diff(items.offsets)
    scores = RaggedColumn.of_items(items.scores, lengths, "outputs")
    labels = RaggedColumn.of_items(items.labels, lengths, "labels") if is_labelled else None
    dataset = Dataset(schema, scores, labels)
    if schema.classes is None or items.classes is None:
        return dataset
    codes = RaggedColumn.of_items(_class_codes(items, schema.classes), lengths, CLASS)
    return dataset.with_needed({CLASS: codes})


def _class_codes(items: Items, classes: Sequence[Name]) -> Indices:
    assert items.classes is not None
    return NameIndex(classes).positions(items.classes.names).take(items.classes.codes)


def _true_classes(task: RecordTask, items: Items) -> tuple[Name, ...]:
    assert items.classes is not None
    codes = np.unique(items.classes.codes[task.known_labels(items.labels)])
    if not len(codes):
        raise InputError("the labels hold nothing to be found, so there is no class to calibrate")
    return tuple(sorted(items.classes.names[code] for code in codes))


def _check_true_classes_are_listed(task: RecordTask, items: Items, classes: Sequence[Name]) -> None:
    """Misses in a class that is not listed would count toward no class's risk."""
    if items.classes is None:
        raise InputError(f"classes= has no meaning for {task.name}; leave it out")
    is_stray = (_class_codes(items, classes) < 0) & task.known_labels(items.labels)
    if is_stray.any():
        item = int(is_stray.argmax())
        name = items.classes.names[items.classes.codes[item]]
        raise InputError(
            f"the labels have the class {name!r}, which is not among those to calibrate or "
            f"calibrated: {listed(classes)}. Take it out of the labels, or calibrate with "
            "classes= that lists every class as the dictionaries have it",
            ragged.row_of(items.offsets, item),
        )


def _check_ids_differ(task: RecordTask, ids: Sequence[str | None]) -> None:
    first_with: dict[str, int] = {}
    for example, name in enumerate(ids):
        if name is not None and first_with.setdefault(name, example) != example:
            raise InputError(
                f"its id {name!r} is also that of example {first_with[name]}, and "
                f"{task.an_example} that counts twice voids the guarantee. Pass each once; or, if "
                "the ids say which belong together, pass them as units=",
                example,
            )
