"""How a certificate's sets do on labelled data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from riskbound import threads
from riskbound.arrays import Array, Floats
from riskbound.certificate.rule import Rule
from riskbound.contracts import Loss
from riskbound.data.examples import Examples, unchanged
from riskbound.data.pieces import Batch, Piece, numbered, outputs_for
from riskbound.scoring import Counted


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


def labelled(rule: Rule, outputs: Any, labels: Any, groups: Any) -> Examples:
    """New examples, read as the calibration examples were."""
    threads.configure()
    examples = Examples(outputs, labels).read_as(rule.layout, by_class=rule.grouping == "class")
    examples.groups = rule.codes(groups, examples.count)
    return examples


def _score(rule: Rule, losses: Sequence[Loss], piece: Piece) -> tuple[Batch, Array, Floats]:
    """A piece's examples, their sets, and a row of losses for each risk."""
    batch = piece.batch(rule.family)
    sets = numbered(batch.rows, rule.sets, batch.outputs, batch.groups)
    columns = [numbered(batch.rows, Counted.of(loss, batch).column, sets) for loss in losses]
    return batch, sets, np.array(columns)


def _losses(rule: Rule, losses: Sequence[Loss], piece: Piece) -> tuple[Floats, Array]:
    batch, _, columns = _score(rule, losses, piece)
    return columns.T, np.zeros(columns.shape[1], int) if batch.groups is None else batch.groups


def _joined(parts: list[tuple[Floats, Array]]) -> tuple[Floats, Array]:
    losses, groups = zip(*parts, strict=True)
    return np.concatenate(losses), np.concatenate(groups)


def example_losses(rule: Rule, losses: Sequence[Loss], examples: Examples) -> tuple[Floats, Array]:
    """Losses of shape (examples, risks), NaN where they do not count, and each one's group."""
    return examples.fold(partial(_losses, rule, losses), _joined, unchanged)


def _totals(rule: Rule, losses: Sequence[Loss], piece: Piece) -> Floats:
    """For all examples and then for each group: examples, sizes, and each risk's count and sum."""
    batch, sets, columns = _score(rule, losses, piece)
    counts = ~np.isnan(columns)
    terms = [np.ones(len(sets)), rule.family.size(sets), *counts, *np.where(counts, columns, 0)]
    overall = [float(np.sum(term)) for term in terms]
    if batch.groups is None:
        return np.array([overall])
    if batch.rows is not None:  # Each true label is an example here, but a set counts once.
        sets = rule.sets(outputs_for(rule.family, rule.layout, piece.outputs), None)
        overall[:2] = len(sets), float(rule.family.size(sets).sum())
    by_group = [np.bincount(batch.groups, term, len(rule.names)) for term in terms]
    return np.vstack([overall, np.transpose(by_group)])


def _summed(parts: list[Floats]) -> Floats:
    return np.asarray(np.sum(parts, axis=0))


def evaluate(rule: Rule, losses: Sequence[Loss], examples: Examples) -> Evaluation:
    """The mean loss and set size, overall and in each group that is present."""

    def summarise(totals: Floats, groups: Any = None) -> Evaluation:
        counts, sums = totals[2:].reshape(2, -1)
        risks = [s / count if count else np.nan for count, s in zip(counts, sums, strict=True)]
        size = float(totals[1] / totals[0])
        return Evaluation(one_or_all(risks), size, int(counts.max()), int(totals[0]), groups)

    overall, *by_group = examples.fold(partial(_totals, rule, losses), _summed, unchanged)
    named = zip(rule.names, by_group, strict=False)
    return summarise(overall, {name: summarise(row) for name, row in named if row[0]} or None)
