"""What the families that learn have in common."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from riskbound.contracts import Family
from riskbound.errors import InputError
from riskbound.kernels import Array, Indices

if TYPE_CHECKING:
    from riskbound.fitting import Examples

FOLDS = 4
"""A fit is judged on each of so many parts of its examples, after a fit on the others."""

FEWEST_EXAMPLES = 2 * FOLDS
"""With fewer independent examples, no fit can be told to be better than the plain rule."""

WORTHWHILE_GAIN = 1.02
"""The plain rule's sets must be this many times as large. A smaller gain is too often noise."""


USUAL_RISK = 0.1
"""A fit is compared with the plain rule at this share of misses, if the target is no such share."""

_FIT_ARGUMENTS = (
    "units",
    "extras",
    "task",
    "seed",
    "classes",
    "ignore",
    "class_axis",
    "background",
)
"""What `fit` passes on to `fitting.examples`."""

_FEWEST_TO_JUDGE = 8
_SHARE_FAR_OFF = 0.75
"""An extra is on another scale if, of at least so many values besides 0, this share is far off."""


def checked_extras(extras: Any) -> tuple[str, ...]:
    """The names of some extras. One name may stand alone."""
    if isinstance(extras, Mapping) or hasattr(extras, "shape"):
        raise InputError(
            "extras takes only names here, as in extras=['bm25']. Their values go to rb.calibrate"
        )
    names = (extras,) if isinstance(extras, str) else tuple(extras or ())
    for name in names:
        if not (isinstance(name, str) and name.isidentifier()) or names.count(name) > 1:
            raise InputError(f"extras must be different names, such as 'bm25'; got {name!r:.60}")
    return names


def not_fitted(family: Family) -> InputError:
    return InputError(f"{family} is not fitted. Call its fit() first, or pass it to rb.calibrate")


def read_examples(
    family: Family, outputs: Any, labels: Any, loss: Any, options: Mapping[str, Any]
) -> "Examples":
    if unknown := [name for name in options if name not in _FIT_ARGUMENTS]:
        raise InputError(f"fit of {family} takes no {unknown[0]}=; that goes to rb.calibrate")
    # Reading data takes the registry, which is made of the built-ins.
    from riskbound import fitting

    return fitting.examples(family, outputs, labels, loss=loss, **options)


def folds_of(units: Indices, rng: "np.random.Generator") -> Indices:
    """For each example, its fold. A unit's rows share one."""
    distinct, positions = np.unique(units, return_inverse=True)
    return rng.permutation(len(distinct))[positions] % FOLDS


def numeric_extra(extras: Mapping[str, Array], name: str) -> Array:
    if name not in extras:
        raise InputError(f"the family needs {name!r}; pass extras={{{name!r}: ...}}")
    values = np.asarray(extras[name])
    if values.dtype.kind not in "biuf":
        raise InputError(f"extras[{name!r}] must hold numbers, got an array of {values.dtype}")
    if values.dtype.kind == "f" and values.size and np.isnan(values.min()):
        raise InputError(f"extras[{name!r}] holds NaN; a missing value is not a value")
    return values


def check_same_scale(values: Array, low: float, high: float, name: str) -> None:
    """Refuse an extra that lies mostly further outside the fitted range than that is wide."""
    lowest, highest = np.float64(2 * low - high), np.float64(2 * high - low)
    if not (values.size and low < high) or lowest <= values.min() <= values.max() <= highest:
        return
    judged = values[(values != 0) & np.isfinite(values)]
    is_far_off = (judged < lowest) | (judged > highest)
    if len(judged) >= _FEWEST_TO_JUDGE and is_far_off.mean() >= _SHARE_FAR_OFF:
        raise InputError(
            f"extras[{name!r}] was fitted on values from {low:.4g} to {high:.4g}, but these are "
            f"round {np.median(judged):.4g}. Pass it on the same scale, or calibrate again"
        )
