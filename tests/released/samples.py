"""Seeded model outputs and labels, and the forms in which a user may hold them.

Only uniform draws and correctly rounded arithmetic are used, and every sum is of whole numbers, so
a sample is the same to the last bit on every platform. Changing one voids what was recorded on it.
"""

from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np

# A group of this size is too small to certify at any target that the cases use.
SMALL_GROUP_SIZE = 4


@dataclass(frozen=True)
class Sample:
    outputs: Any
    labels: Any
    groups: Any = None


def draw(source, seed):
    """A source is a function that makes a sample from a random generator."""
    return source(np.random.default_rng(seed))


def masks(*shape):
    """Scores from 0 to 1, each of which is the chance that its element is true."""

    def source(rng):
        uniform = rng.random(shape)
        scores = uniform * uniform * (3 - 2 * uniform)
        return Sample(scores, rng.random(shape) < scores)

    return source


def classes(*shape, rare_last_class=False):
    """Probabilities on the last axis, and class indices that are drawn from them."""

    def source(rng):
        odds = rng.integers(1, 200, shape) ** 6
        if rare_last_class:
            odds[..., -1] = odds[..., -1] // 2000
        totals = odds.sum(axis=-1, keepdims=True)
        labels = (odds.cumsum(axis=-1) <= rng.integers(totals)).sum(axis=-1)
        return Sample(odds / totals, labels)

    return source


def values(*shape, width=None):
    """Real labels, with points, (lower, upper) or (lower, point, upper) as their predictions."""

    def source(rng):
        point, spread = 10 * rng.random(shape), 0.5 + rng.random(shape)
        labels = point + 2 * spread * (rng.random(shape) - rng.random(shape))
        if len(shape) > 1:
            labels[rng.random(shape) < 0.1] = np.nan
        if width is None:
            return Sample(point, labels)
        lower, upper = point - spread, point + spread
        columns = {1: [point], 2: [lower, upper], 3: [lower, point, upper]}
        return Sample(np.stack(columns[width], axis=-1), labels)

    return source


def distograms(count, length, bins):
    """Probabilities of the distance bins, and distances of which a tenth are unknown."""

    def source(rng):
        sample = classes(count, length, length, len(bins))(rng)
        distances = np.array(bins)[sample.labels] + rng.random(sample.labels.shape) - 0.5
        distances[rng.random(distances.shape) < 0.1] = np.nan
        return Sample(sample.outputs, distances)

    return source


def converted(source, outputs=None, labels=None):
    """The source, with a function applied to its outputs, and one to its labels."""

    def new_source(rng):
        sample = source(rng)
        if outputs is not None:
            sample = replace(sample, outputs=outputs(sample.outputs))
        if labels is not None:
            sample = replace(sample, labels=labels(sample.labels))
        return sample

    return new_source


def in_dtype(source, dtype):
    if dtype == "uint8":
        return converted(source, lambda scores: (255 * scores).astype(dtype))
    return converted(source, lambda outputs: outputs.astype(dtype))


def in_fortran_order(source):
    return converted(source, np.asfortranarray, np.asfortranarray)


def as_nested_lists(source):
    return converted(source, np.ndarray.tolist, np.ndarray.tolist)


def as_strided_views(source):
    def strided(array):
        return np.repeat(array, 2, axis=-1)[..., ::2]

    return converted(source, strided, strided)


def as_dask(source):
    def in_three_chunks(array):
        return da.from_array(array, chunks={0: len(array) // 3 + 1})

    return converted(source, in_three_chunks, in_three_chunks)


def with_lone_channel(array):
    return array[:, None]


def with_classes_second(source):
    return converted(source, lambda outputs: np.moveaxis(outputs, -1, 1))


def with_names(source, names):
    return converted(source, labels=lambda labels: np.array(names)[labels.astype(int)])


def with_one_hot_labels(source, width):
    return converted(source, labels=lambda labels: np.eye(width, dtype=int)[labels])


def with_unknown_labels(source, marker, dtype=int):
    """The source, with `marker` in place of a fifth of its labels."""

    def new_source(rng):
        sample = source(rng)
        labels = sample.labels.astype(dtype)
        labels[rng.random(labels.shape) < 0.2] = marker
        return replace(sample, labels=labels)

    return new_source


def with_groups(source, names, small=None):
    """The source, with each example in one of `names`, or for a few in the group `small`."""

    def new_source(rng):
        sample = source(rng)
        groups = [names[index] for index in rng.integers(len(names), size=len(sample.labels))]
        if small is not None:
            groups[:SMALL_GROUP_SIZE] = [small for _ in range(SMALL_GROUP_SIZE)]
        return replace(sample, groups=np.array(groups))

    return new_source


def of_different_sizes(source, axes=1):
    """Lists of examples, each cut to its own length on its first `axes` axes. None is empty."""

    def new_source(rng):
        sample = source(rng)
        count, longest = sample.labels.shape[:2]
        outputs, labels = [], []
        for row, length in enumerate(rng.integers(1, longest + 1, count)):
            crop = tuple(slice(length) for _ in range(axes))
            outputs.append(sample.outputs[row][crop])
            labels.append(sample.labels[row][crop])
        return replace(sample, outputs=outputs, labels=labels)

    return new_source
