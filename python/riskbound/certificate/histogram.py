"""Losses counted on a grid, so that a bound on any number of them takes little memory.

A value from 0 to 1 has an even code if it is a point of the grid, and otherwise the odd code
between those of its two neighbours. So it can still be rounded either way, whichever is safe.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound.support.arrays import Array, Floats, Indices

_FINEST_BITS = 16
"""The grid starts with 2**16 steps, so rounding moves a mean by at most 0.000015 of its range."""

_CODE_BITS = _FINEST_BITS + 2
_CODE_MASK = (1 << _CODE_BITS) - 1

_SHARED_BINS = 1 << 16
_BINS_OF_EACH_CELL = 256
"""The grid is made coarser while more bins are in use than these two allow."""


class Histogram(NamedTuple):
    """Counts of examples by cell, share and loss. A cell is a number, such as a group's.

    The grid is the finest on which all the examples fit, so their order leaves no trace.
    """

    keys: Indices
    """Ascending. Each holds a cell, then a share's code, then a loss's code."""
    counts: Indices
    bits: int = _FINEST_BITS

    @classmethod
    def empty(cls) -> "Histogram":
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64))

    @classmethod
    def of(cls, cells: Array | int, losses: Floats, shares: Floats, counts: Indices) -> "Histogram":
        """From losses, and weights as shares of the largest possible. Both are cut off at 0 and 1.

        Each entry stands for `counts` examples. A NaN loss is not counted.
        """
        is_counted = ~np.isnan(losses)
        cells = cells if isinstance(cells, int) else cells[is_counted]
        keys = _keys(cells, _codes(shares[is_counted]), _codes(losses[is_counted]))
        counts = counts[is_counted]
        # Where losses seldom repeat there are many keys, and sorting them alone is far quicker.
        is_single = counts == 1
        singles, their_counts = np.unique(keys[is_single], return_counts=True)
        keys = np.append(singles, keys[~is_single])
        counts = np.append(their_counts, counts[~is_single])
        return cls._summed(keys, counts, _FINEST_BITS)

    @classmethod
    def merged(cls, parts: Sequence["Histogram"], cell_count: int) -> "Histogram":
        """All the parts' examples, in a number of bins that depends only on that of the cells."""
        whole, bits = parts[0], min(part.bits for part in parts)
        if len(parts) > 1:
            keys = np.concatenate([part._keys_at(bits) for part in parts])
            whole = cls._summed(keys, np.concatenate([part.counts for part in parts]), bits)
        while len(whole.keys) > _SHARED_BINS + _BINS_OF_EACH_CELL * cell_count:
            whole = cls._summed(whole._keys_at(whole.bits - 1), whole.counts, whole.bits - 1)
        return whole

    @classmethod
    def _summed(cls, keys: Indices, counts: Indices, bits: int) -> "Histogram":
        # The stable sort finds the parts' ascending stretches, and only merges them.
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        is_first = np.ones(len(keys), np.bool_)
        is_first[1:] = keys[1:] != keys[:-1]
        (starts,) = is_first.nonzero()
        return cls(keys[starts], np.add.reduceat(counts[order], starts), bits)

    def _unpacked(self) -> tuple[Indices, Indices, Indices]:
        keys = self.keys
        return keys >> 2 * _CODE_BITS, (keys >> _CODE_BITS) & _CODE_MASK, keys & _CODE_MASK

    def _keys_at(self, bits: int) -> Indices:
        """The keys on a grid that is no finer."""
        if bits == self.bits:
            return self.keys
        cells, shares, losses = self._unpacked()
        dropped = self.bits - bits
        return _keys(cells, _coarser(shares, dropped), _coarser(losses, dropped))

    def bins(self) -> Floats:
        """A row for each key: its count, the two ends of its losses, and those of its shares."""
        _, shares, losses = self._unpacked()
        return np.column_stack([self.counts, *self._ends(losses), *self._ends(shares)])

    def starts(self, cells: Indices) -> list[int]:
        """Where the bins of each of these cells start. They stop where the next cell's start."""
        return [*self.keys.searchsorted(_keys(cells, 0, 0)).tolist()]

    def _ends(self, codes: Indices) -> tuple[Floats, Floats]:
        steps = 1 << self.bits
        return (codes // 2) / steps, ((codes + 1) // 2) / steps


def _codes(values: Floats) -> Indices:
    # Multiplying by a power of two is exact.
    steps = values.clip(0, 1)
    steps *= 1 << _FINEST_BITS
    codes: Floats = np.floor(steps)
    codes += np.ceil(steps, out=steps)
    return codes.astype(np.int64)


def _coarser(codes: Indices, dropped_bits: int) -> Indices:
    """A code is odd on the coarser grid if any of the bits that it loses is set."""
    is_between = (codes & ((1 << dropped_bits) - 1)) != 0
    coarser: Indices = (codes >> dropped_bits) | is_between
    return coarser


def _keys(cells: Array | int, shares: Indices | int, losses: Indices | int) -> Indices:
    keys: Indices = np.asarray(cells, np.int64) << 2 * _CODE_BITS | shares << _CODE_BITS | losses
    return keys
