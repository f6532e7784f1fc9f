"""Running on Dask. Data and summaries stay on the workers; only the finished result comes back."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from riskbound import threads
from riskbound.arrays import Array, contiguous
from riskbound.data.columns import Column, is_dask
from riskbound.data.pieces import Piece, numbered
from riskbound.errors import require

R = TypeVar("R")
T = TypeVar("T")

_MERGED_AT_ONCE = 8


def by_example(array: Any, chunks: Any = None) -> Any:
    """A Dask array that is cut along axis 0 only."""
    if not is_dask(array):
        rest = (-1,) * (len(array.shape) - 1)
        return require("dask.array", extra="dask").from_array(array, (chunks, *rest), name=False)
    if chunks is None:
        chunks = array.chunks[0] if max(array.numblocks[1:], default=1) == 1 else "auto"
    return array.rechunk((chunks, *(-1,) * (array.ndim - 1)))


def aligned(outputs: Any, labels: Any) -> tuple[Any, Any]:
    """Both as Dask arrays with the same examples in each chunk."""
    chunks = by_example(outputs if is_dask(outputs) else labels).chunks[0]
    return by_example(outputs, chunks), by_example(labels, chunks)


def fold_on_cluster(
    outputs: Any,
    labels: Any,
    pieces: list[Piece],
    work: Callable[[Piece], R],
    merge: Callable[[list[R]], R],
    finish: Callable[[R], T],
) -> T:
    """`pieces` lack their arrays, and each lies within one chunk."""
    delayed = partial(require("dask", extra="dask").delayed, pure=False, traverse=False)
    outputs, labels = aligned(outputs, labels)
    starts = np.cumsum([0, *outputs.chunks[0]])
    blocks = list(zip(outputs.to_delayed().flat, labels.to_delayed().flat, strict=True))
    job = delayed(_Job(work, merge, finish))
    results = []
    for piece in pieces:
        chunk = int(starts.searchsorted(piece.rows[0], side="right")) - 1
        fill = partial(_work_on, piece, int(starts[chunk]))
        results.append(delayed(fill, name=f"riskbound-{job.key}-{chunk}")(job, *blocks[chunk]))
    while len(results) > 1:
        groups = range(0, len(results), _MERGED_AT_ONCE)
        results = [delayed(_merge)(job, *results[i : i + _MERGED_AT_ONCE]) for i in groups]
    result: T = delayed(_finish)(job, results[0]).compute()
    return result


class _Job:
    """The three functions, opaque to Dask so that it neither hashes nor unpacks the plugins."""

    def __init__(self, *functions: Callable[[Any], Any]) -> None:
        self.work, self.merge, self.finish = functions


def _work_on(piece: Piece, start: int, job: _Job, outputs: Array, labels: Array) -> Any:
    rows = piece.rows
    local = range(len(rows)) if isinstance(rows, range) else rows - start
    outputs, labels = Column(outputs, "outputs").take(local), Column(labels, "labels").take(local)
    # An array that came over the network may be unaligned.
    groups = None if piece.groups is None else contiguous(piece.groups)
    piece = piece._replace(outputs=outputs, labels=labels, groups=groups)
    return numbered(rows, threads.alone, job.work, piece)


def _merge(job: _Job, *results: Any) -> Any:
    return threads.alone(job.merge, list(results))


def _finish(job: _Job, result: Any) -> Any:
    return threads.alone(job.finish, result)


def map_examples(predict: Callable[..., Array], outputs: Any, groups: Any, like: Array) -> Any:
    """Lazy predictions. `like` is the prediction for one example."""
    array = require("dask.array", extra="dask")
    outputs = by_example(outputs)
    axes = tuple(range(outputs.ndim))
    new_axes = {-axis: length for axis, length in enumerate(like.shape) if axis}
    groups = (None, None) if groups is None else (by_example(groups, outputs.chunks[0]), (0,))
    return array.blockwise(
        partial(_predict, predict),
        (0, *new_axes),
        *(outputs, axes, *groups),
        new_axes=new_axes,
        concatenate=True,
        meta=np.empty((0,) * like.ndim, like.dtype),
    )


def _predict(predict: Callable[..., Array], outputs: Array, groups: Array | None) -> Array:
    return threads.alone(partial(predict, groups=groups), outputs)
