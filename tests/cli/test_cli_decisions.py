"""Abstaining, cascades, lists and several outputs: files give what the same arrays give."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import riskbound as rb
from helpers.table_files import save

pytestmark = pytest.mark.slow

ROWS = 400
TABLES = ["t.csv", "t.parquet"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def write(name, **columns):
    if name.endswith(".npz"):
        np.savez(name, **columns)
    else:
        save(pd.DataFrame({key: list(cells) for key, cells in columns.items()}), name)


def check(shell, name, loss, expected, *, labels="", reading="", calibrating="", risk=None):
    """Calibrate and evaluate, and return the table of predictions."""
    limit = f"--loss {loss} --max-risk {expected.max_risk}"
    found = shell.json(f"calibrate {name} {limit} {labels} {reading} {calibrating} --out c.json")
    assert np.isfinite(found["lam"])
    assert (found["lam"], found["n"]) == (expected.lam, expected.n)
    measured = shell.json(f"evaluate c.json {name} {labels} {reading}")
    assert measured["risk"] == pytest.approx(expected.empirical_risk if risk is None else risk)
    shell.run(f"predict c.json {name} {reading} --out sets.csv")
    return pd.read_csv("sets.csv")


@pytest.mark.parametrize("name", [*TABLES, "t.npz"])
@pytest.mark.parametrize("graded", [False, True])
def test_selective_error_on_one_confidence(shell, rng, name, graded):
    scores = rng.random(ROWS)
    quality = (scores + 0.3 * rng.random(ROWS)).clip(0, 1) if graded else rng.random(ROWS) < scores
    write(name, scores=scores, quality=quality)
    loss = rb.losses.SelectiveError(graded=graded)
    expected = rb.calibrate(scores, quality, loss=loss, max_risk=0.3, seed=0)
    options = f"selective-error --param graded={graded} --seed 0"
    risk = 1 - quality[expected.predict(scores)].mean()
    sets = check(shell, name, options, expected, labels="--label-column quality", risk=risk)
    assert sets["in_set"].tolist() == expected.predict(scores).tolist()
    if graded:
        line = f"calibrate {name} --loss selective-error --max-risk 0.3 --label-column quality"
        assert "--param graded=true" in shell.error(line)


@pytest.fixture
def cascade(rng):
    scores = rng.random(ROWS)
    cheap, costly = rng.random(ROWS) < scores, rng.random(ROWS) < 0.9
    labels = np.stack([cheap, costly], axis=1)
    return scores, cheap, costly, rb.calibrate(scores, labels, loss="quality-drop", max_risk=0.15)


@pytest.mark.parametrize("name", [*TABLES, "t.npz"])
def test_a_cascade_with_a_column_for_each_model(shell, cascade, name):
    scores, cheap, costly, expected = cascade
    write(name, gpt=costly, scores=scores, mixtral=cheap.astype(int))
    labels = "--label-column mixtral --label-column gpt"
    sets = check(shell, name, "quality-drop", expected, labels=labels)
    assert sets["in_set"].tolist() == expected.predict(scores).tolist()
    swapped = shell.json(f"evaluate c.json {name} --label-column gpt --label-column mixtral")
    assert swapped["risk"] == pytest.approx(expected.empirical_risk)


@pytest.mark.parametrize("name", [*TABLES, "t.npz"])
def test_a_cascade_with_both_qualities_in_one_column(shell, cascade, name):
    scores, cheap, costly, expected = cascade
    write(name, scores=scores, labels=np.stack([cheap, costly], axis=1).astype(float))
    check(shell, name, "quality-drop", expected)


@pytest.mark.parametrize("name", [*TABLES, "t.npz"])
def test_a_cascade_with_its_labels_in_another_file(shell, cascade, name):
    scores, cheap, costly, expected = cascade
    write("s.csv", id=np.arange(ROWS), confidence=scores)
    write(name, id=np.arange(ROWS)[::-1], cheap=cheap[::-1], costly=costly[::-1])
    labels = f"--labels {name} --label-column costly --label-column cheap"
    check(shell, "s.csv", "quality-drop", expected, labels=labels)


def test_a_row_that_lacks_one_quality(shell, cascade):
    scores, cheap, costly, _ = cascade
    write("t.csv", scores=scores, a=cheap, b=np.where(np.arange(ROWS) == 3, np.nan, costly))
    line = "calibrate t.csv --loss quality-drop --max-risk 0.2 --label-column a --label-column b"
    assert "line 5, column 'b'" in shell.error(line)
    assert shell.json(f"{line} --skip-unlabelled")["n"] == ROWS - 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "repeat that if there are several"),
        ("--label-column large --label-column small", "look like the reverse"),
        ("--label-column s --label-column s", "'s' twice"),
        ("--label-column small --label-column huge --score-column s", "no label column 'huge'"),
        ("--label-column small --label-column s --score-column s", "both a score and a label"),
        ("--label-column small --score-column s", "cheap then costly"),
    ],
)
def test_a_cascade_refuses(shell, cascade, options, message):
    write("t.csv", s=cascade[0], small=cascade[1], large=cascade[2])
    assert message in shell.error(f"calibrate t.csv --loss quality-drop --max-risk 0.2 {options}")


LIST_LOSSES = ["no-hit", "any-false", "missed-gain"]


def scores_and_labels(rng, loss):
    gains = rng.integers(4, size=(ROWS, 4))
    return rng.normal(gains), gains if loss == "missed-gain" else gains > 0


@pytest.mark.parametrize("name", [*TABLES, "t.npz"])
@pytest.mark.parametrize("loss", LIST_LOSSES)
def test_a_row_for_each_item(shell, rng, name, loss):
    rows = rng.permutation(4 * ROWS)[:-100]
    scores, labels = (each.ravel()[rows] for each in scores_and_labels(rng, loss))
    write(name, query=rows // 4, doc_id=rows % 4, scores=scores, labels=labels)
    expected = rb.calibrate(scores, labels, units=rows // 4, loss=loss, max_risk=0.2)
    sets = check(shell, name, loss, expected, reading="--unit-column query --id-column doc_id")
    assert sets.to_dict("list") == {
        "query": (rows // 4).tolist(),
        "doc_id": (rows % 4).tolist(),
        "in_set": expected.predict(scores, units=rows // 4).tolist(),
    }
    write(name, query=rows // 4, scores=scores, labels=labels)
    line = f"calibrate {name} --loss {loss} --max-risk 0.2 --score-column scores"
    assert "--unit-column" in shell.error(line)


@pytest.mark.parametrize("name", [*TABLES, "t.npz"])
@pytest.mark.parametrize("loss", LIST_LOSSES)
def test_a_row_for_each_list(shell, rng, name, loss):
    scores, labels = scores_and_labels(rng, loss)
    write(name, scores=scores.round(3), labels=labels)
    expected = rb.calibrate(scores.round(3), labels, loss=loss, max_risk=0.2)
    sets = check(shell, name, loss, expected)
    assert sets.to_numpy().tolist() == expected.predict(scores.round(3)).tolist()


@pytest.mark.parametrize("loss", LIST_LOSSES)
def test_a_column_for_each_item_pairs_by_name(shell, rng, loss):
    scores, labels = scores_and_labels(rng, loss)
    columns = {f"score_{item}": scores[:, at] for at, item in enumerate("abcd")}
    write("t.csv", **columns, **{f"is_{item}": labels[:, at] for at, item in enumerate("abcd")})
    expected = rb.calibrate(scores, labels, loss=loss, max_risk=0.2)
    names = " ".join(f"--label-column is_{item}" for item in "cabd")
    named = " ".join(f"--score-column {header}" for header in columns)
    sets = check(shell, "t.csv", loss, expected, labels=names, calibrating=named)
    assert sets.to_numpy().tolist() == expected.predict(scores).tolist()


@pytest.fixture
def outputs(rng):
    points = rng.normal([0, 20], size=(ROWS, 2)).round(3)
    values = rng.normal(points).round(3)
    arguments = {"loss": "miscoverage", "family": "interval", "max_risk": 0.1}
    return points, values, rb.calibrate(points, values, **arguments)


@pytest.mark.parametrize("name", TABLES)
def test_several_outputs_are_never_bounds_and_pair_by_name(shell, outputs, name):
    points, values, expected = outputs
    write(name, pred_low=points[:, 0], pred_high=points[:, 1], low=values[:, 0], high=values[:, 1])
    named = "--family interval --score-column pred_high --score-column pred_low"
    labels = "--label-column low --label-column high"
    sets = check(shell, name, "miscoverage", expected, labels=labels, calibrating=named)
    assert list(sets) == ["high_lower", "high_upper", "low_lower", "low_upper"]
    assert np.allclose(sets, expected.predict(points)[:, ::-1].reshape(-1, 4))


def test_several_outputs_keep_their_order_beside_an_array_of_labels(shell, outputs):
    points, values, expected = outputs
    write("t.csv", high=points[:, 0], low=points[:, 1])
    np.save("y.npy", values)
    named = "--family interval --score-column high --score-column low"
    check(shell, "t.csv", "miscoverage", expected, labels="--labels y.npy", calibrating=named)


@pytest.mark.parametrize("name", [*TABLES, "t.npz"])
def test_several_outputs_as_matrices(shell, outputs, name):
    points, values, expected = outputs
    write(name, scores=points, labels=values)
    sets = check(shell, name, "miscoverage", expected, calibrating="--family interval")
    assert list(sets) == ["0_lower", "0_upper", "1_lower", "1_upper"]
    shell.run(f"predict c.json {name} --out sets.npy")
    assert np.array_equal(np.load("sets.npy"), expected.predict(points))


def test_names_that_partly_pair_are_refused(shell, outputs):
    points, values, _ = outputs
    write("t.csv", p_x=points[:, 0], p_y=points[:, 1], x=values[:, 0], depth=values[:, 1])
    line = "calibrate t.csv --loss miscoverage --family interval --max-risk 0.1"
    columns = "--score-column p_x --score-column p_y --label-column depth --label-column x"
    assert "in other places" in shell.error(f"{line} {columns}")


@pytest.fixture
def retrieval(shell, rng):
    """Each query has four judged documents, and the first query's best is not retrieved."""
    scores, gains = scores_and_labels(rng, "missed-gain")
    scores[0, 0], gains[0, 0] = -np.inf, 3
    cells = list(np.ndindex(scores.shape))
    run = "".join(f"q{q}\tQ0\td{d}\t0\t{scores[q, d]}\tx\n" for q, d in cells[1:])
    Path("run.tsv").write_text(run)
    Path("bm25.run.gz").write_bytes(gzip.compress(run.encode()))
    Path("qrels").write_text("".join(f"q{q} 0 d{d} {gains[q, d]}\n" for q, d in cells))
    return scores.ravel(), gains.ravel(), np.arange(scores.size) // 4


