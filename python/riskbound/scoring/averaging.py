"""From the losses of rows to those of examples: units, weights and tails."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound import kernels
from riskbound.contracts import Loss, offers
from riskbound.data.batch import WEIGHT, Batch
from riskbound.data.weights import Weighting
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
        a share is taken of a limit that was fixed in advance.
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
    losses, weights = rows if units is None else _of_units(rows, units)
    if level is not None:
        losses = np.where(np.isnan(losses), np.nan, kernels.exceeds(losses, level))
    if weights is not None and weighting is not None:
        weights = weighting.limited(weights)
    return Weighed(losses, weights)


def _of_units(rows: Weighed, units: Indices) -> Weighed:
    count, is_counted = int(units.max(initial=-1)) + 1, ~np.isnan(rows.losses)
    (losses, weights), units = rows.take(is_counted), units[is_counted]
    sizes = np.bincount(units, minlength=count)
    totals = sizes if weights is None else np.bincount(units, weights, count)
    sums = np.bincount(units, losses if weights is None else losses * weights, count)
    # A unit whose weights are all 0 may have any loss in the range, such as its plain mean.
    plain = sums if weights is None else np.bincount(units, losses, count)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.where(totals > 0, sums / totals, plain / sizes)
    return Weighed(means, None if weights is None else totals.astype(np.float64))
