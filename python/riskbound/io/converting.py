"""Converting an array without loading it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from riskbound.data.columns import is_dask
from riskbound.io.spill import SpilledArray
from riskbound.io.stored_arrays import StoredArray
from riskbound.support.arrays import Array


def converted(array: Any, convert: Callable[[Array], Array]) -> Any:
    """`convert(array)`, which must treat each example by itself.

    An array on disk or on a cluster is converted as it is read.
    """
    if isinstance(array, SpilledArray | StoredArray):
        return array.mapped(convert)
    if is_dask(array):
        return array.map_blocks(convert, meta=convert(np.asarray(array[:1]))[:0])
    return convert(np.asanyarray(array))
