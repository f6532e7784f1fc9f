"""A few large batches, for the faults that small ones cannot show.

Hypothesis draws each element apart, which is too slow at these sizes, so NumPy draws them.
"""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np

from riskbound.contracts import Task
from riskbound.support.arrays import Array, Shape
from riskbound.testing.forms import Form, Forms
from riskbound.testing.shapes import example_shapes


class _Size(NamedTuple):
    examples: int
    sides: Shape
    dtype: str = "float64"


_SIZES = (
    # These have more elements than a byte can count.
    _Size(4, (24, 31)),
    _Size(4, (8, 11, 9)),
    # These have more than float16 can count.
    _Size(3, (72, 61), "float32"),
    _Size(3, (17, 15, 18), "float32"),
    # These have more than two bytes can count.
    _Size(2, (264, 251)),
    _Size(2, (41, 39, 42)),
)

_SMALL_SIDES = (2, 3, 4)
"""For the batches that are large in another way. An image has the last two."""

_MANY_EXAMPLES = 300
"""More than a byte can count."""

_WIDE_EXAMPLES = 4
"""One for each pattern of labels."""

_MOST_ELEMENTS = 1 << 19
"""A larger batch is left out, as every law makes dozens of calls on it."""

_OBJECTS = 4
"""So many boxes of random sizes are apart in some examples, and overlap in others."""


def large_batches(task: Task, forms: Forms, seed: int) -> Iterator[tuple[Array, Array]]:
    """`(outputs, labels)` with many examples, with many classes, and with large images."""
    rng = np.random.default_rng(abs(seed))
    for form, size in _plan(task, forms):
        outputs_shape, labels_shape = example_shapes(task, form.width, size.sides)
        if size.examples * math.prod(outputs_shape) <= _MOST_ELEMENTS:
            outputs = _outputs(rng, task, form, (size.examples, *outputs_shape))
            labels = _labels(rng, task, form, (size.examples, *labels_shape))
            yield task.test_examples(outputs.astype(size.dtype), labels)


def _plan(task: Task, forms: Forms) -> Iterator[tuple[Form, _Size]]:
    first = forms.narrow[0]
    small_sides = _SMALL_SIDES[-first.image_axes :]
    yield first, _Size(_MANY_EXAMPLES, small_sides)
    for form in forms.wide:
        yield form, _Size(_WIDE_EXAMPLES, small_sides)
    narrowest = {form.image_axes: form for form in reversed(forms.narrow)}
    for size in _SIZES:
        if form_of_size := narrowest.get(len(size.sides)):
            width = form_of_size.width
            # A task that has no images ignores the sides.
            if example_shapes(task, width, size.sides) != example_shapes(task, width, small_sides):
                yield form_of_size, size


def _outputs(rng: np.random.Generator, task: Task, form: Form, shape: Shape) -> Array:
    outputs: Array = rng.random(shape)
    if task.makes_intervals and form.width is not None:
        outputs.sort()
    elif task.sums_to_one:
        outputs /= outputs.sum(axis=-1, keepdims=True)
    return outputs


def _labels(rng: np.random.Generator, task: Task, form: Form, shape: Shape) -> Array:
    pool = np.asarray(task.test_labels(form.width, np.linspace(0, 1, 101).tolist()))
    choices = rng.integers(len(pool), size=shape)
    if choices.ndim > 1 and len(pool) > 1:
        # Noise comes last, and so only in small images, as it makes thousands of objects.
        patterns = cycle(["objects", "one object", "objects", "noise"])
        for example, pattern in zip(choices, patterns, strict=False):
            if pattern == "objects":
                _paint_objects(rng, example, len(pool))
            elif pattern == "one object":
                example.fill(1)
                example.flat[0] = 0
    return np.asarray(pool[choices])


def _paint_objects(rng: np.random.Generator, example: Array, values: int) -> None:
    """Boxes on a background of the task's plainest label, which comes first."""
    example.fill(0)
    for _ in range(_OBJECTS):
        ends = [np.sort(rng.integers(side, size=2)) for side in example.shape]
        box = tuple(slice(first, last + 1) for first, last in ends)
        example[box] = rng.integers(1, values)
