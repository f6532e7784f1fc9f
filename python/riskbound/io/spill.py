"""Arrays that grow a block at a time in a temporary file, so that a log is parsed only once."""

import math
import pickle
import tempfile
import threading
import weakref
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from riskbound.data.columns import is_dask
from riskbound.errors import InputError
from riskbound.support.arrays import Array, Shape

IN_MEMORY_BYTES = 32 << 20
"""Up to this size, the file is never written to disk."""


class Block(NamedTuple):
    """Some rows, and how to read those from a start to a stop."""

    shape: Shape
    dtype: np.dtype[Any]
    read: Callable[[int, int], Array]


class Spill:
    """A file that has no name, so that it is gone however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._lock, self._size = threading.Lock(), 0
        weakref.finalize(self, self._file.close)

    def put(self, values: Any) -> Block:
        """Keep a NumPy array, or an Arrow array, which comes back as Python strings."""
        if isinstance(values, np.ndarray) and values.dtype != object:
            offset = self._write(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
            read = partial(self._numbers, offset, values.shape[1:], values.dtype)
            return Block(values.shape, values.dtype, read)
        content = pickle.dumps(values, pickle.HIGHEST_PROTOCOL)
        read = partial(self._objects, self._write(memoryview(content)), len(content))
        return Block((len(values),), np.dtype(object), read)

    def _write(self, content: memoryview) -> int:
        with self._lock:
            offset = self._size
            try:
                self._file.seek(offset)
                self._size += self._file.write(content)
                self._file.flush()
            except OSError as error:
                raise OSError(
                    f"cannot keep the scores in {tempfile.gettempdir()}: {error.strerror}. Set "
                    "TMPDIR to a folder that has room for them"
                ) from error
        return offset

    def _bytes(self, offset: int, size: int) -> Array:
        content = np.empty(size, np.uint8)
        with self._lock:
            self._file.seek(offset)
            if self._file.readinto(content.data) != size:
                raise InputError("the temporary file that holds the scores has been cut short")
        return content

    def _numbers(self, offset: int, row: Shape, dtype: Any, start: int, stop: int) -> Array:
        each = math.prod(row) * dtype.itemsize
        content = self._bytes(offset + start * each, (stop - start) * each)
        return np.asarray(content.view(dtype).reshape(stop - start, *row))

    def _objects(self, offset: int, size: int, start: int, stop: int) -> Array:
        values = pickle.loads(self._bytes(offset, size).data)[start:stop]
        if not isinstance(values, np.ndarray):
            values = values.cast("large_string").fill_null("").to_numpy(zero_copy_only=False)
        return np.asarray(values)


class BlockArray:
    """Blocks as one array on disk, which the library slices as it does a Zarr array."""

    chunks = (1,)
    """Any run of rows can be read without reading others."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks
        self._starts = [0, *accumulate(block.shape[0] for block in blocks)]
        self.shape = (self._starts[-1], *blocks[0].shape[1:])
        self.ndim = len(self.shape)
        self.dtype = np.result_type(*{block.dtype for block in blocks})

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def __iter__(self) -> Iterator[Any]:
        for block in self._blocks:
            yield from block.read(0, block.shape[0])

    def tolist(self) -> list[Any]:
        return list(self[:].tolist())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            row = range(len(self))[index]
            return self._run(row, row + 1)[0]
        if isinstance(index, slice) and index.step is None:
            start, stop, _ = index.indices(len(self))
            return self._run(start, stop)
        rows = np.arange(len(self))[index] if isinstance(index, slice) else np.asarray(index)
        return self._picked(np.flatnonzero(rows) if rows.dtype == bool else rows)

    def mapped(self, convert: Callable[[Array], Array]) -> "BlockArray":
        """The array whose rows are converted as they are read. Their shape stays."""

        def read(block: Block, start: int, stop: int) -> Array:
            return convert(block.read(start, stop))

        dtype = convert(self[:1]).dtype
        return BlockArray([Block(each.shape, dtype, partial(read, each)) for each in self._blocks])

    def _run(self, start: int, stop: int) -> Array:
        pieces = []
        while start < stop:
            at = bisect_right(self._starts, start) - 1
            first, end = self._starts[at], min(stop, self._starts[at + 1])
            pieces.append(self._blocks[at].read(start - first, end - first))
            start = end
        if len(pieces) == 1:
            return pieces[0].astype(self.dtype, copy=False)
        return np.concatenate([np.empty((0, *self.shape[1:]), self.dtype), *pieces])

    def _picked(self, rows: Array) -> Array:
        picked = np.empty((len(rows), *self.shape[1:]), self.dtype)
        owners = np.searchsorted(self._starts, rows, side="right")
        for owner in np.unique(owners):
            own = rows[owners == owner]
            picked[owners == owner] = self._run(own.min(), own.max() + 1)[own - own.min()]
        return picked


def converted(array: Any, convert: Callable[[Array], Array]) -> Any:
    """`convert` of an array in memory. One on disk or on a cluster is converted as it is read."""
    if isinstance(array, BlockArray):
        return array.mapped(convert)
    if is_dask(array):
        return array.map_blocks(convert, meta=convert(np.asarray(array[:1]))[:0])
    return convert(array)
