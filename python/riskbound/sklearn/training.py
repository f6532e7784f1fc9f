"""Getting a fitted model, and rows that it has not seen."""

import secrets
import warnings
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import ShuffleSplit
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.validation import check_is_fitted

from riskbound.errors import InputError
from riskbound.support.arrays import Array, Indices

_SEED_COUNT = 1 << 32
"""scikit-learn's splitters take seeds below this."""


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
            stacklevel=4,
        )
        return estimator


def train_on_part(
    estimator: Any, X: Any, y: Array, calibration_size: float, seed: int
) -> tuple[Any, Indices]:
    """A clone that is trained on some of the rows, and the positions of the others."""
    # A clone alone would share any frozen step with the original.
    model = clone(_own_copy(estimator))
    # A clone is still fitted if its fitted steps are frozen, and then no fit is lost.
    if _is_fitted(estimator) and not _is_fitted(model):
        raise InputError(
            "the estimator is fitted already. To keep its fit, wrap it in FrozenEstimator (or "
            "pass prefit=True) and call fit on rows that it has never seen; to train it anew, "
            "pass clone(estimator)"
        )
    # Stratifying would fix the class counts, and the rows would no longer be independent.
    splitter = ShuffleSplit(n_splits=1, test_size=calibration_size, random_state=seed)
    try:
        training_rows, held_out_rows = next(splitter.split(y))
    except ValueError as error:
        reason = str(error).replace("test_size", "calibration_size")
        raise InputError(f"cannot split the rows: {reason}") from None
    model.fit(_safe_indexing(X, training_rows), y[training_rows])
    return model, np.sort(held_out_rows)


def _is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True
