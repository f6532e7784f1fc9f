"""Getting a fitted model, and rows that it has not seen."""

import secrets
import warnings
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import ShuffleSplit
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from riskbound.data.units import Units
from riskbound.errors import InputError
from riskbound.sklearn.rows import CheckedRows
from riskbound.support.arrays import Array, Floats, Indices

_SEED_COUNT = 1 << 32
"""scikit-learn's splitters take seeds below this."""


_CALLER_OF_FIT = 5
"""A warning about a fitted model points to the code this many frames up, which is the user's."""


def as_seed(random_state: Any) -> int:
    """A number that repeats this run when it is given as `random_state`."""
    if random_state is None:
        return secrets.randbelow(_SEED_COUNT)
    generator = check_random_state(random_state)
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(generator.randint(_SEED_COUNT, dtype=np.int64))


def copy_of_fitted(estimator: Any) -> Any:
    """A copy of an estimator that the user has given as fitted."""
    if not _is_fitted(estimator):
        raise NotFittedError(
            "the estimator is given as fitted, but it is not. Fit it first and wrap it in "
            "FrozenEstimator: with prefit=True, clone(), and so any search, discards the fit"
        )
    return _own_copy(estimator)


def _own_copy(estimator: Any) -> Any:
    """The model as it is now, so that training the original again cannot void the certificate."""
    try:
        return deepcopy(estimator)
    except Exception as error:
        # A model may hold a connection or a native session, and each library raises its own error.
        warnings.warn(
            f"the estimator cannot be copied ({error}), so the wrapper shares it with you. "
            "Training it again voids the certificate",
            stacklevel=_CALLER_OF_FIT,
        )
        return estimator


def train_on_part(
    estimators: Sequence[Any],
    X: Any,
    y: Array,
    rows: CheckedRows,
    calibration_size: float,
    seed: int,
) -> tuple[list[Any], Indices]:
    """Clones that are trained on some of the rows, and the positions of the others."""
    models = list(map(_untrained, estimators))
    training_rows, held_out_rows = _split(len(y), rows.units, calibration_size, seed)
    for model in models:
        weights = {} if rows.weights is None else _weights_taken(model, rows.weights[training_rows])
        if weights and y.ndim == 1 and is_classifier(model):
            _check_two_classes_count(y[training_rows], weights["sample_weight"])
        model.fit(_safe_indexing(X, training_rows), y[training_rows], **weights)
    return models, np.sort(held_out_rows)


def _untrained(estimator: Any) -> Any:
    # A clone alone would share any frozen step with the original.
    model = clone(_own_copy(estimator))
    # A clone is still fitted if its fitted steps are frozen, and then no fit is lost.
    if _is_fitted(estimator) and not _is_fitted(model):
        raise InputError(
            "the estimator is fitted already. To keep its fit, wrap it in FrozenEstimator (or "
            "pass prefit=True) and call fit on rows that it has never seen; to train it anew, "
            "pass clone(estimator)"
        )
    return model


def _split(
    count: int, units: Units | None, calibration_size: float, seed: int
) -> tuple[Indices, Indices]:
    """The rows to train on, and the others. A unit is one example, so it goes to one side whole."""
    # Stratifying would fix the class counts, and the rows would no longer be independent.
    splitter = ShuffleSplit(n_splits=1, test_size=calibration_size, random_state=seed)
    try:
        training, held_out = next(splitter.split(range(count) if units is None else units.chosen))
    except ValueError as error:
        reason = str(error).replace("test_size", "calibration_size")
        what = "rows" if units is None else "units"
        raise InputError(f"cannot split the {what}: {reason}") from None
    if units is None:
        return training, held_out
    return units._replace(chosen=training).rows(), units._replace(chosen=held_out).rows()


def _weights_taken(model: Any, weights: Floats) -> dict[str, Floats]:
    """The weights as an argument of the model's `fit`, or nothing if that takes none."""
    offered = {"sample_weight": weights}
    if not get_config()["enable_metadata_routing"]:
        return offered if has_fit_parameter(model, "sample_weight") else {}
    fit_to_fit = MethodMapping().add(caller="fit", callee="fit")
    router = MetadataRouter(owner="riskbound's wrapper")
    router.add(estimator=model, method_mapping=fit_to_fit)
    return dict(router.route_params(caller="fit", params=offered)["estimator"]["fit"])


def _check_two_classes_count(y: Array, weights: Floats) -> None:
    if len(np.unique(y[weights > 0])) < 2:
        raise InputError("fewer than two classes have any weight in the rows to train on")


def _is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True
