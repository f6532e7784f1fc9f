"""Tails, signed losses, the anytime bound and label maps by class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import riskbound as rb
from helpers.samples import classes
from helpers.table_files import save

MISSES = "--loss miscoverage --max-risk 0.2"


@dataclass(frozen=True)
class Regret(rb.Loss):
    name = "regret"
    task = "multiclass"
    lower, upper = -1.0, 1.0

    def __call__(self, labels, sets):
        return 2.0 * rb.losses.Miscoverage()(labels, sets) - 1


def test_a_tail_takes_the_parameters_of_its_loss(shell, pets, frame):
    save(frame, "t.csv")
    loss = rb.losses.Exceeds(rb.losses.ClassCost([1, 1, 5]), 2)
    tail = "--loss exceeds --param loss=class-cost --param level=2 --param costs=1,1,5"
    made = shell.json(f"calibrate t.csv {tail} --max-risk 0.05 --out c.json --plot curve.png")
    assert made["lam"] == rb.calibrate(*pets, loss=loss, max_risk=0.05).lam
    assert shell.json("evaluate c.json t.csv")["risk"] == pytest.approx(made["empirical_risk"])
    assert shell.json(f"audit t.csv {tail} --max-risk 0.05 --trials 2")["trials"] == 2


def test_the_loss_of_a_tail_decides_what_labels_are(shell, frame):
    frame.loc[1, "label"] = "cat;dog"
    save(frame, "t.csv")
    line = "calibrate t.csv --loss exceeds --max-risk 0.2 --param level=0.5"
    assert "needs --param loss=NAME" in shell.error(line)
    assert shell.json(f"{line} --param loss=fnr")["n"] == 600
    message = shell.error(f"{line} --param loss=class-cost --param costs=1,1,5")
    assert "line 3, column 'label': it names 2 classes" in message


def test_a_negative_risk(shell, pets):
    rb.register(Regret)
    line = "pets.npz --loss regret --max-risk -0.6"
    made = shell.json(f"calibrate {line} --plot curve.png")
    assert made["lam"] == rb.calibrate(*pets, loss="miscoverage", max_risk=0.2).lam
    assert shell.json(f"audit {line} --trials 2")["max_risk"] == -0.6


@pytest.mark.parametrize(
    ("cells", "listed"),
    [(["a", "b"], "a,b"), (["007", "1.10"], "007,1.10"), (["TRUE", "FALSE"], "true,false")],
)
def test_the_anytime_bound_lists_its_groups(shell, pets, frame, cells, listed):
    save(frame.assign(site=cells * 300), "t.csv")
    line = f"calibrate t.csv {MISSES} --bound anytime --group-column site"
    assert "pass --param groups=A,B" in shell.error(line)
    groups = listed.split(",")
    assert "not among those" in shell.error(f"{line} --param groups={groups[0]}")
    arguments = {"bound": rb.bounds.Anytime(groups), "groups": groups * 300}
    expected = rb.calibrate(*pets, loss="miscoverage", max_risk=0.2, **arguments)
    assert shell.json(f"{line} --param groups={listed} --out c.json")["lams"] == expected.lams
    assert set(shell.json("evaluate c.json t.csv --group-column site")["groups"]) == set(groups)


def test_the_anytime_bound_without_groups(shell, pets):
    expected = rb.calibrate(*pets, loss="miscoverage", max_risk=0.2, bound="anytime")
    made = shell.json(f"calibrate pets.npz {MISSES} --bound anytime --plot curve.png")
    assert made["lam"] == expected.lam


def test_a_label_map_by_class(shell):
    scores, labels = classes((90, 6, 6, 3))
    names = ["air", "liver", "lung"]
    np.savez("d.npz", scores=scores, labels=labels, class_names=names)
    arguments = {"groups": "class", "classes": names, "background": "air"}
    expected = rb.calibrate(scores, labels, loss="fnr", max_risk=0.2, **arguments)
    line = "calibrate d.npz --loss fnr --max-risk 0.2 --per-class --background air --out c.json"
    assert shell.json(line)["lams"] == expected.lams
    assert list(shell.json("evaluate c.json d.npz")["groups"]) == ["liver", "lung"]
    shell.run("predict c.json d.npz --out sets.npy")
    assert np.array_equal(np.load("sets.npy"), expected.predict(scores))


def test_a_certificate_with_units_asks_for_them(shell, pets, frame):
    queries = np.arange(600) // 6
    save(frame.assign(bed=queries), "t.csv")
    shell.run(f"calibrate t.csv {MISSES} --unit-column bed --out c.json")
    assert "give --unit-column" in shell.error("evaluate c.json t.csv")
    save(pd.DataFrame({"score": frame.cat, "label": pets[1] == 0, "query": queries}), "q.csv")
    line = "q.csv --loss fnr --max-risk 0.2 --family top-k --unit-column query"
    shell.run(f"calibrate {line} --out c.json")
    assert "give --unit-column" in shell.error("evaluate c.json q.csv")
    assert "give --unit-column" in shell.error("predict c.json q.csv --out sets.csv")
    predict = "predict c.json q.csv --unit-column query --out sets.csv"
    shell.run(predict)
    sets = pd.read_csv("sets.csv")
    assert list(sets) == ["query", "in_set"]
    assert (sets.groupby("query").in_set.sum() == rb.load("c.json").lam).all()
    assert "a score for each class" in shell.error(f"{predict} --as names")
