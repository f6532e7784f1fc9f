"""The intervals of `evaluate`, against SciPy's exact ones and against simulated truths."""

import pickle
from dataclasses import dataclass

import dask.array as da
import numpy as np
import pytest
from scipy import stats

import riskbound as rb
from riskbound.certificate.histogram import Histogram

DELTA = 0.1


def clopper_pearson(misses, n, tail):
    low = stats.beta.ppf(tail, misses, n - misses + 1) if misses else 0.0
    return low, stats.beta.isf(tail, misses + 1, n - misses) if misses < n else 1.0


def with_misses(missed):
    """Scores and masks whose miss rates are the rows' means, for a threshold inside (0, 1)."""
    missed = np.asarray(missed, bool).reshape(len(missed), -1)
    scores = np.c_[np.where(missed, 0.05, 0.95), np.full(len(missed), 0.1)]
    return scores, np.c_[np.ones(missed.shape, bool), np.zeros(len(missed), bool)]


def certificate(width=1, loss="fnr", max_risk=0.2, **arguments):
    rng = np.random.default_rng(0)
    scores, mask = with_misses(np.zeros((600, width)))
    scores[:, :width] = rng.uniform(0.3, 1, (600, width))
    scores[:, width] = rng.uniform(0, 0.3, 600)
    return rb.calibrate(scores, mask, loss=loss, max_risk=max_risk, delta=DELTA, **arguments)


@pytest.mark.parametrize(("misses", "n"), [(0, 1), (1, 1), (0, 50), (7, 50), (50, 50), (300, 999)])
def test_a_rate_has_the_exact_binomial_interval(misses, n):
    found = certificate().evaluate(*with_misses(np.arange(n) < misses))
    low, high = clopper_pearson(misses, n, DELTA / 2)
    assert found.interval == pytest.approx((low, high))
    assert found.is_above_limit == (low > 0.2)


def test_groups_share_half_of_delta_whether_or_not_they_are_present():
    cert = certificate(groups=np.resize(["a", "b", "c"], 600))
    missed, groups = np.r_[np.arange(40) < 25, np.zeros(400)], ["a"] * 40 + ["b"] * 400
    found = cert.evaluate(*with_misses(missed), groups)
    assert found.interval == pytest.approx(clopper_pearson(25, 440, DELTA / 4))
    assert found.groups["a"].interval == pytest.approx(clopper_pearson(25, 40, DELTA / 12))
    assert found.groups["b"].interval == pytest.approx(clopper_pearson(0, 400, DELTA / 12))
    assert found.is_above_limit
    assert [each.is_above_limit for each in found.groups.values()] == [True, False]
    assert found.absent_groups == ("c",)
    assert found.groups["a"].estimates == ((25 / 40, *found.groups["a"].interval, True, True),)


def test_at_the_limit_in_every_group_the_exact_chance_of_tripping_is_within_delta():
    cert, n = certificate(groups=np.resize(["a", "b"], 600)), 12
    chance = 0.0
    for first, second in np.ndindex(n + 1, n + 1):
        missed = np.r_[np.arange(n) < first, np.arange(n) < second]
        if cert.evaluate(*with_misses(missed), ["a"] * n + ["b"] * n).is_above_limit:
            chance += stats.binom.pmf([first, second], n, 0.2).prod()
    assert 0 < chance <= DELTA / 2


def test_several_risks_share_delta_and_a_tail_is_a_rate():
    cert = certificate(4, ["fnr", rb.losses.Exceeds("fnr", 0.5)], [0.3, 0.2])
    missed = np.random.default_rng(1).random((200, 4)) < 0.4
    mean, tail = cert.evaluate(*with_misses(missed)).interval
    exceeding = (missed.mean(axis=1) > 0.5).sum()
    assert tail == pytest.approx(clopper_pearson(exceeding, 200, DELTA / 4))
    assert mean[0] < missed.mean() < mean[1]


def test_fractional_losses_have_the_quantiles_of_their_dirichlet_mean():
    rng = np.random.default_rng(2)
    missed = rng.random((30, 7)) < 0.3
    losses, draws = missed.mean(axis=1), rng.dirichlet(np.ones(31), 100_000)
    low = np.quantile(draws @ np.append(losses, 0), DELTA / 2)
    high = np.quantile(draws @ np.append(losses, 1), 1 - DELTA / 2)
    found = certificate(7).evaluate(*with_misses(missed))
    assert found.interval == pytest.approx((low, high), abs=1e-3)


