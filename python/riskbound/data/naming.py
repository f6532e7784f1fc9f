"""Bringing the columns of outputs and labels into one order, by their names."""

from collections.abc import Sequence

from riskbound.contracts import Family, Schema
from riskbound.data import frames
from riskbound.data.columns import Column, first_label, reordered
from riskbound.errors import InputError
from riskbound.support.headers import without_shared_words
from riskbound.support.names import Name, are_numbers, listed


def in_order_for(family: Family, outputs: Column) -> Column:
    """The outputs with their columns as the family needs them, if their headers show how."""
    headers = outputs.headers
    return outputs if headers is None else reordered(outputs, family.order_columns(headers))


def classes_of(
    outputs: Column, labels: Column, classes: tuple[Name, ...] | None
) -> tuple[Name, ...] | None:
    """The class of each column, from the headers of the first outputs and any `classes=`."""
    headers = outputs.headers
    if headers is None or len(headers) < 2:
        return classes
    label = first_label(labels)
    if classes is not None:
        in_order = frames.classes_in_order(classes, headers)
        are_named = isinstance(label, str) or labels.headers or are_numbers(classes)
        if in_order != classes and not are_named:
            raise InputError(
                f"classes= has the order {listed(classes)}, but the outputs' columns have "
                f"{listed(headers)}, and the labels could go by either. Use one order for both"
            )
        return in_order
    bare = tuple(without_shared_words(headers))
    if isinstance(label, str):
        return headers if label in headers else bare
    are_indices = set(bare) == set(frames.default_headers(len(bare)))
    if are_indices and not _ascend(bare) and labels.shape != outputs.shape:
        return tuple(map(int, bare))
    return None


def _ascend(numbers: Sequence[str]) -> bool:
    return frames.is_in_order(list(map(int, numbers)))


def calibrated_order(schema: Schema, headers: Sequence[str] | None) -> list[int] | None:
    """Where the calibrated columns are among new ones; None if they are in their places."""
    if headers is None or (schema.width or 0) < 2:
        return None
    order = None
    for names in (schema.columns, schema.classes):
        # A file's one column of lists has one header for all the scores.
        if order is None and names is not None and len(names) == schema.width:
            order = frames.order_by_name(names, headers, "the outputs")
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
