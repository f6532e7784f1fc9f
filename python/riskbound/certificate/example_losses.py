"""The loss of each example under a certificate's rule."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from riskbound.certificate.rule import Rule
from riskbound.contracts import Loss
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.data.units import Units
from riskbound.data.weights import Weighting
from riskbound.scoring.averaging import Measure, Weighed, of_examples, row_weights
from riskbound.scoring.losses import applicable
from riskbound.support.arrays import Array, Floats
from riskbound.support.names import coded_integers


class ExampleLosses(NamedTuple):
    """Each example's losses, in the order of the data."""

    losses: Floats
    """Of shape (entries, risks), with NaN where an entry does not count."""
    groups: Array
    rows: Array
    """Each entry's example. With a guarantee for each label, an example has an entry for each."""
    weights: Floats | None = None
    """In the losses' shape."""

    def of_risk(self, risk: int) -> Weighed:
        weights = None if self.weights is None else self.weights[:, risk]
        return Weighed(self.losses[:, risk], weights)


def example_losses(
    rule: Rule, losses: Sequence[Loss], dataset: Dataset, weighting: Weighting | None
) -> ExampleLosses:
    """The loss of each example's set. Units come in the order in which they first appear."""
    measures = list(map(Measure.of, losses))
    work = partial(_row_losses, rule, [each.loss for each in measures], weighting)
    levels = [each.level for each in measures]
    return from_rows(
        dataset.fold(work, _joined, elements=rule.chunk_for(dataset)),
        dataset.units,
        levels,
        weighting,
    )


def example_losses_in_batches(
    rule: Rule, losses: Sequence[Loss], dataset: Dataset, weighting: Weighting | None
) -> Iterator[ExampleLosses]:
    """The same, a few at a time. A unit's rows may be anywhere, so units come all at once."""
    if dataset.units is not None or dataset.is_on_dask or dataset.one_at_a_time:
        return iter([example_losses(rule, losses, dataset, weighting)])
    return dataset.map(
        lambda batch: of_plain_rows(losses, weighting, batch, rule.sets(batch)),
        rule.chunk_for(dataset),
    )


def from_rows(
    of_rows: ExampleLosses,
    units: Units | None,
    tail_levels: Sequence[float | None],
    weighting: Weighting | None,
) -> ExampleLosses:
    """The losses of examples, from those of rows that have one weight each."""
    (values, groups, rows, weights), codes = of_rows, None
    if units is None and weights is None and all(level is None for level in tail_levels):
        return of_rows
    if units is not None:
        codes, groups, rows = unit_entries(units, groups, rows)
    by_risk = [
        of_examples(Weighed(column, weights), codes, level, weighting)
        for column, level in zip(values.T, tail_levels, strict=True)
    ]
    weights = None if weights is None else np.transpose([each.weights for each in by_risk])
    return ExampleLosses(np.stack([each.losses for each in by_risk], axis=1), groups, rows, weights)


def unit_entries(units: Units, groups: Array, rows: Array) -> tuple[Array, Array, Array]:
    """An entry for each unit in each of its groups: each row's, and their groups and positions."""
    arrivals = units.in_order_of_rows().codes[rows]
    group_count = int(groups.max(initial=0)) + 1
    keys, entries = coded_integers(arrivals * group_count + groups)
    return entries, keys % group_count, keys // group_count


def _row_losses(
    rule: Rule, losses: Sequence[Loss], weighting: Weighting | None, batch: Batch
) -> ExampleLosses:
    return losses_of_sets(losses, weighting, batch, rule.sets(batch))


def losses_of_sets(
    losses: Sequence[Loss], weighting: Weighting | None, batch: Batch, sets: Array
) -> ExampleLosses:
    by_risk = [applicable(loss, batch).column(sets) for loss in losses]
    columns = by_risk[0][None] if len(by_risk) == 1 else np.array(by_risk)
    groups = np.zeros(len(batch), np.int64) if batch.groups is None else batch.groups
    return ExampleLosses(columns.T, groups, batch.all_row_numbers(), row_weights(weighting, batch))


def of_plain_rows(
    losses: Sequence[Loss], weighting: Weighting | None, batch: Batch, sets: Array
) -> ExampleLosses:
    """The losses of a batch in which each row is an example."""
    measures = list(map(Measure.of, losses))
    rows = losses_of_sets([each.loss for each in measures], weighting, batch, sets)
    return from_rows(rows, None, [each.level for each in measures], weighting)


def _joined(parts: list[ExampleLosses]) -> ExampleLosses:
    fields = zip(*parts, strict=True)
    return ExampleLosses._make(
        None if field[0] is None else np.concatenate(field) for field in fields
    )
