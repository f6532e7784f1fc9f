"""Selection, and levels at a few places, against sets that are made from the definition."""

from functools import partial

import numpy as np
import pytest

import riskbound as rb

FAMILIES = {
    "top-k": (rb.families.TopK(), 0, 1.0, 0),
    "aps": (rb.families.Aps(), 1, 0.0, 0),
    "raps": (rb.families.Raps(penalty=1 / 64, free=2), 1, 1 / 64, 2),
}


def probabilities(rng, rows, width):
    """Multiples of a power of two, so that ties are common and every sum is exact."""
    return rng.multinomial(1024, rng.dirichlet(np.full(width, 0.5), rows)) / 1024


def levels_by_definition(name, scores):
    _, uses_mass, penalty, free = FAMILIES[name]
    is_ahead = scores[:, None, :] > scores[:, :, None]
    masses = (is_ahead * scores[:, None, :]).sum(axis=2)
    return uses_mass * masses + penalty * np.maximum(is_ahead.sum(axis=2) + 1 - free, 0)


@pytest.mark.parametrize("width", [2, 16, 17, 91, 300])
@pytest.mark.parametrize("name", FAMILIES)
def test_each_group_gets_the_sets_of_its_own_lambda(name, width):
    rng = np.random.default_rng(width)
    scores, groups = probabilities(rng, 150, width), np.arange(150) % 3
    groups[:2] = 3  # This group is too small to certify, so it gets every class.
    labels = np.array([rng.choice(width, p=row) for row in scores])
    family = FAMILIES[name][0]
    cert = rb.calibrate(
        scores, labels, loss="miscoverage", family=family, max_risk=0.3, groups=groups
    )
    lams = np.array([cert.lams[group] for group in groups])
    expected = levels_by_definition(name, scores) <= lams[:, None]
    assert expected[:2].all()
    for dtype in np.float16, np.float32, np.float64:
        assert np.array_equal(family.sets_at_lambdas(scores.astype(dtype), lams), expected)
    assert np.array_equal(cert.predict(scores, groups), expected)


@pytest.mark.parametrize("groups", [None, "class"])
@pytest.mark.parametrize(("width", "share"), [(20, 0.3), (150, 0.6)])
def test_top_k_on_a_mask_is_a_threshold_on_the_ranks(groups, width, share):
    rng = np.random.default_rng(1)
    scores = probabilities(rng, 200, width)
    labels = rng.random(scores.shape) < share * (1 + (scores > 1 / width)) / 2
    options = {"loss": "fnr", "max_risk": 0.3, "groups": groups}
    by_rank = rb.calibrate(scores, labels, family="top-k", **options)
    minus_ranks = -levels_by_definition("top-k", scores)
    by_threshold = rb.calibrate(minus_ranks, labels, **options)
    assert np.array_equal(by_rank.predict(scores), by_threshold.predict(minus_ranks))
    assert by_rank.empirical_risk == by_threshold.empirical_risk


def test_an_item_that_cannot_be_returned_is_missed_whatever_its_rank():
    scores, labels = np.tile([0.5, -np.inf, -np.inf], (100, 1)), np.tile([0, 1, 0], (100, 1))
    with pytest.raises(rb.NotCertifiable):
        rb.calibrate(scores, labels, loss="fnr", family="top-k", max_risk=0.5)


def test_a_subclass_with_other_levels_does_not_inherit_the_shortcuts():
    class WorstFirst(rb.families.TopK):
        def levels(self, outputs):
            return super().levels(-outputs)

    scores = np.tile([0.1, 0.2, 0.7], (100, 1))
    cert = rb.calibrate(scores, scores < 0.15, loss="fnr", family=WorstFirst(), max_risk=0.1)
    assert cert.predict(scores[:1]).tolist() == [[True, False, False]]


class Plain(rb.Family):
    task = "multilabel"

    def levels(self, outputs):
        return -outputs


class EntersEarly(Plain):
    def levels_at_places(self, outputs, places):
        return -outputs.take(places) - 0.2


class SelectsTooFew(Plain):
    def sets_at_lambdas(self, outputs, lambdas):
        return -outputs <= lambdas[:, None] - 0.2


@pytest.mark.parametrize(
    ("family", "member"), [(EntersEarly, "levels_at_places"), (SelectsTooFew, "sets_at_lambdas")]
)
def test_a_third_party_s_wrong_shortcut_is_refused(family, member):
    rng = np.random.default_rng(2)
    scores, labels = rng.random((300, 5)), rng.random((300, 5)) < 0.5
    with pytest.raises(rb.PluginError, match=member):
        rb.calibrate(scores, labels, loss="fnr", family=family(), max_risk=0.3)


class StrictAtTheEdge(Plain):
    def sets_at_lambdas(self, outputs, lambdas):
        return -outputs < lambdas[:, None]


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_wrong_selection_is_refused_with_a_loss_that_has_no_shortcut(is_streamed):
    rng = np.random.default_rng(3)
    scores, labels = rng.integers(5, size=(300, 5)) / 4, rng.random((300, 5)) < 0.5
    loss = rb.Loss.from_function(lambda labels, sets: (labels & ~sets).mean(axis=1))
    options = {"loss": loss, "family": StrictAtTheEdge(), "lambdas": -np.arange(5) / 4}
    call = partial(rb.calibrate, max_risk=0.3, **options)
    if is_streamed:
        call = rb.Calibrator(**options).update
    with pytest.raises(rb.PluginError, match="sets_at_lambdas"):
        call(scores, labels)


def test_the_kernels_take_one_lambda_for_all_and_refuse_what_they_would_misread():
    scores = np.array([[0.1, 0.7, 0.2]] * 2)
    assert rb.kernels.rank_members(scores, 2).tolist() == [[False, True, True]] * 2
    assert rb.kernels.rank_levels(scores, penalty=-1)[0].tolist() == [-3, -1, -2]
    with pytest.raises(rb.InputError, match="penalty"):
        rb.kernels.rank_members(scores, 2, penalty=-1)
    with pytest.raises(rb.InputError, match="each of 2 examples"):
        rb.kernels.rank_members(scores, np.ones(3))
    with pytest.raises(rb.InputError, match="integers"):
        rb.kernels.rank_levels_at(scores, scores.ravel() > 0.5)
