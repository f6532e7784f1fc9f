"""Monitors of risks with weights, units or a negative `lower`."""

import numpy as np
import pytest

import riskbound as rb
from helpers.samples import masks

SCORES, MASK = masks((900, 5))
RNG = np.random.default_rng(0)
WEIGHTS, UNITS = RNG.uniform(0, 1, 900), RNG.permutation(900) // 3


def calibrate(loss="fnr", **options):
    return rb.calibrate(SCORES, MASK, loss=loss, max_risk=0.3, **options)


def row_losses(cert, groups=None):
    missed = (MASK & ~cert.predict(SCORES, groups)).sum(axis=1)
    return missed / np.ma.masked_equal(MASK.sum(axis=1), 0)


def test_a_watch_shows_the_weighted_risk_whatever_the_batches(tmp_path):
    cert = calibrate(sample_weight=WEIGHTS, max_weight=1)
    whole = rb.Monitor(cert).update(SCORES, MASK, sample_weight=WEIGHTS)
    assert whole.watches[0].risk == pytest.approx(np.ma.average(row_losses(cert), weights=WEIGHTS))
    first = rb.Monitor(cert).update(SCORES[:77], MASK[:77], sample_weight=WEIGHTS[:77])
    first.save(tmp_path / "m.json")
    rest = rb.Monitor.load(tmp_path / "m.json")
    assert rest.update(SCORES[77:], MASK[77:], sample_weight=WEIGHTS[77:]).watches == whole.watches
    assert np.isnan(rb.Monitor(cert).update_losses([1], sample_weight=[0]).watches[0].risk)


@pytest.mark.parametrize("groups", [None, UNITS % 2])
@pytest.mark.parametrize("units", [None, UNITS])
@pytest.mark.parametrize("weighting", [None, "given", "pooled"])
def test_losses_count_as_their_outputs_do(groups, units, weighting):
    columns, options, weights = {"groups": groups, "units": units}, {}, None
    if weighting == "given":
        columns["sample_weight"], options, weights = WEIGHTS, {"max_weight": 3}, WEIGHTS
    if weighting == "pooled":
        options, weights = {"max_weight": 3, "average": "pooled"}, MASK.sum(axis=1)
    cert = calibrate(**columns, **options)
    scored, told = rb.Monitor(cert).update(SCORES, MASK, **columns), rb.Monitor(cert)
    told.update_losses(row_losses(cert, groups), groups, units=units, sample_weight=weights)
    assert told.examples == scored.examples
    for mine, theirs in zip(told.watches, scored.watches, strict=True):
        assert mine.n == theirs.n
        assert (mine.risk, mine.evidence) == pytest.approx((theirs.risk, theirs.evidence))


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({"sample_weight": WEIGHTS, "max_weight": 1}, {}, "pass sample_weight="),
        ({"sample_weight": WEIGHTS, "max_weight": 1}, {"sample_weight": [1, 2]}, "above max_w"),
        ({"average": "pooled", "max_weight": 5}, {}, "number of true elements"),
        ({}, {"sample_weight": [1, 1]}, "not weighted"),
        ({"units": UNITS}, {}, "pass units="),
        ({"units": UNITS, "loss": rb.losses.Exceeds("fnr", 0.5)}, {"units": [4, 4]}, "each unit"),
        (
            {"groups": UNITS % 2, "units": UNITS},
            {"groups": [0, 1], "units": [4, 4]},
            "more than one group",
        ),
    ],
)
def test_losses_that_come_otherwise_than_at_calibration(options, given, message):
    monitor = rb.Monitor(calibrate(**options))
    with pytest.raises(rb.InputError, match=message):
        monitor.update_losses([0, 1], **given)
    assert monitor.examples == 0


@pytest.mark.parametrize("lower", [-0.5, -2, -5, 3])
def test_a_range_that_does_not_start_at_zero(lower, tmp_path):
    table = np.full((500, 1), float(lower))
    cert = rb.calibrate_table(table, [0], max_risk=lower + 0.5, lower=lower, upper=lower + 2)
    plain = rb.calibrate_table(table - lower, [0], max_risk=0.5, upper=2)
    losses = np.ma.masked_invalid([0, 2, np.nan, 0.25])
    rb.Monitor(cert).update_losses(losses + lower).save(tmp_path / "m.json")
    (watch,) = rb.Monitor.load(tmp_path / "m.json").watches
    assert (watch.n, watch.risk) == (3, pytest.approx(lower + 0.75))
    assert watch.evidence == pytest.approx(rb.Monitor(plain).update_losses(losses).evidence)
    with pytest.raises(rb.InputError, match="a loss must be"):
        rb.Monitor(cert).update_losses([lower - 0.1])


def test_a_third_label_is_refused_in_a_later_batch_too(tmp_path):
    monitor = rb.Monitor(rb.calibrate(SCORES[:, 0], MASK[:, 0], loss="fnr", max_risk=0.3))
    monitor.update([0.5], [1]).update([0.5], [0]).save(tmp_path / "m.json")
    for each in monitor, rb.Monitor.load(tmp_path / "m.json"):
        with pytest.raises(rb.InputError, match="0, 1 and -1"):
            each.update([0.5], [-1])
        assert each.update([0.5], [0]).examples == 3
