"""Which examples are set aside, calibrated on and measured on. Only their count is looked at."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from riskbound import parameters
from riskbound.engine.randomness import SEED_BITS, seed_for
from riskbound.errors import InputError
from riskbound.support.arrays import Indices

_ASIDE_STREAM = 101
_REPEATS_STREAM = 102
"""The winner is calibrated with the same seed, so these must differ from the engine's streams."""


class Repeat(NamedTuple):
    """The positions of the examples for each purpose, ascending, and the calibration's seed."""

    calibration: Indices
    test: Indices
    seed: int


class Splits(NamedTuple):
    """How to split any number of examples. The same number always gives the same splits."""

    repeats: int
    test_share: float
    aside_share: float
    seed: int

    @classmethod
    def of(
        cls, repeats: Any, test_share: Any, certify: Any, certify_share: Any, seed: Any
    ) -> "Splits":
        """From the arguments of these names, checked."""
        if not isinstance(certify, bool | np.bool_):
            raise InputError(f"certify must be True or False, got {certify!r}")
        aside_share = _share(certify_share, "certify_share")
        return cls(
            repeats=parameters.whole(repeats, "repeats", at_least=1),
            test_share=_share(test_share, "test_share"),
            aside_share=aside_share if certify else 0.0,
            seed=seed_for(seed, needed=True) or 0,
        )

    def aside(self, count: int) -> Indices:
        """The examples that take no part in the choice."""
        if not self.aside_share:
            return np.arange(0)
        rng = np.random.default_rng([self.seed, _ASIDE_STREAM])
        return np.sort(rng.permutation(count)[: _size_of_part(count, self.aside_share)])

    def each_repeat(self, count: int) -> Iterator[Repeat]:
        """The splits of all the other examples."""
        others = np.delete(np.arange(count), self.aside(count))
        tested = _size_of_part(len(others), self.test_share)
        rng = np.random.default_rng([self.seed, _REPEATS_STREAM])
        for _ in range(self.repeats):
            shuffled, seed = rng.permutation(others), int(rng.integers(1 << SEED_BITS))
            yield Repeat(np.sort(shuffled[tested:]), np.sort(shuffled[:tested]), seed)


def _share(value: Any, name: str) -> float:
    share = parameters.number(value, name, above=0)
    if share >= 1:
        raise InputError(f"{name} must be below 1, got {value}")
    return share


def _size_of_part(count: int, share: float) -> int:
    """About this share of the examples, but neither none nor all."""
    if count < 2:
        raise InputError(
            "there are too few examples to split: a comparison needs some to calibrate on, others "
            "to measure on, and yet others if the best is to be certified"
        )
    return min(max(round(count * share), 1), count - 1)