def test_weighted_losses_have_the_quantiles_of_their_dirichlet_ratio():
    rng = np.random.default_rng(3)
    missed, weights = rng.random((40, 3)) < 0.3, rng.uniform(0, 5, 40)
    draws = rng.exponential(size=(100_000, 41)) * np.append(weights, 5)
    draws /= draws.sum(axis=1, keepdims=True)
    low = np.quantile(draws @ np.append(missed.mean(axis=1), 0), DELTA / 2)
    high = np.quantile(draws @ np.append(missed.mean(axis=1), 1), 1 - DELTA / 2)
    cert = certificate(3, sample_weight=np.full(600, 5), max_weight=5)
    found = cert.evaluate(*with_misses(missed), sample_weight=weights)
    assert found.interval == pytest.approx((low, high), abs=2e-3)


@pytest.mark.parametrize("calibrated", [{}, {"sample_weight": np.ones(600), "max_weight": 1}])
def test_weights_with_no_known_limit_show_nothing(calibrated):
    found = certificate(**calibrated).evaluate(*with_misses([1] * 99), sample_weight=[2] * 99)
    assert (found.risk, found.interval) == (1, (0, 1))
    assert not found.is_above_limit
    assert not found.is_testable


def test_pooling_weighs_by_the_true_elements():
    scores, mask = with_misses(np.random.default_rng(4).random((80, 4)) < 0.3)
    mask[::2, 1:] = False
    pooled = certificate(4, average="pooled", max_weight=4).evaluate(scores, mask)
    weighted = certificate(4, sample_weight=np.full(600, 4), max_weight=4)
    expected = weighted.evaluate(scores, mask, sample_weight=mask.sum(axis=1))
    assert pooled.interval == expected.interval


