"""A counter-example in plain words."""

import textwrap
from typing import Any

import numpy as np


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
    text = np.array2string(shown, separator=", ", floatmode="unique", prefix=f"{name}: ")
    return f"{name}: {text}" + (f" ({value.dtype})" if value.dtype.char in "ef" else "")


def explain(error: Exception) -> str:
    """What went wrong, whether a law noticed it or the plugin raised it."""
    if isinstance(error, Broken):
        return str(error)
    notes = getattr(error, "__notes__", [])
    return "\n".join([f"It ended in {type(error).__name__}: {error}", *notes])


def report(heading: str, *paragraphs: str) -> str:
    return "\n".join([heading, *(textwrap.indent(text, "  ") for text in paragraphs if text)])
