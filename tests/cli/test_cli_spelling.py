"""Messages name the command line's options, and not the library's arguments."""

import numpy as np
import pandas as pd
import pytest

from helpers.samples import classes
from helpers.table_files import save
from riskbound.cli.spelling import with_options


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("pass class_axis=1; or background=None.", "pass --class-axis 1; or --background none."),
        ("pass ignore=-1. Or units= as well", "pass --ignore -1. Or --unit-column as well"),
        ("groups='class' needs scores", "--per-class needs scores"),
        ("pass extras={'amount': ...}", "pass --extra-column amount"),
        ("background='no tumor' is not one", "--background 'no tumor' is not one"),
        ("at max_risk=1e-05 with delta=0.1: no", "at --max-risk 1e-05 with --delta 0.1: no"),
        ("n_calibration must be below", "--n-calibration must be below"),
    ],
)
def test_arguments_become_options(message, expected):
    assert with_options(message) == expected


@pytest.mark.parametrize(
    "message", ["delta=0.1/t.csv is empty", "runs/units=3 is empty", "'ignore=1' is not a class"]
)
def test_paths_and_cells_stay_as_they_are(message):
    assert with_options(message) == message


def test_a_label_map_is_explained_in_options(shell):
    scores, labels = classes((20, 5, 6, 3))
    np.savez("d.npz", scores=np.moveaxis(scores, -1, 1), labels=labels)
    message = shell.error("calibrate d.npz --loss fnr --max-risk 0.2 --class-axis 1")
    assert "--background none" in message
    assert "=" not in message


def test_a_third_binary_label_may_be_the_one_to_ignore(shell, pets):
    labels = np.where(pets[1] == 2, -1, pets[1] == 0)
    save(pd.DataFrame({"score": pets[0][:, 0], "label": labels}), "t.csv")
    line = "calibrate t.csv --loss fnr --max-risk 0.2"
    message = shell.error(line)
    assert "--ignore -1" in message
    assert "--classes" not in message
    assert shell.json(f"{line} --ignore -1")["examples"] == (labels >= 0).sum()
