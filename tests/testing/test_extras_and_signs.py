"""The laws of plugins that need extras, and of losses that can be negative."""

import numpy as np
import pytest

import riskbound as rb
from helpers.samples import lists, masks
from riskbound.losses import Exceeds
from riskbound.testing import check_family, check_loss

pytestmark = pytest.mark.slow

QUICK = {"max_examples": 30}
SCORES, MASK = masks((100, 4))


class Money(rb.Loss):
    task = "multilabel"
    needs = ("amount",)
    reaches_zero = True

    def applies(self, labels, amount):
        return amount > 0.25

    def __call__(self, labels, sets, amount):
        return amount * (labels & ~sets).mean(axis=1)

    def weights(self, labels, amount):
        return labels * amount[:, None] / labels.shape[1]


class ByCurrency(rb.Loss):
    task = "multilabel"
    needs = ("amount", "currency")

    def __call__(self, labels, sets, amount, currency):
        return amount * (labels & ~sets).any(axis=1) * np.char.startswith(currency, "E")

    def draw_extras(self, rng, outputs):
        return {"currency": rng.choice(["EUR", "USD"], len(outputs))}


class Boosted(rb.Family):
    task = ("multilabel", "list", "multiclass", "segmentation")
    needs = ("boost",)

    def scores(self, outputs, boost):
        return outputs + boost

    def draw_extras(self, rng, outputs):
        return {"boost": rng.random(outputs.shape)}


class Spread(rb.Family):
    task = "regression"
    needs = ("spread",)

    def check(self, outputs):
        if outputs.ndim > 1:
            raise ValueError("it takes point predictions")

    def predict(self, outputs, lam, spread):
        return np.column_stack([outputs - lam * spread, outputs + lam * spread])


class Regret(rb.Loss):
    task = "multilabel"
    lower, upper = -1.0, 2.0

    def __call__(self, labels, sets):
        return 3 * (labels & ~sets).mean(axis=1) - 1

    def steps(self, labels, levels):
        return rb.Steps(levels, 3 * labels / labels.shape[1], floor=-1.0)


class RoomyRate(rb.losses.Fnr):
    lower, upper = -1.0, 2.0
    rate_on = ("multilabel",)
    task = "multilabel"


class ForgetsTheAmount(Money):
    def weights(self, labels):
        return labels / labels.shape[1]


class WritesToTheAmount(Money):
    def __call__(self, labels, sets, amount):
        amount /= 2
        return amount * (labels & ~sets).mean(axis=1)


class ShareOfTheBatch(Money):
    def __call__(self, labels, sets, amount):
        return amount / amount.sum() * (labels & ~sets).mean(axis=1)


class Uncapped(Money):
    def draw_extras(self, rng, outputs):
        return {"amount": rng.uniform(1, 100, len(outputs))}


class TooLow(Regret):
    lower = -0.5


class ForgetsTheFloor(Regret):
    def steps(self, labels, levels):
        return rb.Steps(levels, 2 * labels / labels.shape[1])


class EndsBelowZero(Regret):
    reaches_zero = True


class Rises(Regret):
    direction = "rises"


@pytest.mark.parametrize(
    "loss",
    [
        Money,
        ByCurrency,
        Regret,
        RoomyRate,
        Exceeds,
        Exceeds(Money(), 0.25),
        Exceeds(ByCurrency(), 0.25),
        Exceeds(Regret(), -0.5),
    ],
)
def test_sound_losses_pass(loss):
    check_loss(loss, **QUICK)


@pytest.mark.parametrize("family", [Boosted, Spread])
def test_sound_families_pass(family):
    check_family(family, **QUICK)


@pytest.mark.parametrize(
    ("loss", "law"),
    [
        (ForgetsTheAmount, "weights"),
        (WritesToTheAmount, "inputs-unchanged"),
        (ShareOfTheBatch, "batch"),
        (Uncapped, "range"),
        (TooLow, "range"),
        (ForgetsTheFloor, "steps"),
        (EndsBelowZero, "reaches-zero"),
        (Rises, "monotone"),
    ],
)
def test_faults_are_found(loss, law):
    with pytest.raises(AssertionError, match=f"breaks the law '{law}'") as report:
        check_loss(loss, **QUICK)
    assert ("amount: [" in str(report.value)) == bool(loss.needs)


@pytest.mark.parametrize("drawn", [None, {"price": [1]}, {"amount": 1.0}])
def test_badly_drawn_extras(drawn):
    class Bad(Money):
        def draw_extras(self, rng, outputs):
            return drawn

    with pytest.raises(rb.PluginError, match="draw_extras of"):
        check_loss(Bad, **QUICK)


def test_the_user_s_own_extras():
    amounts = np.linspace(0, 1, 100)
    check_loss(Money, data=(SCORES, MASK), extras={"amount": amounts})
    scores, truths = lists(30)
    check_family(Boosted, data=(scores, truths), extras={"boost": scores}, task="list")
    row = int(MASK.sum(axis=1).argmax())
    amounts[row] = 50
    with pytest.raises(AssertionError, match=f"(?s)'range'.*counted from 0: {row}$"):
        check_loss(Money, data=(SCORES, MASK), extras={"amount": amounts})
    with pytest.raises(rb.InputError, match="needs 'amount'"):
        check_loss(Money, data=(SCORES, MASK))
    with pytest.raises(rb.InputError, match="pass that too"):
        check_loss(Money, extras={"amount": amounts})
