"""Tasks in which each element is true or false."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound.contracts import Labels, MaskValues, Match, Schema, Shapes, Task
from riskbound.contracts.task import MOST_AXES
from riskbound.errors import InputError
from riskbound.support.arrays import Array, Shape
from riskbound.tasks.classes import describe_classes, read_classes
from riskbound.tasks.labels import IGNORED_CLASS, as_indices, as_mask, misfit
from riskbound.tasks.shapes import are_alike, has_label_per_row, may_be_ragged, shared_shape


class MaskTask(Task):
    """A task whose labels and sets are boolean masks of the outputs' shape."""

    labels_are_elements = True
    can_pick_label_levels = True

    def check_schema(self, schema: Schema) -> None:
        super().check_schema(schema)
        if schema.ignore in (0, 1):
            raise InputError(f"ignore={schema.ignore!r} is one of a mask's own two values")

    def read_labels(
        self, labels: Array, shape: Shape, schema: Schema, mask_values: MaskValues
    ) -> Labels:
        mask = schema.label_for_each_output(labels, shape)
        if mask is None:
            raise misfit(labels, shape)
        if not schema.has_binary_classes:
            return as_mask(mask, mask_values, schema.ignore)
        indices = as_indices(mask, 2, schema.classes, schema.ignore)
        is_ignored = indices == IGNORED_CLASS
        return Labels(indices == 1, is_ignored if is_ignored.any() else None)

    def mask_in_place(self, labels: Array, shape: Shape, schema: Schema) -> Array | None:
        if labels.dtype not in (np.bool_, np.uint8) or schema.ignore is not None:
            return None
        if schema.has_binary_classes:
            return None
        return schema.label_for_each_output(labels, shape)

    def pick_label_levels(self, levels: Array, labels: Array) -> Array:
        return levels

    def test_labels(self, width: int | None, numbers: Sequence[float]) -> Sequence[Any]:
        return (False, True)


class Binary(MaskTask):
    """One score for each example, and a flag as its set."""

    name = "binary"
    form = "scores (n,) with 0/1 labels (n,)"
    axes = (1,)
    table_labels = "classes"
    test_widths = (None,)

    def match(self, shapes: Shapes) -> Match | None:
        shape = shared_shape(shapes)
        if shape is None or len(shape) != 1:
            return None
        return Match(shape, is_natural=not may_be_ragged(shapes))

    def class_count(self, schema: Schema) -> int:
        """The names are those of the negative class and of the positive one."""
        return 2

    def describe(self, schema: Schema) -> str:
        positive = schema.classes[1] if schema.classes else 1
        return f"{self.name}, with the positive class {positive!r}"

    def read_labels(
        self, labels: Array, shape: Shape, schema: Schema, mask_values: MaskValues
    ) -> Labels:
        mask = super().read_labels(labels, shape, schema, mask_values)
        return Labels(mask.values, ignored_examples=mask.ignored_elements)

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (), ()


class Multilabel(MaskTask):
    """A score for each class, of which any number are true."""

    name = "multilabel"
    form = "scores (n, K) with a mask (n, K)"
    axes = (2,)
    sets_are_classes = True
    table_labels = "classes"
    element_noun = "label"

    def match(self, shapes: Shapes) -> Match | None:
        if len(shapes.outputs) != 2:
            return None
        if are_alike(shapes):
            # A lone column is more likely that of a binary task.
            return Match(shapes.outputs, is_natural=shapes.outputs[1] > 1)
        return Match(shapes.outputs, is_natural=False) if has_label_per_row(shapes) else None

    def check_rivals(self, shapes: Shapes, rivals: Sequence[str]) -> None:
        if Binary.name in rivals and shapes.outputs[1] == 2 and not are_alike(shapes):
            raise InputError(
                "two score columns with one label each could mean two things for this loss. For "
                "the positive class alone, pass its column: scores[:, 1]. For sets of both "
                "classes, pass the labels as a mask of shape (n, 2)"
            )

    def read_labels(
        self, labels: Array, shape: Shape, schema: Schema, mask_values: MaskValues
    ) -> Labels:
        is_mask = schema.label_for_each_output(labels, shape) is not None
        indices = None if is_mask else read_classes(labels, shape, schema)
        if indices is None:
            return super().read_labels(labels, shape, schema, mask_values)
        return indices._replace(values=indices.values[:, None] == np.arange(shape[-1]))

    def describe(self, schema: Schema) -> str:
        return describe_classes(super().describe(schema), schema)

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (width or 1,), (width or 1,)


class Segmentation(MaskTask):
    """A score for each pixel of an image, a volume or a signal. Examples may differ in size."""

    name = "segmentation"
    form = "scores (n, H, W, ...) with a mask of that shape"
    axes = range(2, MOST_AXES + 1)
    has_columns = False
    example_noun = "image"
    element_noun = "pixel"
    test_widths = (None,)

    def match(self, shapes: Shapes) -> Match | None:
        if len(shapes.outputs) == 2 and are_alike(shapes):
            # These are signals if they may differ in length, and otherwise more likely classes.
            return Match(shapes.outputs, is_natural=may_be_ragged(shapes))
        shape = shared_shape(shapes)
        return Match(shape) if shape and len(shape) > 1 else None

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (height, breadth), (height, breadth)
