"""What kind of numbers a model's outputs are, and whether new ones are of the same kind."""

from typing import Any, NamedTuple

import numpy as np

from riskbound.errors import InputError
from riskbound.support.arrays import Array

_HIGHEST_BYTE = 255

_NEARLY_ALL = 0.99
"""Outputs are fractions if this share is from 0 to 1. The rest may be a few fill values."""

_FAR_OUTSIDE = 0.1
"""New outputs are not fractions if more than this share is below -1 or above 2."""

_JUST_OUTSIDE = 0.25
"""Nor are they if more than this share is below -0.1 or above 1.1, and there are enough."""

_ENOUGH_FOR_A_SHARE = 16

_FEWEST_STEPS = 16
"""Whole numbers that reach this high are a scale of their own, not fractions that are rounded."""

_ENOUGH_FRACTIONS = 32
"""So many different values do not all fall from 0 to 1 by chance, if under half used to."""

_ENOUGH_EXAMPLES = 8
"""One example's scores can all be low, as those of a query that matches nothing are."""


class Scale(NamedTuple):
    """The type and the range of the calibration outputs, from a sample of the finite ones."""

    dtype: str
    low: float
    high: float
    are_whole: bool
    fraction_share: float
    """The share that is from 0 to 1."""

    @classmethod
    def of(cls, values: Array, dtype: np.dtype[Any]) -> "Scale":
        """The scale of some values, which were given with this type."""
        values = _finite(values)
        if not values.size:
            return cls(dtype.name, 0.0, 0.0, are_whole=True, fraction_share=1.0)
        return cls(
            dtype.name,
            float(values.min()),
            float(values.max()),
            are_whole=_are_whole(values),
            fraction_share=1 - _share_outside(values, 0, 1),
        )

    def describe(self) -> str:
        return f"{self.dtype} from {self.low:.4g} to {self.high:.4g}"

    def check(self, values: Array, examples: int) -> None:
        """Refuse values, drawn from so many new examples, that are plainly on another scale."""
        if not values.size or self._is_like(values, examples):
            return
        raise InputError(
            f"the outputs are {Scale.of(values, values.dtype).describe()}, but those that were "
            f"calibrated on were {self.describe()}, so the threshold means nothing for these. "
            "Convert them as at calibration (logits or probabilities; 0 to 1 or 0 to 255), or "
            "calibrate again"
        )

    def _is_like(self, values: Array, examples: int) -> bool:
        dtype = values.dtype.name if values.dtype.kind == "u" else "not unsigned"
        if self.dtype == "uint16" and dtype == "uint8":
            return self.high <= _HIGHEST_BYTE
        if self.dtype == "uint8" and dtype == "uint16":
            return bool(values.max() <= _HIGHEST_BYTE)
        are_fractions = values.min() >= 0 and values.max() <= 1
        if self.fraction_share >= _NEARLY_ALL and self.high < _FEWEST_STEPS:
            return are_fractions or (dtype == "not unsigned" and _are_nearly_fractions(values))
        if not are_fractions:
            return True
        if self.are_whole and self.high >= _FEWEST_STEPS:
            return _are_whole(values)
        if self.fraction_share < 0.5 and examples >= _ENOUGH_EXAMPLES:
            return len(np.unique(values)) < _ENOUGH_FRACTIONS
        return True


def _are_nearly_fractions(values: Array) -> bool:
    values = _finite(values)
    if not values.size:
        return True
    if len(values) >= _ENOUGH_FOR_A_SHARE and _share_outside(values, -0.1, 1.1) > _JUST_OUTSIDE:
        return False
    return _share_outside(values, -1, 2) <= _FAR_OUTSIDE


def _finite(values: Array) -> Array:
    # NumPy is many times slower on float16.
    values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    is_finite = np.isfinite(values)
    return values.ravel() if is_finite.all() else values[is_finite]


def _are_whole(values: Array) -> bool:
    return bool((values == np.rint(values)).all())


def _share_outside(values: Array, low: float, high: float) -> float:
    return int(np.count_nonzero((values < low) | (values > high))) / values.size


def depth_of(dtype: np.dtype[Any]) -> str | None:
    """Which of the scales that image files use this type stands for, if any."""
    return "float" if dtype.kind == "f" else {"B": "8-bit", "H": "16-bit"}.get(dtype.char)


def check_same_depth(
    dtype: np.dtype[Any], earlier: np.dtype[Any], example: int | None = None
) -> None:
    """Refuse outputs that mix 8-bit, 16-bit and float values, as one threshold cannot fit all."""
    depth, earlier_depth = depth_of(dtype), depth_of(earlier)
    if depth and earlier_depth and depth != earlier_depth:
        raise InputError(
            f"these outputs are {depth} ({dtype}), but earlier ones are {earlier_depth} "
            f"({earlier}). Bring them to one scale and one type, such as floats from 0 to 1",
            example,
        )
