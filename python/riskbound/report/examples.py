"""The labelled examples that a report is about, and bounded samples of them."""

import copy
from dataclasses import dataclass

import numpy as np

from riskbound.certificate import Certificate
from riskbound.certificate.contents import Contents
from riskbound.certificate.rule import Rule
from riskbound.contracts import Family, Loss, Schema
from riskbound.data import token_batches
from riskbound.data.dataset import Dataset
from riskbound.data.token_batches import Labelled
from riskbound.data.weights import Weighting, weighting_to_measure

_MOST_ROWS = 20_000
"""A risk from so many rows is off by less than the width of a chart's line."""
_MOST_ELEMENTS = 1 << 23
"""The scores in a sample, whose sets are made again for each point of a curve."""
_FEWEST_EXAMPLES = 4
"""A sample has at least so many examples, however large each is."""


@dataclass(frozen=True)
class ReportedExamples:
    """The data, opened as `evaluate` opens them, with what it takes to score them."""

    contents: Contents
    rule: Rule
    family: Family
    losses: tuple[Loss, ...]
    weighting: Weighting | None
    given: Labelled
    dataset: Dataset
    """With a guarantee for each class, an example is in it once for each of its classes."""

    @classmethod
    def of(cls, certificate: Certificate, given: Labelled) -> "ReportedExamples":
        rule, losses, contents = certificate.rule, certificate.losses, certificate.contents
        weighting = weighting_to_measure(contents.weighting, given.rows.sample_weight)
        given = token_batches.unbatched_like(rule.schema, given)
        dataset = rule.open_labelled(*given, losses, weighting)
        return cls(contents, rule, rule.family, losses, weighting, given, dataset)

    @property
    def schema(self) -> Schema:
        return self.rule.schema

    @property
    def whole(self) -> Dataset:
        """The data set with each example once."""
        dataset = copy.copy(self.dataset)
        dataset.class_split = None
        return dataset


def sample_of(dataset: Dataset) -> Dataset:
    """All the examples if they are few, and otherwise some at random, the same ones each time."""
    share = min(_MOST_ROWS / dataset.count, _MOST_ELEMENTS / dataset.size)
    count = max(int(share * dataset.examples), _FEWEST_EXAMPLES)
    if count >= dataset.examples:
        return dataset
    chosen = np.random.default_rng(0).choice(dataset.examples, count, replace=False)
    return dataset.subset_of_examples(np.sort(chosen))


def sample_note(sample: Dataset, dataset: Dataset) -> str | None:
    """What a chart of this sample leaves out, if anything."""
    if sample.examples == dataset.examples:
        return None
    return f"From a random sample of {sample.examples:,} of the {dataset.examples:,} examples."
