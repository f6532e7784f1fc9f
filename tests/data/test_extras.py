"""Further columns for plugins that declare `needs`."""

from dataclasses import dataclass

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import riskbound as rb
from helpers import oracle
from helpers.samples import classes, lists, masks

SCORES, MASK = masks((500, 6))
RNG = np.random.default_rng(0)
AMOUNTS, BOOSTS = RNG.integers(1, 9, 500), RNG.random((500, 6), np.float32)


@dataclass(frozen=True)
class MoneyMissed(rb.Loss):
    task = "multilabel"
    needs = ("amount",)
    upper = 8.0

    def __call__(self, labels, sets, amount):
        return amount * (labels & ~sets).mean(axis=1)

    def applies(self, labels, amount):
        return amount > 1


class MoneyInWeights(MoneyMissed):
    def weights(self, labels, amount):
        return labels * amount[:, None] / labels.shape[1]


class Boosted(rb.Family):
    task = ("multilabel", "list", "multiclass", "segmentation")
    needs = ("boost",)
    elementwise = True

    def scores(self, outputs, boost):
        return outputs + boost


class BoostedBlackBox(rb.Family):
    task = "multilabel"
    needs = ("boost",)

    def predict(self, outputs, lam, **extras):
        return outputs + extras["boost"] >= -lam


@pytest.mark.slow
@pytest.mark.parametrize("loss", [MoneyMissed(), MoneyInWeights()])
@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_a_loss_gets_its_rows_of_an_extra(loss, form):
    def losses_at(lam):
        return (AMOUNTS * (MASK & ~oracle.kept(SCORES, lam)).mean(axis=1))[AMOUNTS > 1] / 8

    extras, expected = form({"amount": AMOUNTS}), oracle.falling(-SCORES[MASK], losses_at, 0.4 / 8)
    cert = rb.calibrate(SCORES, MASK, loss=loss, max_risk=0.4, extras=extras)
    assert cert.lam == expected
    assert cert.evaluate(SCORES, MASK, extras=extras).risk == pytest.approx(cert.empirical_risk)
    (watch,) = rb.Monitor(cert).update(SCORES, MASK, extras=extras).watches
    assert watch.risk == pytest.approx(cert.empirical_risk)
    assert cert.predict(SCORES).shape == SCORES.shape
    lazy = da.from_array(SCORES, 120)
    assert rb.calibrate(lazy, MASK, loss=loss, max_risk=0.4, extras=extras).lam == expected
    stream = rb.Calibrator(loss=loss, lambdas=[expected, -1, 0])
    for rows in slice(200), slice(200, None):
        stream.update(SCORES[rows], MASK[rows], extras={"amount": AMOUNTS[rows]})
    assert stream.calibrate(max_risk=0.4).lam == expected
    tail = rb.calibrate(SCORES, MASK, loss=rb.losses.Exceeds(loss, 1), max_risk=0.1, extras=extras)
    above = loss(MASK, tail.predict(SCORES), AMOUNTS)[AMOUNTS > 1] > 1
    assert tail.empirical_risk == pytest.approx(above.mean())


@pytest.mark.parametrize("family", [Boosted(), BoostedBlackBox()])
@pytest.mark.parametrize("groups", [None, np.arange(500) % 2])
def test_a_family_gets_an_extra_in_every_call(family, groups):
    arguments, extras = {"loss": "fnr", "max_risk": 0.2, "groups": groups}, {"boost": BOOSTS}
    plain = rb.calibrate(SCORES + BOOSTS, MASK, **arguments)
    cert = rb.calibrate(SCORES, MASK, family=family, extras=extras, **arguments)
    expected = plain.predict(SCORES + BOOSTS, groups)
    np.testing.assert_array_equal(cert.predict(SCORES, groups, extras=extras), expected)
    one = cert.predict(SCORES[2], None if groups is None else 0, extras={"boost": BOOSTS[2]})
    np.testing.assert_array_equal(one, expected[2])
    assert cert.mean_size == pytest.approx(plain.mean_size)


def test_extras_for_the_items_of_lists_the_pixels_of_images_and_each_class():
    arguments = {"loss": "fnr", "max_risk": 0.3}
    scores, truths = lists(200)
    boosts = [RNG.random(len(each)) for each in scores]
    expected = rb.calibrate(list(map(np.add, scores, boosts)), truths, **arguments).lam
    cert = rb.calibrate(scores, truths, family=Boosted(), extras={"boost": boosts}, **arguments)
    assert cert.lam == expected
    units = np.repeat(np.arange(200), list(map(len, scores)))[::-1]
    flat, flat_truths, flat_boosts = (
        np.concatenate(each)[::-1] for each in (scores, truths, boosts)
    )
    columns = {"units": units, "extras": {"boost": flat_boosts}}
    assert rb.calibrate(flat, flat_truths, family=Boosted(), **columns, **arguments).lam == expected
    np.testing.assert_array_equal(cert.predict(flat, **columns), flat + flat_boosts >= -expected)

    images, pixels = (list(each) for each in masks((60, 4, 5)))
    cert = rb.calibrate(images, pixels, family=Boosted(), extras={"boost": images}, **arguments)
    assert cert.lam == 2 * rb.calibrate(images, pixels, **arguments).lam

    for scores, labels in classes((500, 6)), (SCORES, MASK):
        expected = rb.calibrate(scores + BOOSTS, labels, groups="class", **arguments).lams
        columns = {"groups": "class", "extras": {"boost": BOOSTS}}
        assert (
            rb.calibrate(scores, labels, family=Boosted(), **columns, **arguments).lams == expected
        )


def test_an_extra_that_is_absent_or_of_the_wrong_length():
    arguments = {"loss": MoneyMissed(), "max_risk": 0.4}
    for extras in None, {}, {"price": AMOUNTS}, pd.DataFrame({"price": AMOUNTS}):
        with pytest.raises(rb.InputError, match=r"needs 'amount'; pass extras=\{'amount'"):
            rb.calibrate(SCORES, MASK, extras=extras, **arguments)
    with pytest.raises(rb.InputError, match="499 values, but there are 500 rows"):
        rb.calibrate(SCORES, MASK, extras={"amount": AMOUNTS[1:]}, **arguments)
    for column in [None, *AMOUNTS[1:]], np.append(np.nan, AMOUNTS[1:]), [None, *["gold"] * 499]:
        with pytest.raises(rb.InputError, match=r"example 0: .*missing value"):
            rb.calibrate(SCORES, MASK, extras={"amount": column}, **arguments)
    scores, truths = lists(200)
    with pytest.raises(rb.InputError, match="a value for each item"):
        rb.calibrate(
            scores,
            truths,
            loss="fnr",
            max_risk=0.3,
            family=Boosted(),
            extras={"boost": scores[::-1]},
        )
