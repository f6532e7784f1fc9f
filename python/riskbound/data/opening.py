"""Making a `Dataset` of the arguments that a user passed."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound.contracts import Schema, Task
from riskbound.data.columns import Column, ListedColumn, RaggedColumn, is_dask, open_column
from riskbound.data.dataset import STORED_CHUNK, Dataset
from riskbound.data.settling import SchemaOptions, settle_schema
from riskbound.errors import InputError

_FIRST_LOOK = 256
"""A mask nearly always shows its true value within so many elements."""

_LOOK_GROWTH = 8
"""If it does not, each further look is this many times longer, so there are few of them."""


def is_empty(data: Any) -> bool:
    """Whether this is a batch of no examples, which a stream may well hold."""
    return not data if isinstance(data, list | tuple) else getattr(data, "shape", ())[:1] == (0,)


def open_new(outputs: Any, labels: Any, tasks: Sequence[Task], options: SchemaOptions) -> Dataset:
    """Labelled examples that pose one of `tasks`. This settles their schema."""
    columns = _open_labelled(outputs, labels)
    return _dataset(settle_schema(*columns, tasks, options), *columns)


def open_like(schema: Schema, outputs: Any, labels: Any) -> Dataset:
    """More labelled examples, read as those were that settled the schema."""
    return _dataset(schema, *_open_labelled(outputs, labels))


def open_unlabelled(schema: Schema, outputs: Column) -> Dataset:
    """Outputs alone, to make sets for."""
    if _is_list_of_rows(outputs):
        outputs = (
            RaggedColumn(outputs.data, outputs.name) if schema.is_ragged else _stacked(outputs)
        )
    return Dataset(schema, outputs, None)


def _open_labelled(given_outputs: Any, given_labels: Any) -> tuple[Column, Column]:
    outputs, labels = open_column(given_outputs, "outputs"), open_column(given_labels, "labels")
    if labels.shape[0] != outputs.shape[0]:
        raise InputError(
            f"outputs of shape {outputs.shape} and labels of shape {labels.shape} "
            "do not have the same number of examples on axis 0"
        )
    # A list's shape is that of its first example, which may be a list of no items.
    if not math.prod(outputs.shape) and not _is_list_of_rows(outputs):
        raise InputError(f"there are no examples: the outputs' shape is {outputs.shape}")
    return outputs, labels


def _dataset(schema: Schema, outputs: Column, labels: Column) -> Dataset:
    if schema.is_ragged and _is_list_of_rows(outputs) and len(labels.shape) == 2:
        outputs, labels = _ragged_pair(outputs, labels)
    else:
        if _is_list_of_rows(outputs) and not schema.is_ragged:
            outputs = _stacked(outputs)
        if _is_list_of_rows(labels) and not isinstance(outputs, ListedColumn):
            labels = _stacked(labels)
    return Dataset(schema, outputs, labels, true_value=_true_value(schema, outputs, labels))


def _is_list_of_rows(column: Column) -> bool:
    return isinstance(column, ListedColumn) and len(column.shape) == 2


def _stacked(column: Column) -> Column:
    assert isinstance(column, ListedColumn)
    return column.stacked()


def _ragged_pair(outputs: Column, labels: Column) -> tuple[RaggedColumn, RaggedColumn]:
    is_listed = isinstance(labels, ListedColumn)
    label_lists = labels.data if is_listed else list(labels.take(range(labels.shape[0])))
    scores, masks = RaggedColumn(outputs.data, "outputs"), RaggedColumn(label_lists, "labels")
    differ = np.flatnonzero(scores.lengths != masks.lengths)
    if len(differ):
        example = int(differ[0])
        raise InputError(
            f"there are {scores.lengths[example]} scores but {masks.lengths[example]} labels; "
            "a list needs a true or false label for each of its items",
            example,
        )
    return scores, masks


def _true_value(schema: Schema, outputs: Column, labels: Column) -> int | None:
    """Whether masks say true with 1 or with 255; None if nothing shows it, or needs it."""
    if schema.ignore == 255:
        return 1
    width = math.prod(outputs.shape[1:])
    if not schema.task.may_hold_masks or math.prod(labels.shape[1:]) != width:
        return None
    arrays = labels.data if isinstance(labels.data, list | tuple) else [labels.data]
    if all(map(_holds_no_numbers, arrays)):
        return None
    count, longest = labels.shape[0], max(1, STORED_CHUNK // max(width, 1))
    start, length = 0, max(1, _FIRST_LOOK // max(width, 1))
    while start < count:
        stop = min(start + (1 if isinstance(labels, ListedColumn) else length), count)
        # A slice of a Dask array is searched where it lives.
        part = labels.data[start:stop] if is_dask(labels.data) else labels.take(range(start, stop))
        if part.dtype.kind in "iuf":
            for value in (1, 255):
                if (part == value).any():
                    return value
        start, length = stop, min(_LOOK_GROWTH * length, longest)
    return None


def _holds_no_numbers(array: Any) -> bool:
    """Whether its type shows that already. Anything that has no NumPy type must be read first."""
    dtype = getattr(array, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind not in "iuf"
