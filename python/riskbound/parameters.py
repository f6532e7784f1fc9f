"""Checks of a plugin's parameters. Each raises `rb.InputError`, which names the parameter."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support import headers as header_words
from riskbound.support.arrays import Array
from riskbound.tree import Tree


def number(
    value: Any, name: str, *, above: float = -math.inf, at_least: float = -math.inf
) -> float:
    """Return `value` as a float, which must be finite and within the limits given."""
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise InputError(f"{name} must be a number, got {value!r}")
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise InputError(f"{name} is too large for a float")
    if not math.isfinite(value):
        raise InputError(f"{name} must be finite, got {value}")
    if value <= above:
        raise InputError(f"{name} must be above {above:g}, got {value}")
    if value < at_least:
        raise InputError(f"{name} must be at least {at_least:g}, got {value}")
    return float(value)


def whole(value: Any, name: str, *, at_least: int) -> int:
    """Return `value` as an int, which must be a whole number of `at_least` or more."""
    if number(value, name, at_least=at_least) % 1:
        raise InputError(f"{name} must be a whole number, got {value}")
    return int(value)


def numbers(values: Any, name: str, *, at_least: float = -math.inf) -> tuple[float, ...]:
    """Return a flat list of finite numbers as a tuple, so that it cannot change later."""
    array = arrays.to_numeric(values, name)
    if array.ndim != 1 or not len(array):
        raise InputError(f"{name} must be a flat list of numbers, got the shape {array.shape}")
    items = enumerate(array.astype(np.float64).tolist())
    return tuple(number(item, f"{name}[{index}]", at_least=at_least) for index, item in items)


def check_one_per_class(values: tuple[float, ...], name: str, outputs: Array) -> None:
    """Refuse a parameter whose length is not that of the outputs' last axis."""
    if len(values) != outputs.shape[-1]:
        raise InputError(
            f"there are {len(values)} {name}, but the outputs have {outputs.shape[-1]} columns"
        )


def check_tree(tree: Any) -> None:
    """Refuse what is not an `rb.Tree`."""
    if not isinstance(tree, Tree):
        raise InputError(
            f"tree must be an rb.Tree, such as rb.Tree.from_parents(parents), "
            f"got a {type(tree).__name__}"
        )


def interval_order(headers: Sequence[str]) -> list[int] | None:
    """The columns from an interval's lower end to its upper one, if their headers show that."""
    order = header_words.interval_order(headers) or header_words.quantile_order(headers)
    if order is not None or len(headers) < 2:
        return order
    for header in headers:
        if header_words.words_in(header) & header_words.SPREAD_WORDS:
            raise InputError(
                f"the column {header!r} is a spread, but intervals are made from their ends. Pass "
                "(mean - std, mean, mean + std), with family='scaled-interval'"
            )
    return None
