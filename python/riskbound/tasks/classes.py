"""Tasks in which each example, or each pixel, has one true class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound import kernels
from riskbound.contracts import Labels, MaskValues, Match, Schema, Shapes, Task
from riskbound.contracts.task import MOST_AXES
from riskbound.errors import InputError
from riskbound.support.arrays import Array, Indices, Mask, Shape
from riskbound.support.names import listed
from riskbound.tasks.labels import IGNORED_CLASS, as_indices, as_mask, from_one_hot, misfit
from riskbound.tasks.shapes import are_alike, has_label_per_row


def read_classes(labels: Array, shape: Shape, schema: Schema) -> Labels | None:
    """The labels as indices, or None if there is not one for each row of class scores."""
    names = schema.label_for_each_prediction(labels, shape)
    if names is None:
        return None
    return _as_labels(as_indices(names, shape[-1], schema.classes, schema.ignore), schema)


def _as_labels(indices: Indices, schema: Schema) -> Labels:
    if schema.background is not None:
        indices = np.where(indices == background_index(schema), IGNORED_CLASS, indices)
    if indices.ndim == 1 and (schema.ignore is not None or schema.background is not None):
        return Labels(indices, ignored_examples=indices == IGNORED_CLASS)
    return Labels(indices)


def background_index(schema: Schema) -> int | None:
    """The column of the background, which is named as a label would be."""
    if schema.background is None:
        return None
    label = np.array([schema.background])
    try:
        return int(as_indices(label, schema.width or 0, schema.classes, None)[0])
    except InputError:
        known = listed(schema.classes or range(schema.width or 0))
        raise InputError(
            f"background={schema.background!r} is not one of the classes: {known}"
        ) from None


def describe_classes(description: str, schema: Schema) -> str:
    """Add a caution to two columns, which users often take for a binary task."""
    if schema.width != 2:
        return description
    return f"{description} that both count (for the positive class alone, pass only its column)"


class ClassTask(Task):
    """A task whose labels are int64 indices into the last axis, and whose sets are masks."""

    can_pick_label_levels = True
    sums_to_one = True
    takes_background = True
    element_noun = "class"

    def check_schema(self, schema: Schema) -> None:
        super().check_schema(schema)
        background_index(schema)  # It raises if there is no such class.

    def read_labels(
        self, labels: Array, shape: Shape, schema: Schema, mask_values: MaskValues
    ) -> Labels:
        indices = read_classes(labels, shape, schema)
        if indices is not None:
            return indices
        one_hot = schema.label_for_each_output(labels, shape)
        if one_hot is None:
            raise misfit(labels, shape)
        mask = as_mask(one_hot, mask_values, schema.ignore)
        # With a background, a place that has no class is as good as one that has that.
        may_be_padded = schema.background is not None
        columns = from_one_hot(mask.values, mask.ignored_elements, may_be_padded=may_be_padded)
        return _as_labels(columns, schema)

    def pick_label_levels(self, levels: Array, labels: Array) -> Array:
        return kernels.pick(levels, labels)

    def unknown_labels(self, labels: Array) -> Mask | None:
        return None if labels.min(initial=0) >= 0 else np.asarray(labels == IGNORED_CLASS)

    def test_labels(self, width: int | None, numbers: Sequence[float]) -> Sequence[Any]:
        return range(width or 2)


class Multiclass(ClassTask):
    """A score for each class, of which one is true."""

    name = "multiclass"
    form = "scores (n, K) with class labels (n,)"
    axes = (2,)
    sets_are_classes = True
    splits_by_class = True
    table_labels = "one-class"

    def match(self, shapes: Shapes) -> Match | None:
        if len(shapes.outputs) != 2:
            return None
        if has_label_per_row(shapes):
            return Match(shapes.outputs)
        may_be_one_hot = are_alike(shapes) and shapes.outputs[1] > 1
        return Match(shapes.outputs, is_natural=False) if may_be_one_hot else None

    def describe(self, schema: Schema) -> str:
        return describe_classes(super().describe(schema), schema)

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (width or 2,), ()


class LabelMap(ClassTask):
    """Class scores for each pixel. A pixel whose label is -1 is ignored."""

    name = "label-map"
    form = "scores (n, H, W, K) with class labels (n, H, W)"
    axes = range(3, MOST_AXES + 1)
    splits_by_class = True
    example_noun = "map"
    element_noun = "label"

    def match(self, shapes: Shapes) -> Match | None:
        if len(shapes.outputs) < 3:
            return None
        if has_label_per_row(shapes):
            return Match(shapes.outputs)
        may_be_one_hot = are_alike(shapes)
        return Match(shapes.outputs, is_natural=False) if may_be_one_hot else None

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (height, breadth, width or 2), (height, breadth)

    def test_labels(self, width: int | None, numbers: Sequence[float]) -> Sequence[Any]:
        return [*super().test_labels(width, numbers), IGNORED_CLASS]
