"""Sets that are one node of a class hierarchy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from riskbound import kernels, parameters
from riskbound.contracts import Family
from riskbound.families.ranked import MASSES
from riskbound.kernels import Array
from riskbound.tree import Tree


@dataclass(frozen=True)
class Ancestor(Family):
    """Keep the classes under the top class's deepest ancestor whose mass exceeds λ.

    The leaves of `tree` are the classes, and a node's mass is the total probability under it.
    """

    name = "ancestor"
    task = "multiclass"
    grid = MASSES

    tree: Tree

    def __post_init__(self) -> None:
        parameters.check_tree(self.tree)

    def check(self, outputs: Array) -> None:
        self.tree.check_width(outputs)

    def check_classes(self, names: Sequence[str]) -> None:
        self.tree.check_order(names)

    def levels(self, outputs: Array) -> Array:
        return kernels.ancestor_levels(outputs, self.tree, user=self)

    def rule(self, lam: float) -> str:
        return f"climb from the top class to the first node whose mass exceeds {lam!r}"

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(Tree.from_paths(["a.x.1", "b", "a.y", "a.x.2", "c.only"]))]
