"""The number with which transformers pads, and outputs without it."""

import numpy as np

from riskbound.support.arrays import Array

PADDING = -100
"""The label of padding, of special tokens and of a word's later pieces. `Trainer.predict` also pads
the logits with it, where it says nothing of their scale."""

_ROWS_LOOKED_AT = 256
"""Even a sample of heavily padded sequences has a few tokens among so many places."""


def without_padding(values: Array) -> Array:
    """The values that are not padding, flat unless those are all."""
    is_padding = values == PADDING
    return values[~is_padding] if is_padding.any() else values


def first_unpadded(rows: Array, count: int) -> Array:
    """Up to so many of the first rows of class scores that are not padding."""
    return rows[np.flatnonzero(rows[:_ROWS_LOOKED_AT, 0] != PADDING)[:count]]
