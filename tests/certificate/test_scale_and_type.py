"""New outputs are held to the scale and the type of those that were calibrated on."""

from itertools import permutations

import ml_dtypes
import numpy as np
import pytest

import riskbound as rb
from helpers.samples import classes, flags, masks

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
        (BYTES, LOGITS),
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


def test_floats_from_0_to_255_cannot_be_mixed_with_fractions():
    steps = BYTES.astype(np.float32)
    with pytest.raises(rb.InputError, match="whole numbers, as of an 8-bit map"):
        rb.calibrate([*FRACTIONS[:200], *steps[200:]], MASK, loss="fnr", max_risk=0.3)
    with pytest.raises(rb.InputError, match="whole numbers, as of an 8-bit map"):
        rb.Calibrator(loss="fnr").update(FRACTIONS, MASK).update(steps, MASK)


def test_local_peak_takes_8_bit_maps():
    arguments = {"loss": "fnr", "family": "local-peak", "max_risk": 0.3}
    expected = rb.calibrate(BYTES / np.float32(255), MASK, **arguments)
    assert rb.calibrate(BYTES, MASK, **arguments).lam == expected.lam


class FromOne(rb.Family):
    task = "segmentation"

    def levels(self, outputs):
        return 1 - outputs


TIED = (0.9 + FRACTIONS.astype(np.float64) / 10).round(2)
ROUNDINGS = {
    "float32": lambda scores: scores.astype(np.float32),
    "float32 in a list": lambda scores: scores.astype(np.float32).tolist(),
    "bfloat16": lambda scores: scores.astype(ml_dtypes.bfloat16),
    "bfloat16 from torch": lambda scores: scores.astype(ml_dtypes.bfloat16).astype(np.float32),
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("family", ["threshold", FromOne()])
@pytest.mark.parametrize("loss", ["fnr", "fpr"])
@pytest.mark.parametrize("max_risk", [0.1, 0.2, 0.3, 0.4, 0.5])
def test_no_rounding_of_ties_raises_the_risk(rounding, family, loss, max_risk):
    cert = rb.calibrate(TIED, MASK, loss=loss, family=family, max_risk=max_risk)
    assert cert.evaluate(ROUNDINGS[rounding](TIED), MASK).risk <= cert.empirical_risk + 1e-12


@pytest.mark.parametrize("point", [0.1, 0.3, 0.7, 1234.5678])
def test_tied_predictions_stay_inside_their_intervals(point):
    points, truths = np.full(300, point), np.where(np.arange(300) % 2, 2 * point, 0)
    cert = rb.calibrate(points, truths, loss="miscoverage", family="interval", max_risk=0.1)
    assert cert.evaluate(points.astype(np.float32), truths).risk == 0


def test_rounding_that_makes_new_ties_or_loses_the_threshold_is_refused():
    scores, mask = masks((300, 10))
    crowded = 0.5 + scores.astype(np.float64) / 1e4
    arguments = {"loss": "fpr", "family": "top-k", "max_risk": 0.2, "lambdas": range(11)}
    cert = rb.calibrate(crowded, mask, **arguments)
    with pytest.raises(rb.InputError, match="merges scores"):
        cert.predict(crowded.astype(np.float16))
    cert = rb.calibrate(scores.astype(np.float64) / 3, mask, **arguments)
    np.testing.assert_array_equal(cert.predict(scores).sum(axis=1), cert.lam)
    floored = np.where(scores > 0.7, scores, -1e9)
    served = np.where(scores > 0.7, scores, -np.inf).astype(np.float16)
    with pytest.raises(rb.InputError, match="into -inf"):
        rb.calibrate(floored, mask, loss="fnr", max_risk=0.05).predict(served)


def test_logits_log_probabilities_and_probabilities_are_told_apart():
    probabilities, labels = classes((300, 5))
    logarithms = np.log(probabilities)
    forms = probabilities, logarithms, logarithms - logarithms.mean(axis=1, keepdims=True)
    for calibrated, served in permutations(forms, 2):
        stream = rb.Calibrator(loss="miscoverage").update(calibrated, labels)
        with pytest.raises(rb.InputError, match="calibrated on were"):
            stream.calibrate(max_risk=0.1).predict(served[:5])
        with pytest.raises(rb.InputError, match="calibrated on were"):
            stream.update(served, labels)


def test_each_image_of_a_list_is_held_to_the_scale(tmp_path):
    with pytest.raises(rb.InputError, match="calibrated on were"):
        saved(tmp_path, FRACTIONS).predict([FRACTIONS[0], FRACTIONS[1] * 255])


def test_an_outlier_is_no_other_scale(tmp_path):
    cert = saved(tmp_path, FRACTIONS[:, 0, 0] / 3, MASK[:, 0, 0])
    assert cert.predict([0.0, 3.2]).tolist() == [False, True]
    assert cert.predict(np.full(100, 3.2)).all()
    blank = saved(tmp_path, np.zeros_like(BYTES))
    assert blank.predict(BYTES).all()


def retrieval():
    rng = np.random.default_rng(0)
    relevant = rng.random((200, 39)) < 0.1
    cosines = rng.normal(0.2 + 0.4 * relevant, 0.12).clip(-1, 0.95)
    ranks = -1.0 - (-cosines).argsort(axis=1).argsort(axis=1)
    bm25 = np.where(cosines > 0.15, 3 + rng.exponential(6, cosines.shape), 0)
    return {"cosines": cosines, "ranks": ranks, "bm25": bm25}, relevant


@pytest.mark.parametrize("loss", ["fnr", "any-false"])
@pytest.mark.parametrize(
    ("calibrated", "served"),
    [("ranks", "cosines"), ("ranks", "bm25"), ("cosines", "ranks"), ("cosines", "bm25")],
)
def test_one_retriever_s_scores_are_refused_for_another_s(tmp_path, loss, calibrated, served):
    scores, relevant = retrieval()
    units = np.repeat(np.arange(200), 39)
    target = {"loss": loss, "max_risk": 0.3 if loss == "fnr" else 0.6, "units": units}
    cert = saved(tmp_path, scores[calibrated].ravel(), relevant.ravel(), **target)
    for new, ids in (scores[served].ravel(), units), (scores[served].ravel(), None):
        with pytest.raises(rb.InputError, match="calibrated on were"):
            cert.predict(new, units=ids)
    assert cert.predict(scores[served][0]).shape == (39,)


def test_scores_that_are_partly_or_barely_outside_the_range_work(tmp_path):
    scores, relevant = retrieval()
    cosines, ranks = scores["cosines"], scores["ranks"]
    cert = saved(tmp_path, cosines, relevant)
    padded = np.where(np.arange(39) < 3, cosines, -1e9)
    for new in np.where(relevant, scores["bm25"], cosines), 1 + cosines / 10, padded:
        np.testing.assert_array_equal(cert.predict(new), new >= -cert.lam)
    assert not saved(tmp_path, ranks, relevant).predict(ranks - 39).any()


@pytest.mark.parametrize(("loss", "label", "shift"), [("fnr", True, -30), ("fpr", False, 30)])
def test_the_class_that_calibration_never_saw_may_score_far_away(tmp_path, loss, label, shift):
    scores = np.random.default_rng(0).normal(size=500)
    cert = saved(tmp_path, scores, np.full(500, label), loss=loss)
    assert (cert.predict(scores + shift) != label).all()


def test_rounded_logits_that_start_with_one_hot_rows_are_not_taken_for_probabilities():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=4000)
    scores = rng.normal(np.eye(3)[labels], 0.3).round()
    scores[0] = [-1, 2, 0]
    cert = rb.calibrate(scores, labels, loss="miscoverage", max_risk=0.1)
    batch = np.vstack([np.eye(3), scores[:50]])
    assert np.array_equal(cert.predict(batch), batch >= -cert.lam)
    with pytest.raises(rb.InputError, match="probabilities"):
        cert.predict(np.tile(np.eye(3), (9, 1)))
