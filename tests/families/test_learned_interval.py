import numpy as np
import pytest
from scipy import stats

import riskbound as rb
from riskbound.families import LearnedInterval

COVERAGE = {"loss": "miscoverage", "max_risk": 0.1, "seed": 0}


def spreading(shape, seed=0):
    """The noise grows with the prediction, as with counts and prices."""
    rng = np.random.default_rng(seed)
    points = rng.lognormal(0, 1, shape)
    return points, rng.normal(points, points / 4)


def test_the_width_follows_the_prediction_and_covers_as_promised():
    plain, cert = (
        rb.calibrate(*spreading(5000), family=each, **COVERAGE)
        for each in ("interval", "learned-interval")
    )
    points, values = spreading(20_000, seed=1)
    lower, upper = cert.predict(points).T
    covered = stats.norm.cdf(upper, points, points / 4) - stats.norm.cdf(lower, points, points / 4)
    assert 0.89 < covered.mean() < 0.92
    assert np.mean(upper - lower) < plain.evaluate(points, values).mean_size / 1.15
    assert stats.spearmanr(points, upper - lower).statistic > 0.95


def test_the_width_follows_an_extra():
    rng = np.random.default_rng(0)
    points, is_noisy = rng.normal(size=3000), rng.random(3000) < 0.3
    values, extras = rng.normal(points, 1 + 9 * is_noisy), {"is_noisy": is_noisy}
    family = LearnedInterval(extras="is_noisy")
    cert = rb.calibrate(points, values, family=family, extras=extras, **COVERAGE)
    widths = np.diff(cert.predict(points, extras=extras))[:, 0]
    assert widths[is_noisy].min() > 2 * widths[~is_noisy].max()
    with pytest.raises(rb.InputError, match="is_noisy"):
        cert.predict(points)
    with pytest.raises(rb.InputError, match="same scale"):
        cert.predict(points, extras={"is_noisy": 100 * is_noisy})


def test_several_outputs_each_get_their_own_scale():
    points, values = (each * [1, 1000] for each in spreading((3000, 2)))
    cert = rb.calibrate(points, values, family="learned-interval", **COVERAGE)
    lower, upper = np.moveaxis(cert.predict(points), -1, 0)
    small, large = (upper - lower).mean(axis=0)
    assert 500 < large / small < 2000
    assert 0.89 < ((lower <= values) & (values <= upper)).all(axis=1).mean() < 0.93


def test_even_noise_keeps_the_plain_interval():
    rng = np.random.default_rng(0)
    points = rng.normal(size=20_000)
    cert = rb.calibrate(points, rng.normal(points), family="learned-interval", **COVERAGE)
    assert cert.family.is_plain
    assert cert.predict([1.0]).tolist() == [pytest.approx([1 - cert.lam, 1 + cert.lam])]


@pytest.mark.parametrize("columns", [[1], [0.9, 1.1], [0.9, 1, 1.1]])
def test_the_intervals_survive_save_and_load_and_any_batch(columns, tmp_path):
    points, values = spreading(3000)
    outputs = (points[:, None] + np.array(columns) - 1).squeeze()
    cert = rb.calibrate(outputs, values, family="learned-interval", **COVERAGE)
    assert not cert.family.is_plain
    cert.save(tmp_path / "cert.json")
    loaded = rb.load(tmp_path / "cert.json")
    assert np.array_equal(loaded.predict(outputs[5:9]), cert.predict(outputs)[5:9])


def test_exact_and_constant_predictions():
    same = np.full(400, 3.0)
    cert = rb.calibrate(same, same, family="learned-interval", **COVERAGE)
    assert cert.predict([3.0]).tolist() == [pytest.approx([3, 3])]


@pytest.mark.parametrize("fault", [np.inf, np.nan])
def test_a_faulty_prediction_is_named_whether_it_fits_or_calibrates(fault):
    for row in range(380, 400):
        points, values = spreading(400)
        points[row] = fault
        with pytest.raises(rb.InputError) as raised:
            rb.calibrate(points, values, family="learned-interval", **COVERAGE)
        assert raised.value.example == row
