"""Fitting the widths of `LearnedInterval`.

The logarithm of the typical error on each side is a sum of broken lines, one for each clue. A
*curve* holds one clue's knots, and the line's heights at them for the side below and the one above.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from riskbound import parameters
from riskbound.errors import InputError
from riskbound.families.learned import common
from riskbound.kernels import Floats, Indices

Curve: TypeAlias = tuple[tuple[float, ...], tuple[float, ...], tuple[float, ...]]
Curves: TypeAlias = tuple[tuple[Curve, ...], ...]
"""For each output, a curve for each clue."""

_KNOTS = (0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995)
"""The quantiles of a clue at which its line may bend. Past the outer ones it is flat."""

_BENDING_PENALTY = 8.0
"""Neighbouring heights are pulled together as if by so many examples."""

_STEPS = 8
"""Fisher scoring for a gamma regression has settled after so many."""

_POWERS = (0.0, 0.35, 0.7, 1.0)
"""The narrowest intervals follow the error only in part, so it is raised to the best of these."""

_LARGEST_RATIO = 10.0
"""An error counts as at most so many times the typical one, so that one outlier bends no line."""


class Residuals(NamedTuple):
    """A model's errors, and what may foretell their size."""

    clues: Floats
    """Of shape (clues, examples, outputs)."""
    errors: Floats
    """The truth less the centre, of shape (examples, outputs)."""
    plain_sides: Floats
    """How far the outputs' own ends are below and above the centre, on a last axis."""
    units: Indices


def check_curves(curves: Sequence[Any]) -> None:
    """Refuse one output's curves if they are not what a fit makes."""
    for curve in curves:
        knots, below, above = (parameters.numbers(each, "a curve") for each in curve)
        if not len(knots) == len(below) == len(above) or sorted(knots) != list(knots):
            raise InputError("a curve must have ascending knots, and two heights for each")


def sides(curves: Curves, clues: Floats) -> Floats:
    """The widths below and above, of shape (2, examples, outputs)."""
    logarithms = np.zeros((2, *clues.shape[1:]))
    for output, its_curves in enumerate(curves):
        for clue, (knots, *heights) in zip(clues[..., output], its_curves, strict=True):
            for side, its_heights in enumerate(heights):
                logarithms[side, :, output] += np.interp(clue, knots, its_heights)
    return np.exp(logarithms)


def fit_curves(sample: Residuals, max_risk: float, rng: np.random.Generator) -> Curves:
    """The curves; or none, if their intervals are no narrower than the plain ones."""
    if len(np.unique(sample.units)) < common.FEWEST_EXAMPLES:
        return ()
    risk = max_risk if 0 < max_risk < 1 else common.USUAL_RISK
    folds = common.folds_of(sample.units, rng)
    out_of_fold = np.empty((len(_POWERS), 2, *sample.errors.shape))
    for fold in range(common.FOLDS):
        is_held = folds == fold
        curves = _fitted(sample.clues[:, ~is_held], sample.errors[~is_held])
        for index, power in enumerate(_POWERS):
            out_of_fold[index][:, is_held] = sides(_raised(curves, power), sample.clues[:, is_held])
    mean_widths = [_stretched_width(each, sample.errors, risk) for each in out_of_fold]
    if not _plain_width(sample, risk) >= common.WORTHWHILE_GAIN * min(mean_widths) > 0:
        return ()
    return _raised(_fitted(sample.clues, sample.errors), _POWERS[int(np.argmin(mean_widths))])


def _stretched_width(widths: Floats, errors: Floats, risk: float) -> float:
    below, above = widths
    lam = np.quantile(np.maximum(-errors / below, errors / above).max(axis=1), 1 - risk)
    return float(lam * np.mean(below + above))


def _plain_width(sample: Residuals, risk: float) -> float:
    below, above = np.moveaxis(sample.plain_sides, -1, 0)
    lam = np.quantile(
        np.maximum(-sample.errors - below, sample.errors - above).max(axis=1), 1 - risk
    )
    return float(np.mean(np.maximum(below + above + 2 * lam, 0)))


class _OutputFit(NamedTuple):
    knots: list[Floats]
    levels: list[float]
    """For each side, the logarithm of the typical error."""
    heights: list[list[Floats]]
    """For each side and each clue, what it adds to that at each knot."""


def _fitted(clues: Floats, errors: Floats) -> list[_OutputFit]:
    return [_fit_output(clues[..., output], errors[:, output]) for output in range(errors.shape[1])]


def _raised(fits: Sequence[_OutputFit], power: float) -> Curves:
    """Each side keeps its level, which the first clue's curve carries, and varies by this power."""

    def curve(fit: _OutputFit, clue: int) -> Curve:
        below, above = (
            tuple((power * heights[clue] + (0.0 if clue else level)).tolist())
            for level, heights in zip(fit.levels, fit.heights, strict=True)
        )
        return tuple(fit.knots[clue].tolist()), below, above

    return tuple(tuple(curve(fit, clue) for clue in range(len(fit.knots))) for fit in fits)


def _fit_output(clues: Floats, errors: Floats) -> _OutputFit:
    clues = np.nan_to_num(clues)
    knots = [np.unique(np.quantile(clue, _KNOTS, method="lower")) for clue in clues]
    # Each column is the line that is 1 at one knot and 0 at the others.
    pairs = zip(clues, knots, strict=True)
    table = np.transpose(
        [np.interp(clue, at, unit) for clue, at in pairs for unit in np.eye(len(at))]
    )
    ends = np.cumsum([len(each) for each in knots])
    bends = np.delete(np.diff(np.eye(ends[-1]), axis=0), ends[:-1] - 1, axis=0)
    penalty = _BENDING_PENALTY * bends.T @ bends + np.eye(ends[-1]) / _BENDING_PENALTY

    typical = float(np.mean(abs(errors))) or 1.0
    shared = _gamma_regression(table, abs(errors) / typical, penalty)
    levels, heights = [], []
    for is_on_side in errors < 0, errors >= 0:
        # Each side has only half the examples, so it fits only how it departs from both together.
        ratios = abs(errors[is_on_side]) / (typical * np.exp(table[is_on_side] @ shared))
        own = shared + _gamma_regression(table[is_on_side], ratios, _BENDING_PENALTY * penalty)
        mean = float(np.mean(table @ own))
        levels.append(float(np.log(typical)) + mean)
        heights.append(np.split(own - mean / len(knots), ends[:-1]))
    return _OutputFit(knots, levels, heights)


def _gamma_regression(table: Floats, sizes: Floats, penalty: Floats) -> Floats:
    """The heights whose sums are the logarithms of the sizes' means."""
    heights, stiffness = np.zeros(len(penalty)), table.T @ table + penalty
    for _ in range(_STEPS):
        ratios = np.minimum(sizes * np.exp(-table @ heights), _LARGEST_RATIO)
        step = np.linalg.solve(stiffness, table.T @ (ratios - 1) - penalty @ heights)
        heights += step / max(1, float(abs(step).max()))
    return heights
