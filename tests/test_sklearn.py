import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import riskbound as rb
from riskbound.sklearn import RiskControlledClassifier

NAMES = np.array(["ham", "spam", "unsure"])


def data(classes, count=2000):
    X, y = make_classification(
        count, 8, n_informative=5, n_classes=classes, n_clusters_per_class=1, random_state=0
    )
    return X, NAMES[y]


def wrapped(estimator=None, **options):
    estimator = LogisticRegression() if estimator is None else estimator
    return RiskControlledClassifier(estimator, **{"random_state": 0, **options})


# The checks fit on a handful of rows, which can certify only a lax target.
@parametrize_with_checks([wrapped(max_risk=0.6, delta=0.5)])
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [LogisticRegression(), RidgeClassifier()], ids=repr)
@pytest.mark.parametrize("positive", ["ham", "spam"])
@pytest.mark.parametrize(("loss", "metric"), [("fnr", recall_score), ("fdr", precision_score)])
def test_a_binary_guarantee_is_about_predict(estimator, positive, loss, metric):
    X, y = data(2, 20_000)
    model = wrapped(estimator, loss=loss, max_risk=0.04, delta=0.01, pos_label=positive)
    decisions = model.fit(X[:8000], y[:8000]).predict(X[8000:])
    achieved = metric(y[8000:], decisions, pos_label=positive)
    assert 0.96 <= achieved < 0.995
    assert model.evaluate(X[8000:], y[8000:]).risk == pytest.approx(1 - achieved)
    assert (model.predict_set(X[8000:]) == (decisions[:, None] == model.classes_)).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_sets_match_calibrating_by_hand(classes):
    X, y = data(classes)
    model = wrapped(max_risk=0.05).fit(X, y)
    rows = model.calibration_rows_
    scores = model.estimator_.predict_proba(X)
    cert = rb.calibrate(
        scores[rows], y[rows], loss="miscoverage", max_risk=0.05, classes=NAMES[:classes]
    )
    assert model.certificate_.lam == pytest.approx(cert.lam)
    assert model.certificate_.n == 500
    assert (model.predict_set(X) == (scores >= -model.certificate_.lam)).all()
    assert (model.predict(X) == model.estimator_.predict(X)).all()
    assert not rb.Monitor(model.certificate_).update(model.outputs(X), y).alarm


def test_each_class_can_have_its_own_guarantee():
    model = wrapped(per_class=True).fit(*data(3))
    assert list(model.certificate_.lams) == NAMES.tolist()


def test_calibration_rows_are_exactly_those_not_trained_on():
    X, y = data(3)
    model = wrapped(KNeighborsClassifier(), max_risk=0.3, calibration_size=300).fit(X, y)
    trained_on = model.estimator_.kneighbors(X, 1)[0][:, 0] < 1e-6
    assert np.flatnonzero(~trained_on).tolist() == model.calibration_rows_.tolist()
    assert model.certificate_.n == 300


def test_the_split_is_fresh_recorded_and_blind_to_labels():
    X, y = data(2)
    first, second = (wrapped(random_state=None).fit(X, y) for _ in range(2))
    assert first.seed_ != second.seed_
    assert wrapped(random_state=first.seed_).fit(X, y).certificate_ == first.certificate_
    relabelled = wrapped(random_state=first.seed_).fit(X, np.sort(y))
    assert (relabelled.calibration_rows_ == first.calibration_rows_).all()


def test_a_fitted_estimator_is_never_refitted():
    X, y = data(3)
    fitted = LogisticRegression().fit(X[:1000], y[:1000])
    coefficients = fitted.coef_.copy()
    for model in (clone(wrapped(FrozenEstimator(fitted))), wrapped(fitted, prefit=True)):
        assert model.fit(X[1000:], y[1000:]).certificate_.n == 1000
        assert (model.estimator_.coef_ == coefficients).all()
    with pytest.raises(rb.InputError, match="FrozenEstimator"):
        wrapped(fitted).fit(X, y)
    with pytest.raises(NotFittedError, match="FrozenEstimator"):
        clone(wrapped(fitted, prefit=True)).fit(X, y)


