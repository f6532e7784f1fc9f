"""Binomial tails against mpmath and SciPy."""

import math
import signal

import mpmath
import numpy as np
import pytest
from scipy import special

from riskbound import tails
from riskbound.errors import InputError


@pytest.fixture(autouse=True)
def _sixty_digits():
    with mpmath.workdps(60):
        yield


def summed_logcdf(k, n, p):
    """Add up the masses on the far side of k, until they no longer matter."""
    k, n, p = int(k), int(n), mpmath.mpf(float(p))
    below = k + 1 < (n + 1) * p
    j = k if below else k + 1
    first = mpmath.binomial(n, j) * p**j * mpmath.exp((n - j) * mpmath.log1p(-p))
    top, bottom = float(p).as_integer_ratio()
    term, total = 1 << 128, 0
    while term > 1 << 50:
        total += term
        if below:
            term, j = term * j * (bottom - top) // ((n - j + 1) * top), j - 1
        else:
            term, j = term * (n - j) * top // ((j + 1) * (bottom - top)), j + 1
    side = first * total / 2**128
    return mpmath.log(side) if below else mpmath.log1p(-side)


def integrated_cdf(k, n, p):
    """Integrate the beta density, where there are too many masses to add."""
    k, n, p = int(k), int(n), mpmath.mpf(p)
    peak = k * mpmath.log(p) + (n - k - 1) * mpmath.log1p(-p)
    width = mpmath.sqrt(p * (1 - p) / n)

    def density(z):
        t = p + z * width
        return mpmath.exp(k * mpmath.log(t) + (n - k - 1) * mpmath.log1p(-t) - peak)

    area = mpmath.quad(density, [0, 0.5, 2, 5, 10, 20], method="gauss-legendre", maxdegree=4)
    return area * width * mpmath.exp(peak) / mpmath.beta(k + 1, n - k)


def draw(seed, size, most_n):
    """Cases from the middle to the far tails, with p from tiny to nearly 1."""
    rng = np.random.default_rng(seed)
    n = np.ceil(most_n ** rng.random(size))
    p = 0.5 * (0.01 / n) ** (rng.random(size) ** 2)
    p = np.where(rng.random(size) < 0.3, np.minimum(1 - p, 1 - 2**-53), p)
    z = rng.uniform(-1, 1, size) * rng.choice([2, 9, 38], size)
    return np.clip(np.round(n * p + z * np.sqrt(n * p * (1 - p) + 1)), 0, n - 1), n, p


def assert_accurate(k, n, p):
    exact = summed_logcdf(k, n, p)
    cdf = float(mpmath.exp(exact))
    assert tails.binomial_cdf(k, n, p) == pytest.approx(cdf, rel=1e-12, abs=1e-305), (k, n, p)
    logcdf = tails.binomial_logcdf(k, n, p)
    assert logcdf == pytest.approx(float(exact), rel=1e-12, abs=1e-305), (k, n, p)


@pytest.mark.slow
def test_twelve_digits_up_to_a_million():
    for case in zip(*draw(0, 2500, 1e6), strict=True):
        assert_accurate(*case)


@pytest.mark.parametrize("n", [1, 2, 50, 10**3, 10**6, 10**12, 2**53 - 1])
def test_corners(n):
    counts = {k for j in (0, 1, 15, 47, 48, 150) for k in (j, n - 1 - j) if 0 <= k < n}
    near = [m / n for m in (0.5, 20, 99, 101, 700) if m < n]
    for k in counts:
        for p in [5e-324, 1e-300, 1e-17, 0.5, 1 - 2**-53, *near, *(1 - p for p in near)]:
            if p < 1:
                assert_accurate(k, n, p)


@pytest.mark.parametrize("n", [10**9, 10**12, 2**53 - 1])
@pytest.mark.parametrize("z", [-30, -8.1, -7.9, -1, 0, 2])
def test_huge_n(n, z):
    k = round(0.3 * n + z * math.sqrt(0.21 * n))
    exact = float(integrated_cdf(k, n, 0.3))
    assert tails.binomial_cdf(k, n, 0.3) == pytest.approx(exact, rel=1e-12, abs=0)


