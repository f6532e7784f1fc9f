"""A weighted sample of the elements, so that a fit takes no longer on large examples."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from riskbound.families.learned.common import folds_of
from riskbound.kernels import Array, Floats, Indices

if TYPE_CHECKING:
    from riskbound.fitting import Part

_TRUE_ELEMENTS = 5000
_OTHER_ELEMENTS = 4000
"""About so many are drawn by cost; and as many again among high scores, and among low ones."""

_CANDIDATES = 1 << 16
"""The elements that are drawn evenly first, to find those with high scores."""

_HIGH_SCORES = 0.02
"""A score is high if it is above this share of the sampled true elements. Sets end among those."""


class DrawnElements(NamedTuple):
    """Elements that the model can return. One that was drawn twice is there twice."""

    positions: Indices
    """Ascending, and counted through all the parts."""
    part_starts: Indices
    scores: Floats
    costs: Floats
    """The cost that each stands for."""
    counts: Floats
    """The number of elements that each stands for."""
    folds: Indices
    true_units: int
    """The independent examples that have some cost."""
    unreachable_cost: float
    """That of the true elements which score −∞."""

    def positions_by_part(self) -> list[Indices]:
        pieces = np.split(self.positions, self.positions.searchsorted(self.part_starts[1:-1]))
        return [piece - start for piece, start in zip(pieces, self.part_starts, strict=False)]


class _Elements:
    """All the parts' elements, numbered in one run."""

    def __init__(self, parts: Sequence["Part"]) -> None:
        self._parts = parts
        self.starts = np.cumsum([0, *(part.outputs.size for part in parts)])
        self.units = np.concatenate([part.units for part in parts])
        self._example_starts = np.concatenate(
            [start + _example_starts(part) for part, start in zip(parts, self.starts, strict=False)]
        )

    def examples_of(self, positions: Indices) -> Indices:
        return self._example_starts.searchsorted(positions, side="right") - 1

    def scores_at(self, positions: Indices) -> Floats:
        """For ascending positions."""
        pieces = np.split(positions, positions.searchsorted(self.starts[1:-1]))
        triples = zip(self._parts, pieces, self.starts, strict=False)
        taken = [part.outputs.take(piece - start) for part, piece, start in triples]
        return np.concatenate(taken, dtype=np.float64)


def _example_starts(part: "Part") -> Indices:
    if part.offsets is not None:
        return part.offsets[:-1]
    return np.arange(len(part.outputs)) * (part.outputs.size // max(len(part.outputs), 1))


def sample_elements(parts: Sequence["Part"], rng: np.random.Generator) -> DrawnElements | None:
    """None if there is nothing to learn from."""
    elements = _Elements(parts)
    pairs = zip(parts, elements.starts, strict=False)
    true = np.concatenate([part.true_elements + start for part, start in pairs])
    costs = np.concatenate([part.costs for part in parts], dtype=np.float64)
    if not costs.sum() > 0:
        return None
    order = np.argsort(true, kind="stable")
    true, costs = true[order], costs[order]

    # A unit's loss is the mean over its rows that count.
    examples = elements.examples_of(true)
    counting = examples[np.append(True, examples[1:] != examples[:-1])]
    _, unit_of, rows = np.unique(elements.units[counting], return_inverse=True, return_counts=True)
    if len(rows) < len(counting):
        costs = costs / rows[unit_of[counting.searchsorted(examples)]]

    drawn, costs = _drawn(costs, _TRUE_ELEMENTS, rng)
    true, true_scores = true[drawn], elements.scores_at(true[drawn])
    is_reachable = true_scores > -np.inf
    if not is_reachable.any():
        return None
    unreachable_cost = float(costs[~is_reachable].sum())
    true, true_scores, costs = true[is_reachable], true_scores[is_reachable], costs[is_reachable]
    high = np.quantile(true_scores, _HIGH_SCORES, method="lower")
    others, other_scores, counts = _evenly(elements, high, rng)

    positions = np.concatenate([true, others])
    order = np.argsort(positions, kind="stable")
    return DrawnElements(
        positions[order],
        elements.starts,
        scores=np.concatenate([true_scores, other_scores])[order],
        costs=np.concatenate([costs, np.zeros(len(others))])[order],
        counts=np.concatenate([np.zeros(len(true)), counts])[order],
        folds=folds_of(elements.units, rng)[elements.examples_of(positions[order])],
        true_units=len(rows),
        unreachable_cost=unreachable_cost,
    )


def _drawn(masses: Floats, wanted: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """About so many positions, drawn in proportion to their masses, and what each stands for."""
    if len(masses) <= wanted:
        return np.arange(len(masses)), masses
    ends = masses.cumsum()
    marks = (np.arange(wanted) + rng.random(wanted)) * (ends[-1] / wanted)
    drawn = ends.searchsorted(marks).clip(max=len(masses) - 1)
    return drawn, np.full(wanted, ends[-1] / wanted)


def _evenly(
    elements: _Elements, high: float, rng: np.random.Generator
) -> tuple[Indices, Array, Floats]:
    """Elements that stand for all those which can be returned, with their scores and counts."""
    total = int(elements.starts[-1])
    candidates = np.arange(total)
    if total > _CANDIDATES:
        places = np.arange(_CANDIDATES) + rng.random(_CANDIDATES)
        candidates = (places * (total / _CANDIDATES)).astype(np.int64).clip(max=total - 1)
    scores = elements.scores_at(candidates)
    picks, counts = [], []
    for is_in_stratum in scores > high, (scores <= high) & (scores > -np.inf):
        members = np.flatnonzero(is_in_stratum)
        drawn, each = _drawn(np.full(len(members), total / len(candidates)), _OTHER_ELEMENTS, rng)
        picks.append(members[drawn])
        counts.append(each)
    picked = np.concatenate(picks)
    return candidates[picked], scores[picked], np.concatenate(counts)
