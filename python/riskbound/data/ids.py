"""The ids of units, of any type. Files hold everything as text, so 5, 5.0 and "5" are one id."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound.data.stored_names import slices
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Indices
from riskbound.support.names import Coded, Name, coded_items

_MISSING = frozenset({"", "nan", "NaN", "None", "NaT", "<NA>"})
"""What a missing value becomes as text."""

_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0")


def checked_ids(units: Any, rows: int) -> Array:
    """One id for each row. Several columns, such as a site and a patient, make one id."""
    ids = arrays.to_array(units, "units")
    if ids.ndim not in (1, 2) or len(ids) != rows or not ids.size:
        raise InputError(f"units must be one id for each of {rows} rows, got {ids.shape}")
    if ids.size == rows:
        return ids.reshape(rows)
    return np.fromiter((tuple(map(as_text, row)) for row in ids), object, rows)


def as_text(value: Any) -> str:
    """The text by which an id is known, whichever type it came in."""
    if type(value) is str and not value.endswith(".0"):
        return value
    if isinstance(value, tuple):
        return repr(tuple(map(as_text, value)))
    if isinstance(value, bytes):
        return value.decode("ascii", "backslashreplace")
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, np.datetime64):
        return str(value.astype("datetime64[ns]"))
    text = str(value)
    whole = _WHOLE_FLOAT.fullmatch(text)
    return text if whole is None else whole[1]


def as_texts(values: Sequence[Any] | Array) -> list[str]:
    """The same for many. Whole numbers, of which there may be millions, need no looking at."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu":
        return list(map(str, values.tolist()))
    return list(map(as_text, values))


def coded_ids(ids: Any) -> Coded:
    """Code ids that are not plain integers, by their text. Python objects may be on disk."""
    if ids.dtype.kind in "bfmM":
        distinct, codes = np.unique(ids, return_inverse=True)
        texts = as_texts(distinct)
    else:
        items, codes = _coded_objects(ids)
        texts = as_texts(items)
    names: list[Name] = list(dict.fromkeys(texts))
    if not _MISSING.isdisjoint(names):
        row = np.array([text in _MISSING for text in texts])[codes].argmax()
        raise InputError(
            f"units holds a missing value, {texts[codes[row]]!r}; fill it in", int(row)
        )
    if len(names) == len(texts):
        return Coded(names, codes)
    code_of = {name: code for code, name in enumerate(names)}
    return Coded(names, np.array([code_of[text] for text in texts], np.int64)[codes])


def _coded_objects(ids: Any) -> tuple[list[Any], Indices]:
    """The different ids as they first appear, and each row's position among them."""
    position_of: dict[Any, int] = {}
    codes = np.empty(len(ids), np.int64)
    for rows in slices(len(ids)):
        try:
            items, in_slice = coded_items(np.asarray(ids[rows]))
        except TypeError as error:
            raise InputError(f"units must hold an id for each row: {error}") from None
        positions = [position_of.setdefault(item, len(position_of)) for item in items]
        codes[rows] = np.take(positions, in_slice)
    return list(position_of), codes
