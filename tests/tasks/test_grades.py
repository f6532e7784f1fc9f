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


def test_a_cascade_remembers_which_column_is_the_cheap_model(tmp_path):
    frame = pd.DataFrame({"mixtral": CHEAP, "gpt4": COSTLY})
    swapped = frame[["gpt4", "mixtral"]]
    rb.calibrate(CONFIDENCE, frame, loss="quality-drop", max_risk=0.02).save(tmp_path / "c.json")
    cert = rb.load(tmp_path / "c.json")
    assert "'mixtral' as the cheap model" in str(cert)
    assert "swapped" not in str(cert)
    risk = np.mean(cert.predict(CONFIDENCE) * (COSTLY - CHEAP))
    assert cert.evaluate(CONFIDENCE, swapped).risk == pytest.approx(risk)
    assert rb.Monitor(cert).update(CONFIDENCE, swapped).watches[0].risk == pytest.approx(risk)
    stream = rb.Calibrator(loss="quality-drop").update(CONFIDENCE[:500], frame[:500])
    assert stream.update(CONFIDENCE[500:], swapped[500:]).calibrate(max_risk=0.02).lam == cert.lam
    with pytest.raises(rb.InputError, match="no column for 'gpt4'"):
        cert.evaluate(CONFIDENCE, swapped.rename(columns={"gpt4": "other"}))
    with pytest.raises(rb.InputError, match="unlike the earlier"):
        stream.merge(rb.Calibrator(loss="quality-drop").update(CONFIDENCE[::-1], swapped))


def test_a_cheap_model_that_is_clearly_better_raises_a_doubt():
    def printed(first, second):
        qualities = np.stack([first, second], axis=1)
        return str(rb.calibrate(CONFIDENCE, qualities, loss="quality-drop", max_risk=0.03))

    assert "may be swapped" in printed(COSTLY, CHEAP)
    assert "may be swapped" not in printed(COSTLY, COSTLY[::-1])
