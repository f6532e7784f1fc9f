"""Which of the safe candidates Learn-then-Test takes."""

import numpy as np
import pytest

import riskbound as rb
from helpers import oracle
from helpers.samples import flags

SCORES, MASK = flags((1500, 30))
GRID = -np.arange(1, 20) / 20


def dice_losses(labels, sets):
    return 1 - 2 * (labels & sets).sum(axis=1) / np.maximum(
        labels.sum(axis=1) + sets.sum(axis=1), 1
    )


DICE = rb.Loss.from_function(dice_losses, direction="neither")
RISKS = np.array([dice_losses(MASK, oracle.kept(SCORES, lam)).mean() for lam in GRID])
SAFE = GRID[RISKS < 0.295]


def lam_for(objective, **arguments):
    arguments = {"loss": DICE, "max_risk": 0.3, "lambdas": GRID} | arguments
    return rb.calibrate(SCORES, MASK, objective=objective, **arguments).lam


@pytest.mark.parametrize("objective", [None, "risk", DICE, dice_losses])
def test_the_lowest_risk_which_is_the_default_for_dice(objective):
    assert lam_for(objective) == GRID[RISKS.argmin()]
    lam = lam_for(objective, lambdas=None, seed=0)
    assert dice_losses(MASK, oracle.kept(SCORES, lam)).mean() < RISKS.min() + 0.003


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        ("smallest", SAFE.min()),
        ("largest", SAFE.max()),
        ("fnr", SAFE.max()),
        (lambda labels, sets: sets.sum(axis=1), SAFE.min()),
        (lambda labels, sets: -sets.sum(axis=1), SAFE.max()),
        (lambda lam: abs(lam + 0.26), -0.25),
    ],
)
def test_each_form(objective, expected):
    assert lam_for(objective) == expected


def test_a_stream_takes_those_that_need_no_sets():
    stream = rb.Calibrator(loss=DICE, lambdas=GRID).update(SCORES, MASK)
    assert stream.calibrate(max_risk=0.3, objective="smallest").lam == SAFE.min()
    with pytest.raises(rb.InputError, match="kept only the losses"):
        stream.calibrate(max_risk=0.3, objective="fnr")


def test_a_monotone_risk_can_have_one():
    assert lam_for(DICE, loss="fnr", max_risk=0.6) == GRID[RISKS.argmin()]


@pytest.mark.parametrize("objective", ["lowest", 3, lambda a, b, c: 0, lambda lam: "low"])
def test_anything_else_is_refused(objective):
    with pytest.raises(rb.InputError, match="objective"):
        lam_for(objective)


def test_an_objective_may_need_extras():
    def priced(labels, sets, price):
        return price * sets.sum(axis=1)

    objective = rb.Loss.from_function(priced, upper=100, needs=("price",))
    assert lam_for(objective, extras={"price": np.ones(1500)}) == SAFE.min()
