"""A plugin's values as strict JSON, and back to the last bit and the very type."""

import math
from typing import Any

import numpy as np

from riskbound.contracts import Loss
from riskbound.tree import Tree

_PLAIN_KINDS = "biufU"
"""NumPy's booleans, integers, floats and text: the types whose items JSON can hold."""

_MOST_CHARACTERS = 1 << 26
"""NumPy pads every text in an array to the longest, so a small file could ask for gigabytes."""

_MOST_PADDED = 100
"""A larger array is still read if padding makes it at most so many times as large as its texts."""

_LOSS_FIELDS = ("name", "parameters", "state", "distribution", "version")


def encode(value: Any) -> Any:
    """Strict JSON, in which what JSON lacks is an object with one key that names the type.

    Anything else is a `TypeError`. That includes subclasses, such as a `defaultdict`, which
    would come back as their plain parents and behave differently.
    """
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [encode(item) for item in value]
    if kind is tuple:
        return {"tuple": encode(list(value))}
    if kind is dict:
        return {"dict": [encode(list(pair)) for pair in value.items()]}
    if kind is Tree:
        return {"tree": [list(value.parents), list(value.names)]}
    if isinstance(value, Loss):
        return {"loss": _encode_loss(value)}
    # The type matters: NumPy works out `float32_array * 0.1` and `* np.float64(0.1)` differently.
    if isinstance(value, np.generic) and _is_plain(value.dtype):
        return {"scalar": [_name_of(value.dtype), encode(value.item())]}
    if kind is np.ndarray and _is_plain(value.dtype):
        return {"array": [_name_of(value.dtype), list(value.shape), encode(value.ravel().tolist())]}
    raise TypeError(f"is a {kind.__name__}, which cannot be saved")


def decode(value: Any) -> Any:
    """The inverse of `encode`. It raises `ValueError` or `TypeError` on anything else."""
    match value:
        case list():
            return [decode(item) for item in value]
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(decode(items))
        case {"dict": list(pairs)}:
            return dict(decode(pairs))
        case {"tree": [list(parents), list(names)]}:
            return Tree.from_parents(parents, names)
        case {"loss": dict(fields)}:
            return _decode_loss(fields)
        case {"scalar": [str(dtype), item]} if _names_plain_type(dtype):
            return _array([decode(item)], dtype)[0]
        case {"array": [str(dtype), list(shape), list(items)]} if _names_plain_type(dtype):
            return _array(decode(items), dtype).reshape(shape)
        case dict():
            raise ValueError(f"an object with the keys {list(value)} is not a parameter")
    return value


def _array(items: list[Any], dtype: str) -> Any:
    """A flat array of plain items."""
    is_text = np.dtype(dtype).kind == "U"
    if not set(map(type, items)) <= ({str} if is_text else {bool, int, float}):
        raise ValueError(f"an array of {dtype} holds an item of another type")
    if is_text and _is_mostly_padding(items):
        raise ValueError(
            f"an array of text would take more than {_MOST_CHARACTERS:,} characters, as each item "
            "is padded to the longest. Use a list instead"
        )
    return np.array(items, dtype)


def _is_mostly_padding(texts: list[str]) -> bool:
    padded = len(texts) * max(map(len, texts), default=0)
    return padded > max(_MOST_CHARACTERS, _MOST_PADDED * sum(map(len, texts)))


def _encode_loss(loss: Loss) -> dict[str, Any]:
    """A loss that another holds. Its record is made of encoded values in turn."""
    from riskbound.plugins.record import record_of

    record = record_of(loss)
    is_installed = record.distribution is not None
    if record.parameters is None or record.digests or not is_installed:
        raise TypeError(f"is {loss}, which cannot be saved by name")
    return {name: getattr(record, name) for name in _LOSS_FIELDS}


def _decode_loss(fields: dict[str, Any]) -> Any:
    from riskbound.plugins.record import Record, from_registry

    if fields.keys() != set(_LOSS_FIELDS):
        raise ValueError(f"a loss must have the keys {_LOSS_FIELDS}")
    return from_registry(Loss.kind, Record(digests={}, **fields))


def without_scalar_types(value: Any) -> Any:
    """Encoded values with NumPy's scalars as Python's, which is how format 1 has them."""
    match value:
        case {"scalar": [str(), item]}:
            return item
        case dict():
            return {key: without_scalar_types(item) for key, item in value.items()}
        case list():
            return [without_scalar_types(item) for item in value]
    return value


def _is_plain(dtype: np.dtype[Any]) -> bool:
    # A long double has more digits than JSON's numbers keep.
    return dtype.kind in _PLAIN_KINDS and dtype.char != "g"


def _name_of(dtype: np.dtype[Any]) -> str:
    return "str" if dtype.kind == "U" else dtype.name


def _names_plain_type(name: str) -> bool:
    return name in np.sctypeDict and _is_plain(np.dtype(name))
