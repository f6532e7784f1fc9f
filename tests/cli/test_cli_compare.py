"""`riskbound compare`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import riskbound as rb
from riskbound.cli import app

TARGET = "--loss miscoverage --max-risk 0.1 --seed 1 --repeats 2"
ARGUMENTS = {"loss": "miscoverage", "max_risk": 0.1, "seed": 1, "repeats": 2}


def test_it_has_every_option_of_calibrate():
    commands = typer.main.get_command(app).commands
    calibrate, compare = ({p.name for p in commands[n].params} for n in ("calibrate", "compare"))
    assert calibrate <= compare


@pytest.mark.parametrize("name", ["pets.npz", "names.csv", "indices.csv"])
def test_it_gives_the_librarys_numbers(shell, pets, frame, name):
    frame.to_csv("names.csv", index=False)
    frame.assign(label=pets[1]).to_csv("indices.csv", index=False)
    printed, expected = shell.json(f"compare {name} {TARGET}"), rb.compare(*pets, **ARGUMENTS)
    assert (printed["best"], printed["seed"], printed["certificate"]) == (expected.best, 1, None)
    assert list(printed["results"]) == list(expected.results)
    assert printed["results"]["aps"]["sizes"] == pytest.approx(expected.results["aps"].sizes)
    assert printed["results"]["best-class"]["mean_size"] is None


def test_families_take_parameters(shell, pets):
    line = (
        f"compare pets.npz {TARGET} --family raps --family top-k --param free=0 --param penalty=1"
    )
    expected = rb.compare(*pets, families=[rb.families.Raps(1, 0), "top-k"], **ARGUMENTS)
    sizes = {label: found["mean_size"] for label, found in shell.json(line)["results"].items()}
    assert sizes == {label: found.mean_size for label, found in expected.results.items()}


@pytest.mark.parametrize("is_whole", [False, True])
def test_a_table_of_intervals_needs_no_family(shell, is_whole):
    points, noise = np.random.default_rng(0).normal(50, 10, size=(2, 300))
    values = (points + noise - 50).astype(int if is_whole else float)
    table = pd.DataFrame({"upper": points + 5, "lower": points - 5, "label": values})
    table.to_csv("t.csv", index=False)
    expected = rb.compare(table[["lower", "upper"]].to_numpy(), values, **ARGUMENTS)
    found = shell.json(f"compare t.csv {TARGET}")["results"]["interval"]
    assert found["sizes"] == pytest.approx(expected.results["interval"].sizes)


def test_out_certifies_and_saves_the_winner(shell, pets, frame):
    frame.assign(site=np.arange(600) % 2).to_csv("t.csv", index=False)
    line = f"compare t.csv {TARGET} --family threshold --family top-k --group-column site"
    assert "not covered by the guarantee" in (plain := shell.run(line).stdout)
    assert "--out FILE" in plain
    printed = shell.run(f"{line} --out c.json --certify-share 0.4 --plot p.png").stdout
    assert "Guarantee:" in printed
    assert "not covered" not in printed
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    saved = rb.load("c.json")
    assert (saved.examples, saved.classes, len(saved.lams)) == (240, ("cat", "dog", "bird"), 2)
    shell.run("evaluate c.json t.csv --group-column site")
    assert shell.json(f"{line} --out c.json")["certificate"]["examples"] == 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--family aps --family aps", "each --family once"),
        ("--family nope", "unknown family"),
        ("--certify-share 0.3", "give --out too"),
        ("--out pets.npz", "also an input"),
        ("--loss fnr", "one --max-risk for each --loss"),
    ],
)
def test_bad_options(shell, pets, options, message):
    assert message in shell.error(f"compare pets.npz {TARGET} {options}")


def test_nothing_is_saved_if_nothing_is_certifiable(shell, pets):
    line = "compare pets.npz --loss miscoverage --max-risk 0.001 --out c.json"
    assert "no family can be certified" in shell.error(line, code=3)
    assert not Path("c.json").exists()
