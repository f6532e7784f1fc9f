"""Units, weights and extras in the scikit-learn wrapper."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import riskbound as rb
from riskbound.losses import Exceeds, Fdr
from riskbound.sklearn import RiskControlledClassifier

pytestmark = pytest.mark.slow

X, Y = make_classification(2400, 8, n_informative=5, n_clusters_per_class=1, random_state=0)
RNG = np.random.default_rng(0)
WEIGHTS = RNG.uniform(0.2, 1, len(Y))
UNITS = RNG.permutation([f"patient {row // 3}" for row in range(len(Y))])
FROZEN = FrozenEstimator(LogisticRegression().fit(X[:200], Y[:200]))


def wrapped(estimator=None, **options):
    estimator = LogisticRegression() if estimator is None else estimator
    return RiskControlledClassifier(estimator, **{"random_state": 0, "max_risk": 0.2, **options})


class NeverTrained(LogisticRegression):
    def fit(self, X, y):
        raise AssertionError("the fault should have been found before the training")


class Boosted(rb.Family):
    task = ("binary", "multiclass")
    needs = ("boost",)

    def scores(self, outputs, boost):
        return (outputs.T + boost).T


class Regret(rb.Loss):
    task = "binary"
    lower, upper = -1.0, 2.0

    def applies(self, labels):
        return labels

    def __call__(self, labels, sets):
        return np.where(sets, -1.0, 2.0)


def test_the_split_keeps_units_whole_and_counts_them():
    model = wrapped(KNeighborsClassifier(), calibration_size=300).fit(X, Y, units=UNITS)
    rows = model.calibration_rows_
    trained_on = model.estimator_.kneighbors(X, 1)[0][:, 0] < 1e-6
    assert np.flatnonzero(~trained_on).tolist() == rows.tolist()
    assert set(UNITS[rows]).isdisjoint(UNITS[trained_on])
    assert model.certificate_.examples == len(set(UNITS[rows])) == 300


@pytest.mark.parametrize("loss", ["miscoverage", "fnr", Exceeds("fnr", 0.4)], ids=str)
def test_units_and_weights_match_calibrating_by_hand(loss):
    model = wrapped(loss=loss, max_weight=3).fit(X, Y, WEIGHTS, units=UNITS)
    rows = model.calibration_rows_
    columns = {"units": UNITS[rows], "sample_weight": WEIGHTS[rows]}
    cert = rb.calibrate(
        model.outputs(X[rows]), Y[rows], loss=loss, max_risk=0.2, max_weight=3, **columns
    )
    assert model.certificate_.lam == cert.lam
    assert model.evaluate(X[rows], Y[rows], **columns).risk == pytest.approx(cert.empirical_risk)
    others = np.delete(np.arange(len(Y)), rows)
    by_hand = LogisticRegression().fit(X[others], Y[others], WEIGHTS[others])
    np.testing.assert_allclose(model.estimator_.coef_, by_hand.coef_)


def test_precision_in_each_unit():
    model = wrapped(FROZEN, loss=Fdr(empty="skip")).fit(X, Y, units=UNITS)
    selected = model.predict(X) == 1
    by_unit = pd.Series(Y[selected] == 0).groupby(UNITS[selected]).mean()
    assert model.evaluate(X, Y, units=UNITS).risk == pytest.approx(by_unit.mean())
    assert by_unit.mean() < 0.2


def test_an_estimator_that_takes_no_weights_still_gets_a_weighted_guarantee():
    model = wrapped(KNeighborsClassifier(), max_weight=1).fit(X, Y, WEIGHTS)
    held_out = WEIGHTS[model.calibration_rows_]
    assert model.certificate_.effective_n == pytest.approx(
        held_out.sum() ** 2 / (held_out @ held_out)
    )


def test_weights_that_leave_one_class_to_train_on():
    with pytest.raises(rb.InputError, match="fewer than two classes"):
        wrapped(max_weight=1).fit(X, Y, sample_weight=Y)


def test_a_pooled_risk():
    features, tags = make_multilabel_classification(1500, random_state=0)
    tagger = MultiOutputClassifier(LogisticRegression(max_iter=500))
    model = wrapped(tagger, loss="fnr", average="pooled", max_weight=5).fit(features, tags)
    truth, sets = tags[model.calibration_rows_], model.predict(features[model.calibration_rows_])
    assert model.certificate_.empirical_risk == pytest.approx((truth > sets).sum() / truth.sum())


@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_extras_reach_the_calibration_and_the_predictions(form):
    extras = form({"boost": WEIGHTS})
    model = wrapped(loss="fnr", family=Boosted()).fit(X, Y, extras=extras)
    boosted, rows = model.outputs(X) + WEIGHTS, model.calibration_rows_
    cert = rb.calibrate(boosted[rows], Y[rows], loss="fnr", max_risk=0.2)
    np.testing.assert_array_equal(model.predict(X, extras=extras), cert.predict(boosted))
    assert model.evaluate(X, Y, extras=extras) == cert.evaluate(boosted, Y)
    with pytest.raises(rb.InputError, match="needs 'boost'"):
        model.predict_set(X)


def test_metadata_is_routed_to_the_wrapper_and_through_it():
    plain = wrapped(loss="fnr", family=Boosted(), max_weight=3)
    metadata = {
        "sample_weight": WEIGHTS,
        "units": UNITS,
        "extras": pd.DataFrame({"boost": WEIGHTS}),
    }
    half = np.arange(1200)
    plain.fit(X[half], Y[half], **{name: each[:1200] for name, each in metadata.items()})
    with sklearn.config_context(enable_metadata_routing=True):
        inner = make_pipeline(LogisticRegression().set_fit_request(sample_weight=True))
        model = wrapped(inner, loss="fnr", family=Boosted(), max_weight=3)
        model.set_fit_request(sample_weight=True, units=True, extras=True)
        options = {"cv": [(half, half + 1200)], "scoring": lambda *_: 0, "return_estimator": True}
        (routed,) = cross_validate(model, X, Y, params=metadata, **options)["estimator"]
        outer = make_pipeline(model.set_predict_request(extras=True)).fit(X, Y, **metadata)
        assert outer.predict(X, extras=metadata["extras"]).shape == Y.shape
    assert routed.certificate_ == plain.certificate_
    np.testing.assert_array_equal(routed.estimator_[0].coef_, plain.estimator_.coef_)


def test_a_signed_loss_and_a_tail_of_miscoverage():
    signed = wrapped(loss=Regret(), max_risk=-0.4).fit(X, Y)
    assert signed.certificate_.lam == wrapped(loss="fnr").fit(X, Y).certificate_.lam
    tail = wrapped(loss=Exceeds("miscoverage", 0.5)).fit(X, Y)
    np.testing.assert_array_equal(tail.predict_set(X), wrapped().fit(X, Y).predict_set(X))


def test_the_anytime_bound_takes_a_fitted_estimator():
    model = wrapped(FROZEN, bound="anytime").fit(X, Y)
    cert = rb.calibrate(model.outputs(X), Y, loss="miscoverage", max_risk=0.2, bound="anytime")
    assert model.certificate_.lam == cert.lam


@pytest.mark.parametrize(
    ("options", "metadata", "message"),
    [
        ({}, {"sample_weight": WEIGHTS}, "needs max_weight="),
        ({"max_weight": 1}, {}, "pass sample_weight="),
        ({"max_weight": 0.5}, {"sample_weight": WEIGHTS}, "above max_weight"),
        ({"max_weight": 1}, {"sample_weight": 0 * WEIGHTS}, "is zero"),
        ({"max_weight": 1, "bound": "conformal"}, {"sample_weight": WEIGHTS}, "no weights"),
        ({"bound": "anytime"}, {}, "FrozenEstimator"),
        ({}, {"units": UNITS[1:]}, "one id for each"),
        ({}, {"units": np.zeros(len(Y))}, "cannot split the units"),
        ({"family": Boosted()}, {}, "needs 'boost'"),
        ({"family": Boosted()}, {"extras": {"boost": [1]}}, "each of 2400 rows"),
    ],
)
def test_faults_are_found_before_the_training(options, metadata, message):
    with pytest.raises(rb.InputError, match=message):
        wrapped(NeverTrained(), **options).fit(X, Y, **metadata)


def test_units_in_another_order_than_the_rows_are_refused():
    ids = np.arange(len(Y)) + 7
    with pytest.raises(rb.InputError, match="different orders"):
        wrapped().fit(pd.DataFrame(X, ids), Y, units=pd.Series(UNITS, ids[::-1]))
