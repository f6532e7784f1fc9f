"""Bringing the columns of outputs and labels into one order, by their names."""

from collections.abc import Sequence
from typing import NamedTuple

from riskbound.contracts import Schema, Task
from riskbound.data import frames
from riskbound.data.columns import Column, first_label, reordered
from riskbound.errors import InputError
from riskbound.support.headers import without_shared_words
from riskbound.support.names import Name, are_numbers, listed


class NamedOutputs(NamedTuple):
    """Outputs whose columns are in the order that will be calibrated, and their classes."""

    outputs: Column
    classes: tuple[Name, ...] | None


def name_new(
    outputs: Column, labels: Column, classes: tuple[Name, ...] | None, tasks: Sequence[Task]
) -> NamedOutputs:
    """Apply whatever the headers of the first outputs say."""
    headers = outputs.headers
    if headers is None or len(headers) < 2:
        return NamedOutputs(outputs, classes)
    for task in tasks:
        order = task.order_columns(headers)
        if order is not None:
            return NamedOutputs(reordered(outputs, order), classes)
    label = first_label(labels)
    if classes is not None:
        in_order = frames.classes_in_order(classes, headers)
        are_named = isinstance(label, str) or labels.headers or are_numbers(classes)
        if in_order != classes and not are_named:
            raise InputError(
                f"classes= has the order {listed(classes)}, but the outputs' columns have "
                f"{listed(headers)}, and the labels could go by either. Use one order for both"
            )
        return NamedOutputs(outputs, in_order)
    bare = tuple(without_shared_words(headers))
    if isinstance(label, str):
        return NamedOutputs(outputs, headers if label in headers else bare)
    is_shuffled = set(bare) == set(frames.default_headers(len(bare))) and not _ascend(bare)
    if is_shuffled and len(labels.shape) == 1:
        return NamedOutputs(outputs, tuple(map(int, bare)))
    return NamedOutputs(outputs, None)


def _ascend(numbers: Sequence[str]) -> bool:
    return frames.is_in_order(list(map(int, numbers)))


def calibrated_order(schema: Schema, headers: Sequence[str] | None) -> list[int] | None:
    """Where the calibrated columns are among new ones; None if they are in their places."""
    if headers is None or (schema.width or 0) < 2:
        return None
    order = None
    for names in (schema.columns, schema.classes):
        if order is None and names is not None:
            order = frames.order_by_name(names, headers, "the outputs")
    if order is None:
        order = schema.task.order_columns(headers)
    return None if frames.is_in_order(order) else order


def align_labels(schema: Schema, given: Column, labels: Column) -> Column:
    """Labels with their columns in the calibrated order. `given` are the outputs as they came."""
    if labels.shape != given.shape or len(given.shape) != 2:
        return labels
    if labels.headers is not None:
        for names in (schema.classes, schema.columns):
            order = names and frames.order_by_name(names, labels.headers, "the labels")
            if order:
                return reordered(labels, order)
        order = given.headers and frames.order_by_name(given.headers, labels.headers, "the labels")
        if order:
            in_place = reordered(labels, order)
            return reordered(in_place, calibrated_order(schema, given.headers))
    if calibrated_order(schema, given.headers) is not None:
        raise InputError(
            "the outputs' columns are in another order than at calibration, and the labels' "
            "columns have no names to say which order they are in. Pass the labels as a data "
            "frame with the classes as headers, or put the outputs in the calibrated order"
        )
    return labels
