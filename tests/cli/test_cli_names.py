"""Names in files mean what they mean in Python."""

import numpy as np
import pandas as pd
import pytest

import riskbound as rb

RNG = np.random.default_rng(0)
QUERIES = np.arange(2000) // 8
IS_TRUE = RNG.random(2000) < 0.6
SCORES = RNG.normal(2.0 * IS_TRUE)


@pytest.mark.parametrize("loss", ["miscoverage", "any-false"])
def test_rows_with_words_as_labels_are_lists(shell, loss):
    table = pd.DataFrame({"qid": QUERIES, "score": SCORES, "label": np.where(IS_TRUE, "S", "NS")})
    table.to_csv("claims.csv", index=False)
    expected = rb.calibrate(SCORES, IS_TRUE, units=QUERIES, loss=loss, max_risk=0.2)
    found = shell.json(
        f"calibrate claims.csv --loss {loss} --max-risk 0.2 --unit-column qid "
        "--score-column score --classes NS,S --out c.json"
    )
    assert found["lam"] == pytest.approx(expected.lam)
    risk = shell.json("evaluate c.json claims.csv --unit-column qid")["risk"]
    assert risk == pytest.approx(expected.empirical_risk)
    shell.run("predict c.json claims.csv --unit-column qid --out kept.csv")
    assert pd.read_csv("kept.csv")["in_set"].sum() == expected.predict(SCORES).sum()


@pytest.mark.parametrize("header", ["qid", "QID", "queryid", "docno"])
def test_joined_names_of_ids_are_evident(shell, header):
    pd.DataFrame({header: QUERIES, "score": SCORES, "label": IS_TRUE}).to_csv("a.csv", index=False)
    error = shell.error("calibrate a.csv --loss fnr --max-risk 0.1 --score-column score")
    assert f"--unit-column {header!r}" in error


def test_a_grade_is_not_taken_for_a_label_to_ignore(shell):
    pd.DataFrame({"score": SCORES, "label": QUERIES % 3}).to_csv("a.csv", index=False)
    error = shell.error("calibrate a.csv --loss fnr --max-risk 0.1")
    assert "missed-gain" in error
    assert "--ignore" not in error


@pytest.mark.parametrize(("cheap", "costly"), [("mixtral", "gpt4"), ("small", "large")])
def test_a_cascade_s_columns_are_matched_between_python_and_files(shell, cheap, costly):
    table = pd.DataFrame({"score": SCORES, cheap: IS_TRUE, costly: QUERIES % 8 > 0})
    table.to_csv("a.csv", index=False)
    cert = rb.calibrate(SCORES, table[[cheap, costly]], loss="quality-drop", max_risk=0.03)
    cert.save("python.json")
    risk = pytest.approx(cert.empirical_risk)
    swapped = f"--label-column {costly} --label-column {cheap}"
    assert shell.json(f"evaluate python.json a.csv {swapped}")["risk"] == risk
    printed = shell.run(
        "calibrate a.csv --loss quality-drop --max-risk 0.03 --out shell.json "
        f"--label-column {cheap} --label-column {costly}"
    ).stdout
    assert f"{cheap!r} as the cheap model" in printed
    assert rb.load("shell.json").evaluate(SCORES, table[[costly, cheap]]).risk == risk
