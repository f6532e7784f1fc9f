import pickle
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer, precision_score, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import riskbound as rb
from riskbound.sklearn import RiskControlledClassifier

pytestmark = pytest.mark.slow

NAMES = np.array(["ham", "spam", "unsure"])


def data(classes, count=2000):
    X, y = make_classification(
        count, 8, n_informative=5, n_classes=classes, n_clusters_per_class=1, random_state=0
    )
    return X, NAMES[y]


def wrapped(estimator=None, **options):
    estimator = LogisticRegression() if estimator is None else estimator
    return RiskControlledClassifier(estimator, **{"random_state": 0, **options})


def expected_failures(estimator):
    reason = "a row of weight 2 is one example to the bound and the split, and two copies are two"
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


# The checks fit on a handful of rows, which can certify only a lax target.
@parametrize_with_checks(
    [wrapped(max_risk=0.6, delta=0.5)], expected_failed_checks=expected_failures
)
def test_conventions(estimator, check):
    if "sample_weight" in check.func.__name__:
        # The heaviest weight in these checks is 10, and those of 1 then say very little.
        estimator = clone(estimator).set_params(max_weight=10, max_risk=0.99)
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


@pytest.mark.parametrize("options", [{}, {"loss": "fnr", "pos_label": "spam"}], ids=str)
def test_a_class_the_model_never_saw_is_an_error(options):
    X, y = data(2)
    y[1500] = "eggs"
    model = wrapped(FrozenEstimator(LogisticRegression().fit(X[:1000], y[:1000])), **options)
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
        (2, {"calibration_size": 10}, r"22 examples\n.*raise calibration_size"),
        (2, {"loss": "fnr", "pos_label": "eggs"}, "pos_label='eggs'"),
        (2, {"loss": "fnr", "per_class": True}, "miscoverage', without pos_label"),
        (2, {"loss": "fnr", "family": "top-k"}, "Leave family out"),
        (2, {"loss": ["miscoverage", "fdr"], "max_risk": [0.3, 0.3]}, "use 'fnr' in its place"),
        (2, {"pos_label": "spam"}, "loss='fnr' for its recall"),
        (3, {"pos_label": "spam"}, "pos_label is for.*per_class=True"),
        (3, {"estimator": RidgeClassifier(), "family": "aps"}, "CalibratedClassifierCV"),
        (3, {"estimator": RidgeClassifier(), "response_method": "predict_proba"}, "leave resp"),
    ],
)
def test_bad_settings_are_explained(classes, options, message):
    with pytest.raises(ValueError, match=message):
        wrapped(**options).fit(*data(classes))


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {"loss": ["fnr", "fdr"], "max_risk": [0.3, 0.3], "pos_label": "spam"}),
        (2, {"per_class": True}),
        (3, {"estimator": CalibratedClassifierCV(RidgeClassifier()), "family": "aps"}),
    ],
)
def test_the_calls_that_errors_suggest_work(classes, options):
    X, y = data(classes)
    assert wrapped(**options).fit(X, y).predict_set(X).shape == (len(X), classes)


@pytest.mark.parametrize("loss", ["fnr", "fpr"])
@pytest.mark.parametrize("names", [("fraud", "legit"), (1, 2), ("0", "1")], ids=str)
def test_a_positive_class_that_is_not_evident_must_be_named(loss, names):
    X, y = data(2)
    y = np.where(y == "spam", *names)
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    # This estimator cannot be trained, which shows that the error comes first.
    for estimator in (frozen, LogisticRegression(C=-1)):
        with pytest.raises(
            rb.InputError, match=f"pos_label={names[0]!r} or pos_label={names[1]!r}"
        ):
            wrapped(estimator, loss=loss).fit(X, y)


def test_a_lone_fdr_takes_the_second_class_unless_it_is_the_common_one():
    X, y = data(2)
    named = wrapped(loss="fdr", pos_label="spam").fit(X, y)
    assert wrapped(loss="fdr").fit(X, y).certificate_ == named.certificate_
    with pytest.raises(rb.InputError, match="pos_label='ham' or"):
        wrapped(loss=["fdr", "fnr"], max_risk=[0.3, 0.3]).fit(X, y)
    with pytest.raises(rb.InputError, match="pos_label='fraud' or"):
        wrapped(loss="fdr").fit(X, np.where(X[:, 0] > np.quantile(X[:, 0], 0.9), "fraud", "legit"))


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (-1, 1), (False, True), (0.0, 1.0)], ids=str)
def test_an_evident_positive_class_needs_no_name(no, yes):
    X, y = data(2)
    named = wrapped(loss="fnr", pos_label="spam").fit(X, y)
    model = wrapped(loss="fnr").fit(X, np.where(y == "spam", yes, no))
    assert (model.predict(X) == np.where(named.predict(X) == "spam", yes, no)).all()