def test_copies_of_a_row_in_one_unit_say_no_more_than_the_row():
    missed, units = np.arange(30) < 9, np.tile(np.arange(30), 20)
    cert = certificate(units=np.arange(600) // 2)
    found = cert.evaluate(*with_misses(missed[units]), units=units)
    assert found.interval == pytest.approx(clopper_pearson(9, 30, DELTA / 2))


def test_the_classes_of_one_example_are_not_taken_as_independent():
    rng = np.random.default_rng(5)
    mask = np.ones((600, 8), bool)
    cert = rb.calibrate(rng.random(mask.shape), mask, loss="fnr", max_risk=0.2, groups="class")
    scores = np.where(np.arange(50) < 15, 0.01, 0.99)[:, None] * np.ones(8)
    found = cert.evaluate(scores, mask[:50])
    assert found.interval == pytest.approx(clopper_pearson(15, 50, DELTA / 4), abs=1e-5)
    assert found.groups[3].interval == pytest.approx(clopper_pearson(15, 50, DELTA / 32))


def test_a_selective_risk_is_of_the_selected_and_unknown_without_any():
    rng = np.random.default_rng(6)
    confidence = rng.random(3000)
    is_right = rng.random(3000) < confidence
    cert = rb.calibrate(confidence, is_right, loss="selective-error", max_risk=0.2)
    selected = cert.predict(confidence)
    expected = clopper_pearson((~is_right[selected]).sum(), selected.sum(), DELTA / 2)
    assert cert.evaluate(confidence, is_right).interval == pytest.approx(expected)
    nothing = cert.evaluate(confidence[~selected], is_right[~selected])
    assert (nothing.n, nothing.interval, nothing.is_testable) == (0, (0, 1), False)


def test_a_signed_loss_has_its_interval_in_its_own_range():
    rng = np.random.default_rng(7)
    confidence = rng.random(2000)
    qualities = np.c_[rng.random(2000) < confidence, np.full(2000, 0.9)]
    cert = rb.calibrate(confidence, qualities, loss="quality-drop", max_risk=0.05)
    qualities = np.where(np.arange(60)[:, None] < 10, [0.0, 1.0], [1.0, 0.0])
    found = cert.evaluate(np.full(60, 0.99), qualities)
    assert found.interval == pytest.approx(2 * np.array(clopper_pearson(10, 60, DELTA / 2)) - 1)


@dataclass(frozen=True)
class Misses(rb.Loss):
    name = "misses"
    task = "multilabel"
    upper = np.inf

    def __call__(self, labels, sets):
        return (labels & ~sets).sum(axis=1)

    def risk(self, task):
        return "expected misses"


def test_an_unbounded_loss_has_the_certificates_own_upper_bound():
    cert = certificate(3, Misses(), 0.5, bound=rb.bounds.PinelisUtev(cv=1))
    found = cert.evaluate(*with_misses(np.resize([[1, 1, 0], [0, 0, 0]], (1000, 3))))
    low, high = found.interval
    assert low == pytest.approx(2 * clopper_pearson(500, 1000, DELTA / 2)[0])
    u = found.risk / high
    assert np.exp(-1000 * (1 - u + u * np.log(u)) / 2) == pytest.approx(DELTA / 2)


def test_an_unbounded_loss_has_an_upper_bound_only_within_each_group():
    groups = np.resize(["a", "b"], 600)
    cert = certificate(3, Misses(), 0.5, bound=rb.bounds.PinelisUtev(cv=1), groups=groups)
    found = cert.evaluate(*with_misses(np.resize([1, 0, 0], (600, 3))), groups)
    assert 0.5 < found.interval[0] < found.interval[1] == np.inf
    assert all(1 < each.interval[1] < 2 for each in found.groups.values())


def test_too_few_examples_are_not_testable():
    cert = certificate()
    # One miss in one example has the chance 0.2 at the limit, and two in two 0.04.
    assert [cert.evaluate(*with_misses([0] * n)).is_testable for n in (1, 2)] == [False, True]


def test_a_histogram_stays_small_brackets_its_losses_and_ignores_their_order():
    rng = np.random.default_rng(8)
    losses, shares = rng.random((2, 200_000))

    def counted(pieces):
        once = np.ones(len(losses), np.int64)
        whole = Histogram.empty()
        for rows in pieces:
            part = Histogram.of(0, losses[rows], shares[rows], once[rows])
            whole = Histogram.merged([whole, part], 1)
        return whole

    whole = counted([slice(None)])
    assert len(whole.keys) < 70_000
    shuffled = counted(np.array_split(rng.permutation(200_000), 5))
    assert np.array_equal(whole.keys, shuffled.keys)
    assert np.array_equal(whole.counts, shuffled.counts)
    bins = whole.bins().T
    for values, lowest, highest in [(losses, *bins[1:3]), (shares, *bins[3:])]:
        assert (np.sort(np.repeat(lowest, whole.counts)) <= np.sort(values)).all()
        assert (np.sort(np.repeat(highest, whole.counts)) >= np.sort(values)).all()
        assert (highest - lowest).max() <= 1 / 128


def test_many_chunks_give_the_interval_of_all_their_rows():
    n = 1_200_000
    found = certificate().evaluate(*with_misses(np.arange(n) % 5 == 0))
    assert found.interval == pytest.approx(clopper_pearson(n // 5, n, DELTA / 2))
    assert pickle.loads(pickle.dumps(found)) == found


def test_units_that_span_chunks_have_the_tail_of_their_whole_mean():
    rng = np.random.default_rng(9)
    missed, units = rng.random(1_200_000) < 0.3, rng.integers(500, size=1_200_000)
    cert = certificate(loss=rb.losses.Exceeds("fnr", 0.305), units=np.arange(600) // 2)
    exceeding = (np.bincount(units, missed) / np.bincount(units) > 0.305).sum()
    found = cert.evaluate(*with_misses(missed), units=units)
    assert found.interval == pytest.approx(clopper_pearson(exceeding, 500, DELTA / 2))


@pytest.mark.parametrize(
    "arguments", [{}, {"groups": "class"}, {"average": "pooled", "max_weight": 6}], ids=str
)
def test_a_detectors_intervals_cover_the_risk_of_the_images_that_are_drawn_from(arguments):
    outputs, labels = rb.simulate.detections(300, seed=1)
    cert = rb.calibrate(outputs, labels, loss="object-fnr", max_risk=0.3, **arguments)
    truth, rng, failures = cert.evaluate(outputs, labels), np.random.default_rng(10), 0
    for _ in range(40):
        drawn = rng.integers(300, size=100)
        found = cert.evaluate([outputs[at] for at in drawn], [labels[at] for at in drawn])
        pairs = [(found, truth)]
        pairs += [(each, truth.groups[name]) for name, each in (found.groups or {}).items()]
        failures += any(not a.interval[0] <= b.risk <= a.interval[1] for a, b in pairs)
        assert found.interval[1] - found.interval[0] < 0.4
    assert failures <= 40 * DELTA


def test_an_interval_can_be_worked_out_from_dask_arrays():
    scores, mask = with_misses(np.arange(100) < 30)
    found = certificate().evaluate(da.from_array(scores, (30, 2)), da.from_array(mask, (30, 2)))
    assert found.interval == pytest.approx(clopper_pearson(30, 100, DELTA / 2))
