"""The sweep from the empty set, against testing every level in turn."""

import dask.array as da
import numpy as np
import pytest

import riskbound as rb
from helpers import oracle
from helpers.samples import flags, lists
from riskbound.engine.profiles import sweep

pytestmark = pytest.mark.slow

SCORES, MASK = flags((90, 5))
SCORES = SCORES.round(2)
UNITS = np.random.default_rng(1).integers(45, size=90)
WEIGHTS = np.random.default_rng(2).uniform(0.5, 1, 90)


def false_share(labels, sets):
    return oracle.false_shares(labels, sets)


PLUGIN = rb.Loss.from_function(false_share, direction="neither", zero_when_empty=True)


def last_passing(scores, losses_of, max_risk, **target):
    """λ̂ of the rule `score ≥ −λ`, given the losses of any sets."""
    levels = np.unique(-scores[scores > -np.inf].astype(np.float64))
    return oracle.sweep(levels, lambda lam: losses_of(oracle.kept(scores, lam)), max_risk, **target)


def streamed(scores, labels, loss, target, weighting=None, **columns):
    stream = rb.Calibrator(loss=loss, **weighting or {})
    for part in np.array_split(np.arange(len(scores)), 7):
        stream.update(scores[part], labels[part], **{k: v[part] for k, v in columns.items()})
    return stream.calibrate(**target)


@pytest.mark.parametrize("bound", ["gaffke", "hoeffding-bentkus", "hoeffding", "bernstein", "clt"])
@pytest.mark.parametrize("loss", ["fdr", PLUGIN], ids=["built in", "by calls"])
def test_each_bound(bound, loss):
    expected = last_passing(SCORES, lambda sets: false_share(MASK, sets), 0.35, bound=bound)
    cert = rb.calibrate(SCORES, MASK, loss=loss, max_risk=0.35, bound=bound)
    assert (cert.lam, cert.n, cert.seed) == (expected, 90, None)
    assert cert.empirical_risk == pytest.approx(false_share(MASK, cert.predict(SCORES)).mean())
    assert streamed(SCORES, MASK, loss, {"max_risk": 0.35, "bound": bound}).lam == expected


def test_it_stops_at_the_first_failure_though_later_levels_would_pass():
    scores, mask = np.tile([0.9, 0.8, *[0.5] * 8], (100, 1)), np.ones((100, 10), bool)
    mask[:, 1] = False
    assert rb.calibrate(scores, mask, loss="fdr", max_risk=0.2).lam == -0.9
    assert oracle.passes("gaffke", false_share(mask, scores > 0), 0.2, 0.1)


def test_if_the_first_level_fails_the_sets_are_empty():
    scores, mask = np.full((50, 2), 0.5), np.zeros((50, 2), bool)
    cert = rb.calibrate(scores, mask, loss="fdr", max_risk=0.2)
    assert not cert.predict(scores).any()
    assert "keeps nothing" in str(cert)
    with pytest.raises(rb.NotCertifiable, match="mean loss of 1 "):
        rb.calibrate(scores, mask, loss="fdr", max_risk=0.2, family=rb.families.Threshold(True))
    with pytest.raises(rb.NotCertifiable, match="needs at least 22"):
        rb.calibrate(scores[:21], mask[:21], loss="fdr", max_risk=0.1)


def mean_by_unit(losses, weights):
    present = np.unique(UNITS)
    totals = np.bincount(UNITS, weights)[present]
    return np.bincount(UNITS, losses * weights)[present] / totals, totals


