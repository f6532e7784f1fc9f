"""Plugins' parameters: checking them, and turning them into JSON and back."""

import dataclasses
import math
from typing import Any

import numpy as np

from riskbound import arrays
from riskbound.errors import InputError
from riskbound.tree import Tree

_ARRAY_KINDS = "biufU"


def number(
    value: Any, name: str, *, above: float = -math.inf, at_least: float = -math.inf
) -> float:
    """A finite number within its limit."""
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise InputError(f"{name} must be a number, got {value!r}")
    if not math.isfinite(value):
        raise InputError(f"{name} must be finite, got {value}")
    if value <= above or value < at_least:
        limit = f"above {above:g}" if value <= above else f"at least {at_least:g}"
        raise InputError(f"{name} must be {limit}, got {value}")
    return float(value)


def whole(value: Any, name: str, *, at_least: int) -> int:
    """A whole number within its limit."""
    if number(value, name, at_least=at_least) % 1:
        raise InputError(f"{name} must be a whole number, got {value}")
    return int(value)


def numbers(values: Any, name: str, *, at_least: float = -math.inf) -> tuple[float, ...]:
    """A flat list of finite numbers, as a tuple so that it cannot change later."""
    array = arrays.to_numeric(arrays.to_array(values, name), name)
    if array.ndim != 1 or not len(array):
        raise InputError(f"{name} must be a flat list of numbers, got the shape {array.shape}")
    items = enumerate(array.astype(np.float64).tolist())
    return tuple(number(item, f"{name}[{index}]", at_least=at_least) for index, item in items)


def check_one_per_class(values: tuple[float, ...], name: str, outputs: arrays.Array) -> None:
    """Refuse a parameter whose length is not that of the outputs' last axis."""
    if len(values) != outputs.shape[-1]:
        raise InputError(
            f"there are {len(values)} {name}, but the outputs have {outputs.shape[-1]} columns"
        )


def check_tree(tree: Any) -> None:
    """Refuse what is not a `Tree`."""
    if not isinstance(tree, Tree):
        raise InputError(
            f"tree must be an rb.Tree, such as rb.Tree.from_parents(parents), "
            f"got a {type(tree).__name__}"
        )


def of(plugin: Any) -> dict[str, Any]:
    """The arguments that would make this object again, as JSON. `TypeError` if there are none."""
    fields = dataclasses.fields(plugin) if dataclasses.is_dataclass(plugin) else ()
    made_by = next(cls for cls in type(plugin).__mro__ if "__init__" in vars(cls))
    if made_by is not object and "__dataclass_fields__" not in vars(made_by):
        raise TypeError(f"{plugin} is not a dataclass, so its parameters are unknown")
    encoded = {}
    for field in fields:
        try:
            if field.init:
                encoded[field.name] = encode(getattr(plugin, field.name))
        except TypeError as error:
            raise TypeError(f"the parameter {field.name!r} of {plugin} {error}") from None
    return encoded


def encode(value: Any) -> Any:
    """Strict JSON. What JSON lacks becomes an object with one key that names the type."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value))}
    if isinstance(value, dict):
        return {"dict": [encode(list(pair)) for pair in value.items()]}
    if isinstance(value, Tree):
        return {"tree": [list(value.parents), list(value.names)]}
    if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS:
        dtype = "str" if value.dtype.kind == "U" else value.dtype.name
        return {"array": [dtype, list(value.shape), encode(value.ravel().tolist())]}
    raise TypeError(f"is a {type(value).__name__}, which cannot be saved")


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
        case {"array": [str(dtype), list(shape), list(items)]} if _is_plain_dtype(dtype):
            return np.array(decode(items), dtype).reshape(shape)
        case dict():
            raise ValueError(f"an object with the keys {list(value)} is not a parameter")
    return value


def _is_plain_dtype(name: str) -> bool:
    return name in np.sctypeDict and np.dtype(name).kind in _ARRAY_KINDS
