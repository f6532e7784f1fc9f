"""What a third party's plugin costs, beside the time of its own code."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from harness import duration, row, seconds, table, times
from inputs import scored_masks

import riskbound as rb
from riskbound import testing


@dataclass(frozen=True)
class OpaqueMissRate(rb.Loss):
    task = "multilabel"

    def __call__(self, labels, sets):
        return (labels & ~sets).sum(axis=1) / np.maximum(labels.sum(axis=1), 1)


@dataclass(frozen=True)
class WeightedMissRate(OpaqueMissRate):
    def weights(self, labels):
        return labels / np.maximum(labels.sum(axis=1, keepdims=True), 1)


@dataclass(frozen=True)
class NearBest(rb.Family):
    task = "multilabel"

    def levels(self, outputs):
        return outputs.max(axis=1, keepdims=True) - outputs


@dataclass(frozen=True)
class OpaqueNearBest(rb.Family):
    task = "multilabel"

    def predict(self, outputs, lam):
        return outputs.max(axis=1, keepdims=True) - outputs <= lam


def main():
    scores, labels = scored_masks((300_000, 80))
    calibrate = partial(rb.calibrate, scores, labels, max_risk=0.1)
    scanned = partial(calibrate, loss=WeightedMissRate(), family=NearBest())
    opaque = partial(calibrate, loss=OpaqueMissRate(), family=OpaqueNearBest())
    assert scanned().lam == opaque().lam

    def own_methods():
        return NearBest().levels(scores), WeightedMissRate().weights(labels), calibrate(loss="fnr")

    def one_call():
        return OpaqueMissRate()(labels, OpaqueNearBest().predict(scores, 0.3))

    table("plugin, on 300,000 × 80", "time", "compared with", "ratio")
    for name, ours, baseline, theirs in (
        ("`levels` and `weights`", scanned, "its two methods plus the built-in call", own_methods),
        ("black box", opaque, "one call of its `predict` and loss", one_call),
    ):
        took, other = seconds(ours, theirs, budget=2)
        row(name, duration(took), baseline, times(took / other))
    row("`check_loss`", duration(seconds(partial(testing.check_loss, WeightedMissRate()))), "", "")
    row("`check_family`", duration(seconds(partial(testing.check_family, NearBest()))), "", "")


if __name__ == "__main__":
    main()
