"""Running on Dask. Data and summaries stay on the workers; only the finished result comes back."""

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from riskbound.data.batch import Batch
from riskbound.data.columns import (
    ArrayColumn,
    Column,
    ListedColumn,
    is_dask,
    is_dask_frame,
    open_column,
)
from riskbound.data.reopening import for_another_process, mapped_array
from riskbound.errors import InputError, require
from riskbound.support import arrays, threads
from riskbound.support.arrays import Array, Shape

_MERGED_AT_ONCE = 8
"""The results that one task merges: few enough to fit a worker, and the tree stays shallow."""


Lengths: TypeAlias = tuple[int, ...]
"""The number of examples in each chunk."""


def _dask_array() -> Any:
    return require("dask.array", extra="dask")


def _whole_examples(array: Any, lengths: Lengths | str) -> tuple[Any, ...]:
    """Dask's words for chunks that are cut along axis 0 only."""
    return (lengths, *((side,) for side in array.shape[1:]))


def _by_example(array: Any) -> Any:
    """A Dask array in chunks that hold whole examples."""
    holds_whole_examples = max(array.numblocks[1:], default=1) == 1
    return array if holds_whole_examples else array.rechunk(_whole_examples(array, "auto"))


def array_of_frame(frame: Any, name: str) -> Any:
    """A Dask data frame or series as a Dask array. Its partitions are counted, and not fetched."""
    delayed = require("dask", extra="dask").delayed
    partitions = frame.to_delayed()
    if frame.ndim == 2:
        in_order = delayed(partial(_in_order, list(frame.columns), name))
        partitions = [in_order(each, number) for number, each in enumerate(partitions)]
    parts = [delayed(_values)(each, name) for each in partitions]
    forms = delayed(list)([(part.shape, part.dtype) for part in parts]).compute()
    pairs = list(zip(parts, forms, strict=True))
    filled = [(part, form) for part, form in pairs if form[0][0]] or pairs[:1]
    if len(widths := {shape[1:] for _, (shape, _) in filled}) > 1:
        raise InputError(f"the rows of {name} differ in shape between partitions: {sorted(widths)}")
    return _dask_array().concatenate(
        [_dask_array().from_delayed(part, *form) for part, form in filled]
    )


def _in_order(columns: list[Any], name: str, partition: Any, number: int) -> Any:
    """Dask takes a frame's columns from its first partition, and does not hold the rest to them."""
    own = list(partition.columns)
    if own == columns:
        return partition
    if not len(partition):
        return partition.reindex(columns=columns)
    if missing := [column for column in columns if column not in own]:
        raise InputError(f"partition {number} of {name} has no column {missing[0]!r}")
    if surplus := [column for column in own if column not in columns]:
        raise InputError(
            f"partition {number} of {name} has a column {surplus[0]!r}, which the frame does not"
        )
    return partition[columns]


def _values(partition: Any, name: str) -> Array:
    column = open_column(partition, name)
    if isinstance(column, ListedColumn):
        column = column.stacked()
    return column.take(range(column.shape[0]))


def _in_chunks(array: Any, name: str, lengths: Lengths) -> Any:
    """Any array as a Dask array with chunks of these lengths. Nothing is read or copied yet."""
    if isinstance(array, np.ndarray) and mapped_array(array) is None:
        return _of_views(array, lengths)
    if not is_dask(array):
        array = _dask_array().from_array(
            _Reader(array, name, tuple(array.shape), array.dtype),
            _whole_examples(array, _lengths_to_read(array, lengths)),
            name=False,
            meta=np.empty((0,) * len(array.shape), array.dtype),
        )
    return array.rechunk(_whole_examples(array, lengths))


def _of_views(array: Array, lengths: Lengths) -> Any:
    """An array in memory as a Dask array, without the copy that `from_array` would make."""
    name, other_axes = f"riskbound-{uuid.uuid4().hex}", (0,) * (array.ndim - 1)
    views = {
        (name, chunk, *other_axes): array[start:stop]
        for chunk, (start, stop) in enumerate(pairwise(np.cumsum([0, *lengths])))
    }
    return _dask_array().Array(views, name, _whole_examples(array, lengths), dtype=array.dtype)


@dataclass(frozen=True, eq=False)
class _Reader:
    """An array on disk, which Dask can slice, and can send to a worker without its content."""

    data: Any
    name: str
    shape: Shape
    dtype: Any

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> Array:
        return arrays.to_array(self.data[index], self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reader, (for_another_process(self.data), self.name, self.shape, self.dtype)


def _longest_chunk(array: Any) -> int:
    """How many of this array's examples fit in a chunk of the size that Dask is set to."""
    dask = require("dask", extra="dask")
    limit: int = dask.utils.parse_bytes(dask.config.get("array.chunk-size"))
    example_bytes: int = math.prod(array.shape[1:]) * array.dtype.itemsize
    return max(limit // max(example_bytes, 1), 1)


def _lengths_between(edges: Any) -> Lengths:
    return tuple(np.diff(np.unique(edges)).tolist())


def _lengths_to_read(array: Any, lengths: Lengths) -> Lengths:
    """Chunks near these that end where the file's own do, so that none of those is read twice."""
    stored_length = (getattr(array, "chunks", None) or (1,))[0]
    if not isinstance(stored_length, int) or stored_length > _longest_chunk(array):
        return lengths
    edges = np.cumsum([0, *lengths])
    rounded_up = edges + (-edges) % stored_length
    return _lengths_between(np.minimum(rounded_up, array.shape[0]))


def chunk_lengths(outputs: Column, labels: Column | None) -> Lengths:
    """The chunks that both columns are cut into, which follow whichever is on Dask."""
    if labels is None or is_dask(outputs.data):
        return tuple(_by_example(outputs.data).chunks[0])
    # Labels can be far smaller than their outputs, so one chunk of them may span too many.
    edges = np.cumsum([0, *_by_example(labels.data).chunks[0]]).tolist()
    longest = _longest_chunk(outputs.data)
    starts = [start for first, stop in pairwise(edges) for start in range(first, stop, longest)]
    return _lengths_between([*starts, edges[-1]])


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
    output_chunks = _in_chunks(outputs.data, outputs.name, lengths).to_delayed().ravel()
    label_chunks = _in_chunks(labels.data, labels.name, lengths).to_delayed().ravel()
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
    outputs = _by_example(array_of_frame(outputs, "outputs") if is_dask_frame(outputs) else outputs)
    # Axis 0 is shared. The sets' other axes get indices of their own, as they may differ.
    new_axes = {-axis: like.shape[axis] for axis in range(1, like.ndim)}
    if groups is None:
        groups_and_axes: tuple[Any, Any] = None, None
    else:
        groups_and_axes = _in_chunks(groups, "groups", outputs.chunks[0]), (0,)
    return _dask_array().blockwise(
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
