"""The `groups=` argument: which group each example is in."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from riskbound.data.stored_names import is_long_and_stored, slices
from riskbound.errors import InputError, with_row_numbers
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
    codes: Array
    if is_long_and_stored(groups, count):
        known, codes = NameIndex([]), np.empty(count, np.uint32)
        for rows in slices(count):
            with with_row_numbers(range(rows.start, rows.stop)):
                names, own = coded(arrays.to_array(groups[rows], "groups"), "groups")
            known = known.extended(names)
            codes[rows] = known.positions(names).take(own)
        return Coded(list(known.known), codes)
    if (found := _coded_by_its_library(groups, count)) is not None:
        return Coded(found.names, found.codes.astype(np.uint32))
    values = arrays.to_array(groups, "groups")
    if values.shape != (count,):
        got = groups if isinstance(groups, str) else values.shape
        raise InputError(
            f"groups must be 'class' or one value for each of {count} examples, got {got!r}"
        )
    names, codes = coded(values, "groups")
    if values.dtype == object:
        _check_no_number_is_also_text(names)
    return Coded(names, codes.astype(np.uint32))


def _check_no_number_is_also_text(names: Sequence[Name]) -> None:
    """Files and streams take 1 and "1" for one group, so both together could mean either."""
    texts = {name for name in names if isinstance(name, str)}
    for name in names:
        if not isinstance(name, str) and str(name) in texts:
            raise InputError(
                f"groups holds both {name!r} and {str(name)!r}. If they are one group, convert "
                "all to text; if they are two, rename one"
            )


def codes_among(known: NameIndex, groups: Any, count: int) -> Array:
    """Each example's position among groups that were calibrated. One value stands for all."""
    codes: Array
    if is_long_and_stored(groups, count):
        codes = np.empty(count, np.uint32)
        for rows in slices(count):
            with with_row_numbers(range(rows.start, rows.stop)):
                codes[rows] = codes_among(known, groups[rows], rows.stop - rows.start)
        return codes
    if (found := _coded_by_its_library(groups, count)) is not None:
        of_names = known.positions(found.names)
        if (of_names >= 0).all():
            return of_names.take(found.codes)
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


def _coded_by_its_library(groups: Any, count: int) -> Coded | None:
    """A pandas column of text, which then need not become a Python string for each row.

    It is None for anything else, and for a column with a missing value, which gets its error later.
    """
    if (
        not hasattr(type(groups), "factorize")
        or groups.shape != (count,)
        or groups.dtype.kind != "O"
    ):
        return None
    try:
        codes, distinct = groups.factorize()
    except TypeError:
        return None
    names = distinct.tolist()
    is_text = all(type(name) is str for name in names)
    return Coded(names, codes) if is_text and (codes >= 0).all() else None


def certificate_order(grouping: Grouping) -> list[int]:
    """The codes in an order that does not depend on the order in which the groups appeared."""
    names: Sequence[Any] = grouping.names
    codes = list(range(len(names)))
    if grouping.kind == "class":
        return codes
    if any(isinstance(name, str) for name in names):
        return sorted(codes, key=lambda code: repr(names[code]))
    return sorted(codes, key=names.__getitem__)
