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


@pytest.mark.parametrize(
    ("predicted", "true"),
    [
        (["predLat", "predLon"], ["trueLon", "trueLat"]),
        (["latPred", "lonPred"], ["lon", "lat"]),
        (["XPred", "YPred"], ["true_y", "true_x"]),
    ],
)
def test_names_in_camel_case_are_matched(predicted, true):
    points, values = sample(2)
    frames = pd.DataFrame(points, columns=predicted), pd.DataFrame(values[:, ::-1], columns=true)
    assert rb.calibrate(*frames, **TARGET).lam == rb.calibrate(points, values, **TARGET).lam


def test_targets_in_another_order_are_refused_but_a_poor_output_is_not():
    points, values = sample(3)
    with pytest.raises(rb.InputError, match="output 1 fits the target 2 far better"):
        rb.calibrate(points, values[:, [0, 2, 1]], **TARGET)
    assert rb.calibrate(points[:, [0, 0, 2]], values, **TARGET).lam > 10


@pytest.mark.parametrize("offset", [0, 10])
@pytest.mark.parametrize("target", [0, 1])
def test_two_targets_with_one_column_of_values_are_no_interval(offset, target):
    points, values = (each - [0, offset] for each in sample(2))
    frame = pd.DataFrame(points, columns=["x_pred", "y_pred"])
    with pytest.raises(rb.InputError, match="pass a column of labels for each"):
        rb.calibrate(frame, pd.Series(values[:, target]), **TARGET)


def test_ends_with_unknown_headers_go_by_position():
    points, values = (each[:, 0] for each in sample(2))
    ends = points[:, None] + [-1, 2]
    frame = pd.DataFrame(ends, columns=["from", "to"])
    assert rb.calibrate(frame, values, **TARGET).lam == rb.calibrate(ends, values, **TARGET).lam


def test_quantiles_of_several_outputs_say_that_they_are_not_covered_jointly():
    points, values = sample(3)
    quantiles = points[..., None] + [-1, 1]
    printed = str(rb.calibrate(quantiles, values, **TARGET))
    assert "image" not in printed
    assert "not joint coverage" in printed
    assert 'Exceeds("miscoverage", 0)' in printed
    joint = TARGET | {"loss": rb.losses.Exceeds("miscoverage", 0)}
    assert "Beware" not in str(rb.calibrate(quantiles, values, **joint))
