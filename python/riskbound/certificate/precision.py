"""Holding new outputs to the scale and the float type of those that were calibrated on.

Scores that went through a CSV file come back as float64, a hair beside their float32 values. If
many are tied at the threshold, an exact comparison would drop the whole tie.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from riskbound.certificate.contents import Contents
from riskbound.contracts import Family, offers
from riskbound.contracts.scale import Scale, Side, check_same_form, row_form_of
from riskbound.data.batch import Batch
from riskbound.errors import InputError
from riskbound.losses import Fpr
from riskbound.support import arrays, floats
from riskbound.support.arrays import Array, Floats, glance

_PREDICTIONS_CHECKED = 64
"""So many of a batch's first examples are the sample that the family may check."""

_ROOM_FOR_AVERAGING = 1.25
"""A share of all elements may be this many times the mean of the examples' own shares."""


def with_outputs(batch: Batch, outputs: Array) -> Batch:
    return replace(batch, given_outputs=outputs)


def is_threshold(family: Family) -> bool:
    return offers(family, "compares_outputs") and family.compares_outputs


def _unseen_side(contents: Contents) -> Side | None:
    """Where scores may lie that are unlike any at calibration, as that had one class only.

    A miss rate needs no negative example, and a rate of false alarms no positive one. Without them,
    the share that the rule drops, or keeps, is just the risk.
    """
    kept = None if contents.survey is None else contents.survey.kept_share
    if kept is None:
        return None
    limit = _ROOM_FOR_AVERAGING * max(contents.max_risks)
    if contents.direction == "falls":
        return "below" if 1 - kept <= limit else None
    are_false_alarms = all(loss.record.name == Fpr.name for loss in contents.losses)
    return "above" if are_false_alarms and kept <= limit else None


class ScaledComparison:
    """Makes the sets of outputs that may be of another type than was calibrated."""

    def __init__(self, contents: Contents, scale: Scale, family: Family, lams: Floats) -> None:
        self._scale, self._family, self._lams = scale, family, lams
        self._direction = contents.direction or "neither"
        self._too_narrow = () if contents.survey is None else contents.survey.too_narrow
        self._ignores_scale = offers(family, "ignores_scale") and family.ignores_scale
        self._unseen = _unseen_side(contents)
        self._rows_each = contents.rows and contents.rows / max(contents.examples, 1)
        self._lams_by_precision: dict[str, Floats] = {}

    def sets(self, batch: Batch, sets_at: Callable[[Batch, Floats], Array]) -> Array:
        """The batch's sets, given how to make those of any outputs at any λ."""
        given, scale = batch.given_outputs, self._scale
        values = arrays.to_numeric(glance(given), "outputs")
        self._check_scale(batch, values)
        if scale.precision is None:
            return sets_at(batch, self._lams)
        precision = floats.precision_of(values, given.dtype)
        if precision is not None and floats.DIGITS[precision] < floats.DIGITS[scale.precision]:
            return self.of_rounded(batch, precision, sets_at)
        if given.dtype.kind == "f" and given.itemsize > np.dtype(scale.dtype).itemsize:
            with np.errstate(over="ignore"):
                batch = with_outputs(batch, given.astype(scale.dtype))
        return sets_at(batch, self._lams)

    def _check_scale(self, batch: Batch, values: Array) -> None:
        task = batch.schema.task
        if batch.offsets is None and offers(self._family, "check_sample"):
            self._family.check_sample(batch.outputs[:_PREDICTIONS_CHECKED])
        if task.makes_intervals or self._ignores_scale:
            return
        self._scale.check(values, self._examples_in(batch), self._unseen)
        if self._scale.row_form is not None:
            check_same_form(row_form_of(batch.outputs), self._scale.row_form)

    def _examples_in(self, batch: Batch) -> int:
        """How many examples vouch for the batch's scale. Amid sorted data, none does."""
        if batch.rows[0] != 0:
            return 0
        if len(batch) == 1 and self._rows_each and batch.schema.is_ragged:
            # A long table that comes without its units looks like one list, but holds many.
            return int(batch.given_outputs.size / self._rows_each)
        return len(batch)

    def of_rounded(
        self, batch: Batch, precision: str, sets_at: Callable[[Batch, Floats], Array]
    ) -> Array:
        """The sets of outputs that were rounded to a narrower type. They err to the safe side."""
        if precision in self._too_narrow:
            raise self._refusal(precision, "merges scores across the threshold")
        if is_threshold(self._family):
            return sets_at(batch, self.rounded_lams(precision))
        outputs = arrays.to_numeric(batch.given_outputs, "outputs").astype(self._scale.dtype)
        if self._direction == "neither":
            return sets_at(with_outputs(batch, outputs), self._lams)
        # Before it was rounded, each output lay between these two.
        error = 2.0 ** (1 - floats.DIGITS[precision])
        first, second = (
            sets_at(with_outputs(batch, outputs * (1 + sign * error)), self._lams)
            for sign in (-1, 1)
        )
        larger = self._direction == "falls"
        if not batch.schema.task.makes_intervals:
            return np.asarray(np.maximum(first, second) if larger else np.minimum(first, second))
        takes_lower = np.array([larger, not larger])
        return np.where(takes_lower, np.minimum(first, second), np.maximum(first, second))

    def rounded_lams(self, precision: str) -> Floats:
        """The λ at which a threshold compares scores that were rounded to this narrower type."""
        if precision not in self._lams_by_precision:
            lams, calibrated = self._lams, self._scale.dtype
            if self._direction == "rises":
                # Rounding λ̂ itself could admit the first score that failed, with all its ties.
                with np.errstate(over="ignore"):
                    first_failing = np.nextafter(lams.astype(calibrated), np.inf, dtype=calibrated)
                moved = np.nextafter(floats.rounded(first_failing, precision), -np.inf)
            else:
                moved = floats.rounded(lams, precision)
            if (np.isposinf(floats.rounded(lams, precision)) & np.isfinite(lams)).any():
                raise self._refusal(precision, "turns scores at the threshold into -inf")
            self._lams_by_precision[precision] = np.where(np.isfinite(lams), moved, lams)
        return self._lams_by_precision[precision]

    def _refusal(self, precision: str, what: str) -> InputError:
        return InputError(
            f"the outputs are rounded to {precision}, and were {self._scale.precision} at "
            f"calibration. That {what}, which would void the guarantee. Pass the unrounded "
            f"outputs, or calibrate on {precision}"
        )
