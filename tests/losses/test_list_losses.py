"""`no-hit`, `any-false` and `missed-gain`, in each form that lists come in."""

import numpy as np
import pandas as pd
import pytest

import riskbound as rb
from helpers import oracle
from helpers.samples import lists

SCORES, MASKS = lists(150)
GAINS = [mask * (1 + np.arange(len(mask)) % 3) for mask in MASKS]
LEVELS = -np.concatenate(SCORES)


def no_hits(lam):
    return np.array([not (m & (s >= -lam)).any() for s, m in zip(SCORES, MASKS, strict=True)]) * 1.0


def any_false(lam):
    return np.array([(~m & (s >= -lam)).any() for s, m in zip(SCORES, MASKS, strict=True)]) * 1.0


def missed_gains(lam):
    pairs = zip(SCORES, GAINS, strict=True)
    return np.array([g[s < -lam].sum() / g.sum() for s, g in pairs if g.any()])


def long_table(labels):
    """A list with no item has one row that cannot be returned."""
    scores = [row if len(row) else [-np.inf] for row in SCORES]
    labels = [row if len(row) else [0] for row in labels]
    units = np.repeat(np.arange(len(scores)), list(map(len, scores)))
    order = np.random.default_rng(0).permutation(len(units))
    return np.concatenate(scores)[order], np.concatenate(labels)[order], units[order]


CASES = {
    "no-hit": (MASKS, no_hits, oracle.falling(LEVELS, no_hits, 0.45)),
    "any-false": (MASKS, any_false, oracle.rising(LEVELS, any_false, 0.45)),
    "missed-gain": (GAINS, missed_gains, oracle.falling(LEVELS, missed_gains, 0.45)),
}


@pytest.mark.parametrize("loss", CASES)
def test_lists_long_tables_padded_arrays_and_streams(loss, tmp_path):
    labels, losses_at, lam = CASES[loss]
    cert = rb.calibrate(SCORES, labels, loss=loss, max_risk=0.45)
    assert (cert.lam, cert.n) == (lam, len(losses_at(lam)))
    cert.save(tmp_path / "cert.json")
    measured = rb.load(tmp_path / "cert.json").evaluate(SCORES, labels)
    assert measured.risk == pytest.approx(losses_at(lam).mean())

    scores, flat, units = long_table(labels)
    assert rb.calibrate(scores, flat, units=units, loss=loss, max_risk=0.45).lam == lam

    padded = np.array([np.pad(s, (0, 7 - len(s)), constant_values=-np.inf) for s in SCORES])
    table = np.array([np.pad(row, (0, 7 - len(row))) for row in labels])
    assert rb.calibrate(padded, table, loss=loss, max_risk=0.45).lam == lam

    stream = rb.Calibrator(loss=loss)
    for start in range(0, 150, 25):
        stream.update(SCORES[start : start + 25], labels[start : start + 25])
    assert stream.calibrate(max_risk=0.45).lam == lam


def test_a_query_with_no_true_item_puts_low_targets_out_of_reach():
    share = no_hits(np.inf).mean()
    with pytest.raises(
        rb.NotCertifiable, match=f"mean loss of {share:.4g} .* lowest .* finite floor"
    ):
        rb.calibrate(SCORES, MASKS, loss="no-hit", max_risk=0.1)
    with pytest.raises(rb.InputError, match="reaches_zero"):
        rb.calibrate(SCORES, MASKS, loss="no-hit", max_risk=0.5, bound="conformal")


def test_gain_that_was_never_retrieved_is_missed():
    scores, gains = np.tile([0.9, 0.1, -np.inf], (200, 1)), np.tile([2, 1, 1], (200, 1))
    assert rb.calibrate(scores, gains, loss="missed-gain", max_risk=0.3).lam == -0.1
    with pytest.raises(rb.NotCertifiable, match=r"mean loss of 0.25 .* finite floor"):
        rb.calibrate(scores, gains, loss="missed-gain", max_risk=0.2)


