"""Finding each candidate's, or each λ's, column in a table by the names that the table has."""

import re
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from riskbound.data import frames
from riskbound.data.naming import only_count_up
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.headers import columns_named, is_in_order
from riskbound.support.names import listed

_NUMBER = re.compile(r"(?:(?<![a-z])-)?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE)

_DIGITS_COMPARED = (6, 17)
"""A header seldom has all of a float's digits. They are needed only to tell close values apart."""


class InOrder(NamedTuple):
    """A table or a row of values, with one entry on axis 1, or on its only axis, for each name."""

    values: Any
    was_reordered: bool = False


def in_order_of(wanted: Any, data: Any, argument: str, noun: str) -> InOrder:
    """A frame, a series or a dictionary in the order of `wanted`; anything else as it is."""
    if isinstance(data, Mapping):
        return _from_mapping(wanted, data, argument, noun)
    headers = frames.names_across(data, argument)
    if headers is None:
        return InOrder(data)
    order = _order(wanted, headers, argument, noun)
    if order is None or (len(order) == len(headers) and is_in_order(order)):
        return InOrder(data)
    values = arrays.to_array(data, argument)
    return InOrder(values.take(order, axis=min(values.ndim - 1, 1)), was_reordered=True)


def _from_mapping(
    wanted: Sequence[Any], data: Mapping[Any, Any], argument: str, noun: str
) -> InOrder:
    keys = [tuple(each) if isinstance(each, list | np.ndarray) else each for each in wanted]
    if not all(isinstance(key, Hashable) and key in data for key in keys):
        given, found = list(data), _columns_of(wanted, frames.as_text(list(data)))
        if None in found:
            missing = [key for key, at in zip(keys, found, strict=True) if at is None]
            raise InputError(
                f"{argument} has no entry for the {noun} {listed(missing)}; its keys are "
                f"{listed(given)}"
            )
        keys = [given[at] for at in found if at is not None]
    entries = [data[key] for key in keys]
    frames.check_same_rows({f"{argument}[{key!r}]": data[key] for key in keys})
    has_masks = any(map(np.ma.isMaskedArray, entries))
    values = np.ma.stack(entries) if has_masks else arrays.to_array(entries, argument)
    return InOrder(values.swapaxes(0, min(values.ndim - 1, 1)), keys != list(data))


def _order(
    wanted: Sequence[Any], headers: Sequence[str], argument: str, noun: str
) -> list[int] | None:
    """Where each wanted entry is among the headers; None if that goes by position."""
    found = _columns_of(wanted, headers)
    order = [column for column in found if column is not None]
    if only_count_up(headers):
        # These numbers are most likely what pandas gave an array, but a pivot may give them too.
        if headers[:1] == ("0",) and len(order) == len(headers) and not is_in_order(order):
            raise InputError(
                f"the names in {argument} count from 0, and so may be positions or the {noun}s "
                f"{listed(_plain(wanted))}. Pass an array in the order of the {noun}s"
            )
        return None
    if len(order) == len(wanted):
        return order
    are_in_place = all(column in (None, position) for position, column in enumerate(found))
    # Headers such as run_1, run_2 and run_3 meet some of the candidates 2, 4 and 8 by chance.
    if are_in_place or _are_numbered_in_turn(headers):
        return None
    missing = [each for each, column in zip(wanted, found, strict=True) if column is None]
    raise InputError(
        f"{argument} has no entry for the {noun} {listed(_plain(missing))}; its names are "
        f"{listed(headers)}. Rename them, or pass an array to go by position"
    )


def _are_numbered_in_turn(headers: Sequence[str]) -> bool:
    """Whether the numbers in the headers count up by one, from 0 or from 1."""
    count = len(headers)
    return _numbers_in(headers) in (list(range(count)), list(range(1, count + 1)))


def _plain(values: Sequence[Any]) -> list[Any]:
    return [each.tolist() if isinstance(each, np.ndarray | np.generic) else each for each in values]


def _columns_of(wanted: Sequence[Any], headers: Sequence[str]) -> list[int | None]:
    """The column of each wanted value, or None. Numbers go by their values, not their spelling."""
    wanted = [tuple(each) if isinstance(each, list) else each for each in _plain(wanted)]
    if all(isinstance(each, Real) and not isinstance(each, bool) for each in wanted):
        numbers = _numbers_in(headers)
        if numbers is not None:
            return _columns_by_value(wanted, numbers)
    # pandas gives a tuple a header on several levels, and polars takes only its text.
    spellings = frames.as_text(wanted), [str(getattr(each, "__name__", each)) for each in wanted]
    matches = (columns_named(names, headers) for names in spellings)
    return min(matches, key=lambda found: found.count(None))


def _numbers_in(headers: Sequence[str]) -> list[float] | None:
    """The one number in each header, such as 0.5 in `t=0.5`; None if there is not one in each."""
    found = [_NUMBER.findall(header) for header in headers]
    return [float(each[0]) for each in found] if all(len(each) == 1 for each in found) else None


def _columns_by_value(wanted: Sequence[Any], numbers: Sequence[float]) -> list[int | None]:
    for digits in _DIGITS_COMPARED:
        names, headers = _rounded(wanted, digits), _rounded(numbers, digits)
        if len(set(names)) == len(names) and len(set(headers)) == len(headers):
            column_of = {header: column for column, header in enumerate(headers)}
            return list(map(column_of.get, names))
    return [None for _ in wanted]


def _rounded(values: Sequence[Any], digits: int) -> list[float]:
    return [float(f"{float(value):.{digits}g}") for value in values]
