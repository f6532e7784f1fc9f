"""What the classifier and the regressor share: the steps of `fit`, and the fitted models."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from riskbound.api.calibrate import calibrate
from riskbound.bounds import Anytime, Bound
from riskbound.certificate import Certificate
from riskbound.certificate.provenance import Provenance
from riskbound.contracts import Family, Loss, is_elementwise
from riskbound.data.frames import check_same_rows
from riskbound.data.row_data import RowData
from riskbound.data.weights import Weighting
from riskbound.engine.problem import Problem
from riskbound.errors import InputError, NotCertifiable, with_row_numbers
from riskbound.plugins import FamilyLike, LossLike, as_family, as_losses, shared_tasks
from riskbound.sklearn import frames, training
from riskbound.sklearn.rows import CheckedRows
from riskbound.support.arrays import Array, Indices


class Job(NamedTuple):
    """The settings and the data of one `fit`, checked."""

    losses: Sequence[Loss]
    family: Family
    seed: int
    arguments: dict[str, Any]
    """The other settings, as `rb.calibrate` takes them."""
    X: Any
    y: Array
    rows: CheckedRows
    feature_names: frames.ColumnNames
    label_names: frames.ColumnNames


class FittedModel(NamedTuple):
    """A fitted model, and the columns that it was fitted on."""

    model: Any
    feature_names: frames.ColumnNames

    def features(self, X: Any) -> Any:
        """`X` with its columns as the model takes them."""
        # A model that keeps the names checks them, and knows which columns it can do without.
        may_lack = hasattr(self.model, "feature_names_in_")
        return frames.in_order(X, self.feature_names, "X", may_lack=may_lack)


class HeldOut(NamedTuple):
    """The fitted models, and the rows that none of them has seen."""

    fitted: list[FittedModel]
    X: Any
    y: Array
    rows: Indices


@dataclass(eq=False, repr=False)
class Wrapper(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator that trains or takes models, and calibrates them on other rows.

    scikit-learn reads an estimator's parameters from the signature of its `__init__`, which must
    only store them. A dataclass makes just that, with the fields of its base.
    """

    estimator: Any
    _: KW_ONLY
    loss: LossLike | Sequence[LossLike] = "miscoverage"
    max_risk: float | Sequence[float] = 0.1
    delta: float = 0.1
    family: FamilyLike = "threshold"
    bound: str | Bound = "gaffke"
    lambdas: Any = None
    max_weight: float | None = None
    calibration_size: float = 0.25
    prefit: bool = False
    random_state: Any = None
    meta: Mapping[str, Any] | None = None

    def _estimators(self) -> list[Any]:
        return [self.estimator]

    def _is_given_fitted(self) -> bool:
        return self.prefit or all(isinstance(each, FrozenEstimator) for each in self._estimators())

    # The steps of `fit`

    def _job(
        self,
        X: Any,
        y: Any,
        rows: RowData,
        as_targets: Callable[[Any], Array],
        average: str = "examples",
    ) -> Job:
        """Check the settings and the data, so that a fault shows before a long training."""
        losses, family = as_losses(self.loss), as_family(self.family)
        seed = training.as_seed(self.random_state)
        meta = Provenance.now(self.meta).meta
        target: dict[str, Any] = {
            "max_risk": self.max_risk,
            "delta": self.delta,
            "bound": self.bound,
            "lambdas": self.lambdas,
            "seed": seed,
        }
        weighting = Weighting.of(self.max_weight, average)
        problem = Problem.of(
            losses, family, weighting=weighting, has_units=rows.units is not None, **target
        )
        if isinstance(problem.targets[0].bound, Anytime) and not self._is_given_fitted():
            raise InputError(
                "the anytime bound covers repeated looks at one model, but each fit would train "
                "another. Train the estimator once, and wrap it in FrozenEstimator"
            )
        shared_tasks(losses, family)  # It raises if they do not go together.
        if y is None:
            # scikit-learn's estimator checks look for these words.
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None")
        check_same_rows({"X": X, "y": y, **rows.by_name()})
        feature_names, label_names = frames.column_names(X), frames.column_names(y)
        X, y = indexable(X, as_targets(y))
        checked = CheckedRows.of(rows, len(y), [family, *losses], weighting)
        arguments = target | {"max_weight": self.max_weight, "average": average, "meta": meta}
        return Job(losses, family, seed, arguments, X, y, checked, feature_names, label_names)

    def _held_out(self, job: Job) -> HeldOut:
        """Copy the fitted models, or train them all on the same part of the rows."""
        if not self._is_given_fitted():
            models, rows = training.train_on_part(
                self._estimators(), job.X, job.y, job.rows, self.calibration_size, job.seed
            )
            fitted = [FittedModel(model, job.feature_names) for model in models]
            return HeldOut(fitted, _safe_indexing(job.X, rows), job.y[rows], rows)
        fitted = []
        for model in map(training.copy_of_fitted, self._estimators()):
            has_names = hasattr(model, "feature_names_in_")
            names = list(model.feature_names_in_) if has_names else job.feature_names
            fitted.append(FittedModel(model, names))
        return HeldOut(fitted, job.X, job.y, np.arange(len(job.y)))

    def _calibrated(
        self, job: Job, held_out: HeldOut, outputs: Array, notes: Sequence[str], **options: Any
    ) -> Certificate:
        """The certificate. `notes` are added to an error, to explain its terms for this class."""
        try:
            with with_row_numbers(held_out.rows):
                certificate = calibrate(
                    outputs,
                    held_out.y,
                    loss=job.losses,
                    family=job.family,
                    **job.rows.arguments_for(held_out.rows),
                    **job.arguments,
                    **options,
                )
        except (InputError, NotCertifiable) as error:
            if not self._is_given_fitted():
                notes = [*notes, "To hold out more rows, raise calibration_size."]
            error.add_note(" ".join(notes))
            raise
        weighs_rivals = certificate.contents.fitted_on or not is_elementwise(certificate.family)
        if certificate.rule.schema.is_ragged and weighs_rivals:
            raise InputError(
                f"with units, {job.family} would weigh each row against the others of its unit, "
                "which predict does not know. Use family='threshold', or rb.calibrate"
            )
        return certificate

    def _keep(self, job: Job, held_out: HeldOut, certificate: Certificate) -> None:
        models = tuple(each.model for each in held_out.fitted)
        self.certificate_ = certificate
        self.estimator_: Any = models[0] if len(models) == 1 else models
        self.calibration_rows_, self.seed_ = held_out.rows, job.seed
        self._fitted, self._label_names = held_out.fitted, job.label_names

    # After `fit`

    def _sets(self, X: Any, outputs: Array, extras: Any) -> Any:
        check_same_rows({"X": X, **RowData(extras=extras).by_name()})
        return self.certificate_.predict(outputs, extras=extras)

    def _y_as_in_fit(self, X: Any, y: Any, rows: RowData) -> Any:
        """`y` with its columns in the order of `fit`. Rows that do not line up are refused."""
        check_is_fitted(self)
        check_same_rows({"X": X, "y": y, **rows.by_name()})
        return frames.in_order(y, self._label_names, "y")

    @property
    def n_features_in_(self) -> int:
        return int(self._fitted[0].model.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        return np.asarray(self._fitted[0].model.feature_names_in_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = deepcopy(get_tags(self._estimators()[0]).input_tags)
        return tags
