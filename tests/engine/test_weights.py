"""The weighted risk E[wL] / E[w], and pooling."""

import pickle

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riskbound as rb
from helpers import oracle
from helpers.samples import flags, lam_or_none, lists, masks, opaque

SCORES, MASK = masks((900, 6))
WEIGHTS = 1.0 + np.arange(900) % 3
WEIGHTED = {"loss": "fnr", "max_risk": 0.2, "sample_weight": WEIGHTS, "max_weight": 3}


def rows_of(loss, mask, sets):
    """Each row's loss, and NaN where it does not count."""
    pairs = zip(mask, sets, strict=True)
    return np.array([[*oracle.rates(loss, m[None], s[None]), np.nan][0] for m, s in pairs])


def examples_of(losses, weights, units):
    """Each unit's weighted mean loss, and its weight."""
    members = [(units == unit) & ~np.isnan(losses) for unit in np.unique(units)]
    members = [rows for rows in members if rows.any()]
    totals = np.array([weights[rows].sum() for rows in members])
    sums = np.array([weights[rows] @ losses[rows] for rows in members])
    return sums / np.where(totals > 0, totals, 1), totals


def expected_lam(loss, scores, mask, weights, units, limit, max_risk):
    def tested_at(lam):
        losses, totals = examples_of(rows_of(loss, mask, oracle.kept(scores, lam)), weights, units)
        return max_risk + np.minimum(totals, limit) / limit * (losses - max_risk)

    search = oracle.rising if loss == "fpr" else oracle.falling
    return search(-scores.ravel(), tested_at, max_risk)


def streamed(scores, labels, columns, **plugins):
    merged = rb.Calibrator(**plugins)
    for rows in np.array_split(np.arange(len(scores)), 3):
        its_columns = {name: column[rows] for name, column in columns.items()}
        shard = rb.Calibrator(**plugins).update(scores[rows], labels[rows], **its_columns)
        merged.merge(pickle.loads(pickle.dumps(shard)))
    return merged


@pytest.mark.slow
@given(st.integers(0, 999), st.sampled_from(["fnr", "fpr", "miscoverage"]), st.booleans())
def test_lambda_is_the_oracles_through_every_way_in(seed, loss, has_units):
    (scores, mask), rng = masks((60, 3), seed), np.random.default_rng(seed)
    scores, weights = scores.round(1), rng.choice([0, 0.3, 1, 2], 60)
    units = rng.permutation(60) // 2 if has_units else np.arange(60)
    columns = {"sample_weight": weights} | ({"units": units} if has_units else {})
    limit, target = 4 if has_units else 2, {"max_risk": 0.5713}
    expected = expected_lam(loss, scores, mask, weights, units, limit, 0.5713)
    for route in loss, opaque(loss):
        found = lam_or_none(scores, mask, loss=route, max_weight=limit, **columns, **target)
        assert found == expected
    if expected is not None:
        stream = streamed(scores, mask, columns, loss=loss, max_weight=limit)
        assert stream.calibrate(**target).lam == expected


@pytest.mark.slow
@given(st.integers(0, 999), st.booleans())
def test_pooling_weighs_by_the_true_elements_up_to_the_cap(seed, has_units):
    scores, mask = masks((60, 5), seed, share=0.4)
    scores, units = scores.round(1), np.arange(60) // (2 if has_units else 1)
    columns, pooled = {"units": units} if has_units else {}, {"average": "pooled", "max_weight": 3}
    expected = expected_lam("fnr", scores, mask, mask.sum(axis=1), units, 3, 0.4713)
    for form in scores, list(scores):
        found = lam_or_none(form, mask, loss="fnr", max_risk=0.4713, **columns, **pooled)
        assert found == expected
    if expected is not None:
        stream = streamed(scores, mask, columns, loss="fnr", **pooled)
        assert stream.calibrate(max_risk=0.4713).lam == expected


def test_pooled_recall_of_lists_is_the_share_of_all_true_items():
    scores, truths = lists(300)
    cert = rb.calibrate(scores, truths, loss="fnr", max_risk=0.3, average="pooled", max_weight=7)
    missed = 1 - np.concatenate(cert.predict(scores))[np.concatenate(truths)].mean()
    assert cert.evaluate(scores, truths).risk == pytest.approx(missed) == cert.empirical_risk
    assert "counts by its true items, up to 7" in str(cert)


@pytest.mark.parametrize("bound", ["gaffke", "hoeffding-bentkus", "bernstein", "wsr", "anytime"])
@pytest.mark.parametrize("loss", ["fnr", "miscoverage", "fpr"])
def test_weights_at_the_limit_give_the_plain_lambda(bound, loss):
    arguments = {"loss": loss, "max_risk": 0.2137, "bound": bound, "seed": 0}
    weighted = rb.calibrate(SCORES, MASK, sample_weight=np.full(900, 5), max_weight=5, **arguments)
    plain = rb.calibrate(SCORES, MASK, **arguments)
    assert weighted.lam == plain.lam
    assert weighted.effective_n == pytest.approx(plain.n)


