"""Data frames, whose column names and row ids count for more than their positions."""

from collections.abc import Hashable
from typing import Any, TypeAlias

from sklearn.utils import _safe_indexing

from riskbound.errors import InputError

ColumnNames: TypeAlias = list[Hashable] | None
"""None stands for data without names, such as an array."""


def column_names(data: Any) -> ColumnNames:
    """The column names of a pandas, polars or Arrow table, whether they are text or not."""
    # The type is asked, because pandas offers each column as an attribute of the frame.
    if hasattr(type(data), "column_names"):
        return list(data.column_names)
    if hasattr(type(data), "columns"):
        return list(data.columns)
    return None


def in_order(data: Any, names: ColumnNames, what: str, *, may_lack: bool = False) -> Any:
    """The columns of `data` that have these names, in this order.

    Data that have none of the names are left as they are, to be read by position. With `may_lack`,
    so are data that have only some, for a reader that checks the names itself.
    """
    given = column_names(data)
    if names is None or given is None or given == names or set(names).isdisjoint(given):
        return data
    position_of = {name: position for position, name in enumerate(given)}
    missing = [name for name in names if name not in position_of]
    if missing and may_lack:
        return data
    if missing:
        raise InputError(f"{what} lacks the column {missing[0]!r}, which it had in fit")
    if len(position_of) < len(given) or len(set(names)) < len(names):
        raise InputError(
            f"the columns of {what} differ from those in fit, and cannot be matched by name, as "
            "a name repeats. Pass the same columns in the same order"
        )
    return _safe_indexing(data, [position_of[name] for name in names], axis=1)