def test_agrees_with_scipy():
    k, n, p = draw(1, 50_000, 1e9)
    p = 1 - (1 - p)  # so that SciPy's 1 - p is exact
    expected = special.betainc(n - k, k + 1, 1 - p)
    np.testing.assert_allclose(tails.binomial_cdf(k, n, p), expected, rtol=1e-6, atol=1e-200)


def test_every_case_converges_to_a_finite_logarithm():
    logcdf = tails.binomial_logcdf(*draw(2, 500_000, 9e15))
    assert np.isfinite(logcdf).all()
    assert (logcdf <= 0).all()


@pytest.mark.parametrize(("n", "p"), [(60, 0.4), (1000, 0.01), (1000, 0.1), (10**5, 0.97)])
def test_rises_with_k(n, p):
    assert (np.diff(tails.binomial_cdf(np.arange(n + 1), n, p)) >= 0).all()


def test_certain_outcomes():
    k, n, p = [0, 5, 5, 4, 0], [0, 5, 5, 5, 5], [0.5, 0.5, 1, 1, 0]
    assert tails.binomial_cdf(k, n, p).tolist() == [1, 1, 1, 0, 1]
    assert tails.binomial_logcdf(k, n, p).tolist() == [0, 0, 0, -np.inf, 0]
    assert tails.binomial_upper([0, 5], [0, 5], 0.1).tolist() == [1, 1]


@pytest.mark.parametrize("delta", [1e-300, 1e-9, 0.1, 0.5, 0.999])
def test_the_upper_limit_is_tight_and_rounded_up(delta):
    k, n, _ = draw(3, 60, 1e6)
    for case in [*zip(k, n, strict=True), (0, 1e12), (40, 1e12)]:
        limit = tails.binomial_upper(*case, delta)
        assert limit == 1 or summed_logcdf(*case, limit) <= mpmath.log(delta)
        assert summed_logcdf(*case, limit * (1 - 1e-12)) > mpmath.log(delta)


def test_bentkus_takes_the_ceiling_but_not_of_rounding_error():
    found = tails.bentkus([0.07, 0.0701, 0.0601, 0.9], 100, 0.2)
    expected = np.minimum(math.e * tails.binomial_cdf([7, 8, 7, 90], 100, 0.2), 1)
    np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_broadcasts_like_numpy():
    assert isinstance(tails.binomial_cdf(1, 2, 0.5), float)
    assert tails.binomial_cdf(np.empty((0, 3)), 2, 0.5).shape == (0, 3)
    k = np.asfortranarray(np.arange(12_000).reshape(100, 120) % 7, dtype=">i4")[::-1]
    p = np.float32([0.25, 0.5])[:, None, None]
    expected = special.betainc(9 - k, k + 1, 1 - p.astype(float))
    np.testing.assert_allclose(tails.binomial_cdf(k, 9, p), expected)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (tails.binomial_cdf, (1.5, 3, 0.5), "k must be a whole number.*got 1.5$"),
        (tails.binomial_cdf, (-1, 3, 0.5), "k must be"),
        (tails.binomial_cdf, ([0] * 9000 + [4], 3, 0.5), "n = 3, got 4.0 at flat index 9000"),
        (tails.binomial_cdf, (1, 2**53 + 1, 0.5), "n must be a whole number"),
        (tails.binomial_cdf, (1, 10**30, 0.5), "n must hold real numbers"),
        (tails.binomial_cdf, ("1", 3, 0.5), "k must hold real numbers"),
        (tails.binomial_cdf, ([[1], [1, 2]], 3, 0.5), "k is not a rectangular array"),
        (tails.binomial_cdf, ([1, 2], [3, 4, 5], 0.5), r"k \(2,\), n \(3,\)"),
        (tails.binomial_logcdf, (1, 3, np.nan), "p must be between 0 and 1"),
        (tails.binomial_upper, (1, 3, 0), "delta must be strictly between"),
        (tails.bentkus, (1.1, 3, 0.5), "mean must be between"),
        (tails.bentkus, (0.1, np.inf, 0.5), "n must be"),
    ],
)
def test_bad_arguments(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_a_signal_interrupts_a_long_call():
    k = np.zeros(10**7, dtype=np.int8)
    k[-1] = -1  # A call that ran to its end would raise InputError instead.
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            tails.binomial_upper(k, 1000, 0.1)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert caught.value.__context__ is None
