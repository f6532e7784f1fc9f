"""How large the chunks of a data set are, and where they are cut.

The edges of some chunks are the position of each one's first example, and then the last one's end.
"""

import math

import numpy as np

from riskbound.data.columns import ArrayColumn, Column
from riskbound.support.arrays import Indices

CHUNK = 1 << 20
"""The elements worked on at a time: few enough that temporary arrays stay in the cache."""

LIGHT_CHUNK = 1 << 22
"""The chunk size for work that makes only masks. With smaller ones, Python's share of the time is
so large that the threads mostly wait for each other."""

LARGEST_FOR_ONE_THREAD = LIGHT_CHUNK
"""Chunks up to this size each go to a thread. The core shares a larger one among its own."""

ANY_SIZE = 1 << 62
"""The chunk size for work that reads little of what it is given."""

STORED_CHUNK = 1 << 22
"""The elements read from disk at a time: enough that the call to the library costs little."""

_MOST_STORED_ROWS = 1 << 17
"""The work on a chunk takes memory for each row too, however few its elements."""

_MOST_LIGHT_ROWS = 1 << 17
"""A few arrays of numbers for so many rows stay in the cache."""

_LARGEST_STORED_CHUNK = 16 * STORED_CHUNK
"""A file's own chunks are read whole up to this size. Past it, memory matters more than time."""

_LIST_STRETCH = 4
"""A chunk of lists is this many times the usual size."""

_FORTRAN_ROWS = 128
"""In Fortran order, so many neighbouring examples share their cache lines."""

_FORTRAN_STRETCH = 8
"""To hold that many examples, a chunk may be up to this many times its usual size."""


def light_size(elements_each: int) -> int:
    """`LIGHT_CHUNK`, or less where the rows are so short that it would hold too many."""
    return min(elements_each * _MOST_LIGHT_ROWS, LIGHT_CHUNK)


def is_in_fortran_order(column: Column) -> bool:
    return isinstance(column, ArrayColumn) and column.data.flags.fnc


def array_edges(outputs: Column, count: int, elements_each: int, elements: int) -> list[int]:
    """Where to cut `count` examples in memory into chunks of about so many elements."""
    length = max(1, elements // elements_each)
    if is_in_fortran_order(outputs):
        length = max(length, min(_FORTRAN_ROWS, _FORTRAN_STRETCH * elements // elements_each))
    # Chunks of equal length let the threads finish together.
    length = math.ceil(count / math.ceil(count / length))
    return [*range(0, count, length), count]


def list_edges(lengths: Indices, elements: int) -> list[int]:
    """Where to cut lists of these lengths."""
    # One more for each list, so that a long run of empty ones is cut too.
    ends = np.cumsum(lengths + 1)
    # Each length of list in a chunk costs calls of its own, so small chunks do not pay.
    starts = np.arange(0, ends[-1], elements * _LIST_STRETCH)
    return [*ends.searchsorted(starts).tolist(), len(lengths)]


def file_edges(outputs: Column, elements_each: int) -> list[int]:
    """Where to cut an array on disk, so that no chunk of the file's own is read twice."""
    total = outputs.shape[0]
    length = min(max(1, STORED_CHUNK // elements_each), _MOST_STORED_ROWS)
    stored_length = (getattr(outputs.data, "chunks", None) or (1,))[0]
    if isinstance(stored_length, int) and stored_length * elements_each <= _LARGEST_STORED_CHUNK:
        length = math.ceil(length / stored_length) * stored_length
    return [*range(0, total, length), total]


def dask_edges(outputs: Column, labels: Column | None) -> list[int]:
    """Where to cut arrays on a cluster, so that no chunk of Dask's own is read twice."""
    from riskbound.data import cluster

    return [0, *np.cumsum(cluster.chunk_lengths(outputs, labels)).tolist()]
