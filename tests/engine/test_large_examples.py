"""Large data take shortcuts with units, weights and tails, which must not change the answer."""

import numpy as np
import pytest

import riskbound as rb

pytestmark = pytest.mark.slow

ROWS = 30_000
RNG = np.random.default_rng(0)
LABELS = RNG.random((ROWS, 40)) < 0.08
SCORES = (0.7 * RNG.random(LABELS.shape) + 0.3 * LABELS).astype(np.float32)
IDS = RNG.integers(ROWS // 3, size=ROWS)
WEIGHTS = RNG.random(ROWS)


class MissedCosts(rb.Loss):
    """Later columns cost more to miss."""

    task = "multilabel"
    direction = "falls"
    upper = 2.0

    def weights(self, labels):
        costs = labels * np.arange(1, labels.shape[1] + 1)
        return self.upper * costs / costs.sum(axis=1, keepdims=True).clip(1)

    def __call__(self, labels, sets):
        return (self.weights(labels) * ~sets).sum(axis=1)


CASES = {
    "units": ({"loss": "fnr"}, {"units": IDS}),
    "weights": ({"loss": "fnr", "max_weight": 1}, {"sample_weight": WEIGHTS}),
    "both": ({"loss": "fnr", "max_weight": 20}, {"units": IDS, "sample_weight": WEIGHTS}),
    "pooled": ({"loss": "fnr", "max_weight": 6, "average": "pooled"}, {}),
    "tail": ({"loss": rb.losses.Exceeds("fnr", 0.5)}, {"units": IDS}),
    "sized steps": ({"loss": MissedCosts()}, {"units": IDS}),
    "rising": ({"loss": "fpr"}, {"units": IDS}),
}

ID_KINDS = {
    "dense": np.int32,
    "floats": np.float64,
    "sparse": lambda ids: ids * -(10**12),
    "hashes": lambda ids: ~ids.astype(np.uint64),
    "text": lambda ids: ids.astype("U5"),
}


def check_against_all_steps(scores, setup, per_row):
    cert = rb.calibrate(scores, LABELS, max_risk=0.1, **setup, **per_row)
    stream = rb.Calibrator(**setup)
    stream.update(scores, LABELS, **per_row)
    expected = stream.calibrate(max_risk=0.1)
    assert (cert.lam, cert.n) == (expected.lam, expected.n)
    assert cert.empirical_risk == pytest.approx(expected.empirical_risk, abs=1e-13)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("decimals", [1, 7])
def test_a_guessed_range_gives_the_answer_of_all_the_steps(case, decimals):
    check_against_all_steps(SCORES.round(decimals), *CASES[case])


@pytest.mark.parametrize("factor", [0.5, 1.5])
def test_a_misleading_sample_does_no_harm(factor):
    scores = SCORES.copy()
    scores[::32] *= factor
    check_against_all_steps(scores, *CASES["weights"])


@pytest.mark.parametrize("bound", ["gaffke", "bernstein", "hoeffding-bentkus"])
def test_many_different_losses_give_the_exact_threshold(bound):
    setup = {"loss": "fnr", "max_risk": 0.1, "max_weight": 1, "bound": bound}
    threshold = -rb.calibrate(SCORES, LABELS, sample_weight=WEIGHTS, **setup).lam
    counts = LABELS.sum(axis=1)

    def passes(threshold):
        losses = (LABELS & (threshold > SCORES)).sum(axis=1)[counts > 0] / counts[counts > 0]
        tested = 0.1 + WEIGHTS[counts > 0] * (losses - 0.1)
        return rb.upper_bound(tested, delta=0.1, bound=bound) <= 0.1

    assert passes(threshold)
    assert not passes(SCORES[LABELS & (threshold < SCORES)].min())


def test_the_first_bad_row_is_named_though_the_sample_meets_a_later_one():
    scores = SCORES.copy()
    scores[[5, 64], 0] = np.nan
    with pytest.raises(rb.InputError) as raised:
        rb.calibrate(scores, LABELS, loss="fnr", max_risk=0.1, sample_weight=WEIGHTS, max_weight=1)
    assert raised.value.example == 5


@pytest.mark.parametrize("layout", ["runs", "shuffled", "a late repeat"])
@pytest.mark.parametrize("kind", ID_KINDS)
def test_a_long_table_is_its_lists(layout, kind):
    rng = np.random.default_rng(1)
    ids = rng.permutation(ROWS).repeat(LABELS.shape[1])
    order = np.arange(len(ids))
    if layout != "runs":
        order = rng.permutation(order) if layout == "shuffled" else np.roll(order, -1)
    scores, labels, units = SCORES.ravel()[order], LABELS.ravel()[order], ID_KINDS[kind](ids)[order]
    cert = rb.calibrate(scores, labels, units=units, loss="fnr", max_risk=0.1)
    expected = rb.calibrate(SCORES, LABELS, loss="fnr", max_risk=0.1)
    assert (cert.lam, cert.n) == (expected.lam, expected.n)
    assert np.array_equal(cert.predict(scores, units=units), scores >= -cert.lam)
