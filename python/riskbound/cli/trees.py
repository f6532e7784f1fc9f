"""A tree from whichever form the user has, with its leaves in the order of the scores."""

from collections.abc import Mapping, Sequence
from typing import Any

from riskbound.errors import InputError
from riskbound.io import FileData
from riskbound.io.names import fold
from riskbound.support import arrays
from riskbound.support.names import listed
from riskbound.tree import Tree


def as_tree(value: Any, data: FileData | None) -> Tree:
    """From parent indices, from (child, parent) pairs or a mapping, or from paths."""
    classes = None if data is None else data.classes
    array = arrays.to_array(list(value.items()) if isinstance(value, Mapping) else value, "a tree")
    if array.ndim == 2 and array.shape[1] == 2:
        return _from_pairs(array.astype(str).tolist(), classes)
    if array.ndim != 1:
        raise InputError(
            "a tree is a list of parent indices, of child-parent pairs or of paths, "
            f"got {value!r:.60}"
        )
    if arrays.is_text(array):
        return _from_paths(array.tolist(), classes)
    if data is not None and "node_names" in data.arrays:
        names = data.arrays["node_names"].astype(str)
        return Tree.from_parents(array, names if names.shape == array.shape else None)
    # The classes go by their names, and all other nodes by their indices.
    class_names = list(classes or ())[: len(array)]
    return Tree.from_parents(array, [*class_names, *range(len(class_names), len(array))])


def _from_pairs(pairs: list[list[str]], classes: Sequence[str] | None) -> Tree:
    header = list(map(fold, pairs[0])) if pairs else None
    if header == ["child", "parent"]:
        pairs = pairs[1:]
    elif header == ["parent", "child"]:
        pairs = [[child, parent] for parent, child in pairs[1:]]
    leaves = {child for child, _ in pairs} - {parent for _, parent in pairs}
    indices = [str(index) for index in range(len(leaves))]
    if leaves == set(indices) and leaves != set(classes or ()):
        classes = indices
    if classes is None:
        raise InputError("the scores' classes have no names to find in the tree: give --classes")
    return Tree.from_pairs(pairs, classes)


def _from_paths(paths: list[str], classes: Sequence[str] | None) -> Tree:
    separator = "/" if any("/" in path for path in paths) else "."
    if classes is not None:
        ends = [path.rpartition(separator)[2] for path in paths]
        keys = paths if set(classes) <= set(paths) else ends
        if sorted(keys) != sorted(classes):
            raise InputError(
                f"there must be one path that is, or ends in, each class ({listed(classes)}), "
                f"got {listed(paths)}"
            )
        path_of = dict(zip(keys, paths, strict=True))
        paths = [path_of[name] for name in classes]
    return Tree.from_paths(paths, separator)