@pytest.mark.parametrize("has_units", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("level", [None, 0.3])
def test_units_tails_and_weights(has_units, is_weighted, level):
    weights, limit = WEIGHTS if is_weighted else np.ones(90), 6 if has_units else 1

    def losses_of(sets):
        losses, totals = false_share(MASK, sets), weights
        if has_units:
            losses, totals = mean_by_unit(losses, weights)
        losses = losses if level is None else 1.0 * (losses > level + 1e-9)
        return 0.45 + totals / limit * (losses - 0.45) if is_weighted else losses

    loss = "fdr" if level is None else rb.losses.Exceeds("fdr", level)
    columns = {"units": UNITS} if has_units else {}
    columns |= {"sample_weight": WEIGHTS} if is_weighted else {}
    weighting = {"max_weight": limit} if is_weighted else {}
    cert = rb.calibrate(SCORES, MASK, loss=loss, max_risk=0.45, **columns, **weighting)
    assert cert.lam == last_passing(SCORES, losses_of, 0.45)
    assert cert.empirical_risk == pytest.approx(cert.evaluate(SCORES, MASK, **columns).risk)
    stream = streamed(SCORES, MASK, loss, {"max_risk": 0.45}, weighting, **columns)
    assert (stream.lam, stream.n) == (cert.lam, cert.n)
    assert stream.empirical_risk == pytest.approx(cert.empirical_risk)


def test_groups_and_a_rising_risk_beside_it():
    groups = np.arange(90) % 2
    cert = rb.calibrate(SCORES, MASK, loss="fdr", max_risk=0.35, groups=groups)
    for group in 0, 1:
        scores, mask = SCORES[groups == group], MASK[groups == group]
        expected = last_passing(scores, lambda s, m=mask: false_share(m, s), 0.35, delta=0.05)
        assert cert.lams[group] == expected
    assert streamed(SCORES, MASK, "fdr", {"max_risk": 0.35}, groups=groups).lams == cert.lams

    alone = last_passing(SCORES, lambda sets: false_share(MASK, sets), 0.35)
    for limit in 0.15, 0.9:
        both = rb.calibrate(SCORES, MASK, loss=["fdr", "fpr"], max_risk=[0.35, limit])
        assert both.lam == min(alone, oracle.threshold("fpr", SCORES, MASK, limit))


@pytest.mark.parametrize("loss", [rb.losses.Fdr("zero"), PLUGIN], ids=["built in", "by calls"])
def test_lists_with_ignored_and_unreturnable_items(loss):
    scores, masks = lists()
    labels = [np.where(np.arange(len(mask)) == 2, 7, mask) for mask in masks]
    scores = [np.where(np.arange(len(row)) == 4, -np.inf, row) for row in scores]
    padded, truth = np.full((len(scores), 7), -np.inf), np.zeros((len(scores), 7), bool)
    for row, mask in enumerate(masks):
        padded[row, : len(mask)], truth[row, : len(mask)] = scores[row], mask
    padded[:, 2] = -np.inf
    cert = rb.calibrate(scores, labels, loss=loss, max_risk=0.25, ignore=7)
    expected = last_passing(padded, lambda sets: false_share(truth, sets), 0.25)
    assert np.array_equal(oracle.kept(padded, cert.lam), oracle.kept(padded, expected))


@pytest.mark.parametrize("form", ["array", "dask", "sorted", "units"])
def test_cutting_the_levels_into_spans_changes_nothing(monkeypatch, form):
    scores, mask = flags((400, 6, 5))
    columns = {"units": np.arange(400) // 2} if form == "units" else {}
    whole = rb.calibrate(scores, mask, loss="fdr", max_risk=0.3, **columns)
    monkeypatch.setattr(sweep, "MOST_POINTS", 900)
    monkeypatch.setattr(sweep, "_SAMPLED_ELEMENTS", 1000)
    if form == "sorted":
        order = np.argsort(mask.sum(axis=(1, 2)))
        scores, mask = scores[order], mask[order]
    scores = da.from_array(scores, (70, 6, 5)) if form == "dask" else scores
    cut = rb.calibrate(scores, mask, loss="fdr", max_risk=0.3, **columns)
    assert (cut.lam, cut.upper_bound) == (whole.lam, pytest.approx(whole.upper_bound))


def cascade(count, seed=0, graded=False):
    rng = np.random.default_rng(seed)
    confidence = rng.random(count).round(2)
    chances = np.stack([0.3 + 0.7 * confidence, np.full(count, 0.85)], axis=1)
    if graded:
        return confidence, rng.beta(4 * chances, 4.1 - 4 * chances)
    return confidence, rng.random((count, 2)) < chances


@pytest.mark.parametrize("graded", [False, True])
def test_a_cascade(graded, tmp_path):
    confidence, qualities = cascade(150, graded=graded)
    drops = qualities[:, 1] * 1.0 - qualities[:, 0]
    expected = last_passing(confidence, lambda sets: (sets * drops + 1) / 2, (0.1 + 1) / 2)
    cert = rb.calibrate(confidence, qualities, loss="quality-drop", max_risk=0.1)
    assert cert.lam == expected
    assert cert.empirical_risk == pytest.approx(np.mean(drops * cert.predict(confidence)))
    assert streamed(confidence, qualities, "quality-drop", {"max_risk": 0.1}).lam == expected
    cert.save(tmp_path / "cascade.json")
    monitor = rb.Monitor(rb.load(tmp_path / "cascade.json"))
    assert not monitor.update(*cascade(2000, seed=1, graded=graded)).alarm
    assert monitor.update(np.ones(200), np.tile([0, 1], (200, 1))).alarm


def test_a_cascade_that_must_beat_the_costly_model_is_not_swept():
    cert = rb.calibrate(*cascade(40_000), loss="quality-drop", max_risk=-0.003, seed=0)
    assert cert.method.startswith("Learn-then-Test")
    assert cert.empirical_risk < -0.003


def test_the_guarantee_holds_on_a_risk_that_rises_and_falls():
    confidence = np.repeat(np.linspace(1, 0, 40), 50)
    cheap_is_right = np.arange(2000) % 50 >= 30 * (np.sin(12 * confidence) < -0.3)
    qualities = np.stack([cheap_is_right, np.arange(2000) % 5 > 0], axis=1)
    audit = rb.audit(
        confidence, qualities, loss="quality-drop", max_risk=0.03, n_calibration=400, seed=0
    )
    assert 0 < audit.violation_interval[0] <= 0.1


def test_false_elements_must_agree_with_the_loss():
    class Mistaken(rb.Loss):
        task, direction, zero_when_empty = "multilabel", "neither", True

        def __call__(self, labels, sets):
            return false_share(labels, sets)

        def false_elements(self, labels):
            return np.zeros_like(labels)

    with pytest.raises(rb.PluginError, match=r"false_elements .* must agree"):
        rb.calibrate(SCORES, MASK, loss=Mistaken(), max_risk=0.3)


@pytest.mark.parametrize("loss", ["fdr", PLUGIN], ids=["built in", "by calls"])
def test_a_nan_is_named(loss):
    scores = SCORES.copy()
    scores[41, 3] = np.nan
    with pytest.raises(rb.InputError, match=r"example 41: outputs holds NaN at index \[3\]"):
        rb.calibrate(scores, MASK, loss=loss, max_risk=0.3)


def test_a_cascade_s_refusal_names_the_examples_that_it_takes():
    with pytest.raises(rb.NotCertifiable, match="needs at least 114 examples"):
        rb.calibrate(*cascade(113), loss="quality-drop", max_risk=0.02)
    assert rb.calibrate(*cascade(114), loss="quality-drop", max_risk=0.02).n == 114