ENCLOSURES = {
    "alone": lambda svc: svc,
    "pipeline": lambda svc: make_pipeline(StandardScaler(), svc),
    "search": lambda svc: GridSearchCV(make_pipeline(SVC()), {"svc": [svc]}, cv=2),
    "stack": lambda svc: StackingClassifier([("ridge", RidgeClassifier())], svc, cv=2),
}


@pytest.mark.parametrize("enclose", ENCLOSURES.values(), ids=ENCLOSURES)
@pytest.mark.parametrize("classes", [3, 4])
def test_pairwise_scores_are_never_read_as_classes(enclose, classes):
    X, y = make_classification(400, n_informative=6, n_classes=classes, random_state=0)
    pairwise = enclose(SVC(decision_function_shape="ovo"))
    for estimator in (pairwise, FrozenEstimator(clone(pairwise).fit(X, y))):
        with pytest.raises(rb.InputError, match="decision_function_shape='ovr'"):
            wrapped(estimator).fit(X, y)
    model = wrapped(enclose(SVC(decision_function_shape="ovr"))).fit(X, y)
    assert np.mean(model.outputs(X).argmax(axis=1) == model.predict(X)) > 0.9


@pytest.mark.parametrize(
    ("classes", "enclose"),
    [
        (2, ENCLOSURES["alone"]),
        (3, OneVsRestClassifier),
        (3, lambda svc: StackingClassifier([("svc", svc)], RidgeClassifier(), cv=2)),
    ],
)
def test_a_one_vs_one_svc_works_where_the_scores_are_those_of_classes(classes, enclose):
    X, y = data(classes, 400)
    model = wrapped(enclose(SVC(decision_function_shape="ovo"))).fit(X, y)
    assert (model.classes_[model.outputs(X).argmax(axis=1)] == model.predict(X)).all()


def test_a_stack_has_its_probabilities_only_once_fitted():
    X, y = data(3)
    model = wrapped(StackingClassifier([("ridge", RidgeClassifier())], cv=2)).fit(X, y)
    assert (model.outputs(X) == model.estimator_.predict_proba(X)).all()


def test_a_multilabel_stack_scores_the_presence_of_each_label():
    X, y = make_multilabel_classification(600, 8, n_classes=3, random_state=0)
    neighbours = KNeighborsClassifier(15)
    stack = StackingClassifier([("neighbours", neighbours)], neighbours, cv=2)
    model = wrapped(make_pipeline(StandardScaler(), stack), loss="fnr").fit(X, y)
    assert ((model.outputs(X) > 0.5) == model.estimator_.predict(X)).all()


@pytest.mark.parametrize("labels", [2, 4])
@pytest.mark.parametrize("enclose", [MultiOutputClassifier, OneVsRestClassifier])
def test_ranking_scorers_work_on_multilabel_data(enclose, labels):
    X, y = make_multilabel_classification(600, 8, n_classes=labels, random_state=0)
    model = wrapped(enclose(LogisticRegression(max_iter=1000)), loss="fnr").fit(X, y)
    expected = roc_auc_score(y, model.outputs(X))
    assert get_scorer("roc_auc")(model, X, y) == pytest.approx(expected)
    assert cross_val_score(model, X, y, scoring="average_precision", cv=2).min() > 0.6


class ByPosition(ClassifierMixin, BaseEstimator):
    """Like many models from outside scikit-learn, it pays no heed to column names."""

    def fit(self, X, y):
        self.model_ = LogisticRegression().fit(np.asarray(X), y)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(np.asarray(X))

    def predict_proba(self, X):
        return self.model_.predict_proba(np.asarray(X))


