"""A counter-example in plain words."""

import textwrap
from typing import Any

import numpy as np

from riskbound.contracts import Plugin
from riskbound.support.arrays import Array
from riskbound.testing.crashes import raising_method

DECLARE_SHAPES = "If it is not meant for this shape, have check(outputs) raise ValueError."

_MOST_SHOWN = 200
"""Of an array with more elements than this, only the corners are shown."""


class Broken(Exception):
    """What a law raises: a sentence, and the values that it speaks of."""

    def __init__(self, sentence: str, **values: Any) -> None:
        facts = (fact(name.replace("_", " "), value) for name, value in values.items())
        super().__init__("\n".join([sentence, *facts]))


def fact(name: str, value: Any) -> str:
    """One named value. Masks are shown as 0 and 1, which are easier to compare by eye."""
    if not isinstance(value, np.ndarray):
        return f"{name}: {value}"
    shown = value.astype(np.uint8) if value.dtype == np.bool_ else value
    text = np.array2string(
        shown,
        separator=", ",
        floatmode="unique",
        prefix=f"{name}: ",
        threshold=_MOST_SHOWN,
        edgeitems=2,
    )
    return f"{name}: {text}" + (f" ({value.dtype})" if value.dtype.char in "ef" else "")


def is_abridged(array: Array) -> bool:
    return array.size > _MOST_SHOWN


def cause(plugin: Plugin, error: Exception) -> str:
    """An error, with the plugin's method that raised it if one did."""
    method = raising_method(plugin, error)
    what = "It ended in" if method is None else f"{method} raised"
    return f"{what} {type(error).__name__}: {error}"


def explain(plugin: Plugin, error: Exception) -> str:
    """What went wrong, whether a law noticed it or the plugin raised it."""
    if isinstance(error, Broken):
        return str(error)
    return "\n".join([cause(plugin, error), *getattr(error, "__notes__", [])])


def report(heading: str, *paragraphs: str) -> str:
    return "\n".join([heading, *(textwrap.indent(text, "  ") for text in paragraphs if text)])
