"""λ̂ against a sweep of every level, on small and awkward inputs."""

import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import riskbound as rb
from helpers import oracle
from helpers.samples import classes, lam_or_none, masks

pytestmark = pytest.mark.slow

SHAPES = {"binary": (), "multilabel": (3,), "segmentation": (2, 2), "volume": (2, 2, 2)}
DTYPES = [np.float16, np.float32, np.float64, np.uint8, np.int16, np.int64, ml_dtypes.bfloat16]
UNORDERED = [name for name in rb.bounds.BOUNDS if name != "wsr"]
# No simple fraction is near these, so rounding cannot decide a comparison.
risks = st.sampled_from([0.11371, 0.23719, 0.41903, 0.77131])
deltas = st.sampled_from([0.0131, 0.1031, 0.4871])
rates = st.sampled_from(["fnr", "fpr", "miscoverage"])


def bound_of(name):
    return rb.bounds.PinelisUtev(oracle.CV) if name == "pinelis-utev" else name


def as_levels_type(scores):
    """The narrowest of NumPy's floats that the scores are read as."""
    if scores.dtype == ml_dtypes.bfloat16:
        return scores.astype(np.float32)
    return scores.astype(np.promote_types(scores.dtype, np.float16))


def voids_conformal(bound, loss, scores, mask):
    return bound == "conformal" and loss != "fpr" and (scores[mask] == -np.inf).any()


