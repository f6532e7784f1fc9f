"""A column of weights, checked where an error can still name its line."""

import numpy as np

from riskbound.errors import InputError
from riskbound.io.side_columns import SideColumns
from riskbound.support.arrays import Array


def read_weights(columns: SideColumns, at: int) -> Array:
    """The weight of each row."""
    weights = columns.numbers(at)
    if weights.ndim != 1 or weights.dtype.kind not in "biuf":
        raise InputError(
            f"{columns.path}: the weights {columns.headers[at]!r} must be one number for each "
            f"example, but are {weights.dtype} of shape {weights.shape}"
        )
    is_valid = np.isfinite(weights) & (weights >= 0)
    if not is_valid.all():
        row = int(is_valid.argmin())
        problem = f"the weight is {weights[row]:g}, and must be a finite number, 0 or more"
        raise columns.error(row, at, problem)
    return weights
