"""Finding an id that repeats anywhere in a log, with 8 bytes of memory for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskbound.io.spill import SpilledArray
from riskbound.support.arrays import Array

_WORD = 8
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""An odd number with no pattern in its bits, so that multiplying by it mixes and loses nothing."""
_HALF = np.uint64(32)
_EMPTY = 0
"""The hash of an empty id, which may repeat."""


def hashes_of(ids: Any) -> Array:
    """A 64-bit hash of each of Arrow's large strings or integers."""
    if pa.types.is_integer(ids.type):
        # Flipping bits keeps the id 0 apart from a missing one.
        numbers = ids.fill_null(0).to_numpy().astype(np.uint64) ^ _MULTIPLIER
        return np.where(ids.is_null(), np.uint64(_EMPTY), numbers) if ids.null_count else numbers
    lengths = pc.binary_length(ids).to_numpy()
    hashes = np.full(len(ids), _EMPTY, np.uint64)
    for length in np.flatnonzero(np.bincount(lengths)[1:]) + 1:
        rows = lengths == length
        alike = ids.filter(rows).cast(pa.binary(length))
        padded = np.zeros((len(alike), -(-length // _WORD) * _WORD), np.uint8)
        content = np.frombuffer(alike.buffers()[1], np.uint8, len(alike) * length)
        padded[:, :length] = content.reshape(-1, length)
        mixed = np.full(len(alike), length, np.uint64)
        for word in padded.view(np.uint64).T:
            mixed = (mixed * _MULTIPLIER ^ word) * _MULTIPLIER
            mixed ^= mixed >> _HALF
        hashes[rows] = mixed
    return hashes


def first_repeat(hashes: SpilledArray, ids: SpilledArray, runs: Sequence[slice]) -> int | None:
    """The first row whose id came before. The ids are compared too, as hashes may collide."""
    ordered = _sorted(hashes, runs)
    suspects = ordered[1:][ordered[1:] == ordered[:-1]]
    suspects = np.unique(suspects[suspects != _EMPTY])
    seen = set()
    for run in runs if len(suspects) else ():
        own = hashes[run]
        nearest = suspects.searchsorted(own).clip(max=len(suspects) - 1)
        rows = run.start + np.flatnonzero(suspects[nearest] == own)
        for row, each in zip(rows.tolist(), ids[rows], strict=True):
            if str(each).strip() in seen:
                return int(row)
            seen.add(str(each).strip())
    return None


def are_all_one(hashes: SpilledArray, runs: Sequence[slice]) -> bool:
    first = hashes[0]
    return all((hashes[run] == first).all() for run in runs)


def _sorted(hashes: SpilledArray, runs: Sequence[slice]) -> Array:
    ordered = np.empty(len(hashes), np.uint64)
    for run in runs:
        ordered[run] = hashes[run]
    ordered.sort()
    return ordered
