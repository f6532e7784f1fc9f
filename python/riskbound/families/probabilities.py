"""Refusing scores that a family needs as probabilities but that are not."""

from typing import NoReturn

import numpy as np

from riskbound import _core, arrays
from riskbound.arrays import Array
from riskbound.contracts import Family
from riskbound.errors import InputError


def check_unit_range(family: Family, outputs: Array) -> None:
    """Refuse scores outside [0, 1], rounding aside."""
    top = 1 + _core.SUM_TOLERANCE
    if outputs.size and not (outputs.min() >= 0 and outputs.max() <= top):
        why = f"{family} needs probabilities, so apply a softmax or a sigmoid first"
        arrays.reject(~((outputs >= 0) & (outputs <= top)), outputs, "outputs", why)


def reject_distributions(family: Family, outputs: Array) -> NoReturn:
    """Say why the core did not take these rows for probability distributions."""
    check_unit_range(family, outputs)
    sums = outputs.sum(axis=-1, dtype=np.float64)
    errors = np.abs(sums - 1)
    where = errors >= min(_core.SUM_TOLERANCE, errors.max())
    first = np.unravel_index(np.argmax(where), where.shape)
    raise InputError(
        f"the outputs sum to {sums[first]:.6g}; {family} needs probabilities that sum to 1",
        int(first[0]),
    )
