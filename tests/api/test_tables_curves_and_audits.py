"""Bounds on their own, planning, curves, audits, and Learn-then-Test on a table."""

import numpy as np
import pytest
from scipy.special import betainc

import riskbound as rb
from helpers import oracle
from helpers.samples import masks, opaque

SCORES, MASK = masks((400, 6))
LOSSES = np.random.default_rng(0).beta(1, 6, 60)


@pytest.mark.parametrize("bound", ["gaffke", "bentkus", "hoeffding", "bernstein", "clt"])
def test_the_upper_bound_is_where_the_test_turns(bound):
    limit = rb.upper_bound(LOSSES, delta=0.05, bound=bound)
    assert oracle.passes(bound, LOSSES, limit + 1e-7, 0.05)
    assert not oracle.passes(bound, LOSSES, limit - 1e-7, 0.05)
    assert rb.upper_bound(8 * LOSSES, delta=0.05, bound=bound, upper=8) == 8 * limit
    assert rb.p_value(LOSSES, max_risk=limit, bound=bound) == pytest.approx(0.05)


def test_known_values():
    assert rb.p_value([0, 0.25, 0.5], max_risk=0.6) == pytest.approx(0.1706666667)
    assert rb.p_value(LOSSES, max_risk=0.2) == pytest.approx(oracle.gaffke_p(LOSSES, 0.2))
    unbounded = rb.upper_bound(np.full(1000, 7.0), bound=rb.bounds.PinelisUtev(1))
    assert unbounded == pytest.approx(7 * 1.104268)
    assert [rb.required_samples(max_risk=risk) for risk in (0.1, 0.01, 0.001)] == [22, 230, 2302]
    assert rb.required_samples(max_risk=0.1, bound="conformal") == 9
    with pytest.raises(rb.InputError, match="p-value"):
        rb.p_value(LOSSES, max_risk=0.2, bound="conformal")


@pytest.mark.parametrize("bound", ["gaffke", "bentkus", "hoeffding", "bernstein", "wsr"])
def test_required_samples_suffice_and_one_fewer_does_not(bound):
    needed = rb.required_samples(max_risk=0.2, delta=0.05, bound=bound)
    assert oracle.passes(bound, np.zeros(needed), 0.2, 0.05)
    assert not oracle.passes(bound, np.zeros(needed - 1), 0.2, 0.05)


def test_required_samples_with_some_loss():
    needed = rb.required_samples(max_risk=0.4, empirical_risk=0.2, upper=2)
    assert oracle.passes("binomial", 1.0 * (np.arange(needed) < needed / 10), 0.2, 0.1)
    with pytest.raises(rb.NotCertifiable):
        rb.required_samples(max_risk=0.1, empirical_risk=0.1)


@pytest.mark.parametrize("loss", ["fnr", "fpr"])
@pytest.mark.parametrize("way", ["levels", "grid", "black box"])
def test_a_curve(loss, way):
    grid = None if way == "levels" else np.linspace(0, -1, 9)
    stream = rb.Calibrator(loss=opaque(loss) if way == "black box" else loss, lambdas=grid)
    curve = stream.update(SCORES, MASK).curve(delta=0.05, bound="hoeffding")
    table = np.array([oracle.rates(loss, MASK, lam >= -SCORES) for lam in curve.lambdas])
    assert len(curve.lambdas) >= 9
    assert (np.diff(curve.lambdas) > 0).all()
    assert curve.risk == pytest.approx(table.mean(axis=1))
    margin = np.sqrt(np.log(20) / (2 * table.shape[1]))
    assert curve.upper_bound == pytest.approx(np.minimum(curve.risk + margin, 1))


def test_a_curve_is_not_drawn_with_another_methods_certificate():
    stream = rb.Calibrator(loss="fnr").update(SCORES, MASK)
    with pytest.raises(rb.InputError, match=r"curve\(delta=0.05, bound='gaffke'\)"):
        stream.curve().plot(stream.calibrate(max_risk=0.1, delta=0.05))


