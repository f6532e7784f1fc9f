"""Made-up examples on which a plugin shows what it does.

Files hold the plugins' responses to these examples, so the examples must never change.
"""

import functools
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from riskbound.contracts import RecordTask, Task
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Shape
from riskbound.tasks import ClassTask

Spread = Literal["probabilities", "wide"]
SPREADS: tuple[Spread, ...] = ("probabilities", "wide")

MOST_ELEMENTS = 1 << 22
"""Room for two examples of two million classes, and a limit on what a file can make us allocate."""

_WIDE_EXPONENT = 7
"""Wide numbers run to ±sinh(7), about ±550, and as many of them are small as are large."""

_SHARE_TRUE = 0.4
"""The share of a mask's labels that are true. Even a short row then has both kinds."""

_OUTPUTS_SEED = 0
_LABELS_SEED = 1
_SETS_SEED = 2
SUMMARY_SEED = 3
_FIRST_EXTRA_SEED = 4
"""Each kind of array has a seed of its own, so that none follows from another."""

_PROBES_REMEMBERED = 16
"""More than the plugins that a program has in use at one time."""


class Probe(NamedTuple):
    """What it takes to make the same examples again."""

    task: Task
    shape: Shape
    """Of the outputs, with the examples on axis 0."""
    label_shape: Shape
    spread: Spread


@functools.lru_cache(maxsize=_PROBES_REMEMBERED)
def outputs_of(probe: Probe) -> Floats:
    """Outputs for a family."""
    outputs = _numbers(probe.shape, probe.spread, _OUTPUTS_SEED)
    if probe.task.makes_intervals and outputs.ndim > 1:
        outputs = np.sort(outputs, axis=-1)
    elif probe.task.sums_to_one and probe.spread == "probabilities":
        # Left as they are, many classes would all have nearly the same small probability.
        odds = np.square(outputs / (1 - outputs))
        outputs = odds / odds.sum(axis=-1, keepdims=True)
    return arrays.read_only(outputs)


@functools.lru_cache(maxsize=_PROBES_REMEMBERED)
def labels_and_sets_of(probe: Probe) -> tuple[Array, Array]:
    """Labels and sets for a loss."""
    labels: Array
    sets: Array
    if isinstance(probe.task, RecordTask):
        return _items_and_sets_of(probe)
    if probe.task.labels_are_elements:
        labels = uniform(probe.label_shape, _LABELS_SEED) < _SHARE_TRUE
    elif isinstance(probe.task, ClassTask):
        labels = (uniform(probe.label_shape, _LABELS_SEED) * probe.shape[-1]).astype(np.int64)
    else:
        labels = _numbers(probe.label_shape, probe.spread, _LABELS_SEED)
    if probe.task.makes_intervals:
        sets = np.sort(_numbers((*probe.label_shape, 2), probe.spread, _SETS_SEED), axis=-1)
    else:
        # The sets run from empty to full, so that even a loss of all or nothing varies.
        sets = (np.linspace(0, 1, probe.shape[0]) > uniform(probe.shape, _SETS_SEED).T).T
    return arrays.read_only(labels), arrays.read_only(np.ascontiguousarray(sets))


def _items_and_sets_of(probe: Probe) -> tuple[Array, Array]:
    task = probe.task
    pool = np.asarray(task.test_labels(None, []))
    choices = (uniform(probe.label_shape, _LABELS_SEED) * len(pool)).astype(np.int64)
    scores, labels = task.test_examples(uniform(probe.shape, _OUTPUTS_SEED), pool[choices])
    sets = scores > np.linspace(1, 0, len(scores))[:, None]
    if not task.makes_masks:
        sets = np.where(sets, uniform(probe.shape, _SETS_SEED), task.extreme_sets(sets, full=False))
    return arrays.read_only(labels), arrays.read_only(sets)


def extras_of(probe: Probe, needs: Sequence[str]) -> dict[str, Array]:
    """A positive number for each example, under each of these names."""
    return {
        name: arrays.read_only(np.abs(_numbers(probe.shape[:1], probe.spread, seed)))
        for seed, name in enumerate(sorted(needs), _FIRST_EXTRA_SEED)
    }


def _numbers(shape: Shape, spread: Spread, seed: int) -> Floats:
    shares = uniform(shape, seed)
    return shares if spread == "probabilities" else np.sinh(_WIDE_EXPONENT * (2 * shares - 1))


def uniform(shape: Shape, seed: int) -> Floats:
    """Numbers in [0, 1) from NumPy's legacy generator, whose stream is promised never to change."""
    return np.random.RandomState(seed).random_sample(math.prod(shape)).reshape(shape)
