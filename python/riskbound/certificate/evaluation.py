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
    """Over all examples: elements in a set, or an interval's width."""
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
    """Of shape (examples, risks), with NaN where an example does not count."""
    groups: Array


def example_losses(rule: Rule, losses: Sequence[Loss], dataset: Dataset) -> ExampleLosses:
    """The loss of each example's set."""
    found: ExampleLosses = dataset.fold(partial(_example_losses, rule, losses), _joined)
    return found


def _loss_columns(losses: Sequence[Loss], batch: Batch, sets: Array) -> Floats:
    return np.array([applicable(loss, batch).column(sets) for loss in losses])


def _example_losses(rule: Rule, losses: Sequence[Loss], batch: Batch) -> ExampleLosses:
    groups = np.zeros(len(batch), np.int64) if batch.groups is None else batch.groups
    return ExampleLosses(_loss_columns(losses, batch, rule.sets(batch)).T, groups)


def _joined(parts: list[ExampleLosses]) -> ExampleLosses:
    return ExampleLosses(*map(np.concatenate, zip(*parts, strict=True)))


class _Totals(NamedTuple):
    """Sums over the examples of each group that is present. The last axis is the group."""

    codes: Array
    examples: Floats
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
        mean_size = float(self.sizes[index] / examples)
        return Evaluation(one_or_all(risks), mean_size, int(counted.max()), examples, groups)


def _totals(rule: Rule, losses: Sequence[Loss], batch: Batch) -> _Totals:
    sets = rule.sets(batch)
    columns, sizes = _loss_columns(losses, batch, sets), rule.sizes(batch, sets)
    counts = ~np.isnan(columns)
    values = np.where(counts, columns, 0)
    # With a guarantee for each label, an example has an entry for each, but its set counts once.
    unsplit = batch.unsplit
    set_sizes = sizes if unsplit is None else rule.sizes(unsplit, rule.sets(unsplit))
    overall = _Totals(
        codes=np.array([_ALL]),
        examples=np.array([float(len(set_sizes))]),
        sizes=np.array([float(set_sizes.sum())]),
        counted=np.count_nonzero(counts, axis=1, keepdims=True).astype(np.float64),
        losses=values.sum(axis=1, keepdims=True),
    )
    if batch.groups is None:
        return overall
    each_example = _Totals(batch.groups, np.ones(len(batch)), sizes, counts, values)
    return _merged([overall, each_example.by_code()])


def _merged(parts: list[_Totals]) -> _Totals:
    fields = zip(*parts, strict=True)
    return _Totals(*(np.concatenate(field, axis=-1) for field in fields)).by_code()


def evaluate(rule: Rule, losses: Sequence[Loss], dataset: Dataset) -> Evaluation:
    """The mean loss and set size, overall and in each group that is present."""
    totals: _Totals = dataset.fold(partial(_totals, rule, losses), _merged)
    # The codes ascend, so the overall totals come first.
    present = enumerate(totals.codes[1:].tolist(), start=1)
    groups = {rule.groups.known[code]: totals.evaluation(index) for index, code in present}
    return totals.evaluation(0, groups or None)
