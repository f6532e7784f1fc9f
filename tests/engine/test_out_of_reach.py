"""A score of −∞ marks an item that the model cannot return."""

import numpy as np
import pytest

import riskbound as rb
from helpers.samples import classes, masks

SCORES, MASK = masks((600, 8))
IS_LOST = np.random.default_rng(1).random(SCORES.shape) < 0.2
LOST = np.where(IS_LOST, -np.inf, SCORES)
BEST_RISK = ((MASK & IS_LOST).sum(axis=1) / np.maximum(MASK.sum(axis=1), 1))[MASK.any(axis=1)]
GROUPS = np.where(np.arange(600) < 3, "small", "large")
GRID = np.append(np.linspace(-2, 9, 45), np.inf)


class Everything(rb.Family):
    task = "multilabel"

    def predict(self, outputs, lam):
        return np.nan_to_num(outputs) >= -lam


class Bounded(rb.Family):
    task = "multilabel"

    def levels(self, outputs):
        return -np.tanh(outputs)


FAMILIES = ["threshold", rb.families.Threshold(nonempty=True), "top-k", Everything(), Bounded()]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("lambdas", [None, GRID])
def test_lost_items_enter_no_set(family, lambdas):
    arguments = {"loss": "fnr", "family": family, "lambdas": lambdas}
    with pytest.raises(rb.NotCertifiable, match=rf"mean loss of {BEST_RISK.mean():.4g}.*floor"):
        rb.calibrate(LOST, MASK, max_risk=0.1, **arguments)
    cert = rb.calibrate(LOST, MASK, max_risk=0.25, **arguments)
    assert not cert.predict(LOST)[IS_LOST].any()
    assert not cert.predict(np.full(8, -np.inf)).any()
    assert cert.evaluate(LOST, MASK).risk == pytest.approx(cert.empirical_risk)


def test_a_lost_true_class_counts_as_missed_under_top_k():
    scores, labels = classes((500, 4))
    scores[np.arange(100), labels[:100]] = -np.inf
    with pytest.raises(rb.NotCertifiable, match=r"mean loss of 0\.2 "):
        rb.calibrate(scores, labels, loss="miscoverage", family="top-k", max_risk=0.1)


def test_best_class_cannot_give_the_full_set():
    with pytest.raises(rb.NotCertifiable, match="lowest risk that can be certified"):
        rb.calibrate(*classes((500, 4)), loss="miscoverage", family="best-class", max_risk=0.01)


@pytest.mark.parametrize("family", ["threshold", Everything()])
def test_a_loss_no_longer_reaches_zero(family):
    # Only the large group has lost items, but the small one's next example could have some too.
    scores = np.where((GROUPS == "small")[:, None], SCORES, LOST)
    plugins = {"loss": "fnr", "family": family, "lambdas": GRID}
    stream = rb.Calibrator(**plugins).update(scores, MASK, GROUPS)
    with pytest.raises(rb.NotCertifiable, match=r"'small'.*finite floor"):
        rb.calibrate(scores, MASK, max_risk=0.3, groups=GROUPS, **plugins)
    with pytest.raises(rb.NotCertifiable, match=r"'small'.*finite floor"):
        stream.calibrate(max_risk=0.3)
    with pytest.raises(rb.InputError, match=r"conformal.*finite floor"):
        rb.calibrate(scores, MASK, max_risk=0.3, bound="conformal", **plugins)


def test_a_small_groups_full_set_leaves_out_what_cannot_be_returned():
    scores = np.where(MASK, SCORES, LOST)
    cert = rb.calibrate(scores, MASK, loss="fnr", max_risk=0.3, groups=GROUPS)
    np.testing.assert_array_equal(cert.predict(scores, "small"), scores > -np.inf)


def test_groups_that_are_ids_are_refused():
    with pytest.raises(rb.NotCertifiable, match=r"no group can be certified.*units="):
        rb.calibrate(SCORES, MASK, loss="fnr", max_risk=0.1, groups=np.arange(600) // 5)