@st.composite
def data(draw, tasks=(*SHAPES, "multiclass")):
    """Scores, labels, and the labels as a mask."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    task, dtype = draw(st.sampled_from(tasks)), draw(st.sampled_from(DTYPES))
    shape = (draw(st.sampled_from([40, 25, 9, 2, 1])), *SHAPES.get(task, (4,)))
    if np.issubdtype(dtype, np.integer):
        pool = rng.integers(0, 256, 50)
    else:
        pool = rng.normal(size=50) * draw(st.sampled_from([1, 1e-6, 1e4]))
        special = draw(st.lists(st.sampled_from([0.0, -0.0, math.inf, -math.inf]), max_size=4))
        pool[: len(special)] = special
    scores = rng.choice(pool[: draw(st.sampled_from([50, 12, 5, 1]))], shape).astype(dtype)
    if task == "multiclass":
        labels = rng.integers(4, size=len(scores))
        return scores, labels, labels[:, None] == np.arange(4)
    mask = rng.random(shape) < draw(st.sampled_from([0.5, 0.15, 0.9]))
    return scores, mask.astype(draw(st.sampled_from([bool, np.uint8, np.float32]))), mask


@pytest.mark.parametrize("bound", UNORDERED)
@given(data(), rates, risks, deltas)
def test_lambda_is_the_oracles(bound, sample, loss, max_risk, delta):
    scores, labels, mask = sample
    if bound == "binomial" and scores.ndim > 1:
        loss = "miscoverage"
    assume(not voids_conformal(bound, loss, scores, mask))
    target = {"max_risk": max_risk, "delta": delta}
    expected = oracle.threshold(loss, as_levels_type(scores), mask, bound=bound, **target)
    found = lam_or_none(scores, labels, loss=loss, bound=bound_of(bound), **target)
    if scores.dtype == np.uint8 and loss == "fpr" and found is not None:
        found, expected = np.ceil([-found, -expected])  # Whole scores see no more than this.
    assert found == expected


@pytest.mark.parametrize("bound", list(rb.bounds.BOUNDS))
@settings(max_examples=30)
@given(data(), rates, risks, deltas, st.integers(0, 99))
def test_lambda_on_a_grid_is_the_oracles(bound, sample, loss, max_risk, delta, seed):
    scores, labels, mask = sample
    if bound == "binomial" and scores.ndim > 1:
        loss = "miscoverage"
    assume(not voids_conformal(bound, loss, scores, mask))
    exact = scores.astype(np.float64)
    grid = np.unique(np.r_[-exact.ravel()[::3], -0.1, 1e9])

    def losses_at(lam):
        losses = oracle.rates(loss, mask, oracle.kept(exact, lam))
        return losses[np.random.default_rng([seed, 2]).permutation(len(losses))]

    expected = oracle.sweep(grid[:: 1 if loss == "fpr" else -1], losses_at, max_risk, delta, bound)
    arguments = {"max_risk": max_risk, "delta": delta, "lambdas": grid, "seed": seed}
    assert lam_or_none(scores, labels, loss=loss, bound=bound_of(bound), **arguments) == expected


@given(data(), rates, st.lists(risks, min_size=2, max_size=2), st.lists(deltas, min_size=2))
def test_a_stricter_target_gives_safer_nested_sets(sample, loss, max_risks, levels):
    scores, labels, _ = sample
    try:
        strict = rb.calibrate(scores, labels, loss=loss, max_risk=min(max_risks), delta=min(levels))
    except rb.NotCertifiable:
        return
    lenient = rb.calibrate(scores, labels, loss=loss, max_risk=max(max_risks), delta=max(levels))
    small, large = (strict, lenient) if loss == "fpr" else (lenient, strict)
    assert small.lam <= large.lam
    assert not (small.predict(scores) & ~large.predict(scores)).any()


@settings(max_examples=150)
@given(data(), rates, risks)
def test_the_counted_risk_is_that_of_the_predicted_sets(sample, loss, max_risk):
    scores, labels, mask = sample
    try:
        cert = rb.calibrate(scores, labels, loss=loss, max_risk=max_risk, delta=0.4)
    except rb.NotCertifiable:
        return
    sets = cert.predict(scores)
    np.testing.assert_array_equal(sets, oracle.kept(scores, cert.lam), strict=True)
    losses, measured = oracle.rates(loss, mask, sets), cert.evaluate(scores, labels)
    assert cert.n == measured.n == len(losses)
    assert cert.empirical_risk == pytest.approx(losses.mean(), abs=1e-14)
    assert measured.risk == pytest.approx(losses.mean(), abs=1e-14)
    assert measured.mean_size == pytest.approx(sets.sum() / len(sets))
    assert cert.empirical_risk <= cert.upper_bound <= max_risk


@given(data(), rates, risks, st.sampled_from(["gaffke", "bernstein", "clt", "bentkus"]))
def test_row_order_does_not_matter(sample, loss, max_risk, bound):
    scores, labels, _ = sample
    order = np.argsort(scores.astype(float).reshape(len(scores), -1)[:, 0])
    arguments = {"loss": loss, "max_risk": max_risk, "bound": bound}
    sorted_rows = lam_or_none(scores[order], labels[order], **arguments)
    assert sorted_rows == lam_or_none(scores, labels, **arguments)


@given(data(), rates, risks, st.sampled_from(["gaffke", "clt"]), st.integers(1, 3))
def test_each_group_gets_its_own_lambda(sample, loss, max_risk, bound, count):
    scores, labels, mask = sample
    scores, groups = as_levels_type(scores), np.arange(len(scores)) % count
    members = [groups == group for group in np.unique(groups)]
    target = max_risk, 0.1 / len(members), bound
    lams = [oracle.threshold(loss, scores[rows], mask[rows], *target) for rows in members]
    is_out_of_reach = loss != "fpr" and (scores[mask] == -np.inf).any()
    arguments = {"loss": loss, "max_risk": max_risk, "bound": bound, "groups": groups}
    if set(lams) == {None} or (None in lams and is_out_of_reach):
        with pytest.raises(rb.NotCertifiable):
            rb.calibrate(scores, labels, **arguments)
        return
    cert = rb.calibrate(scores, labels, **arguments)
    sets = cert.predict(scores, groups)
    for group, lam in cert.lams.items():
        rows, expected = members[group], lams[group]
        assert (group in cert.small_groups) == (expected is None)
        if expected is None:
            assert (sets[rows] == (oracle.kept(scores[rows], np.inf) & (loss != "fpr"))).all()
        else:
            assert lam == expected
            assert (sets[rows] == oracle.kept(scores[rows], lam)).all()


@pytest.mark.parametrize("loss", ["fnr", "miscoverage"])
def test_label_maps_count_the_share_of_pixels(loss):
    scores, labels = classes((30, 3, 4, 5))
    expected = oracle.threshold("fnr", scores, labels[..., None] == np.arange(5), 0.23)
    assert rb.calibrate(scores, labels, loss=loss, max_risk=0.23, background=None).lam == expected


@pytest.mark.parametrize("loss", ["fnr", "fpr", "miscoverage", "fdr"])
def test_the_number_of_threads_does_not_matter(monkeypatch, loss):
    scores, mask = masks((60_000, 24))
    found = []
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    for threads in "1", "2", "64":
        monkeypatch.setenv("RISKBOUND_THREADS", threads)
        found.append(rb.calibrate(scores, mask, loss=loss, max_risk=0.6, seed=3).to_dict())
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("threads", ["0", "-1", "many"])
def test_a_bad_thread_count_is_refused(monkeypatch, threads):
    monkeypatch.setenv("RISKBOUND_THREADS", threads)
    with pytest.raises(rb.InputError, match="RISKBOUND_THREADS"):
        rb.calibrate(*masks((50, 3)), loss="fnr", max_risk=0.3)
