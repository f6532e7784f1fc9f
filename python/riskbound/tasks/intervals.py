"""Tasks whose sets are intervals."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from riskbound import kernels
from riskbound.contracts import Labels, MaskValues, Match, Schema, Shapes
from riskbound.contracts.task import MOST_AXES
from riskbound.support.arrays import Array, Mask, Shape
from riskbound.tasks.labels import as_reals, misfit
from riskbound.tasks.reals import RealTask, with_unknowns
from riskbound.tasks.shapes import are_alike, has_label_per_row, shared_shape


class IntervalTask(RealTask):
    """A task whose labels are float64, and whose sets have a last axis of (lower, upper).

    Unless the outputs are flat, their last axis holds each prediction's one, two or three values.
    """

    makes_intervals = True
    test_widths: ClassVar[tuple[int | None, ...]] = (2, 3)

    def size_without(self, ignored: Mask, sets: Array, size: Callable[[Array], Array]) -> Array:
        total = size(np.where(ignored[..., None], 0.0, sets))
        known_share = 1 - kernels.per_example(ignored).mean(axis=1)
        return np.asarray(total / np.where(known_share > 0, known_share, 1))

    def fault_in_sets(self, sets: Array, shape: Shape) -> str | None:
        predictions = shape[:-1] if self.has_columns and len(shape) > 1 else shape
        expected = (*predictions, 2)
        if sets.shape == expected and sets.dtype.kind == "f":
            return None
        return f"intervals of shape {expected}"

    def extents(self, sets: Array) -> Array:
        return np.asarray(sets * [-1.0, 1.0])

    def extreme_sets(self, like: Array, *, full: bool) -> Array:
        return np.full_like(like, (-np.inf, np.inf) if full else (np.inf, -np.inf))

    def test_labels(self, width: int | None, numbers: Sequence[float]) -> Sequence[Any]:
        return numbers

    def plain_family(self, width: int | None) -> str:
        return "scaled-interval" if width == 3 else "interval"


class Regression(IntervalTask):
    """A point, (lower, upper) or (lower, point, upper) for each example."""

    name = "regression"
    form = "outputs (n,), (n, 2) or (n, 3) with values (n,)"
    axes = (1, 2)
    table_labels = "number"
    test_widths = (None, 2, 3)

    def match(self, shapes: Shapes) -> Match | None:
        points = shared_shape(shapes)
        if points and len(points) == 1:
            return Match(points)
        fits = len(shapes.outputs) == 2 and has_label_per_row(shapes)
        return Match(shapes.outputs) if fits else None

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (() if width is None else (width,)), ()


class ImageRegression(IntervalTask):
    """The same for each pixel. Points need a last axis of length 1."""

    name = "image-regression"
    form = "outputs (n, H, W, 1 to 3) with values (n, H, W)"
    axes = range(3, MOST_AXES + 1)
    example_noun = "image"
    element_noun = "pixel"

    def match(self, shapes: Shapes) -> Match | None:
        if len(shapes.outputs) < 3:
            return None
        if shapes.outputs == (*shapes.labels, 1):
            # These are also the shapes of a segmentation with a lone channel.
            return Match(shapes.outputs, is_natural=False)
        return Match(shapes.outputs) if has_label_per_row(shapes) else None

    def describe(self, schema: Schema) -> str:
        if not has_row_of_values(schema):
            return super().describe(schema)
        columns = "a point" if schema.width == 1 else f"{schema.width:,} columns"
        return f"regression of several values, with {columns} for each"

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (height, breadth, width or 1), (height, breadth)

    def test_labels(self, width: int | None, numbers: Sequence[float]) -> Sequence[Any]:
        return with_unknowns(numbers)


def has_row_of_values(schema: Schema) -> bool:
    """Whether an example is no image, but one row of values, such as several outputs."""
    return isinstance(schema.task, ImageRegression) and schema.ndim == 3


class MultiOutput(IntervalTask):
    """A point for each of several values, which are covered together or not at all."""

    name = "multi-output"
    form = "points (n, d) with values (n, d)"
    axes = (2,)
    has_joint_label = True
    element_noun = "value"
    test_widths = (2, 3, 5)

    def match(self, shapes: Shapes) -> Match | None:
        fits = len(shapes.outputs) == 2 and are_alike(shapes)
        return Match(shapes.outputs) if fits else None

    def for_families(self, outputs: Array) -> Array:
        """Each point gets a last axis of its own, so that two are not taken for an interval."""
        return outputs[..., None]

    def read_labels(
        self, labels: Array, shape: Shape, schema: Schema, mask_values: MaskValues
    ) -> Labels:
        if labels.shape != shape:
            raise misfit(labels, shape)
        values = as_reals(labels, schema.ignore, may_be_unknown=False)
        if schema.ignore is None:
            return Labels(values)
        return Labels(values, ignored_examples=np.isnan(values.sum(axis=1)))

    def describe(self, schema: Schema) -> str:
        return f"regression of {schema.width:,} outputs together"

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (width or 2,), (width or 2,)

    def plain_family(self, width: int | None) -> str:
        return "interval"
