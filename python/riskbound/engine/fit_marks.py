"""Noticing that a family is about to be calibrated on the very examples that it was fitted on.

Its guarantee would not hold. So a fitted family keeps a checksum of a few of its examples.
"""

import numpy as np

from riskbound.contracts import Family
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array

_MOST_MARKS = 32
"""Enough to tell what share of the examples came again, and few enough for a certificate."""

_FEWEST_FOUND = 4
_SHARE_FOUND = 0.25
"""Real data hold a few duplicates, so fewer marks than these are put down to that."""

_ALLOWANCE_FOR_REPEATS = 4
"""Where the examples repeat each other, a mark is found by chance up to so many times as often."""


def marks_of(dataset: Dataset) -> tuple[int, ...]:
    """The checksums of some examples from all over the data."""
    checksums = _checksums(dataset)
    distinct, counts = np.unique(checksums, return_counts=True)
    unique = distinct[counts == 1]
    return tuple(unique[:: max(len(unique) // _MOST_MARKS, 1)][:_MOST_MARKS].tolist())


def check_other_examples(family: Family, dataset: Dataset) -> None:
    """Refuse examples that plainly include those that the family was fitted on."""
    marks = family.fit_marks
    if len(marks) < _FEWEST_FOUND:
        return
    checksums, wanted = np.sort(_checksums(dataset)), np.array(marks, np.uint32)
    found = np.count_nonzero(
        checksums.searchsorted(wanted, "right") - checksums.searchsorted(wanted)
    )
    if found < max(_FEWEST_FOUND, _SHARE_FOUND * len(marks)):
        return
    repeated_share = np.mean(checksums[1:] == checksums[:-1])
    if found >= (_SHARE_FOUND + _ALLOWANCE_FOR_REPEATS * repeated_share) * len(marks):
        raise InputError(
            f"{family} was fitted on some of these very examples, so no guarantee would hold. "
            "Calibrate on other ones; or pass it to rb.calibrate unfitted, which sets some aside"
        )


def _checksums(dataset: Dataset) -> Array:
    return np.concatenate(dataset.collect(_of_batch))


def _of_batch(batch: Batch) -> Array:
    """The sum of each example's bits, which depends neither on their order nor on a wider type."""
    with np.errstate(over="ignore"):
        bits = batch.outputs.astype(np.float32, copy=False).view(np.uint32)
    if batch.offsets is None:
        return np.asarray(np.einsum("ij->i", arrays.per_example(bits)))
    starts = batch.offsets[:-1]
    starts = starts[starts < batch.offsets[1:]]
    return np.add.reduceat(bits, starts, dtype=np.uint32) if len(starts) else bits[:0]
