"""The one door for arrays: whatever users hold goes in, and checked NumPy arrays come out."""

import math
from collections.abc import Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound import _core
from riskbound.errors import InputError

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Shape: TypeAlias = tuple[int, ...]

_NATIVE_TYPES = frozenset(map(np.dtype, (np.uint8, np.float16, np.float32, np.float64)))
"""The types that the core reads without a copy."""

_PLAIN_ITEMS = frozenset({bool, int, float, list, tuple, np.ndarray, type(None)})
"""NumPy can be left to convert a list of these, as they hide no mask and no null."""

_GLANCE = np.sort((np.arange(256) * (math.sqrt(5) - 1) / 2 + 0.5) % 1)
"""Places from 0 to 1. Multiples of the golden ratio fall in with no pattern of rows or columns."""

FOR_MISSING = "a missing value is not a value, so fill it in or leave that example out"


def is_tensor(data: Any) -> bool:
    """Whether this is a torch tensor, which is recognised without importing torch."""
    # A data frame with a column called "detach" has that attribute too, but cannot call it.
    return callable(getattr(data, "detach", None))


def to_array(data: Any, name: str) -> Array:
    """`data` as a plain array, by position, with no copy where it has a buffer to share."""
    if type(data) is np.ndarray:
        return data
    if is_tensor(data):
        tensor = data.detach().cpu()
        # NumPy has no bfloat16, and float32 holds all its values.
        data = (tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy()
    elif type(data).__module__.startswith("pyarrow"):
        data = _without_nulls(data, name)
    try:
        array = _from_items(data, name) if isinstance(data, list | tuple) else np.asanyarray(data)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array: {error}") from None
    # A netCDF variable gives a masked array too, whose fill values `np.asarray` would lay bare.
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        first = np.argwhere(np.atleast_1d(np.ma.getmaskarray(array)))[0].tolist()
        raise InputError(f"{name} has masked entries, the first at {first}; {FOR_MISSING}")
    return np.asarray(array)


def _from_items(items: Sequence[Any], name: str) -> Array:
    kinds = set(map(type, items))
    if any(issubclass(kind, str) for kind in kinds):
        # NumPy's own text would turn a NaN into "nan", and pad every name to the longest.
        return np.array(items, object)
    special = {kind for kind in kinds - _PLAIN_ITEMS if not issubclass(kind, np.generic)}
    if special:
        # Indexing with () leaves an array as it is, and turns one of no axes into a scalar.
        items = [to_array(item, name)[()] if type(item) in special else item for item in items]
    array = np.asarray(items)
    # NumPy would round whole numbers on both sides of 2**63, such as hashes, to floats.
    return np.array(items, object) if kinds == {int} and array.dtype.kind == "f" else array


def _without_nulls(data: Any, name: str) -> Any:
    """Refuse Arrow's nulls, which NumPy would turn into other values. Those of floats are NaN."""
    if hasattr(data, "as_py"):
        return data.as_py()
    for column in getattr(data, "columns", [data]):
        if getattr(column, "null_count", 0) and str(column.type) not in ("float", "double"):
            first = column.is_null().to_pylist().index(True)
            raise InputError(f"{name} holds a null; {FOR_MISSING}", first)
    return data


def is_text(array: Array) -> bool:
    """Whether the array holds names rather than numbers, going by its first element."""
    if array.dtype.kind == "O":
        return bool(array.size) and isinstance(array.flat[0], str)
    return array.dtype.kind in "UST"


def to_numeric(data: Any, name: str) -> Array:
    """`data` as an array of NumPy's own booleans, integers or floats."""
    array = to_array(data, name)
    if array.dtype.kind in "biu" or array.dtype.char in "efdg":
        return array
    if "float" in array.dtype.name:
        # This is bfloat16 or one of its kin, all of whose values float32 holds.
        return array.astype(np.float32)
    if array.dtype.kind == "O":
        try:
            return array.astype(np.float64)
        except OverflowError:
            raise InputError(f"{name} holds a number that is too large for a float") from None
        except (TypeError, ValueError) as error:
            why = f"it holds <NA>; {FOR_MISSING}" if any(map(_is_na, array.flat)) else error
            raise InputError(f"{name} must hold numbers only: {why}") from None
    raise InputError(f"{name} must hold real numbers, got an array of {array.dtype}")


def _is_na(value: Any) -> bool:
    """Whether this is pandas's missing value, which is recognised without importing pandas."""
    return type(value).__name__ == "NAType"


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN or pandas's NA."""
    return value is None or _is_na(value) or (isinstance(value, float) and math.isnan(value))


def check_none_missing(array: Array, name: str, why: str) -> None:
    """Refuse a NaN, a None or pandas's NA, in an array whose axis 0 is the example."""
    if array.dtype.kind == "f":
        is_absent = np.isnan(array)
    elif array.dtype.kind == "O":
        is_absent = np.reshape(list(map(is_missing, array.flat)), array.shape)
    else:
        return
    if is_absent.any():
        reject(is_absent, array, name, why)


def to_native(data: Any, name: str) -> Array:
    """`data` in a form that the core reads. A copy is exact as far as float64 can be."""
    array = to_array(data, name)
    if array.dtype in _NATIVE_TYPES and array.flags.c_contiguous and array.flags.aligned:
        return array
    array = to_numeric(array, name)
    dtype = array.dtype.newbyteorder("=")
    if dtype not in _NATIVE_TYPES:
        dtype = np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)
    return contiguous(array, dtype)