@pytest.mark.parametrize("loss", ["fnr", opaque("fnr"), "fpr"])
def test_an_audit_measures_each_lambda_on_all_the_data(loss):
    arguments = {"loss": loss, "max_risk": 0.2, "n_calibration": 100, "trials": 12, "seed": 1}
    audit = rb.audit(SCORES, MASK, **arguments)
    sets = [np.float64(lam) >= -SCORES for lam in audit.lams]
    name = "fpr" if loss == "fpr" else "fnr"
    assert audit.risks == pytest.approx([oracle.rates(name, MASK, each).mean() for each in sets])
    assert audit.sizes == pytest.approx([each.sum() / 400 for each in sets])
    assert np.array_equal(audit.lams, rb.audit(SCORES, MASK, **arguments | {"loss": name}).lams)


def test_an_audit_tells_a_valid_bound_from_one_that_holds_on_average():
    arguments = {"loss": "fnr", "max_risk": 0.2, "n_calibration": 300, "trials": 400, "seed": 0}
    valid = rb.audit(SCORES, MASK, **arguments)
    low, high = valid.violation_interval
    assert low <= valid.violation_rate <= high
    assert low <= 0.1 < rb.audit(SCORES, MASK, bound="conformal", **arguments).violation_interval[0]
    assert "400 calibrations on 300 examples" in repr(valid)
    with pytest.raises(rb.NotCertifiable):
        rb.audit(SCORES, MASK, **arguments | {"n_calibration": 5, "trials": 3})


ERRORS = np.array([3, 13, 30, 12, 11, 14])
TABLE = np.arange(100)[:, None] < ERRORS
P_VALUES = betainc(100 - ERRORS, ERRORS + 1, 0.8)  # 0.000, 0.047, 0.994, 0.025, 0.013, 0.080


@pytest.mark.parametrize(
    ("options", "safe"),
    [
        ({"method": "bonferroni"}, "ae"),
        ({"method": "holm"}, "ade"),
        ({"method": "fixed-sequence"}, "ab"),
        ({"method": "fixed-sequence", "starts": 2}, "abde"),
    ],
)
def test_procedures(options, safe):
    selection = rb.learn_then_test(TABLE, "abcdef", max_risk=0.2, delta=0.11, **options)
    assert selection.safe == [*safe]
    assert selection.p_values == pytest.approx(P_VALUES)
    assert selection.risks[selection.best_index] == selection.risks[selection.is_safe].max()


def test_the_objective_picks_among_the_safe():
    arguments = {"max_risk": 0.2, "delta": 0.11, "objective": ord}
    assert rb.learn_then_test(TABLE, "abcdef", **arguments).best == "a"
    assert rb.learn_then_test(TABLE, "abcdef", maximize=True, **arguments).best == "e"


def test_nothing_selected_is_never_safe():
    losses = np.ma.array(np.zeros((100, 2)), mask=np.tile([False, True], (100, 1)))
    selection = rb.learn_then_test(losses, [(1, 2), (3, 4)], max_risk=0.2)
    assert (selection.safe, selection.p_values[1]) == ([(1, 2)], 1)
    with pytest.raises(rb.NotCertifiable):
        rb.learn_then_test(losses[:, 1:], ["only"], max_risk=0.2)
    with pytest.raises(rb.NotCertifiable, match="on 0 examples"):
        rb.calibrate(SCORES[:, 0], MASK[:, 0], loss="fdr", max_risk=0.2, lambdas=[-2])


def test_rows_that_choose_the_candidates_are_not_tested():
    cert = rb.calibrate(SCORES, MASK, loss="fdr", max_risk=0.4, seed=0, objective="largest")
    split = rb.learn_then_test(TABLE[:, :1], "a", max_risk=0.2, method="pareto", seed=0)
    assert (250 < cert.n < 350, cert.examples, 60 < split.n < 90) == (True, 400, True)
