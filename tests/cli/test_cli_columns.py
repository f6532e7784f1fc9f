"""A table gives the λ̂ of its clean form, or an error that names the column and the option."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import riskbound as rb
from helpers.table_files import save

pytestmark = pytest.mark.slow

PETS = ["cat", "dog", "bird"]
MISSES = "--loss miscoverage --max-risk 0.2"
FNR = "--loss fnr --max-risk 0.2"
INTERVALS = f"--family scaled-interval {MISSES}"
RNG = np.random.default_rng(0)
STRAYS = {
    "latency_ms": RNG.uniform(5, 80, 600),
    "fold": RNG.integers(5, size=600),
    "confidence": RNG.random(600),
    "predict": RNG.integers(3, size=600),
    "flag": RNG.integers(2, size=600),
}


@pytest.fixture
def lam(pets):
    return rb.calibrate(*pets, loss="miscoverage", max_risk=0.2).lam


def calibrated(shell, line):
    """λ̂ and the classes. The certificate must also read the same file back."""
    made = shell.json(f"calibrate {line} --out c.json")
    measured = shell.json(f"evaluate c.json {line.partition(' --')[0]}")
    assert measured["risk"] == pytest.approx(made["empirical_risk"])
    return made["lam"], list(rb.load("c.json").classes or ())


def assert_asks(shell, line, column):
    message = shell.error(f"calibrate {line}")
    assert repr(column) in message
    assert "--score-column" in message


@pytest.mark.parametrize("stray", STRAYS)
def test_probabilities_that_sum_to_one_are_the_scores(shell, pets, frame, lam, stray):
    frame.insert(0, stray, STRAYS[stray])
    assert calibrated(shell, f"{save(frame, 't.csv')} {MISSES}") == (lam, PETS)
    frame = frame.set_axis([stray, "p0", "p1", "p2", "label"], axis=1).assign(label=pets[1])
    assert calibrated(shell, f"{save(frame, 't.csv')} {MISSES}") == (lam, ["p0", "p1", "p2"])


@pytest.mark.parametrize("stray", STRAYS)
def test_a_column_in_doubt_is_an_error(shell, pets, frame, lam, stray):
    frame[stray] = STRAYS[stray]
    save(frame.assign(label=pets[1]), "indices.csv")
    assert_asks(shell, f"indices.csv {MISSES}", stray)
    named = "--score-column cat --score-column dog --score-column bird"
    assert calibrated(shell, f"indices.csv {named} {MISSES}") == (lam, PETS)
    save(frame.assign(**np.log(frame[PETS])), "logs.csv")
    assert_asks(shell, f"logs.csv {MISSES}", stray)
    save(frame[["cat", stray]].assign(label=np.int8(pets[1] == 0)), "binary.csv")
    assert_asks(shell, f"binary.csv {FNR}", stray)


@pytest.mark.parametrize("value", [0, 0.001])
def test_a_column_too_small_to_upset_the_sum_is_in_doubt(shell, pets, frame, value):
    frame.insert(0, "seconds", value)
    for labels in (frame.label, pets[1]):
        assert_asks(shell, f"{save(frame.assign(label=labels), 't.csv')} {MISSES}", "seconds")


def test_one_hot_labels_are_not_taken_for_scores(shell, pets, frame):
    frame[["s0", "s1", "s2"]] = frame[PETS]
    frame[PETS] = np.eye(3, dtype=int)[pets[1]]
    assert_asks(shell, f"{save(frame, 't.csv')} {MISSES}", "s0")


def test_a_class_that_no_label_names(shell, frame):
    frame = frame[frame.label != "bird"]
    assert calibrated(shell, f"{save(frame, 't.csv')} {MISSES}")[1] == PETS
    save(frame.assign(**np.log(frame[PETS])), "logs.csv")
    assert_asks(shell, f"logs.csv {MISSES}", "bird")
    assert calibrated(shell, f"logs.csv --classes cat,dog,bird {MISSES}")[1] == PETS


@pytest.mark.parametrize("labels", ["l.csv", "l.npy", "mask.csv", "mask.npy", "indices.npy"])
def test_labels_in_another_file_show_the_scores(shell, pets, frame, labels):
    logs, mask = np.log(frame[PETS]), np.eye(3, dtype=int)[pets[1]]
    save(logs, "s.csv")
    save(frame[["label"]], "l.csv")
    save(pd.DataFrame(mask, columns=PETS).iloc[:, ::-1], "mask.csv")
    np.save("l.npy", frame.label.tolist())
    np.save("mask.npy", mask)
    np.save("indices.npy", pets[1])
    expected = rb.calibrate(logs.to_numpy(), pets[1], loss="miscoverage", max_risk=0.2)
    assert shell.json(f"calibrate s.csv --labels {labels} {MISSES}")["lam"] == expected.lam
    save(logs.assign(fold=STRAYS["fold"]), "s.csv")
    assert_asks(shell, f"s.csv --labels {labels} {MISSES}", "fold")


@pytest.mark.parametrize("pattern", ["prob_{}", "{}_score", "P({})", ".pred_{}"])
@pytest.mark.parametrize("options", ["", "--classes cat,dog,bird"])
def test_headers_with_text_round_the_class(shell, frame, lam, pattern, options):
    headers = {name: pattern.format(name) for name in PETS}
    save(frame.rename(columns=headers).assign(fold=STRAYS["fold"]), "t.csv")
    assert calibrated(shell, f"t.csv {options} {MISSES}") == (lam, PETS)
    save(frame.rename(columns=headers).iloc[:, ::-1], "reversed.csv")
    for new in ("reversed.csv", save(frame, "plain.csv")):
        shell.run(f"predict c.json {new} --out sets.csv")
        assert (pd.read_csv("sets.csv")[PETS] == (frame[PETS] >= -lam)).all(axis=None)


def test_a_certificate_that_knows_only_headers(shell, pets, frame, lam):
    contents = rb.calibrate(*pets, loss="miscoverage", max_risk=0.2).contents
    schema = replace(contents.schema, columns=tuple(PETS))
    rb.Certificate(replace(contents, schema=schema)).save("c.json")
    np.savez("d.npz", scores=pets[0][:, ::-1], labels=2 - pets[1], class_names=PETS[::-1])
    named = f"{save(frame, 't.csv')} --score-column bird --score-column cat --score-column dog"
    for new in ("d.npz", named):
        shell.run(f"predict c.json {new} --out sets.npy")
        assert np.array_equal(np.load("sets.npy"), pets[0] >= -lam)
        assert shell.json(f"evaluate c.json {new}")["risk"] < 0.2


def test_two_kinds_of_scores_for_each_class(shell, frame, lam):
    save(frame.join(np.log(frame[PETS]).add_prefix("log_")), "t.csv")
    assert_asks(shell, f"t.csv {MISSES}", "log_cat")
    named = " ".join(f"--score-column log_{name}" for name in PETS)
    assert calibrated(shell, f"t.csv {named} {MISSES}") == (-np.log(-lam), PETS)


def test_numbered_headers_go_by_their_numbers(shell, pets, lam):
    scores, labels = pets
    save(pd.DataFrame(scores[:, ::-1], columns=["p2", "p1", "p0"]).assign(label=labels), "t.csv")
    assert calibrated(shell, f"t.csv {MISSES}") == (lam, ["p0", "p1", "p2"])
    from_one = pd.DataFrame(scores, columns=["p1", "p2", "p3"]).assign(label=labels + 1)
    assert calibrated(shell, f"{save(from_one, 't.csv')} {MISSES}")[0] == lam
    save(from_one[labels < 2], "t.csv")
    assert "--classes" in shell.error(f"calibrate t.csv {MISSES}")
    expected = rb.calibrate(
        scores[labels < 2], labels[labels < 2], loss="miscoverage", max_risk=0.2
    )
    assert calibrated(shell, f"t.csv --classes 1,2,3 {MISSES}")[0] == expected.lam


@pytest.mark.parametrize("path", ["t.parquet", "t.csv"])
def test_a_column_of_lists_of_scores(shell, pets, frame, path):
    scores, labels = pets[0].round(6), pets[1]
    lam = rb.calibrate(scores, labels, loss="miscoverage", max_risk=0.2).lam
    table = pd.DataFrame({"probs": list(scores), "label": labels})
    assert calibrated(shell, f"{save(table, path)} {MISSES}") == (lam, [])
    shell.run(f"predict c.json {path} --out sets.csv")
    assert np.array_equal(pd.read_csv("sets.csv"), scores >= -lam)
    save(table.assign(label=list(np.eye(3, dtype=int)[labels])), path)
    assert calibrated(shell, f"{path} {MISSES}") == (lam, [])
    save(table.assign(label=frame.label), path)
    assert "--classes" in shell.error(f"calibrate {path} {MISSES}")
    assert calibrated(shell, f"{path} --classes cat,dog,bird {MISSES}") == (lam, PETS)
    save(table.assign(probs=[*scores[:-1], scores[-1, :2]]), path)
    assert "it lists 2 scores" in shell.error(f"calibrate {path} {MISSES}")


def test_columns_that_cannot_be_scores(shell, frame, lam):
    others = {
        "image": [{"bytes": b"\xff", "path": "a"}] * 600,
        "raw": [b"\xff\xfe"] * 600,
        "embedding": [[0.5, 0.25]] * 600,
        "tokens": [["a"]] * 600,
        "when": pd.Timestamp("2024-01-01"),
    }
    assert calibrated(shell, f"{save(frame.assign(**others), 't.parquet')} {MISSES}") == (lam, PETS)


def test_labels_of_minus_one_and_one(shell, pets, frame):
    is_cat = pets[1] == 0
    save(frame[["cat"]].assign(label=np.where(is_cat, "+1", "-1")), "t.csv")
    expected = rb.calibrate(pets[0][:, 0], is_cat, loss="fnr", max_risk=0.2)
    assert calibrated(shell, f"t.csv {FNR}")[0] == expected.lam
    assert "drop --ignore" in shell.error("calibrate t.csv --loss fdr --max-risk 0.1 --ignore -1")
    save(frame[["cat"]].assign(label=pets[1] - 1), "t.csv")
    assert "'-1' is not a binary label" in shell.error(f"calibrate t.csv {FNR}")


@pytest.fixture
def bounds():
    """(lower, point, upper), the true values, and their λ̂."""
    rng = np.random.default_rng(1)
    outputs = rng.normal(size=(200, 1)) + np.array([-1, 0, 2])
    values = outputs[:, 1] + rng.normal(size=200)
    made = rb.calibrate(outputs, values, family="scaled-interval", loss="miscoverage", max_risk=0.2)
    return outputs, values, made.lam


@pytest.mark.parametrize(
    "headers",
    [
        ("lower", "point", "upper"),
        ("yhat_lower", "yhat", "yhat_upper"),
        ("LowerBound", "Prediction", "UpperBound"),
        ("price-lo-90", "price", "price-hi-90"),
        ("lwr", "fit", "upr"),
        ("q025", "q5", "q975"),
        ("0.05", "0.5", "0.95"),
    ],
)
@pytest.mark.parametrize("order", [[1, 0, 2], [2, 1, 0]])
def test_bounds_are_read_by_name(shell, bounds, headers, order):
    outputs, values, lam = bounds
    table = pd.DataFrame(outputs, columns=headers).iloc[:, order].assign(label=values)
    assert calibrated(shell, f"{save(table, 't.csv')} {INTERVALS}")[0] == lam


def test_other_columns_beside_bounds(shell, bounds):
    outputs, values, lam = bounds
    table = pd.DataFrame(outputs, columns=["lower", "point", "upper"]).assign(label=values)
    table["amount"] = STRAYS["latency_ms"][:200]
    assert calibrated(shell, f"{save(table, 't.csv')} {INTERVALS}")[0] == lam
    named = "--score-column point --score-column lower --score-column upper"
    assert calibrated(shell, f"t.csv {named} {INTERVALS}")[0] == lam
    for kept in (["lower", "upper"], ["point"]):
        save(table[[*kept, "amount", "label"]], "t.csv")
        assert_asks(shell, f"t.csv --family interval {MISSES}", "amount")


@pytest.mark.parametrize("form", ["lists", "dictionary", "text"])
def test_null_labels(shell, frame, form):
    goal, labels = "--loss fpr --max-risk 0.2", frame.label.tolist()
    if form == "lists":
        labels = [[name] if row % 7 else [] for row, name in enumerate(labels)]
    cells = pa.array(labels[:400] + [None] * 200)
    cells = cells.dictionary_encode() if form == "dictionary" else cells
    table = pa.Table.from_pandas(frame[PETS]).append_column("label", cells)
    pq.write_table(table, "t.parquet")
    pq.write_table(table[:400], "kept.parquet")
    message = shell.error(f"calibrate t.parquet {goal}")
    assert "row 401" in message
    assert "--skip-unlabelled" in message
    made = shell.json(f"calibrate t.parquet {goal} --skip-unlabelled --out c.json")
    assert (made["lam"], made["n"]) == (shell.json(f"calibrate kept.parquet {goal}")["lam"], 400)
    assert shell.json("evaluate c.json t.parquet --skip-unlabelled")["n"] == 400
    shell.run("predict c.json t.parquet --out sets.npy")


@pytest.mark.parametrize("known", ["t.csv", "t.parquet", "arrow.csv", "python"])
@pytest.mark.parametrize("values", [[False, True], [1.0, 2.0], np.float32([0.1, 2.5])], ids=str)
def test_groups_are_the_same_in_any_format(shell, pets, frame, values, known):
    frame["site"] = np.take(values, np.arange(600) % 2)
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame), "arrow.csv")
    save(frame, "t.npz")
    expected = rb.calibrate(
        *pets, loss="miscoverage", max_risk=0.2, groups=frame.site.to_numpy(), classes=PETS
    )
    expected.save("c.json")
    if known != "python":
        shell.run(f"calibrate {known} --group-column site {MISSES} --out c.json")
    for new in ("t.csv", "t.parquet", "arrow.csv", "t.npz"):
        shell.run(f"predict c.json {new} --group-column site --out sets.npy")
        assert np.array_equal(np.load("sets.npy"), expected.predict(pets[0], frame.site.to_numpy()))


@pytest.mark.parametrize(("known", "new"), [("1.1", "1.10"), ("7", "007")])
def test_names_that_look_like_numbers_stay_apart(shell, frame, known, new):
    save(frame.assign(site=known), "t.csv")
    shell.run(f"calibrate t.csv --group-column site {MISSES} --out c.json")
    save(frame.assign(site=new), "t.csv")
    assert "no such group" in shell.error("evaluate c.json t.csv --group-column site")


@pytest.mark.parametrize("path", ["t.csv", "t.parquet", "t.npz"])
def test_a_missing_group_is_no_group(shell, frame, path):
    save(frame.assign(site=[1.0, np.nan] * 300), path)
    assert "needs a group" in shell.error(f"calibrate {path} --group-column site {MISSES}")
