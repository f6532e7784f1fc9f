"""The estimator that trains or takes a classifier, and calibrates it."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from riskbound.api.calibrate import calibrate
from riskbound.bounds import Anytime, Bound
from riskbound.certificate import Evaluation
from riskbound.contracts import Family, Loss
from riskbound.data.frames import check_same_rows
from riskbound.data.row_data import RowData
from riskbound.data.weights import Weighting
from riskbound.engine.problem import Problem
from riskbound.errors import InputError, NotCertifiable, with_row_numbers
from riskbound.plugins import FamilyLike, LossLike, as_family, as_losses, shared_tasks
from riskbound.sklearn import frames, targets, training
from riskbound.sklearn.rows import CheckedRows
from riskbound.sklearn.scores import ScoreReader, check_can_score
from riskbound.support.arrays import Array, Mask


class RiskControlledClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Calibrates a classifier's scores on rows that it was not fitted on.

    - `estimator`: an unfitted classifier, which `fit` trains on a random part of the rows; or a
      fitted one in a `FrozenEstimator` or with `prefit=True`, which `fit` copies and calibrates
      on all the rows.
    - `loss`, `max_risk`, `delta`, `family`, `bound`, `lambdas`, `max_weight`, `average`: as in
      `rb.calibrate`.
    - `per_class`: a λ̂ and a guarantee for each class, like `groups="class"`.
    - `pos_label`: the class that a binary "fnr", "fpr" or "fdr" is about. Name it unless the
      classes are 0 and 1, −1 and 1, or False and True.
    - `calibration_size`: the share, or the number, of rows that an unfitted estimator never sees;
      with `units`, of those.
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
        max_weight: float | None = None,
        average: str = "examples",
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
        self.max_weight = max_weight
        self.average = average
        self.per_class = per_class
        self.pos_label = pos_label
        self.calibration_size = calibration_size
        self.prefit = prefit
        self.response_method = response_method
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, units: Any = None, extras: Any = None
    ) -> Self:
        """Train the estimator unless it is fitted, then calibrate. If it fails, nothing changes.

        The last three are as in `rb.calibrate`. The split keeps units whole, and the estimator is
        trained with the weights if its `fit` takes them.
        """
        losses, family = as_losses(self.loss), as_family(self.family)
        seed = training.as_seed(self.random_state)
        target: dict[str, Any] = {
            "max_risk": self.max_risk,
            "delta": self.delta,
            "bound": self.bound,
            "lambdas": self.lambdas,
            "seed": seed,
        }
        # Bad settings should be refused before a long training, not after it.
        weighting = Weighting.of(self.max_weight, self.average)
        problem = Problem.of(
            losses, family, weighting=weighting, has_units=units is not None, **target
        )
        if isinstance(problem.targets[0].bound, Anytime) and not self._is_given_fitted():
            raise InputError(
                "the anytime bound covers repeated looks at one model, but each fit would train "
                "another. Train the estimator once, and wrap it in FrozenEstimator"
            )
        shared_tasks(losses, family)
        check_can_score(self.estimator, self.response_method)

        given = RowData(None, units, sample_weight, extras)
        check_same_rows({"X": X, "y": y, **given.by_name()})
        feature_names, label_names = frames.column_names(X), frames.column_names(y)
        X, y = indexable(X, targets.as_targets(y))
        all_labels, is_multilabel = y, y.ndim == 2
        checked = CheckedRows.of(given, len(y), [family, *losses], weighting)
        if self._is_given_fitted():
            model, rows = training.copy_of_fitted(self.estimator), np.arange(len(y))
            if hasattr(model, "feature_names_in_"):
                feature_names = list(model.feature_names_in_)
                X = _features_in_order(X, feature_names, model)
        else:
            # A missing pos_label, too, is refused before the training.
            self._positive(np.unique(y), all_labels, losses, family)
            model, rows = training.train_on_part(
                self.estimator, X, y, checked, self.calibration_size, seed
            )
            X, y = _safe_indexing(X, rows), y[rows]

        reader = ScoreReader.of(model, X, self.response_method, is_multilabel=is_multilabel)
        classes = targets.fitted_classes(model, y)
        with with_row_numbers(rows):
            targets.check_labels_known(y, classes)
        positive = self._positive(classes, all_labels, losses, family)
        outputs, names = reader.read(model, X), classes
        if positive is not None:
            # A binary certificate names the negative class first.
            outputs, names = outputs[:, positive], classes[[1 - positive, positive]]
        groups = "class" if self.per_class else None
        try:
            with with_row_numbers(rows):
                self.certificate_ = calibrate(
                    outputs,
                    y,
                    loss=losses,
                    family=family,
                    classes=names,
                    groups=groups,
                    max_weight=self.max_weight,
                    average=self.average,
                    **checked.arguments_for(rows),
                    **target,
                )
        except (InputError, NotCertifiable) as error:
            error.add_note(self._calibration_note(model, reader, len(rows)))
            raise

        self.estimator_, self.classes_ = model, classes
        self.calibration_rows_, self.seed_ = rows, seed
        self._score_reader, self._positive_column = reader, positive
        self._feature_names, self._label_names = feature_names, label_names
        return self

    def _positive(
        self, classes: Array, y: Array, losses: Sequence[Loss], family: Family
    ) -> int | None:
        """The column to threshold, or None if the guarantee is about sets of classes."""
        is_binary = len(classes) == 2 and y.ndim == 1
        if is_binary and targets.are_about_a_decision(losses, family):
            if self.per_class:
                raise InputError(
                    "per_class is for sets of classes: use loss='miscoverage', without pos_label. "
                    "For a decision about the positive class, leave per_class out"
                )
            return targets.positive_column(classes, self.pos_label, losses, y)
        if self.pos_label is None:
            return None
        if is_binary:
            raise InputError(
                "pos_label is for a decision about that class: use loss='fnr' for its recall, or "
                "loss='fdr' for its precision. For sets of classes, leave pos_label out"
            )
        raise InputError(
            "pos_label is for a classifier with two classes; leave it out. For a guarantee on "
            "each class, pass per_class=True"
        )

    def _calibration_note(self, model: Any, reader: ScoreReader, count: int) -> str:
        """What the words in an error from `rb.calibrate` mean for a user of this class."""
        note = f"The outputs are the estimator's {reader.method} on {count:,} rows."
        if not self._is_given_fitted():
            note += " To hold out more rows, raise calibration_size."
        if not hasattr(model, "predict_proba"):
            note += " If probabilities are needed, wrap the estimator in CalibratedClassifierCV."
        if self.per_class:
            note += " per_class=True stands for groups='class'."
        return note

    def _is_given_fitted(self) -> bool:
        return self.prefit or isinstance(self.estimator, FrozenEstimator)

    def _features(self, X: Any) -> Any:
        check_is_fitted(self)
        return _features_in_order(X, self._feature_names, self.estimator_)

    def outputs(self, X: Any) -> Array:
        """The scores as `certificate_` takes them, for its own methods or for an `rb.Monitor`."""
        X = self._features(X)
        scores = self._score_reader.read(self.estimator_, X)
        return scores if self._positive_column is None else scores[:, self._positive_column]

    def predict_set(self, X: Any, *, extras: Any = None) -> Mask:
        """The certified sets: a row for each example and a column for each of `classes_`."""
        outputs = self.outputs(X)
        check_same_rows({"X": X, **RowData(extras=extras).by_name()})
        sets: Mask = self.certificate_.predict(outputs, extras=extras)
        if self._positive_column is None:
            return sets
        decided_column = np.where(sets, self._positive_column, 1 - self._positive_column)
        return np.column_stack([decided_column == 0, decided_column == 1])

    def predict(self, X: Any, *, extras: Any = None) -> Any:
        """The certified decision of a binary classifier, or the certified multi-label indicator.

        Where the guarantee is about sets of classes, no single class carries it: this is then the
        estimator's own prediction, and `predict_set` has the guarantee.
        """
        check_is_fitted(self)
        if self._score_reader.is_multilabel:
            return self.predict_set(X, extras=extras).astype(int)
        if self._positive_column is None:
            return self.estimator_.predict(self._features(X))
        return self.classes_[self.predict_set(X, extras=extras).argmax(axis=1)]

    def evaluate(
        self, X: Any, y: Any, sample_weight: Any = None, *, units: Any = None, extras: Any = None
    ) -> Evaluation:
        """The risk and the mean set size on labelled rows, which come as in `fit`."""
        outputs = self.outputs(X)
        check_same_rows({"X": X, "y": y, **RowData(None, units, sample_weight, extras).by_name()})
        y = targets.as_targets(frames.in_order(y, self._label_names, "y"))
        targets.check_labels_known(y, self.classes_)
        return self.certificate_.evaluate(
            outputs, y, units=units, sample_weight=sample_weight, extras=extras
        )

    def _has_predict_proba(self) -> bool:
        return hasattr(getattr(self, "estimator_", self.estimator), "predict_proba")

    def _has_decision_function(self) -> bool:
        if not hasattr(self, "estimator_"):
            return hasattr(self.estimator, "decision_function")
        return self._score_reader.is_multilabel or hasattr(self.estimator_, "decision_function")

    @available_if(_has_predict_proba)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The estimator's own probabilities."""
        X = self._features(X)
        return self.estimator_.predict_proba(X)

    @available_if(_has_decision_function)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """The estimator's own scores, or `outputs` for a multi-label estimator that has none."""
        check_is_fitted(self)
        if hasattr(self.estimator_, "decision_function"):
            return self.estimator_.decision_function(self._features(X))
        # Scorers such as "roc_auc" try this method first. They could not read the list of tables
        # that a multi-label predict_proba returns, as `classes_` here is no such list.
        return self.outputs(X)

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


def _features_in_order(X: Any, names: frames.ColumnNames, model: Any) -> Any:
    # A model that keeps the names checks them, and knows which columns it can do without.
    return frames.in_order(X, names, "X", may_lack=hasattr(model, "feature_names_in_"))
