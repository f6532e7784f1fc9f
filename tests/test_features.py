"""The features, against their definitions in NumPy and SciPy."""

import numpy as np
import pytest
from scipy import special

from riskbound.features import Link, Scores, feature_count

LOG_ODDS = Link(0.0, 1.0, None)


def features_of_a_row(log_odds):
    present = log_odds[log_odds > -np.inf]
    ranks = 1 + np.minimum((present[None] > present[:, None]).sum(axis=1), 128)
    z_scores = (present - present.mean()) / (present.std() + 0.01)
    of_row = [np.full(len(present), each) for each in (present.max(), special.logsumexp(present))]
    return np.array([present, special.expit(present), np.log(ranks), z_scores, *of_row])


@pytest.mark.parametrize("lengths", [[1, 0, 2, 15, 16, 17], [80] * 30, [127, 128, 129, 700]])
def test_the_features_of_lists(lengths):
    rng = np.random.default_rng(0)
    lists = [rng.normal(0, 3, length).round(1) for length in lengths]
    for items in lists:
        items[3::7] = -np.inf
    flat, offsets = np.concatenate(lists), np.cumsum([0, *lengths])
    scores, present = Scores.in_lists([flat], [LOG_ODDS], offsets), np.flatnonzero(flat > -np.inf)
    expected = np.hstack([features_of_a_row(items) for items in lists if len(items)])
    np.testing.assert_allclose(scores.features_at(present), expected, atol=2e-4)

    weights = rng.normal(size=6)
    sums = scores.weighted_sums(weights.tolist())
    np.testing.assert_allclose(sums[present], weights @ expected, atol=1e-3)
    assert np.array_equal(sums == -np.inf, flat == -np.inf)


@pytest.mark.parametrize("sides", [(9,), (20, 33), (5, 12, 7)])
def test_serving_an_image_weighs_the_features_that_a_fit_sees(sides):
    rng = np.random.default_rng(1)
    columns = list(rng.normal(size=(2, 3, *sides)))
    scores = Scores.in_images(columns, [LOG_ODDS] * 2)
    weights = rng.normal(size=feature_count(2, are_images=True))
    expected = weights @ scores.features_at(np.arange(columns[0].size))
    np.testing.assert_allclose(scores.weighted_sums(weights.tolist()).ravel(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("sample", "gain", "is_a_chance"),
    [
        (np.linspace(0, 1, 50), 1, True),
        (np.arange(256, dtype=np.uint8), 1 / 255, True),
        (np.array([0, 300, 65535]), 1 / 65535, True),
        (np.linspace(-8, 8, 50), 1, False),
        (np.array([10.5, 30.5, np.inf, -np.inf]), 0.2, False),
        (np.array([-1e300, 1e300]), 2e-300, False),
        (np.full(5, 7.5), 1, False),
    ],
)
def test_a_link_suits_the_scale(sample, gain, is_a_chance):
    link = Link.for_scores(sample)
    assert link.gain == pytest.approx(gain)
    assert (link.margin is not None) == is_a_chance
