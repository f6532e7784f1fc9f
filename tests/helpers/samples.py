"""Simulated data, and plugins as a third party would write them."""

from dataclasses import dataclass

import numpy as np

import riskbound as rb


def masks(shape, seed=0, share=0.3, dtype=np.float32):
    """Scores from 0 to 1 that are higher where the mask is true."""
    rng = np.random.default_rng(seed)
    mask = rng.random(shape, np.float32) < share
    scores = rng.random(shape, np.float32)
    scores[mask] **= 0.3
    return scores.astype(dtype), mask


def flags(shape, seed=0):
    """Probabilities, and a mask drawn from them, so that high thresholds have a high precision."""
    rng = np.random.default_rng(seed)
    scores = rng.random(shape)
    return scores, rng.random(shape) < scores


def classes(shape, seed=0, sharpness=2.0):
    """Calibrated probabilities on the last axis, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    logits = sharpness * rng.normal(size=shape)
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=-1, keepdims=True)
    return probabilities, (logits + rng.gumbel(size=shape)).argmax(axis=-1)


def lists(count=120, seed=0, longest=7, digits=2):
    """Scores with ties, and masks. Some lists are empty, and some have one item."""
    rng = np.random.default_rng(seed)
    masks = [rng.random(length) < 0.4 for length in rng.integers(longest + 1, size=count)]
    return [(rng.random(len(mask)) + 0.4 * mask).round(digits) for mask in masks], masks


def uneven(shape, seed=0):
    """Scores and masks, where each example's scores are shifted by an amount of its own."""
    rng = np.random.default_rng(seed)
    mask = rng.random(shape) < 0.2
    shifts = rng.normal(0, 3, (shape[0],) + (1,) * (len(shape) - 1))
    return (rng.normal(3 * mask, 1) + shifts).astype(np.float32), mask


def lam_or_none(*arrays, **arguments):
    try:
        return rb.calibrate(*arrays, **arguments).lam
    except rb.NotCertifiable:
        return None


def opaque(name):
    """A built-in loss with nothing to offer but its values."""
    loss = rb.plugins.as_loss(name)

    class Opaque(rb.Loss):
        task, direction, upper = loss.task, loss.direction, loss.upper
        reaches_zero, per_class = loss.reaches_zero, loss.per_class

        def __call__(self, labels, sets):
            return loss(labels, sets)

        def applies(self, labels):
            return loss.applies(labels)

    return Opaque()


@dataclass(frozen=True)
class MissesAny(rb.Loss):
    """One if the set leaves out any true label."""

    name = "misses-any"
    task = "multilabel"

    def __call__(self, labels, sets):
        return (labels & ~sets).any(axis=1).astype(float)


@dataclass(frozen=True)
class NearBest(rb.Family):
    """Labels that score within λ of the best."""

    name = "near-best"
    task = "multilabel"

    def levels(self, outputs):
        return outputs.max(axis=1, keepdims=True) - outputs


@dataclass(frozen=True)
class OpaqueThreshold(rb.Family):
    task = ("binary", "multilabel", "multiclass", "segmentation")

    def predict(self, outputs, lam):
        return outputs >= -lam


@dataclass(frozen=True)
class ColumnMisses(rb.Loss):
    """Missing column k of six costs (k + 1) / 32."""

    task = "multilabel"

    def __call__(self, labels, sets):
        return (self.weights(labels) * ~sets).sum(axis=1)

    def weights(self, labels):
        return labels * np.arange(1, 7) / 32
