"""Plugins with one fault each, by the law that should be the first to object."""

import itertools
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np

import riskbound as rb

BROKEN = []


def breaks(law):
    def record(cls):
        BROKEN.append((cls, law))
        return cls

    return record


class Misses(rb.Loss):
    task = "multilabel"

    def __call__(self, labels, sets):
        return (labels & ~sets).mean(axis=1)


class Above(rb.Family):
    task = "multilabel"

    def predict(self, outputs, lam):
        return outputs >= -lam


@breaks("declarations")
class UnknownTask(Misses):
    task = "multi-label"


@breaks("declarations")
class RepeatsItsGrid(Above):
    grid = np.array([0.0, 1.0, 1.0])


@breaks("runs")
class RaisesInItsShortcut(Misses):
    def weights(self, labels):
        raise KeyError("no such table")


@breaks("runs")
class DropsAnAxis(rb.Family):
    task = "multilabel"

    def levels(self, outputs):
        return -outputs.max(axis=1)


@breaks("inputs-unchanged")
class MasksInPlace(Misses):
    def __call__(self, labels, sets):
        labels &= ~sets
        return labels.mean(axis=1)


@breaks("inputs-unchanged")
class NegatesInPlace(rb.Family):
    task = "multiclass"

    def levels(self, outputs):
        return np.negative(outputs, out=outputs)


@breaks("repeatable")
class Drifts(Misses):
    calls = itertools.count()

    def __call__(self, labels, sets):
        return super().__call__(labels, sets) / (1 + next(self.calls) % 5)


@breaks("repeatable")
class BreaksTiesAtRandom(rb.Family):
    task = "multiclass"
    rng = np.random.default_rng(0)

    def levels(self, outputs):
        return 1e-9 * self.rng.random(outputs.shape) - outputs


@breaks("repeatable")
class ReusesItsBuffer(rb.Family):
    task = "multiclass"
    buffer = np.empty(100_000)

    def levels(self, outputs):
        return np.negative(outputs, out=self.buffer[: outputs.size].reshape(outputs.shape))


@breaks("range")
class CountsMisses(Misses):
    def __call__(self, labels, sets):
        return (labels & ~sets).sum(axis=1)


@breaks("range")
class NanWithoutLabels(Misses):
    def __call__(self, labels, sets):
        return (labels & ~sets).sum(axis=1) / labels.sum(axis=1)


@breaks("range")
class AveragesTheBatch(Misses):
    def __call__(self, labels, sets):
        return (labels & ~sets).mean()


@breaks("monotone")
class FreeWhenEmpty(Misses):
    def __call__(self, labels, sets):
        return super().__call__(labels, sets) * sets.any(axis=1)


@breaks("monotone")
class CostsWhenFull(Misses):
    def __call__(self, labels, sets):
        return np.where(sets.all(axis=1), 0.001, super().__call__(labels, sets))


@breaks("monotone")
class WrongWay(Misses):
    direction = "rises"


@breaks("nested")
class DropsTies(Above):
    def predict(self, outputs, lam):
        at_the_edge = outputs == -lam
        tied = at_the_edge.sum(axis=1, keepdims=True) > 1
        return (outputs >= -lam) & ~tied


@breaks("nested")
class RunnerUpWhenEmpty(Above):
    def predict(self, outputs, lam):
        sets = outputs >= -lam
        runner_up = outputs == np.sort(outputs, axis=1)[:, [-2]]
        return np.where(sets.any(axis=1, keepdims=True), sets, runner_up)


@breaks("nested")
class Slides(rb.Family):
    task = "regression"

    def predict(self, outputs, lam):
        return np.stack([outputs[:, 0] + lam / 10, outputs[:, 1] + lam], axis=-1)


@breaks("batch")
class NormalisesItsLoss(Misses):
    def __call__(self, labels, sets):
        return (labels & ~sets).sum(axis=1) / max(labels.sum(axis=1).max(), 1)


@breaks("batch")
class SkipsTheBatchesSmallest(Misses):
    def applies(self, labels):
        return labels.sum(axis=1) >= labels.sum(axis=1).mean()


@breaks("batch")
class NormalisesItsScores(rb.Family):
    task = "multilabel"

    def levels(self, outputs):
        return outputs.max() - outputs


@breaks("scores")
class ScoresAreLevels(Above):
    predict = Above.predict

    def scores(self, outputs):
        return -outputs


@breaks("levels")
class StrictAtTheEdge(rb.Family):
    task = "multilabel"

    def levels(self, outputs):
        return -outputs

    def predict(self, outputs, lam):
        return outputs > -lam


@breaks("levels")
class RanksTiesByPosition(rb.Family):
    task = "multiclass"

    def levels(self, outputs):
        return np.argsort(np.argsort(-outputs, kind="stable")).astype(float)

    def predict(self, outputs, lam):
        return (outputs[:, None, :] > outputs[:, :, None]).sum(axis=2) <= lam


@breaks("label-levels")
class OneSided(rb.Family):
    task = "regression"

    def predict(self, outputs, lam):
        return np.stack([outputs[:, 0] - lam, outputs[:, 1] + lam], axis=-1)

    def label_levels(self, outputs, labels):
        return labels - outputs[:, 1]


