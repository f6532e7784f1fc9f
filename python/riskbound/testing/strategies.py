"""Hypothesis strategies of small, awkward batches, in the form in which plugins see them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, get_args

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from riskbound.arrays import Array
from riskbound.contracts import CLASS_TASKS, MASK_TASKS, TASKS
from riskbound.errors import InputError

Values = Literal["ties", "probabilities", "logits", "extremes"]
VALUES: tuple[Values, ...] = get_args(Values)

INTERVAL_TASKS = ("regression", "image-regression")
"""The tasks whose sets are intervals, not masks."""
DISTRIBUTION_TASKS = (*CLASS_TASKS, "distogram")
"""The tasks whose probabilities sum to 1."""

# Twice float64, in which rounding hides least.
_DTYPES = ("float64", "float32", "float64", "float16")


def default_widths(task: str) -> tuple[int | None, ...]:
    """The lengths of the outputs' last axis that are drawn; None where there is no such axis."""
    if task in INTERVAL_TASKS:
        return (None, 2, 3) if task == "regression" else (2, 3)
    return (None,) if task in ("binary", "segmentation") else (2, 3, 4, 5, 8)


def shapes(task: str, width: int | None, rows: int, columns: int) -> tuple[tuple[int, ...], ...]:
    """The shapes of one example's outputs and labels, where an image is `rows` by `columns`."""
    grid: tuple[int, ...] = ()
    if task in ("segmentation", "label-map", "image-regression", "distogram"):
        grid = (rows, rows if task == "distogram" else columns)
    outputs = grid if width is None else (*grid, width)
    return outputs, outputs if task in MASK_TASKS else grid


def examples(
    task: str,
    *,
    widths: Sequence[int | None] | None = None,
    values: Sequence[Values] = VALUES,
) -> st.SearchStrategy[tuple[Array, Array]]:
    """`(outputs, labels)` for one to five examples of a task, in float16, float32 or float64.

    `widths` are the numbers of classes (or of values in a regression's prediction) to draw from.
    Each batch holds one kind of `values`: "ties" and "probabilities" lie in [0, 1] and, where the
    task has one true class, sum to 1; "logits" have either sign; "extremes" include ±inf.
    """
    if task not in TASKS:
        raise InputError(f"task must be one of {', '.join(TASKS)}, got {task!r}")
    if not values or not set(values) <= set(VALUES):
        raise InputError(f"values must list one or more of {', '.join(VALUES)}, got {values!r}")
    sides = st.integers(2, 4 if task == "segmentation" else 3)
    forms = st.tuples(
        st.sampled_from(values),
        st.sampled_from(_DTYPES),
        st.sampled_from(widths or default_widths(task)),
        sides,
        sides,
    )
    return _batches(task, forms)


@st.composite
def _batches(draw: st.DrawFn, task: str, forms: st.SearchStrategy[Any]) -> tuple[Array, Array]:
    values, dtype, width, rows, columns = draw(forms)
    outputs_shape, labels_shape = shapes(task, width, rows, columns)
    example = st.tuples(
        _arrays(outputs_shape, _numbers(values, dtype)), _labels(task, labels_shape, width, values)
    )
    # A list of examples, so that shrinking can drop any of them.
    outputs, labels = map(
        np.stack, zip(*draw(st.lists(example, min_size=1, max_size=5)), strict=True)
    )
    if values in ("ties", "probabilities") and width is not None:
        if task in INTERVAL_TASKS:
            outputs = np.sort(outputs)
        elif task in DISTRIBUTION_TASKS or draw(st.booleans()):
            outputs = _normalised(outputs, in_sixteenths=values == "ties" and draw(st.booleans()))
    return outputs.astype(dtype), labels


@cache
def _numbers(values: Values, dtype: str) -> st.SearchStrategy[float]:
    if values == "ties":
        return st.sampled_from([0.0, 1.0, 0.5, 0.25, 0.75])
    if values == "probabilities":
        return st.integers(0, 1000).map(lambda thousandths: thousandths / 1000)
    if values == "logits":
        return st.integers(-80, 80).map(lambda eighths: eighths / 8)
    limits = np.finfo(dtype)
    # Compiled code overflows without a signal, so stay where a product still fits in float64.
    huge = min(float(limits.max), 1e150)
    sizes = [0.0, 1.0, np.inf, huge, float(limits.smallest_subnormal), 1 - float(limits.epsneg)]
    return st.sampled_from([sign * size for size in sizes for sign in (1, -1)])


@cache
def _arrays(
    shape: tuple[int, ...], elements: st.SearchStrategy[Any], dtype: str = "float64"
) -> st.SearchStrategy[Array]:
    # Filling makes large arrays quick, and mostly ties; small ones are drawn in full.
    fill = elements if np.prod(shape) > 9 else st.nothing()
    return hnp.arrays(dtype, shape, elements=elements, fill=fill)


@cache
def _labels(
    task: str, shape: tuple[int, ...], width: int | None, values: Values
) -> st.SearchStrategy[Array]:
    if task in MASK_TASKS:
        mixed = _arrays(shape, st.booleans(), "bool")
        uniform = st.booleans().map(lambda truth: np.full(shape, truth))
        return st.integers(0, 4).flatmap(lambda choice: uniform if choice == 4 else mixed)
    if task in CLASS_TASKS:
        ignored = [-1] if task == "label-map" else []
        return _arrays(shape, st.sampled_from([*range(width or 2), *ignored]), "int64")
    if task == "distogram":
        reals = st.integers(0, 96).map(lambda quarters: quarters / 4)
    else:
        reals = _numbers("logits" if values == "extremes" else values, "float64")
    if task != "regression":
        reals = st.tuples(reals, st.integers(0, 5)).map(lambda x: np.nan if x[1] == 5 else x[0])
    return _arrays(shape, reals)


def _normalised(weights: Array, *, in_sixteenths: bool) -> Array:
    """Rows that sum to 1. Sixteenths add up with no rounding, which makes boundaries exact."""
    weights = weights + ~weights.any(axis=-1, keepdims=True)
    shares = weights / weights.sum(axis=-1, keepdims=True)
    if in_sixteenths:
        shares = np.diff(np.round(16 * shares.cumsum(axis=-1)), prepend=0) / 16
    return np.asarray(shares)
