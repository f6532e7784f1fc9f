"""Tasks whose labels say how good something is: the quality of an answer, or an item's gain."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound.contracts import Labels, MaskValues, Match, Schema, Shapes, Task
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Mask, Shape
from riskbound.support.headers import words_in
from riskbound.tasks.labels import as_reals, misfit
from riskbound.tasks.lists import Lists
from riskbound.tasks.masks import Multilabel
from riskbound.tasks.shapes import are_alike, shared_shape

_TEST_QUALITIES = (0.0, 1.0, 0.5, 0.25, 0.9)
_TEST_GAINS = (0.0, 1.0, 3.0, 0.5)

_OFTEN_CHEAP = frozenset({"cheap", "small", "weak", "fast", "mini", "draft", "local", "student"})
_OFTEN_COSTLY = frozenset({"costly", "expensive", "large", "big", "strong", "slow", "teacher"})
"""These words only raise a doubt, as one maker's large model may be the cheaper of two."""


def _read_grades(labels: Array, schema: Schema, highest: float, why: str) -> tuple[Array, Mask]:
    """The grades, with 0 for those that are ignored, and which those are."""
    grades = as_reals(labels, schema.ignore, may_be_unknown=False)
    if np.nanmin(grades, initial=0) < 0 or (highest < math.inf and (grades > highest).any()):
        arrays.reject((grades < 0) | (grades > highest), grades, "labels", why)
    if schema.ignore is None:
        return grades, np.zeros(0, np.bool_)
    return np.nan_to_num(grades), np.isnan(grades)


class _Qualities(Task):
    """A confidence for each example, a yes or a no as its set, and qualities from 0 to 1."""

    axes = (1,)
    same_outputs_as = "binary"
    may_hold_masks = False
    sets_hold_labels = False
    test_widths = (None,)

    def class_count(self, schema: Schema) -> None:
        return None

    def _read(self, labels: Array, schema: Schema) -> Labels:
        why = "a quality is from 0 to 1, so divide by the highest that there can be"
        qualities, is_ignored = _read_grades(labels, schema, 1, why)
        if not is_ignored.any():
            return Labels(qualities)
        ignored_examples = np.asarray(arrays.per_example(is_ignored).any(axis=1))
        return Labels(qualities, ignored_examples=ignored_examples)

    def test_labels(self, width: int | None, numbers: Sequence[float]) -> Sequence[Any]:
        return _TEST_QUALITIES


class GradedAnswer(_Qualities):
    """An answer is given if its confidence is high enough."""

    name = "graded-answer"
    form = "confidences (n,) with qualities (n,)"
    table_labels = "number"
    flag_verb = "answered"

    def match(self, shapes: Shapes) -> Match | None:
        shape = shared_shape(shapes)
        return Match(shape) if shape is not None and len(shape) == 1 else None

    def read_labels(
        self, labels: Array, shape: Shape, schema: Schema, mask_values: MaskValues
    ) -> Labels:
        qualities = schema.label_for_each_output(labels, shape)
        if qualities is None:
            raise misfit(labels, shape)
        return self._read(qualities, schema)

    def describe(self, schema: Schema) -> str:
        return "answers with a confidence and a quality"

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (), ()


class Cascade(_Qualities):
    """A cheap model answers if its confidence is high enough, and otherwise a costly one does."""

    name = "cascade"
    form = "the cheap model's confidences (n,) with qualities (n, 2), cheap then costly"
    flag_verb = "answered by the cheap model"

    def match(self, shapes: Shapes) -> Match | None:
        fits = shapes.outputs[1:] in ((), (1,)) and shapes.labels[1:] == (2,)
        return Match(shapes.outputs[:1]) if fits else None

    def order_label_columns(self, headers: Sequence[str]) -> list[int] | None:
        if len(headers) != 2:
            return None
        first, second = map(words_in, headers)
        if "cheap" in first or "costly" in second:
            return None
        if "costly" in first or "cheap" in second:
            return [1, 0]
        if first & _OFTEN_COSTLY or second & _OFTEN_CHEAP:
            raise InputError(
                f"a cascade's labels are the cheap model's qualities and then the costly one's, "
                f"but {headers[0]!r} and {headers[1]!r} look like the reverse. Name the columns "
                "'cheap' and 'costly', or pass an array in that order"
            )
        return None

    def read_labels(
        self, labels: Array, shape: Shape, schema: Schema, mask_values: MaskValues
    ) -> Labels:
        if labels.shape != (*shape, 2):
            raise InputError(
                f"a cascade needs two qualities for each example, cheap then costly, but the "
                f"labels' examples have the shape {labels.shape[1:]}"
            )
        return self._read(labels, schema)

    def describe(self, schema: Schema) -> str:
        if len(schema.label_columns or ()) != 2:
            return "a cascade, with the cheap model's quality and then the costly one's"
        cheap, costly = schema.label_columns or ()
        return f"a cascade, with {cheap!r} as the cheap model and {costly!r} as the costly one"

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (), (2,)


class _Gains(Task):
    """What replaces the mask in a task that has a label for each element."""

    may_hold_masks = False

    def check_schema(self, schema: Schema) -> None:
        Task.check_schema(self, schema)

    def read_labels(
        self, labels: Array, shape: Shape, schema: Schema, mask_values: MaskValues
    ) -> Labels:
        given = schema.label_for_each_output(labels, shape)
        if given is None:
            raise misfit(labels, shape)
        why = "a gain is 0 or more. If that marks an item with no judgement, name it with ignore="
        gains, is_ignored = _read_grades(given, schema, math.inf, why)
        return Labels(gains, is_ignored if is_ignored.any() else None)

    def mask_in_place(self, labels: Array, shape: Shape, schema: Schema) -> None:
        return None

    def test_labels(self, width: int | None, numbers: Sequence[float]) -> Sequence[Any]:
        return _TEST_GAINS


class GradedLists(_Gains, Lists):
    """Lists in which each item has a gain, such as its graded relevance."""

    name = "graded-list"
    form = "a list of 1-D scores with a list of gains of the same lengths"
    same_outputs_as = Lists.name

    def class_count(self, schema: Schema) -> None:
        return None


class GradedMultilabel(_Gains, Multilabel):
    """Columns that each have a gain."""

    name = "graded-multilabel"
    form = "scores (n, K) with gains (n, K)"
    same_outputs_as = Multilabel.name
    table_labels = None  # type: ignore[assignment]

    def match(self, shapes: Shapes) -> Match | None:
        fits = len(shapes.outputs) == 2 and are_alike(shapes)
        return Match(shapes.outputs) if fits else None

    def describe(self, schema: Schema) -> str:
        return f"{schema.width:,} columns, each with a gain"
