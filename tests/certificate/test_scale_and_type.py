"""New outputs are held to the scale and the type of those that were calibrated on."""

import numpy as np
import pytest

import riskbound as rb
from helpers.samples import flags, masks

RAW, MASK = masks((300, 8, 8))
FRACTIONS = RAW / RAW.max()
BYTES = (FRACTIONS * 255).astype(np.uint8)
WORDS = BYTES * np.uint16(257)
LOGITS = 12 * FRACTIONS - 6


def saved(tmp_path, scores, labels=MASK, **arguments):
    arguments = {"loss": "fnr", "max_risk": 0.3} | arguments
    rb.calibrate(scores, labels, **arguments).save(tmp_path / "c.json")
    return rb.load(tmp_path / "c.json")


def through_text(scores):
    """Floats as they come back from a CSV file."""
    return scores.astype(str).astype(np.float64)


@pytest.mark.parametrize("narrow", [np.float32, np.float16])
@pytest.mark.parametrize("loss", ["fnr", "fpr"])
@pytest.mark.parametrize("max_risk", [0.1, 0.2, 0.3, 0.4, 0.5])
@pytest.mark.parametrize("groups", [None, np.arange(300) % 2])
def test_ties_stay_together_in_another_float_type(tmp_path, narrow, loss, max_risk, groups):
    tied = FRACTIONS.round(1).astype(narrow)
    for calibrated, served in (tied, through_text(tied)), (through_text(tied), tied):
        cert = saved(tmp_path, calibrated, loss=loss, max_risk=max_risk, groups=groups)
        np.testing.assert_array_equal(
            cert.predict(served, groups), cert.predict(calibrated, groups)
        )


@pytest.mark.parametrize("loss", ["fnr", "fpr"])
def test_rounding_never_raises_a_monotone_loss(tmp_path, loss):
    cert = saved(tmp_path, FRACTIONS.astype(np.float64), loss=loss)
    assert cert.evaluate(FRACTIONS.astype(np.float16), MASK).risk <= cert.empirical_risk + 1e-12


def test_rounding_that_merges_scores_is_refused_for_any_other_loss(tmp_path):
    scores, mask = flags(4000)
    crowded = 0.5 + scores.astype(np.float64) / 1e4
    cert = saved(tmp_path, crowded, mask, loss="fdr", seed=0)
    with pytest.raises(rb.InputError, match="merges scores across the threshold"):
        cert.predict(crowded.astype(np.float16))
    tied = scores.astype(np.float64).round(1)
    cert = saved(tmp_path, tied, mask, loss="fdr", seed=0)
    np.testing.assert_array_equal(cert.predict(tied.astype(np.float16)), cert.predict(tied))


@pytest.mark.parametrize(
    ("calibrated", "served"),
    [
        (BYTES, FRACTIONS),
        (BYTES.astype(float), FRACTIONS),
        (FRACTIONS, BYTES),
        (FRACTIONS, LOGITS),
        (LOGITS, FRACTIONS),
        (BYTES, WORDS),
        (WORDS, BYTES),
    ],
)
def test_outputs_on_another_scale_are_refused(tmp_path, calibrated, served):
    cert = saved(tmp_path, calibrated)
    for use in cert.predict, lambda new: cert.evaluate(new, MASK):
        with pytest.raises(rb.InputError, match="those that were calibrated on were"):
            use(served)
    with pytest.raises(rb.InputError, match="calibrated on were"):
        rb.Monitor(cert).update(served, MASK)


def test_outputs_that_are_merely_unusual_work(tmp_path):
    cert = saved(tmp_path, FRACTIONS)
    for new in FRACTIONS - 0.01, FRACTIONS * 1.05, np.zeros((2, 8, 8)), np.full((8, 8), -0.01):
        np.testing.assert_array_equal(cert.predict(new), np.float32(new) >= -cert.lam)
    cert = saved(tmp_path, BYTES)
    for new in BYTES.astype(np.float32), np.zeros((8, 8)), BYTES // 255:
        np.testing.assert_array_equal(cert.predict(new), new >= -cert.lam)


@pytest.mark.parametrize("other", [WORDS, FRACTIONS])
def test_depths_cannot_be_mixed(other):
    with pytest.raises(rb.InputError, match=r"example 150: .*8-bit"):
        rb.calibrate([*BYTES[:150], *other[150:]], MASK, loss="fnr", max_risk=0.3)
    rows = [*BYTES[:150, 0], *other[150:, 0]]
    with pytest.raises(rb.InputError, match="8-bit"):
        rb.calibrate(rows, list(MASK[:, 0]), loss="fnr", max_risk=0.3)
    stream = rb.Calibrator(loss="fnr").update(BYTES, MASK)
    with pytest.raises(rb.InputError, match="8-bit"):
        stream.update(other, MASK)
    assert stream.examples == 300


def test_local_peak_takes_8_bit_maps():
    arguments = {"loss": "fnr", "family": "local-peak", "max_risk": 0.3}
    expected = rb.calibrate(BYTES / np.float32(255), MASK, **arguments)
    assert rb.calibrate(BYTES, MASK, **arguments).lam == expected.lam
