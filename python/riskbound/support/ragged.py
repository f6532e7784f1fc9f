"""Rows of different lengths, kept flat: row i is `values[offsets[i]:offsets[i + 1]]`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from riskbound.support.arrays import Array, Floats, Indices


def offsets_of(lengths: Array) -> Indices:
    """The offsets of rows of these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def row_of(offsets: Indices, position: int) -> int:
    """The row that holds this flat position."""
    return int(offsets.searchsorted(position, side="right")) - 1


def running_sums(values: Floats, starts: Indices) -> Floats:
    """Each row's cumulative sums. `starts` has, for each value, the position where its row starts.

    One sum runs over all the rows, so it needs more digits than a row's own would. A long double
    has no more on Windows or Apple silicon, so what each addition rounds away is summed as well.
    """
    sums = np.append(0.0, values.cumsum(dtype=np.float64))
    before, after = sums[:-1], sums[1:]
    added = after - before
    rounded_away = (before - (after - added)) + (values - added)
    corrections = np.append(0.0, rounded_away.cumsum())
    return np.asarray((after - sums[starts]) + (corrections[1:] - corrections[starts]))


class Taken(NamedTuple):
    """Some rows: the flat positions of their values, and their own offsets."""

    positions: Indices
    offsets: Indices


def take(offsets: Indices, rows: Indices) -> Taken:
    """Where the values of these rows are, in this order."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    new_offsets = offsets_of(lengths)
    shifts = np.repeat(starts - new_offsets[:-1], lengths)
    return Taken(np.arange(new_offsets[-1]) + shifts, new_offsets)


def values_of(values: Array, offsets: Indices, rows: Indices) -> Array:
    """The values of these rows, in this order."""
    span = int(rows[-1] - rows[0]) + 1 if len(rows) else 0
    if not 0 < span <= 2 * len(rows) or (np.diff(rows) <= 0).any():
        return values.take(take(offsets, rows).positions)
    # Most rows of a span are wanted, and a mask copies whole runs of them at once.
    is_wanted = np.zeros(span, np.bool_)
    is_wanted[rows - rows[0]] = True
    ends = offsets[rows[0] : rows[-1] + 2]
    wanted: Array = values[ends[0] : ends[-1]][is_wanted.repeat(np.diff(ends))]
    return wanted


def rows_by_code(codes: Array) -> Iterator[Indices]:
    """For each code that occurs, from the lowest, the rows that have it, in their order."""
    if not len(codes):
        return iter(())
    order = np.argsort(codes, kind="stable")
    return iter(np.split(order, np.flatnonzero(np.diff(codes[order])) + 1))


def rows_of_each_code(codes: Array, count: int) -> list[Indices]:
    """For each code below `count`, the rows that have it, in their order. There may be none."""
    ends = np.bincount(codes, minlength=count).cumsum()
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])
