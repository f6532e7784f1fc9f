"""How a certificate's sets do on labelled data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from riskbound.certificate.example_losses import (
    ExampleLosses,
    losses_of_sets,
    of_plain_rows,
)
from riskbound.certificate.histogram import Histogram
from riskbound.certificate.intervals import Estimate, Estimator
from riskbound.certificate.repeats import Repeats
from riskbound.certificate.rule import Rule
from riskbound.certificate.totals import Totals
from riskbound.certificate.unit_means import UnitMeans
from riskbound.contracts import Loss
from riskbound.data.batch import UNIT, Batch
from riskbound.data.dataset import Dataset
from riskbound.data.weights import Weighting
from riskbound.scoring.averaging import Measure, Weighed, measured_losses, of_examples
from riskbound.support.arrays import Array

Cause: TypeAlias = Literal["too-few", "too-heavy"]


@dataclass(frozen=True)
class Evaluation:
    """How a certificate's sets did on labelled examples. `Certificate.evaluate` returns it."""

    risk: Any
    """The mean loss, or a tuple of them for several risks. It is NaN if no example counts."""
    mean_size: float
    """The elements in a set, or an interval's width, without whatever is ignored.

    It is the plain mean over the sets, whatever their units and weights.
    """
    n: int
    """The examples that count toward the risk."""
    examples: int
    """All the examples that were given. With units, it counts those."""
    groups: Mapping[Any, "Evaluation"] | None = None
    """For a certificate with groups or classes, the evaluation of each that is present."""
    interval: Any = None
    """The true risk's `(low, high)`, or a tuple of such pairs for several risks.

    The intervals of all risks and groups hold together with probability 1 − δ.
    """
    is_above_limit: bool = False
    """Whether an interval, here or in any group, lies wholly above its risk's limit."""
    is_testable: bool = False
    """Whether enough examples count for each risk that their losses could have shown that."""
    why_untestable: Cause | None = None
    """If not, why: "too-few" examples count, or one is "too-heavy" for the certificate's limit."""
    absent_groups: tuple[Any, ...] = ()
    """The certificate's groups or classes that have no example here."""
    estimates: tuple[Estimate, ...] = field(default=(), repr=False)
    """For each risk, be there one or several: `risk`, `low`, `high`, and its own two flags."""


def one_or_all(values: Sequence[float]) -> Any:
    """A float for one risk, and a tuple for several."""
    return float(values[0]) if len(values) == 1 else tuple(map(float, values))


def _totals(
    groups: Array | None, sizes: Array, entry_sizes: Array, by_risk: list[Repeats]
) -> Totals:
    overall = Totals.overall(sizes, by_risk)
    if groups is None:
        return overall
    return Totals.merged([overall, Totals.by_group(groups, entry_sizes, by_risk)])


def _merged_with_units(parts: list[tuple[Totals, UnitMeans]]) -> tuple[Totals, UnitMeans]:
    totals, means = zip(*parts, strict=True)
    return Totals.merged(totals), UnitMeans.merged(means)


class _Summary(NamedTuple):
    """All that is kept of some examples. It does not grow with their number."""

    totals: Totals
    histogram: Histogram | None
    heaviest: float
    """The largest weight, or 0 without weights."""