def test_the_certificate_is_about_the_weighted_distribution(tmp_path):
    rb.calibrate(SCORES, MASK, **WEIGHTED).save(tmp_path / "c.json")
    cert = rb.load(tmp_path / "c.json")
    losses, weights = examples_of(
        rows_of("fnr", MASK, cert.predict(SCORES)), WEIGHTS, np.arange(900)
    )
    risk = np.average(losses, weights=weights)
    assert cert.evaluate(SCORES, MASK, sample_weight=WEIGHTS).risk == pytest.approx(risk)
    assert cert.empirical_risk == pytest.approx(risk)
    assert cert.effective_n == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    assert f"effective sample size {cert.effective_n:.0f}" in str(cert)
    assert "weighted distribution" in str(cert)
    for limit, passes in (cert.upper_bound + 1e-6, True), (cert.upper_bound - 1e-6, False):
        tested = limit + weights / 3 * (losses - limit)
        assert oracle.passes("gaffke", tested, limit, 0.1) == passes
    with pytest.raises(rb.InputError, match="pass sample_weight="):
        cert.evaluate(SCORES, MASK)
    assert rb.calibrate(da.from_array(SCORES, 200), MASK, **WEIGHTED) == cert


def test_with_groups_several_risks_and_a_curve():
    groups = np.arange(900) % 2
    cert = rb.calibrate(SCORES, MASK, groups=groups, **WEIGHTED)
    for group, lam in cert.lams.items():
        rows = groups == group
        alone = WEIGHTED | {"sample_weight": WEIGHTS[rows], "delta": 0.05}
        assert lam == rb.calibrate(SCORES[rows], MASK[rows], **alone).lam
    found = cert.evaluate(SCORES, MASK, groups, sample_weight=WEIGHTS)
    assert found.risk == pytest.approx(cert.empirical_risk)

    each = [WEIGHTED, WEIGHTED | {"loss": "miscoverage", "max_risk": 0.3}]
    both = WEIGHTED | {"loss": ["fnr", "miscoverage"], "max_risk": [0.2, 0.3]}
    lams = [rb.calibrate(SCORES, MASK, **arguments).lam for arguments in each]
    assert rb.calibrate(SCORES, MASK, **both).lam == max(lams)

    stream = rb.Calibrator(loss="fnr", max_weight=3, lambdas=[lams[0], -0.99])
    curve = stream.update(SCORES, MASK, sample_weight=WEIGHTS).curve()
    assert curve.upper_bound[1] == pytest.approx(rb.calibrate(SCORES, MASK, **WEIGHTED).upper_bound)


def test_a_weighted_precision():
    scores, labels = flags(9000)
    weights, grid = np.where(labels, 1.0, 3.0), -np.linspace(0.5, 0.95, 10)
    columns, plugins = {"sample_weight": weights}, {"loss": "fdr", "max_weight": 3}
    cert = rb.calibrate(scores, labels, max_risk=0.3, lambdas=grid, **columns, **plugins)
    flagged = cert.predict(scores)
    assert cert.empirical_risk == pytest.approx(
        np.average(~labels[flagged], weights=weights[flagged])
    )
    stream = streamed(scores, labels, columns, lambdas=grid, **plugins)
    assert stream.calibrate(max_risk=0.3).lam == cert.lam
    # The weighted false share above t is 3(1 − t) / (4 − 2t), which is 0.3 at t = 0.75.
    split = rb.calibrate(scores, labels, max_risk=0.3, seed=0, **columns, **plugins)
    assert 0.75 <= -split.lam < 0.82


@pytest.mark.slow
def test_flat_scores_with_units_and_weights():
    scores, mask, units = SCORES[:, 0], MASK[:, 0], np.arange(900) // 3
    arguments = WEIGHTED | {"units": units, "max_weight": 6, "max_risk": 0.3137}
    expected = expected_lam("fnr", scores[:, None], mask[:, None], WEIGHTS, units, 6, 0.3137)
    assert rb.calibrate(scores, mask, **arguments).lam == expected
    with pytest.raises(rb.InputError, match="one weight for each list"):
        rb.calibrate(scores, mask, **arguments | {"family": "top-k"})


