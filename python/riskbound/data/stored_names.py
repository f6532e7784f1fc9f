"""Reading the names of groups and units in slices, as each takes far more memory than its code."""

from typing import Any

import numpy as np

_CODED_AT_ONCE = 1 << 18
"""So many names take some tens of megabytes as Python objects."""


def is_long_and_stored(names: Any, count: int) -> bool:
    """Whether these are names on disk, too many to be in memory at once."""
    is_stored = hasattr(type(names), "chunks") and getattr(names, "dtype", None) == np.dtype("O")
    return is_stored and count > _CODED_AT_ONCE and names.shape == (count,)


def slices(count: int) -> list[slice]:
    """The runs of rows whose names are coded at one go."""
    starts = range(0, count, _CODED_AT_ONCE)
    return [slice(start, min(start + _CODED_AT_ONCE, count)) for start in starts]
