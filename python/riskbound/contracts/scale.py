"""What kind of numbers a model's outputs are, and whether new ones are of the same kind."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from riskbound.errors import InputError
from riskbound.support import floats
from riskbound.support.arrays import Array, glance
from riskbound.support.padding import first_unpadded, without_padding

_HIGHEST_BYTE = 255

_NEARLY_ALL = 0.99
"""Outputs are fractions if this share is from 0 to 1. The rest may be a few fill values."""

_FAR_OUTSIDE = 0.1
"""New outputs are not fractions if more than this share is below -1 or above 2."""

_JUST_OUTSIDE = 0.25
"""Nor are they if more than this share is below -0.1 or above 1.1."""

_ENOUGH_FOR_A_SHARE = 16
"""Fewer values than this may all be outliers, such as the anomaly that the model is there for."""

_FEWEST_STEPS = 16
"""Whole numbers that reach this high are a scale of their own, not fractions that are rounded."""

_ENOUGH_FRACTIONS = 32
"""If most outputs were outside 0 to 1, so many different ones are not all inside by chance."""

_ENOUGH_EXAMPLES = 8
"""One example's scores can all be low, as those of a query that matches nothing are."""

_FAR_SHARE = 0.75
"""Outputs are on another scale if this share is far from the calibrated range. It leaves room for
the first of five ranks, which lies beside the cosines."""

_FEWEST_FAR = 4
"""Fewer different values than this may be fill values, or a score that has saturated."""

_ABOVE_ALL_RANKS = -0.5
"""Minus a rank is at most -1, so a score above this is far from any number of ranks."""

_ROWS_FOR_A_FORM = 3
_FORM_TOLERANCE = 0.005
"""So many rows of logits do not all sum to 1 within this by chance; those of a softmax do."""

ROW_FORMS = ("probabilities", "log-probabilities", "logits")

Side: TypeAlias = Literal["below", "above"]


class Scale(NamedTuple):
    """The type and the range of the calibration outputs, from a sample of the finite ones."""

    dtype: str
    low: float
    high: float
    are_whole: bool
    fraction_share: float
    """The share that is from 0 to 1."""
    precision: str | None = None
    """The float type that they had been rounded to, which may be narrower than `dtype`."""
    row_form: str | None = None
    """For rows of class scores, one of `ROW_FORMS` if they show it."""

    @classmethod
    def of(cls, values: Array, dtype: np.dtype[Any], row_form: str | None = None) -> "Scale":
        """The scale of some values, which were given with this type."""
        values = without_padding(_finite(values))
        if not values.size:
            return cls(dtype.name, 0.0, 0.0, are_whole=True, fraction_share=1.0)
        low, high = float(values.min()), float(values.max())
        are_fractions = low >= 0 and high <= 1
        return cls(
            dtype.name,
            low,
            high,
            are_whole=_are_whole(values),
            fraction_share=1.0 if are_fractions else 1 - _share_outside(values, 0, 1),
            precision=floats.precision_of(values, dtype),
            row_form=row_form,
        )

    def describe(self) -> str:
        low, high = (
            f"{end:.0f}" if self.are_whole else f"{end:.4g}" for end in (self.low, self.high)
        )
        return f"{self.dtype} of {low}" if low == high else f"{self.dtype} from {low} to {high}"

    def check(self, values: Array, examples: int, unseen: Side | None = None) -> None:
        """Refuse values that are plainly on another scale.

        They are from so many `examples`; 0 if those may be unlike the rest, as amid sorted data.
        `unseen` is the side on which the calibration may have lacked a whole class of examples.
        """
        values = without_padding(values)
        if not values.size:
            return
        ends = float(values.min()), float(values.max())
        is_far = examples >= _ENOUGH_EXAMPLES and self._is_far_from(values, ends, unseen)
        if not is_far and self._is_like(values, examples, ends[0] >= 0 and ends[1] <= 1):
            return
        raise InputError(
            f"the outputs are {Scale.of(values, values.dtype).describe()}, but those that were "
            f"calibrated on were {self.describe()}, so the threshold means nothing for these. "
            "Convert them as at calibration (logits or probabilities; ranks or scores; 0 to 1 or "
            "0 to 255), or calibrate again"
        )

    def _is_far_from(self, values: Array, ends: tuple[float, float], unseen: Side | None) -> bool:
        """Whether most values are further from the calibrated range than that range is wide."""
        width = self.high - self.low
        bottom, top = self.low - width, self.high + width
        if self.are_whole and self.high <= -1:
            top = min(top, _ABOVE_ALL_RANKS)
        if not width or (bottom <= ends[0] and ends[1] <= top):
            return False
        # A score of 0 is on every scale. BM25 gives it to each item that shares no word.
        values = _finite(values)
        values = values[values != 0]
        if len(values) < _ENOUGH_FOR_A_SHARE:
            return False
        # Examples of a class that was not seen may score anything, but not in whole numbers only.
        if unseen is not None and (self.are_whole or not _are_whole(values)):
            bottom, top = (-np.inf, top) if unseen == "below" else (bottom, np.inf)
        distinct = np.unique(values)
        share = min(_share_outside(each, bottom, top) for each in (values, distinct))
        return share >= _FAR_SHARE and len(distinct) >= _FEWEST_FAR

    def _is_like(self, values: Array, examples: int, are_fractions: bool) -> bool:
        if values.dtype.kind == "u" and self.dtype.startswith("uint"):
            return self._has_same_depth(values)
        if self.are_whole:
            return self._is_like_whole_numbers(values)
        if self.fraction_share >= _NEARLY_ALL:
            return are_fractions or self._is_like_fractions(values)
        if self.fraction_share >= 0.5 or not are_fractions or _are_whole(values):
            return True
        if self.high <= 0:
            return len(values) == 1  # These were logarithms of probabilities.
        return examples < _ENOUGH_EXAMPLES or len(np.unique(values)) < _ENOUGH_FRACTIONS

    def _has_same_depth(self, values: Array) -> bool:
        if self.dtype == "uint16" and values.dtype == np.uint8:
            return self.high <= _HIGHEST_BYTE
        return self.dtype != "uint8" or bool(values.max() <= _HIGHEST_BYTE)

    def _is_like_whole_numbers(self, values: Array) -> bool:
        is_image_type = self.dtype in ("uint8", "uint16")
        is_enough = is_image_type or len(values) >= _ENOUGH_FOR_A_SHARE
        if self.high < _FEWEST_STEPS or not is_enough or _are_whole(values):
            return True
        are_logits = self.low >= 0 and _share_outside(values, -1, np.inf) > _FAR_OUTSIDE
        return not (_are_fractions(values) or are_logits)

    def _is_like_fractions(self, values: Array) -> bool:
        if values.dtype.kind == "u":
            return False
        values = _finite(values)
        if len(values) < _ENOUGH_FOR_A_SHARE:
            return not (values < -1).any()
        # Scores that stayed well below 1 show no sign of a limit there.
        top = 1.0 if self.high > 0.5 else np.inf
        is_far = _share_outside(values, -1, top + 1) > _FAR_OUTSIDE
        return not (is_far or _share_outside(values, -0.1, top + 0.1) > _JUST_OUTSIDE)


