"""The columns that plugins need are read by name, and never as scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import riskbound as rb
from helpers.table_files import save
from riskbound.io import read

pytestmark = pytest.mark.slow

PETS = ["cat", "dog", "bird"]
AMOUNTS = 1 + np.arange(600) % 4
BOOSTS = np.random.default_rng(0).random((600, 3)) / 4


@dataclass(frozen=True)
class MoneyLost(rb.Loss):
    name = "money-lost"
    task = "multiclass"
    needs = ("amount",)
    upper = 4.0

    def __call__(self, labels, sets, amount):
        return amount * rb.losses.Miscoverage()(labels, sets)


@dataclass(frozen=True)
class Boosted(rb.Family):
    name = "boosted"
    task = ("multiclass", "binary")
    elementwise = True

    column: str = "boost"

    @property
    def needs(self):
        return (self.column,)

    def scores(self, outputs, **extras):
        return outputs + extras[self.column]


@pytest.fixture(autouse=True)
def plugins(shell):
    rb.register(MoneyLost)
    rb.register(Boosted)


@pytest.mark.parametrize("files", ["t.csv", "t.npz", "s.csv --labels l.parquet"])
@pytest.mark.parametrize("option", ["", "--extra-column amount"])
def test_a_loss_gets_its_column(shell, pets, frame, files, option):
    frame = frame.assign(amount=AMOUNTS, id=np.arange(600) * 7)
    for path in "t.csv", "t.npz":
        save(frame, path)
    save(frame[["id", *PETS]], "s.csv")
    save(frame.drop(columns=PETS)[::-1], "l.parquet")
    arguments = {"loss": MoneyLost(), "max_risk": 0.5, "extras": {"amount": AMOUNTS}}
    expected = rb.calibrate(*pets, **arguments)
    line = f"{files} --loss money-lost --max-risk 0.5 {option}"
    assert shell.json(f"calibrate {line} --out c.json --plot curve.png")["lam"] == expected.lam
    assert shell.json(f"evaluate c.json {files}")["risk"] == pytest.approx(expected.empirical_risk)
    assert shell.json(f"audit {line} --trials 2")["trials"] == 2
    shell.run("predict c.json s.csv --out sets.npy")
    assert np.array_equal(np.load("sets.npy"), expected.predict(pets[0]))


def test_a_loss_is_checked_with_its_column(shell, frame):
    save(frame.assign(amount=AMOUNTS), "t.csv")
    assert "No law was broken" in shell.run("check money-lost --data t.csv").stdout


def test_a_tail_gets_the_column_of_its_loss(shell, pets, frame):
    save(frame.assign(amount=AMOUNTS), "t.csv")
    loss = rb.losses.Exceeds(MoneyLost(), 2)
    expected = rb.calibrate(*pets, loss=loss, max_risk=0.1, extras={"amount": AMOUNTS})
    tail = "--loss exceeds --param loss=money-lost --param level=2 --max-risk 0.1"
    assert shell.json(f"calibrate t.csv {tail}")["lam"] == expected.lam


@pytest.mark.parametrize("path", ["t.csv", "t.parquet", "t.npz"])
def test_a_family_gets_its_column_to_predict_too(shell, pets, frame, path):
    save(frame.assign(lift=BOOSTS.tolist()), path)
    expected = rb.calibrate(pets[0] + BOOSTS, pets[1], loss="miscoverage", max_risk=0.2)
    line = f"{path} --loss miscoverage --max-risk 0.2 --family boosted --param column=lift"
    assert shell.json(f"calibrate {line} --out c.json")["lam"] == expected.lam
    np.savez("reversed.npz", scores=pets[0][:, ::-1], lift=BOOSTS[:, ::-1], class_names=PETS[::-1])
    for new in path, "reversed.npz":
        shell.run(f"predict c.json {new} --out sets.npy")
        assert np.array_equal(np.load("sets.npy"), expected.predict(pets[0] + BOOSTS))


def test_an_extra_is_not_a_score(shell, pets):
    save(pd.DataFrame({"score": pets[0][:, 0], "amount": AMOUNTS, "label": pets[1] == 0}), "t.csv")
    line = "calibrate t.csv --loss fnr --max-risk 0.2"
    assert "nothing shows which" in shell.error(line)
    expected = rb.calibrate(pets[0][:, 0], pets[1] == 0, loss="fnr", max_risk=0.2)
    assert shell.json(f"{line} --extra-column amount")["lam"] == expected.lam


def test_an_extra_that_is_absent_or_has_a_gap(shell, frame):
    line = "calibrate t.csv --loss money-lost --max-risk 0.5"
    save(frame, "t.csv")
    assert "no column or array 'amount'" in shell.error(line)
    save(frame.assign(amount=[1, None] * 300), "t.csv")
    assert "line 3, column 'amount': the cell is empty" in shell.error(line)


@pytest.mark.parametrize("path", ["t.csv", "t.parquet"])
def test_the_extras_of_a_table_have_their_own_types(frame, path):
    columns = {"count": [1, -2], "share": [0.5, 1], "is_new": [True, False], "kind": ["a", "b"]}
    extras = read(save(frame[:2].assign(**columns), path), extra_columns=list(columns)).extras
    assert {name: extra.tolist() for name, extra in extras.items()} == columns
    assert [extra.dtype.kind for extra in extras.values()] == ["i", "f", "b", "U"]
