"""Noticing that a family is about to be calibrated on the very examples that it was fitted on.

Its guarantee would not hold. So a fitted family keeps a checksum of a few of its examples.
"""

from typing import NamedTuple

import numpy as np

from riskbound.contracts import Family
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.errors import InputError
from riskbound.support import checksums
from riskbound.support.arrays import Array

_FEWEST_FOUND = 4
"""Real data hold a few duplicates, so fewer marks than these are put down to that."""

_ALLOWANCE_FOR_REPEATS = 6
"""Where a share of the examples repeat others, up to so many times that share of the marks may be
found by chance."""


class FitOverlap(NamedTuple):
    """What some examples have in common with those that a family was fitted on."""

    found: frozenset[int] = frozenset()
    examples: int = 0
    repeats: int = 0
    """The examples that are the same as an earlier one."""

    @classmethod
    def of(cls, family: Family, dataset: Dataset) -> "FitOverlap":
        if len(family.fit_marks) < _FEWEST_FOUND:
            return cls()
        sums, marks = np.sort(_checksums(dataset)), np.array(family.fit_marks, np.uint32)
        is_found = sums.searchsorted(marks, "right") > sums.searchsorted(marks)
        repeats = int(np.count_nonzero(sums[1:] == sums[:-1]))
        return cls(frozenset(marks[is_found].tolist()), len(sums), repeats)

    def plus(self, more: "FitOverlap") -> "FitOverlap":
        # Repeats across batches are not seen directly. But the marks are a sample of the examples,
        # so the share of them that is found on both sides estimates the share that repeats.
        examples = self.examples + more.examples
        repeats_across = len(self.found & more.found) * examples // checksums.MOST_MARKS
        repeats = self.repeats + more.repeats + repeats_across
        return FitOverlap(self.found | more.found, examples, repeats)

    def check(self, family: Family) -> None:
        """Refuse examples that plainly include those that the family was fitted on."""
        repeated_share = self.repeats / max(self.examples, 1)
        by_chance = _ALLOWANCE_FOR_REPEATS * repeated_share * len(family.fit_marks)
        if len(self.found) >= _FEWEST_FOUND + by_chance:
            raise InputError(
                f"{family} was fitted on some of these very examples, so no guarantee would hold. "
                "Calibrate on others; or pass it to rb.calibrate unfitted, which sets some aside"
            )


def marks_of(dataset: Dataset) -> tuple[int, ...]:
    return checksums.marks_among(_checksums(dataset))


def _checksums(dataset: Dataset) -> Array:
    return np.concatenate(dataset.collect(_of_batch))


def _of_batch(batch: Batch) -> Array:
    return checksums.of_examples(batch.outputs, batch.offsets)