@dataclass(frozen=True)
class _Summariser:
    """Sums up a data set. Without an estimator, it leaves out what only the intervals need."""

    rule: Rule
    losses: Sequence[Loss]
    weighting: Weighting | None
    estimator: Estimator | None

    def of_dataset(self, dataset: Dataset) -> _Summary:
        chunk = self.rule.chunk_for(dataset)
        if dataset.units is None:
            summary: _Summary = dataset.fold(self._of_batch, self._merged, elements=chunk)
            return summary
        rows, means = dataset.fold(self._of_rows_in_units, _merged_with_units, elements=chunk)
        entries = self._as_examples(means)
        no_sizes, has_groups = np.zeros(len(entries.rows)), len(rows.codes) > 1
        units = self._of_entries(
            entries, no_sizes, no_sizes, has_groups, dataset.class_split is not None
        )
        examples = np.append(dataset.examples, units.totals.examples[1:])
        totals = units.totals._replace(examples=examples, measured=rows.measured, sizes=rows.sizes)
        return units._replace(totals=totals)

    def _sets_and_sizes(self, batch: Batch) -> tuple[Array, Array, Array]:
        """The entries' sets, the sizes of the examples' sets, and those of the entries'."""
        rule, origin = self.rule, batch.origin
        if origin is None:
            sets = rule.sets(batch)
            sizes = entry_sizes = rule.sizes(batch, sets)
        else:
            # With a guarantee for each label, an example has an entry for each, but only one set.
            whole_sets = rule.sets(origin.batch)
            sizes = rule.sizes(origin.batch, whole_sets)
            sets, entry_sizes = origin.spread(whole_sets), sizes.take(origin.positions)
        if batch.whole is not None:
            sizes = rule.sizes(batch.whole, rule.sets(batch.whole))
        return sets, sizes, entry_sizes

    def _of_rows_in_units(self, batch: Batch) -> tuple[Totals, UnitMeans]:
        """The rows' totals, of which only the sizes count, and their part of the units' means."""
        sets, sizes, entry_sizes = self._sets_and_sizes(batch)
        rows = losses_of_sets(measured_losses(self.losses), self.weighting, batch, sets)
        totals = _totals(batch.groups, sizes, entry_sizes, by_risk=[])
        weight = np.ones(len(batch)) if rows.weights is None else rows.weights
        weights = np.broadcast_to(weight[:, None], rows.losses.shape)
        of_rows = UnitMeans(batch.extras[UNIT], rows.groups, rows.losses, weights)
        return totals, UnitMeans.merged([of_rows])

    def _as_examples(self, means: UnitMeans) -> ExampleLosses:
        """A tail and the limit on the weights apply only to whole units."""
        levels = [Measure.of(loss).level for loss in self.losses]
        by_risk = [
            of_examples(Weighed(column, weights), None, level, self.weighting)
            for level, column, weights in zip(levels, means.losses.T, means.weights.T, strict=True)
        ]
        losses, weights = (np.stack(columns, axis=1) for columns in zip(*by_risk, strict=True))
        return ExampleLosses(losses, means.groups, means.units, weights if self.weighting else None)

    def _of_batch(self, batch: Batch) -> _Summary:
        sets, sizes, entry_sizes = self._sets_and_sizes(batch)
        entries = of_plain_rows(self.losses, self.weighting, batch, sets)
        are_split = batch.origin is not None or batch.whole is not None
        return self._of_entries(entries, sizes, entry_sizes, batch.groups is not None, are_split)

    def _of_entries(
        self,
        entries: ExampleLosses,
        sizes: Array,
        entry_sizes: Array,
        has_groups: bool,
        are_split: bool,
    ) -> _Summary:
        """With `are_split`, one example may have entries for several classes."""
        groups = entries.groups if has_groups else None
        of_risks = [entries.of_risk(risk) for risk in range(len(self.losses))]
        by_risk = [Repeats.of(groups, *each) for each in of_risks]
        totals = _totals(groups, sizes, entry_sizes, by_risk)
        if self.estimator is None:
            return _Summary(totals, None, 0.0)
        if are_split:
            overall = [self.estimator.by_owner(each, entries.rows) for each in of_risks]
        else:
            overall = by_risk
        histogram = self.estimator.histogram(overall, by_risk if has_groups else [])
        heaviest = 0.0 if entries.weights is None else float(entries.weights.max(initial=0))
        return _Summary(totals, histogram, heaviest)

    def _merged(self, parts: list[_Summary]) -> _Summary:
        totals, histograms, heaviest = zip(*parts, strict=True)
        histogram = None if self.estimator is None else self.estimator.merged(histograms)
        return _Summary(Totals.merged(totals), histogram, max(heaviest))


def measure(
    rule: Rule, losses: Sequence[Loss], dataset: Dataset, weighting: Weighting | None = None
) -> Evaluation:
    """The mean of any losses and the mean set size, with no intervals."""
    totals = _Summariser(rule, losses, weighting, None).of_dataset(dataset).totals
    return _nested(rule, totals, _evaluations(totals))


def evaluate(
    rule: Rule, losses: Sequence[Loss], dataset: Dataset, weighting: Weighting | None = None
) -> Evaluation:
    """The certified risks with their intervals, overall and in each group that is present."""
    estimator = Estimator(rule.contents, losses)
    summary = _Summariser(rule, losses, weighting, estimator).of_dataset(dataset)
    totals, histogram = summary.totals, summary.histogram
    assert histogram is not None
    # The largest weight in the sample is no limit, so then the examples show nothing for certain.
    is_too_heavy = not estimator.allows_weight(summary.heaviest)
    histogram = Histogram.empty() if is_too_heavy else histogram
    cause: Cause = "too-heavy" if is_too_heavy else "too-few"
    is_plain = dataset.units is None and weighting is None and not is_too_heavy
    estimates = estimator.estimates(histogram, totals, is_plain=is_plain)
    pairs = zip(_evaluations(totals), estimates, strict=True)
    evaluations = [_with_estimates(evaluation, own, cause) for evaluation, own in pairs]
    result = _nested(rule, totals, evaluations)
    known = rule.groups.known if rule.contents.grouping else ()
    absent = tuple(group for group in known if group not in (result.groups or {}))
    return replace(result, absent_groups=absent)


def _evaluations(totals: Totals) -> list[Evaluation]:
    risks = map(one_or_all, totals.risks.T.tolist())
    counted, examples = map(int, totals.counted.max(axis=0)), map(int, totals.examples)
    return list(map(Evaluation, risks, totals.mean_sizes.tolist(), counted, examples))


def _with_estimates(evaluation: Evaluation, estimates: list[Estimate], cause: Cause) -> Evaluation:
    is_testable = all(each.is_testable for each in estimates)
    pairs = tuple((each.low, each.high) for each in estimates)
    return replace(
        evaluation,
        interval=pairs[0] if len(pairs) == 1 else pairs,
        is_above_limit=any(each.is_above_limit for each in estimates),
        is_testable=is_testable,
        why_untestable=None if is_testable else cause,
        estimates=tuple(estimates),
    )


def _nested(rule: Rule, totals: Totals, evaluations: list[Evaluation]) -> Evaluation:
    # The codes ascend, so the overall totals come first.
    overall, *of_groups = evaluations
    names = [rule.groups.known[code] for code in totals.codes[1:].tolist()]
    return replace(
        overall,
        groups=dict(zip(names, of_groups, strict=True)) or None,
        is_above_limit=any(each.is_above_limit for each in evaluations),
    )
