"""Each match in docs/guides/from-mapie.md, and the main differences, checked against MAPIE."""

import numpy as np
import pytest
from mapie.classification import SplitConformalClassifier
from mapie.regression import ConformalizedQuantileRegressor, SplitConformalRegressor
from mapie.risk_control import (
    BinaryClassificationController,
    BinaryRisk,
    MultiClassificationLTTController,
    MultiLabelClassificationController,
    SemanticSegmentationController,
    control_fwer,
)
from mapie.risk_control.risks import build_precision_ovr
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor

import riskbound as rb
from riskbound.sklearn import RiskControlledClassifier

pytestmark = pytest.mark.slow

THRESHOLDS = np.arange(1, 20) / 20
JUST_ABOVE_THRESHOLDS = np.nextafter(THRESHOLDS, np.inf)
DELTA = 0.05
CONFORMAL = {"loss": "miscoverage", "max_risk": 0.1, "bound": "conformal"}


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def scores_and_labels(rng, *shape):
    """Scores that fall on the thresholds, so that `>` and `>=` give different sets."""
    scores = np.round(rng.beta(0.5, 0.5, shape) * 20) / 20
    return scores, rng.random(shape) < scores


def both_columns(scores):
    return np.column_stack([1 - scores, scores])


def binary_controller(scores, labels, risk, level, **options):
    options = {"list_predict_params": THRESHOLDS, "confidence_level": 1 - DELTA, **options}
    controller = BinaryClassificationController(both_columns, risk, level, **options)
    return controller.calibrate(scores, labels)


def precision_losses(scores, labels, thresholds):
    selected = scores[:, None] >= thresholds
    return np.ma.array(selected & ~labels[:, None], mask=~selected)


@pytest.mark.parametrize(
    ("risk", "level", "fwer_method", "loss"),
    [
        ("precision", 0.9, "bonferroni_holm", "fdr"),
        ("recall", 0.9, "fixed_sequence", "fnr"),
        ("fpr", 0.1, "fixed_sequence", "fpr"),
    ],
)
def test_binary_risks(rng, risk, level, fwer_method, loss):
    scores, labels = scores_and_labels(rng, 3000)
    theirs = binary_controller(scores, labels, risk, level, fwer_method=fwer_method)
    ours = rb.calibrate(scores, labels, loss=loss, max_risk=0.1, delta=DELTA, lambdas=-THRESHOLDS)
    assert -ours.lam == theirs.best_predict_param
    assert (ours.predict(scores) == theirs.predict(scores)).all()


@pytest.mark.parametrize(("risk", "level", "loss"), [("recall", 0.9, "fnr"), ("fpr", 0.1, "fpr")])
def test_a_monotone_risk_gets_closer_to_its_target_than_by_mapies_default(rng, risk, level, loss):
    scores = rng.random(1000)
    labels = rng.random(1000) < scores
    theirs = binary_controller(
        scores, labels, risk, level, list_predict_params=np.arange(100) / 100
    )
    ours = rb.calibrate(scores, labels, loss=loss, max_risk=0.1, delta=DELTA)
    counted = labels if loss == "fnr" else ~labels
    their_risk = np.mean((theirs.predict(scores) != labels)[counted])
    assert their_risk < ours.evaluate(scores, labels).risk < 0.1


def test_several_risks(rng):
    scores, labels = scores_and_labels(rng, 3000)
    theirs = binary_controller(scores, labels, ["precision", "recall"], [0.7, 0.7])
    target = {"max_risk": [0.3, 0.3], "delta": DELTA, "lambdas": -THRESHOLDS}
    lowest = -rb.calibrate(scores, labels, loss=["fdr", "fnr"], **target).lam
    highest = -rb.calibrate(scores, labels, loss=["fnr", "fdr"], **target).lam
    assert (lowest, highest) == (min(theirs.valid_predict_params), max(theirs.valid_predict_params))
    assert theirs.best_predict_param == highest


def test_a_target_out_of_reach(rng):
    scores, labels = scores_and_labels(rng, 100)
    with pytest.warns(UserWarning, match="No predict parameters"):
        binary_controller(scores, labels, "precision", 0.999)
    with pytest.raises(rb.NotCertifiable):
        rb.calibrate(scores, labels, loss="fdr", max_risk=0.001, delta=DELTA, lambdas=-THRESHOLDS)


@pytest.mark.parametrize(
    ("fwer_method", "method"),
    [
        ("bonferroni_holm", "holm"),
        ("bonferroni", "bonferroni"),
        ("fixed_sequence", "fixed-sequence"),
    ],
)
def test_multiple_testing_methods(rng, fwer_method, method):
    scores, labels = scores_and_labels(rng, 3000)
    theirs = binary_controller(scores, labels, "precision", 0.85, fwer_method=fwer_method)
    safest_first = THRESHOLDS[::-1]
    losses = precision_losses(scores, labels, safest_first)
    ours = rb.learn_then_test(losses, safest_first, max_risk=0.15, delta=DELTA, method=method)
    assert (
        ours.safe.tolist() == safest_first[control_fwer(ours.p_values, DELTA, fwer_method)].tolist()
    )
    # MAPIE's rounding, which is tested below, can cost it the boldest candidate.
    assert sorted(theirs.valid_predict_params) in (sorted(ours.safe), sorted(ours.safe)[1:])


