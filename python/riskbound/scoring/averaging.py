"""From the losses of rows to those of examples: units, weights and tails."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound import _core, kernels
from riskbound.contracts import Loss, offers
from riskbound.data.batch import WEIGHT, Batch
from riskbound.data.weights import Weighting
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices


class Measure(NamedTuple):
    """What a risk is the mean of: a loss, or whether that is above a level."""

    loss: Loss
    level: float | None = None

    @classmethod
    def of(cls, loss: Loss) -> "Measure":
        tail = loss.tail if offers(loss, "tail") else None
        return cls(loss) if tail is None else cls(*tail)


def measured_losses(losses: Sequence[Loss]) -> list[Loss]:
    """For each risk, the loss that is called on the rows."""
    return [Measure.of(loss).loss for loss in losses]


class Weighed(NamedTuple):
    """Losses, with NaN for those that do not count, and their weights unless all count alike."""

    losses: Floats
    weights: Floats | None = None

    def take(self, positions: Array) -> "Weighed":
        weights = None if self.weights is None else self.weights[positions]
        return Weighed(self.losses[positions], weights)


class WeightedLosses(NamedTuple):
    """Scaled losses that all count, and each one's weight as a share of the largest possible."""

    values: Floats
    shares: Floats

    def pulled_toward(self, risk: float) -> Floats:
        """Losses from 0 to 1 whose plain mean is above `risk` exactly when the weighted mean is.

        Each is risk + share × (loss − risk), so any bound can test them. They are independent, as
        a share is taken of a limit that was fixed in advance. src/confidence.rs does the same.
        """
        return np.asarray(np.minimum(self.shares * self.values + (1 - self.shares) * risk, 1))

    @property
    def mean(self) -> float:
        total = self.shares.sum()
        return float((self.shares * self.values).sum() / total) if total else 0.0

    @property
    def effective_count(self) -> float:
        """The number of examples of equal weight whose mean would vary as much."""
        squares = np.square(self.shares).sum()
        return float(self.shares.sum() ** 2 / squares) if squares else 0.0


def row_weights(weighting: Weighting | None, batch: Batch) -> Floats | None:
    """The weight of each of a batch's rows."""
    if weighting is None or not weighting.is_pooled:
        return batch.extras.get(WEIGHT)
    known = batch.schema.task.known_labels
    if batch.offsets is None:
        return kernels.count(known(batch.labels.values)).astype(np.float64)
    if batch.origin is not None:
        return np.diff(batch.offsets).astype(np.float64)
    is_true = batch.per_item(lambda lists: known(lists.labels.values), elementwise=True)
    return np.diff(np.append(0, is_true.cumsum())[batch.offsets]).astype(np.float64)


def of_examples(
    rows: Weighed, units: Indices | None, level: float | None, weighting: Weighting | None
) -> Weighed:
    """The loss and the weight of each unit by its code, or of each row if there are no units."""
    losses, weights = rows
    if units is not None:
        losses, totals = unit_means(rows, units)
        weights = None if weights is None else totals
    if level is not None:
        losses = np.where(np.isnan(losses), np.nan, kernels.exceeds(losses, level))
    if weights is not None and weighting is not None:
        weights = weighting.limited(weights)
    return Weighed(losses, weights)


def unit_means(rows: Weighed, units: Indices) -> tuple[Floats, Floats]:
    """Each unit's mean loss, by its code, and the weight or else the number of its rows that count.

    A unit whose weights are all 0 may have any loss in the range, and gets its plain mean.
    """
    losses = arrays.contiguous(rows.losses, np.float64)
    weights = None if rows.weights is None else arrays.contiguous(rows.weights, np.float64)
    count = int(units.max()) + 1 if len(units) else 0
    return _core.unit_means(arrays.contiguous(units, np.int64), count, losses, weights)