def row_form_of(outputs: Array) -> str | None:
    """Which of `ROW_FORMS` the first few rows of class scores show, if any."""
    if outputs.shape[-1] < 2 or outputs.size < _ROWS_FOR_A_FORM * outputs.shape[-1]:
        return None
    width = outputs.shape[-1]
    rows = first_unpadded(outputs.reshape(-1, width), _ROWS_FOR_A_FORM).astype(np.float64)
    if len(rows) < _ROWS_FOR_A_FORM:
        return None
    lowest, highest = rows.min(), rows.max()
    if lowest >= 0 and highest <= 1:
        # Whole-number scores, such as rounded logits, may well start with one-hot rows.
        is_chance = _are_whole(rows) and not _are_fractions(
            np.append(rows, without_padding(glance(outputs)))
        )
        return "probabilities" if _sum_to_one(rows) and not is_chance else None
    if highest <= 0:
        return "log-probabilities" if _sum_to_one(np.exp(rows)) else None
    return "logits" if -np.inf < lowest < -0.1 and highest > 0.1 else None


def _sum_to_one(rows: Array) -> bool:
    return bool(abs(rows.sum(axis=1) - 1).max() < _FORM_TOLERANCE)


def map_form_of(maps: Array) -> str | None:
    """Whether maps of floats plainly hold probabilities, or the steps of an image file."""
    if maps.dtype.kind != "f" or maps.size < _ENOUGH_FRACTIONS:
        return None
    values = glance(maps)
    lowest, highest = values.min(), values.max()
    if 0 <= lowest <= highest <= 1:
        return None if _are_whole(values) else "from 0 to 1"
    are_steps = lowest >= 0 and _FEWEST_STEPS <= highest < np.inf and _are_whole(values)
    return "whole numbers, as of an 8-bit map" if are_steps else None


def check_same_form(form: str | None, earlier: str | None, example: int | None = None) -> None:
    """Refuse outputs that are plainly not of the form that earlier ones had."""
    if form is not None and earlier is not None and form != earlier:
        raise InputError(
            f"these outputs are {form}, but those that were calibrated on were {earlier}, and one "
            "threshold cannot fit both. Convert them to one form",
            example,
        )


def _finite(values: Array) -> Array:
    # NumPy is many times slower on float16.
    values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    is_finite = np.isfinite(values)
    return values.ravel() if is_finite.all() else values[is_finite]


def _are_fractions(values: Array) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1)


def _are_whole(values: Array) -> bool:
    return bool((values == np.rint(values)).all())


def _share_outside(values: Array, low: float, high: float) -> float:
    return int(np.count_nonzero((values < low) | (values > high))) / values.size


def _depth_of(dtype: np.dtype[Any]) -> str | None:
    """Which of the scales that image files use this type stands for, if any."""
    return "float" if dtype.kind == "f" else {"B": "8-bit", "H": "16-bit"}.get(dtype.char)


def check_same_depth(
    dtype: np.dtype[Any], earlier: np.dtype[Any], example: int | None = None
) -> None:
    """Refuse outputs that mix 8-bit, 16-bit and float values, as one threshold cannot fit all."""
    depth, earlier_depth = _depth_of(dtype), _depth_of(earlier)
    if depth and earlier_depth and depth != earlier_depth:
        raise InputError(
            f"these outputs are {depth} ({dtype}), but earlier ones are {earlier_depth} "
            f"({earlier}). Bring them to one scale and one type, such as floats from 0 to 1",
            example,
        )
