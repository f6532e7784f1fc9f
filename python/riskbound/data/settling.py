"""Settling the schema: which task some outputs and labels pose, given what the user has said."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from riskbound.contracts import Match, Schema, Shapes, Task
from riskbound.data.columns import Column, ListedColumn
from riskbound.errors import InputError
from riskbound.support.arrays import Shape
from riskbound.support.names import Name, as_name, as_names


class SchemaOptions(NamedTuple):
    """What the user has said about the arrays."""

    classes: tuple[Name, ...] | None = None
    ignore: Name | None = None
    class_axis: int | None = None

    @classmethod
    def of(cls, classes: Any, ignore: Any, class_axis: int | None) -> "SchemaOptions":
        """From the arguments of these names, checked."""
        return cls(
            None if classes is None else as_names(classes),
            None if ignore is None else as_name(ignore, "ignore"),
            class_axis,
        )


def settle_schema(
    outputs: Column, labels: Column, tasks: Sequence[Task], options: SchemaOptions
) -> Schema:
    """The schema of the first of `tasks` that the data pose, with natural readings first."""
    class_axis = _checked_axis(options.class_axis, outputs.shape)
    arranged = outputs.shape if class_axis is None else _with_axis_last(outputs.shape, class_axis)
    shapes = Shapes(
        outputs=arranged,
        labels=arranged if labels.shape == outputs.shape else labels.shape,
        is_listed=isinstance(outputs, ListedColumn),
        has_named_columns=options.classes is not None or class_axis is not None,
    )
    chosen = _best_match(shapes, tasks)
    if chosen is None:
        raise _no_task_fits(outputs.shape, labels.shape, tasks, class_axis)
    task, shape = chosen[0], chosen[1].shape
    task.check_rivals(shapes, [rival.name for rival in tasks])
    has_lost_lone_channel = len(shape) < len(outputs.shape)
    schema = Schema(
        task,
        ndim=len(shape),
        width=shape[-1] if task.has_columns and len(shape) > 1 else None,
        classes=options.classes,
        ignore=options.ignore,
        class_axis=None if has_lost_lone_channel else class_axis,
    )
    task.check_schema(schema)
    return schema


def _best_match(shapes: Shapes, tasks: Sequence[Task]) -> tuple[Task, Match] | None:
    fallback = None
    for task in tasks:
        match = task.match(shapes)
        if match is not None and match.is_natural:
            return task, match
        if match is not None and fallback is None:
            fallback = task, match
    return fallback


def _checked_axis(class_axis: int | None, shape: Shape) -> int | None:
    """The axis as a positive number. Axis 0 is the example, however it is written."""
    if class_axis is None:
        return None
    if class_axis not in (*range(1, len(shape)), *range(1 - len(shape), 0)):
        raise InputError(f"class_axis={class_axis!r} is not a class axis of {shape}")
    return int(class_axis) % len(shape)


def _with_axis_last(shape: Shape, axis: int) -> Shape:
    return (*shape[:axis], *shape[axis + 1 :], shape[axis])


def _no_task_fits(
    outputs: Shape, labels: Shape, tasks: Sequence[Task], class_axis: int | None
) -> InputError:
    forms = "; or ".join(task.form for task in tasks)
    message = (
        f"outputs of shape {outputs} and labels of shape {labels} do not fit this loss and "
        f"family, which take {forms}"
    )
    if len(outputs) > 3 and class_axis is None and _with_axis_last(outputs, 1)[:-1] == labels:
        message += ". For channels first, pass class_axis=1"
    return InputError(message)
