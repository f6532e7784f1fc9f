"""Losses that measure how far a set is from the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound import kernels, parameters
from riskbound.contracts import Loss, Steps, Task
from riskbound.errors import InputError
from riskbound.kernels import Array, Floats, Mask
from riskbound.tree import Tree


@dataclass(frozen=True)
class TreeDistance(Loss):
    """How far up `tree` the set is from the truth, as a share of the tree's depth.

    It counts the edges from the lowest node that covers the set up to the first that also covers
    the true class. An empty set counts as 1.
    """

    name = "tree-distance"
    task = "multiclass"
    reaches_zero = True

    tree: Tree

    def __post_init__(self) -> None:
        parameters.check_tree(self.tree)

    def check(self, outputs: Array) -> None:
        self.tree.check_width(outputs)

    def check_classes(self, names: Sequence[str]) -> None:
        self.tree.check_order(names)

    def __call__(self, labels: Array, sets: Array) -> Array:
        tree, nodes = self.tree, self.tree.cover(sets)
        present = np.where(nodes < 0, labels, nodes)
        edges = tree.depths[present] - tree.depths[tree.common_ancestor(present, labels)]
        return np.where(nodes < 0, 1.0, edges / tree.depth)

    def steps(self, labels: Array, levels: Array) -> Steps:
        return Steps(*kernels.tree_distance_steps(levels, labels, self.tree))

    def promise(self, max_risk: float, task: Task) -> str:
        return (
            f"the set's node is at most {max_risk * self.tree.depth:.6g} edges from one that holds "
            f"the true class, on average, in a tree of depth {self.tree.depth}"
        )

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(Tree.from_paths(["a.x.1", "b", "a.y", "a.x.2", "c.only"]))]


@dataclass(frozen=True)
class BinDistance(Loss):
    """The mean distance from the truth to the nearest kept bin, in the bins' unit.

    `bins` has each column's centre, and the truth is clipped to their range. No pair counts for
    more than `cap`, by default that range; a lower cap tightens the bound.
    """

    name = "bin-distance"
    task = "distogram"

    bins: Any
    cap: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "bins", parameters.numbers(self.bins, "bins"))
        if len(self.bins) < 2 or len(set(self.bins)) < len(self.bins):
            raise InputError("bins must be two or more different centres")
        if self.cap is not None:
            parameters.number(self.cap, "cap", above=0)

    @property
    def upper(self) -> float:  # type: ignore[override]
        return float(min(max(self.bins) - min(self.bins), self.cap or np.inf))

    @property
    def _bins(self) -> Floats:
        return np.array(self.bins)

    def check(self, outputs: Array) -> None:
        parameters.check_one_per_class(self.bins, "bins", outputs)

    def __call__(self, labels: Array, sets: Array) -> Array:
        truths = np.clip(labels, min(self.bins), max(self.bins))
        gaps = np.abs(truths[..., None] - self._bins)
        nearest = np.where(sets, gaps, self.upper).min(axis=-1, initial=self.upper)
        resolved = kernels.per_example(kernels.known(labels))
        totals = kernels.per_example(nearest).sum(axis=1, where=resolved)
        return kernels.share(totals, resolved.sum(axis=1))

    def applies(self, labels: Array) -> Mask:
        return kernels.any_known(labels)

    def steps(self, labels: Array, levels: Array) -> Steps:
        levels, bins = self._ascending(levels)
        return Steps(*kernels.bin_distance_steps(levels, labels, bins, self.upper))

    def _ascending(self, values: Array) -> tuple[Array, Floats]:
        """Values that have the bins on their last axis, and the bins, both from the lowest bin."""
        bins = self._bins
        if (np.diff(bins) > 0).all():
            return values, bins
        return values.take(bins.argsort(), axis=-1), np.sort(bins)

    def promise(self, max_risk: float, task: Task) -> str:
        return (
            f"the true distance is at most {max_risk:g} from the nearest kept bin, on average, "
            f"where no pair counts for more than {self.upper:g}"
        )

    def kept_range(self, sets: Any) -> Floats:
        """Each pair's lowest and highest kept bin, on a last axis of 2; NaN if none is kept."""
        kept = np.asarray(sets, np.bool_)
        self.check(kept)
        kept, bins = self._ascending(kept)
        lowest = kept.argmax(axis=-1)
        highest = len(self.bins) - 1 - kept[..., ::-1].argmax(axis=-1)
        ends = np.stack([lowest, highest], axis=-1)
        return np.where(kept.any(axis=-1, keepdims=True), bins[ends], np.nan)

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls((2.0, 4.0, 5.0, 9.0)), cls((5.0, 2.0, 9.0, 4.0), cap=1.5)]
