"""A long table gives what the wide table of the same examples gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import riskbound as rb
from helpers.certified import certified

pytestmark = pytest.mark.slow

CLASSES = ["bird", "cat", "dog"]
TARGET = "--loss miscoverage --max-risk 0.2 --out cert.json"
LONG = "--class-column class"


@pytest.fixture
def wide(frame):
    table = frame[[*CLASSES, "label"]].assign(id=[f"{row:04}" for row in range(len(frame))])
    table.to_parquet("wide.parquet")
    return table


def melted(wide, classes=CLASSES):
    others = [header for header in wide if header not in classes]
    rows = wide.melt(others, var_name="class", value_name="score")
    return rows.sample(frac=1, random_state=0, ignore_index=True)


def flagged(rows):
    return rows.assign(label=(rows["label"] == rows["class"]).astype(int))


def save(rows, name):
    if name.endswith(".csv"):
        rows.to_csv(name, index=False)
    else:
        rows.to_parquet(name)


@pytest.mark.parametrize("name", ["long.csv", "long.parquet"])
@pytest.mark.parametrize("labels", ["names", "flags", "booleans"])
def test_the_certificate_is_that_of_the_wide_table(shell, wide, name, labels):
    rows = melted(wide) if labels == "names" else flagged(melted(wide))
    save(rows.astype({"label": bool}) if labels == "booleans" else rows, name)
    expected = certified(shell, f"wide.parquet {TARGET}")
    assert certified(shell, f"{name} {LONG} {TARGET}") == expected


@pytest.mark.parametrize("as_flags", [False, True])
def test_the_classes_0_and_1_are_told_from_flags(shell, as_flags):
    rng = np.random.default_rng(0)
    chance = rng.random(300)
    wide = pd.DataFrame({"0": 1 - chance, "1": chance, "id": range(300)})
    wide["label"] = (rng.random(300) < chance).astype(int).astype(str)
    wide.to_csv("wide.csv", index=False)
    rows = melted(wide, ["0", "1"])
    save(flagged(rows) if as_flags else rows, "long.csv")
    assert certified(shell, f"long.csv {LONG} {TARGET}") == certified(shell, f"wide.csv {TARGET}")


def test_flags_may_mark_several_classes_or_none(shell, wide):
    scores = wide[CLASSES].to_numpy()
    truth = np.random.default_rng(0).random(scores.shape) < scores
    rows = pd.DataFrame({"id": np.repeat(wide["id"], 3), "class": CLASSES * len(wide)})
    save(rows.assign(score=scores.ravel(), label=truth.ravel()), "long.csv")
    found = certified(shell, f"long.csv {LONG} --loss fnr --max-risk 0.2 --out cert.json")
    assert found[0] == rb.calibrate(scores, truth, loss="fnr", max_risk=0.2).lam


def test_each_class_may_have_its_own_gain(shell, wide):
    scores = wide[CLASSES].to_numpy()
    gains = np.random.default_rng(0).integers(4, size=scores.shape).astype(float)
    rows = pd.DataFrame({"id": np.repeat(wide["id"], 3), "class": CLASSES * len(wide)})
    save(rows.assign(score=scores.ravel(), label=gains.ravel()), "long.csv")
    found = certified(shell, f"long.csv {LONG} --loss missed-gain --max-risk 0.2 --out cert.json")
    assert found[0] == rb.calibrate(scores, gains, loss="missed-gain", max_risk=0.2).lam


def test_units_and_weights_are_those_of_each_id(shell, wide):
    wide = wide.assign(patient=np.arange(600) // 2, w=1 + np.arange(600) % 3 / 2)
    wide.to_parquet("wide.parquet")
    save(melted(wide), "long.csv")
    assert "--unit-column 'patient'" in shell.error(
        f"calibrate long.csv {LONG} --id-column id {TARGET}"
    )
    roles = f"--unit-column patient --weight-column w --max-weight 4 {TARGET}"
    expected = certified(shell, f"wide.parquet {roles}")
    assert certified(shell, f"long.csv {LONG} {roles}") == expected
    assert expected[1] == 300


def test_a_saved_certificate_matches_classes_by_name(shell, pets, wide):
    shell.run(f"calibrate pets.npz {TARGET}")
    save(melted(wide).drop(columns="label"), "long.csv")
    shell.run(f"predict cert.json long.csv {LONG} --id-column id --out sets.csv")
    sets = pd.read_csv("sets.csv").sort_values("id")
    expected = rb.load("cert.json").predict(pets[0])
    np.testing.assert_array_equal(sets[["cat", "dog", "bird"]], expected)
    save(melted(wide).replace("bird", "fish"), "long.csv")
    error = shell.error(f"predict cert.json long.csv {LONG} --out more.csv")
    assert "'fish' is not among the classes" in error


def test_unlabelled_ids_are_left_out_whole(shell, wide):
    wide[10:].to_parquet("wide.parquet")
    rows = flagged(melted(wide))
    save(rows.assign(label=rows["label"].where(rows["id"] >= "0010")), "long.csv")
    found = certified(shell, f"long.csv {LONG} --skip-unlabelled {TARGET}")
    assert found == certified(shell, f"wide.parquet {TARGET}")
    save(rows.assign(label=rows["label"].where(rows.index != 5)), "long.csv")
    assert "left out whole" in shell.error(f"calibrate long.csv {LONG} --skip-unlabelled {TARGET}")


@pytest.mark.parametrize("as_flags", [False, True])
def test_a_streamed_log_may_cut_an_id_in_two(shell, wide, monkeypatch, as_flags):
    wide = pd.concat([wide] * 5, ignore_index=True).assign(id=range(3000))
    wide.to_parquet("wide.parquet")
    expected = certified(shell, f"wide.parquet {TARGET}")
    rows = melted(wide).sort_values("id")
    rows = flagged(rows) if as_flags else rows
    Path("log").mkdir()
    for start in range(0, len(rows), 1300):
        rows[start : start + 1300].to_parquet(f"log/{start:05}.parquet", index=False)
    monkeypatch.setattr("riskbound.io.opening.STREAMED_FROM_BYTES", 0)
    assert certified(shell, f"log {LONG} {TARGET}") == expected
    rows[30:33].to_parquet("log/late.parquet", index=False)
    error = shell.error(f"calibrate log {LONG} --unit-column none {TARGET}")
    assert "late.parquet" in error
    assert "the id '10' has a second row" in error


def test_a_certificate_with_no_names_takes_only_numbered_classes(shell, wide):
    np.savez("bare.npz", scores=wide[CLASSES], labels=wide["label"].map(CLASSES.index))
    shell.run(f"calibrate bare.npz {TARGET}")
    save(melted(wide), "long.csv")
    assert "only by position" in shell.error(f"evaluate cert.json long.csv {LONG}")
    save(melted(wide).replace(CLASSES, ["0", "1", "2"]), "long.csv")
    expected = shell.json("evaluate cert.json bare.npz")
    assert shell.json(f"evaluate cert.json long.csv {LONG}") == expected


def with_cell(header, value):
    return lambda rows: rows.assign(**{header: rows[header].where(rows.index != 4, value)})


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda rows: rows.drop(4), "", "the id '0001' has no row for the class 'cat'"),
        (lambda rows: rows.iloc[[*range(1800), 4]], "", "'0001' has a second row for the class"),
        (
            with_cell("site", "b"),
            "--group-column site",
            "'0001' has 'b' here, but 'a' at long.csv, line 5",
        ),
        (with_cell("w", 2), "--weight-column w --max-weight 2", "line 6, column 'w'"),
        (with_cell("label", "fish"), "", "true class in every row"),
        (lambda rows: with_cell("label", 2)(flagged(rows)), "", "line 6, column 'label': '2'"),
        (lambda rows: rows.drop(columns="label"), "", "The columns are 'id', 'class', 'score'"),
        (with_cell("id", ""), "", "line 6, column 'id': the cell is empty"),
        (with_cell("class", ""), "", "line 6, column 'class': the cell is empty"),
        (with_cell("score", None), "", "line 6, column 'score': the cell is empty"),
        (lambda rows: rows.assign(logit=np.log(rows["score"])), "", "--score-column"),
        (lambda rows: rows.rename(columns={"id": "photo"}), "", "--id-column"),
        (lambda rows: rows.assign(label=rows["label"].map(CLASSES.index)), "", "names no class"),
        (lambda rows: rows, "--id-column class", "cannot be the label, the id"),
    ],
)
def test_bad_tables_are_refused(shell, wide, spoil, options, message):
    rows = melted(wide).sort_values(["id", "class"], ignore_index=True).assign(site="a", w=1)
    save(spoil(rows), "long.csv")
    assert message in shell.error(f"calibrate long.csv {LONG} {options} {TARGET}")
