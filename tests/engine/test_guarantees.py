"""Simulations in which the true risk is known: no method may fail more often than δ."""

import numpy as np
import pytest
from scipy.special import betainc, ndtr

import riskbound as rb
from riskbound.api.learn_then_test import METHODS

pytestmark = pytest.mark.slow

GAMMA, DELTA = 0.3, 0.2


def failure_rate(fails, trials):
    """The share of trials that fail, after checking that chance could explain it at δ."""
    failures = refusals = 0
    for seed in range(trials):
        try:
            failures += bool(fails(np.random.default_rng(seed), int(1e6) + seed))
        except rb.NotCertifiable:
            refusals += 1
    assert refusals < trials / 2
    assert not failures or betainc(failures, trials - failures + 1, DELTA) > 0.001
    return failures / trials


def uniform_scores(rng, count, width=3):
    """Uniform scores that are alike within a row, with the rows sorted from easy to hard."""
    scores = ndtr((rng.normal(size=(count, 1)) * 2 + rng.normal(size=(count, width))) / 5**0.5)
    return scores[np.argsort(-scores.sum(axis=1))]


FINITE_SAMPLE = [
    rb.bounds.PinelisUtev(cv=1.6) if name == "pinelis-utev" else name
    for name, bound in rb.bounds.BOUNDS.items()
    if bound.guarantee == "finite-sample"
]


@pytest.mark.parametrize("bound", FINITE_SAMPLE)
@pytest.mark.parametrize("loss", ["fnr", "fpr"])
def test_each_bound(bound, loss):
    def fails(rng, seed):
        scores = uniform_scores(rng, 80, 1 if bound == "binomial" else 3)
        scores = scores if loss == "fnr" else 1 - scores
        labels = np.full(scores.shape, loss == "fnr")
        target = {"max_risk": GAMMA, "delta": DELTA, "bound": bound, "seed": seed}
        threshold = -rb.calibrate(scores, labels, loss=loss, **target).lam
        return (threshold if loss == "fnr" else 1 - threshold) > GAMMA

    rate = failure_rate(fails, 400)
    if bound in ("gaffke", "binomial"):
        assert rate > DELTA / 2


def test_wsr_draws_a_fresh_seed_and_records_it():
    scores = uniform_scores(np.random.default_rng(0), 80)
    arguments = {"loss": "fnr", "max_risk": GAMMA, "bound": "wsr"}
    first, second = (rb.calibrate(scores, scores > -1, **arguments) for _ in range(2))
    assert first.seed != second.seed
    assert rb.calibrate(scores, scores > -1, seed=first.seed, **arguments) == first


def test_conformal_holds_on_average():
    target = {"loss": "fnr", "max_risk": GAMMA, "bound": "conformal"}
    samples = (uniform_scores(np.random.default_rng(seed), 20) for seed in range(1000))
    risks = [-rb.calibrate(scores, scores > -1, **target).lam for scores in samples]
    assert GAMMA - 2 / 21 < np.mean(risks) <= GAMMA


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("bound", ["gaffke", "wsr"])
def test_family_wise_error(method, bound):
    risks = np.array([0.05, *[GAMMA + 1e-6] * 4, 0.05, *[GAMMA + 1e-6] * 4])

    def fails(rng, seed):
        losses = rng.random((100, 10)) < risks
        losses = losses[np.lexsort(losses.T)]
        target = {"max_risk": GAMMA, "delta": DELTA, "bound": bound, "seed": seed}
        options = {"method": method, "objective": -risks - np.arange(10) / 1e3, "starts": 2}
        return rb.learn_then_test(losses, risks, **target, **options).safe.max() > GAMMA

    failure_rate(fails, 250)


def test_a_risk_conditional_on_selection_beside_another():
    def fails(rng, seed):
        risks = [[0.05, 0.05], [GAMMA + 1e-6, 0.05], [0.05, GAMMA + 1e-6]]
        losses = np.ma.array(rng.random((200, 3, 2)) < risks, mask=rng.random((200, 3, 2)) < 0.6)
        return rb.learn_then_test(losses, "abc", max_risk=GAMMA, delta=DELTA).safe != ["a"]

    assert failure_rate(fails, 300) > DELTA / 4