@pytest.mark.parametrize("name", ["bm25.run.gz", "run.tsv --format trec"])
@pytest.mark.parametrize("loss", ["fnr", "selective-error", *LIST_LOSSES])
def test_trec_files(shell, retrieval, name, loss):
    scores, gains, units = retrieval
    labels = np.where(gains >= 2, gains, 0) if loss == "missed-gain" else gains >= 2
    expected = rb.calibrate(scores, labels, units=units, loss=loss, max_risk=0.3, seed=0)
    qrels = "--labels qrels --min-relevance 2"
    risk = expected.evaluate(scores, labels, units=units).risk
    sets = check(shell, name, f"{loss} --seed 0", expected, labels=qrels, risk=risk)
    assert sets["in_set"].tolist() == expected.predict(scores, units=units)[1:].tolist()
    assert sets[["query", "document"]][2:4].to_numpy().tolist() == [["q0", "d3"], ["q1", "d0"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("bm25.run.gz", "give the qrels with --labels"),
        ("qrels --labels bm25.run.gz", "--format trec"),
        ("qrels --labels bm25.run.gz --format trec", "give the run first"),
        ("run.tsv --labels qrels", "--format trec"),
        ("bm25.run.gz --labels qrels --unit-column none", "--unit-column does not apply"),
        ("bm25.run.gz --labels qrels --min-relevance 4", "with --min-relevance 4, no document"),
        ("run.tsv --min-relevance 2", "is for --format trec"),
    ],
)
def test_trec_options_that_do_not_fit(shell, retrieval, options, message):
    assert message in shell.error(f"calibrate {options} --loss fnr --max-risk 0.2")
