"""The bounds against known values and independent oracles, and their guarantees."""

import itertools
import math
import pickle

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from riskbound._core import Tally
from riskbound.bounds import BOUNDS, Conformal, Gaffke, PinelisUtev, Wsr, as_bound
from riskbound.errors import InputError

A = np.tile([0.0] * 19 + [1.0], 50)
B = np.tile([0, 0.05, 0.1, 0.05], 250)
Z = np.zeros(100)
LIMITS = {
    "gaffke": (0.060025, 0.052810, 0.022763),
    "binomial": (0.060025, None, 0.022763),
    "bentkus": (0.064014, 0.064014, 0.032486),
    "hoeffding-bentkus": (0.064014, 0.064014, 0.022763),
    "hoeffding": (0.083931, 0.083931, 0.107298),
    "bernstein": (0.073875, 0.059735, 0.070606),
    "clt": (0.058837, 0.051434, 0),
    "wsr": (0.067391, 0.052968, 0.023798),
}
ALL = [PinelisUtev(cv=1) if kind is PinelisUtev else kind() for kind in BOUNDS.values()]

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
shares = st.floats(1e-9, 1) | st.sampled_from([0.0, 0.25, 1 / 3, 1.0])
samples = st.lists(shares, min_size=2, max_size=40).map(np.array)
deltas = st.floats(1e-6, 0.45)


def each(wanted=lambda bound: True):
    return pytest.mark.parametrize("bound", list(filter(wanted, ALL)), ids=lambda b: b.name)


def upper(bound, losses, delta=0.1):
    return as_bound(bound).test(0.5, delta).upper(losses)


def p_value(bound, losses, risk, delta=0.1):
    return as_bound(bound).test(risk, delta).p_value(losses)


def suited(bound, losses):
    return losses.round() if bound.name == "binomial" else losses


@pytest.mark.parametrize("name", LIMITS)
def test_known_limits(name):
    for losses, limit in zip((A, B, Z), LIMITS[name], strict=True):
        if limit is None:
            with pytest.raises(InputError, match="0 or 1"):
                upper(name, losses)
        else:
            assert upper(name, losses) == pytest.approx(limit, abs=5e-7)


def test_known_p_values():
    assert p_value("gaffke", np.array([0, 0.25, 0.5]), 0.6) == pytest.approx(0.1706666667, 1e-9)
    assert p_value("gaffke", B, 0.052) == pytest.approx(0.2141467535, 1e-9)


@pytest.mark.parametrize(("risk", "needed"), [(0.1, 22), (0.01, 230), (0.001, 2302)])
def test_examples_needed_without_losses(risk, needed):
    test = Gaffke().test(risk, 0.1)
    assert test.passes(np.zeros(needed))
    assert not test.passes(np.zeros(needed - 1))


@pytest.mark.parametrize("scale", [1e-200, 1, 1e3, 1e200])
def test_pinelis_utev_has_no_range(scale):
    assert upper(PinelisUtev(cv=1), B * scale) / scale == pytest.approx(1.104268 * 0.05, 1e-6)
    assert upper(PinelisUtev(cv=1), Z) == 0
    assert upper(PinelisUtev(cv=9), B[:100] * scale) == math.inf


def test_conformal_passes_at_equality():
    assert Conformal().test(0.2, 0.1).passes(Tally.of_counts([0, 1], [8, 1]))
    assert Conformal().test(0.1, 0.1).passes(np.full(100, 0.0909))
    assert not Conformal().test(0.1, 0.1).passes(np.full(100, 0.09105))


def recurrence(losses, risk):
    weights = [loss - risk for loss in [*losses, 1]]
    below = [-c for c in weights if c < 0]
    row = [1] + [0] * len(below)
    for a in (c for c in weights if c > 0):
        for k, b in enumerate(below):
            row[k + 1] = (a * row[k] + b * row[k + 1]) / (a + b)
    return row[-1]


@pytest.mark.slow
@settings(seeded, max_examples=400)
@given(samples, st.floats(1e-9, 1 - 1e-9), st.integers(1, 4))
def test_gaffke_is_just_over_the_recurrence(losses, risk, copies):
    losses = np.tile(losses, copies)
    exact = recurrence(losses.tolist(), risk)
    assert exact * (1 - 1e-13) - 1e-290 <= p_value("gaffke", losses, risk)
    assert p_value("gaffke", losses, risk) <= exact * (1 + 1e-9) + 1e-290


