"""The `groups=` argument: which group each example is in."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array
from riskbound.support.names import Coded, Name, NameIndex, coded


class Grouping(NamedTuple):
    """The groups that each get a λ̂. An example's code is its group's position in `names`."""

    kind: Literal["group", "class"]
    names: Sequence[Name]


def means_classes(groups: Any) -> bool:
    """Whether the argument asks for a guarantee for each class."""
    return isinstance(groups, str) and groups == "class"


def find_groups(groups: Any, count: int) -> Coded:
    """The groups that so many examples are in, with codes as the core reads them."""
    values = arrays.to_array(groups, "groups")
    if values.shape != (count,):
        got = groups if isinstance(groups, str) else values.shape
        raise InputError(
            f"groups must be 'class' or one value for each of {count} examples, got {got!r}"
        )
    names, codes = coded(values, "groups")
    return Coded(names, codes.astype(np.uint32))


def codes_among(known: NameIndex, groups: Any, count: int) -> Array:
    """Each example's position among groups that were calibrated. One value stands for all."""
    values = arrays.to_array(groups, "groups")
    if values.shape not in ((), (count,)):
        raise InputError(f"groups has the shape {values.shape}, but there are {count} examples")
    values = np.broadcast_to(values, count)
    names, codes = coded(values, "groups")
    positions = known.positions(names)[codes]
    if (positions < 0).any():
        why = "no such group was calibrated, so it has no λ"
        arrays.reject(positions < 0, values, "groups", why)
    return positions


def certificate_order(grouping: Grouping) -> list[int]:
    """The codes in an order that does not depend on the order in which the groups appeared."""
    names: Sequence[Any] = grouping.names
    codes = list(range(len(names)))
    if grouping.kind == "class":
        return codes
    if any(isinstance(name, str) for name in names):
        return sorted(codes, key=lambda code: repr(names[code]))
    return sorted(codes, key=names.__getitem__)
