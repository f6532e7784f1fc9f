"""The charts of the risk against λ, and of the sets' sizes."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from riskbound.data.batch import GROUP, Batch
from riskbound.data.dataset import Dataset
from riskbound.plots import style
from riskbound.plots.sizes_figure import set_sizes
from riskbound.plots.tradeoff_figure import tradeoff
from riskbound.report.curves import curves_of
from riskbound.report.examples import ReportedExamples, sample_note, sample_of
from riskbound.report.figures import embedded
from riskbound.report.measures import is_decision, number, risks_of, size_name, written_size
from riskbound.support.arrays import Floats
from riskbound.support.names import Name
from riskbound.support.words import percent

_MOST_GROUPS = 4
"""Each group that is charted takes another pass over the data, and a third of a printed page."""

_NEARLY_ALL = 0.9
"""The page gives the size that this share of the sets stays within."""


class Chart(NamedTuple):
    """A figure with its caption."""

    url: str
    caption: str
    note: str | None
    group: Name | None = None


def tradeoff_charts(examples: ReportedExamples, groups: Sequence[Name]) -> list[Chart]:
    """The charts of all the examples; or, if there are groups, of the first few of these."""
    dataset, results = examples.dataset, examples.contents.results
    if not examples.contents.grouping:
        return list(_charts(examples, dataset, results[0].lam, None))
    codes = examples.rule.groups.positions(groups).tolist()
    codes = [code for code in codes if results[code].certified][:_MOST_GROUPS]
    return [
        chart
        for code in codes
        for chart in _charts(examples, _part(dataset, code), results[code].lam, results[code].group)
    ]


def _part(dataset: Dataset, code: int) -> Dataset:
    """One group's or class's examples. `split_by_group` would make those of all the others too."""
    if dataset.class_split is not None:
        return dataset.split_by_class(code)
    codes = dataset.extras[GROUP]
    if dataset.units is not None:
        codes = dataset.units.group_of_each(codes)
    return dataset.subset_of_examples(np.flatnonzero(codes == code))


def _charts(
    examples: ReportedExamples, dataset: Dataset, lam: float, group: Name | None
) -> Iterator[Chart]:
    sample = sample_of(dataset)
    curves = curves_of(examples, sample, lam)
    if curves is None:
        return
    note, draw = sample_note(sample, dataset), partial(tradeoff, curves.lambdas, chosen=lam)
    for risk, values in zip(risks_of(examples.contents), curves.risks.T, strict=True):
        figure = partial(draw, values, name="risk", limit=risk.limit, as_percent=risk.is_share)
        yield Chart(embedded(figure, "svg"), f"{risk.name} against λ", note, group)
    if curves.sizes is not None and group is None:
        name = size_name(examples.schema)
        figure = partial(draw, curves.sizes, name=name, as_percent=is_decision(examples.schema))
        yield Chart(embedded(figure, "svg"), f"{name} against λ", note)


class Sizes(NamedTuple):
    """The sets' sizes, in figures and in a chart."""

    facts: list[tuple[str, str]]
    chart: Chart | None


def sizes_of(examples: ReportedExamples, mean_size: float) -> Sizes:
    schema, task = examples.schema, examples.schema.task
    facts = [(size_name(schema), written_size(schema, mean_size))]
    if is_decision(schema):
        return Sizes(facts, None)
    sample = sample_of(examples.whole)
    sizes = np.concatenate(list(sample.map(partial(_sizes, examples))))
    sizes = sizes[~np.isnan(sizes)]
    if not len(sizes):
        return Sizes(facts, None)
    note = sample_note(sample, examples.whole)
    about = "about " if note else ""
    half, most = np.quantile(sizes, [0.5, _NEARLY_ALL], method="inverted_cdf")
    facts.append(("half are at most", about + number(half)))
    facts.append((f"{percent(_NEARLY_ALL)} are at most", about + number(most)))
    is_finite = sizes <= style.LARGEST
    if not is_finite.all():
        facts.append(("without bounds", about + percent(1 - is_finite.mean())))
    if not task.makes_intervals:
        facts.append(("empty sets", about + percent(np.mean(sizes == 0))))
    if not is_finite.any():
        return Sizes(facts, None)
    name = "width of the interval" if task.makes_intervals else f"{task.elements} in the set"
    url = embedded(partial(set_sizes, sizes[is_finite], name=name), "svg")
    return Sizes(facts, Chart(url, "how often each size occurs", note))


def _sizes(examples: ReportedExamples, batch: Batch) -> Floats:
    return examples.rule.sizes(batch, examples.rule.sets(batch)).astype(np.float64)
