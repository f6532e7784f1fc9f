"""The ladder: precision and abstention on all the rows, with no seed."""

import itertools
import re
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
from scipy import special

import riskbound as rb
from helpers import oracle
from helpers.samples import classes, flags, lam_or_none
from riskbound import _core

pytestmark = pytest.mark.slow


def wavy(count, seed, digits=None):
    """Scores whose error rate rises and falls, so that the rungs' runs have gaps between them."""
    rng = np.random.default_rng(seed)
    scores = rng.random(count)
    error_rate = (1 - scores) * 0.25 + 0.25 * (np.sin(rng.uniform(5, 40) * scores) > 0.6)
    return scores if digits is None else scores.round(digits), rng.random(count) > error_rate


@pytest.mark.parametrize("count", [1, 25, 120, 900])
@pytest.mark.parametrize("digits", [None, 1, 2])
@pytest.mark.parametrize("loss", ["fdr", "selective-error"])
def test_the_threshold_is_the_lowest_that_passes(count, digits, loss):
    for seed in range(4):
        scores, is_right = wavy(count, seed, digits)
        passed = oracle.ladder(scores, ~is_right, 0.2, 0.15)
        found = lam_or_none(scores, is_right, loss=loss, max_risk=0.2, delta=0.15)
        assert found == (-passed[0] if passed else None)


@pytest.mark.parametrize(
    ("count", "blocks", "max_risk"), [(14, 3, 0.5), (8, 4, 0.45), (30, 2, 0.3)]
)
def test_the_error_is_at_most_delta_by_exact_enumeration(count, blocks, max_risk):
    """Each row falls in one of a few tied blocks and is right or wrong. Every sample is tried."""
    delta, cells = 0.2, 2 * blocks
    bars = np.array(list(itertools.combinations(range(count + cells - 1), cells - 1)))
    samples = np.diff(bars, prepend=-1, append=count + cells - 1) - 1
    levels, is_wrong = np.arange(cells) // 2.0, np.arange(cells, dtype=np.uint8) % 2
    has_passed = np.zeros((len(samples), blocks), bool)
    for sample, passed in zip(samples, has_passed, strict=True):
        rows = {"values": levels.repeat(sample), "is_wrong": is_wrong.repeat(sample)}
        for run in _core.climb_ladder([SimpleNamespace(**rows, negate=False)], max_risk, delta):
            if run.end is not None:
                passed[int(run.start.level) : int(run.end.level) + 1] = True

    rng, worst = np.random.default_rng(0), 0
    ways = special.gammaln(count + 1) - special.gammaln(samples + 1).sum(axis=1)
    for _ in range(300):
        # The risk of each threshold is drawn, most often just above the limit.
        masses = rng.dirichlet(np.ones(blocks))
        risks = np.where(rng.random(blocks) < 0.7, max_risk + 1e-9, rng.random(blocks))
        rates = (np.diff(risks * masses.cumsum(), prepend=0) / masses).clip(1e-9, 1 - 1e-9)
        is_unsafe = (rates * masses).cumsum() / masses.cumsum() > max_risk
        chances = np.stack([masses * (1 - rates), masses * rates], axis=1).ravel()
        errs = has_passed[:, is_unsafe].any(axis=1)
        worst = max(worst, np.exp(ways + samples @ np.log(chances))[errs].sum())
    assert 0.3 * delta < worst <= delta


def test_it_uses_all_the_rows_in_any_order_and_no_seed():
    scores, mask = flags(3000)
    cert = rb.calibrate(scores, mask, loss="fdr", max_risk=0.2, seed=1)
    assert (cert.n, cert.seed, cert.method) == (3000, None, "ladder")
    order = np.argsort(mask)
    assert cert == rb.calibrate(scores[order], mask[order], loss="fdr", max_risk=0.2)
    assert cert.empirical_risk == pytest.approx(1 - mask[cert.predict(scores)].mean())


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.uint8])
def test_streams_and_dask_agree_in_every_type(dtype):
    scores, mask = flags(5000)
    scores = (scores * 255).astype(dtype)
    cert = rb.calibrate(scores, mask, loss="fdr", max_risk=0.2)
    assert cert.lam == -oracle.ladder(scores, ~mask, 0.2)[0]
    assert cert == rb.calibrate(da.from_array(scores, 700), mask, loss="fdr", max_risk=0.2)
    stream, buffer = rb.Calibrator(loss="fdr"), np.empty(50, dtype)
    for start in range(0, 5000, 50):
        buffer[:] = scores[start : start + 50]
        stream.update(buffer, mask[start : start + 50])
    assert stream.calibrate(max_risk=0.2) == cert
    with pytest.raises(rb.InputError, match="stream with lambdas="):
        stream.calibrate(max_risk=0.2, bound="hoeffding")


def test_large_data_that_crowd_at_one_end():
    rng = np.random.default_rng(0)
    doubts = rng.random(400_000) ** 12
    scores, is_right = (1 - doubts).astype(np.float32), rng.random(400_000) > doubts
    lam = rb.calibrate(scores, is_right, loss="fdr", max_risk=0.02).lam
    next_score = scores[scores < -lam].max()
    p_values = [
        oracle.binomial_cdf(np.sum(~is_right[scores >= t]), np.sum(scores >= t), 0.02)
        for t in (-lam, next_score)
    ]
    assert p_values[0] <= 0.075 < p_values[1]


