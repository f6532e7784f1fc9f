"""All that a monitor remembers of a stream. The bets themselves are in the core."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound import _core
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices

# The entries of an account, as the core lays them out.
COUNT = 0
TOTAL = 1
EVIDENCE = 2
WEALTH = slice(3, None)

_MOST_STRETCHES = 512
"""The evidence is remembered as its peak in up to so many stretches, about one for each pixel."""


class Ledger(NamedTuple):
    """It is never changed, so an update takes effect whole or not at all."""

    examples: int
    accounts: Floats
    """Of shape (risks, groups, entries)."""
    alarms: Indices
    """For each risk and group, the examples seen when its alarm fired, or 0."""
    peaks: Floats
    """For each stretch of the stream and each risk, the highest evidence, or NaN."""

    @classmethod
    def empty(cls, risks: int, groups: int) -> "Ledger":
        accounts = np.zeros((risks, groups, _core.ACCOUNT_LENGTH))
        accounts[..., EVIDENCE] = 1
        return cls(0, accounts, np.zeros((risks, groups), np.int64), np.empty((0, risks)))

    def after(
        self, losses: Floats, groups: Array, max_risks: Sequence[float], threshold: float
    ) -> "Ledger":
        """With more losses, of shape (examples, risks): from 0 to 1, or NaN to skip one."""
        if not len(losses):
            return self
        accounts, alarms, traces = self.accounts.copy(), self.alarms.copy(), []
        groups = arrays.contiguous(groups, np.int64)
        for risk, max_risk in enumerate(max_risks):
            column = arrays.contiguous(losses[:, risk])
            trace = _core.place_bets(column, groups, max_risk, accounts[risk].reshape(-1))
            traces.append(trace)
            high = np.flatnonzero(trace >= threshold)
            newly_high = high[alarms[risk, groups[high]] == 0]
            if len(newly_high):
                fired, first = np.unique(groups[newly_high], return_index=True)
                alarms[risk, fired] = self.examples + newly_high[first] + 1
        return Ledger(self.examples + len(losses), accounts, alarms, self._peaks_with(traces))

    def _peaks_with(self, traces: list[Floats]) -> Floats:
        """The peaks after some more examples, given each risk's evidence after each of them."""
        count = len(traces[0])
        old_length, length = _stretch(self.examples), _stretch(self.examples + count)
        peaks = self.peaks
        if length > old_length:
            peaks = np.fmax.reduceat(peaks, np.arange(0, len(peaks), length // old_length))
        # The last stretch may have been begun by earlier examples, and the new ones finish it.
        begun = self.examples % length
        starts = np.arange(-begun, count, length).clip(0)
        new = np.stack([np.fmax.reduceat(trace, starts) for trace in traces], axis=1)
        if begun:
            peaks, new[0] = peaks[:-1], np.fmax(peaks[-1], new[0])
        return np.concatenate([peaks, new])


def stretch_ends(examples: int) -> Indices:
    """The examples seen at the end of each stretch of a stream of this length."""
    length = _stretch(examples)
    return np.minimum(np.arange(length, examples + length, length), examples)


def _stretch(examples: int) -> int:
    """A power of two that depends on the stream's length alone, and so not on its batches."""
    return 1 << (max(examples - 1, 0) // _MOST_STRETCHES).bit_length()
