"""Two losses and a family for tagging documents."""

from dataclasses import dataclass

import numpy as np

import riskbound as rb


@dataclass(frozen=True)
class LowRecall(rb.Loss):
    """One if the set finds less than `recall` of a document's true tags."""

    name = "low-recall"
    task = "multilabel"
    reaches_zero = True

    recall: float = 0.75

    def __post_init__(self):
        if not 0 < self.recall <= 1:
            raise rb.InputError(f"recall must be above 0 and at most 1, got {self.recall}")

    def applies(self, labels):
        return labels.any(axis=1)

    def __call__(self, labels, sets):
        return (labels & sets).sum(axis=1) / labels.sum(axis=1) < self.recall

    def steps(self, labels, levels):
        # One step of size 1, at the level of the true tag that brings the recall up far enough.
        entering = np.sort(np.where(labels, levels, np.inf), axis=1)
        recalls = np.arange(1, labels.shape[1] + 1) / labels.sum(axis=1, keepdims=True)
        enough = (recalls >= self.recall).argmax(axis=1, keepdims=True)
        return rb.Steps(np.take_along_axis(entering, enough, axis=1), 1.0)

    @classmethod
    def instances(cls):
        return [cls(), cls(recall=0.5), cls(recall=1.0)]


@dataclass(frozen=True)
class MoneyMissed(rb.Loss):
    """A document's amount, up to `cap`, times the share of its true tags that the set misses."""

    name = "money-missed"
    task = "multilabel"
    needs = ("amount",)
    reaches_zero = True

    cap: float = 1000.0

    @property
    def upper(self):
        return self.cap

    def applies(self, labels):
        return labels.any(axis=1)

    def __call__(self, labels, sets, amount):
        return (self.weights(labels, amount) * ~sets).sum(axis=1)

    def weights(self, labels, amount):
        at_stake = np.minimum(amount, self.cap)
        return labels * (at_stake / labels.sum(axis=1))[:, None]

    def draw_extras(self, rng, outputs):
        return {"amount": rng.uniform(0, 2 * self.cap, len(outputs))}


@dataclass(frozen=True)
class ShareOfBest(rb.Family):
    """Keep the tags whose probability is at least −λ times that of the document's best tag."""

    name = "share-of-best"
    task = ("multilabel", "multiclass")

    def scores(self, outputs):
        if not ((outputs >= 0) & (outputs <= 1)).all():
            raise rb.InputError(f"{self} needs probabilities; apply a sigmoid first")
        best = outputs.max(axis=1, keepdims=True)
        return outputs / np.where(best > 0, best, 1)

    def rule(self, lam):
        return f"keep the tags that score at least {0.0 - lam!r} of the best one"


@rb.hookimpl
def riskbound_losses():
    return [LowRecall, MoneyMissed]


@rb.hookimpl
def riskbound_families():
    return [ShareOfBest]
