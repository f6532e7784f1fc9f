"""All that a monitor remembers of a stream. The bets themselves are in the core."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from riskbound import _core
from riskbound.certificate.example_losses import ExampleLosses
from riskbound.scoring.averaging import WeightedLosses
from riskbound.support import arrays
from riskbound.support.arrays import Floats, Indices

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
    shares: Floats
    """With weights, for each risk and group, their sum as shares of the largest possible."""
    weighted_totals: Floats
    """With weights, for each risk and group, the sum of the losses times those shares."""

    @classmethod
    def empty(cls, risks: int, groups: int) -> "Ledger":
        accounts = np.zeros((risks, groups, _core.ACCOUNT_LENGTH))
        accounts[..., EVIDENCE] = 1
        alarms, sums = np.zeros((risks, groups), np.int64), np.zeros((risks, groups))
        return cls(0, accounts, alarms, np.empty((0, risks)), sums, sums)

    def after(
        self,
        batches: Iterable[ExampleLosses],
        examples: int,
        max_risks: Sequence[float],
        threshold: float,
    ) -> "Ledger":
        """With so many more examples, whose losses are from 0 to 1, or NaN to skip one.

        Their weights, if they have any, are shares of the largest possible.
        """
        total = self.examples + examples
        draft = Ledger(
            total,
            self.accounts.copy(),
            self.alarms.copy(),
            self._peaks_with_room_for(total),
            self.shares.copy(),
            self.weighted_totals.copy(),
        )
        for entries in batches:
            draft._enter(entries, self.examples, max_risks, threshold)
        return draft

    def _enter(
        self, entries: ExampleLosses, earlier: int, max_risks: Sequence[float], threshold: float
    ) -> None:
        """Write into a draft's arrays. The entries' row 0 comes after `earlier` examples."""
        _, accounts, alarms, peaks, shares, weighted_totals = self
        groups = arrays.contiguous(entries.groups, np.int64)
        # A stretch gets no entry if it was over before, or if no example in it has a true label.
        first_rows = np.arange(len(peaks) + 1) * _stretch(self.examples) - earlier
        bounds = entries.rows.searchsorted(first_rows)
        reached = (bounds[:-1] < bounds[1:]).nonzero()[0]
        for risk, max_risk in enumerate(max_risks):
            column = arrays.contiguous(entries.losses[:, risk])
            if entries.weights is not None:
                weighted = WeightedLosses(column, entries.weights[:, risk])
                # These add one at a time, so that the sums do not depend on the batches.
                np.add.at(shares[risk], groups, np.where(np.isnan(column), 0, weighted.shares))
                np.add.at(weighted_totals[risk], groups, np.nan_to_num(column * weighted.shares))
                column = weighted.pulled_toward(max_risk)
            trace = _core.place_bets(column, groups, max_risk, accounts[risk].reshape(-1))
            highest = np.fmax.reduceat(trace, bounds[reached])
            peaks[reached, risk] = np.fmax(peaks[reached, risk], highest)
            high = np.flatnonzero(trace >= threshold)
            newly_high = high[alarms[risk, groups[high]] == 0]
            if len(newly_high):
                fired, first = np.unique(groups[newly_high], return_index=True)
                alarms[risk, fired] = earlier + entries.rows[newly_high[first]] + 1

    def _peaks_with_room_for(self, examples: int) -> Floats:
        """A copy of the peaks, in the stretches of a stream that has grown to this length."""
        old_length, length = _stretch(self.examples), _stretch(examples)
        so_far = self.peaks
        if length > old_length:
            so_far = np.fmax.reduceat(so_far, np.arange(0, len(so_far), length // old_length))
        peaks = np.full((len(stretch_ends(examples)), so_far.shape[1]), np.nan)
        peaks[: len(so_far)] = so_far
        return peaks


def stretch_ends(examples: int) -> Indices:
    """The examples seen at the end of each stretch of a stream of this length."""
    length = _stretch(examples)
    return np.minimum(np.arange(length, examples + length, length), examples)


def _stretch(examples: int) -> int:
    """A power of two that depends on the stream's length alone, and so not on its batches."""
    return 1 << (max(examples - 1, 0) // _MOST_STRETCHES).bit_length()
