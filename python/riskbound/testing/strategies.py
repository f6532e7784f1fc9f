"""Hypothesis strategies of small, awkward batches, in the form in which plugins see them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from riskbound.contracts import Task
from riskbound.errors import InputError
from riskbound.plugins import as_task, registry
from riskbound.support.arrays import Array, Shape
from riskbound.testing.shapes import IMAGE_AXES, VOLUME_AXES, example_shapes, has_volumes

Values = Literal["ties", "probabilities", "logits", "extremes"]
VALUES: tuple[Values, ...] = get_args(Values)

_DTYPES = ("float64", "float32", "float64", "float16")
"""float64 is drawn twice as often as the others, as rounding hides least in it."""

_SIDES = st.integers(2, 4)
"""The sides of an image: large enough to have an inside, and small enough to read."""

_MOST_EXAMPLES = 5
"""A fault that needs more examples than this in one batch is rare, and hard to read."""

_DRAWN_IN_FULL = 9
"""Larger arrays are mostly filled with one value, which is quick and makes many ties."""

_LARGEST = 1e150
"""Compiled code overflows without a signal, so a product of two values must still fit float64."""


class _Kind(NamedTuple):
    """What the examples of one batch have in common."""

    values: Values
    dtype: str
    width: int | None
    sides: Shape


def examples(
    task: str,
    *,
    widths: Sequence[int | None] | None = None,
    values: Sequence[Values] = VALUES,
    image_axes: int = IMAGE_AXES,
) -> st.SearchStrategy[tuple[Array, Array]]:
    """A strategy that draws `(outputs, labels)` for one to five examples of `task`.

    The outputs are float16, float32 or float64.

    `widths` are the numbers of classes (or of values in a regression's prediction) to draw from.
    Each batch holds one kind of `values`: "ties" and "probabilities" lie in [0, 1] and, where the
    task has one true class, sum to 1; "logits" have either sign; "extremes" include ±inf.
    With `image_axes=3`, a task's images are volumes.
    """
    if task not in registry().task_names:
        raise InputError(f"task must be one of {', '.join(registry().task_names)}, got {task!r}")
    if not values or not set(values) <= set(VALUES):
        raise InputError(f"values must list one or more of {', '.join(VALUES)}, got {values!r}")
    if image_axes != IMAGE_AXES and not (image_axes == VOLUME_AXES and has_volumes(as_task(task))):
        raise InputError(
            f"image_axes must be 2, or 3 on a task of images, got {image_axes!r} on {task!r}"
        )
    kinds = st.builds(
        _Kind,
        values=st.sampled_from(values),
        dtype=st.sampled_from(_DTYPES),
        width=st.sampled_from(widths or as_task(task).test_widths),
        sides=st.tuples(*(_SIDES for _ in range(image_axes))),
    )
    return _batches(as_task(task), kinds)


@st.composite
def _batches(draw: st.DrawFn, task: Task, kinds: st.SearchStrategy[_Kind]) -> tuple[Array, Array]:
    kind = draw(kinds)
    outputs_shape, labels_shape = example_shapes(task, kind.width, kind.sides)
    example = st.tuples(
        _outputs(outputs_shape, kind.values, kind.dtype),
        _labels(task, labels_shape, kind.width, kind.values),
    )
    # The batch is drawn as a list of examples, so that shrinking can drop any of them.
    drawn = draw(st.lists(example, min_size=1, max_size=_MOST_EXAMPLES))
    outputs, labels = map(np.stack, zip(*drawn, strict=True))
    if kind.values in ("ties", "probabilities") and kind.width is not None:
        if task.makes_intervals:
            outputs = np.sort(outputs)
        elif task.sums_to_one or draw(st.booleans()):
            in_sixteenths = kind.values == "ties" and draw(st.booleans())
            outputs = _normalised(outputs, in_sixteenths=in_sixteenths)
    return task.test_examples(outputs.astype(kind.dtype), labels)


def _numbers(values: Values, dtype: str) -> list[float]:
    """What to draw from. Hypothesis shrinks toward the first ones."""
    if values == "ties":
        return [0.0, 1.0, 0.5, 0.25, 0.75]
    if values == "probabilities":
        return [thousandths / 1000 for thousandths in range(1001)]
    if values == "logits":
        return sorted((eighths / 8 for eighths in range(80, -81, -1)), key=abs)
    limits = np.finfo(dtype)
    huge, tiny = min(float(limits.max), _LARGEST), float(limits.smallest_subnormal)
    sizes = [0.0, 1.0, np.inf, huge, tiny, 1 - float(limits.epsneg)]
    return [sign * size for size in sizes for sign in (1, -1)]


def _arrays(shape: Shape, pool: Sequence[Any]) -> st.SearchStrategy[Array]:
    elements = st.sampled_from(pool)
    fill = elements if np.prod(shape) > _DRAWN_IN_FULL else st.nothing()
    return hnp.arrays(np.asarray(pool).dtype, shape, elements=elements, fill=fill)


@cache
def _outputs(shape: Shape, values: Values, dtype: str) -> st.SearchStrategy[Array]:
    return _arrays(shape, _numbers(values, dtype))


@cache
def _labels(
    task: Task, shape: Shape, width: int | None, values: Values
) -> st.SearchStrategy[Array]:
    # A true value is never infinite.
    numbers = _numbers("logits" if values == "extremes" else values, "float64")
    pool = task.test_labels(width, numbers)
    mixed = _arrays(shape, pool)
    uniform = st.sampled_from(pool).map(lambda label: np.full(shape, label))
    # One example in five has a single label throughout, such as an empty mask or a full one.
    return st.integers(0, 4).flatmap(lambda choice: uniform if choice == 4 else mixed)


def _normalised(weights: Array, *, in_sixteenths: bool) -> Array:
    """Rows that sum to 1. Sixteenths add up with no rounding, which makes boundaries exact."""
    weights = weights + ~weights.any(axis=-1, keepdims=True)
    shares = weights / weights.sum(axis=-1, keepdims=True)
    if in_sixteenths:
        shares = np.diff(np.round(16 * shares.cumsum(axis=-1)), prepend=0) / 16
    return np.asarray(shares)
