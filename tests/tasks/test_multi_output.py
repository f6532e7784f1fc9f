"""Several outputs, covered together."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import riskbound as rb

TARGET = {"loss": "miscoverage", "family": "interval", "max_risk": 0.1}


def sample(width, count=500):
    rng = np.random.default_rng(width)
    points = rng.normal(size=(count, width)) + 10 * np.arange(width)
    return points, points + rng.normal(size=points.shape)


@pytest.mark.parametrize("width", [2, 3, 7])
def test_the_margin_is_an_order_statistic_of_the_largest_errors(width, tmp_path):
    points, values = sample(width)
    errors = abs(points - values).max(axis=1)
    allowed = np.flatnonzero(stats.binom.cdf(np.arange(500), 500, 0.1) <= 0.1).max()
    cert = rb.calibrate(points, values, **TARGET)
    assert cert.lam == pytest.approx(np.sort(errors)[-1 - allowed], rel=1e-14)

    cert.save(tmp_path / "cert.json")
    cert = rb.load(tmp_path / "cert.json")
    assert cert.evaluate(points, values).risk == allowed / 500
    assert cert.predict(points) == pytest.approx(points[..., None] + [-cert.lam, cert.lam])
    assert cert.predict(points[0]).shape == (width, 2)
    assert rb.Monitor(cert).update(points, values).watches[0].risk == pytest.approx(allowed / 500)

    stream = rb.Calibrator(loss="miscoverage", family="interval")
    stream.update(points[:200], values[:200]).update(points[200:], values[200:])
    assert stream.calibrate(max_risk=0.1).lam == cert.lam


def test_targets_go_by_their_names_even_if_those_look_like_an_interval_s_ends():
    points, values = (pd.DataFrame(each, columns=["upper", "lower"]) for each in sample(2))
    cert = rb.calibrate(points, values[["lower", "upper"]], **TARGET)
    assert cert.lam == rb.calibrate(*sample(2), **TARGET).lam
    assert np.array_equal(cert.predict(points[["lower", "upper"]]), cert.predict(points)[:, ::-1])
    with pytest.raises(rb.InputError, match="2 columns"):
        cert.predict(sample(3)[0])


def test_units_average_the_rows_joint_misses():
    points, values = sample(3)
    units = np.arange(500) // 5
    cert = rb.calibrate(points, values, units=units, **TARGET)
    missed = (abs(points - values) > cert.lam + 1e-12).any(axis=1)
    assert (cert.n, cert.empirical_risk) == (100, pytest.approx(missed.mean()))


def test_an_unknown_value_is_refused_or_leaves_its_example_out():
    points, values = sample(3)
    values[:50, 1] = -999
    cert = rb.calibrate(points, values, ignore=-999, **TARGET)
    assert (cert.lam, cert.n) == (rb.calibrate(points[50:], values[50:], **TARGET).lam, 450)
    values[3, 2] = np.nan
    with pytest.raises(rb.InputError, match="example 3"):
        rb.calibrate(points, values, **TARGET)
