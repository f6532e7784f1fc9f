"""Rows of different lengths, kept flat: row i is `values[offsets[i]:offsets[i + 1]]`."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from riskbound import _core
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices
from riskbound.support.names import coded_integers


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


def order_by_code(codes: Array, offsets: Indices) -> Indices:
    """The rows of code 0 in their order, then those of code 1, and so on.

    `offsets` are those of each code's number of rows. A stable `np.argsort` takes far longer.
    """
    return _core.sort_by_code(
        np.arange(len(codes), dtype=np.uint64), arrays.contiguous(codes, np.uint32), offsets
    ).view(np.int64)


def rows_by_code(codes: Array) -> Iterator[Indices]:
    """For each code that occurs, from the lowest, the rows that have it, in their order."""
    found, positions = coded_integers(codes)
    return iter(rows_of_each_code(positions, len(found)))


def rows_of_each_code(codes: Array, count: int) -> list[Indices]:
    """For each code below `count`, the rows that have it, in their order. There may be none."""
    offsets = offsets_of(np.bincount(codes, minlength=count))
    order = order_by_code(codes, offsets)
    return [order[start:stop] for start, stop in pairwise(offsets.tolist())]


def take_runs(values: Array, starts: Indices, length: int) -> Array:
    """A row of `length` consecutive values for each start."""
    if not _can_be_runs(values, length):
        return np.asarray(values[starts[:, None] + np.arange(length)])
    runs = _as_runs(values, length)[starts]
    return runs.view(values.dtype).reshape(len(starts), length, *values.shape[1:])


def put_runs(values: Array, starts: Indices, runs: Array) -> None:
    """The reverse, into a flat array of numbers."""
    length = runs.shape[1]
    places = _as_runs(values, length)
    places[starts] = arrays.contiguous(runs, values.dtype).view(places.dtype)[:, 0]


def _can_be_runs(values: Array, length: int) -> bool:
    return bool(length and values.size) and values.flags.c_contiguous and not values.dtype.hasobject


def _as_runs(values: Array, length: int) -> Array:
    """A view whose item i is the bytes of `values[i : i + length]`, to be copied at one go."""
    step = values.nbytes // len(values)
    return np.ndarray(len(values) - length + 1, f"V{step * length}", values, strides=step)
