"""The predictions of a regressor, or of two or three for the quantiles of one target."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from riskbound.errors import InputError
from riskbound.sklearn.wrapper import FittedModel
from riskbound.support import arrays
from riskbound.support.arrays import Array, Shape

_ORDERS = {2: "(lower, upper)", 3: "(lower, point, upper)"}

_ENOUGH_PREDICTIONS = 8
"""Quantiles that cross are rare, but among fewer predictions than this they can be most."""


def as_regressors(estimator: Any) -> list[Any]:
    """The one regressor, or those of a pair or a triple."""
    if not isinstance(estimator, list | tuple):
        return [estimator]
    if len(estimator) not in _ORDERS:
        raise InputError(
            f"estimator must be one regressor, or {' or '.join(_ORDERS.values())}; "
            f"got {len(estimator)} of them"
        )
    return list(estimator)


def check_can_predict(estimator: Any) -> None:
    """Refuse what can be seen to give no real numbers even before it is fitted."""
    if not hasattr(estimator, "fit"):
        raise InputError(f"estimator must be a regressor, got {estimator!r:.60}")
    if is_classifier(estimator):
        raise InputError(
            "estimator must be a regressor, but it is a classifier; use RiskControlledClassifier"
        )


def predictions_of(fitted: Sequence[FittedModel], X: Any, target_shape: Shape) -> Array:
    """The models' predictions, stacked on the last axis. One row of `y` has `target_shape`."""
    columns = []
    for each in fitted:
        column = arrays.to_numeric(each.model.predict(each.features(X)), "the result of predict")
        if not target_shape and column.shape[1:] == (1,):
            column = column[:, 0]
        if column.shape[1:] != target_shape:
            raise InputError(
                f"the estimator predicts the shape {column.shape[1:]} for each row, but y has "
                f"{target_shape}. Pass all its targets; for quantiles, pass a regressor for each"
            )
        columns.append(column)
    return np.stack(columns, axis=-1)


def check_order(predictions: Array) -> None:
    """Refuse quantiles of which a later one is mostly below an earlier one."""
    if len(predictions) < _ENOUGH_PREDICTIONS:
        return
    count = predictions.shape[-1]
    for earlier, later in pairwise(range(count)):
        share = np.mean(predictions[..., later] < predictions[..., earlier])
        if share > 0.5:
            raise InputError(
                f"estimator[{later}] predicts less than estimator[{earlier}] in {share:.0%} of "
                f"the cases; put the regressors in the order {_ORDERS[count]}"
            )
