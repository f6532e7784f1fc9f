"""A small number for each example, by which it is known if it comes again."""

import numpy as np

from riskbound.support import arrays
from riskbound.support.arrays import Array, Indices

MOST_MARKS = 32
"""Enough to tell what share of some examples came again, and few enough for a certificate."""


def of_examples(outputs: Array, offsets: Indices | None = None) -> Array:
    """The sum of each example's bits, which depends neither on their order nor on a wider type.

    With `offsets`, the outputs are lists end to end, and the empty ones are left out.
    """
    with np.errstate(over="ignore"):
        bits = outputs.astype(np.float32, copy=False).view(np.uint32)
    if offsets is None:
        return np.asarray(np.einsum("ij->i", arrays.per_example(bits)))
    starts = offsets[:-1][offsets[:-1] < offsets[1:]]
    return np.add.reduceat(bits, starts, dtype=np.uint32) if len(starts) else bits[:0]


def marks_among(checksums: Array) -> tuple[int, ...]:
    """A few of those that occur once, from all over the data."""
    distinct, counts = np.unique(checksums, return_counts=True)
    unique = distinct[counts == 1]
    return tuple(unique[:: max(len(unique) // MOST_MARKS, 1)][:MOST_MARKS].tolist())
