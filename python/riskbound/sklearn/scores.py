"""Reading a score for each class from a fitted classifier."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array

_METHODS = ("predict_proba", "decision_function")
"""In order of preference, as some families need probabilities."""

_DELEGATE_ATTRIBUTES = ("best_estimator_", "final_estimator_", "estimator_")
"""Where a search, a stack and other meta-estimators keep the model whose scores they pass on."""


@dataclass(frozen=True)
class ScoreReader:
    """How to get a table from one fitted model in which a higher score favours that class."""

    method: str
    is_multilabel: bool
    is_inverted: bool = False
    """The model gives the probability that each label is absent."""

    @classmethod
    def of(cls, model: Any, X: Any, response_method: str, *, is_multilabel: bool) -> "ScoreReader":
        """The model must be fitted, as a stack or a search has its final methods only then."""
        method = _first_method(model, response_method)
        if method == "decision_function" and not is_multilabel:
            _check_not_pairwise(model)
        is_inverted = method == "predict_proba" and is_multilabel and _scores_absence(model, X)
        return cls(method, is_multilabel, is_inverted)

    def read(self, model: Any, X: Any) -> Array:
        """A row for each example and a column for each class."""
        result = getattr(model, self.method)(X)
        if self.is_multilabel and isinstance(result, list):
            # A label that was constant in training has one column, which may be that of 0.
            tables = zip(result, model.classes_, strict=True)
            return np.column_stack([table[:, values == 1].sum(axis=1) for table, values in tables])
        scores = arrays.to_array(result, f"the result of {self.method}")
        if scores.ndim == 1:
            # A binary decision function scores the second class only.
            return np.column_stack([-scores, scores])
        return 1 - scores if self.is_inverted else scores


def check_can_score(estimator: Any, response_method: str) -> None:
    """Refuse what can be seen to give no class scores even before it is fitted."""
    choices = ("auto", *_METHODS)
    if response_method not in choices:
        raise InputError(f"response_method must be one of {choices}, got {response_method!r}")
    if is_regressor(estimator):
        raise InputError(
            f"estimator must be a classifier with {' or '.join(_METHODS)}, but it is a regressor. "
            "For intervals, use RiskControlledRegressor"
        )


def _first_method(model: Any, response_method: str) -> str:
    available = [method for method in _METHODS if hasattr(model, method)]
    if not available:
        raise InputError(
            f"estimator must be a classifier with {' or '.join(_METHODS)}, "
            f"which {type(model).__name__} lacks"
        )
    if response_method == "auto":
        return available[0]
    if response_method not in available:
        raise InputError(
            f"the estimator has no {response_method}; leave response_method out to use its "
            f"{available[0]}"
        )
    return response_method


def _with_delegates(model: Any) -> Iterator[Any]:
    """The model, then the one inside it whose scores it passes on, and so on inwards."""
    yield model
    if isinstance(model, FrozenEstimator):
        yield from _with_delegates(model.estimator)
    elif isinstance(model, Pipeline):
        yield from _with_delegates(model[-1])
    else:
        for attribute in _DELEGATE_ATTRIBUTES:
            if hasattr(model, attribute):
                yield from _with_delegates(getattr(model, attribute))


def _check_not_pairwise(model: Any) -> None:
    # Three classes make three pairs, so the shape of the scores would not show it.
    *_, source = _with_delegates(model)
    if getattr(source, "decision_function_shape", None) == "ovo" and len(model.classes_) > 2:
        raise InputError(
            f"with decision_function_shape='ovo', {type(source).__name__} scores pairs of classes, "
            "not classes. Set its decision_function_shape='ovr', which trains the same model"
        )


def _scores_absence(model: Any, X: Any) -> bool:
    """Whether this is a multi-label stack whose probabilities are those of 0, not of 1.

    That is so in scikit-learn 1.9. Comparing with `predict` stays right if a release changes it.
    """
    if not any(isinstance(each, StackingClassifier) for each in _with_delegates(model)):
        return False
    is_likely = model.predict_proba(X) > 0.5
    disagrees = is_likely != model.predict(X)
    return bool(disagrees.sum() > (~disagrees).sum())
