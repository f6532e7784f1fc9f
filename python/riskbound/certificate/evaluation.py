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


def example_losses(rule: Rule, losses: Sequence[Loss], dataset: Dataset) -> ExampleLosses:
    """The loss of each example's set."""
    found: ExampleLosses = dataset.fold(partial(_example_losses, rule, losses), _joined)
    return found if dataset.units is None else _of_units(found, dataset.units)


def _of_units(entries: ExampleLosses, units: Units) -> ExampleLosses:
    """An entry for each unit in each of its groups, in the order in which they first appear."""
    first_rows = np.unique(units.codes, return_index=True)[1]
    arrivals = np.argsort(np.argsort(first_rows))[units.codes[entries.rows]]
    group_count = int(entries.groups.max(initial=0)) + 1
    keys, positions = np.unique(arrivals * group_count + entries.groups, return_inverse=True)
    of_keys = Units([*keys.tolist()], positions, np.arange(len(keys)))
    means = [of_keys.means(np.arange(len(positions)), column) for column in entries.losses.T]
    return ExampleLosses(np.array(means).T, keys % group_count, keys // group_count)


def _loss_columns(losses: Sequence[Loss], batch: Batch, sets: Array) -> Floats:
    return np.array([applicable(loss, batch).column(sets) for loss in losses])


def _example_losses(rule: Rule, losses: Sequence[Loss], batch: Batch) -> ExampleLosses:
    groups = np.zeros(len(batch), np.int64) if batch.groups is None else batch.groups
    rows = batch.row_numbers(np.arange(len(batch)))
    return ExampleLosses(_loss_columns(losses, batch, rule.sets(batch)).T, groups, rows)


def _joined(parts: list[ExampleLosses]) -> ExampleLosses:
    return ExampleLosses(*map(np.concatenate, zip(*parts, strict=True)))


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
    """For each risk, the sum of their losses."""

    def by_code(self) -> "_Totals":
        """The sums of the entries that have the same code."""
        codes, positions = coded(self.codes, "groups")

        def summed(values: Floats) -> Floats:
            sums = [np.bincount(positions, row, len(codes)) for row in np.atleast_2d(values)]
            return np.reshape(sums, (*values.shape[:-1], len(codes)))

        return _Totals(np.array(codes, np.int64), *map(summed, self[1:]))

    def evaluation(self, index: int, groups: Mapping[Any, Evaluation] | None = None) -> Evaluation:
        counted, losses = self.counted[:, index], self.losses[:, index]
        risks = [total / n if n else math.nan for total, n in zip(losses, counted, strict=True)]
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
        sets, entry_sizes = origin.as_rows(whole_sets), sizes[origin.positions]
    columns = _loss_columns(losses, batch, sets)
    overall = _sums(None, sizes, columns)
    if batch.groups is None:
        return overall
    return _merged([overall, _sums(batch.groups, entry_sizes, columns)])


def _sums(groups: Array | None, sizes: Array, columns: Floats) -> _Totals:
    """The totals of each of these groups; with None, the overall ones."""
    has_size, counts = ~np.isnan(sizes), ~np.isnan(columns)
    fields = [np.ones(len(sizes)), has_size, np.where(has_size, sizes, 0)]
    fields += [counts, np.where(counts, columns, 0)]
    if groups is not None:
        return _Totals(groups, *fields).by_code()
    sums = (field.sum(axis=-1, keepdims=True).astype(np.float64) for field in fields)
    return _Totals(np.array([_ALL]), *sums)


def _with_unit_losses(totals: _Totals, entries: ExampleLosses, units: int) -> _Totals:
    """The rows' totals, with the units in place of the rows for all but the sets' sizes."""
    columns, no_sizes = entries.losses.T, np.zeros(len(entries.rows))
    parts = [_sums(None, no_sizes, columns)._replace(examples=np.array([units]))]
    if len(totals.codes) > 1:
        parts.append(_sums(entries.groups, no_sizes, columns))
    return _merged(parts)._replace(measured=totals.measured, sizes=totals.sizes)


def _merged(parts: list[_Totals]) -> _Totals:
    fields = zip(*parts, strict=True)
    return _Totals(*(np.concatenate(field, axis=-1) for field in fields)).by_code()


def evaluate(rule: Rule, losses: Sequence[Loss], dataset: Dataset) -> Evaluation:
    """The mean loss and set size, overall and in each group that is present."""
    totals: _Totals = dataset.fold(partial(_totals, rule, losses), _merged)
    if dataset.units is not None:
        totals = _with_unit_losses(totals, example_losses(rule, losses, dataset), dataset.examples)
    # The codes ascend, so the overall totals come first.
    present = enumerate(totals.codes[1:].tolist(), start=1)
    groups = {rule.groups.known[code]: totals.evaluation(index) for index, code in present}
    return totals.evaluation(0, groups or None)
