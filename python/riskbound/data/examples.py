"""A data set, and the one way to do work on all of it."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from riskbound import arrays, threads
from riskbound.arrays import Array, Indices
from riskbound.contracts import REAL_TASKS
from riskbound.data.columns import Column, is_dask
from riskbound.data.layout import Layout, Reading
from riskbound.data.pieces import Piece, Reader, Rows, numbered
from riskbound.errors import InputError

R = TypeVar("R")
T = TypeVar("T")

CHUNK = 1 << 20
"""Elements worked on at a time: few enough that temporary arrays stay in the cache."""
_STORED_CHUNK = 1 << 22
_SAMPLED_CHUNKS = 16
_FORTRAN_ROWS = 128
"""In Fortran order, so many neighbouring examples share their cache lines."""


class Examples:
    """Outputs with their labels, or a selection of them."""

    def __init__(self, outputs: Any, labels: Any) -> None:
        self.outputs, self.labels = Column(outputs, "outputs"), Column(labels, "labels")
        self.count = self.total = self.outputs.shape[0]
        if self.labels.shape[0] != self.count:
            raise InputError(
                f"outputs of shape {self.outputs.shape} and labels of shape {self.labels.shape} "
                "do not have the same number of examples on axis 0"
            )
        self.width = math.prod(self.outputs.shape[1:])
        if not self.count * self.width:
            raise InputError(f"there are no examples: the outputs' shape is {self.outputs.shape}")
        self.is_list = self.outputs.is_list or self.labels.is_list
        self.in_memory = self.outputs.in_memory and self.labels.in_memory
        self.on_dask = not (self.in_memory or self.is_list) and (
            is_dask(outputs) or is_dask(labels)
        )
        self.rows: Indices | None = None
        self.groups: Array | None = None
        self.reader: Reader

    @property
    def size(self) -> int:
        return self.count * self.width

    @property
    def _is_fortran(self) -> bool:
        return bool(self.in_memory and self.outputs.data.flags.fnc)

    def infer_layout(self, tasks: Sequence[str], reading: Reading) -> Layout:
        shapes = self.outputs.shape, self.labels.shape
        return Layout.infer(*shapes, tasks, reading, ragged=self.outputs.is_list)

    def true_value(self, layout: Layout) -> int | None:
        """Whether masks say true with 1 or with 255; None if nothing shows it, or needs it."""
        labels = self.labels
        if layout.ignore == 255:
            return 1
        if layout.task in REAL_TASKS or math.prod(labels.shape[1:]) != self.width:
            return None
        if not labels.is_list and labels.data.dtype.kind not in "iuf":
            return None
        start, length = 0, max(1, 256 // self.width)
        while start < self.total:
            stop = start + (1 if labels.is_list else length)
            block = labels.item(start) if labels.is_list else labels.data[start:stop]
            block = block if is_dask(block) else arrays.to_array(block, "labels")
            for value in (1, 255) if block.dtype.kind in "iuf" else ():
                if (block == value).any():
                    return value
            start, length = stop, min(8 * length, max(1, _STORED_CHUNK // self.width))
        return None

    def read_as(self, layout: Layout, *, by_class: bool = False) -> "Examples":
        self.reader = Reader(layout, self.true_value(layout) or 1, by_class)
        return self

    def subset(self, rows: Indices) -> "Examples":
        """The examples with these numbers, which ascend."""
        chosen = copy.copy(self)
        chosen.rows, chosen.count = rows, len(rows)
        return chosen

    def sample(self, stride: int) -> "Examples":
        """About one example in `stride`, from few chunks where a chunk is costly to read."""
        if self.in_memory or self.is_list:
            # In Fortran order a run costs no more to read than one example.
            run = max(math.isqrt(self.count // stride), 1) if self._is_fortran else 1
            chosen = (
                np.arange(0, self.count - run + 1, stride * run)[:, None] + range(run)
            ).ravel()
            return self.subset(chosen if self.rows is None else self.rows[chosen])
        chunks = self.chunks()
        skip = math.gcd(stride, 1 << max(len(chunks) // _SAMPLED_CHUNKS, 1).bit_length() - 1)
        return self.subset(np.concatenate([rows[:: stride // skip] for rows in chunks[::skip]]))

    def chunks(self, elements: int = CHUNK) -> list[Rows]:
        """The examples' numbers, in runs of about so many elements."""
        length = max(1, elements // self.width)
        if self._is_fortran:
            length = max(length, min(_FORTRAN_ROWS, 8 * elements // self.width))
        if self.in_memory or self.is_list:
            numbers = range(self.total) if self.rows is None else self.rows
            return [numbers[start : start + length] for start in range(0, self.count, length)]
        edges = self._stored_edges()
        if self.rows is None:
            return [range(start, stop) for start, stop in pairwise(edges) if start < stop]
        return [rows for rows in np.split(self.rows, self.rows.searchsorted(edges)) if len(rows)]

    def _stored_edges(self) -> list[int]:
        """Where to cut arrays on disk or on a cluster, so that no chunk of theirs is read twice."""
        if self.on_dask:
            from riskbound.data.cluster import aligned

            return [0, *np.cumsum(aligned(self.outputs.data, self.labels.data)[0].chunks[0])]
        length = max(1, _STORED_CHUNK // self.width)
        stored = (getattr(self.outputs.data, "chunks", None) or (1,))[0]
        if isinstance(stored, int) and stored <= 16 * length:
            length = math.ceil(length / stored) * stored
        return [*range(0, self.total, length), self.total]

    def pieces(self, rows: Rows) -> Iterable[Piece]:
        """Read a chunk. Each example of a list is a piece of its own, as sizes may differ."""
        if not self.is_list:
            return [self.piece(self.outputs.take(rows), self.labels.take(rows), rows)]
        items = ((self.outputs.item(row), self.labels.item(row), row) for row in map(int, rows))
        return (self.piece(outputs, labels, range(row, row + 1)) for outputs, labels, row in items)

    def piece(self, outputs: Any, labels: Any, rows: Rows) -> Piece:
        index = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        groups = None if self.groups is None else self.groups[index]
        return Piece(outputs, labels, rows, groups, self.reader)

    def fold(
        self,
        work: Callable[[Piece], R],
        merge: Callable[[list[R]], R],
        finish: Callable[[R], T],
        elements: int = CHUNK,
    ) -> T:
        """Work on each piece, merge the results in order, and finish, where the data are."""
        if self.in_memory and self.rows is None and self.size <= elements:
            return finish(work(self.piece(self.outputs.data, self.labels.data, range(self.count))))
        chunks = self.chunks(elements)
        if self.on_dask:
            from riskbound.data.cluster import fold_on_cluster

            pieces = [self.piece(None, None, rows) for rows in chunks]
            return fold_on_cluster(self.outputs.data, self.labels.data, pieces, work, merge, finish)

        def work_on(rows: Rows) -> R:
            results = [numbered(piece.rows, work, piece) for piece in self.pieces(rows)]
            return results[0] if len(results) == 1 else merge(results)

        if len(chunks) == 1:
            return finish(work_on(chunks[0]))
        # A larger chunk is one that the core shares among its own threads.
        results = (
            map(work_on, chunks) if elements > CHUNK else threads.map_in_order(work_on, chunks)
        )
        return finish(merge_all(results, merge))


def merge_all(results: Iterable[R], merge: Callable[[list[R]], R]) -> R:
    """Merge in order, like a binary counter: few results are held, and none is copied often."""
    stack: list[R] = []
    for count, result in enumerate(results, 1):
        stack.append(result)
        if carries := (count & -count).bit_length() - 1:
            stack[-1 - carries :] = [merge(stack[-1 - carries :])]
    return stack[0] if len(stack) == 1 else merge(stack)


def unchanged(result: R) -> R:
    """A `finish` for results that are small enough as they are."""
    return result