@pytest.mark.parametrize(
    ("estimator", "make_frame", "names"),
    [
        (LogisticRegression(), pd.DataFrame, "abcdefgh"),
        (LogisticRegression(), pd.DataFrame, range(8)),
        (ByPosition(), pd.DataFrame, "abcdefgh"),
        (ByPosition(), pl.DataFrame, "abcdefgh"),
        (ByPosition(), pa.table, "abcdefgh"),
    ],
)
def test_features_are_matched_by_name(estimator, make_frame, names):
    X, y = data(3)
    columns = list(zip(names, X.T, strict=True))
    frame, reordered = make_frame(dict(columns)), make_frame(dict(reversed(columns)))
    model = wrapped(estimator).fit(frame, y)
    for method in (model.predict_set, model.predict, model.predict_proba):
        assert (method(reordered) == method(frame)).all()
    assert model.evaluate(reordered, y).risk == model.evaluate(frame, y).risk


def test_a_frozen_estimator_is_calibrated_on_the_columns_that_it_was_trained_on():
    X, y = data(3)
    frame = pd.DataFrame(X, columns=[*"abcdefgh"])
    model = wrapped(FrozenEstimator(LogisticRegression().fit(frame, y)))
    expected = clone(model).fit(frame, y).certificate_
    assert model.fit(frame.iloc[:, ::-1], y).certificate_ == expected


def test_features_that_cannot_be_matched_are_an_error():
    X, y = data(3)
    frame = pd.DataFrame(X, columns=[*"abcdefgh"])
    model = wrapped(ByPosition()).fit(frame, y)
    with pytest.raises(rb.InputError, match="X lacks the column 'c'"):
        model.predict_set(frame.rename(columns={"c": "z"}))
    with pytest.raises(rb.InputError, match="a name repeats"):
        model.predict_set(pd.concat([frame, -frame[["a"]]], axis=1))
    assert (model.predict_set(pd.DataFrame(X)) == model.predict_set(frame)).all()


def test_a_column_that_the_estimator_drops_may_be_absent():
    X, y = data(3)
    frame = pd.DataFrame(X, columns=[*"abcdefgh"])
    columns = make_column_transformer((StandardScaler(), [*"abcd"]))
    model = wrapped(make_pipeline(columns, LogisticRegression())).fit(frame, y)
    assert (model.predict_set(frame[[*"dcba"]]) == model.predict_set(frame)).all()


def test_label_columns_are_matched_by_name():
    X, y = make_multilabel_classification(600, 8, n_classes=3, random_state=0)
    tags = pd.DataFrame(y, columns=[*"abc"])
    model = wrapped(KNeighborsClassifier(25), loss="fnr", max_risk=0.3).fit(X, tags)
    assert model.evaluate(X, tags[[*"cab"]]).risk == model.evaluate(X, y).risk


@pytest.mark.parametrize("make_id", [int, "patient {}".format])
def test_the_same_ids_in_another_order_are_an_error(make_id):
    X, y = data(3)
    ids = [make_id(number) for number in np.random.default_rng(0).permutation(len(y))]
    frame, shuffled = pd.DataFrame(X, ids), pd.Series(y, ids).sample(frac=1, random_state=0)
    model = wrapped().fit(frame, shuffled.loc[frame.index])
    assert model.certificate_ == wrapped().fit(frame, y).certificate_
    for method in (model.fit, model.evaluate):
        with pytest.raises(rb.InputError, match=r"different orders.*y\.loc\[X\.index\]"):
            method(frame, shuffled)
    # A default index holds no ids, so those rows are paired by position.
    assert model.evaluate(frame, pd.Series(y)).risk == model.evaluate(frame, y).risk


@pytest.mark.parametrize(
    "wrap",
    [
        lambda fitted: wrapped(fitted, prefit=True),
        lambda fitted: wrapped(FrozenEstimator(fitted)),
        lambda fitted: wrapped(make_pipeline(FrozenEstimator(fitted))),
    ],
    ids=["prefit", "frozen", "frozen step"],
)
def test_training_the_original_again_leaves_the_sets_alone(wrap):
    X, y = data(3)
    original = LogisticRegression().fit(X[:1000], y[:1000])
    model = wrap(original).fit(X[1000:], y[1000:])
    before = model.predict_set(X)
    original.fit(-X, y)
    assert (model.predict_set(X) == before).all()


def test_a_model_that_cannot_be_copied_is_shared_with_a_warning():
    X, y = data(3)
    original = LogisticRegression().fit(X[:1000], y[:1000])
    original.lock = threading.Lock()
    with pytest.warns(UserWarning, match="cannot be copied"):
        assert wrapped(original, prefit=True).fit(X[1000:], y[1000:]).estimator_ is original
