"""A scikit-learn classifier whose decisions or sets come with a certificate."""

# ruff: noqa: E402

import secrets
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np

from riskbound.api.calibrate import calibrate
from riskbound.bounds import Bound
from riskbound.certificate import Evaluation
from riskbound.contracts import Loss
from riskbound.engine.problem import Problem
from riskbound.errors import InputError, require
from riskbound.losses import Miscoverage
from riskbound.plugins import FamilyLike, LossLike, as_family, as_losses, shared_tasks, tasks_named
from riskbound.support import arrays
from riskbound.support.arrays import Array, Indices, Mask
from riskbound.tasks.masks import Binary

require("sklearn", extra="sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import ShuffleSplit
from sklearn.utils import _safe_indexing, check_random_state, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

_SCORERS = ("predict_proba", "decision_function")


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class RiskControlledClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Calibrates a classifier's scores on rows that it was not fitted on.

    - `estimator`: an unfitted classifier, which `fit` trains on a random part of the rows; or a
      fitted one in a `FrozenEstimator` or with `prefit=True`, which all the rows then calibrate.
    - `loss`, `max_risk`, `delta`, `family`, `bound`, `lambdas`: as in `rb.calibrate`.
    - `per_class`: a λ̂ and a guarantee for each class, like `groups="class"`.
    - `pos_label`: the class that a binary "fnr", "fpr" or "fdr" is about; by default `classes_[1]`.
    - `calibration_size`: the share, or the number, of rows that an unfitted estimator never sees.
    - `response_method`: "predict_proba", "decision_function", or "auto" for the first that exists.
    - `random_state`: for the split and for calibration. By default the seed is fresh.

    After `fit` it has `certificate_`, `estimator_`, `classes_`, `calibration_rows_` and `seed_`.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        loss: LossLike | Sequence[LossLike] = "miscoverage",
        max_risk: float | Sequence[float] = 0.1,
        delta: float = 0.1,
        family: FamilyLike = "threshold",
        bound: str | Bound = "gaffke",
        lambdas: Any = None,
        per_class: bool = False,
        pos_label: Any = None,
        calibration_size: float = 0.25,
        prefit: bool = False,
        response_method: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.max_risk = max_risk
        self.delta = delta
        self.family = family
        self.bound = bound
        self.lambdas = lambdas
        self.per_class = per_class
        self.pos_label = pos_label
        self.calibration_size = calibration_size
        self.prefit = prefit
        self.response_method = response_method
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train the estimator unless it is fitted, then calibrate. If it fails, nothing changes."""
        losses, family, seed = as_losses(self.loss), as_family(self.family), self._seed()
        # A bad target should be refused before a long training, not after it.
        target: dict[str, Any] = {
            "max_risk": self.max_risk,
            "delta": self.delta,
            "bound": self.bound,
            "lambdas": self.lambdas,
            "seed": seed,
        }
        Problem.of(losses, family, **target)
        shared_tasks(losses, family)
        scorer = self._scorer()
        X, y = indexable(X, _as_targets(y))
        model, rows = self._trained(X, y, seed)
        if len(rows) < len(y):
            X, y = _safe_indexing(X, rows), y[rows]
        classes = _classes(model, y, rows)
        positive = self._positive(classes, losses, multilabel=y.ndim == 2)
        self.certificate_ = calibrate(
            _outputs(model, scorer, X, positive, multilabel=y.ndim == 2),
            y,
            loss=losses,
            family=family,
            classes=classes if positive is None else classes[[1 - positive, positive]],
            groups="class" if self.per_class else None,
            **target,
        )
        self.estimator_, self.classes_ = model, classes
        self.calibration_rows_, self.seed_ = rows, seed
        self._fitted_scorer, self._positive_column, self._multilabel = scorer, positive, y.ndim == 2
        return self

    def _seed(self) -> int:
        if self.random_state is None:
            return secrets.randbits(32)
        generator = check_random_state(self.random_state)
        is_number = isinstance(self.random_state, int | np.integer)
        return int(self.random_state if is_number else generator.randint(1 << 32, dtype=np.int64))

    def _scorer(self) -> str:
        if self.response_method not in ("auto", *_SCORERS):
            raise InputError(
                f"response_method must be one of {('auto', *_SCORERS)}, "
                f"got {self.response_method!r}"
            )
        wanted = _SCORERS if self.response_method == "auto" else (self.response_method,)
        for method in wanted:
            if hasattr(self.estimator, method):
                return method
        raise InputError(
            f"estimator must be a classifier with {' or '.join(wanted)}, "
            f"which {type(self.estimator).__name__} lacks"
        )

    def _trained(self, X: Any, y: Array, seed: int) -> tuple[Any, Indices]:
        """A fitted model, and the rows that it has not seen."""
        if self.prefit or isinstance(self.estimator, FrozenEstimator):
            if not _is_fitted(self.estimator):
                raise NotFittedError(
                    "the estimator is given as fitted, but it is not. Note that clone(), and so "
                    "any search, discards the fit unless the estimator is in a FrozenEstimator"
                )
            return self.estimator, np.arange(len(y))
        model = clone(self.estimator)
        if _is_fitted(self.estimator) and not _is_fitted(model):
            raise InputError(
                "the estimator is fitted already. To keep its fit, wrap it in FrozenEstimator (or "
                "pass prefit=True) and call fit on rows that it has never seen; to train it anew, "
                "pass clone(estimator)"
            )
        # Not stratified: that would fix the class counts, and the rows would not be independent.
        splitter = ShuffleSplit(1, test_size=self.calibration_size, random_state=seed)
        try:
            train, held_out = next(splitter.split(y))
        except ValueError as error:
            size = f"calibration_size={self.calibration_size!r}"
            raise InputError(f"cannot split the rows with {size}: {error}") from None
        model.fit(_safe_indexing(X, train), y[train])
        return model, np.sort(held_out)

    def _positive(self, classes: Array, losses: Sequence[Loss], *, multilabel: bool) -> int | None:
        """The column to threshold, if the losses are about a yes-or-no decision."""
        # On one score, miscoverage would be the miss rate of the positive class alone.
        decides = all(
            Binary.name in tasks_named(loss.tasks) and type(loss) is not Miscoverage
            for loss in losses
        )
        if multilabel or len(classes) != 2 or not decides:
            if self.pos_label is not None:
                raise InputError(
                    "pos_label is for a binary classifier with a loss such as fnr, fpr or fdr; "
                    "leave it out"
                )
            return None
        if self.per_class:
            raise InputError("for a guarantee on each of two classes, use loss='miscoverage'")
        if self.pos_label is not None and self.pos_label not in classes.tolist():
            raise InputError(f"pos_label={self.pos_label!r} is not one of {classes.tolist()}")
        return 1 if self.pos_label is None else int(classes.tolist().index(self.pos_label))

    def outputs(self, X: Any) -> Array:
        """The scores as `certificate_` takes them, for its own methods or for an `rb.Monitor`."""
        check_is_fitted(self)
        scorer, positive = self._fitted_scorer, self._positive_column
        return _outputs(self.estimator_, scorer, X, positive, multilabel=self._multilabel)

    def predict_set(self, X: Any) -> Mask:
        """The certified sets: a row for each example and a column for each of `classes_`."""
        outputs = self.outputs(X)
        sets: Mask = self.certificate_.predict(outputs)
        if self._positive_column is None:
            return sets
        return np.column_stack([~sets, sets] if self._positive_column else [sets, ~sets])

    def predict(self, X: Any) -> Any:
        """The certified decision of a binary classifier, or the certified multi-label indicator.

        Where the guarantee is about sets of classes, no single class carries it: this is then the
        estimator's own prediction, and `predict_set` has the guarantee.
        """
        check_is_fitted(self)
        if self._multilabel:
            return self.predict_set(X).astype(int)
        if self._positive_column is None:
            return self.estimator_.predict(X)
        return self.classes_[self.predict_set(X).argmax(axis=1)]

    def evaluate(self, X: Any, y: Any) -> Evaluation:
        """The risk and the mean set size on labelled rows."""
        outputs, y = self.outputs(X), _as_targets(y)
        _classes(self.estimator_, y, np.arange(len(y)))
        return self.certificate_.evaluate(outputs, y)

    @available_if(_estimator_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The estimator's own probabilities."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @available_if(_estimator_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """The estimator's own scores."""
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        return np.asarray(self.estimator_.feature_names_in_)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = deepcopy(inner.input_tags)
        if inner.classifier_tags is not None:
            tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
            tags.classifier_tags.multi_label = inner.classifier_tags.multi_label
        return tags


def _is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def _as_targets(y: Any) -> Array:
    """One class for each row, or a dense multi-label indicator."""
    if y is None:
        raise InputError(
            "RiskControlledClassifier requires y to be passed, but the target y is None"
        )
    y = check_array(y, accept_sparse="csr", ensure_2d=False, dtype=None, input_name="y")
    y = y.toarray() if hasattr(y, "toarray") else y
    check_classification_targets(y)
    if y.ndim == 1 or y.shape[1] == 1:
        return np.asarray(column_or_1d(y, warn=True))
    if not (is_multilabel(y) and np.isin(y, (0, 1)).all()):
        raise InputError("a y with several columns must be a multi-label indicator of 0 and 1")
    return np.asarray(y)


def _classes(model: Any, y: Array, rows: Indices) -> Array:
    """The names of the model's score columns. Every label must be one of them."""
    if y.ndim == 2:
        return np.arange(y.shape[1])
    if np.ndim(model.classes_[0]):
        raise InputError("the estimator is multi-label, so y needs a 0/1 column for each label")
    classes = np.asarray(model.classes_)
    if len(classes) < 2:
        raise InputError(f"the estimator was fitted on one class only, {classes.tolist()[0]!r}")
    if (unseen := ~np.isin(y, classes)).any():
        raise InputError(
            f"y holds {y[unseen].tolist()[0]!r}, a class that the estimator was not fitted on, so "
            "no set could hold it. Train on more examples of it, or merge the rare classes into "
            "one. Dropping these rows would hide misses",
            rows[unseen.argmax()],
        )
    return classes


def _outputs(model: Any, scorer: str, X: Any, positive: int | None, *, multilabel: bool) -> Array:
    """A score for each class, or for the positive one alone."""
    scores = getattr(model, scorer)(X)
    if multilabel and isinstance(scores, list):
        # A label that was constant in training has one column, which may be that of 0.
        pairs = zip(scores, model.classes_, strict=True)
        return np.column_stack([each[:, classes == 1].sum(axis=1) for each, classes in pairs])
    scores = arrays.to_array(scores, f"the result of {scorer}")
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    return scores if positive is None else scores[:, positive]
