"""The one door for arrays: whatever users hold goes in, checked NumPy arrays come out."""

from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound import _core
from riskbound.errors import InputError

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]

_NATIVE = frozenset(map(np.dtype, (np.uint8, np.float16, np.float32, np.float64)))


def to_array(data: Any, name: str) -> Array:
    """`data` as a plain array, by position, with no copy where it has a buffer to share."""
    if type(data) is np.ndarray:
        return data
    if type(data).__name__ == "MaskedArray" and np.ma.is_masked(data):
        raise InputError(f"{name} has masked entries; fill them, or leave those examples out")
    # A torch tensor, recognised without importing torch. A data frame's columns are attributes.
    if callable(getattr(data, "detach", None)):
        data = data.detach().cpu()
        data = (data.float() if "bfloat16" in str(data.dtype) else data).numpy()
    try:
        return np.asarray(data)
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array: {error}") from None


def to_numeric(array: Array, name: str) -> Array:
    """An array of NumPy's own booleans, integers or floats."""
    if array.dtype.kind in "biu" or array.dtype.char in "efdg":
        return array
    if "float" in array.dtype.name:  # bfloat16 and its kin, which float32 holds exactly.
        return array.astype(np.float32)
    if array.dtype.kind == "O":
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must hold numbers only: {error}") from None
    raise InputError(f"{name} must hold real numbers, got an array of {array.dtype}")


def is_native(array: Array) -> bool:
    """Whether the core can read these numbers where they are."""
    return array.dtype in _NATIVE and array.flags.c_contiguous and array.flags.aligned


def to_native(data: Any, name: str) -> Array:
    """`data` in a form that the core reads. A copy is exact as far as float64 can be."""
    array = to_array(data, name)
    if is_native(array):
        return array
    array = to_numeric(array, name)
    dtype = array.dtype.newbyteorder("=")
    if dtype not in _NATIVE:
        dtype = np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)
    return contiguous(array, dtype)


def to_floats(data: Any, name: str) -> Array:
    """Like `to_native`, but never uint8, which wraps round in arithmetic."""
    array = to_native(data, name)
    return array.astype(np.float32) if array.dtype == np.uint8 else array


def contiguous(array: Array, dtype: Any = None) -> Array:
    """C-ordered and aligned, which `np.ascontiguousarray` does not promise."""
    if dtype is not None and array.dtype != dtype:
        array = array.astype(dtype)
    flags = array.flags
    if flags.c_contiguous or not flags.aligned:
        return array if flags.aligned else array.copy()
    size = array.itemsize
    if array.strides[0] == size <= 8 and array.dtype.kind in "biuf" and len(array) > 1:
        return _core.to_row_order(array.view(f"u{size}")).view(array.dtype).reshape(array.shape)
    return array.copy()


def mask_bytes(mask: Array) -> NDArray[np.uint8]:
    """A boolean or uint8 array as the core reads it."""
    return contiguous(mask).view(np.uint8)


def reject(
    where: Mask, array: Array, name: str, why: str, kind: type[InputError] = InputError
) -> NoReturn:
    """Raise an error about the first element of `array` at which `where` holds."""
    example, *inner = np.unravel_index(int(np.argmax(where)), where.shape)
    value = array[(example, *inner)]
    value = value.item() if isinstance(value, np.generic) else value
    text = "NaN" if isinstance(value, float) and value != value else repr(value)
    place = f" at index {[int(index) for index in inner]}" if inner else ""
    raise kind(f"{name} holds {text}{place}; {why}", int(example))


def check_no_nan(array: Array, name: str, kind: type[InputError] = InputError) -> None:
    """Refuse a native array that holds a NaN."""
    if _core.first_nan(array) is not None:
        reject(np.isnan(array), array, name, "no set can be made from a NaN", kind)


def members(values: Array, lam: float, *, negate: bool) -> Mask:
    """Where the levels (`-values`, with `negate`) are at most `lam`, compared exactly."""
    return _core.members(values, negate, lam).view(np.bool_).reshape(values.shape)


def overlap(first: Array, second: Array) -> tuple[Indices, Indices, Indices]:
    """For each example: its true elements in the first mask, in the second, and in both."""
    first, second = (mask_bytes(np.asarray(mask, dtype=np.bool_)) for mask in (first, second))
    counts = _core.overlap(first, second, len(first)).reshape(-1, 3)
    return counts[:, 0], counts[:, 1], counts[:, 2]


def per_example(array: Array) -> Array:
    """`array` with one flat row for each example."""
    return array.reshape(len(array), array.size // max(len(array), 1))
