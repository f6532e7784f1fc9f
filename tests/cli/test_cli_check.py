"""`riskbound check` on the user's files, and on a plugin that raises."""

import numpy as np
import pytest

import riskbound as rb
from helpers.broken_plugins import RaisesInItsShortcut, WeighsTooLittle
from helpers.samples import masks

pytestmark = pytest.mark.slow


def test_an_archive(shell, pets):
    printed = shell.run("check class-cost --param costs=1,2,7 --data pets.npz").stdout
    assert "on all 600 examples, as multiclass" in printed
    assert printed.endswith("No law was broken.\n")


def test_a_table_with_its_reading_options(shell, pets):
    scores, labels = pets
    names = np.array(["cat", "dog", "bird"])[labels]
    names[5] = "?"
    np.savetxt(
        "pets.csv", np.c_[scores, names], "%s", ",", header="cat,dog,bird,animal", comments=""
    )
    printed = shell.run("check aps --data pets.csv --label-column animal --ignore ?").stdout
    assert "as multiclass" in printed


def test_a_broken_law_on_a_sample(shell):
    rb.register(WeighsTooLittle)
    for name, array in zip(("scores", "labels"), masks((1000, 3)), strict=True):
        np.save(name, array)
    line = "check WeighsTooLittle --data scores.npy --labels labels.npy --max-examples 10"
    printed = shell.run(line, code=1).stdout
    assert "on a sample of 640 of 1,000 examples (seed 0)" in printed
    assert "FAILED  weights" in printed


def test_bad_input_is_not_a_broken_law(shell, pets):
    assert "does not take these data" in shell.error(
        "check class-cost --param costs=1,2 --data pets.npz"
    )
    assert "give --data" in shell.error("check fnr --label-column animal")
    np.save("scores.npy", pets[0])
    assert "labels" in shell.error("check fnr --data scores.npy")


def test_the_task_can_be_named(shell):
    values = np.random.default_rng(0).normal(size=50)
    np.savez("bounds.npz", scores=np.c_[values - 1, values + 1], labels=values[::-1])
    assert "--task" in shell.error("check miscoverage --data bounds.npz")
    printed = shell.run("check miscoverage --data bounds.npz --task regression").stdout
    assert "as regression" in printed


def test_a_plugin_that_raises_fails_one_law(shell):
    rb.register(RaisesInItsShortcut)
    printed = shell.run("check RaisesInItsShortcut --max-examples 10", code=1).stdout
    assert printed.count("FAILED") == 1
    assert "FAILED  runs" in printed
    assert "skipped inputs-unchanged" in printed
    assert "weights raised KeyError: 'no such table'" in printed
