"""`riskbound export --sql`, on the very files that were calibrated on."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import riskbound as rb

pytestmark = pytest.mark.slow

TARGET = "--loss miscoverage --max-risk 0.2 --out c.json"


def selected(shell, options, path):
    sql = shell.run(f"export c.json --sql {options}").stdout_bytes.decode()
    return np.array(duckdb.sql(f"SELECT {sql} FROM '{path}'").fetchall()).squeeze()


@pytest.mark.parametrize("path", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("sites", [["São\tPaulo", "o'er\nthere"], [1, 2], [True, False]])
def test_the_scores_and_groups_are_those_of_the_calibration(shell, frame, path, sites):
    table = pd.DataFrame(
        {"p\xa0cat": frame.cat, "label": frame.label == "cat", "site": sites * 300}
    )
    (table.to_csv if path.endswith("csv") else table.to_parquet)(path, index=False)
    shell.run(f"calibrate {path} --group-column site --loss fnr --max-risk 0.2 --out c.json")
    expected = rb.load("c.json").predict(frame.cat, table.site)
    assert np.array_equal(selected(shell, "--group-column site", path), expected)


def test_classes(shell, frame, pets):
    frame.rename(columns=lambda name: name if name == "label" else f"p_{name}").to_parquet(
        "t.parquet"
    )
    shell.run(f"calibrate t.parquet {TARGET}")
    sets = rb.load("c.json").predict(pets[0])
    assert np.array_equal(selected(shell, "", "t.parquet"), sets)
    assert np.array_equal(selected(shell, "--class dog", "t.parquet"), sets[:, 1])
    assert np.array_equal(
        selected(shell, "--class dog --score-column p_dog", "t.parquet"), sets[:, 1]
    )
    assert 'AS "bird_in_set"' in shell.run("export c.json --sql").stdout


@pytest.mark.parametrize(
    ("label", "option"),
    [
        ("labels", ""),
        ("unit price", "--label-column unit_price"),
        ("price", "--label-column price"),
    ],
)
def test_intervals(shell, frame, label, option):
    pd.DataFrame({"guess": frame.cat, label: frame.dog}).to_parquet("t.parquet")
    shell.run(f"calibrate t.parquet --family interval {TARGET} {option}")
    ends = rb.load("c.json").predict(frame.cat)
    inside = (ends[:, 0] <= frame.dog) & (frame.dog <= ends[:, 1])
    assert "--label-column" in shell.error("export c.json --sql")
    assert np.array_equal(selected(shell, f"--label-column '{label}'", "t.parquet"), inside)
    np.testing.assert_allclose(selected(shell, "--select", "t.parquet"), ends)


def test_errors_name_the_options(shell, pets):
    rb.calibrate(*pets, loss="miscoverage", max_risk=0.2).save("c.json")
    assert "give --sql" in shell.error("export c.json")
    assert "with --score-column;" in shell.error("export c.json --sql")
    rb.calibrate(*pets[0].T[:2], loss="miscoverage", family="interval", max_risk=0.2).save("c.json")
    message = shell.error("export c.json --sql --score-column p")
    assert "--label-column" in message
    assert "--select" in message


def test_a_group_column_is_recorded_as_spelled_and_its_cells_are_not_trimmed(shell, frame):
    regions = ["eu", " us"] * 300
    table = pd.DataFrame({"p": frame.cat, "label": frame.label == "cat", "sales region": regions})
    table.to_csv("t.csv", index=False)
    shell.run("calibrate t.csv --group-column sales_region --loss fnr --max-risk 0.2 --out c.json")
    assert rb.load("c.json").to_dict()["headers"]["group"] == "sales region"
    found = selected(shell, "--group-column 'sales region'", "t.csv")
    assert np.array_equal(selected(shell, "", "t.csv"), found)
    assert [each is None for each in found] == [False, True] * 300
    cert = rb.load("c.json")
    trimmed = """(SELECT p, TRIM("sales region") AS g FROM 't.csv')"""
    found = duckdb.sql(f"SELECT {cert.to_sql(group_column='g')} FROM {trimmed}").fetchall()
    assert np.array_equal(np.ravel(found), cert.predict(frame.cat, ["eu", "us"] * 300))


def test_a_group_column_that_had_no_name_is_asked_for(shell, frame):
    regions, labels = ["eu", "us"] * 300, frame.label == "cat"
    rb.calibrate(frame.cat, labels, groups=regions, loss="fnr", max_risk=0.2).save("c.json")
    assert "--group-column" in shell.error("export c.json --sql")
