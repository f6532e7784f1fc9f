"""The only things that are drawn at random: the order of a bet, and splits of the examples."""

import math
import os
from typing import Any, NamedTuple

import numpy as np

from riskbound.errors import InputError
from riskbound.support.arrays import Indices

# Each use of the seed has a stream of its own. Stream 0 is that of `default_rng(seed)`, with which
# the user may have drawn the very data.
_SPLITTING_STREAM = 1
_SHUFFLING_STREAM = 2
_FITTING_STREAM = 3
_WITHIN_FIT_STREAM = 4

MOST_TO_FIT = 8192
"""More examples than these would hardly improve a small model."""

SEED_BITS = 48
"""A fresh seed stays below 2**53, so that every reader of JSON keeps it whole."""


def seed_for(seed: Any, *, needed: bool) -> int | None:
    """The user's seed, or a fresh one; and None if nothing will be drawn.

    The guarantee of a method that draws at random holds over that draw too. A fixed default seed
    is no draw: on some orders of the rows, it would fail every time.
    """
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"seed must be a whole number, 0 or more, got {seed!r}")
    if not needed:
        return None
    return int.from_bytes(os.urandom(SEED_BITS // 8)) if seed is None else int(seed)


def shuffled_order(count: int, seed: int | None) -> Indices:
    """The order in which a bound that depends on order sees so many examples."""
    return np.random.default_rng([seed or 0, _SHUFFLING_STREAM]).permutation(count)


def chosen_to_fit(examples: int, count: int, seed: int | None) -> Indices:
    """The ascending positions of so many of the examples. A larger count only adds to them."""
    rng = np.random.default_rng([seed or 0, _FITTING_STREAM])
    return np.sort(rng.choice(examples, min(examples, MOST_TO_FIT), replace=False)[:count])


def generator_for_fit(seed: int | None) -> np.random.Generator:
    """For whatever a fit draws among its own examples."""
    return np.random.default_rng([seed or 0, _WITHIN_FIT_STREAM])


class Split(NamedTuple):
    """The positions of the examples to learn from, and of those to test."""

    learning: Indices
    testing: Indices


def split(count: int, learning_share: float, seed: int | None) -> Split:
    """Set about this share of the examples aside, at random."""
    rng = np.random.default_rng([seed or 0, _SPLITTING_STREAM])
    # Draws with replacement are far quicker than a shuffle. An example escapes d of them with
    # chance exp(-d / count), which gives the number to draw.
    draws = round(-count * math.log1p(-learning_share))
    is_tested = np.ones(count, np.bool_)
    is_tested[rng.integers(max(count, 1), size=draws)] = False
    return Split(np.flatnonzero(~is_tested), np.flatnonzero(is_tested))
