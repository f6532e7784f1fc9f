"""Qualities as labels: graded answers and cascades."""

import numpy as np
import pandas as pd
import pytest

import riskbound as rb

RNG = np.random.default_rng(0)
CONFIDENCE = RNG.random(2000)
CHEAP, COSTLY = RNG.beta(1 + 8 * CONFIDENCE, 2), RNG.beta(8, 2, 2000)
GRADED = rb.losses.SelectiveError(graded=True)


def test_graded_answers_are_held_to_their_mean_quality():
    cert = rb.calibrate(CONFIDENCE, CHEAP, loss=GRADED, max_risk=0.25, seed=0)
    answered = cert.predict(CONFIDENCE)
    assert cert.evaluate(CONFIDENCE, CHEAP).risk == pytest.approx(1 - CHEAP[answered].mean())
    assert 0.23 < 1 - CHEAP[answered].mean() < 0.25


def test_grades_must_be_declared_and_within_their_range():
    with pytest.raises(rb.InputError, match=r"SelectiveError\(graded=True\)"):
        rb.calibrate(CONFIDENCE, CHEAP, loss="selective-error", max_risk=0.25)
    with pytest.raises(rb.InputError, match="a quality is from 0 to 1"):
        rb.calibrate(CONFIDENCE, 5 * CHEAP, loss=GRADED, max_risk=0.25)


def test_rows_of_a_unit_are_averaged_and_not_read_as_a_list():
    units, is_right = np.arange(2000) // 4, CHEAP > 0.5
    cert = rb.calibrate(CONFIDENCE, is_right, loss="selective-error", max_risk=0.1, units=units)
    answers = pd.DataFrame({"unit": units, "wrong": ~is_right})[cert.predict(CONFIDENCE)]
    expected = answers.groupby("unit")["wrong"].mean().mean()
    assert cert.evaluate(CONFIDENCE, is_right, units=units).risk == pytest.approx(expected)


def cascade_lam(qualities, **arguments):
    return rb.calibrate(CONFIDENCE, qualities, loss="quality-drop", max_risk=0.02, **arguments).lam


def test_a_cascade_s_columns_go_by_their_names():
    lam = cascade_lam(np.stack([CHEAP, COSTLY], axis=1))
    assert cascade_lam(pd.DataFrame({"costly": COSTLY, "cheap_f1": CHEAP})) == lam
    assert cascade_lam(pd.DataFrame({"small": CHEAP, "large": COSTLY})) == lam
    with pytest.raises(rb.InputError, match="look like the reverse"):
        cascade_lam(pd.DataFrame({"large": COSTLY, "small": CHEAP}))


def test_a_cascade_needs_both_qualities():
    with pytest.raises(rb.InputError, match="cheap then costly"):
        cascade_lam(CHEAP)
    qualities = np.stack([CHEAP, COSTLY], axis=1)
    qualities[7, 1] = np.nan
    with pytest.raises(rb.InputError, match="example 7"):
        cascade_lam(qualities)
