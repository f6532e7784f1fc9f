"""A hierarchy of classes."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Indices
from riskbound.support.headers import columns_named
from riskbound.support.names import listed

_MOST_NAME_CHARACTERS = 100_000_000
"""A limit on the inner nodes' names, which grow with the square of a path's depth.

That is about 100 MB, and holds a million inner nodes with a path of 100 characters each.
"""


class TreeArrays(NamedTuple):
    """A tree as the core's kernels read it."""

    parents: Indices
    spans: Indices
    """For each node, the start and the end in `order` of the classes under it."""
    order: Indices
    """The classes in depth-first order, in which those under any node are neighbours."""


def _read_only(values: Any) -> Indices:
    """A tree shares its cached arrays with every caller, so none may change them."""
    array = np.array(values, np.int64)
    array.setflags(write=False)
    return array


class _InnerNodes:
    """The nodes above the classes of some paths, numbered from the root's index as they appear."""

    def __init__(self, separator: str, root: int) -> None:
        self.parents = [-1]
        self.names = ["root"]
        self._separator = separator
        self._root = root
        self._children: dict[tuple[int, str], int] = {}
        self._name_characters = 0

    def add_ancestors(self, path: str) -> int:
        """Add the nodes above this class that are new, and return the class's parent."""
        parts = path.split(self._separator)
        if not parts[0]:
            raise InputError(
                f"a path must begin with a name, got {path[:60]!r}; the root is added for you"
            )
        node, start = self._root, 0
        for part in parts[:-1]:
            end = start + len(part)
            if (node, part) not in self._children:
                self._children[node, part] = self._add(path[:end], parent=node)
            node = self._children[node, part]
            start = end + len(self._separator)
        return node

    def _add(self, name: str, parent: int) -> int:
        self._name_characters += len(name)
        if self._name_characters > _MOST_NAME_CHARACTERS:
            raise InputError(
                "each node is named by its whole path, and these paths are so deep that the names "
                f"would take over {_MOST_NAME_CHARACTERS:,} characters. Use Tree.from_pairs or "
                "Tree.from_parents, which take short names and any depth"
            )
        self.parents.append(parent)
        self.names.append(name)
        return self._root + len(self.names) - 1


