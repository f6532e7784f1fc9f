"""A third party's shortcuts are held to its `predict` and its `__call__` on the real rows."""

import numpy as np
import pytest

import riskbound as rb
from helpers import oracle
from helpers.samples import classes, masks

SCORES, MASK = masks((400, 30))


class Misses(rb.Loss):
    task = "multilabel"

    def __call__(self, labels, sets):
        return (labels & ~sets).sum(axis=1) / np.maximum(labels.sum(axis=1), 1)


class WeightsTooSmall(Misses):
    def weights(self, labels):
        return labels / labels.shape[1]


class WrongOnLargeObjects(Misses):
    def weights(self, labels):
        counts = np.maximum(labels.sum(axis=1, keepdims=True), 1)
        return labels / np.where(counts == MASK.sum(axis=1).max(), 1000, counts)


class StepsAtTheBest(Misses):
    def steps(self, labels, levels):
        return rb.Steps(levels.min(axis=1), 1.0)


class NotARate(rb.Loss):
    task = rate_on = ("multilabel",)

    def __call__(self, labels, sets):
        return (labels & ~sets).any(axis=1)


class RisesButSaysItFalls(rb.Loss):
    task = "multilabel"

    def __call__(self, labels, sets):
        return (~labels & sets).mean(axis=1)

    def weights(self, labels):
        return ~labels / labels.shape[1]


class PredictsLess(rb.Family):
    task = "multilabel"

    def levels(self, outputs):
        return -outputs

    def predict(self, outputs, lam):
        return outputs >= 0.1 - lam


FAULTY = [
    {"loss": WeightsTooSmall()},
    {"loss": StepsAtTheBest()},
    {"loss": NotARate()},
    {"loss": RisesButSaysItFalls()},
    {"loss": "fnr", "family": PredictsLess()},
]


@pytest.mark.parametrize("plugins", FAULTY)
@pytest.mark.parametrize("groups", [None, np.arange(400) % 2])
def test_a_shortcut_that_disagrees_is_refused(plugins, groups):
    with pytest.raises(rb.PluginError, match=r"example \d+: .*the shortcuts give"):
        rb.calibrate(SCORES, MASK, max_risk=0.1, groups=groups, **plugins)
    with pytest.raises(rb.PluginError, match="the shortcuts give"):
        rb.Calibrator(**plugins).update(SCORES, MASK, groups)


def test_a_slip_on_the_largest_object_alone_is_found():
    largest = MASK.sum(axis=1).argmax()
    scores = SCORES.copy()
    scores[largest] /= 10
    with pytest.raises(rb.PluginError, match=f"example {largest}: "):
        rb.calibrate(scores, MASK, loss=WrongOnLargeObjects(), max_risk=0.1)
    with pytest.raises(rb.PluginError, match=f"example {largest}: "):
        rb.Calibrator(loss=WrongOnLargeObjects()).update(scores, MASK)


class RoundsDifferently(rb.Family):
    task = "multilabel"

    def levels(self, outputs):
        return 1 - outputs / 3

    def predict(self, outputs, lam):
        return outputs >= 3 * (1 - lam)


@pytest.mark.parametrize("seed", range(8))
def test_rounding_in_predict_is_no_fault_and_drops_no_tie(seed):
    scores, mask = masks((400, 30), seed=seed)
    scores, plugins = scores.round(1), {"loss": "fnr", "family": RoundsDifferently()}
    cert = rb.calibrate(scores, mask, max_risk=0.1 + seed / 20, **plugins)
    assert cert.evaluate(scores, mask).risk == pytest.approx(cert.empirical_risk)


class RateOfTheLarge(Misses):
    rate_on = ("multilabel",)

    def applies(self, labels):
        return labels.sum(axis=1) > 9


@pytest.mark.slow
def test_a_rate_counts_only_where_it_applies():
    large = MASK.sum(axis=1) > 9
    cert = rb.calibrate(SCORES, MASK, loss=RateOfTheLarge(), max_risk=0.2)
    assert cert.n == large.sum()
    assert cert.lam == oracle.threshold("fnr", SCORES[large], MASK[large], 0.2)


class FalseClasses(rb.Loss):
    task = rate_on = ("multiclass",)
    direction = "rises"

    def __call__(self, labels, sets):
        return (sets.sum(axis=1) - sets[np.arange(len(labels)), labels]) / (sets.shape[1] - 1)


@pytest.mark.slow
def test_a_rising_rate_on_classes():
    scores, labels = classes((300, 5))
    cert = rb.calibrate(scores, labels, loss=FalseClasses(), max_risk=0.2)
    assert cert.lam == oracle.threshold("fpr", scores, labels[:, None] == np.arange(5), 0.2)


def false_share(labels, sets):
    return (~labels & sets).mean(axis=1)


def dice(labels, sets):
    return 1 - 2 * (labels & sets).sum(axis=1) / np.maximum(
        labels.sum(axis=1) + sets.sum(axis=1), 1
    )


@pytest.mark.parametrize(("loss", "direction"), [(false_share, "'rises'"), (dice, "'neither'")])
@pytest.mark.parametrize("lambdas", [None, np.linspace(-1.5, 0, 16)])
def test_the_wrong_direction_is_named(loss, direction, lambdas):
    with pytest.raises((rb.PluginError, rb.NotCertifiable), match=direction):
        rb.calibrate(SCORES, MASK, loss=loss, max_risk=0.3, lambdas=lambdas)


class HasAFloor(PredictsLess):
    def levels(self, outputs):
        return -outputs

    def predict(self, outputs, lam):
        return outputs >= max(-lam, 0.2)


def test_a_stream_finds_a_slip_that_is_far_in_the_tail():
    with pytest.raises(rb.PluginError, match="the shortcuts give"):
        rb.Calibrator(loss="fnr", family=HasAFloor()).update(SCORES, MASK)


class Strict(PredictsLess):
    def levels(self, outputs):
        return -outputs

    def predict(self, outputs, lam):
        return outputs > -lam


def test_the_margin_is_on_the_scale_of_the_outputs():
    tiny = SCORES * np.float32(1e-7)
    cert = rb.calibrate(tiny, MASK, loss="fnr", family=Strict(), max_risk=0.1)
    plain = rb.calibrate(tiny, MASK, loss="fnr", max_risk=0.1)
    np.testing.assert_array_equal(cert.predict(tiny), plain.predict(tiny))
