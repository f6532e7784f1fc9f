"""Rows that share a unit are one example, whose loss is the mean of its rows' that count."""

import pickle
import uuid

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riskbound as rb
from helpers import oracle
from helpers.samples import ColumnMisses, classes, lam_or_none, lists, masks, opaque

pytestmark = pytest.mark.slow

SCORES, MASK = masks((600, 6))
UNITS = np.random.default_rng(0).integers(150, size=600)
RECALL = {"loss": "fnr", "max_risk": 0.2}


def unit_means(losses, units):
    """NaN marks a row that does not count."""
    of_each = [losses[(units == unit) & ~np.isnan(losses)] for unit in np.unique(units)]
    return np.array([each.mean() for each in of_each if len(each)])


def row_rates(loss, mask, sets):
    pairs = zip(mask, sets, strict=True)
    return np.array([[*oracle.rates(loss, m[None], s[None]), np.nan][0] for m, s in pairs])


def expected_lam(loss, scores, mask, units, max_risk, delta=0.1):
    def losses_at(lam):
        return unit_means(row_rates(loss, mask, oracle.kept(scores, lam)), units)

    search = oracle.rising if loss == "fpr" else oracle.falling
    return search(-scores.ravel(), losses_at, max_risk, delta)


def streamed(scores, labels, units, groups=None, **plugins):
    """Three shards of two batches each, with units spread over all of them."""
    merged = rb.Calibrator(**plugins)
    for shard in np.array_split(np.arange(len(scores)), 3):
        stream = rb.Calibrator(**plugins)
        for rows in np.array_split(shard, 2):
            its_groups = None if groups is None else groups[rows]
            stream.update(scores[rows], labels[rows], its_groups, units=units[rows])
        merged.merge(pickle.loads(pickle.dumps(stream)))
    return merged


@given(st.integers(0, 999), st.sampled_from(["fnr", "fpr", "miscoverage"]), st.integers(8, 40))
def test_lambda_is_the_oracles_through_every_way_in(seed, loss, count):
    scores, mask = masks((40, 3), seed)
    scores, units = scores.round(1), np.random.default_rng(seed).integers(count, size=40)
    expected, target = expected_lam(loss, scores, mask, units, 0.4713), {"max_risk": 0.4713}
    for route in loss, opaque(loss):
        assert lam_or_none(scores, mask, loss=route, units=units, **target) == expected
    if expected is not None:
        assert streamed(scores, mask, units, loss=loss).calibrate(**target).lam == expected