def test_the_choice_among_safe_candidates(rng):
    scores, labels = scores_and_labels(rng, 3000)
    theirs = binary_controller(
        scores, labels, "precision", 0.75, best_predict_param_choice="accuracy"
    )
    wrong = (scores[:, None] >= THRESHOLDS) != labels[:, None]
    losses = precision_losses(scores, labels, THRESHOLDS)
    ours = rb.learn_then_test(losses, THRESHOLDS, max_risk=0.25, delta=DELTA, objective=wrong)
    assert ours.best == theirs.best_predict_param


def test_a_custom_risk_with_parameters_of_two_dimensions(rng):
    def says_yes(scores, first, second):
        return (scores[:, 0] >= first) & (scores[:, 1] >= second)

    scores, flags = scores_and_labels(rng, 3000, 2)
    labels = flags.all(axis=1)
    pairs = [(first, second) for first in THRESHOLDS[::4] for second in THRESHOLDS[::4]]
    false_omission = BinaryRisk(
        risk_occurrence=lambda truth, predicted: truth == 1,
        risk_condition=lambda truth, predicted: predicted == 0,
        higher_is_better=False,
    )
    theirs = BinaryClassificationController(
        says_yes, false_omission, 0.1, 1 - DELTA, "precision", np.array(pairs)
    ).calibrate(scores, labels)
    yes = np.column_stack([says_yes(scores, *pair) for pair in pairs])
    losses = np.ma.array(labels[:, None] & ~yes, mask=yes)
    ours = rb.learn_then_test(losses, pairs, max_risk=0.1, delta=DELTA)
    assert ours.safe == [tuple(pair) for pair in theirs.valid_predict_params]


def test_a_risk_for_each_class(rng):
    scores = rng.dirichlet([0.2] * 3, size=3000)
    labels = rng.multinomial(1, scores).argmax(axis=1)
    risks = build_precision_ovr([0, 1, 2])
    theirs = MultiClassificationLTTController(
        np.asarray, risks, [0.85] * 3, 1 - DELTA, list_predict_params=THRESHOLDS
    ).calibrate(scores, labels)
    best_only = np.where(scores == scores.max(axis=1, keepdims=True), scores, 0)
    tables = [precision_losses(best_only[:, k], labels == k, THRESHOLDS) for k in range(3)]
    ours = rb.learn_then_test(np.ma.stack(tables, axis=2), THRESHOLDS, max_risk=0.15, delta=DELTA)
    assert ours.safe.tolist() == theirs.valid_predict_params.tolist()


def test_mapies_rounding_can_count_one_error_too_many():
    # MAPIE takes the ceiling of 100 × (1 − 0.97), which is a little over 3 in floating point.
    scores, labels = np.full(101, 0.9), np.arange(101) >= 4
    scores[0] = 0.1
    thresholds = np.array([0.5])
    with pytest.warns(UserWarning, match="No predict parameters"):
        binary_controller(scores, labels, "precision", 0.92, list_predict_params=thresholds)
    losses = precision_losses(scores, labels, thresholds)
    assert rb.learn_then_test(losses, thresholds, max_risk=0.08, delta=DELTA).best == 0.5


def masks(rng, *shape):
    """MAPIE needs a true element in every example."""
    scores, labels = scores_and_labels(rng, *shape)
    has_true = labels.reshape(len(labels), -1).any(axis=1)
    return scores[has_true], labels[has_true]


def mask_controller(scores, **options):
    kind = (
        MultiLabelClassificationController if scores.ndim == 2 else SemanticSegmentationController
    )
    return kind(np.asarray, predict_params=THRESHOLDS, **options)


def assert_same_masks(ours, theirs, scores):
    assert -ours.lam == pytest.approx(theirs.best_predict_param[0])
    assert (ours.predict(scores) == theirs.predict(scores).reshape(scores.shape)).all()


MASK_SHAPES = pytest.mark.parametrize("shape", [(400, 4), (400, 1, 2, 3)], ids=["labels", "images"])


@MASK_SHAPES
@pytest.mark.parametrize("bound", ["conformal", "hoeffding", "bernstein"])
def test_recall_of_masks(rng, shape, bound):
    scores, labels = masks(rng, *shape)
    options = {}
    if bound != "conformal":
        options = {"method": "rcps", "rcps_bound": bound, "confidence_level": 1 - DELTA}
    theirs = mask_controller(scores, target_level=0.85, **options).calibrate(scores, labels)
    target = {"max_risk": 0.15, "delta": DELTA, "bound": bound}
    ours = rb.calibrate(scores, labels, loss="fnr", lambdas=-JUST_ABOVE_THRESHOLDS, **target)
    assert_same_masks(ours, theirs, scores)