def to_floats(data: Any, name: str) -> Array:
    """Like `to_native`, but never uint8, which wraps round in arithmetic."""
    array = to_native(data, name)
    return array.astype(np.float32) if array.dtype == np.uint8 else array


def contiguous(array: Array, dtype: Any = None) -> Array:
    """The array in C order and aligned, which `np.ascontiguousarray` does not promise."""
    if dtype is not None and array.dtype != dtype:
        array = array.astype(dtype)
    if not array.flags.aligned:
        return array.copy()
    if array.flags.c_contiguous:
        return array
    size = array.itemsize
    is_fortran_order = array.strides[0] == size and len(array) > 1
    if is_fortran_order and size <= 8 and array.dtype.kind in "biuf":
        # The core transposes in tiles, several times as fast as NumPy does.
        return _core.to_row_order(array.view(f"u{size}")).view(array.dtype).reshape(array.shape)
    return array.copy()


def mask_bytes(mask: Array) -> NDArray[np.uint8]:
    """A boolean or uint8 array as the core reads it."""
    return contiguous(mask).view(np.uint8)


def read_only(array: Array) -> Array:
    """A view through which a plugin cannot change what may be the user's own array."""
    view = array.view()
    view.setflags(write=False)
    return view


def per_example(array: Array) -> Array:
    """`array` with one flat row for each example."""
    return array.reshape(len(array), math.prod(array.shape[1:]))


def glance(array: Array) -> Array:
    """A few of the values, from all over the array."""
    if array.size <= len(_GLANCE):
        return array.ravel()
    positions = (_GLANCE * array.size).astype(np.int64)
    return np.asarray(array.take(positions) if array.flags.c_contiguous else array.flat[positions])


def reject(
    where: Mask, array: Array, name: str, why: str, kind: type[InputError] = InputError
) -> NoReturn:
    """Raise an error about the first element of `array` at which `where` holds."""
    reject_at(int(np.argmax(where)), array, name, why, kind)


def reject_at(
    position: int, array: Array, name: str, why: str, kind: type[InputError] = InputError
) -> NoReturn:
    """Raise an error about the element at this flat position."""
    example, *inner = map(int, np.unravel_index(position, array.shape))
    value = array[(example, *inner)]
    value = value.item() if isinstance(value, np.generic) else value
    text = "NaN" if isinstance(value, float) and math.isnan(value) else repr(value)
    place = f" at index {inner}" if inner else ""
    raise kind(f"{name} holds {text}{place}; {why}", example)


def check_no_nan(array: Array, name: str, kind: type[InputError] = InputError) -> None:
    """Refuse a native array that holds a NaN."""
    position = _core.first_nan(array)
    if position is not None:
        reject_nan(position, array, name, kind)


def reject_nan(
    position: int, array: Array, name: str, kind: type[InputError] = InputError
) -> NoReturn:
    """Raise an error about the NaN that the core found at this flat position."""
    reject_at(position, array, name, "no set can be made from a NaN", kind)
