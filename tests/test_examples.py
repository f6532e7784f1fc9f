import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"
TARGETS = {
    "tumors": ("component-fnr", 0.1, "nuclei"),
    "multilabel": ("fnr", 0.1, "coco"),
    "hierarchy": ("tree-distance", 0.02, "newsgroups"),
    "proteins": ("bin-distance", 2, "proteins"),
    "intervals": ("miscoverage", 0.1, "bike"),
    "detection": ("object-fnr", 0.1, "cells"),
    "abstain": ("selective-error among the selected examples", 0.05, "imagenet"),
    "cascade": ("quality-drop", 0.03, "router"),
    "retrieval": ("fnr per unit", 0.1, "retrieval"),
    "claims": ("any-false per unit", 0.2, None),
}
# The real claims come from 300 responses, too few to bear a risk out.
WITH_REAL_DATA = [name for name in TARGETS if TARGETS[name][2]]


@pytest.fixture
def run(monkeypatch, capsys):
    """An example's printed text, and its variables."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        variables = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out, variables

    return run


def number(pattern, text):
    return float(re.search(pattern + r"\s*(-?[\d.]*\d)", text)[1])


def check_target(name, text):
    """The certificate uses its whole budget, and new examples bear it out."""
    loss, max_risk, _ = TARGETS[name]
    assert f"the expected {loss} is at most {max_risk}," in text
    assert 0.97 * max_risk < number("upper bound", text) <= max_risk
    held_out = number("Held out: +risk", text)
    assert held_out == pytest.approx(number(r"n = [\d,]+, risk", text), rel=0.3)
    assert held_out < 1.15 * max_risk


def test_every_example_is_tested():
    assert {path.stem for path in EXAMPLES.glob("*.py")} == {*TARGETS, "entities", "regressor"}


@pytest.mark.parametrize("name", TARGETS)
def test_on_simulated_data(run, name):
    check_target(name, run(name)[0])


@pytest.mark.parametrize("name", WITH_REAL_DATA)
def test_on_real_data(run, real, real_path, name):
    text, variables = run(name, real_path(TARGETS[name][2]))
    check_target(name, text)
    given = len(variables["calibration"]) + len(variables["held_out"])
    data = real(TARGETS[name][2])
    assert given == len(data["labels"] if "labels" in data else np.unique(data["image"]))
    assert not set(variables["calibration"]) & set(variables["held_out"])


def test_intervals_print_the_binomial_order_statistic(run, tmp_path):
    points, values = np.random.default_rng(2).normal(size=(2, 600))
    np.savez(tmp_path / "points.npz", scores=points, labels=values)
    text, variables = run("intervals", tmp_path / "points.npz")
    errors = np.abs(points - values)
    allowed = np.flatnonzero(stats.binom.cdf(np.arange(300), 300, 0.1) <= 0.1).max()
    lam = np.sort(errors[variables["calibration"]])[-1 - allowed]
    assert number("lambda =", text) == pytest.approx(lam, rel=1e-12)
    missed = np.mean(errors[variables["held_out"]] > lam)
    assert number("Held out: +risk", text) == pytest.approx(missed, abs=1e-4)
    assert number("mean size", text) == pytest.approx(2 * lam, abs=0.01)


@pytest.mark.parametrize("name", ["tumors", "retrieval"])
def test_the_family_that_learns_halves_the_sets(run, name):
    sizes = run(name)[1]["sizes"]
    assert min(sizes.values()) < sizes["threshold"] / 2


def test_tumors_draws_a_picture(run, tmp_path):
    masks = np.random.default_rng(3).random((120, 12, 12)) < 0.3
    scores = np.random.default_rng(4).normal(0.3 + 0.4 * masks, 0.2)
    np.savez(tmp_path / "noise.npz", scores=scores, labels=masks * np.uint8(255))
    run("tumors", tmp_path / "noise.npz", "--plot", tmp_path / "tumors.png")
    with Image.open(tmp_path / "tumors.png") as picture:
        red, _, blue = np.moveaxis(np.array(picture.convert("RGB"), int), -1, 0)
    assert np.mean(blue > red + 80) > 0.05, "found pixels"
    assert np.mean(red > blue + 80) > 0.01, "missed and added pixels"


@pytest.mark.parametrize("name", ["entities", "regressor"])
def test_those_that_print_in_their_own_way(run, name):
    assert 0.07 < run(name)[1]["result"].risk < 0.11


def test_entities_on_real_data(run, real_path):
    _, variables = run("entities", real_path("ner"))
    assert variables["result"].risk < 0.1
    assert variables["cert"].n + variables["result"].n == 351
