"""Making a `Dataset` of the arguments that a user passed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from riskbound.contracts import Family, RecordTask, Schema, Task
from riskbound.data import frames, naming
from riskbound.data.columns import Column, ListedColumn, RaggedColumn, open_column, reordered
from riskbound.data.dataset import Dataset
from riskbound.data.label_lists import as_label_mask
from riskbound.data.mask_values import values_seen
from riskbound.data.mistakes import check_no_stray_column, check_not_frames
from riskbound.data.records import RecordColumn, are_records, open_records, record_schema
from riskbound.data.row_data import RowData
from riskbound.data.settling import SchemaOptions, settle_schema
from riskbound.data.units import FlatLists, Units, is_flat
from riskbound.errors import InputError
from riskbound.tasks.intervals import MultiOutput
from riskbound.tasks.lists import Lists


def is_empty(data: Any) -> bool:
    """Whether this is a batch of no examples, which a stream may well hold."""
    return not data if isinstance(data, list | tuple) else getattr(data, "shape", ())[:1] == (0,)


def open_pair(
    family: Family | None, given_outputs: Any, given_labels: Any, rows: RowData | None = None
) -> tuple[Column, Column]:
    """Outputs and their labels. Whatever else there is for the `rows` must be in their order."""
    others = {} if rows is None else rows.by_name()
    frames.check_same_rows({"outputs": given_outputs, "labels": given_labels, **others})
    has_records = are_records(given_outputs) or are_records(given_labels)
    as_column = RecordColumn if has_records else open_column
    outputs, labels = as_column(given_outputs, "outputs"), as_column(given_labels, "labels")
    check_not_frames(outputs)
    if labels.shape[0] != outputs.shape[0]:
        raise InputError(
            f"outputs of shape {outputs.shape} and labels of shape {labels.shape} "
            "do not have the same number of examples on axis 0"
        )
    # A list's shape is that of its first example, which may be a list of no items.
    if not outputs.shape[0] or not (math.prod(outputs.shape) or outputs.is_listed):
        raise InputError(f"there are no examples: the outputs' shape is {outputs.shape}")
    # The headers of several outputs name what is predicted, and not an interval's ends.
    if family is None or (labels.shape == outputs.shape and MultiOutput.name in family.tasks):
        return outputs, labels
    return naming.in_order_for(family, outputs), labels


def open_new(
    outputs: Column,
    labels: Column,
    tasks: Sequence[Task],
    options: SchemaOptions,
    units: Any = None,
    *,
    is_by_class: bool = False,
) -> Dataset:
    """The first labelled examples, which pose one of `tasks`. This settles their schema."""
    if isinstance(outputs, RecordColumn):
        schema = record_schema(tasks, options)
        return open_records(schema, outputs, labels, units, is_by_class=is_by_class)
    lists = next((task for task in tasks if isinstance(task, Lists)), None)
    classes = naming.classes_of(outputs, labels, options.classes)
    if units is not None and is_flat(outputs) and lists is not None:
        schema = Schema(lists, ndim=2, classes=classes, ignore=options.ignore)
        schema.task.check_schema(schema)
        return open_like(schema, outputs, labels, units)
    outputs, labels = _with_label_lists(outputs, labels, classes)
    schema = settle_schema(outputs, labels, tasks, options._replace(classes=classes))
    if schema.width is not None and (outputs.headers or labels.headers):
        schema = replace(schema, columns=_names_in(outputs))
        labels = naming.align_labels(schema, outputs, labels)
        if labels.shape == outputs.shape:
            schema = replace(schema, label_columns=_names_in(labels))
        if schema.columns is not None and not schema.task.makes_intervals:
            check_no_stray_column(outputs)
    elif schema.ndim == 1 and len(labels.headers or ()) > 1:
        names = _names_in(naming.in_order_for_task(schema, labels))
        schema = replace(schema, label_columns=names)
    return _dataset(schema, outputs, labels, units)


def _names_in(column: Column) -> tuple[str, ...] | None:
    if column.headers is None or naming.only_count_up(column.headers):
        return None
    return column.headers


def open_like(schema: Schema, outputs: Column, labels: Column, units: Any = None) -> Dataset:
    """More labelled examples, read as those were that settled the schema."""
    if isinstance(outputs, RecordColumn) or isinstance(schema.task, RecordTask):
        return open_records(schema, outputs, labels, units)
    if units is not None and schema.is_ragged and is_flat(outputs):
        if not is_flat(labels):
            raise InputError(f"flat scores need flat labels, got the shape {labels.shape}")
        flat = FlatLists(units, outputs.shape[0])
        outputs, labels = flat.as_lists(outputs), flat.as_lists(labels)
        seen = values_seen(schema, outputs, labels)
        return Dataset(schema, outputs, labels, values_seen=seen, flat_lists=flat)
    labels = naming.align_labels(schema, outputs, labels)
    outputs = reordered(outputs, naming.calibrated_order(schema, outputs.headers))
    if (
        schema.classes is None
        and schema.columns is not None
        and len(schema.columns) == schema.width
    ):
        schema = replace(schema, classes=naming.classes_in(schema.columns, labels))
    if not schema.is_ragged:
        outputs, labels = _with_label_lists(outputs, labels, schema.classes)
    return _dataset(schema, outputs, labels, units)


def open_unlabelled(schema: Schema, outputs: Column, units: Any = None) -> Dataset:
    """Outputs alone, to make sets for."""
    if units is not None and schema.is_ragged and is_flat(outputs):
        flat = FlatLists(units, outputs.shape[0])
        return Dataset(schema, flat.as_lists(outputs), None, flat_lists=flat)
    if _is_list_of_rows(outputs):
        outputs = (
            RaggedColumn(outputs.data, outputs.name) if schema.is_ragged else _stacked(outputs)
        )
    return Dataset(schema, outputs, None)


def _with_label_lists(outputs: Column, labels: Column, classes: Any) -> tuple[Column, Column]:
    mask = as_label_mask(outputs, labels, classes)
    if mask is None:
        return outputs, labels
    if outputs.is_listed:
        outputs = _stacked(outputs)
    return outputs, mask


def _dataset(schema: Schema, outputs: Column, labels: Column, units: Any) -> Dataset:
    labels = naming.in_order_for_task(schema, labels)
    if schema.is_ragged and _is_list_of_rows(outputs) and len(labels.shape) == 2:
        outputs, labels = _ragged_pair(outputs, labels)
    else:
        if _is_list_of_rows(outputs) and not schema.is_ragged:
            outputs = _stacked(outputs)
        if _is_list_of_rows(labels) and not outputs.is_listed:
            labels = _stacked(labels)
    dataset = Dataset(schema, outputs, labels, values_seen=values_seen(schema, outputs, labels))
    return dataset if units is None else dataset.with_units(Units.of(units, dataset.count))


def _is_list_of_rows(column: Column) -> bool:
    return column.is_listed and len(column.shape) == 2


def _stacked(column: Column) -> Column:
    assert isinstance(column, ListedColumn)
    return column.stacked()


def _ragged_pair(outputs: Column, labels: Column) -> tuple[RaggedColumn, RaggedColumn]:
    label_lists = labels.data if labels.is_listed else list(labels.take(range(labels.shape[0])))
    scores, masks = RaggedColumn(outputs.data, "outputs"), RaggedColumn(label_lists, "labels")
    (differ,) = (scores.lengths != masks.lengths).nonzero()
    if len(differ):
        example = int(differ[0])
        raise InputError(
            f"there are {scores.lengths[example]} scores but {masks.lengths[example]} labels; "
            "a list needs a label for each of its items",
            example,
        )
    return scores, masks
