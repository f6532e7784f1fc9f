"""What `y` holds: its form, its classes, and which class is the positive one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_array, column_or_1d

from riskbound.contracts import Family, Loss
from riskbound.errors import InputError
from riskbound.losses import Fdr, Miscoverage
from riskbound.plugins import shared_tasks, tasks_named
from riskbound.scoring.averaging import Measure
from riskbound.support.arrays import Array
from riskbound.tasks.classes import Multiclass
from riskbound.tasks.masks import Binary

_EVIDENT_PAIRS = ({0, 1}, {-1, 1})
"""The classes of which scikit-learn takes 1 as positive unasked. False and True equal 0 and 1."""

_LARGEST_UNNAMED_SHARE = 0.6
"""A class with more of the rows is plainly the common one, which is seldom the one that is sought.

This leaves room for the chance variation of two classes that are equally common.
"""


def as_targets(y: Any) -> Array:
    """One class for each row, or a dense multi-label indicator."""
    y = check_array(y, accept_sparse="csr", ensure_2d=False, dtype=None, input_name="y")
    if hasattr(y, "toarray"):
        y = y.toarray()
    check_classification_targets(y)
    if y.ndim == 1 or y.shape[1] == 1:
        return np.asarray(column_or_1d(y, warn=True))
    if not (is_multilabel(y) and np.isin(y, (0, 1)).all()):
        raise InputError("a y with several columns must be a multi-label indicator of 0 and 1")
    return np.asarray(y)


def fitted_classes(model: Any, y: Array) -> Array:
    """The class of each of the model's score columns. Multi-label classes are numbered."""
    if y.ndim == 2:
        return np.arange(y.shape[1])
    if np.ndim(model.classes_[0]) > 0:
        raise InputError("the estimator is multi-label, so y needs a 0/1 column for each label")
    classes = np.asarray(model.classes_)
    if len(classes) < 2:
        raise InputError(f"the estimator was fitted on one class only, {classes.tolist()[0]!r}")
    return classes


def check_labels_known(y: Array, classes: Array) -> None:
    """Refuse a label that has no score column."""
    if y.ndim == 2:
        return
    unseen = ~np.isin(y, classes)
    if unseen.any():
        raise InputError(
            f"y holds {y[unseen].tolist()[0]!r}, a class that the estimator was not fitted on, so "
            "no set could hold it. Train on more examples of it, or merge the rare classes into "
            "one. Dropping these rows would hide misses",
            int(unseen.argmax()),
        )


def are_about_a_decision(losses: Sequence[Loss], family: Family) -> bool:
    """Whether, on two classes, the losses are about saying yes or no, and not about sets."""
    tasks = {task.name for task in shared_tasks(losses, family)}
    if all(map(_is_about_a_decision, losses)):
        if Binary.name not in tasks:
            raise InputError(
                "on two classes this loss is about a yes-or-no decision, which this family cannot "
                "make. Leave family out, or use loss='miscoverage' for sets of classes"
            )
        return True
    if Binary.name in tasks and Multiclass.name not in tasks:
        raise InputError(
            "on two classes miscoverage is about sets of classes, but another of these losses is "
            "about a yes-or-no decision. For the misses of that decision, use 'fnr' in its place"
        )
    return False


def _is_about_a_decision(loss: Loss) -> bool:
    # Miscoverage accepts one score too, but would then count only the positive class's misses.
    return Binary.name in tasks_named(loss.tasks) and type(Measure.of(loss).loss) is not Miscoverage


def positive_column(classes: Array, pos_label: Any, losses: Sequence[Loss], y: Array) -> int:
    """Which of two classes a decision says yes to."""
    names = classes.tolist()
    choices = f"pos_label={names[0]!r} or pos_label={names[1]!r}"
    if pos_label is not None:
        if pos_label not in names:
            raise InputError(f"pos_label={pos_label!r} is not one of the classes. Pass {choices}")
        return int(names.index(pos_label))
    if set(names) in _EVIDENT_PAIRS:
        return int(names.index(1))
    # Version 0.1.0's guide shows a lone fdr on "ham" and "spam" with no pos_label, so that call
    # must keep working.
    is_lone_fdr = [type(loss) for loss in losses] == [Fdr]
    if is_lone_fdr and np.mean(y == classes[1]) <= _LARGEST_UNNAMED_SHARE:
        return 1
    raise InputError(
        f"this loss is about the positive class, which could be either. Pass {choices}"
    )
