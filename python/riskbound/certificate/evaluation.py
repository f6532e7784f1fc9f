"""How a certificate's sets do on labelled data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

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
from riskbound.support.names import coded

_ALL = -1
"""The code of the totals over all groups."""


@dataclass(frozen=True)
class Evaluation:
    """The risk (a tuple, for several) is NaN if no example counts toward it."""

    risk: Any
    mean_size: float
    """The elements in a set, or an interval's width, without whatever is ignored."""
    n: int
    """The examples that count toward the risk."""
    examples: int
    groups: Mapping[Any, "Evaluation"] | None = None


def one_or_all(values: Sequence[float]) -> Any:
    """A float for one risk, and a tuple for several."""
    return float(values[0]) if len(values) == 1 else tuple(map(float, values))


class ExampleLosses(NamedTuple):
    """Each example's losses, in the order of the data."""

    losses: Floats
    """Of shape (entries, risks), with NaN where an entry does not count."""
    groups: Array
    rows: Array
    """Each entry's example. With a guarantee for each label, an example has an entry for each."""
    weights: Floats | None = None
    """In the losses' shape."""


def example_losses(
    rule: Rule, losses: Sequence[Loss], dataset: Dataset, weighting: Weighting | None
) -> ExampleLosses:
    """The loss of each example's set. Units come in the order in which they first appear."""
    measures = list(map(Measure.of, losses))
    work = partial(_row_losses, rule, [measure.loss for measure in measures], weighting)
    levels = [measure.level for measure in measures]
    return from_rows(dataset.fold(work, _joined), dataset.units, levels, weighting)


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
    keys, entries = np.unique(arrivals * group_count + groups, return_inverse=True)
    return entries, keys % group_count, keys // group_count


def _loss_columns(losses: Sequence[Loss], batch: Batch, sets: Array) -> Floats:
    return np.array([applicable(loss, batch).column(sets) for loss in losses])


def _row_losses(
    rule: Rule, losses: Sequence[Loss], weighting: Weighting | None, batch: Batch
) -> ExampleLosses:
    groups = np.zeros(len(batch), np.int64) if batch.groups is None else batch.groups
    rows, weights = batch.all_row_numbers(), row_weights(weighting, batch)
    return ExampleLosses(_loss_columns(losses, batch, rule.sets(batch)).T, groups, rows, weights)


def _joined(parts: list[ExampleLosses]) -> ExampleLosses:
    fields = zip(*parts, strict=True)
    return ExampleLosses._make(
        None if field[0] is None else np.concatenate(field) for field in fields
    )


class _Totals(NamedTuple):
    """Sums over the examples of each group that is present. The last axis is the group."""

    codes: Array
    examples: Floats
    measured: Floats
    """The sets whose size counts, which are those of all but the ignored examples."""
    sizes: Floats
    counted: Floats
    """For each risk, the examples that count toward it."""
    losses: Floats
    """For each risk, the sum of their losses times their weights."""
    weights: Floats

    def by_code(self) -> "_Totals":
        """The sums of the entries that have the same code."""
        codes, positions = coded(self.codes, "groups")

        def summed(values: Floats) -> Floats:
            sums = [np.bincount(positions, row, len(codes)) for row in np.atleast_2d(values)]
            return np.reshape(sums, (*values.shape[:-1], len(codes)))

        return _Totals(np.array(codes, np.int64), *map(summed, self[1:]))

    def evaluation(self, index: int, groups: Mapping[Any, Evaluation] | None = None) -> Evaluation:
        counted, losses = self.counted[:, index], self.losses[:, index]
        pairs = zip(losses, self.weights[:, index], strict=True)
        risks = [total / weight if weight else math.nan for total, weight in pairs]
        examples = int(self.examples[index])
        mean_size = float(self.sizes[index] / self.measured[index]) if self.measured[index] else 0.0
        return Evaluation(one_or_all(risks), mean_size, int(counted.max()), examples, groups)


def _totals(rule: Rule, losses: Sequence[Loss], batch: Batch) -> _Totals:
    origin = batch.origin
    if origin is None:
        sets = rule.sets(batch)
        sizes = entry_sizes = rule.sizes(batch, sets)
    else:
        # With a guarantee for each label, an example has an entry for each, but only one set.
        whole_sets = rule.sets(origin.batch)
        sizes = rule.sizes(origin.batch, whole_sets)
        sets, entry_sizes = origin.spread(whole_sets), sizes[origin.positions]
    if batch.whole is not None:
        sizes = rule.sizes(batch.whole, rule.sets(batch.whole))
    columns = _loss_columns(losses, batch, sets)
    overall = _sums(None, sizes, columns)
    if batch.groups is None:
        return overall
    return _merged([overall, _sums(batch.groups, entry_sizes, columns)])


def _sums(
    groups: Array | None, sizes: Array, columns: Floats, weights: Floats | None = None
) -> _Totals:
    """The totals of each of these groups; with None, the overall ones."""
    has_size, counts = ~np.isnan(sizes), ~np.isnan(columns)
    fields = [np.ones(len(sizes)), has_size, np.where(has_size, sizes, 0)]
    if weights is None:
        fields += [counts, np.where(counts, columns, 0), counts]
    else:
        fields += [counts, np.where(counts, columns * weights, 0), counts * weights]
    if groups is not None:
        return _Totals(groups, *fields).by_code()
    sums = (field.sum(axis=-1, keepdims=True).astype(np.float64) for field in fields)
    return _Totals(np.array([_ALL]), *sums)


def _with_example_losses(totals: _Totals, entries: ExampleLosses, examples: int) -> _Totals:
    """The rows' totals, with the examples in place of the rows for all but the sets' sizes."""
    columns, no_sizes = entries.losses.T, np.zeros(len(entries.rows))
    weights = None if entries.weights is None else entries.weights.T
    parts = [_sums(None, no_sizes, columns, weights)._replace(examples=np.array([examples]))]
    if len(totals.codes) > 1:
        parts.append(_sums(entries.groups, no_sizes, columns, weights))
    return _merged(parts)._replace(measured=totals.measured, sizes=totals.sizes)


def _merged(parts: list[_Totals]) -> _Totals:
    fields = zip(*parts, strict=True)
    return _Totals(*(np.concatenate(field, axis=-1) for field in fields)).by_code()


def evaluate(
    rule: Rule, losses: Sequence[Loss], dataset: Dataset, weighting: Weighting | None = None
) -> Evaluation:
    """The mean loss and set size, overall and in each group that is present."""
    measures = list(map(Measure.of, losses))
    work = partial(_totals, rule, [measure.loss for measure in measures])
    totals: _Totals = dataset.fold(work, _merged)
    if dataset.units or weighting or any(measure.level is not None for measure in measures):
        entries = example_losses(rule, losses, dataset, weighting)
        totals = _with_example_losses(totals, entries, dataset.examples)
    # The codes ascend, so the overall totals come first.
    present = enumerate(totals.codes[1:].tolist(), start=1)
    groups = {rule.groups.known[code]: totals.evaluation(index) for index, code in present}
    return totals.evaluation(0, groups or None)
