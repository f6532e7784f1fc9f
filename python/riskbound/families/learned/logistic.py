"""A weighted logistic regression with a ridge, by Newton's method, and its out-of-fold scores.

Products go through `einsum`. With `@`, the threads of BLAS would go on spinning after the fit, and
take the cores from the calibration that follows.
"""

from typing import NamedTuple

import numpy as np

from riskbound.families.learned.common import FOLDS
from riskbound.kernels import Array, Floats, Indices

_EVEN_PER_TRUE = 2.5
"""Evenly drawn elements weigh this many times the true ones, as sets end where those are rare."""

_RIDGE = 1.5
"""The pull of a standardised coefficient toward 0, as if from so many examples."""

_CLASS_RIDGE = 4.0
"""That of a class's offset. It is firmer, as one class is seen in few examples."""

_MOST_STEPS = 12
_CLOSE_ENOUGH = 0.02
"""Newton's steps end once no coefficient moves further than this, and take about six."""

_STEPS_FOR_A_FOLD = 2
"""A fold's fit starts from the whole one, which is near."""

_LONGEST_STEP = 3.0
"""A longer step could overshoot where the classes are nearly separate."""


class Data(NamedTuple):
    """Elements, each with its weight as a true one and as an evenly drawn one."""

    features: Array
    """Of shape (features, elements)."""
    true_weights: Floats
    even_weights: Floats
    """Each kind adds up to the number of independent examples."""
    classes: Indices | None
    class_count: int


class Regression(NamedTuple):
    """The parameters of a logistic regression."""

    coefficients: Floats
    offsets: Floats
    """One for each class, if there are classes."""


def fit_with_folds(data: Data, folds: Indices) -> tuple[Regression, Array]:
    """The fit on all the elements, and each element's score from a fit without its fold."""
    means = data.features.mean(axis=1, dtype=np.float64)
    centred = data.features - means[:, None].astype(np.float32)
    spreads = np.sqrt(np.einsum("ij,ij->i", centred, centred) / centred.shape[1])
    # What varies no more than rounding does is constant, and gets no coefficient.
    varies = spreads > 1e-4 * np.maximum(abs(means), 1e-3)
    gains = np.divide(1, spreads, out=np.zeros_like(spreads), where=varies)
    table = np.vstack([centred * gains[:, None], np.ones(centred.shape[1], np.float32)])
    data = data._replace(features=table, even_weights=_EVEN_PER_TRUE * data.even_weights)

    whole = _improved(
        Regression(np.zeros(len(table)), np.zeros(data.class_count)), data, _MOST_STEPS
    )
    out_of_fold = np.empty(len(folds))
    for fold in range(FOLDS):
        is_kept = folds != fold
        weights = data.true_weights * is_kept, data.even_weights * is_kept
        without = data._replace(true_weights=weights[0], even_weights=weights[1])
        scores = _scores(_improved(whole, without, _STEPS_FOR_A_FOLD), data)
        out_of_fold = np.where(is_kept, out_of_fold, scores)
    # The constant term is left out, as λ takes its place.
    return Regression(whole.coefficients[:-1] * gains, whole.offsets), out_of_fold


def _scores(fit: Regression, data: Data) -> Array:
    scores: Array = np.einsum("i,ij->j", fit.coefficients.astype(np.float32), data.features)
    return scores if data.classes is None else scores + fit.offsets.astype(np.float32)[data.classes]


def _improved(fit: Regression, data: Data, most_steps: int) -> Regression:
    table, ridge = data.features, np.append(np.full(len(data.features) - 1, _RIDGE), 1e-6)
    true = data.true_weights.astype(np.float32)
    total = true + data.even_weights.astype(np.float32)

    def slopes_and_curvatures(fit: Regression) -> tuple[Array, Array]:
        chances = (1 + np.tanh(_scores(fit, data) / 2)) / 2
        return true - total * chances, total * chances * (1 - chances)

    for _ in range(most_steps):
        slopes, curvatures = slopes_and_curvatures(fit)
        hessian = np.einsum("ik,jk->ij", table * curvatures, table) + np.diag(ridge)
        gradient = np.einsum("ij,j->i", table, slopes) - ridge * fit.coefficients
        step = np.linalg.solve(hessian, gradient)
        longest = float(abs(step).max())
        step *= min(1, _LONGEST_STEP / max(longest, _CLOSE_ENOUGH))
        fit = fit._replace(coefficients=fit.coefficients + step)
        if data.classes is not None:
            # Classes share no element, so each offset takes a step of its own.
            slopes, curvatures = slopes_and_curvatures(fit)
            pull = np.bincount(data.classes, slopes, data.class_count) - _CLASS_RIDGE * fit.offsets
            stiffness = np.bincount(data.classes, curvatures, data.class_count) + _CLASS_RIDGE
            moves = np.clip(pull / stiffness, -_LONGEST_STEP, _LONGEST_STEP)
            fit = fit._replace(offsets=fit.offsets + moves)
        if longest < _CLOSE_ENOUGH:
            break
    return fit
