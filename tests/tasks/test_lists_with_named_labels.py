"""Flat scores with units are lists, however their labels are spelled."""

import numpy as np
import pandas as pd
import pytest

import riskbound as rb

RNG = np.random.default_rng(0)
UNITS = RNG.integers(300, size=3000)
IS_TRUE = RNG.random(3000) < 0.6
SCORES = RNG.normal(2.0 * IS_TRUE)
WORDS = np.where(IS_TRUE, "S", "NS")
NAMED = {"classes": ["NS", "S"], "units": UNITS}


@pytest.mark.parametrize(
    "loss", ["miscoverage", "fnr", "any-false", "no-hit", rb.losses.Fdr("zero")]
)
@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (WORDS, ["NS", "S"]),
        (pd.Series(WORDS), ["NS", "S"]),
        (IS_TRUE, ["NS", "S"]),
        (np.uint8(2 - IS_TRUE), [2, 1]),
        (np.uint8(~IS_TRUE), [1, 0]),
    ],
)
def test_named_labels_give_what_booleans_give(loss, labels, classes, tmp_path):
    target = {"loss": loss, "max_risk": 0.2, "units": UNITS}
    expected = rb.calibrate(SCORES, IS_TRUE, **target)
    rb.calibrate(SCORES, labels, classes=classes, **target).save(tmp_path / "c.json")
    cert = rb.load(tmp_path / "c.json")
    assert (cert.lam, cert.n) == (expected.lam, expected.n)
    assert cert.evaluate(SCORES, labels, units=UNITS).risk == pytest.approx(cert.empirical_risk)
    assert f"those labelled {classes[1]!r} are true" in str(cert)


def test_a_stream_and_a_word_to_ignore():
    is_known = np.arange(3000) % 7 > 0
    words = np.where(is_known, WORDS, "unsure")
    expected = rb.calibrate(
        SCORES[is_known], IS_TRUE[is_known], units=UNITS[is_known], loss="any-false", max_risk=0.2
    )
    stream = rb.Calibrator(loss="any-false", classes=["NS", "S"], ignore="unsure")
    for rows in UNITS < 100, UNITS >= 100:
        stream.update(SCORES[rows], words[rows], units=UNITS[rows])
    assert stream.calibrate(max_risk=0.2).lam == expected.lam


def test_the_two_words_do_not_name_a_list_s_items():
    cert = rb.calibrate(SCORES, WORDS, loss="fnr", max_risk=0.2, **NAMED)
    assert cert.predict_names([np.array([3.0, -1.0, 3.0])]) == [[0, 2]]


def test_names_that_do_not_fit_are_refused():
    with pytest.raises(rb.InputError, match="the classes are 'NS', 'S'"):
        rb.calibrate(SCORES, np.char.lower(WORDS), loss="fnr", max_risk=0.2, **NAMED)
    with pytest.raises(rb.InputError, match="classes has 2 names"):
        rb.calibrate(SCORES, WORDS, loss="missed-gain", max_risk=0.2, **NAMED)
