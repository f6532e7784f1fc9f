"""Finding out what a data set's masks hold for false and for true."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from riskbound.contracts import MaskValues, Schema
from riskbound.data.columns import Column, ListedColumn, is_dask
from riskbound.errors import InputError

_FIRST_LOOK = 256
"""A mask nearly always shows its values within so many elements."""

_LOOK_GROWTH = 8
"""If it does not, each further look is this many times longer, so there are few of them."""

_LONGEST_LOOK = 1 << 22
"""No look takes more memory than a chunk that is read from disk."""


class ValuesSeen(NamedTuple):
    """The false and the true value that some masks hold. One that never occurs is None."""

    false: int | None = None
    true: int | None = None

    def or_usual(self) -> MaskValues:
        true = self.true or 1
        return MaskValues(false=(self.false or 0) if true == 1 else 0, true=true)

    def check_some_are_left(self, ignore: Any, *, needs_false: bool) -> None:
        """Refuse an `ignore` that has taken the place of one of the mask's own two values."""
        if self.true is None or (needs_false and self.false is None):
            missing = "true" if self.true is None else "false"
            raise InputError(
                f"with ignore={ignore!r}, no label is {missing}. If {ignore!r} is what the masks "
                f"hold for {missing}, leave out ignore="
            )


def seen_together(first: ValuesSeen | None, second: ValuesSeen | None) -> ValuesSeen | None:
    """What two batches hold between them, unless they disagree."""
    if first is None or second is None or first == second:
        return first or second
    trues, falses = {first.true, second.true} - {None}, {first.false, second.false} - {None}
    if len(trues) > 1 or len(falses) > 1:
        third = 255 if len(trues) > 1 else -1
        raise InputError(
            f"between them, the batches' masks hold 0, 1 and {third}. If {third} marks elements "
            f"that have no label, pass ignore={third}; otherwise pass boolean masks"
        )
    return ValuesSeen(next(iter(falses), None), next(iter(trues), None))


def values_seen(schema: Schema, outputs: Column, labels: Column) -> ValuesSeen | None:
    """Read as far as it takes to find both. It is None unless the labels are masks of numbers."""
    elements = math.prod(outputs.shape[1:])
    are_masks = schema.task.may_hold_masks and math.prod(labels.shape[1:]) == elements
    arrays = labels.data if isinstance(labels.data, list | tuple) else [labels.data]
    if not are_masks or schema.has_binary_classes or all(map(_holds_no_numbers, arrays)):
        return None
    falses = [value for value in (0, -1) if value != schema.ignore]
    trues = [value for value in (1, 255) if value != schema.ignore]
    false, true, has_numbers = None, None, False
    for part in _looks(labels, max(elements, 1)):
        if part.dtype.kind in "iufO":
            has_numbers = True
            false = _first_present(falses, part) if false is None else false
            true = _first_present(trues, part) if true is None else true
        if false is not None and true is not None:
            break
    return ValuesSeen(false, true) if has_numbers else None


def _first_present(values: list[int], part: Any) -> int | None:
    try:
        return next((value for value in values if (part == value).any()), None)
    except TypeError:
        return None  # A missing value of pandas cannot be compared. Reading the labels says so.


def _looks(labels: Column, elements: int) -> Iterator[Any]:
    count, longest = labels.shape[0], max(1, _LONGEST_LOOK // elements)
    start, length = 0, max(1, _FIRST_LOOK // elements)
    while start < count:
        stop = min(start + (1 if isinstance(labels, ListedColumn) else length), count)
        # A slice of a Dask array is searched where it lives.
        yield labels.data[start:stop] if is_dask(labels.data) else labels.take(range(start, stop))
        start, length = stop, min(_LOOK_GROWTH * length, longest)


def _holds_no_numbers(array: Any) -> bool:
    """Whether its type shows that already. Anything that has no NumPy type must be read first."""
    dtype = getattr(array, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind not in "iufO"
