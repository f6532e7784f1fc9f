"""A short, seeded run of each fuzzing target."""

import random

import pytest

from fuzz.targets import TARGETS

MUTATIONS = 40


@pytest.mark.parametrize("name", TARGETS)
def test_valid_inputs_are_read_and_damaged_ones_are_read_or_refused(name, tmp_path):
    target, rng = TARGETS[name], random.Random(0)
    seeds = target.seeds()
    assert [at for at, seed in enumerate(seeds) if not target.accepts(seed, tmp_path)] == []
    damaged = [target.mutated(rng.choice(seeds), rng) for _ in range(MUTATIONS)]
    accepted = [data for data in damaged if target.accepts(data, tmp_path)]
    assert len(accepted) < MUTATIONS
