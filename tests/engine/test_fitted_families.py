"""How any family with a `fit` is calibrated."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from scipy import stats

import riskbound as rb
from helpers import oracle, samples
from riskbound.engine.randomness import chosen_to_fit
from riskbound.families import Learned

pytestmark = pytest.mark.slow

FNR = {"loss": "fnr", "max_risk": 0.1}


@dataclass(frozen=True)
class Remembering(rb.Family):
    """The plain threshold, with a record of the first score of each example that it fitted on."""

    task = "multilabel"
    seen: tuple = ()

    def fit(self, outputs, labels, *, loss):
        return replace(self, seen=tuple(outputs[:, 0].tolist()))

    def scores(self, outputs):
        return outputs


@dataclass(frozen=True)
class Memorising(rb.Family):
    """Perfect on the examples that it was fitted on, and the plain threshold on any others."""

    task = "binary"
    true_scores: tuple = field(default=(), repr=False)

    def fit(self, outputs, labels, *, loss):
        return replace(self, true_scores=tuple(outputs[labels].tolist()))

    def scores(self, outputs):
        return outputs + 100 * np.isin(outputs, self.true_scores)


def numbered(count):
    scores, mask = samples.masks((count, 6), dtype=np.float64)
    scores[:, 0] = np.arange(count) / count
    return scores, mask


def fitting_rows(cert, count):
    return np.rint(np.array(cert.family.seen) * count).astype(int)


def test_a_fifth_fits_and_exactly_the_rest_calibrate():
    scores, mask = numbered(200)
    cert = rb.calibrate(scores, mask, family=Remembering(), seed=3, **FNR)
    rest = np.setdiff1d(np.arange(200), fitting_rows(cert, 200))
    assert (len(rest), cert.contents.fitted_on, cert.seed) == (160, 40, 3)
    assert cert.lam == oracle.threshold("fnr", scores[rest], mask[rest], 0.1)


def test_the_recorded_seed_gives_the_same_certificate():
    scores, mask = numbered(200)
    cert = rb.calibrate(scores, mask, family=Remembering(), **FNR)
    assert cert == rb.calibrate(scores, mask, family=Remembering(), seed=cert.seed, **FNR)
    other = rb.calibrate(scores, mask, family=Remembering(), seed=cert.seed + 1, **FNR)
    assert other.family.seen != cert.family.seen


def test_units_are_set_aside_whole():
    scores, mask = numbered(600)
    units = np.random.default_rng(0).permutation(600) // 3
    cert = rb.calibrate(scores, mask, units=units, family=Remembering(), **FNR)
    assert set(np.bincount(units[fitting_rows(cert, 600)])) == {0, 3}
    assert (cert.contents.fitted_on, cert.examples) == (40, 200)


def test_large_data_give_up_a_smaller_share():
    cert = rb.calibrate(*numbered(100_000), family=Remembering(), **FNR)
    assert len(cert.family.seen) == 8192


def test_changing_the_calibration_rows_leaves_the_fit_unchanged():
    recorded = rb.calibrate(*numbered(500), family=Remembering(), seed=1, **FNR)
    rest = np.setdiff1d(np.arange(500), fitting_rows(recorded, 500))
    scores, mask = samples.uneven((500, 30))
    first = rb.calibrate(scores, mask, family="learned", seed=1, **FNR)
    other_scores, mask[rest] = samples.uneven((400, 30), seed=9)
    scores[rest] = 3 * other_scores
    second = rb.calibrate(scores, mask, family="learned", seed=1, **FNR)
    assert not first.family.is_plain
    assert first.family == second.family
    assert first.lam != second.lam


def test_the_guarantee_holds_with_a_fit_that_only_memorises():
    """True scores are standard normal, so the true miss rate of a threshold is known."""
    rng, trials, failures = np.random.default_rng(0), 300, 0
    for seed in range(trials):
        scores, labels = rng.normal(size=150), np.ones(150, bool)
        cert = rb.calibrate(
            scores, labels, loss="fnr", max_risk=0.3, family=Memorising(), seed=seed
        )
        failures += stats.norm.cdf(-cert.lam) > 0.3
    # Calibrating on the memorised examples as well would fail about half the time.
    assert 0 < failures <= stats.binom.ppf(0.999, trials, 0.1)


def test_one_that_was_fitted_on_other_data_uses_every_row():
    family = Remembering().fit(*samples.masks((50, 6), seed=4), loss="fnr")
    scores, mask = numbered(200)
    cert = rb.calibrate(scores, mask, family=family, **FNR)
    assert cert.lam == oracle.threshold("fnr", scores, mask, 0.1)
    assert cert.family == family
    assert not cert.contents.fitted_on


@pytest.mark.parametrize("again", [np.s_[:], np.s_[::-1], np.s_[100:], np.s_[:60]])
def test_the_rows_that_it_was_fitted_on_cannot_calibrate_it(again):
    scores, mask = samples.uneven((900, 20))
    family = Learned().fit(scores[:300], mask[:300], loss="fnr")
    with pytest.raises(rb.InputError, match="these very examples"):
        rb.calibrate(scores[again], mask[again], family=family, **FNR)
    assert rb.calibrate(scores[300:], mask[300:], family=family, **FNR).examples == 600


def test_a_certificate_s_family_cannot_return_to_its_own_data():
    scores, mask = numbered(300)
    cert = rb.calibrate(scores, mask, family=Remembering(), **FNR)
    with pytest.raises(rb.InputError, match="these very examples"):
        rb.calibrate(scores, mask, family=cert.family, **FNR)


def test_a_calibrator_takes_only_a_fitted_family():
    with pytest.raises(rb.InputError, match=r"fit\("):
        rb.Calibrator(family="learned", loss="fnr")
    family = Learned().fit(*samples.uneven((300, 20), seed=1), loss="fnr")
    scores, mask = samples.uneven((400, 20))
    calibrator = rb.Calibrator(family=family, loss="fnr")
    for rows in np.array_split(np.arange(400), 3):
        calibrator.update(scores[rows], mask[rows])
    at_once = rb.calibrate(scores, mask, family=family, **FNR)
    assert calibrator.calibrate(max_risk=0.1).lam == at_once.lam


def test_growing_data_need_a_fitted_family():
    with pytest.raises(rb.InputError, match="fit"):
        rb.calibrate(*numbered(300), family=Remembering(), bound="anytime", **FNR)


def test_too_few_examples_to_fit():
    with pytest.raises(rb.NotCertifiable, match="too few"):
        rb.calibrate(*numbered(4), family=Remembering(), loss="fnr", max_risk=0.9)


def test_a_fit_must_return_a_family():
    class Careless(Remembering):
        def fit(self, outputs, labels, *, loss):
            return outputs.mean()

    with pytest.raises(rb.PluginError, match="must return a fitted family"):
        rb.calibrate(*numbered(100), family=Careless(), **FNR)


def test_another_method_called_fit_is_left_alone():
    class Tempered(rb.Family):
        task = "multilabel"

        def fit(self, temperature):
            raise AssertionError("the library has no business calling this")

        def scores(self, outputs):
            return outputs

    scores, mask = numbered(100)
    cert = rb.calibrate(scores, mask, family=Tempered(), **FNR)
    assert cert.lam == oracle.threshold("fnr", scores, mask, 0.1)


def test_an_audit_fits_again_in_each_trial():
    fits = []

    class Counting(Remembering):
        def fit(self, outputs, labels, *, loss):
            fits.append(tuple(outputs[:, 0]))
            return replace(self)

    rb.audit(*numbered(400), family=Counting(), n_calibration=200, trials=5, **FNR)
    assert len(set(fits)) == 5


def test_a_calibration_example_s_size_has_no_say_in_the_fit():
    scores, masks = (list(each) for each in samples.uneven((300, 8, 8)))
    first = rb.calibrate(scores, masks, family="learned", seed=0, **FNR)
    assert 0 not in chosen_to_fit(300, 60, 0)
    scores[0], masks[0] = (each[0] for each in samples.uneven((1, 1500, 1500)))
    assert rb.calibrate(scores, masks, family="learned", seed=0, **FNR).family == first.family


@pytest.mark.parametrize("unfitted", [Learned(), Remembering()])
def test_its_own_rows_are_noticed_in_small_batches_and_in_an_audit(unfitted):
    scores, mask = samples.uneven((400, 20))
    family = unfitted.fit(scores, mask, loss="fnr")
    calibrator = rb.Calibrator(loss="fnr", family=family)
    for start in range(0, 400, 2):
        calibrator.update(scores[start : start + 2], mask[start : start + 2])
    with pytest.raises(rb.InputError, match="these very examples"):
        calibrator.calibrate(max_risk=0.1)
    with pytest.raises(rb.InputError, match="these very examples"):
        rb.audit(scores, mask, family=family, n_calibration=100, **FNR)


def test_outputs_that_repeat_are_not_taken_for_the_same_examples():
    rng = np.random.default_rng(0)
    scores, mask = rng.integers(1, 40, (6000, 2)) / 40, rng.random((6000, 2)) < 0.5
    family = Remembering().fit(scores[:500], mask[:500], loss="fnr")
    calibrator = rb.Calibrator(loss="fnr", family=family)
    for start in range(500, 6000, 25):
        calibrator.update(scores[start : start + 25], mask[start : start + 25])
    at_once = rb.calibrate(scores[500:], mask[500:], family=family, **FNR)
    assert calibrator.calibrate(max_risk=0.1).lam == at_once.lam


def test_a_fit_may_require_its_seed_and_come_from_a_mixin():
    class Fits:
        def fit(self, outputs, labels, *, loss, seed):
            return replace(self, seed=seed)

    @dataclass(frozen=True)
    class Mixed(Fits, rb.Family):
        task = "multilabel"
        seed: int = -1

        def scores(self, outputs):
            return outputs

    assert rb.calibrate(*numbered(100), family=Mixed(), seed=5, **FNR).family.seed == 5