@dataclass(frozen=True, repr=False)
class Tree:
    """A rooted tree whose first nodes are its leaves: the classes, in the order of the scores."""

    parents: tuple[int, ...]
    """Each node's parent, and -1 for the root."""
    names: tuple[str, ...]
    """Each node's name."""

    def __post_init__(self) -> None:
        count = len(self.parents)
        if len(self.names) != count:
            raise InputError(f"the tree has {count} nodes but {len(self.names)} names")
        for name, parent in zip(self.names, self.parents, strict=True):
            if not -1 <= parent < count:
                raise InputError(f"node {name!r} has the parent {parent}, which is not a node")
        roots = [name for name, parent in zip(self.names, self.parents, strict=True) if parent < 0]
        if len(roots) > 1:
            raise InputError(
                f"the tree has {len(roots)} roots, among them {roots[0]!r} and {roots[1]!r}; "
                "give them a common parent"
            )
        if len(self._preorder) < count:
            raise InputError(f"the tree has a cycle through node {self._node_on_a_cycle()!r}")
        if count < 2:
            raise InputError("a tree needs a root and at least one class")
        inner = min(parent for parent in self.parents if parent >= 0)
        if inner < self.classes:
            raise InputError(
                f"the classes are the leaves and must come first, but node {self.names[inner]!r} "
                "has children"
            )

    @classmethod
    def from_parents(cls, parents: Any, names: Iterable[Any] | None = None) -> "Tree":
        """Make a tree from the index of each node's parent, which is -1 for the root.

        The classes must come first. `names` has a name for each node, by default its index.
        """
        indices = arrays.to_numeric(arrays.to_array(parents, "parents"), "parents")
        if indices.ndim != 1 or not np.isfinite(indices).all() or (indices % 1).any():
            raise InputError("parents must be a flat list of node indices")
        labels = range(len(indices)) if names is None else names
        return cls(tuple(map(int, indices)), tuple(map(str, labels)))

    @classmethod
    def from_pairs(
        cls, pairs: Iterable[Sequence[Hashable]], classes: Iterable[Hashable] | None = None
    ) -> "Tree":
        """Make a tree from (child, parent) pairs of names.

        `classes` lists the leaves in the order of the scores. By default they have the order in
        which they appear.
        """
        parent_of: dict[Hashable, Hashable] = {}
        for pair in pairs:
            if len(pair) != 2:
                raise InputError(f"each pair must be (child, parent), got {pair!r}")
            child, parent = pair
            if parent_of.setdefault(child, parent) != parent:
                raise InputError(
                    f"{str(child)!r} has two parents: {str(parent_of[child])!r} and {str(parent)!r}"
                )
        inner = dict.fromkeys(parent_of.values())
        leaves = [node for node in parent_of if node not in inner]
        if classes is not None:
            classes = list(classes)
            given, expected = Counter(classes), Counter(leaves)
            if unmatched := (given - expected) + (expected - given):
                name = str(next(iter(unmatched)))
                raise InputError(
                    f"classes must list each leaf of the tree once, which {name!r} does not fit"
                )
            leaves = classes
        index = {node: number for number, node in enumerate([*leaves, *inner])}
        parents = [index[parent_of[node]] if node in parent_of else -1 for node in index]
        return cls.from_parents(parents, index)

    @classmethod
    def from_paths(cls, paths: Iterable[str], separator: str = ".") -> "Tree":
        """Make a tree from one path for each class, such as "comp.sys.mac".

        `separator` divides a path's parts, and a node named "root" is added above them all. Each
        node is named by its whole path. The names of the nodes above the classes may take 100
        million characters in all.
        """
        if not separator:
            raise InputError("separator must not be empty")
        classes = [str(path) for path in paths]
        inner = _InnerNodes(separator, root=len(classes))
        class_parents = [inner.add_ancestors(path) for path in classes]
        inner_names = set(inner.names[1:])
        for path, count in Counter(classes).items():
            if count > 1 or path in inner_names:
                fault = "listed twice" if count > 1 else "both a class and the parent of one"
                raise InputError(f"{path!r} is {fault}; each class must be a leaf of its own")
        return cls((*class_parents, *inner.parents), (*classes, *inner.names))

    def __reduce__(self) -> tuple[Any, ...]:
        # The cached arrays are left out, as they could come back unaligned or writable.
        return type(self), (self.parents, self.names)

    def __repr__(self) -> str:
        return f"Tree({self.classes} classes, depth {self.depth})"

    @cached_property
    def classes(self) -> int:
        """The number of leaves."""
        return len(self.parents) - len(set(self.parents) - {-1})

    @cached_property
    def depths(self) -> Indices:
        """For each node, the number of edges up to the root."""
        depths = np.zeros(len(self.parents), np.int64)
        for node in self._preorder[1:]:
            depths[node] = depths[self.parents[node]] + 1
        return _read_only(depths)

    @cached_property
    def depth(self) -> int:
        """The number of edges from the deepest class up to the root."""
        return int(self.depths.max())

    @cached_property
    def layout(self) -> TreeArrays:
        """The parents, each node's range of the classes in depth-first order, and that order."""
        order = [node for node in self._preorder if node < self.classes]
        spans = [[self.classes, 0] for _ in self.parents]
        for position, leaf in enumerate(order):
            spans[leaf] = [position, position + 1]
        for node in reversed(self._preorder[1:]):
            span, outer = spans[node], spans[self.parents[node]]
            outer[:] = min(outer[0], span[0]), max(outer[1], span[1])
        return TreeArrays(
            parents=_read_only(self.parents), spans=_read_only(spans), order=_read_only(order)
        )

    def cover(self, sets: Any) -> Indices:
        """Return the index of the lowest node that covers each set, and -1 for an empty set.

        `sets` is a mask with a row for each set and a column for each class, as `predict` gives it.
        """
        sets = np.atleast_2d(arrays.to_array(sets, "sets"))
        self.check_width(sets)
        order = self.layout.order
        in_order = np.take(sets.astype(np.bool_, copy=False), order, axis=1)
        # In depth-first order, a node that covers a set's first and last class covers them all.
        first, last = in_order.argmax(axis=1), -1 - in_order[:, ::-1].argmax(axis=1)
        nodes = self.common_ancestor(order[first], order[last])
        return np.where(in_order.any(axis=1), nodes, -1)

    def node_names(self, sets: Any) -> list[str | None]:
        """The name of each set's covering node, and None for an empty set."""
        return [self.names[node] if node >= 0 else None for node in self.cover(sets)]

    def common_ancestor(self, nodes: Indices, leaves: Indices) -> Indices:
        """Return the lowest common ancestor of each of `nodes` and the matching one of `leaves`."""
        parents, spans = self.layout.parents, self.layout.spans
        position = spans[leaves, 0]
        while (outside := (position < spans[nodes, 0]) | (position >= spans[nodes, 1])).any():
            nodes = np.where(outside, parents[nodes], nodes)
        return nodes

    def check_order(self, columns: Sequence[str]) -> None:
        """Refuse columns that have the leaves' names, or their paths' ends, in another order."""
        leaves = self.names[: self.classes]
        if all(map(str.isdecimal, leaves)):
            return  # They were given no names.
        for names in leaves, [re.split(r"[./>]", leaf)[-1] for leaf in leaves]:
            found = columns_named(names, columns)
            if None not in found and found != list(range(len(found))):
                raise InputError(
                    f"the tree's leaves have the order {listed(leaves)}, but the outputs' columns "
                    f"have {listed(columns)}. Use one order for both"
                )

    def check_width(self, outputs: Array) -> None:
        """Refuse an array whose last axis is not this tree's classes."""
        if outputs.shape[-1] != self.classes:
            raise InputError(
                f"the tree has {self.classes} classes, but there are {outputs.shape[-1]} columns"
            )

    @cached_property
    def _preorder(self) -> list[int]:
        """The nodes that hang from the root, each before its children."""
        children: dict[int, list[int]] = {}
        for node, parent in enumerate(self.parents):
            children.setdefault(parent, []).append(node)
        order, waiting = [], children.get(-1, [])
        while waiting:
            order.append(waiting.pop())
            waiting.extend(reversed(children.get(order[-1], ())))
        return order

    def _node_on_a_cycle(self) -> str:
        node = min(set(range(len(self.parents))) - set(self._preorder))
        # This node never reaches the root, so after as many steps as nodes it is on the cycle.
        for _ in self.parents:
            node = self.parents[node]
        return self.names[node]