def test_gains_go_by_their_columns_names_and_take_any_family_for_masks():
    rng = np.random.default_rng(0)
    gains = pd.DataFrame(rng.integers(4, size=(200, 3)) * [1, 5, 0], columns=list("abc"))
    scores = gains + rng.normal(size=(200, 3))
    for family in "threshold", "top-k":
        arguments = {"loss": "missed-gain", "max_risk": 0.2, "family": family}
        by_position = rb.calibrate(scores.to_numpy(), gains.to_numpy(), **arguments)
        assert rb.calibrate(scores, gains[["c", "a", "b"]], **arguments).lam == by_position.lam


def test_a_negative_gain_is_refused_unless_it_is_ignored():
    gains = [np.where(np.arange(len(row)) == 5, -1, row) for row in GAINS]
    first = next(example for example, row in enumerate(gains) if len(row) > 5)
    with pytest.raises(rb.InputError, match=rf"example {first}: labels holds -1.0 at index \[5\]"):
        rb.calibrate(SCORES, gains, loss="missed-gain", max_risk=0.3)
    zeroed = rb.calibrate(SCORES, [g.clip(0) for g in gains], loss="missed-gain", max_risk=0.3)
    assert (
        rb.calibrate(SCORES, gains, loss="missed-gain", max_risk=0.3, ignore=-1).lam == zeroed.lam
    )


@pytest.mark.parametrize("loss", ["any-false", "fpr"])
@pytest.mark.parametrize("longest", [1, 12, 300])
def test_a_rising_loss_says_how_many_lists_get_an_empty_set(loss, longest):
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(400), [longest, *rng.integers(1, 6, size=399)])
    is_true = rng.random(len(units)) < 0.6
    scores = rng.normal(1.0 * is_true)
    cert = rb.calibrate(scores, is_true, units=units, loss=loss, max_risk=0.2)
    kept = cert.predict(scores)
    survey = cert.to_dict()["survey"]
    assert survey["empty_share"] == pytest.approx(np.mean(np.bincount(units, kept) == 0))
    assert survey["kept_share"] == pytest.approx(kept.mean())
    assert cert.mean_size == pytest.approx(kept.sum() / 400)
    assert "of the sets are empty" in str(cert)


def test_lists_that_span_batches_keep_their_mean_size():
    rng = np.random.default_rng(0)
    units, is_true = rng.integers(200, size=2000), rng.random(2000) < 0.5
    scores, stream = rng.normal(1.0 * is_true), rb.Calibrator(loss="fpr")
    for rows in slice(1000), slice(1000, None):
        stream.update(scores[rows], is_true[rows], units=units[rows])
    cert = stream.calibrate(max_risk=0.2)
    assert cert.mean_size == pytest.approx(cert.predict(scores).sum() / 200)
    assert "empty" not in str(cert)


@pytest.mark.parametrize("loss", ["no-hit", "fnr"])
def test_grades_are_not_taken_for_a_label_to_ignore(loss):
    grades = np.arange(600).reshape(100, 6) % 3
    with pytest.raises(rb.InputError, match=r"labels > 0.*missed-gain") as refusal:
        rb.calibrate(grades * 1.0, grades, loss=loss, max_risk=0.2)
    assert "ignore=2" not in str(refusal.value)
    for void in 255, -1, -100:
        with pytest.raises(rb.InputError, match=f"pass ignore={void}"):
            rb.calibrate(grades * 1.0, np.where(grades > 1, void, grades), loss=loss, max_risk=0.2)


def test_losses_that_take_different_labels_are_told_so():
    with pytest.raises(rb.InputError, match=r"'no-hit' and .*'missed-gain' take different labels"):
        rb.calibrate(np.eye(3), np.eye(3), loss=["no-hit", "missed-gain"], max_risk=[0.1, 0.1])
