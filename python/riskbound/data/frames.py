"""Data frames and labelled arrays, whose names and ids count for more than their positions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from riskbound.errors import InputError


def headers_of(data: Any, name: str) -> tuple[str, ...] | None:
    """The names of a data frame's or an xarray's columns, as text; None for anything else."""
    if _is_xarray(data):
        index = data.indexes.get(data.dims[1]) if data.ndim == 2 else None
        return None if index is None else as_text(index)
    if not hasattr(data, "columns"):
        return None
    # Narwhals knows neither Arrow's record batches nor, without a further package, Dask's frames.
    if hasattr(type(data), "column_names"):
        return as_text(data.column_names)
    if type(data).__module__.startswith("dask"):
        return as_text(data.columns)
    import narwhals

    try:
        frame = narwhals.from_native(data, eager_only=True, pass_through=True)
    except narwhals.exceptions.DuplicateError as error:
        raise InputError(f"the columns of {name} must have different names: {error}") from None
    return as_text(frame.columns) if isinstance(frame, narwhals.DataFrame) else None


def as_text(headers: Sequence[Any]) -> tuple[str, ...]:
    """A header on several levels is one text too."""
    return tuple(".".join(map(str, h)) if isinstance(h, tuple) else str(h) for h in headers)


def names_across(data: Any, name: str) -> tuple[str, ...] | None:
    """The names on a table's axis 1, or on the only axis of a series; None if it has none."""
    if type(data) is np.ndarray:
        return None
    if getattr(data, "ndim", None) == 1:
        index = _index_of(data)
    elif _is_xarray(data) and data.ndim:
        index = data.indexes.get(data.dims[1])
    else:
        return headers_of(data, name)
    return None if index is None else as_text(index)


def row_headers_of(data: Any) -> tuple[str, ...] | None:
    """The headers of one row of a frame, which has them as its index."""
    index = _index_of(data)
    is_row = index is not None and data.ndim == 1 and index.inferred_type == "string"
    return tuple(index) if is_row else None


def frame_of_rows(data: Any) -> Any:
    """The frame that a list of pandas rows makes; anything else as it is."""
    if not (isinstance(data, list | tuple) and data and hasattr(data[0], "to_frame")):
        return data
    headers = row_headers_of(data[0])
    if headers is None or any(sorted(row_headers_of(row) or ()) != sorted(headers) for row in data):
        return data
    return type(data[0].to_frame())(
        [row[list(headers)].to_numpy() for row in data], columns=headers
    )


def _is_xarray(data: Any) -> bool:
    return type(data).__name__ == "DataArray"


def _index_of(data: Any) -> Any:
    """The pandas index of the rows, if there is one."""
    if _is_xarray(data):
        return data.indexes.get(data.dims[0]) if data.ndim else None
    index = getattr(data, "index", None)
    return index if hasattr(type(index), "inferred_type") else None


def have_one_index(first: Any, second: Any) -> bool:
    """Whether both are pandas series whose rows have the same ids in the same order."""
    index, other = _index_of(first), _index_of(second)
    return index is not None and other is not None and first.ndim == 1 and index.equals(other)


def check_same_rows(arguments: Mapping[str, Any]) -> None:
    """Refuse objects whose indexes show that their rows do not go together."""
    indexes = {}
    for name, data in arguments.items():
        index = None if data is None or type(data) is np.ndarray else _index_of(data)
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
