import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import riskbound as rb
from riskbound.sklearn import RiskControlledRegressor

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 1, (1200, 3))
TARGETS = X @ RNG.normal(size=(3, 2)) + RNG.normal(size=(1200, 2)) * (0.2 + X[:, :1])
Y = TARGETS[:, 0]


class Shifted(RegressorMixin, BaseEstimator):
    """A line that is moved by a multiple of the noise, as a quantile is."""

    def __init__(self, by=0.0):
        self.by = by

    def fit(self, X, y):
        self.line_ = LinearRegression().fit(X, y)
        return self

    def predict(self, X):
        return (self.line_.predict(X).T + self.by * (0.2 + X[:, 0])).T


PAIR, TRIPLE = (Shifted(-1), Shifted(2)), [Shifted(-1), Shifted(), Shifted(2)]


def wrapped(estimator=None, **options):
    estimator = LinearRegression() if estimator is None else estimator
    return RiskControlledRegressor(estimator, **{"random_state": 0, **options})


def order_statistic(levels):
    """The smallest λ whose count of misses passes the binomial test at γ = δ = 0.1."""
    count = len(levels)
    allowed = np.flatnonzero(stats.binom.cdf(np.arange(count), count, 0.1) <= 0.1).max()
    return np.sort(levels)[-1 - allowed]


def trained_without(rows, estimator, y):
    others = np.setdiff1d(np.arange(len(y)), rows)
    return clone(estimator).fit(X[others], y[others])


def expected_failures(estimator):
    reason = "a row of weight 2 is one example to the bound and the split, and two copies are two"
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


# The checks fit on a handful of rows, which can certify only a lax target.
@pytest.mark.slow
@parametrize_with_checks(
    [
        wrapped(max_risk=0.6, delta=0.5),
        wrapped((LinearRegression(), LinearRegression()), max_risk=0.6, delta=0.5),
    ],
    expected_failed_checks=expected_failures,
)
def test_conventions(estimator, check):
    if "sample_weight" in check.func.__name__:
        # The heaviest weight in these checks is 10, and those of 1 then say very little.
        estimator = clone(estimator).set_params(max_weight=10, max_risk=0.99)
    check(estimator)


@pytest.mark.parametrize("y", [Y, TARGETS], ids=["one", "two"])
def test_points_are_widened_by_an_order_statistic_of_the_largest_error(y):
    pipeline = make_pipeline(StandardScaler(), LinearRegression())
    model = pickle.loads(pickle.dumps(wrapped(pipeline).fit(X, y)))
    rows = model.calibration_rows_
    points = trained_without(rows, pipeline, y).predict(X)
    errors = abs(points - y).reshape(len(y), -1).max(axis=1)
    lam = order_statistic(errors[rows])
    assert len(rows) == 300
    np.testing.assert_allclose(model.predict(X), points)
    np.testing.assert_allclose(model.predict_interval(X), points[..., None] + [-lam, lam])
    assert model.evaluate(X, y).risk == pytest.approx(np.mean(errors > lam + 1e-12))


@pytest.mark.parametrize("y", [Y, TARGETS], ids=["one", "two"])
@pytest.mark.parametrize(
    ("estimators", "family"),
    [(PAIR, "interval"), (TRIPLE, "interval"), (TRIPLE, "scaled-interval")],
)
def test_quantiles_cover_all_their_targets_at_once(estimators, family, y, tmp_path):
    model = wrapped(estimators, family=family).fit(X, y)
    rows = model.calibration_rows_
    lower, point, upper = (trained_without(rows, each, y).predict(X) for each in TRIPLE)
    if family == "interval":
        levels = np.maximum(lower - y, y - upper)
    else:
        levels = np.maximum((point - y) / (point - lower), (y - point) / (upper - point))
    levels = levels.reshape(len(y), -1).max(axis=1)
    lam = order_statistic(levels[rows])
    assert model.certificate_.lam == pytest.approx(lam)
    assert len(model.estimator_) == len(estimators)
    np.testing.assert_allclose(
        model.predict(X), (lower + upper) / 2 if estimators is PAIR else point
    )
    ends = model.predict_interval(X)
    is_missed = ((y < ends[..., 0]) | (y > ends[..., 1])).reshape(len(y), -1).any(axis=1)
    np.testing.assert_array_equal(is_missed, levels > lam + 1e-9)
    model.certificate_.save(tmp_path / "c.json")
    monitor = rb.Monitor(rb.load(tmp_path / "c.json")).update(model.outputs(X), y)
    assert monitor.watches[0].risk == pytest.approx(is_missed.mean())