def calibrated(rng, count):
    """Uniform scores that are the chance of a positive, sorted by label and then by score."""
    scores = rng.random(count)
    labels = rng.random(count) < scores
    order = np.lexsort((scores, labels))
    return scores[order], labels[order]


@pytest.mark.parametrize(
    "arguments", [{}, {"bound": "wsr"}, {"lambdas": np.linspace(-0.6, -0.3, 31)}]
)
def test_precision(arguments):
    def fails(rng, seed):
        target = {"max_risk": GAMMA, "delta": DELTA, "seed": seed}
        lam = rb.calibrate(*calibrated(rng, 400), loss="fdr", **target, **arguments).lam
        return (1 + lam) / 2 > GAMMA

    failure_rate(fails, 100)


def test_recall_with_precision():
    def fails(rng, seed):
        target = {"max_risk": [0.4, GAMMA], "delta": DELTA, "seed": seed}
        lam = rb.calibrate(*calibrated(rng, 1000), loss=["fnr", "fdr"], **target).lam
        return lam**2 > 0.4 or (1 + lam) / 2 > GAMMA

    failure_rate(fails, 100)


def test_selective_error():
    def fails(rng, seed):
        chance, labels = calibrated(rng, 500)
        arguments = {"loss": "selective-error", "max_risk": 0.2, "delta": DELTA, "seed": seed}
        lam = rb.calibrate(np.c_[1 - chance, chance], labels, **arguments).lam
        # Below a threshold of 0.5, some sets hold both classes, and those are wrong too.
        alone = (1 - max(-lam, 1 + lam)) / 2
        both = max(1 + 2 * lam, 0)
        return both + (1 - both) * alone > 0.2

    failure_rate(fails, 100)


def test_two_risks_that_fall_together_share_no_delta():
    def fails(rng, seed):
        target = {"max_risk": [GAMMA, 1 - (1 - GAMMA) ** 3], "delta": DELTA}
        scores = rng.random((80, 3))
        return -rb.calibrate(scores, scores > -1, loss=["fnr", "miscoverage"], **target).lam > GAMMA

    assert failure_rate(fails, 300) > DELTA / 4


@pytest.mark.parametrize("by_class", [False, True])
def test_all_groups_hold_together(by_class):
    powers = np.array([1, 2, 0.5, 3, 1])

    def fails(rng, seed):
        groups = np.sort(rng.choice(5, 400, p=[0.3, 0.3, 0.2, 0.19, 0.01]))
        scores = rng.random((400, 5)) ** (1 / powers)
        target = {"loss": "miscoverage", "max_risk": GAMMA, "delta": DELTA}
        lams = rb.calibrate(scores, groups, groups="class" if by_class else groups, **target).lams
        return any(max(-lam, 0) ** powers[group] > GAMMA for group, lam in lams.items())

    assert failure_rate(fails, 400) > DELTA / 4


@pytest.mark.parametrize(
    ("count", "share", "gap", "max_risk", "least", "most_refused"),
    [
        (2000, 0.5, 2, 0.1, 0.85, 0),
        (5000, 0.02, 4, 0.2, 0.9, 1),
        (60_000, 0.003, 5, 0.1, 0.9, 1),
        (200, 0.5, 3, 0.1, 0.85, 4),
        (5000, 0.02, 4, 0.1, 0.85, 6),
    ],
)
def test_default_candidates_are_tight_on_logits(count, share, gap, max_risk, least, most_refused):
    thresholds = np.linspace(-3, 7, 10_001)
    false, true = (1 - share) * ndtr(-thresholds), share * ndtr(gap - thresholds)
    best = ndtr(gap - thresholds[false / (false + true) <= max_risk][0])
    recalls = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        labels = rng.random(count) < share
        logits = 50 * (rng.normal(size=count) + gap * labels)
        try:
            lam = rb.calibrate(logits, labels, loss="fdr", max_risk=max_risk, seed=seed).lam
        except rb.NotCertifiable:
            continue
        recalls.append(ndtr(gap + lam / 50))
    assert len(recalls) >= 30 - most_refused
    assert np.median(recalls) > least * best