@pytest.mark.parametrize("loss", ["miscoverage", "fnr"])
def test_a_class_the_model_never_saw_is_an_error(loss):
    X, y = data(2)
    y[1500] = "eggs"
    model = wrapped(FrozenEstimator(LogisticRegression().fit(X[:1000], y[:1000])), loss=loss)
    with pytest.raises(rb.InputError, match=r"example 500: y holds 'eggs'"):
        model.fit(X[1000:], y[1000:])
    assert not hasattr(model, "certificate_")
    with pytest.raises(rb.InputError, match="'eggs'"):
        model.fit(X[1501:], y[1501:]).evaluate(X, y)


@pytest.mark.parametrize(
    "estimator",
    [
        MultiOutputClassifier(LogisticRegression()),
        OneVsRestClassifier(LogisticRegression()),
        OneVsRestClassifier(RidgeClassifier()),
        ClassifierChain(LogisticRegression()),
        KNeighborsClassifier(25),
    ],
    ids=repr,
)
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_multilabel_recall(estimator, container):
    X, y = make_multilabel_classification(2500, 8, allow_unlabeled=False, random_state=0)
    model = wrapped(estimator, loss="fnr", max_risk=0.2, delta=0.01)
    predicted = model.fit(X[:1500], container(y[:1500])).predict(X[1500:])
    assert 0.8 <= recall_score(y[1500:], predicted, average="samples") < 0.92


def test_a_label_that_was_constant_in_training_keeps_its_column():
    X, y = make_multilabel_classification(600, 8, n_classes=3, random_state=0)
    y[:300, 0], y[:300, 1] = 0, 1
    trees = MultiOutputClassifier(DecisionTreeClassifier(max_depth=2)).fit(X[:300], y[:300])
    model = wrapped(trees, prefit=True, loss="fnr", max_risk=0.6).fit(X[300:], y[300:])
    assert (model.outputs(X)[:, :2] == [0, 1]).all()
    assert model.evaluate(X[300:], np.tile([1, 0, 0], (300, 1))).risk == 1


def test_a_pipeline_on_a_data_frame_survives_pickling():
    X, y = data(3)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.where(X[:, 2] > 0, "x", "y")})
    frame.index = index = np.random.default_rng(0).permutation(len(frame))
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler())
    model = wrapped(make_pipeline(columns, LogisticRegression()))
    model.fit(frame, pd.Series(y, index, dtype="category"))
    assert model.feature_names_in_.tolist() == ["a", "b", "kind"]
    assert model.certificate_ == clone(model).fit(frame.reset_index(drop=True), y).certificate_
    assert (pickle.loads(pickle.dumps(model)).predict_set(frame) == model.predict_set(frame)).all()


def test_searches_work_inside_and_outside():
    X, y = data(2)
    weights = {"class_weight": [{"spam": 1000}, None]}
    inside = wrapped(GridSearchCV(LogisticRegression(), weights, cv=2)).fit(X, y)
    assert inside.estimator_.best_params_ == {"class_weight": None}
    outside = GridSearchCV(wrapped(loss="fnr"), {"max_risk": [0.05, 0.4]}, cv=2, scoring="recall")
    assert outside.fit(X, y == "spam").best_params_ == {"max_risk": 0.05}


@pytest.mark.parametrize(
    ("classes", "options", "message"),
    [
        (2, {"max_risk": 10}, "max_risk"),
        (2, {"estimator": LinearRegression()}, "predict_proba or decision_function"),
        (2, {"response_method": "predict"}, "response_method"),
        (2, {"calibration_size": 1.5}, "calibration_size"),
        (2, {"calibration_size": 10}, "22 examples"),
        (2, {"loss": "fnr", "pos_label": "eggs"}, "pos_label='eggs'"),
        (2, {"loss": "fnr", "per_class": True}, "miscoverage"),
        (3, {"pos_label": "spam"}, "pos_label is for"),
    ],
)
def test_bad_settings_are_explained(classes, options, message):
    with pytest.raises(ValueError, match=message):
        wrapped(**options).fit(*data(classes))
