import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import stats

import riskbound as rb

pytestmark = pytest.mark.slow


def write_log(name, found, missed, **columns):
    """True examples that the certificate finds and misses, and then one false example."""
    scores, labels = [0.99] * found + [0.02] * missed + [0.01], [1] * (found + missed) + [0]
    pd.DataFrame({"score": scores, "label": labels, **columns}).to_csv(name, index=False)


def save_certificate(**arguments):
    labels = np.arange(2000) % 5 > 0
    scores = np.random.default_rng(0).random(2000) / 2 + labels / 2
    rb.calibrate(scores, labels, loss="fnr", max_risk=0.1, **arguments).save("c.json")


def gate(shell, options="", code=0):
    return json.loads(shell.run(f"evaluate c.json day.csv --gate --json {options}", code).stdout)


def test_a_risk_that_is_shown_to_be_too_high_trips_only_the_gate(shell):
    save_certificate()
    write_log("day.csv", 70, 30)
    assert "Gate" not in shell.run("evaluate c.json day.csv").stdout
    assert shell.json("evaluate c.json day.csv")["gate"] is None
    text = shell.run("evaluate c.json day.csv --gate", 4).stdout
    assert "Gate failed.\n  The risk fnr is above its limit of 0.1: it is 0.3 " in text
    result = gate(shell, code=4)
    assert result["interval"][0] == pytest.approx(stats.beta.ppf(0.05, 30, 71))
    assert result["is_above_limit"]
    assert result["gate"]["above_limit"] == [
        {"loss": "fnr", "group": None, "risk": 0.3, "interval": result["interval"], "max_risk": 0.1}
    ]


def test_a_certificate_at_its_limit_trips_it_with_a_chance_within_delta(shell):
    save_certificate()
    for missed in range(21):
        write_log("day.csv", 20 - missed, missed)
        is_too_many = stats.binom.sf(missed - 1, 20, 0.1) <= 0.05
        shell.run("evaluate c.json day.csv --gate", 4 if is_too_many else 0)


def test_the_mean_size_has_a_limit_too(shell):
    save_certificate()
    write_log("day.csv", 99, 0)
    assert gate(shell, "--max-size 0.99")["gate"]["status"] == "passed"
    text = shell.run("evaluate c.json day.csv --max-size 0.5", 4).stdout
    assert "The mean size, 0.99, is above --max-size 0.5" in text


@pytest.mark.parametrize("found", [0, 1])
def test_too_few_examples_are_no_pass(shell, found):
    save_certificate()
    write_log("day.csv", found, 0)
    verdict = gate(shell, code=3)["gate"]
    assert verdict["status"] == "undecided"
    assert "could not have tripped" in verdict["reasons"][0]


def test_a_group_trips_it_and_groups_without_examples_are_named(shell):
    save_certificate(groups=np.resize(["a", "b", "c"], 2000))
    write_log("day.csv", 500, 10, site=["a"] * 500 + ["b"] * 11)
    verdict = gate(shell, "--group-column site", 4)["gate"]
    assert [excess["group"] for excess in verdict["above_limit"]] == ["b"]
    write_log("day.csv", 500, 0, site=["a"] * 499 + ["b"] * 2)
    assert gate(shell, "--group-column site")["gate"]["untested_groups"] == ["b", "c"]
    text = shell.run("evaluate c.json day.csv --group-column site --every-group", 3).stdout
    assert "Not tested, for lack of examples: 2 of the 3 groups" in text


def test_a_weight_above_the_limit_is_no_pass(shell):
    save_certificate(sample_weight=np.ones(2000), max_weight=1)
    write_log("day.csv", 99, 0, w=[2] + [1] * 99)
    heavy = gate(shell, "--weight-column w", 3)
    assert heavy["why_untestable"] == "too-heavy"
    assert "losses: an example weighs more" in heavy["gate"]["reasons"][0]
    write_log("day.csv", 1, 0, w=1)
    assert gate(shell, "--weight-column w", 3)["gate"]["reasons"][0].endswith("toward the risk.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--max-size nan", "--max-size must be a finite number"),
        ("--max-size -1", "--max-size must be a finite number"),
        ("--every-group", "has no groups"),
        ("--weight-column w", "is not weighted; leave out --weight-column"),
        ("--unit-column w", "is not per unit; leave out --unit-column"),
    ],
)
def test_options_that_would_gate_something_else_are_refused(shell, options, message):
    save_certificate()
    write_log("day.csv", 9, 0, w=1)
    assert message in shell.error(f"evaluate c.json day.csv --gate {options}")


CALIBRATE = "calibrate --loss fnr --max-risk 0.1 --out c.json"


def examples(seed, count=400):
    labels = np.arange(count) % 2
    return {"score": np.random.default_rng(seed).normal(size=count) + 3 * labels, "label": labels}


def test_a_copy_of_the_calibration_file_is_no_pass(shell):
    pd.DataFrame(examples(0)).to_csv("old.csv", index=False)
    shell.run(f"{CALIBRATE} old.csv")
    shutil.copy("old.csv", "day.csv")
    verdict = gate(shell, code=3)["gate"]
    assert (verdict["status"], verdict["calibration_files"]) == ("undecided", ["day.csv"])
    assert "calibrated on data in 'day.csv'" in verdict["reasons"][0]
    assert gate(shell, "--max-size 0.01", 4)["gate"]["status"] == "failed"
    shell.run("evaluate c.json day.csv")


def test_new_scores_may_share_their_labels_with_the_calibration(shell):
    for seed, name in enumerate(["old.npy", "new.npy"]):
        np.save(name, examples(seed)["score"])
    np.save("labels.npy", examples(0)["label"])
    shell.run(f"{CALIBRATE} --scores old.npy --labels labels.npy")
    shell.run("evaluate c.json --scores new.npy --labels labels.npy --gate")
    shell.run("evaluate c.json --scores old.npy --labels labels.npy --gate", 3)


@pytest.mark.parametrize("chunk", [400, 3])
def test_a_zarr_store_is_recognised_only_as_a_whole(shell, chunk):
    for seed, name in enumerate(["old.zarr", "new.zarr"]):
        scores, labels = examples(seed).values()
        store = zarr.open_group(name, mode="w")
        store.create_array("scores", data=scores, chunks=(chunk,))
        store.create_array("labels", data=labels, chunks=(chunk,))
    shell.run(f"{CALIBRATE} old.zarr")
    shell.run("evaluate c.json new.zarr --gate")
    shell.run("evaluate c.json old.zarr --gate", 3)


def test_parts_of_a_long_calibration_log_are_recognised(shell):
    for day in range(120):
        Path(f"log/day={day}").mkdir(parents=True)
        pd.DataFrame(examples(day, 20)).to_csv(f"log/day={day}/0.csv", index=False)
    shell.run(f"{CALIBRATE} log")
    shell.run("evaluate c.json log --gate", 3)
    assert "log/day=3/0.csv" in shell.run("evaluate c.json log/day=3 log/day=4 --gate", 3).stdout
    shell.run("report c.json log/day=3 --out page.html --worst 0")
    assert "also read for the calibration" in Path("page.html").read_text(encoding="utf-8")


def test_one_calibration_file_among_many_new_ones_is_recognised(shell):
    Path("log").mkdir()
    for day in range(120):
        pd.DataFrame(examples(day, 400 if day == 0 else 4)).to_csv(f"log/{day}.csv", index=False)
    shell.run(f"{CALIBRATE} log/0.csv")
    assert "was calibrated on data in 'log/" in shell.run("evaluate c.json log --gate", 3).stdout
