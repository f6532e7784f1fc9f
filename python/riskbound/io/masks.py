"""Masks that hold more than two values: grey levels, JPEG's noise, or an id for each object."""

import numpy as np

from riskbound.errors import InputError
from riskbound.io.options import Label
from riskbound.support.arrays import Array


def binarised(mask: Array, threshold: float, ignore: Label | None, where: object) -> Array:
    """True from `threshold` up. The label to ignore stays as it is."""
    if mask.dtype.kind not in "biuf" or (mask.dtype.kind == "f" and np.isnan(mask).any()):
        raise InputError(f"{where}: --mask-threshold needs numbers, with no NaN among them")
    is_true = np.asarray(mask >= np.float64(threshold))
    if ignore is None or isinstance(ignore, str):
        return is_true
    return np.where(mask == ignore, mask, is_true)


def needs_threshold(mask: Array, ignore: Label | None) -> bool:
    """Whether an image of numbers holds other values than a mask may."""
    if mask.dtype.kind not in "iuf":
        return False
    values = set(np.unique(mask).tolist()) - {0, ignore}
    return not (values <= {1} or values <= {255})