@breaks("label-levels")
class LabelEntersLate(rb.Family):
    task = "multiclass"

    def levels(self, outputs):
        return -outputs

    def label_levels(self, outputs, labels):
        return 0.001 - outputs[np.arange(len(labels)), labels]


@breaks("levels-at-places")
class PlaceEntersLate(rb.Family):
    task = "multilabel"

    def levels(self, outputs):
        return -outputs

    def levels_at_places(self, outputs, places):
        return 0.25 - outputs.take(places)


@breaks("sets-at-lambdas")
class UsesTheFirstLambda(rb.Family):
    task = "multilabel"

    def levels(self, outputs):
        return -outputs

    def sets_at_lambdas(self, outputs, lambdas):
        return -outputs.astype(float) <= lambdas[0]


@breaks("rate-on")
class NotARate(rb.Loss):
    task = rate_on = ("multilabel",)
    __call__ = Misses.__call__

    def applies(self, labels):
        return labels.any(axis=1)


@breaks("rate-on")
class RateCountsEmptyMasks(rb.Loss):
    task = rate_on = ("multilabel",)

    def __call__(self, labels, sets):
        return (labels & ~sets).sum(axis=1) / np.maximum(labels.sum(axis=1), 1)


@breaks("weights")
class WeighsTooLittle(Misses):
    def weights(self, labels):
        return labels / (labels.shape[1] + 0.01)


@breaks("steps")
class StepsAtTheFirstLabel(rb.Loss):
    task = "multilabel"

    def __call__(self, labels, sets):
        return (labels & ~sets).any(axis=1)

    def steps(self, labels, levels):
        return rb.Steps(np.where(labels, levels, np.inf).min(axis=1), labels.any(axis=1) * 1.0)


@breaks("steps")
class StepsMergeTies(Misses):
    def steps(self, labels, levels):
        repeated = np.tril(levels[:, :, None] == levels[:, None, :], -1).any(axis=2)
        return rb.Steps(levels, (labels & ~repeated) / labels.shape[1])


@breaks("per-class")
class ForgivesLargeSets(rb.Loss):
    task = "multiclass"
    per_class = True

    def __call__(self, labels, sets):
        return ~sets[np.arange(len(labels)), labels] / (1 + sets.sum(axis=1))


@breaks("reaches-zero")
class OneWithoutLabels(Misses):
    reaches_zero = True

    def __call__(self, labels, sets):
        return 1 - (labels & sets).sum(axis=1) / np.maximum(labels.sum(axis=1), 1)


@breaks("round-trip")
@dataclass
class CostsByAFunction(Misses):
    cost: object = np.sqrt


@breaks("round-trip")
@dataclass
class HoldsAFunction(Above):
    link: object = np.tanh


@breaks("round-trip")
class NotADataclass(Above):
    def __init__(self, shift=0.5):
        self.shift = shift


@breaks("round-trip")
@dataclass
class HiddenState(rb.Family):
    task = "multilabel"
    shift: Decimal = field(init=False, default_factory=map(Decimal, itertools.count()).__next__)

    def levels(self, outputs):
        return int(self.shift) - outputs


@breaks("elementwise")
class LooksAtItsNeighbours(rb.Family):
    task = "list"
    elementwise = True

    def scores(self, outputs):
        return outputs - outputs.max(axis=1, keepdims=True)


class FalseShare(rb.Loss):
    task, direction, zero_when_empty = "multilabel", "neither", True

    def __call__(self, labels, sets):
        return (sets & ~labels).sum(axis=1) / np.maximum(sets.sum(axis=1), 1)


@breaks("zero-when-empty")
class NotZeroWhenEmpty(FalseShare):
    zero_when_empty = True

    def __call__(self, labels, sets):
        return np.where(sets.any(axis=1), super().__call__(labels, sets), 1)


@breaks("false-elements")
class TrueForFalse(FalseShare):
    def false_elements(self, labels):
        return labels


@breaks("error-rate-on")
class HalfWrong(rb.Loss):
    task, direction, error_rate_on = "binary", "neither", ("binary",)

    def __call__(self, labels, sets):
        return 0.5 * ~labels

    def selected(self, sets):
        return sets


@breaks("answers-once")
class AnswersOften(rb.Family):
    task, answers_once = "multiclass", True

    def scores(self, outputs):
        return outputs


@dataclass
class Centred(Above):
    centre: float = 0.0

    def predict(self, outputs, lam):
        return outputs - self.centre >= -lam


@breaks("fit")
class FitsItself(Centred):
    def fit(self, outputs, labels, *, loss):
        self.centre = float(outputs.mean())
        return self


@breaks("fit")
class FitsWithoutASeed(Centred):
    def fit(self, outputs, labels, *, loss):
        return type(self)(np.random.default_rng().random())


@breaks("fit")
class FitsToNothing(Centred):
    def fit(self, outputs, labels, *, loss):
        return float(outputs.mean())


@breaks("nested")
class ShrinksOnceFitted(Centred):
    def fit(self, outputs, labels, *, loss):
        return type(self)(float(outputs.mean()))

    def predict(self, outputs, lam):
        return outputs >= (lam if self.centre else -lam)


@breaks("scores-of-lists")
class RunsItsListsTogether(rb.Family):
    task = "list"

    def scores(self, outputs):
        return outputs - outputs.max(axis=1, keepdims=True)

    def scores_of_lists(self, items, offsets):
        return items - items.max()
