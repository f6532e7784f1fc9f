"""A table of losses, and its objective, go by their names."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import riskbound as rb

RNG = np.random.default_rng(0)
BAD, GOOD, ALSO_GOOD = (RNG.random(1000) < rate for rate in (0.3, 0.03, 0.03))
BOTH_SAFE = pd.DataFrame({"a": GOOD, "b": ALSO_GOOD})


def select(losses, candidates, **arguments):
    return rb.learn_then_test(losses, candidates, max_risk=0.1, **arguments)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, dict])
@pytest.mark.parametrize(
    ("headers", "candidates"),
    [
        (["terse", "careful"], ["careful", "terse"]),
        (["loss_terse", "loss_careful"], np.array(["Careful", "Terse"])),
        (["t=0.50", "t=1"], [1.0, 0.5]),
        (["k1", "k2"], [2, 1]),
        (["-0.1", "0.1"], np.float32([0.1, -0.1])),
        (["(1, 2)", "(3, 4)"], [(3, 4), (1, 2)]),
    ],
)
def test_columns_are_found_by_their_headers(table, headers, candidates):
    losses = table(dict(zip(headers, [BAD, GOOD], strict=True)))
    selection = select(losses, candidates, method="fixed-sequence")
    assert selection.is_safe.tolist() == [True, False]
    assert selection.risks == pytest.approx([GOOD.mean(), BAD.mean()])


def test_headers_on_two_levels_name_pairs():
    losses = pd.DataFrame({(0.1, 0.9): BAD, (0.2, 0.8): GOOD})
    assert select(losses, [(0.2, 0.8), (0.1, 0.9)]).safe == [(0.2, 0.8)]


@pytest.mark.parametrize(
    ("headers", "candidates"),
    [
        ([0, 1], [1, 5]),
        (["x", "y"], ["b", "a"]),
        (["run_1", "run_2"], [2, 4]),
        (["p1", "p2"], [0.2, 0.1]),
        (["a", "the other"], ["a", "b"]),
    ],
)
def test_headers_that_are_not_the_candidates_go_by_position(headers, candidates):
    losses = pd.DataFrame(np.stack([BAD, GOOD], axis=1), columns=headers)
    assert select(losses, candidates).safe == candidates[1:]


def test_names_that_leave_a_doubt_are_refused():
    with pytest.raises(rb.InputError, match="no entry for the candidate 'c'"):
        select(BOTH_SAFE, ["b", "c"])
    with pytest.raises(rb.InputError, match="may be positions"):
        select(pd.DataFrame(BOTH_SAFE.to_numpy()), [1, 0])
    with pytest.raises(rb.InputError, match="could be in either"):
        select(BOTH_SAFE, ["b", "a"], objective=BOTH_SAFE.to_numpy())
    with pytest.raises(rb.InputError, match="no entry for the candidate 'a'"):
        select(BOTH_SAFE, ["a", "b"], objective={"b": 1})


@pytest.mark.parametrize(
    "objective",
    [
        pd.Series({"b": 1, "a": 9}),
        {"b": 1, "c": 0, "a": 9},
        pl.DataFrame({"b": np.ones(1000), "a": np.full(1000, 9)}),
        pd.Series([9, 1]),
    ],
)
def test_an_objective_goes_by_its_names(objective):
    assert select(BOTH_SAFE, ["a", "b"], objective=objective).best == "b"
    assert select(BOTH_SAFE, ["a", "b"], objective=objective, maximize=True).best == "a"


def test_candidates_and_costs_from_one_frame_go_by_its_rows():
    settings = pd.DataFrame({"k": [2, 1], "cost": [9, 1]}, index=[1, 2])
    assert select(BOTH_SAFE, settings["k"], objective=settings["cost"]).best == 1


def test_a_missing_loss_is_named():
    losses = BOTH_SAFE.astype("boolean")
    losses.loc[7, "b"] = pd.NA
    for table in losses, losses.astype(float):
        with pytest.raises(rb.InputError, match=r"example 7: .*masked array"):
            select(table, ["a", "b"])
    masked = np.ma.masked_invalid(np.array(losses.astype(float)))
    assert select(masked, ["a", "b"]).risks[1] == pytest.approx(np.delete(ALSO_GOOD, 7).mean())
    with pytest.raises(rb.InputError, match="example 7: losses holds <NA>"):
        rb.calibrate_table(losses, [0, 1], max_risk=0.1)


@pytest.mark.parametrize("header", [float, "{:g}".format, "lam_{:.2f}".format])
def test_a_table_s_columns_are_found_by_their_lambdas(header):
    lambdas = np.linspace(0, 1, 11)
    missed = np.random.default_rng(1).random((500, 1)) > lambdas
    expected = rb.calibrate_table(missed, lambdas, max_risk=0.25).lam
    frame = pd.DataFrame(missed, columns=list(map(header, lambdas))).iloc[:, ::-1]
    assert rb.calibrate_table(frame, lambdas, max_risk=0.25).lam == expected