def test_ignored_rows_and_scores_of_minus_infinity():
    scores, mask = flags(2000)
    scores[::7], labels = -np.inf, mask.astype(int)
    labels[::5] = 9
    cert = rb.calibrate(scores, labels, loss="fdr", max_risk=0.3, ignore=9)
    assert cert.lam == -oracle.ladder(scores[labels < 9], ~mask[labels < 9], 0.3)[0]
    assert cert.n == 1600


def test_the_best_class_is_its_confidence_and_whether_it_is_right():
    scores, labels = classes((2000, 5))
    cert = rb.calibrate(scores, labels, loss="selective-error", family="best-class", max_risk=0.15)
    assert cert.lam == -oracle.ladder(scores.max(axis=1), scores.argmax(axis=1) != labels, 0.15)[0]


def test_each_group_has_its_share_of_delta():
    scores, mask = flags(3000)
    groups = np.arange(3000) % 3
    cert = rb.calibrate(scores, mask, loss="fdr", max_risk=0.2, groups=groups)
    for group, lam in cert.lams.items():
        own = groups == group
        assert lam == -oracle.ladder(scores[own], ~mask[own], 0.2, 0.1 / 3)[0]


@pytest.mark.parametrize(
    "arguments",
    [
        {"units": np.arange(3000) // 2},
        {"sample_weight": np.ones(3000), "max_weight": 1},
        {"loss": rb.losses.SelectiveError(graded=True)},
        {"bound": "hoeffding-bentkus"},
    ],
    ids=["units", "weights", "graded", "another bound"],
)
def test_what_its_proof_does_not_cover_keeps_the_split(arguments):
    arguments = {"loss": "selective-error", "max_risk": 0.25, "seed": 0} | arguments
    cert = rb.calibrate(*flags(3000), **arguments)
    assert (cert.method, cert.seed) == ("Learn-then-Test (Pareto testing)", 0)


@pytest.mark.parametrize("seed", range(12))
def test_beside_recall_only_thresholds_that_both_passed_are_taken(seed):
    scores, mask = wavy(600, seed)
    passed = oracle.ladder(scores, ~mask, 0.2, 0.05)
    highest = -oracle.threshold("fnr", scores, mask, 0.7, 0.05)
    safe = [threshold for threshold in passed if threshold <= highest]
    smallest = lam_or_none(scores, mask, loss=["fnr", "fdr"], max_risk=[0.7, 0.2])
    largest = lam_or_none(scores, mask, loss=["fdr", "fnr"], max_risk=[0.2, 0.7])
    assert (smallest, largest) == ((-safe[-1], -safe[0]) if safe else (None, None))


def test_beside_a_rising_risk():
    scores, mask = flags(2000)
    cert = rb.calibrate(scores, mask, loss=["fdr", "fpr"], max_risk=[0.3, 0.1])
    assert cert.lam == oracle.threshold("fpr", scores, mask, 0.1, 0.05)


def test_recall_with_precision_does_not_refuse_easy_data():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        mask = rng.random(1000) < 0.3
        scores = rng.normal(3.2 * mask)
        assert lam_or_none(scores, mask, loss=["fnr", "fdr"], max_risk=[0.2, 0.2]) is not None


@pytest.mark.parametrize(
    ("count", "max_risk", "advice"),
    [
        (15, 0.1, "even with no error it takes 22 or more"),
        (150, 0.12, "More examples would help"),
        (3000, 0.02, "a better score or a higher target"),
    ],
)
def test_a_refusal_says_what_would_help_and_offers_a_target_that_passes(count, max_risk, advice):
    scores, is_right = np.linspace(1, 0, count), np.arange(count) % 10 != 3
    with pytest.raises(rb.NotCertifiable, match=advice) as caught:
        rb.calibrate(scores, is_right, loss="selective-error", max_risk=max_risk)
    offer = float(re.search(r"certified is about ([\d.]+)", str(caught.value))[1])
    assert oracle.ladder(scores, ~is_right, offer)
    assert not oracle.ladder(scores, ~is_right, 0.9 * offer)


def test_a_conflict_offers_each_risk_a_target_that_passes():
    scores, mask = flags(3000)
    with pytest.raises(rb.NotCertifiable, match="no threshold is shown to meet them all") as caught:
        rb.calibrate(scores, mask, loss=["fnr", "fdr"], max_risk=[0.1, 0.1])
    recall, precision = map(float, re.findall(r"(?:fnr at|about) (0\.\d+)", str(caught.value)))
    for limits in [recall, 0.1], [0.1, precision]:
        assert lam_or_none(scores, mask, loss=["fnr", "fdr"], max_risk=limits) is not None


def test_a_plugin_climbs_if_it_declares_an_error_rate_and_is_held_to_that():
    class Wrong(rb.Loss):
        task = error_rate_on = ("binary",)
        direction, cost = "neither", 1.0

        def __call__(self, labels, sets):
            return self.cost * ~labels

        def selected(self, sets):
            return sets

    scores, mask = flags(1000)
    loss = Wrong()
    cert = rb.calibrate(scores, mask, loss=loss, max_risk=0.2)
    assert cert.lam == -oracle.ladder(scores, ~mask, 0.2)[0]
    loss.cost = 0.5
    with pytest.raises(rb.PluginError, match="not 0 or 1"):
        rb.calibrate(scores, mask, loss=loss, max_risk=0.2)


def test_a_nan_is_named():
    scores, mask = flags(100)
    scores[41] = np.nan
    with pytest.raises(rb.InputError, match="example 41: outputs holds NaN"):
        rb.calibrate(scores, mask, loss="fdr", max_risk=0.2)
