"""The estimator that trains or takes a regressor, and calibrates intervals around it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from riskbound.certificate import Evaluation
from riskbound.contracts import Family, Loss
from riskbound.data.row_data import RowData
from riskbound.data.target_mistakes import check_targets_in_order
from riskbound.errors import InputError
from riskbound.families import Interval, ScaledInterval
from riskbound.losses import Exceeds, Miscoverage
from riskbound.plugins import FamilyLike, shared_tasks
from riskbound.sklearn.predictions import (
    as_regressors,
    check_can_predict,
    check_order,
    predictions_of,
)
from riskbound.sklearn.wrapper import Job, Wrapper
from riskbound.support.arrays import Array


@dataclass(eq=False, repr=False, kw_only=True)
class RiskControlledRegressor(RegressorMixin, Wrapper):  # type: ignore[misc]
    """Calibrates intervals around a regressor's predictions, on rows that it was not fitted on.

    - `estimator`: a regressor, or quantile regressors as (lower, upper) or (lower, point, upper).
      `fit` trains unfitted ones on a random part of the rows. It copies those in a
      `FrozenEstimator` or with `prefit=True`, and calibrates on all the rows.
    - `loss`, `max_risk`, `delta`, `family`, `bound`, `lambdas`, `max_weight`: as in
      `rb.calibrate`. The targets of a `y` with several columns are covered jointly.
    - `calibration_size`: the share, or the number, of the rows that are kept from an unfitted
      estimator and calibrated on. With `units`, it counts units.
    - `random_state`: the seed of the split and of the calibration. By default it is fresh.
    - `meta`: your own notes, which go into the certificate.

    After `fit` it has `certificate_`, `estimator_`, `calibration_rows_` and `seed_`.
    """

    family: FamilyLike = "interval"

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, units: Any = None, extras: Any = None
    ) -> Self:
        """Train the estimator unless it is fitted, then calibrate. If it fails, nothing changes.

        `sample_weight`, `units` and `extras` are as in `rb.calibrate`. The split keeps units whole,
        and the estimator is trained with the weights if its `fit` takes them.
        """
        estimators = self._estimators()
        for estimator in estimators:
            check_can_predict(estimator)
        job = self._job(X, y, RowData(None, units, sample_weight, extras), self._as_targets)
        _check_family(job, len(estimators))
        if job.y.ndim == 2 and len(estimators) > 1:
            losses = [_joint(loss, has_units=units is not None) for loss in job.losses]
            job = job._replace(losses=losses)

        held_out, target_shape = self._held_out(job), job.y.shape[1:]
        predictions = predictions_of(held_out.fitted, held_out.X, target_shape)
        check_order(predictions)
        if target_shape and self._is_given_fitted():
            advice = "Give y its columns in the order that the estimator was fitted on"
            names = list(map(str, job.label_names or ()))
            check_targets_in_order(predictions.mean(axis=-1), held_out.y, names, advice)
        columns = _columns_for(job.family, len(estimators))
        note = f"The outputs are the estimator's predictions on {len(held_out.rows):,} rows."
        certificate = self._calibrated(job, held_out, predictions[..., columns], [note])

        self._keep(job, held_out, certificate)
        self._target_shape, self._columns = target_shape, columns
        return self

    def _estimators(self) -> list[Any]:
        return as_regressors(self.estimator)

    def _as_targets(self, y: Any) -> Array:
        """One value for each row, or a column for each of several targets."""
        y = check_array(y, ensure_2d=False, dtype="numeric", input_name="y")
        if y.ndim == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=not get_tags(self).target_tags.multi_output)
        return np.asarray(y)

    def _predictions(self, X: Any) -> Array:
        check_is_fitted(self)
        return predictions_of(self._fitted, X, self._target_shape)

    def outputs(self, X: Any) -> Array:
        """The predictions as `certificate_` takes them, for its methods or for an `rb.Monitor`."""
        return self._predictions(X)[..., self._columns]

    def predict(self, X: Any) -> Array:
        """The estimator's own points; for a pair of quantiles, their middle.

        No point carries the guarantee: `predict_interval` has it.
        """
        check_is_fitted(self)
        if len(self._fitted) == 2:
            return np.asarray(self._predictions(X).mean(axis=-1))
        middle = self._fitted[len(self._fitted) // 2]
        return predictions_of([middle], X, self._target_shape)[..., 0]

    def predict_interval(self, X: Any, *, extras: Any = None) -> Array:
        """The certified intervals, of shape (n, 2); for d targets, (n, d, 2)."""
        return np.asarray(self._sets(X, self.outputs(X), extras))

    def evaluate(
        self, X: Any, y: Any, sample_weight: Any = None, *, units: Any = None, extras: Any = None
    ) -> Evaluation:
        """The risk and the intervals' mean size on labelled rows, which come as in `fit`."""
        y = self._as_targets(self._y_as_in_fit(X, y, RowData(None, units, sample_weight, extras)))
        return self.certificate_.evaluate(
            self.outputs(X), y, units=units, sample_weight=sample_weight, extras=extras
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = list(map(get_tags, self._estimators()))
        tags.target_tags.multi_output = all(each.target_tags.multi_output for each in inner)
        return tags


def _check_family(job: Job, regressors: int) -> None:
    if not any(task.makes_intervals for task in shared_tasks(job.losses, job.family)):
        raise InputError(f"{job.family} makes no intervals; leave family out")
    if isinstance(job.family, ScaledInterval) and regressors != 3:
        raise InputError(
            f"{job.family} needs three regressors, as estimator=(lower, point, upper); "
            "for fewer, leave family out"
        )


def _columns_for(family: Family, regressors: int) -> int | list[int]:
    """Which of the regressors' predictions the family takes. Points have no axis for those."""
    if regressors == 1:
        return 0
    return [0, regressors - 1] if isinstance(family, Interval) else list(range(regressors))


def _joint(loss: Loss, *, has_units: bool) -> Loss:
    """Quantiles of several targets have the shapes of an image, whose loss is the share missed."""
    if not isinstance(loss, Miscoverage):
        return loss
    if has_units:
        raise InputError(
            "with units=, quantiles of several targets cannot be covered jointly row by row. To "
            "cover all of a unit's values at once, pass loss=rb.losses.Exceeds('miscoverage', 0); "
            "or use one regressor"
        )
    return Exceeds(loss, 0)
