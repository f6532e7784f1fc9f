"""Lists of scored items, against an oracle that sees them padded into a table."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riskbound as rb
from helpers import oracle
from helpers.samples import lam_or_none, lists, opaque
from riskbound.data import columns

NONEMPTY = rb.families.Threshold(nonempty=True)


def levels_of(family, scores):
    if family == "top-k":
        return np.array([1.0 + np.sum(scores > score) for score in scores])
    is_best = scores == scores.max(initial=-np.inf)
    return np.where(is_best & (family == NONEMPTY), -np.inf, -scores)


def expected_lam(loss, family, scores, masks, max_risk):
    levels = [levels_of(family, each) for each in scores]

    def losses_at(lam):
        pairs = zip(masks, levels, strict=True)
        each = [
            oracle.rates(loss, mask[None], lam >= level[None]) for mask, level in pairs if len(mask)
        ]
        return np.concatenate([[], *each])

    search = oracle.rising if loss == "fpr" else oracle.falling
    return search(np.concatenate(levels), losses_at, max_risk)


@pytest.mark.slow
@given(
    st.integers(0, 1000),
    st.sampled_from([1, 3, 9]),
    st.sampled_from(["fnr", "fpr", "miscoverage"]),
    st.sampled_from(["threshold", "top-k", NONEMPTY]),
)
def test_lambda_and_sets_are_the_oracles(seed, longest, loss, family):
    scores, masks = lists(40, seed, longest, digits=1)
    expected = expected_lam(loss, family, scores, masks, 0.4713)
    for route in loss, opaque(loss):
        assert lam_or_none(scores, masks, loss=route, family=family, max_risk=0.4713) == expected
    if expected is not None:
        cert = rb.calibrate(scores, masks, loss=loss, family=family, max_risk=0.4713)
        for each, kept in zip(scores, cert.predict(scores), strict=True):
            np.testing.assert_array_equal(kept, levels_of(family, each) <= expected, strict=True)


SCORES, MASKS = lists()
TARGET = {"loss": "fnr", "max_risk": 0.2}
CERT = rb.calibrate(SCORES, MASKS, **TARGET)


@pytest.mark.parametrize(
    "form",
    [
        tuple,
        lambda each: [array.tolist() for array in each],
        lambda each: np.array(each, object),
        pd.Series,
        lambda each: pl.Series([array.tolist() for array in each]),
    ],
)
def test_any_form_of_lists(form):
    assert rb.calibrate(form(SCORES), form(MASKS), **TARGET) == CERT
    assert list(map(list, CERT.predict(form(SCORES)))) == list(map(list, CERT.predict(SCORES)))


@pytest.mark.parametrize("length", [1, 4])
@pytest.mark.parametrize("form", [list, np.ndarray.tolist])
def test_equal_lengths_do_not_change_the_task(length, form):
    rng = np.random.default_rng(0)
    scores = rng.random((200, length))
    cert = rb.calibrate(form(scores), form(rng.random((200, length)) < scores), **TARGET)
    assert cert.to_dict()["layout"] == CERT.to_dict()["layout"]
    assert list(map(len, cert.predict(SCORES))) == list(map(len, SCORES))
    assert cert.predict(scores).shape == scores.shape


def test_one_list_and_empty_ones():
    assert (
        CERT.predict(np.array([9.0, -9.0])).tolist() == CERT.predict([9.0, -9.0]).tolist() == [1, 0]
    )
    assert CERT.predict(np.array([])).shape == (0,)
    assert [each.shape for each in CERT.predict([np.array([]), np.array([])])] == [(0,), (0,)]
    assert CERT.predict_names([[9.0, -9.0, 9.0], []]) == [[0, 2], []]
    with pytest.raises(rb.NotCertifiable, match="applies to none"):
        rb.calibrate([[], []], [[], []], **TARGET)


class NoneFound(rb.Loss):
    """One if the set holds no true item, so also for an empty list."""

    task = "list"

    def __call__(self, labels, sets):
        return ~(labels & sets).any(axis=1)

    def steps(self, labels, levels):
        first_true = np.where(labels, levels, np.inf).min(axis=1)
        has_true = labels.any(axis=1)
        return rb.Steps(first_true, has_true * 1.0, floor=~has_true * 1.0)


@pytest.mark.slow
@pytest.mark.parametrize("bound", ["gaffke", "wsr"])
@pytest.mark.parametrize("groups", [None, np.arange(120) % 2])
def test_a_plugins_steps_agree_with_its_values_through_every_way_in(bound, groups):
    settings = {"lambdas": np.linspace(-1.5, 0, 151)}
    target = {"max_risk": 0.6, "bound": bound, "seed": 3}
    scanned = rb.calibrate(SCORES, MASKS, loss=NoneFound(), groups=groups, **settings, **target)
    called = rb.calibrate(
        SCORES, MASKS, loss=NoneFound().__call__, groups=groups, **settings, **target
    )
    stream = rb.Calibrator(loss=NoneFound(), **settings)
    for row in range(120):
        its_group = None if groups is None else groups[row]
        stream.update(SCORES[row : row + 1], MASKS[row : row + 1], groups=its_group)
    assert stream.calibrate(**target) == scanned
    assert scanned.to_dict()["results"] == called.to_dict()["results"]
    assert scanned.n == 120
    assert scanned.evaluate(SCORES, MASKS, groups).risk == pytest.approx(scanned.empirical_risk)


def test_the_false_share_counts_an_empty_list_as_zero():
    cert = rb.calibrate(SCORES, MASKS, loss="fdr", max_risk=0.2, lambdas=np.linspace(-1.4, 0, 15))
    sets = cert.predict(SCORES)
    shares = [
        (kept & ~mask).sum() / max(kept.sum(), 1) for kept, mask in zip(sets, MASKS, strict=True)
    ]
    assert (cert.n, cert.empirical_risk) == (120, pytest.approx(np.mean(shares)))
    assert cert.evaluate(SCORES, MASKS).mean_size == pytest.approx(np.mean(list(map(sum, sets))))


def test_lists_of_one_item_are_not_taken_for_a_precision():
    with pytest.raises(rb.InputError, match="single examples or the items of lists"):
        rb.calibrate([[0.9], [0.1]] * 50, [[1], [0]] * 50, loss="fdr", max_risk=0.2)


def test_a_monitor_sees_the_lists_in_their_order():
    pairs = zip(MASKS, CERT.predict(SCORES), strict=True)
    missed = [(mask & ~kept).sum() / mask.sum() for mask, kept in pairs if mask.any()]
    expected = rb.Monitor(CERT).update_losses(missed)
    assert rb.Monitor(CERT).update(SCORES, MASKS).evidence == expected.evidence


@pytest.mark.slow
@pytest.mark.parametrize("most_joined", [0, columns._MOST_ITEMS_JOINED])
@pytest.mark.parametrize("loss", ["fnr", "miscoverage"])
def test_many_lists_in_several_chunks(most_joined, loss, monkeypatch):
    monkeypatch.setattr(columns, "_MOST_ITEMS_JOINED", most_joined)
    scores, masks = lists(12_000, longest=200, digits=6)
    padded_scores, padded_masks = np.zeros((12_000, 200)), np.zeros((12_000, 200), bool)
    for row, mask in enumerate(masks):
        padded_scores[row, : len(mask)], padded_masks[row, : len(mask)] = scores[row], mask
    cert = rb.calibrate(scores, masks, loss=loss, max_risk=0.2)
    assert cert.lam == rb.calibrate(padded_scores, padded_masks, loss=loss, max_risk=0.2).lam
    assert np.array_equal(np.concatenate(cert.predict(scores)), np.concatenate(scores) >= -cert.lam)


def spoiled(arrays, value, dtype=float):
    """Lists 30 and 70 get the value as their third item. The later list is the shorter."""
    changed = [array.astype(dtype) for array in arrays]
    changed[30], changed[70] = np.array([0, 0, value, 0], dtype), np.array([0, 0, value], dtype)
    return changed


@pytest.mark.parametrize("family", ["threshold", "top-k"])
@pytest.mark.parametrize("loss", ["fnr", "miscoverage", opaque("fnr")])
@pytest.mark.parametrize(
    ("scores", "masks", "message"),
    [
        (spoiled(SCORES, np.nan), spoiled(MASKS, 1), r"outputs holds NaN at index \[2\]"),
        (spoiled(SCORES, 0), spoiled(MASKS, 0.5), r"labels holds 0.5 at index \[2\]"),
        (spoiled(SCORES, 0), spoiled(MASKS, 7, np.uint8), r"labels holds 7 at index \[2\]"),
        (spoiled(SCORES, 0), [*MASKS[:30], np.zeros(9), *MASKS[31:]], "there are 4 scores but 9"),
        ([*SCORES[:30], np.ones((2, 2)), *SCORES[31:]], MASKS, "outputs must be a flat list"),
        ([*SCORES[:30], 0.5, *SCORES[31:]], MASKS, "outputs must be a flat list"),
    ],
)
def test_bad_input_names_the_first_list_at_fault(scores, masks, message, loss, family):
    with pytest.raises(rb.InputError, match=f"example 30: {message}"):
        rb.calibrate(scores, masks, loss=loss, family=family, max_risk=0.3)


def test_a_plugin_for_classes_says_why_it_cannot_take_lists():
    with pytest.raises(rb.InputError, match=r"example 2: .*take the task 'list'"):
        rb.calibrate([[0.5, 0.5], [0.5, 0.5], [0.2, 0.3, 0.5]], [0, 1, 0], family="aps", **TARGET)
