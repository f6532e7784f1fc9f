"""The commands, with families that need fitting."""

import numpy as np
import pytest

import riskbound as rb
from riskbound import simulate

pytestmark = pytest.mark.slow

LEARNED = "--loss fnr --max-risk 0.2 --family learned --seed 3"


@pytest.fixture
def passages(shell):
    """Shuffled rows of 300 queries, whose `bm25` tells more than their scores."""
    rng = np.random.default_rng(0)
    labels = rng.random(3000) < 0.3
    arrays = {
        "scores": labels + rng.normal(0, 1, 3000),
        "labels": labels,
        "bm25": labels + rng.normal(0, 0.4, 3000),
        "query": rng.permutation(3000) % 300,
    }
    np.savez("run.npz", **arrays)
    return arrays


def test_calibrate_takes_extras_and_a_seed(shell, passages):
    shell.run(f"calibrate run.npz {LEARNED} --unit-column query --param extras=bm25 --out c.json")
    expected = rb.calibrate(
        passages["scores"],
        passages["labels"],
        loss="fnr",
        max_risk=0.2,
        family=rb.families.Learned(extras=["bm25"]),
        units=passages["query"].astype(str),
        extras={"bm25": passages["bm25"]},
        seed=3,
    )
    assert rb.load("c.json").lam == expected.lam
    assert shell.json("evaluate c.json run.npz --unit-column query")["examples"] == 300


@pytest.mark.parametrize(
    "options",
    [
        "run.npz --unit-column query --param extras=bm25",
        "visits.npz --unit-column patient",
        "visits.npz --unit-column patient --bound wsr --lambdas -20:20:401",
        "visits.npz --weight-column cost --max-weight 2 --unit-column none",
        "--scores maps --labels masks",
    ],
)
def test_the_curve_is_of_the_rows_that_calibrated(shell, passages, tmp_path, monkeypatch, options):
    scores, masks = simulate.tumors(150, size=16, seed=0)
    rows = np.random.default_rng(0).permutation(150)
    np.savez("visits.npz", scores=scores, labels=masks, patient=rows // 2, cost=1 + rows % 2)
    for folder, images in {"maps": scores, "masks": masks}.items():
        (tmp_path / folder).mkdir()
        for row, image in enumerate(images):
            np.save(f"{folder}/{row}.npy", image)
    calibrators, curve = [], rb.Calibrator.curve

    def spying_curve(self, **arguments):
        calibrators.append(self)
        return curve(self, **arguments)

    monkeypatch.setattr(rb.Calibrator, "curve", spying_curve)
    printed = shell.json(f"calibrate {options} {LEARNED} --plot curve.png")
    assert (tmp_path / "curve.png").exists()
    again = calibrators[0].calibrate(max_risk=0.2)
    assert again.n == printed["n"]
    if "wsr" not in options:
        assert (again.lam, again.empirical_risk) == pytest.approx(
            (printed["lam"], printed["empirical_risk"])
        )


def test_compare_saves_a_fitted_winner(shell, passages):
    line = f"compare run.npz {LEARNED} --family threshold --unit-column query --param extras=bm25"
    assert shell.json(f"{line} --repeats 2 --out c.json")["best"] == "learned"
    assert rb.load("c.json").family.is_fitted
    shell.run("predict c.json run.npz --unit-column query --out sets.npy")
