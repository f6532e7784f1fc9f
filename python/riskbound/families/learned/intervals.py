"""Intervals whose width follows the prediction, and whatever else is known of an example."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from riskbound import kernels, parameters
from riskbound.contracts import Family
from riskbound.errors import InputError
from riskbound.families.learned import widths
from riskbound.families.learned.common import (
    check_same_scale,
    checked_extras,
    not_fitted,
    numeric_extra,
    read_examples,
)
from riskbound.kernels import Array, Floats

_NARROWEST = 1e-300
"""A fitted width is never 0, so this floor on it changes nothing."""


@dataclass(frozen=True)
class LearnedInterval(Family):
    """Stretch each interval by λ times a fitted width, which may differ below and above.

    The width follows the prediction, the width of any quantiles, and the `extras` that are named.
    `rb.calibrate` fits it on part of the examples. If the fit is no better, it acts as `interval`.
    """

    name = "learned-interval"
    task = ("regression", "multi-output")

    extras: Any = ()
    curves: Any = field(default=None, repr=False, kw_only=True)
    """Once it is fitted, the logarithms of the widths as sums of broken lines; or none at all."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "extras", checked_extras(self.extras))
        for output in self.curves or ():
            widths.check_curves(output)

    @property
    def is_fitted(self) -> bool:  # type: ignore[override]
        return self.curves is not None

    @property
    def is_plain(self) -> bool:
        """Whether it was fitted, did no better than `interval`, and so acts as that."""
        return self.is_fitted and not self.curves

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        return () if self.is_plain else tuple(self.extras)

    def fit(
        self, outputs: Any, labels: Any, *, loss: Any, max_risk: float = 0.1, **more: Any
    ) -> "LearnedInterval":
        """A fitted copy, which must be calibrated on other examples than these.

        `max_risk` is the share of misses at which it must beat `interval`. It also takes `units`,
        `extras`, `seed` and `ignore`.
        """
        unfitted = replace(self, curves=None)
        examples = read_examples(unfitted, outputs, labels, loss, more)
        parts = examples.parts
        predictions = _as_predictions(np.concatenate([part.outputs for part in parts]))
        values = np.concatenate([part.values for part in parts if part.values is not None])
        extras = {
            name: np.concatenate([part.extras[name] for part in parts]) for name in self.extras
        }
        known = np.flatnonzero(np.isfinite(kernels.per_example(values)).all(axis=1))
        sample = widths.Residuals(
            clues=self._clues(predictions, extras)[:, known],
            errors=(kernels.per_example(values) - _centres(predictions))[known],
            plain_sides=abs(_ends(predictions) - _centres(predictions)[..., None])[known],
            units=np.concatenate([part.units for part in parts])[known],
        )
        risk = parameters.number(max_risk, "max_risk")
        fitted = replace(unfitted, curves=widths.fit_curves(sample, risk, examples.rng))
        object.__setattr__(fitted, "fit_marks", examples.marks)
        return fitted

    def check(self, outputs: Array) -> None:
        shape = np.shape(outputs)
        count, width = (shape[1] if len(shape) > 2 else 1), (shape[-1] if len(shape) > 1 else 1)
        if width > 3:
            raise InputError(f"{self} takes one, two or three values for each prediction")
        clues = (1 if width == 1 else 3) + len(self.extras)
        if self.curves and (len(self.curves), len(self.curves[0])) != (count, clues):
            raise InputError(
                f"{self} was not fitted on outputs whose examples have shape {shape[1:]}"
            )

    def order_columns(self, headers: Sequence[str]) -> list[int] | None:
        return parameters.interval_order(headers)

    def predict(self, outputs: Array, lam: float, **extras: Array) -> Array:
        ends = self._before_lam(outputs, extras)
        return kernels.interval_ends(ends, lam, min_width=self._min_width, user=self)

    def label_levels(self, outputs: Array, labels: Array, **extras: Array) -> Array:
        ends = self._before_lam(outputs, extras)
        return kernels.interval_levels(ends, labels, min_width=self._min_width, user=self)

    @property
    def _min_width(self) -> float:
        return 0.0 if self.is_plain else _NARROWEST

    def _before_lam(self, outputs: Array, extras: Mapping[str, Array]) -> Floats:
        """(lower, point, upper) to stretch; or, if it is plain, (lower, upper) to move outward."""
        if not self.is_fitted:
            raise not_fitted(self)
        self.check(outputs)
        predictions = _as_predictions(outputs)
        if self.is_plain:
            ends = _ends(predictions)
        else:
            clues = self._clues(predictions, extras)
            self._check_extras(clues)
            below, above = widths.sides(self.curves, clues)
            centres = _centres(predictions)
            ends = np.stack([centres - below, centres, centres + above], axis=-1)
        return ends if np.ndim(outputs) > 2 else ends[:, 0]

    def _clues(self, predictions: Floats, extras: Mapping[str, Array]) -> Floats:
        """What a width may follow, of shape (clues, examples, outputs)."""
        centres = _centres(predictions)
        clues = [centres]
        if predictions.shape[-1] > 1:
            clues += [centres - predictions[..., 0], predictions[..., -1] - centres]
        for name in self.extras:
            values = kernels.per_example(numeric_extra(extras, name))
            if values.shape[1] not in (1, centres.shape[1]):
                raise InputError(f"extras[{name!r}] must be one number for each example or output")
            clues.append(np.broadcast_to(values, centres.shape))
        return np.stack(clues, dtype=np.float64)

    def _check_extras(self, clues: Floats) -> None:
        for output, curves in enumerate(self.curves):
            for at, name in enumerate(self.extras, len(clues) - len(self.extras)):
                knots = curves[at][0]
                check_same_scale(clues[at, :, output], knots[0], knots[-1], name)

    def rule(self, lam: float) -> str:
        if self.is_plain:
            return f"move each end of the interval outward by {lam!r}, as the fit did no better"
        return f"reach {lam!r} times a fitted width below and above each prediction"

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(), cls(extras=("second",))]


def _as_predictions(outputs: Array) -> Floats:
    """Finite numbers of shape (examples, outputs, values for each)."""
    outputs = np.asarray(outputs, np.float64)
    is_finite = kernels.per_example(np.isfinite(outputs)).all(axis=1)
    if not is_finite.all():
        raise InputError("an interval needs finite outputs", int(is_finite.argmin()))
    return outputs if outputs.ndim > 2 else kernels.per_example(outputs)[:, None]


def _centres(predictions: Floats) -> Floats:
    if predictions.shape[-1] == 2:
        return predictions[..., 0] / 2 + predictions[..., 1] / 2
    return predictions[..., predictions.shape[-1] // 2]


def _ends(predictions: Floats) -> Floats:
    return predictions[..., [0, -1]]
