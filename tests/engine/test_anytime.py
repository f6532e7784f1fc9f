"""The bound that allows looking again and again."""

import numpy as np
import pytest

import riskbound as rb
from helpers.samples import masks

SCORES, MASK = masks((900, 6))
RECALL = {"loss": "fnr", "max_risk": 0.2}


@pytest.mark.parametrize(
    ("losses", "upper"),
    [
        (([0] * 19 + [1]) * 50, 0.073081),
        ([0, 0.05, 0.1, 0.05] * 250, 0.053541),
        ([0] * 100, 0.030729),
    ],
)
def test_known_bounds(losses, upper):
    assert rb.upper_bound(losses, bound="anytime") == pytest.approx(upper, abs=1e-6)


def test_labelling_until_it_passes_breaks_the_default_bound_and_not_this_one():
    losses = np.random.default_rng(0).random((150, 1500)) < 0.2

    def ever_passes(stream, bound):
        looks = range(25, 1501, 25)
        return any(rb.p_value(stream[:n], max_risk=0.2, bound=bound) <= 0.1 for n in looks)

    assert np.mean([ever_passes(stream, "gaffke") for stream in losses]) > 0.25
    assert np.mean([ever_passes(stream, "anytime") for stream in losses]) <= 0.1


def test_groups_share_delta_among_all_that_are_listed(tmp_path):
    sites, bound = np.array(["south", "north"] * 450), rb.bounds.Anytime(["west", "north", "south"])
    rb.calibrate(SCORES, MASK, groups=sites, bound=bound, **RECALL).save(tmp_path / "c.json")
    cert = rb.load(tmp_path / "c.json")
    alone = rb.calibrate(SCORES[::2], MASK[::2], bound="anytime", delta=0.1 / 3, **RECALL)
    assert (cert.lams["south"], cert.small_groups, cert.bound) == (alone.lam, ("west",), bound)
    assert cert.predict(SCORES, "west").all()
    stream = rb.Calibrator(loss="fnr").update(SCORES, MASK, sites)
    assert stream.calibrate(max_risk=0.2, bound=bound) == cert
    with pytest.raises(rb.InputError, match=r"Anytime\(groups="):
        rb.calibrate(SCORES, MASK, groups=sites, bound="anytime", **RECALL)
    with pytest.raises(rb.InputError, match="'south' is not among"):
        rb.calibrate(SCORES, MASK, groups=sites, bound=rb.bounds.Anytime(["north"]), **RECALL)


def test_it_is_refused_where_the_data_choose_what_to_test():
    with pytest.raises(rb.InputError, match="anytime bound needs losses that are monotone"):
        rb.calibrate(SCORES, MASK, loss="fdr", max_risk=0.2, bound="anytime")
    with pytest.raises(rb.InputError, match="does not cover pareto"):
        rb.learn_then_test(MASK, range(6), max_risk=0.5, bound="anytime", method="pareto")
