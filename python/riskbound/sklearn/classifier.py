"""The estimator that trains or takes a classifier, and calibrates it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from riskbound.certificate import Evaluation
from riskbound.contracts import Family, Loss
from riskbound.data.row_data import RowData
from riskbound.errors import InputError, with_row_numbers
from riskbound.sklearn import targets
from riskbound.sklearn.scores import ScoreReader, check_can_score
from riskbound.sklearn.wrapper import Wrapper
from riskbound.support.arrays import Array, Mask


@dataclass(eq=False, repr=False, kw_only=True)
class RiskControlledClassifier(ClassifierMixin, Wrapper):  # type: ignore[misc]
    """Calibrates a classifier's scores on rows that it was not fitted on.

    - `estimator`: an unfitted classifier, which `fit` trains on a random part of the rows; or a
      fitted one in a `FrozenEstimator` or with `prefit=True`, which `fit` copies and calibrates
      on all the rows.
    - `loss`, `max_risk`, `delta`, `family`, `bound`, `lambdas`, `max_weight`, `average`: as in
      `rb.calibrate`.
    - `per_class`: a λ̂ and a guarantee for each class, like `groups="class"`.
    - `pos_label`: the class that a binary "fnr", "fpr" or "fdr" is about. Name it unless the
      classes are 0 and 1, −1 and 1, or False and True.
    - `calibration_size`: the share, or the number, of the rows that are kept from an unfitted
      estimator and calibrated on. With `units`, it counts units.
    - `response_method`: "predict_proba", "decision_function", or "auto" for the first that exists.
    - `random_state`: the seed of the split and of the calibration. By default it is fresh.
    - `meta`: your own notes, which go into the certificate.

    After `fit` it has `certificate_`, `estimator_`, `classes_`, `calibration_rows_` and `seed_`.
    """

    average: str = "examples"
    per_class: bool = False
    pos_label: Any = None
    response_method: str = "auto"

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, units: Any = None, extras: Any = None
    ) -> Self:
        """Train the estimator unless it is fitted, then calibrate. If it fails, nothing changes.

        `sample_weight`, `units` and `extras` are as in `rb.calibrate`. The split keeps units whole,
        and the estimator is trained with the weights if its `fit` takes them.
        """
        check_can_score(self.estimator, self.response_method)
        rows = RowData(None, units, sample_weight, extras)
        job = self._job(X, y, rows, targets.as_targets, self.average)
        if not self._is_given_fitted():
            # A missing pos_label, too, is refused before the training.
            self._positive(np.unique(job.y), job.y, job.losses, job.family)

        held_out = self._held_out(job)
        (fitted,) = held_out.fitted
        model, X, y = fitted.model, fitted.features(held_out.X), held_out.y
        reader = ScoreReader.of(model, X, self.response_method, is_multilabel=y.ndim == 2)
        classes = targets.fitted_classes(model, y)
        with with_row_numbers(held_out.rows):
            targets.check_labels_known(y, classes)
        positive = self._positive(classes, job.y, job.losses, job.family)
        outputs, names = reader.read(model, X), classes
        if positive is not None:
            # A binary certificate names the negative class first.
            outputs, names = outputs[:, positive], classes[[1 - positive, positive]]
        notes = self._notes(model, reader, len(y))
        groups = "class" if self.per_class else None
        certificate = self._calibrated(job, held_out, outputs, notes, classes=names, groups=groups)

        self._keep(job, held_out, certificate)
        self.classes_, self._score_reader, self._positive_column = classes, reader, positive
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

    def _notes(self, model: Any, reader: ScoreReader, count: int) -> list[str]:
        notes = [f"The outputs are the estimator's {reader.method} on {count:,} rows."]
        if not hasattr(model, "predict_proba"):
            notes += ["If probabilities are needed, wrap the estimator in CalibratedClassifierCV."]
        if self.per_class:
            notes += ["per_class=True stands for groups='class'."]
        return notes

    def _features(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._fitted[0].features(X)

    def outputs(self, X: Any) -> Array:
        """The scores as `certificate_` takes them, for its own methods or for an `rb.Monitor`."""
        X = self._features(X)
        scores = self._score_reader.read(self.estimator_, X)
        return scores if self._positive_column is None else scores[:, self._positive_column]

    def predict_set(self, X: Any, *, extras: Any = None) -> Mask:
        """The certified sets: a row for each example and a column for each of `classes_`."""
        sets: Mask = self._sets(X, self.outputs(X), extras)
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
        y = targets.as_targets(self._y_as_in_fit(X, y, RowData(None, units, sample_weight, extras)))
        targets.check_labels_known(y, self.classes_)
        return self.certificate_.evaluate(
            self.outputs(X), y, units=units, sample_weight=sample_weight, extras=extras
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

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        if inner.classifier_tags is not None:
            tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
            tags.classifier_tags.multi_label = inner.classifier_tags.multi_label
        return tags
