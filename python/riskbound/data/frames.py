"""Data frames, whose names and ids count for more than their positions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from riskbound.errors import InputError
from riskbound.support.headers import columns_of
from riskbound.support.names import Name, as_names, listed


def headers_of(data: Any, name: str) -> tuple[str, ...] | None:
    """A data frame's headers as text. It is None for anything else, or if they only count up."""
    if not hasattr(data, "columns"):
        return None
    import narwhals

    try:
        frame = narwhals.from_native(data, eager_only=True, pass_through=True)
    except narwhals.exceptions.DuplicateError as error:
        raise InputError(f"the columns of {name} must have different names: {error}") from None
    if not isinstance(frame, narwhals.DataFrame):
        return None
    headers = tuple(map(str, frame.columns))
    positions = range(len(headers))
    # These are what pandas and polars call the columns of an array that has no names.
    unnamed = [tuple(f"{prefix}{position}" for position in positions) for prefix in ("", "column_")]
    return None if headers in unnamed else headers


def row_headers_of(data: Any) -> tuple[str, ...] | None:
    """The headers of one row of a pandas frame, which has them as its index."""
    index = _index_of(data)
    is_row = index is not None and data.ndim == 1 and index.inferred_type == "string"
    return tuple(index) if is_row else None


def default_headers(width: int) -> tuple[str, ...]:
    """The names of columns that have none: their positions."""
    return tuple(map(str, range(width)))


def order_by_name(wanted: Sequence[Name], headers: Sequence[str], what: str) -> list[int] | None:
    """Where each wanted column is among the headers of `what`; None if no name is in common."""
    found = columns_of(wanted, headers)
    order = [column for column in found if column is not None]
    if not order:
        return None
    if len(order) < len(wanted):
        missing = [name for name, column in zip(wanted, found, strict=True) if column is None]
        raise InputError(
            f"{what} have no column for {listed(missing)}; theirs are {listed(headers)}. "
            "Rename the columns, or pass an array to go by position"
        )
    if len(order) < len(headers):
        extra = [header for column, header in enumerate(headers) if column not in order]
        raise InputError(f"{what} have the further columns {listed(extra)}; leave those out")
    return order


def is_in_order(order: Sequence[int] | None) -> bool:
    return order is None or all(column == position for position, column in enumerate(order))


def classes_in_order(classes: Sequence[Name], headers: Sequence[str]) -> tuple[Name, ...]:
    """The classes in the order of the columns that bear their names."""
    order = order_by_name(classes, headers, "the outputs")
    return tuple(classes) if order is None else as_names(classes[at] for at in np.argsort(order))


def _index_of(data: Any) -> Any:
    index = getattr(data, "index", None)
    return index if hasattr(index, "is_monotonic_increasing") else None


def check_same_rows(arguments: Mapping[str, Any]) -> None:
    """Refuse pandas objects whose indexes show that their rows do not go together."""
    indexes = {}
    for name, data in arguments.items():
        index = None if data is None else _index_of(data)
        if index is not None and not _is_plain_range(index):
            indexes[name] = index
    if len(indexes) < 2:
        return
    (first_name, first), *others = indexes.items()
    for name, index in others:
        if len(index) != len(first) or index.equals(first):
            continue
        if index.isin(first).all() and first.isin(index).all():
            row = int(np.argmax(index != first))
            raise InputError(
                f"{first_name} and {name} have the same ids in different orders: here "
                f"{first[row]} and {index[row]}. Align them, as with "
                f"{name}.loc[{first_name}.index], or pass arrays to go by position",
                row,
            )


def _is_plain_range(index: Any) -> bool:
    """Such an index is what a frame gets when it is made, and says nothing about its rows."""
    return index.inferred_type == "integer" and np.array_equal(index, np.arange(len(index)))