@MASK_SHAPES
def test_precision_of_masks(rng, shape):
    scores, labels = masks(rng, *shape)
    options = {"risk": "precision", "target_level": 0.7, "confidence_level": 1 - DELTA}
    theirs = mask_controller(scores, **options).calibrate(scores, labels)
    loss = rb.losses.Fdr(empty="one")
    target = {"max_risk": 0.3, "delta": DELTA, "bound": "hoeffding-bentkus"}
    ours = rb.calibrate(scores, labels, loss=loss, lambdas=-JUST_ABOVE_THRESHOLDS, **target)
    assert_same_masks(ours, theirs, scores)
    their_risk = theirs.r_hat[JUST_ABOVE_THRESHOLDS.tolist().index(-ours.lam)]
    assert ours.evaluate(scores, labels).risk == pytest.approx(their_risk)


def test_a_bare_fdr_is_not_mapies_precision(rng):
    scores, labels = masks(rng, 400, 4)
    ours = rb.calibrate(scores, labels, loss="fdr", max_risk=0.1, lambdas=-JUST_ABOVE_THRESHOLDS)
    theirs = mask_controller(scores, risk="precision", confidence_level=0.9)
    with pytest.warns(UserWarning, match="No predict parameters|couldn't be controlled"):
        theirs.calibrate(scores, labels)
    empty_share = np.mean(~ours.predict(scores).any(axis=1))
    their_risk = theirs.r_hat[JUST_ABOVE_THRESHOLDS.tolist().index(-ours.lam)]
    assert their_risk == pytest.approx(ours.evaluate(scores, labels).risk + empty_share)


def test_batches(rng):
    scores, labels = masks(rng, 400, 4)
    theirs = mask_controller(scores, target_level=0.85)
    calibrator = rb.Calibrator(loss="fnr", lambdas=-JUST_ABOVE_THRESHOLDS)
    for rows in np.array_split(np.arange(len(scores)), 3):
        theirs.compute_risks(scores[rows], labels[rows])
        calibrator.update(scores[rows], labels[rows])
    ours = calibrator.calibrate(max_risk=0.15, bound="conformal")
    assert_same_masks(ours, theirs.compute_best_predict_param(), scores)


def test_mapie_refuses_an_example_with_no_true_label_and_fnr_leaves_it_out(rng):
    scores, labels = scores_and_labels(rng, 400, 4)
    with pytest.raises(ValueError, match="at least one label"):
        mask_controller(scores).calibrate(scores, labels)
    assert rb.calibrate(scores, labels, loss="fnr", max_risk=0.1).n == labels.any(axis=1).sum()


def class_sets(rng, conformity_score, family):
    """riskbound's sets and MAPIE's, on new rows."""
    X, y = make_classification(3000, n_informative=8, n_classes=6, random_state=rng.integers(100))
    model = LogisticRegression().fit(X[:1000], y[:1000])
    theirs = SplitConformalClassifier(model, 0.9, conformity_score, random_state=0)
    _, their_sets = theirs.conformalize(X[1000:2000], y[1000:2000]).predict_set(X[2000:])
    ours = RiskControlledClassifier(FrozenEstimator(model), family=family, **CONFORMAL)
    return ours.fit(X[1000:2000], y[1000:2000]).predict_set(X[2000:]), their_sets[:, :, 0]


@pytest.mark.parametrize(("conformity_score", "family"), [("lac", "threshold"), ("top_k", "top-k")])
def test_conformal_sets(rng, conformity_score, family):
    ours, theirs = class_sets(rng, conformity_score, family)
    assert (ours == theirs).all()


def test_adaptive_sets_lie_within_mapies(rng):
    ours, theirs = class_sets(rng, "aps", "aps")
    assert (ours <= theirs).all()
    assert ours.sum() < theirs.sum()


def skewed_regression(rng):
    X = rng.random((700, 1))
    return X, 3 * X[:, 0] + rng.exponential(size=700)


def test_conformal_intervals(rng):
    X, y = skewed_regression(rng)
    model = LinearRegression().fit(X[:200], y[:200])
    theirs = SplitConformalRegressor(model, 0.9).conformalize(X[200:], y[200:])
    ours = rb.calibrate(model.predict(X[200:]), y[200:], family="interval", **CONFORMAL)
    assert ours.predict(model.predict(X)) == pytest.approx(theirs.predict_interval(X)[1][:, :, 0])


def test_quantile_intervals_match_only_the_symmetric_correction(rng):
    X, y = skewed_regression(rng)
    unfitted = [QuantileRegressor(quantile=level, alpha=0) for level in (0.05, 0.95, 0.5)]
    models = [model.fit(X[:200], y[:200]) for model in unfitted]
    theirs = ConformalizedQuantileRegressor(models, 0.9, prefit=True).conformalize(X[200:], y[200:])
    quantiles = np.column_stack([model.predict(X) for model in models[:2]])
    ours = rb.calibrate(quantiles[200:], y[200:], family="interval", **CONFORMAL).predict(quantiles)
    _, symmetric = theirs.predict_interval(X, symmetric_correction=True)
    _, by_default = theirs.predict_interval(X)
    assert ours == pytest.approx(symmetric[:, :, 0])
    assert ours != pytest.approx(by_default[:, :, 0], abs=0.001)
