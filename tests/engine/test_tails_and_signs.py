"""`Exceeds`, and losses that can be negative."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riskbound as rb
from helpers import oracle
from helpers.samples import ColumnMisses, lam_or_none, masks, opaque
from riskbound.losses import Exceeds

SCORES, MASK = masks((600, 6))


def tails(loss, mask, sets, units, level):
    """In twelfths, which are whole numbers here, so that no rounding can decide."""
    above = []
    for unit in np.unique(units):
        twelfths = np.rint(12 * oracle.rates(loss, mask[units == unit], sets[units == unit]))
        if len(twelfths):
            above.append(float(twelfths.sum() > round(12 * level) * len(twelfths)))
    return np.array(above)


@pytest.mark.slow
@given(
    st.integers(0, 999),
    st.sampled_from(["fnr", "fpr", "miscoverage"]),
    st.sampled_from([0, 1 / 3, 0.5, 2 / 3]),
    st.booleans(),
)
def test_lambda_is_the_oracles_through_every_way_in(seed, loss, level, has_units):
    scores, mask = masks((48, 4), seed, share=0.5)
    scores, units = scores.round(1), np.arange(48) % (16 if has_units else 48)
    columns, target = {"units": units} if has_units else {}, {"max_risk": 0.4713}
    search = oracle.rising if loss == "fpr" else oracle.falling
    expected = search(
        -scores.ravel(),
        lambda lam: tails(loss, mask, oracle.kept(scores, lam), units, level),
        0.4713,
    )
    for inner in loss, opaque(loss):
        assert (
            lam_or_none(scores, mask, loss=Exceeds(inner, level), **columns, **target) == expected
        )
    if expected is None:
        return
    stream = rb.Calibrator(loss=Exceeds(loss, level))
    for rows in slice(20), slice(20, None):
        stream.update(scores[rows], mask[rows], **dict.fromkeys(columns, units[rows]))
    cert = stream.calibrate(**target)
    risk = tails(loss, mask, cert.predict(scores), units, level).mean()
    assert cert.lam == expected
    assert cert.evaluate(scores, mask, **columns).risk == pytest.approx(risk) == cert.empirical_risk


def test_a_tail_is_saved_printed_and_monitored(tmp_path):
    cert = rb.calibrate(SCORES, MASK, loss=Exceeds("fnr", 0.5), max_risk=0.05)
    cert.save(tmp_path / "c.json")
    loaded = rb.load(tmp_path / "c.json")
    assert loaded == cert
    assert loaded.evaluate(SCORES, MASK).risk == pytest.approx(cert.empirical_risk)
    assert rb.Monitor(loaded).update(SCORES, MASK).watches[0].risk == pytest.approx(
        cert.empirical_risk
    )
    assert "chance that fnr is above 0.5 is at most 0.05" in str(loaded)


def test_the_tail_of_a_plugin_needs_that_plugin_again(tmp_path):
    loss = Exceeds(ColumnMisses(), 0.1)
    cert = rb.calibrate(SCORES, MASK, loss=loss, max_risk=0.1)
    assert cert.empirical_risk == np.mean(ColumnMisses()(MASK, cert.predict(SCORES)) > 0.1)
    cert.save(tmp_path / "c.json")
    assert (
        rb.load(tmp_path / "c.json", loss=loss).evaluate(SCORES, MASK).risk == cert.empirical_risk
    )


def test_the_tail_of_a_loss_that_is_not_monotone():
    grid = -np.linspace(0.5, 0.99, 8)
    cert = rb.calibrate(SCORES, MASK, loss=Exceeds("fdr", 0.5), max_risk=0.3, lambdas=grid)
    sets = cert.predict(SCORES)
    assert cert.empirical_risk == pytest.approx(np.mean(2 * (sets & ~MASK).sum(1) > sets.sum(1)))
    stream = rb.Calibrator(loss=Exceeds("fdr", 0.5), lambdas=grid).update(SCORES, MASK)
    assert stream.calibrate(max_risk=0.3) == cert


@pytest.mark.parametrize(("loss", "level"), [("fnr", 1), ("fnr", -0.1), (Exceeds("fnr", 0), 0.5)])
def test_a_level_that_says_nothing_is_refused(loss, level):
    with pytest.raises(rb.InputError):
        Exceeds(loss, level)


class Regret(rb.Loss):
    """Three times the miss rate, less one."""

    task = "multilabel"
    lower, upper = -1.0, 2.0

    def __call__(self, labels, sets):
        return 3 * rb.losses.Fnr()(labels, sets) - 1

    def applies(self, labels):
        return labels.any(axis=1)


class RegretInSteps(Regret):
    def steps(self, labels, levels):
        return rb.Steps(levels, 3 * labels / labels.sum(axis=1, keepdims=True), floor=-1.0)


@pytest.mark.parametrize("loss", [Regret(), RegretInSteps()])
@pytest.mark.parametrize("columns", [{}, {"units": np.arange(600) // 2}])
def test_a_signed_loss_is_the_same_problem_shifted(loss, columns, tmp_path):
    plain = rb.calibrate(SCORES, MASK, loss="fnr", max_risk=0.2, **columns)
    rb.calibrate(SCORES, MASK, loss=loss, max_risk=-0.4, **columns).save(tmp_path / "c.json")
    cert = rb.load(tmp_path / "c.json", loss=loss)
    assert cert.lam == plain.lam
    assert cert.upper_bound == pytest.approx(3 * plain.upper_bound - 1, abs=1e-6)
    assert cert.evaluate(SCORES, MASK, **columns).risk == pytest.approx(
        3 * plain.empirical_risk - 1
    )
    watches = [
        rb.Monitor(each).update(SCORES, MASK, **columns).watches[0] for each in (cert, plain)
    ]
    assert watches[0].evidence == pytest.approx(watches[1].evidence)
    assert watches[0].risk == pytest.approx(cert.empirical_risk)
    grid = [plain.lam, -1.0, 0.0]
    stream = rb.Calibrator(loss=loss, lambdas=grid).update(SCORES, MASK, **columns)
    assert stream.calibrate(max_risk=-0.4).lam == plain.lam


def test_signed_tables():
    grid = np.linspace(-1, 0, 21)
    table = np.stack([oracle.rates("fnr", MASK, oracle.kept(SCORES, lam)) for lam in grid], axis=1)
    signed, ends = 3 * table - 1, {"lower": -1, "upper": 2}
    plain = rb.calibrate_table(table, grid, max_risk=0.2)
    assert rb.calibrate_table(signed, grid, max_risk=-0.4, **ends).lam == plain.lam
    assert rb.upper_bound(signed[:, 9], **ends) == pytest.approx(
        3 * rb.upper_bound(table[:, 9]) - 1
    )
    expected = rb.p_value(table[:, 9], max_risk=0.2)
    assert rb.p_value(signed[:, 9], max_risk=-0.4, **ends) == pytest.approx(expected)
    expected = rb.learn_then_test(table, grid, max_risk=0.2).best
    assert rb.learn_then_test(signed, grid, max_risk=-0.4, **ends).best == expected
    assert rb.required_samples(max_risk=-0.7, empirical_risk=-1, **ends) == 22
    with pytest.raises(rb.InputError, match="give it a `lower`"):
        rb.calibrate_table(signed, grid, max_risk=0.2, upper=2)
    with pytest.raises(rb.InputError, match="max_risk"):
        rb.calibrate_table(signed, grid, max_risk=-1, **ends)
