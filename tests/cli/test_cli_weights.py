"""--weight-column, --max-weight and --average reach the library."""

from pathlib import Path

import numpy as np
import pytest

import riskbound as rb
from helpers.table_files import save
from riskbound import simulate

pytestmark = pytest.mark.slow

PETS = ["cat", "dog", "bird"]
MISSES = "--loss miscoverage --max-risk 0.2"
WEIGHTS = 0.5 + np.arange(600) % 3
WEIGHTED = f"{MISSES} --weight-column w --max-weight 2.5"
ARGUMENTS = {"loss": "miscoverage", "max_risk": 0.2, "sample_weight": WEIGHTS, "max_weight": 2.5}


@pytest.mark.parametrize("path", ["t.csv", "t.parquet", "t.npz"])
def test_every_command_takes_weights(shell, pets, frame, path):
    expected = rb.calibrate(*pets, **ARGUMENTS)
    save(frame.assign(w=WEIGHTS), path)
    made = shell.json(f"calibrate {path} {WEIGHTED} --out c.json --plot curve.png")
    assert made["lam"] == expected.lam
    assert made["effective_n"] == pytest.approx(WEIGHTS.sum() ** 2 / (WEIGHTS**2).sum())
    assert made["mean_size"] == expected.mean_size
    assert shell.json("show c.json") == made
    assert "give --weight-column" in shell.error(f"evaluate c.json {path}")
    measured = shell.json(f"evaluate c.json {path} --weight-column w")
    assert measured["risk"] == pytest.approx(expected.empirical_risk)
    audit = rb.audit(*pets, n_calibration=300, trials=3, seed=0, **ARGUMENTS)
    assert shell.json(f"audit {path} {WEIGHTED} --trials 3 --seed 0")["lams"] == list(audit.lams)
    shell.run(f"predict c.json {path} --out sets.npy")
    assert np.array_equal(np.load("sets.npy"), expected.predict(pets[0]))


@pytest.mark.parametrize("labels", ["l.csv", "l.npz"])
@pytest.mark.parametrize("with_scores", [True, False])
def test_weights_in_either_of_two_files(shell, pets, frame, labels, with_scores):
    frame = frame.assign(w=WEIGHTS, id=np.arange(600) * 7)
    save(frame.drop(columns="label" if with_scores else ["label", "w"]), "s.csv")
    save(frame.drop(columns=[*PETS, "w"] if with_scores else PETS)[::-1], labels)
    made = shell.json(f"calibrate s.csv --labels {labels} {WEIGHTED}")
    assert made["lam"] == rb.calibrate(*pets, **ARGUMENTS).lam


def test_weights_with_decimal_commas_beside_the_labels(shell, pets, frame):
    save(frame[PETS], "s.csv")
    frame[["label"]].assign(w=WEIGHTS).to_csv("l.csv", sep=";", decimal=",", index=False)
    made = shell.json(f"calibrate s.csv --labels l.csv {WEIGHTED}")
    assert made["lam"] == rb.calibrate(*pets, **ARGUMENTS).lam


def test_weights_are_left_out_with_their_rows(shell, pets, frame):
    frame.loc[:9, "label"] = "?"
    save(frame.assign(w=WEIGHTS), "t.csv")
    rest = ARGUMENTS | {"sample_weight": WEIGHTS[10:]}
    expected = rb.calibrate(pets[0][10:], pets[1][10:], **rest)
    assert shell.json(f"calibrate t.csv {WEIGHTED} --ignore ?")["lam"] == expected.lam


@pytest.mark.parametrize("cell", ["", "-1", "nan", "inf", "heavy"])
def test_a_bad_weight_names_its_line(shell, frame, cell):
    save(frame.assign(w=["1", "1", cell] + ["1"] * 597), "t.csv")
    assert "t.csv, line 4, column 'w': " in shell.error(f"calibrate t.csv {WEIGHTED}")


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (-WEIGHTS, "array 'w', example 0: the weight is -0.5"),
        (WEIGHTS[1:], "has weights for 599 examples"),
        (WEIGHTS.astype(str), "must be one number for each example"),
    ],
)
def test_bad_arrays_of_weights(shell, pets, weights, message):
    np.savez("d.npz", scores=pets[0], labels=pets[1], w=weights)
    assert message in shell.error(f"calibrate d.npz {WEIGHTED}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--weight-column w", "--weight-column needs --max-weight, the largest"),
        ("--max-weight 3", "with --max-weight 3, so pass --weight-column as well"),
        ("--weight-column w --max-weight 2", "row 3 of the data: the weight column holds 2.5"),
        ("--weight-column w --max-weight 0", "--max-weight must"),
        ("--average pooled", "--average pooled needs --max-weight"),
        ("--average micro", "--average must be"),
    ],
)
def test_options_that_do_not_go_together(shell, frame, options, message):
    save(frame.assign(w=WEIGHTS), "t.csv")
    assert message in shell.error(f"calibrate t.csv {MISSES} {options}")


def test_a_pooled_average(shell):
    scores, masks = simulate.tumors(200, size=12)
    np.savez("d.npz", scores=scores, labels=masks)
    pooled = {"loss": "fnr", "max_risk": 0.2, "average": "pooled", "max_weight": 30}
    line = "d.npz --loss fnr --max-risk 0.2 --average pooled --max-weight 30"
    made = shell.json(f"calibrate {line} --out c.json --plot curve.png")
    assert made["lam"] == rb.calibrate(scores, masks, **pooled).lam
    assert Path("curve.png").exists()
    assert shell.json("evaluate c.json d.npz")["risk"] == pytest.approx(made["empirical_risk"])
    audit = rb.audit(scores, masks, n_calibration=100, trials=3, seed=0, **pooled)
    assert shell.json(f"audit {line} --trials 3 --seed 0")["lams"] == list(audit.lams)