def test_under_a_shift_the_plain_call_fails_and_this_one_holds():
    rng, labels, plain, weighted = np.random.default_rng(0), np.ones(400, bool), [], []

    def risk(cert):
        """In use, half of the examples are hard, with scores uniform up to 0.5 and not 1."""
        return -cert.lam / 2 + min(-2 * cert.lam, 1) / 2

    for _ in range(300):
        is_hard = rng.random(400) < 0.2
        scores, weights = rng.random(400) / (1 + is_hard), np.where(is_hard, 4, 1)
        target = {"loss": "fnr", "max_risk": 0.2}
        plain.append(risk(rb.calibrate(scores, labels, **target)))
        weighted.append(
            risk(rb.calibrate(scores, labels, sample_weight=weights, max_weight=4, **target))
        )
    assert np.mean(np.array(plain) > 0.2) > 0.5
    assert np.mean(np.array(weighted) > 0.2) <= 0.1


def test_a_monitor_and_an_audit_judge_the_weighted_risk():
    cert = rb.calibrate(SCORES, MASK, **WEIGHTED)
    losses = rows_of("fnr", MASK, cert.predict(SCORES))
    assert not rb.Monitor(cert).update(SCORES, MASK, sample_weight=WEIGHTS).alarm
    assert rb.Monitor(cert).update(SCORES, MASK, sample_weight=np.where(losses > 0, 3, 0.5)).alarm
    audit = rb.audit(SCORES, MASK, n_calibration=300, trials=5, seed=0, **WEIGHTED)
    losses = rows_of("fnr", MASK, oracle.kept(SCORES, audit.lams[0]))
    counts = ~np.isnan(losses)
    assert audit.risks[0] == pytest.approx(np.average(losses[counts], weights=WEIGHTS[counts]))


def with_weight(value):
    return np.where(np.arange(900) == 7, value, WEIGHTS)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sample_weight": with_weight(-1)}, "example 7: .*0 or more"),
        ({"sample_weight": with_weight(np.nan)}, "example 7: .*NaN"),
        ({"sample_weight": with_weight(3.5)}, "example 7: .*above max_weight=3"),
        ({"sample_weight": WEIGHTS[1:]}, "each of 900 rows"),
        ({"max_weight": None}, "needs max_weight="),
        ({"max_weight": 0}, "max_weight"),
        ({"sample_weight": None}, "pass sample_weight="),
        ({"bound": "conformal"}, "takes no weights"),
        ({"bound": rb.bounds.PinelisUtev(2)}, "neither weights nor units"),
        ({"units": np.arange(900) // 3}, "limit for a whole unit"),
        ({"average": "micro"}, "'examples' or 'pooled'"),
        ({"average": "pooled"}, "leave out sample_weight="),
        ({"average": "pooled", "sample_weight": None, "max_weight": None}, "needs max_weight="),
        ({"average": "pooled", "sample_weight": None, "loss": "fpr"}, "for a miss rate"),
        ({"average": "pooled", "sample_weight": None, "loss": "miscoverage"}, "for a miss rate"),
    ],
)
def test_bad_weights(changes, message):
    with pytest.raises(rb.InputError, match=message):
        rb.calibrate(SCORES, MASK, **WEIGHTED | changes)


def test_the_normal_approximation_does_not_pass_weights_of_zero():
    for weights in np.zeros(900), np.arange(900) < 5:
        with pytest.raises(rb.NotCertifiable, match="weights add up to"):
            rb.calibrate(SCORES, MASK, **WEIGHTED | {"sample_weight": weights, "bound": "clt"})


def test_float32_weights_may_add_up_to_the_limit():
    columns = {"sample_weight": np.full(900, 0.1, np.float32), "units": np.arange(900) // 10}
    assert rb.calibrate(SCORES, MASK, **WEIGHTED | columns | {"max_weight": 1}).n == 90


def test_a_stream_refuses_the_batch_that_makes_a_unit_too_heavy():
    stream, labels = rb.Calibrator(loss="fnr", max_weight=3), np.ones((300, 6), bool)
    columns = {"units": np.arange(300) + 7, "sample_weight": np.full(300, 2)}
    before = stream.update(SCORES[:300], labels, **columns).calibrate(max_risk=0.2)
    with pytest.raises(rb.InputError, match=r"unit '7'.*add up to 4"):
        stream.update(SCORES[300:600], labels, **columns)
    assert stream.calibrate(max_risk=0.2) == before


def test_the_bound_of_many_weighted_examples_is_the_lowest_risk_that_passes():
    rng = np.random.default_rng(5)
    scores, weights = rng.random(70_000), rng.choice([0.25, 1.0], 70_000)
    cert = rb.calibrate(
        scores, scores >= 0, loss="fnr", max_risk=0.1, sample_weight=weights, max_weight=1
    )
    losses = scores < -cert.lam

    def passes(risk):
        return rb.p_value(weights * losses + (1 - weights) * risk, max_risk=risk) <= cert.delta

    assert passes(cert.upper_bound)
    assert not passes(cert.upper_bound - 2e-6)