@pytest.mark.parametrize("n", [10**3, 10**6, 10**9, 10**12])
@pytest.mark.parametrize("rare", [[0.5], [1e-3, 0.9], [0.2, 0.4, 0.6, 0.99]])
@pytest.mark.parametrize("budget", [0.01, 1, 4, 30, 300])
def test_gaffke_with_rare_losses(n, rare, budget):
    """With the other losses 0, the poles on the right are simple, and their residues add up."""
    risk = budget / n
    with mpmath.workdps(60):
        weights = [mpmath.mpf(loss) - risk for loss in [*rare, 1]]
        exact = sum(
            (1 + risk / c) ** -n * mpmath.fprod(c / (c - d) for d in weights if d != c)
            for c in weights
            if c > 0
        )
    found = p_value("gaffke", Tally.of_counts([0, *rare], [n] + [1] * len(rare)), risk)
    assert 1 - 1e-13 <= found / float(exact) <= 1 + 1e-9


@pytest.mark.parametrize("n", [10**6, 10**12])
@pytest.mark.parametrize("z", [0.5, 3, 30])
def test_gaffke_with_common_losses_at_huge_n(n, z):
    """Here the integrand is nearly a normal curve, so a vertical line will do for the path."""
    losses, counts = [0.01, 0.3, 0.7], [n // 2, 3 * n // 10, n // 5]
    risk = 0.235 + z * 0.27 / math.sqrt(n)
    with mpmath.workdps(40):
        runs = [(mpmath.mpf(x) - risk, m) for x, m in zip([*losses, 1], [*counts, 1], strict=True)]
        width = 1 / mpmath.sqrt(sum(m * c * c for c, m in runs))

        def integrand(y):
            s = mpmath.mpc(z + 1, y)
            return (mpmath.exp(-sum(m * mpmath.log(1 - s * width * c) for c, m in runs)) / s).real

        exact = (integrand(0) + 2 * sum(integrand(j / 4) for j in range(1, 48))) / (8 * mpmath.pi)
    assert 1 <= p_value("gaffke", Tally.of_counts(losses, counts), risk) / float(exact) <= 1 + 1e-9


@pytest.mark.parametrize("copies", [1, 7_654_321])
def test_gaffke_with_many_distinct_losses(copies):
    """Losses that are only a hair over 0 must give the binomial tail."""
    hairs = np.arange(1, 100_001) * 1e-30
    zeros, ones = len(hairs) * copies, 30_000 * copies
    losses = Tally.of_counts([*hairs, 1], [copies] * len(hairs) + [ones])
    binary = Tally.of_counts([0, 1], [zeros, ones])
    risk = upper("binomial", binary, 0.01)
    assert 1 <= p_value("gaffke", losses, risk) / p_value("binomial", binary, risk) <= 1 + 1e-9


def test_wsr_follows_its_definition_through_a_losing_streak():
    losses = np.r_[np.ones(8000), np.random.default_rng(0).random(30_000) / 10]
    seen = np.arange(1, len(losses) + 1)
    means = (0.5 + losses.cumsum()) / (seen + 1)
    variances = np.r_[0.25, (0.25 + ((losses - means) ** 2).cumsum()) / (seen + 1)][:-1]
    stakes = np.minimum(1, np.sqrt(2 * math.log(1e9) / (len(losses) * variances)))
    wealth = np.log1p(-stakes * (losses - upper("wsr", losses, 1e-9))).cumsum()
    assert wealth.min() < math.log(5e-324)
    assert wealth.max() == pytest.approx(math.log(1e9), abs=1e-7)


@each(lambda bound: bound.name != "conformal")
@seeded
@given(losses=samples, delta=deltas)
def test_limit_p_value_and_verdict_agree(bound, losses, delta):
    losses = suited(bound, losses)
    limit = upper(bound, losses, delta)
    if limit < math.inf:
        assert bound.test(limit, delta).passes(losses)
        assert p_value(bound, losses, limit * (1 + 1e-12), delta) <= delta * (1 + 1e-9)
    if limit > 0:
        lower = min(limit, 1e300) * (1 - 1e-9)
        assert not bound.test(lower, delta).passes(losses)
        assert p_value(bound, losses, lower, delta) > delta


@pytest.mark.slow
@each(lambda bound: bound.monotone)
@seeded
@given(losses=samples, delta=deltas, kept=shares)
def test_monotone_bounds_never_rise_as_a_loss_falls(bound, losses, delta, kept):
    lowered = np.r_[losses[0] * kept, losses[1:]]
    high, low = (upper(bound, suited(bound, x), delta) for x in (losses, lowered))
    assert low <= high * (1 + 1e-10)


@pytest.mark.slow
@each(lambda bound: bound.guarantee == "finite-sample")
@pytest.mark.parametrize("delta", [0.05, 0.3])
@pytest.mark.parametrize("values", [(0, 1), (0, 0.99), (0.1, 0.6), (0, 0.1, 1), (0.05, 0.5, 0.9)])
def test_misses_no_more_often_than_delta(bound, delta, values):
    """Weigh every possible sample by its exact chance, under many distributions."""
    values = suited(bound, np.array(values, dtype=float))
    chances = np.random.default_rng(0).dirichlet(np.full(len(values), 0.7), 300)
    risks = chances @ values
    if not bound.needs_range:
        allowed = chances @ values**2 <= (bound.cv**2 + 1) * risks**2
        chances, risks = chances[allowed], risks[allowed]
    for n in (3, 13 if len(values) == 2 else 8) if bound.ordered else (3, 10, 40):
        if bound.ordered:
            draws = np.array(list(itertools.product(range(len(values)), repeat=n)))
        else:
            draws = np.array(list(itertools.combinations_with_replacement(range(len(values)), n)))
        counts = (draws[:, :, None] == np.arange(len(values))).sum(axis=1)
        ways = 1 if bound.ordered else special.factorial(n) / special.factorial(counts).prod(axis=1)
        weights = ways * np.exp(np.log(chances) @ counts.T)
        test = bound.test(0.5, delta)
        limits = np.array([test.upper(sample) for sample in values[draws]])
        np.testing.assert_allclose(weights.sum(axis=1), 1)
        assert (weights * (limits < risks[:, None])).sum(axis=1).max() <= delta


@each()
def test_too_few_losses(bound):
    test = bound.test(1.0, 0.9)
    for losses in [Z[:0], Z[:1]] if bound.name in ("bernstein", "clt") else [Z[:0]]:
        assert not test.passes(losses)
        assert test.upper(losses) == math.inf
        assert bound.name == "conformal" or test.p_value(losses) == 1


@each(lambda bound: not bound.ordered)
def test_shards_order_and_pickling_leave_no_trace(bound):
    losses = suited(bound, np.random.default_rng(0).beta(1, 3, 500).round(2))
    tally = Tally(losses[:99]).merged(Tally(losses[99:]))
    test, tally = pickle.loads(pickle.dumps((bound.test(0.3, 0.05), tally)))
    assert test.upper(tally) == upper(bound, losses[::-1], 0.05)
    assert (tally.count, tally.mean) == (500, pytest.approx(losses.mean()))
    np.testing.assert_equal(tally.arrays(), np.unique(losses, return_counts=True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: as_bound("hoefding"), "Did you mean 'hoeffding'"),
        (lambda: as_bound("pinelis-utev"), r"rb.bounds.PinelisUtev\(cv=...\)"),
        (lambda: as_bound(Gaffke), "a name or an object"),
        (lambda: PinelisUtev(cv=-1), "cv.*not negative"),
        (lambda: PinelisUtev(cv="1"), "cv must be a number"),
        (lambda: Gaffke().test(math.nan, 0.1), "max_risk"),
        (lambda: Gaffke().test(0.1, 1), "delta"),
        (lambda: p_value("conformal", Z, 0.1), "no p-value"),
        (lambda: upper(Wsr(), Tally(Z)), "random order"),
        (lambda: upper("gaffke", np.array([0, math.nan])), "NaN at index 1"),
        (lambda: upper("gaffke", Tally.of_counts([0.5], [10**14])), r"up to 10\*\*13"),
        (lambda: Tally(np.array([-1.0])), "not negative"),
        (lambda: Tally.of_counts([0.5], [1, 2]), "1 losses but 2 counts"),
        (lambda: Tally.of_counts([0, 1], [2**63, 2**63]), r"up to 2\*\*53"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
