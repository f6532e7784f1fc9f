"""Reading a log's parts on the workers of a Dask cluster, where their scores then stay."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from riskbound.data import progress
from riskbound.errors import InputError, require
from riskbound.io.block_reader import BlockReader, Reading
from riskbound.io.collecting import Collector
from riskbound.io.logs import Part, bytes_on_disk
from riskbound.io.streaming import Stream

R = TypeVar("R")

_AHEAD_PER_THREAD = 2
"""So many parts are queued for each thread: none idles, and an error soon stops the reading."""


class Workers:
    """The cluster of the present Dask client."""

    def __init__(self) -> None:
        self._client = require("distributed", extra="dask").get_client()

    def map(self, work: Callable[[Part], R], parts: Sequence[Part]) -> Iterable[R]:
        return (future.result() for future in self._submitted(work, parts))

    def collect(self, stream: Stream, reader: BlockReader, collector: Collector) -> dict[str, Any]:
        blocks = stream.blocks

        def read(part: Part) -> list[Reading]:
            if not part.path.is_file():
                raise InputError(f"{part.path} is not at that path on the cluster's workers")
            return list(map(reader.read, blocks(part)))

        names = ["scores"] if reader.form.labels is None else ["scores", "labels"]
        arrays: dict[str, list[Any]] = {name: [] for name in names}
        done, total = 0, bytes_on_disk(stream.parts)
        for part, readings in zip(stream.parts, self._submitted(read, stream.parts), strict=True):
            summaries = self._client.submit(_summaries, readings, names).result()
            for at, (reading, forms) in enumerate(summaries):
                collector.add(reading, with_arrays=False)
                for name, (shape, dtype) in zip(names, forms, strict=True):
                    chunk = self._client.submit(_array, readings, at, name)
                    arrays[name].append(_dask_array().from_delayed(chunk, shape, dtype))
            if summaries:
                collector.end_part(_dask_array().concatenate(arrays["scores"][-len(summaries) :]))
            done += part.size
            progress.report(collector.rows, done / total)
        return {name: _dask_array().concatenate(chunks) for name, chunks in arrays.items()}

    def _submitted(self, work: Callable[[Part], Any], parts: Sequence[Part]) -> Iterator[Any]:
        ahead = _AHEAD_PER_THREAD * max(sum(self._client.nthreads().values()), 1)
        waiting: deque[Any] = deque()
        for part in parts:
            # Dask would take a part for a tuple, and look for tasks in it.
            waiting.append(self._client.submit(lambda own=part: work(own), pure=False))
            if len(waiting) > ahead:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()


def _dask_array() -> Any:
    return require("dask.array", extra="dask")


def _summaries(readings: list[Reading], names: list[str]) -> list[tuple[Reading, list[Any]]]:
    """Each reading without its scores and labels, and their shapes and types."""
    summaries = []
    for reading in readings:
        arrays = [getattr(reading.data, name) for name in names]
        bare = reading._replace(data=replace(reading.data, scores=(), labels=None))
        summaries.append((bare, [(array.shape, array.dtype) for array in arrays]))
    return summaries


def _array(readings: list[Reading], at: int, name: str) -> Any:
    return np.asarray(getattr(readings[at].data, name))
