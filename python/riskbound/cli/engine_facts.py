"""All that the commands know about tasks, and about the insides of certificates and plugins."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from riskbound.calibration.blocks import Stepper
from riskbound.certificate import Certificate
from riskbound.contracts import TASKS
from riskbound.data import labels
from riskbound.io.options import Label, LabelKind
from riskbound.plugins import registry

_TABLE_LABELS: dict[str, LabelKind] = {
    "binary": "classes",
    "multiclass": "one-class",
    "multilabel": "classes",
    "regression": "number",
}


def find_plugin(kind: Literal["loss", "family"], name: str) -> Any:
    """A plugin's class, or the object that was registered."""
    return registry().find(kind, name).plugin


def class_names(values: Any) -> Sequence[Label]:
    """The values as distinct names, as `classes=` takes them."""
    return labels.as_names(values)


def shared_table_labels(plugins: Sequence[Any]) -> LabelKind | None:
    """What a table's labels must be to suit all these plugins; None if only its cells can tell.

    The plugins may still be classes, as their parameters may be in the file that is to be read.
    """
    tasks = set(TASKS)
    for plugin in plugins:
        tasks &= {plugin.task} if isinstance(plugin.task, str) else set(plugin.task or TASKS)
    kinds = {_TABLE_LABELS[task] for task in tasks if task in _TABLE_LABELS}
    if kinds == {"one-class", "classes"}:
        return "classes"
    return kinds.pop() if len(kinds) == 1 else None


def table_labels(certificate: Certificate) -> LabelKind | None:
    return _TABLE_LABELS.get(certificate.rule.layout.task)


def task_name(certificate: Certificate) -> str:
    """For messages only."""
    return certificate.rule.layout.task


def fits_a_table(certificate: Certificate) -> bool:
    return certificate.rule.layout.ndim <= 2


def is_binary(certificate: Certificate) -> bool:
    """Whether an example has one score, and its classes are the words for false and true."""
    return certificate.rule.layout.task == "binary"


def sets_are_classes(certificate: Certificate) -> bool:
    """Whether an example's set is a row with an entry for each class."""
    return certificate.rule.layout.task in ("multiclass", "multilabel")


def sets_are_intervals(certificate: Certificate) -> bool:
    return certificate.rule.layout.task == "regression"


def width(certificate: Certificate) -> int:
    """The number of score columns."""
    return certificate.rule.layout.width or 1


def class_axis(certificate: Certificate) -> int:
    """Where the user's scores have their classes, with -1 for the last axis."""
    layout = certificate.rule.layout
    if layout.class_axis is None or layout.class_axis == layout.ndim - 1:
        return -1
    return layout.class_axis


def ignored_label(certificate: Certificate) -> Label | None:
    return certificate.rule.layout.ignore


def grouping(certificate: Certificate) -> str | None:
    """What has a λ of its own: each "group", each "class", or nothing."""
    return certificate.contents.grouping


def score_columns(certificate: Certificate) -> tuple[str, ...] | None:
    """The headers that it was calibrated on, where they are not its classes."""
    return certificate.contents.columns


def with_score_columns(certificate: Certificate, columns: tuple[str, ...]) -> Certificate:
    return Certificate(replace(certificate.contents, columns=columns))


def has_steps(certificate: Certificate) -> bool:
    """Whether one pass over the data gives the risk at every λ."""
    return bool(Stepper.of(certificate.loss, certificate.family, certificate.rule.layout.task))
