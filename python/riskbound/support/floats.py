"""Float types: rounding to one, and telling which one some values have been rounded to."""

from typing import Any

import numpy as np

from riskbound.support.arrays import Array, Floats

DIGITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
"""The binary digits of each type."""

_NAMES = {"f": "float32", "d": "float64"}
"""NumPy is slow to work out a type's name, which would show in the time of one prediction."""

_LOOKED_AT = 256
"""Among so many values, some use all the digits that their type has."""

_FEWEST_BFLOAT16 = 4
"""So many different values that need seven or eight digits, and none more, are no coincidence."""


def rounded(values: Array, precision: str) -> Floats:
    """The nearest values of this type, as float64."""
    if precision == "bfloat16":
        # NumPy has no such type. Its range is that of float32.
        fractions, exponents = np.frexp(values.astype(np.float64))
        digits = DIGITS[precision]
        return np.asarray(np.ldexp(np.rint(np.ldexp(fractions, digits)), exponents - digits))
    with np.errstate(over="ignore"):
        return values.astype(precision).astype(np.float64)


def rounded_down(values: Floats | float, dtype: np.dtype[Any]) -> Array:
    """The largest values of a float type that are not above these."""
    with np.errstate(over="ignore", under="ignore"):
        nearest = np.asarray(values).astype(dtype)
        is_above = nearest.astype(np.float64) > values
        return np.where(is_above, np.nextafter(nearest, dtype.type(-np.inf)), nearest)


def precision_of(values: Array, dtype: np.dtype[Any]) -> str | None:
    """The float type that these values, which were given as `dtype`, have been rounded to.

    It is narrower than `dtype` for float32 that came through `tolist`, and for torch's bfloat16.
    """
    name = _NAMES.get(dtype.char) or dtype.name
    if name not in ("float32", "float64"):
        return name if name in DIGITS else None
    bits = values[:_LOOKED_AT].astype(np.float64).view(np.uint64)
    used = int(np.bitwise_or.reduce(bits))
    if used & _beyond(DIGITS["float32"]):
        return name
    if used & _beyond(DIGITS["bfloat16"]):
        # Numbers such as 0.75 fit any type, so only longer ones show that there was rounding.
        return "float32" if used & _beyond(DIGITS["float16"]) else name
    long_ones = bits[(bits & np.uint64(_beyond(DIGITS["bfloat16"] - 2))) > 0]
    are_whole = bool((long_ones.view(np.float64) % 1 == 0).all())
    if len(set(long_ones.tolist())) >= _FEWEST_BFLOAT16 and not are_whole:
        return "bfloat16"
    return name


def _beyond(digits: int) -> int:
    """The bits of a float64 that lie past so many digits."""
    return (1 << (DIGITS["float64"] - digits)) - 1
