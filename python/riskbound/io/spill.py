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

from riskbound.errors import InputError
from riskbound.support.arrays import Array, Shape

IN_MEMORY_BYTES = 32 << 20
"""Up to this size, the file is never written to disk."""


class SpilledRows(NamedTuple):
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

    def put(self, values: Any) -> SpilledRows:
        """Keep a NumPy array, or an Arrow array, which comes back as Python strings."""
        if isinstance(values, np.ndarray) and values.dtype != object:
            offset = self._write(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
            read = partial(self._numbers, offset, values.shape[1:], values.dtype)
            return SpilledRows(values.shape, values.dtype, read)
        content = pickle.dumps(values, pickle.HIGHEST_PROTOCOL)
        read = partial(self._objects, self._write(memoryview(content)), len(content))
        return SpilledRows((len(values),), np.dtype(object), read)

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


class SpilledArray:
    """Spilled rows as one array on disk, which the library slices as it does a Zarr array."""

    chunks = (1,)
    """Any run of rows can be read without reading others."""

    def __init__(self, pieces: Sequence[SpilledRows]) -> None:
        self._pieces = pieces
        self._starts = [0, *accumulate(piece.shape[0] for piece in pieces)]
        self.shape = (self._starts[-1], *pieces[0].shape[1:])
        self.ndim = len(self.shape)
        self.dtype = np.result_type(*{piece.dtype for piece in pieces})

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def __iter__(self) -> Iterator[Any]:
        for piece in self._pieces:
            yield from piece.read(0, piece.shape[0])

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

    def mapped(self, convert: Callable[[Array], Array]) -> "SpilledArray":
        """The array whose rows are converted as they are read. Their shape stays."""

        def read(piece: SpilledRows, start: int, stop: int) -> Array:
            return convert(piece.read(start, stop))

        dtype = convert(self[:1]).dtype
        pieces = [SpilledRows(each.shape, dtype, partial(read, each)) for each in self._pieces]
        return SpilledArray(pieces)

    def _run(self, start: int, stop: int) -> Array:
        arrays = []
        while start < stop:
            at = bisect_right(self._starts, start) - 1
            first, end = self._starts[at], min(stop, self._starts[at + 1])
            arrays.append(self._pieces[at].read(start - first, end - first))
            start = end
        if len(arrays) == 1:
            return arrays[0].astype(self.dtype, copy=False)
        return np.concatenate([np.empty((0, *self.shape[1:]), self.dtype), *arrays])

    def _picked(self, rows: Array) -> Array:
        picked = np.empty((len(rows), *self.shape[1:]), self.dtype)
        owners = np.searchsorted(self._starts, rows, side="right")
        for owner in np.unique(owners):
            own = rows[owners == owner]
            picked[owners == owner] = self._run(own.min(), own.max() + 1)[own - own.min()]
        return picked
