"""Bringing the columns of outputs and labels into one order, by their names."""

from collections.abc import Sequence

import numpy as np

from riskbound.contracts import Family, Schema
from riskbound.data.columns import Column, first_label, reordered
from riskbound.errors import InputError
from riskbound.support.headers import columns_named, is_in_order, without_shared_words, words_in
from riskbound.support.names import Name, are_numbers, listed


def in_order_for(family: Family, outputs: Column) -> Column:
    """The outputs with their columns as the family needs them, if their headers show how."""
    headers = outputs.headers
    return outputs if headers is None else reordered(outputs, family.order_columns(headers))


def _positions(width: int) -> list[str]:
    return list(map(str, range(width)))


def only_count_up(names: Sequence[Name]) -> bool:
    """Whether these are what pandas or polars call the columns of an array, which have no names."""
    return [str(name).removeprefix("column_") for name in names] == _positions(len(names))


def _order_by_name(wanted: Sequence[Name], headers: Sequence[str], what: str) -> list[int] | None:
    """Where each wanted column is among the headers of `what`; None if the names do not tell."""
    found = columns_named(wanted, headers)
    order = [column for column in found if column is not None]
    if len(order) == len(wanted) == len(headers):
        return order
    # Numbers that only count up are names if all of them match, and otherwise a coincidence.
    if not order or only_count_up(wanted) or only_count_up(headers):
        return None
    if len(order) < len(wanted):
        missing = [name for name, column in zip(wanted, found, strict=True) if column is None]
        raise InputError(
            f"{what} have no column for {listed(missing)}; theirs are {listed(headers)}. "
            "Rename the columns, or pass an array to go by position"
        )
    extra = [header for column, header in enumerate(headers) if column not in order]
    raise InputError(f"{what} have the further columns {listed(extra)}; leave those out")


# The first examples


def classes_of(
    outputs: Column, labels: Column, classes: tuple[Name, ...] | None
) -> tuple[Name, ...] | None:
    """The class of each column, from the headers of the first outputs and any `classes=`."""
    headers = outputs.headers
    if headers is None or only_count_up(headers):
        return classes
    if len(headers) == 1:
        _check_not_negative_class(headers[0], classes)
        return classes
    if classes is not None:
        return _in_order_of_headers(classes, headers, labels)
    by_index = columns_named(_positions(len(headers)), headers)
    order = [column for column in by_index if column is not None]
    are_shuffled_indices = len(order) == len(headers) and not is_in_order(order)
    if are_shuffled_indices and labels.shape != outputs.shape:
        return tuple(np.argsort(order).tolist())
    return classes_in(headers, labels)


def classes_in(headers: Sequence[str], labels: Column) -> tuple[str, ...] | None:
    """The classes that the headers name, if the labels are text."""
    label = first_label(labels)
    if not isinstance(label, str):
        return None
    return tuple(headers if label in headers else without_shared_words(headers))


def _in_order_of_headers(
    classes: tuple[Name, ...], headers: Sequence[str], labels: Column
) -> tuple[Name, ...]:
    order = _order_by_name(classes, headers, "the outputs")
    if order is None or is_in_order(order):
        return classes
    labels_name_classes = isinstance(first_label(labels), str) or are_numbers(classes)
    if not labels_name_classes and labels.headers is None:
        raise two_orders(classes, headers, "the labels")
    return tuple(classes[position] for position in np.argsort(order))


def two_orders(classes: Sequence[Name], headers: Sequence[Name], what: str) -> InputError:
    return InputError(
        f"classes= has the order {listed(classes)}, but the outputs' columns have "
        f"{listed(headers)}, and {what} could go by either. Use one order for both"
    )


def _check_not_negative_class(header: str, classes: Sequence[Name] | None) -> None:
    if classes is None or len(classes) != 2:
        return
    negative, positive = (words_in(str(name)) for name in classes)
    if negative and negative <= words_in(header) and not positive <= words_in(header):
        raise InputError(
            f"the column {header!r} scores {classes[0]!r}, but the second of classes=, "
            f"{classes[1]!r}, is the positive class. Pass its scores, or swap the classes"
        )


# Any examples


def calibrated_order(schema: Schema, headers: Sequence[str] | None) -> list[int] | None:
    """Where the calibrated columns are among new ones; None if they are in their places."""
    if headers is None or (schema.width or 0) < 2:
        return None
    order = _first_order([schema.columns, schema.classes, schema.label_columns], schema, headers)
    return None if is_in_order(order) else order


def _first_order(
    candidates: Sequence[Sequence[Name] | None],
    schema: Schema,
    headers: Sequence[str],
    what: str = "the outputs",
) -> list[int] | None:
    # A file's one column of lists has one header for all the scores.
    known = [names for names in candidates if names is not None and len(names) == schema.width]
    for names in known or [_positions(schema.width or 0)]:
        order = _order_by_name(names, headers, what)
        if order is not None:
            return order
    return None


def in_order_for_task(schema: Schema, labels: Column) -> Column:
    """Labels that have columns of their own, such as a cascade's two, in the task's order."""
    if labels.headers is None:
        return labels
    order = None
    if schema.width is None and schema.label_columns is not None:
        order = _order_by_name(schema.label_columns, labels.headers, "the labels")
    return reordered(labels, order or schema.task.order_label_columns(labels.headers))


def align_labels(schema: Schema, given: Column, labels: Column) -> Column:
    """Labels with their columns in the calibrated order. `given` are the outputs as they came."""
    if labels.shape != given.shape:
        return labels
    return aligned(schema, given.headers, labels, "the labels")


def aligned(schema: Schema, headers: Sequence[str] | None, column: Column, what: str) -> Column:
    """A value for each output, in the calibrated order. The outputs came with these `headers`."""
    if schema.width is None or column.shape[1:] != (schema.width,):
        return column
    outputs_order = calibrated_order(schema, headers)
    if column.headers is not None:
        known = [schema.label_columns, schema.classes, schema.columns]
        order = _first_order(known, schema, column.headers, what)
        if order is not None:
            return reordered(column, order)
        order = _order_by_name(headers or (), column.headers, what)
        if order is not None:
            return reordered(reordered(column, order), outputs_order)
    if outputs_order is not None:
        raise InputError(
            f"the outputs' columns are in another order than at calibration, and {what}' "
            f"columns have no names to say which order they are in. Pass {what} as a data "
            "frame with the classes as headers, or put the outputs in the calibrated order"
        )
    return column
