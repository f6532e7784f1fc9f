"""Settling the schema: which task some outputs and labels pose, given what the user has said."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from riskbound.contracts import Match, Schema, Shapes, Task
from riskbound.contracts.schema import without_lone_channel
from riskbound.data.background import UNSTATED, Unstated, one_hot_axis
from riskbound.data.columns import Column
from riskbound.errors import InputError
from riskbound.support.arrays import Shape
from riskbound.support.names import Name, as_name, as_names


class SchemaOptions(NamedTuple):
    """What the user has said about the arrays."""

    classes: tuple[Name, ...] | None = None
    ignore: Name | None = None
    class_axis: int | None = None
    background: Name | Unstated | None = UNSTATED

    @classmethod
    def of(
        cls, classes: Any, ignore: Any, class_axis: int | None, background: Any
    ) -> "SchemaOptions":
        """From the arguments of these names, checked."""
        is_class = background is not None and background is not UNSTATED
        return cls(
            None if classes is None else as_names(classes),
            None if ignore is None else as_name(ignore, "ignore"),
            class_axis,
            as_name(background, "background") if is_class else background,
        )


def settle_schema(
    outputs: Column, labels: Column, tasks: Sequence[Task], options: SchemaOptions
) -> Schema:
    """The schema of the first of `tasks` that the data pose, with natural readings first."""
    class_axis = _checked_axis(options.class_axis, outputs.shape)
    background = None if isinstance(options.background, Unstated) else options.background
    if background is not None:
        tasks = _taking_background(tasks)
        class_axis = class_axis or _evident_class_axis(outputs, labels, options.ignore)
    arranged = outputs.shape if class_axis is None else _with_axis_last(outputs.shape, class_axis)
    shapes = Shapes(
        outputs=arranged,
        labels=arranged if labels.shape == outputs.shape else labels.shape,
        is_listed=outputs.is_listed,
        has_named_columns=options.classes is not None or class_axis is not None,
    )
    chosen = _best_match(shapes, tasks)
    if chosen is None:
        raise _no_task_fits(outputs, labels, tasks, class_axis)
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
        background=background,
    )
    task.check_schema(schema)
    return schema


def _taking_background(tasks: Sequence[Task]) -> list[Task]:
    taking = [task for task in tasks if task.takes_background]
    if not taking:
        raise InputError(
            "background= names a class, but this loss and family take no classes. Pass only the "
            "objects' channel, of the outputs and of the masks"
        )
    return taking


def _evident_class_axis(outputs: Column, labels: Column, ignore: Name | None) -> int | None:
    """1 if the labels show beyond doubt that the classes come first, and otherwise None."""
    if len(outputs.shape) < 3 or labels.shape == outputs.shape[:-1]:
        return None
    if _are_channels_first(outputs.shape, labels.shape):
        return 1
    return 1 if one_hot_axis(outputs, labels, ignore) == 1 else None


def _are_channels_first(outputs: Shape, labels: Shape) -> bool:
    return len(outputs) > 2 and _with_axis_last(outputs, 1)[:-1] == without_lone_channel(labels)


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
    outputs: Column, labels: Column, tasks: Sequence[Task], class_axis: int | None
) -> InputError:
    forms = "; or ".join(task.form for task in tasks)
    message = (
        f"outputs {_shape_in_words(outputs)} and labels {_shape_in_words(labels)} do not fit "
        f"this loss and family, which take {forms}"
    )
    is_image = len(outputs.shape) > 3
    if is_image and class_axis is None and _are_channels_first(outputs.shape, labels.shape):
        message += (
            ". For channels first, pass class_axis=1; for a miss rate, also name the class that "
            "is not to be found, as in background=0"
        )
    return InputError(message)


def _shape_in_words(column: Column) -> str:
    if column.is_listed:
        return f"in a list of {column.shape[0]}, the first of shape {column.shape[1:]},"
    return f"of shape {column.shape}"
