"""The public kernels, against plain NumPy."""

import numpy as np
import pytest

import riskbound as rb
from helpers.samples import classes, masks
from riskbound import kernels

SCORES, LABELS = classes((30, 5))


@pytest.mark.parametrize("shape", [(7, 70), (7, 3, 4), (7, 0), (0, 5)])
def test_counting_masks(shape):
    first, second = masks(shape, 1)[1], masks(shape, 2)[1]
    axes = tuple(range(1, len(shape)))
    expected = [mask.sum(axes).tolist() for mask in (first, second, first & second)]
    assert [counts.tolist() for counts in kernels.overlap(first, second)] == expected
    assert kernels.count(first).tolist() == kernels.set_sizes(first).tolist() == expected[0]


def test_members_compares_exactly():
    levels = np.array([0.1], np.float32)
    assert (levels <= 0.1).all()
    assert not kernels.members(levels, 0.1).any()
    assert kernels.members(levels, -0.1, negate=True).all()


def test_ranks_and_picks():
    ranks = 1 + (SCORES[:, None, :] > SCORES[:, :, None]).sum(axis=2)
    assert np.array_equal(kernels.rank_levels(SCORES), ranks)
    assert np.array_equal(kernels.rank_levels(SCORES, LABELS), ranks[np.arange(30), LABELS])
    assert np.array_equal(kernels.pick(SCORES, LABELS), SCORES[np.arange(30), LABELS])
    assert np.array_equal(np.isinf(kernels.raise_best(SCORES)), ranks == 1)


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kernels.pick(changed(SCORES, (9, 2), np.nan), LABELS), r"NaN at index \[2\]"),
        (lambda: kernels.pick(SCORES, changed(LABELS, 9, 5)), "labels holds 5"),
        (lambda: kernels.members(changed(SCORES, (9, 2), np.nan), 0.0), r"NaN at index \[2\]"),
        (
            lambda: kernels.rank_levels(changed(SCORES, 9, 0.1), with_mass=True, user="mine"),
            "sum to 0.5; mine needs",
        ),
        (lambda: kernels.interval_ends(changed(SCORES[:, 0], 9, np.inf), 1.0), "finite numbers"),
    ],
)
def test_a_refusal_names_the_example(call, message):
    with pytest.raises(rb.InputError, match=f"example 9: .*{message}"):
        call()
