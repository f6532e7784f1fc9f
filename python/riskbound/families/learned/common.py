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
    # Reading data takes the registry, which is made of the built-ins.
    from riskbound import fitting

    return fitting.examples(family, outputs, labels, loss=loss, **options)


def folds_of(units: Indices, rng: np.random.Generator) -> Indices:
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