@pytest.mark.parametrize(
    "ids",
    [
        UNITS * 10**12,
        UNITS / 2,
        [f"p{unit}" for unit in UNITS],
        UNITS.astype(str),
        [2**63 - 70 + int(unit) for unit in UNITS],
        [*UNITS[:300].tolist(), *UNITS[300:].astype(str)],
        np.datetime64("2020-01-01") + UNITS,
        [uuid.UUID(int=int(unit)) for unit in UNITS],
        [bytes([255, unit]) for unit in UNITS],
        [(f"site {unit % 2}", unit // 2) for unit in UNITS.tolist()],
    ],
)
def test_ids_of_any_type(ids):
    expected, stream = rb.calibrate(SCORES, MASK, units=UNITS, **RECALL), rb.Calibrator(loss="fnr")
    assert rb.calibrate(SCORES, MASK, units=ids, **RECALL) == expected
    for start in range(0, 600, 4):
        rows = slice(start, start + 4)
        stream.update(SCORES[rows], MASK[rows], units=ids[rows])
    assert stream.calibrate(max_risk=0.2) == expected


def test_units_may_span_dask_chunks():
    found = rb.calibrate(da.from_array(SCORES, 70), MASK, units=UNITS, **RECALL)
    assert found == rb.calibrate(SCORES, MASK, units=UNITS, **RECALL)


@pytest.mark.parametrize("loss", ["fnr", "miscoverage", ColumnMisses()])
def test_units_of_one_row_or_of_copies_give_the_plain_lambda(loss):
    plain = rb.calibrate(SCORES, MASK, loss=loss, max_risk=0.1)
    for copies in 1, 3:
        units, rows = np.tile(np.arange(600), copies), (copies, 1)
        cert = rb.calibrate(
            np.tile(SCORES, rows), np.tile(MASK, rows), loss=loss, max_risk=0.1, units=units
        )
        assert (cert.lam, cert.n, cert.examples) == (plain.lam, plain.n, 600)


def test_it_is_saved_printed_evaluated_and_monitored_per_unit(tmp_path):
    rb.calibrate(SCORES, MASK, units=UNITS, **RECALL).save(tmp_path / "c.json")
    cert = rb.load(tmp_path / "c.json")
    losses = unit_means(row_rates("fnr", MASK, cert.predict(SCORES)), UNITS)
    found = cert.evaluate(SCORES, MASK, units=UNITS)
    assert (found.n, found.examples) == (cert.n, cert.examples) == (len(losses), len(set(UNITS)))
    assert found.risk == pytest.approx(losses.mean()) == cert.empirical_risk
    (watch,) = rb.Monitor(cert).update(SCORES, MASK, units=UNITS).watches
    assert (watch.n, watch.risk) == (len(losses), pytest.approx(losses.mean()))
    assert "fnr per unit" in str(cert)
    assert "units, made of 600 rows" in str(cert)
    assert cert.to_dict()["requires"] == ["units"]
    with pytest.raises(rb.InputError, match="pass units="):
        cert.evaluate(SCORES, MASK)


@pytest.mark.parametrize("loss", ["fnr", opaque("fnr")])
def test_with_groups(loss):
    groups = np.array(["south", "north"])[UNITS % 2]
    cert = rb.calibrate(SCORES, MASK, loss=loss, max_risk=0.3, units=UNITS, groups=groups)
    evaluated = cert.evaluate(SCORES, MASK, groups, units=UNITS)
    for group, lam in cert.lams.items():
        rows = groups == group
        alone = rb.calibrate(
            SCORES[rows], MASK[rows], loss="fnr", max_risk=0.3, delta=0.05, units=UNITS[rows]
        )
        assert lam == alone.lam
        assert evaluated.groups[group].risk == pytest.approx(alone.empirical_risk)
    stream = streamed(SCORES, MASK, UNITS, groups, loss="fnr")
    assert stream.calibrate(max_risk=0.3).lams == cert.lams


def test_with_a_guarantee_for_each_class():
    scores, labels = classes((600, 3))
    cert = rb.calibrate(scores, labels, units=UNITS, groups="class", **RECALL)
    for column, lam in cert.lams.items():
        own = scores[labels == column, column : column + 1]
        units = UNITS[labels == column]
        assert lam == expected_lam("fnr", own, np.ones(own.shape, bool), units, 0.2, 0.1 / 3)


def test_a_selective_risk_averages_the_selected_rows():
    scores, labels = classes((3000, 3), sharpness=4)
    units, grid = np.arange(3000) % 700, -np.linspace(0.5, 0.99, 8)
    plugins = {"loss": "selective-error", "family": "best-class"}
    cert = rb.calibrate(scores, labels, max_risk=0.1, units=units, lambdas=grid, **plugins)
    is_wrong = np.where(cert.predict(scores).any(axis=1), scores.argmax(axis=1) != labels, np.nan)
    assert cert.empirical_risk == pytest.approx(unit_means(is_wrong, units).mean())
    stream = streamed(scores, labels, units, lambdas=grid, **plugins).calibrate(max_risk=0.1)
    assert (stream.lam, stream.n) == (cert.lam, 700)
    split = rb.calibrate(scores, labels, max_risk=0.1, units=units, seed=0, **plugins)
    assert f"{split.n} were used; {700 - split.n} were set aside" in str(split)


@pytest.mark.parametrize("family", ["threshold", "top-k"])
@pytest.mark.parametrize("loss", ["fnr", "miscoverage", rb.losses.Fdr(empty="zero")])
def test_flat_scores_with_units_are_lists(family, loss):
    scores, truths = ([each for each in column if len(each)] for column in lists(400))
    units = np.repeat(np.arange(len(scores)), list(map(len, scores)))
    order = np.random.default_rng(0).permutation(len(units))
    flat, flat_truths = np.concatenate(scores)[order], np.concatenate(truths)[order]
    arguments = {"loss": loss, "family": family, "max_risk": 0.6, "seed": 0}
    listed = rb.calibrate(scores, truths, **arguments)
    cert = rb.calibrate(flat, flat_truths, units=units[order], **arguments)
    assert (cert.lam, cert.n) == (listed.lam, listed.n)
    expected = np.concatenate(listed.predict(scores))[order]
    np.testing.assert_array_equal(cert.predict(flat, units=units[order]), expected)
    found = cert.evaluate(flat, flat_truths, units=units[order])
    assert found == listed.evaluate(scores, truths)
    with pytest.raises(rb.InputError, match="pass units="):
        cert.evaluate(flat, flat_truths)
    if family == "top-k":
        with pytest.raises(rb.InputError, match="pass units="):
            cert.predict(flat)


def test_a_list_may_span_batches_only_if_its_loss_is_a_rate():
    scores, mask = SCORES[:, 0], MASK[:, 0]
    expected = rb.calibrate(scores, mask, units=UNITS, **RECALL)
    assert streamed(scores, mask, UNITS, loss="fnr").calibrate(max_risk=0.2) == expected
    with pytest.raises(rb.InputError, match="needs each list whole"):
        streamed(scores, mask, UNITS, loss="miscoverage")


def test_an_audit_draws_whole_units():
    plain = rb.audit(SCORES, MASK, n_calibration=100, trials=20, seed=1, **RECALL)
    copies = np.repeat(SCORES, 2, axis=0), np.repeat(MASK, 2, axis=0)
    for loss in "fnr", opaque("fnr"):
        arguments = {"loss": loss, "max_risk": 0.2, "units": np.arange(1200) // 2}
        found = rb.audit(*copies, n_calibration=100, trials=20, seed=1, **arguments)
        np.testing.assert_array_equal(found.lams, plain.lams)
        np.testing.assert_allclose(found.risks, plain.risks)


def test_correlated_rows_break_the_plain_call_and_not_this_one():
    rng, plain, per_unit = np.random.default_rng(0), [], []
    units, labels = np.repeat(np.arange(60), 20), np.ones((1200, 2), bool)
    for _ in range(300):
        # Every row of a unit has its unit's uniform score, so the risk of λ̂ is −λ̂.
        scores = np.repeat(rng.random(60), 40).reshape(1200, 2)
        plain.append(-rb.calibrate(scores, labels, **RECALL).lam > 0.2)
        per_unit.append(-rb.calibrate(scores, labels, units=units, **RECALL).lam > 0.2)
    assert np.mean(plain) > 0.3
    assert np.mean(per_unit) <= 0.1


def test_bad_units():
    with pytest.raises(rb.InputError, match="one id for each of 600 rows"):
        rb.calibrate(SCORES, MASK, units=UNITS[1:], **RECALL)
    for missing in None, np.nan, "", "nan":
        with pytest.raises(rb.InputError, match="units holds a missing value"):
            rb.calibrate(SCORES, MASK, units=[missing, *UNITS[1:]], **RECALL)
    with pytest.raises(rb.InputError, match="more than one group"):
        rb.calibrate(SCORES, MASK, units=UNITS, groups=np.arange(600) % 2, **RECALL)
    with pytest.raises(rb.InputError, match=r"Fdr\(empty=.*selective-error"):
        rb.calibrate(SCORES[:, 0], MASK[:, 0], loss="fdr", max_risk=0.2, units=UNITS)
    stream = rb.Calibrator(loss="fnr").update(SCORES, MASK, "north", units=UNITS)
    with pytest.raises(rb.InputError, match="more than one group"):
        stream.update(SCORES, MASK, "south", units=UNITS)
    with pytest.raises(rb.InputError, match="every batch comes with units="):
        stream.update(SCORES, MASK, "north")
    assert stream.examples == len(set(UNITS))


def test_a_monitor_refuses_a_unit_that_carries_on_and_units_that_were_not_calibrated():
    monitor = rb.Monitor(rb.calibrate(SCORES, MASK, units=UNITS, **RECALL))
    monitor.update(SCORES[:3], MASK[:3], units=["a", "b", "b"])
    with pytest.raises(rb.InputError, match="'b' was in the last batch too"):
        monitor.update(SCORES[3:5], MASK[3:5], units=["b", "c"])
    assert monitor.examples == 2
    with pytest.raises(rb.InputError, match="leave out units="):
        rb.Monitor(rb.calibrate(SCORES, MASK, **RECALL)).update(SCORES, MASK, units=UNITS)


def test_a_bound_that_shuffles_sees_the_units_in_the_order_of_the_rows():
    arguments = {"max_risk": 0.2, "bound": "wsr", "seed": 1}
    plain = rb.calibrate(SCORES, MASK, loss="fnr", **arguments)
    assert (
        rb.calibrate(SCORES, MASK, loss="fnr", units=-np.arange(600), **arguments).lam == plain.lam
    )
    whole = rb.calibrate(SCORES, MASK, loss="fnr", units=UNITS, **arguments)
    assert streamed(SCORES, MASK, UNITS, loss="fnr").calibrate(**arguments) == whole
