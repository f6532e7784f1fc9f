"""The risk and the sets' size against λ, on a sample of the examples."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from riskbound.certificate.example_losses import ExampleLosses, from_rows
from riskbound.contracts import Family, offers, with_needs
from riskbound.contracts.family import gives_scores
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.data.running import unchanged
from riskbound.plots import style
from riskbound.report.examples import ReportedExamples
from riskbound.scoring.averaging import Measure, row_weights
from riskbound.scoring.losses import applicable
from riskbound.scoring.sets import outputs_for, sets_along, signed_levels
from riskbound.support.arrays import Array, Floats

_POINTS = 20
"""So many values of λ are spread evenly, and so many more go where the sets change most."""
_MOST_LEVELS = 1 << 12
"""So many of a batch's levels show well enough where they all lie."""
_OUTLYING = 0.002
"""This share of the levels is left out at each end, so that one outlier cannot stretch the axis."""


class Curves(NamedTuple):
    """The values at each λ, of which the certified one is one if it is finite."""

    lambdas: Floats
    risks: Floats
    """Of shape (lambdas, risks), with NaN where no example counts."""
    sizes: Floats | None
    """The mean sizes. One class of a larger set has none."""


def curves_of(examples: ReportedExamples, sample: Dataset, chosen: float) -> Curves | None:
    """The curves of examples that all have the λ̂ `chosen`, or None if there is nothing to draw."""
    batches = [batch for batch in sample.map(unchanged) if len(batch)]
    if not batches:
        return None
    lambdas = _grid(examples.family, batches, chosen)
    parts = [_curves_of_batch(examples, batch, lambdas, chosen) for batch in batches]
    risks = _mean_losses(examples, sample, batches, np.concatenate([part.losses for part in parts]))
    if not len(lambdas) or np.isnan(risks).all():
        return None
    sizes = None
    if sample.class_split is None:
        sizes = _means(np.concatenate([part.sizes for part in parts]), None)
    return Curves(lambdas, risks.reshape(len(lambdas), -1), sizes)


def _grid(family: Family, batches: Sequence[Batch], chosen: float) -> Floats:
    levels = np.concatenate([_some_levels(family, batch) for batch in batches])
    levels = levels[np.abs(levels) <= style.LARGEST]
    centre = [chosen] if abs(chosen) <= style.LARGEST else []
    if not len(levels):
        # Nothing shows where this family's sets change, so λ̂ itself gives the scale.
        end = 2 * centre[0] if centre and centre[0] else 1.0
        return np.unique([*np.linspace(0, end, 2 * _POINTS), *centre])
    ranks = np.linspace(_OUTLYING, 1 - _OUTLYING, _POINTS)
    crowded = np.append(np.quantile(levels, ranks, method="nearest"), centre)
    return np.union1d(crowded, np.linspace(crowded.min(), crowded.max(), _POINTS))


def _some_levels(family: Family, batch: Batch) -> Floats:
    """Values of λ at which these examples' sets change, as far as the family tells."""
    levels: Array = np.zeros(0)
    sign = 1.0
    if not offers(family, "predict") and batch.given_outputs.size:
        origin = batch.origin
        levels = signed_levels(family, batch if origin is None else origin.batch)
        levels = levels if origin is None else origin.at_labels(levels)
        sign = -1.0 if gives_scores(family) else 1.0
    elif offers(family, "label_levels") and batch.offsets is None and batch.origin is None:
        label_levels = with_needs(family, "label_levels", batch.needed_by(family))
        levels = np.asarray(label_levels(outputs_for(family, batch), batch.labels.values))
    if levels.size > _MOST_LEVELS:
        levels = levels.take(np.random.default_rng(0).integers(levels.size, size=_MOST_LEVELS))
    return sign * levels.astype(np.float64).ravel()


class _BatchCurves(NamedTuple):
    """A batch's results, with a row for each of its rows."""

    losses: Floats
    """A column for each risk at the first λ, then for each at the second, and so on."""
    sizes: Floats


def _curves_of_batch(
    examples: ReportedExamples, batch: Batch, lambdas: Floats, chosen: float
) -> _BatchCurves:
    scorers = [applicable(Measure.of(loss).loss, batch) for loss in examples.losses]
    sets_at, measure = sets_along(examples.family, batch), partial(examples.rule.sizes, batch)
    losses, sizes = [], []
    for lam in lambdas.tolist():
        # The rule allows for outputs of another float type, so its own sets mark its own point.
        sets = examples.rule.sets(batch) if lam == chosen else sets_at(lam)
        losses += [scorer.column(sets) for scorer in scorers]
        if examples.dataset.class_split is None:
            sizes.append(measure(sets))
    return _BatchCurves(np.transpose(losses), np.transpose(sizes))


def _mean_losses(
    examples: ReportedExamples, sample: Dataset, batches: Sequence[Batch], losses: Floats
) -> Floats:
    """Each column's risk, with units, weights and tails counted as in `evaluate`."""
    rows = np.concatenate([batch.all_row_numbers() for batch in batches])
    of_batches = (row_weights(examples.weighting, batch) for batch in batches)
    weights = [each for each in of_batches if each is not None]
    of_rows = ExampleLosses(
        losses, np.zeros_like(rows), rows, np.concatenate(weights) if weights else None
    )
    levels = [Measure.of(loss).level for loss in examples.losses]
    repeats = losses.shape[1] // len(levels)
    entries = from_rows(of_rows, sample.units, levels * repeats, examples.weighting)
    return _means(entries.losses, entries.weights)


def _means(values: Floats, weights: Floats | None) -> Floats:
    """The mean of each column, without its NaNs."""
    counts = np.where(np.isnan(values), 0, 1 if weights is None else weights)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values * counts, axis=0) / counts.sum(axis=0))