@pytest.mark.parametrize("is_frozen", [False, True])
def test_fitted_quantiles_are_calibrated_on_all_the_rows(is_frozen):
    fitted = [QuantileRegressor(quantile=q, alpha=0).fit(X[:200], Y[:200]) for q in (0.05, 0.95)]
    lower, upper = (each.predict(X[200:]) for each in fitted)
    given = list(map(FrozenEstimator, fitted)) if is_frozen else fitted
    model = wrapped(given, prefit=not is_frozen).fit(X[200:], Y[200:])
    lam = order_statistic(np.maximum(lower - Y[200:], Y[200:] - upper))
    with pytest.raises(rb.InputError, match="fitted already"):
        wrapped((Shifted(), fitted[1])).fit(X, Y)
    fitted[0].fit(X[:50], -Y[:50])
    np.testing.assert_allclose(model.predict_interval(X[200:]).T, [lower - lam, upper + lam])


def test_frames_go_by_their_names():
    features, y = pd.DataFrame(X, columns=[*"abc"]), pd.DataFrame(TARGETS, columns=["low", "high"])
    model = wrapped().fit(features, y)
    expected = wrapped().fit(X, TARGETS)
    np.testing.assert_allclose(
        model.predict_interval(features[[*"cab"]]), expected.predict_interval(X)
    )
    assert model.evaluate(features, y[["high", "low"]]) == model.evaluate(features, y)
    assert wrapped().fit(features, y[["low"]]).predict_interval(features).shape == (1200, 2)


class Spread(rb.Family):
    task = "regression"
    needs = ("spread",)

    def predict(self, outputs, lam, spread):
        return outputs[:, None] + lam * spread[:, None] * [-1, 1]


def test_units_weights_and_extras_reach_the_calibration():
    units, weights, spread = np.arange(1200) // 2, 0.5 + X[:, 1] / 2, 0.2 + X[:, 0]
    settings = {"family": Spread(), "lambdas": np.linspace(0, 5, 101), "max_weight": 2}
    model = wrapped(**settings).fit(X, Y, weights, units=units, extras={"spread": spread})
    rows = model.calibration_rows_
    others = np.setdiff1d(np.arange(1200), rows)
    assert not set(units[rows]) & set(units[others])
    points = LinearRegression().fit(X[others], Y[others], weights[others]).predict(X)
    columns = {
        "units": units[rows],
        "sample_weight": weights[rows],
        "extras": {"spread": spread[rows]},
    }
    cert = rb.calibrate(
        points[rows], Y[rows], loss="miscoverage", max_risk=0.1, **settings, **columns
    )
    upper = model.predict_interval(X, extras={"spread": spread})[:, 1]
    np.testing.assert_allclose(upper, points + cert.lam * spread)
    assert model.evaluate(X[rows], Y[rows], **columns).risk == pytest.approx(cert.empirical_risk)


def test_a_cross_validation_routes_the_units():
    with config_context(enable_metadata_routing=True):
        model = wrapped(PAIR).set_fit_request(units=True)
        scores = cross_val_score(model, X, Y, cv=2, params={"units": np.arange(1200) // 2})
    assert np.isfinite(scores).all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (wrapped(LogisticRegression()), "use RiskControlledClassifier"),
        (wrapped([Shifted()]), "got 1 of them"),
        (wrapped([("low", Shifted()), ("high", Shifted())]), "must be a regressor"),
        (wrapped(PAIR[::-1]), r"order \(lower, upper\)"),
        (wrapped([*PAIR, Shifted()]), r"order \(lower, point, upper\)"),
        (wrapped(PAIR, family="scaled-interval"), "needs three regressors"),
        (wrapped(family="threshold"), "makes no intervals"),
        (wrapped(Shifted().fit(X, TARGETS), prefit=True), r"predicts the shape \(2,\)"),
    ],
)
def test_what_would_mean_something_else_is_refused(model, message):
    with pytest.raises(rb.InputError, match=message):
        model.fit(X, Y)
    assert not hasattr(model, "certificate_")


def test_quantiles_of_several_targets_with_units_ask_what_is_meant():
    units = np.arange(1200) // 2
    with pytest.raises(rb.InputError, match=r"Exceeds\('miscoverage', 0\)"):
        wrapped(PAIR).fit(X, TARGETS, units=units)
    model = wrapped(PAIR, loss=rb.losses.Exceeds("miscoverage", 0)).fit(X, TARGETS, units=units)
    assert model.certificate_.n == 150


def test_too_few_rows_name_the_parameter():
    with pytest.raises(rb.NotCertifiable, match="raise calibration_size"):
        wrapped().fit(X[:40], Y[:40])


@pytest.mark.parametrize("count", [1, 2])
def test_a_frozen_regressor_s_targets_in_another_order_are_refused(count):
    targets = pd.DataFrame(TARGETS + np.array([0, 5]), columns=["u", "v"])
    frozen = [
        FrozenEstimator(LinearRegression().fit(X[:600], targets[:600] + by)) for by in range(count)
    ]
    model = RiskControlledRegressor(frozen[0] if count == 1 else frozen)
    assert model.fit(X[600:], targets[600:]).certificate_.lam < 3
    with pytest.raises(rb.InputError, match=r"fits the target 'u' far better.*was fitted on"):
        model.fit(X[600:], targets[600:][["v", "u"]])
