"""Inputs so large that λ̂'s window is guessed from a sample, and built to make the guess wrong."""

import numpy as np
import pytest

import riskbound as rb
from helpers import oracle
from helpers.samples import masks
from riskbound.engine.profiles import steps


def plain():
    return masks((40_000, 20))


def sorted_rows():
    scores, mask = plain()
    scores += np.linspace(0, 3, len(scores), dtype=np.float32)[:, None]
    return scores, mask


def periodic(shift):
    """The sampled rows are unlike all the others."""
    scores, mask = plain()
    scores[::32] += shift
    return scores, mask


def unlabelled_sample():
    scores, mask = plain()
    mask[::4] = False
    return scores, mask


def rare_hard_images():
    scores, mask = masks((300, 64, 64), share=0.1)
    scores[5::23] -= 2
    return scores, mask


def few_volumes():
    scores, mask = masks((40, 32, 32, 32), share=0.2)
    scores[..., ::2] *= 0.5
    return scores, mask


def ties(levels):
    scores, mask = plain()
    return np.floor(scores * levels).astype(np.uint8), mask


def infinite():
    scores, mask = plain()
    scores[::32], scores[1::50] = np.inf, -np.inf
    return scores, mask


CASES = {
    "plain": plain,
    "sorted": sorted_rows,
    "easy sample": lambda: periodic(5),
    "hard sample": lambda: periodic(-5),
    "unlabelled sample": unlabelled_sample,
    "rare hard images": rare_hard_images,
    "few volumes": few_volumes,
    "ten scores": lambda: ties(10),
    "one score": lambda: ties(0),
    "infinite": infinite,
    "float16": lambda: masks((5000, 128), dtype=np.float16),
    "binary": lambda: masks((700_000,), dtype=np.float64),
}


@pytest.fixture(params=[None, 4096], ids=["roomy", "spilled"])
def _window_bytes(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(steps, "WINDOW_BYTES", request.param)


@pytest.mark.slow
@pytest.mark.usefixtures("_window_bytes")
@pytest.mark.parametrize("case", CASES)
def test_a_wrong_guess_never_changes_the_answer(case):
    scores, mask = CASES[case]()
    assert scores.size > 2**19
    stream = rb.Calibrator(loss="fnr").update(scores, mask)
    for max_risk in 0.2003, 0.9:
        target = {"max_risk": max_risk, "bound": "hoeffding"}
        expected = oracle.large_fnr(scores, mask, **target)
        assert rb.calibrate(scores, mask, loss="fnr", **target).lam == expected
        assert rb.calibrate(scores, mask.astype(np.int8), loss="fnr", **target).lam == expected
        assert stream.calibrate(**target).lam == expected
        # Including a false element is missing a true one, with the scores' order reversed.
        flipped = -scores.astype(np.float64)
        rising = rb.calibrate(flipped, ~mask, loss="fpr", **target)
        assert rising.lam == np.nextafter(-expected, -np.inf)


@pytest.mark.usefixtures("_window_bytes")
@pytest.mark.parametrize("bound", ["gaffke", "bernstein", "clt"])
@pytest.mark.parametrize("case", [rare_hard_images, few_volumes])
def test_bounds_that_need_each_loss(case, bound):
    scores, mask = case()
    cert = rb.calibrate(scores, mask, loss="fnr", max_risk=0.3, bound=bound)
    assert cert.lam == oracle.large_fnr(scores, mask, 0.3, bound=bound)


@pytest.mark.usefixtures("_window_bytes")
def test_a_large_input_that_cannot_be_certified():
    scores, mask = masks((12, 256, 256))
    with pytest.raises(rb.NotCertifiable, match="at least 22 examples"):
        rb.calibrate(scores, mask, loss="fnr", max_risk=0.1)


def test_a_group_far_from_the_others():
    scores, mask = plain()
    groups = np.arange(len(scores)) % 101 == 7
    scores[groups] += 4
    cert = rb.calibrate(scores, mask, loss="fnr", max_risk=0.1, bound="hoeffding", groups=groups)
    for group, lam in cert.lams.items():
        assert lam == oracle.large_fnr(scores[groups == group], mask[groups == group], 0.1, 0.05)


@pytest.mark.parametrize("shift", [5, -5])
def test_a_grid_is_swept_past_a_wrong_guess(shift):
    scores, mask = periodic(shift)
    grid = np.linspace(-7, 6, 131)
    table = np.transpose([oracle.rates("fnr", mask, scores >= -lam) for lam in grid])
    for bound in "wsr", "bernstein":
        target = {"max_risk": 0.1, "bound": bound, "seed": 5}
        cert = rb.calibrate(scores, mask, loss="fnr", lambdas=grid, **target)
        assert cert.lam == rb.calibrate_table(table, grid, **target).lam


@pytest.mark.parametrize("example", [0, 32 * 700, 39_999])
def test_the_first_bad_example_is_named_whether_sampled_or_not(example):
    scores, mask = plain()
    scores[[example, 39_999], 3] = np.nan
    for labels in mask, mask.astype(np.int8):
        with pytest.raises(rb.InputError, match=rf"example {example}: outputs holds NaN .*\[3\]"):
            rb.calibrate(scores, labels, loss="fnr", max_risk=0.1)


def test_more_than_2_to_the_26_elements():
    scores, mask = masks((4100, 128), share=0.02)
    scores = np.tile(scores, (129, 1))
    scores += np.linspace(0, 0.3, len(scores), dtype=np.float32)[:, None]
    scores[::1024] -= 1
    mask = np.tile(mask, (129, 1))
    assert scores.size > 2**26
    cert = rb.calibrate(scores, mask, loss="fnr", max_risk=0.1, bound="hoeffding")
    assert cert.lam == oracle.large_fnr(scores, mask, 0.1)


def test_counts_past_2_to_the_24_are_exact():
    count = 2**24 + 3
    scores = np.arange(count, dtype=np.float64)
    cert = rb.calibrate(scores, np.ones(count, bool), loss="fnr", max_risk=0.25, bound="conformal")
    assert (cert.n, cert.lam) == (count, -((count + 1) // 4 - 1))


@pytest.mark.slow
def test_more_than_2_to_the_32_elements():
    # Pages of zeros take no memory until they are written to.
    scores, mask = np.zeros((2, 4100, 2**20), np.uint8)
    assert scores.size > 2**32
    scores[:, -1], mask[-200:, -1] = np.arange(4100) % 251, 1
    expected = oracle.threshold("fnr", scores[-200:, -1], mask[-200:, -1] == 1, 0.2)
    cert = rb.calibrate(scores, mask, loss="fnr", max_risk=0.2)
    assert (cert.lam, cert.n) == (expected, 200)
