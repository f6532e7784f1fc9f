"""Running on Dask. Data and summaries stay on the workers; only the finished result comes back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from riskbound.data.batch import Batch
from riskbound.data.columns import ArrayColumn, Column, is_dask
from riskbound.errors import require
from riskbound.support import arrays, threads
from riskbound.support.arrays import Array

_MERGED_AT_ONCE = 8
"""The results that one task merges: few enough to fit a worker, and the tree stays shallow."""


def _by_example(array: Any, lengths: Any = None) -> Any:
    """A Dask array that is cut along axis 0 only, into chunks of these lengths if given."""
    whole_axes = tuple(-1 for _ in array.shape[1:])
    if not is_dask(array):
        dask_array = require("dask.array", extra="dask")
        return dask_array.from_array(array, (lengths, *whole_axes), name=False)
    if lengths is None:
        holds_whole_examples = max(array.numblocks[1:], default=1) == 1
        lengths = array.chunks[0] if holds_whole_examples else "auto"
    return array.rechunk((lengths, *whole_axes))


def chunk_lengths(outputs: Column, labels: Column | None) -> tuple[int, ...]:
    """The number of examples in each chunk, as whichever column is on Dask has them."""
    leader = outputs if labels is None or is_dask(outputs.data) else labels
    return tuple(_by_example(leader.data).chunks[0])


class _Job:
    """The three functions, opaque to Dask so that it neither hashes nor unpacks the plugins."""

    def __init__(
        self, work: Callable[[Batch], Any], merge: Callable[..., Any], finish: Callable[..., Any]
    ) -> None:
        self.work, self.merge, self.finish = work, merge, finish


def fold(
    outputs: Column,
    labels: Column | None,
    empty_batches: list[Batch],
    work: Callable[[Batch], Any],
    merge: Callable[[list[Any]], Any],
    finish: Callable[[Any], Any],
) -> Any:
    """`Dataset.fold` on the workers. Each batch gets its arrays there, from one chunk."""
    assert labels is not None
    delayed = partial(require("dask", extra="dask").delayed, pure=False, traverse=False)
    lengths = chunk_lengths(outputs, labels)
    starts = np.cumsum([0, *lengths])
    output_chunks = _by_example(outputs.data, lengths).to_delayed().ravel()
    label_chunks = _by_example(labels.data, lengths).to_delayed().ravel()
    job = delayed(_Job(work, merge, finish))
    results = []
    for batch in empty_batches:
        chunk = int(starts.searchsorted(batch.rows[0], side="right")) - 1 if len(batch) else 0
        fill_and_work = partial(_work_on, batch, int(starts[chunk]))
        task = delayed(fill_and_work, name=f"riskbound-{job.key}-{chunk}")
        results.append(task(job, output_chunks[chunk], label_chunks[chunk]))
    while len(results) > 1:
        firsts = range(0, len(results), _MERGED_AT_ONCE)
        results = [delayed(_merge)(job, *results[i : i + _MERGED_AT_ONCE]) for i in firsts]
    return delayed(_finish)(job, results[0]).compute()


def _work_on(batch: Batch, chunk_start: int, job: _Job, outputs: Any, labels: Any) -> Any:
    within_chunk = range(len(batch)) if isinstance(batch.rows, range) else batch.rows - chunk_start

    def taken(chunk: Any, name: str) -> Array:
        return ArrayColumn(arrays.to_array(chunk, name), name).take(within_chunk)

    filled = replace(
        batch,
        given_outputs=taken(outputs, "outputs"),
        given_labels=taken(labels, "labels"),
        # An array that came over the network may be unaligned.
        extras={name: arrays.contiguous(column) for name, column in batch.extras.items()},
    )
    return threads.alone(job.work, filled)


def _merge(job: _Job, *results: Any) -> Any:
    return threads.alone(job.merge, list(results))


def _finish(job: _Job, result: Any) -> Any:
    return threads.alone(job.finish, result)


def predict_lazily(predict: Callable[..., Array], outputs: Any, groups: Any, like: Array) -> Any:
    """A Dask array of `predict(chunk, groups=...)`. `like` is the prediction for no examples."""
    outputs = _by_example(outputs)
    # Axis 0 is shared. The sets' other axes get indices of their own, as they may differ.
    new_axes = {-axis: like.shape[axis] for axis in range(1, like.ndim)}
    if groups is None:
        groups_and_axes: tuple[Any, Any] = None, None
    else:
        groups_and_axes = _by_example(groups, outputs.chunks[0]), (0,)
    return require("dask.array", extra="dask").blockwise(
        partial(_predict, predict),
        (0, *new_axes),
        outputs,
        tuple(range(outputs.ndim)),
        *groups_and_axes,
        new_axes=new_axes,
        concatenate=True,
        meta=np.empty((0,) * like.ndim, like.dtype),
    )


def _predict(predict: Callable[..., Array], outputs: Array, groups: Array | None) -> Array:
    return threads.alone(partial(predict, groups=groups), outputs)
