"""What a task is, and the schema that says how one data set poses it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from riskbound import kernels
from riskbound.contracts.plugin import Named
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Mask, Shape
from riskbound.support.names import Name

MOST_AXES = 32
"""Older NumPy versions allow no more axes, and no real data come near it."""


class Shapes(NamedTuple):
    """What a task is told about the data, to say whether they pose it."""

    outputs: Shape
    """With the examples on axis 0, and any class axis last."""
    labels: Shape
    is_listed: bool = False
    """The examples came one by one in a list, so the shapes are those of the first only."""
    has_named_columns: bool = False
    """The user has said that the columns are classes, the same in every example."""


class Match(NamedTuple):
    """How some data pose a task."""

    shape: Shape
    """The outputs' shape as plugins will see it."""
    is_natural: bool = True
    """False if the task is only a way to read these data where the plugins take no other."""


class Labels(NamedTuple):
    """Labels as the task's plugins take them, and what the user said to leave out."""

    values: Array
    ignored_elements: Mask | None = None
    """In a mask, the elements that count neither way."""
    ignored_examples: Mask | None = None


class Task(Named):
    """A kind of prediction problem: its shapes, labels, sets, wording and test data.

    Subclass `MaskTask`, `ClassTask` or `IntervalTask` from `rb.tasks`, which know their labels,
    and define `form`, `axes`, `match` and `example_shapes`.
    """

    kind = "task"

    # Shapes

    form: ClassVar[str]
    """The shapes that it takes, for error messages: "scores (n, K) with a mask (n, K)"."""
    axes: ClassVar[Sequence[int]]
    """The numbers of axes that its outputs may have, counting that of the examples."""
    has_columns: ClassVar[bool] = True
    """The last axis has the same length in every example, as classes do."""
    sets_are_classes: ClassVar[bool] = False
    """An example's set is one row of columns, which `predict_names` can list."""
    splits_by_class: ClassVar[bool] = False
    """Each example has one true column, so `groups="class"` can give each column its own λ̂."""
    table_labels: ClassVar[Literal["one-class", "classes", "number"] | None] = None
    """What a cell in a file's label column holds, or None if the task does not fit a table."""

    def match(self, shapes: Shapes) -> Match | None:
        """How data of these shapes pose this task, or None if they do not."""
        raise NotImplementedError

    def check_rivals(self, shapes: Shapes, rivals: Sequence[str]) -> None:
        """Raise `rb.InputError` if the user may well have meant one of the plugins' other tasks."""

    def check_schema(self, schema: "Schema") -> None:
        """Raise `rb.InputError` if the classes or the label to ignore make no sense here."""
        if schema.classes is not None and len(schema.classes) != self.class_count(schema):
            count = self.class_count(schema) or "no class axis"
            raise InputError(
                f"classes has {len(schema.classes)} names, but the outputs have {count}"
            )

    def class_count(self, schema: "Schema") -> int | None:
        """How many names `classes=` takes, or None if there are no classes to name."""
        return schema.width

    # Labels

    def read_labels(self, labels: Array, shape: Shape, schema: "Schema", true_value: int) -> Labels:
        """Check and convert labels as the user gave them, for outputs of this shape.

        `true_value` is 1 or 255: what a mask holds for true, throughout this data set.
        """
        raise NotImplementedError

    def mask_in_place(self, labels: Array, shape: Shape, schema: "Schema") -> Array | None:
        """The labels as they were given, if they are a mask of bytes that the scan can read."""
        return None

    may_hold_masks: ClassVar[bool] = True
    """Its labels may come as masks, so the data set's `true_value` must be found."""
    labels_are_elements: ClassVar[bool] = False
    """There is a label for each element of the set, so the labels' levels are the levels."""
    can_pick_label_levels: ClassVar[bool] = False
    """`pick_label_levels` is defined. If not, the scan needs the family's `label_levels`."""

    def pick_label_levels(self, levels: Array, labels: Array) -> Array:
        """From every element's level, the one at which each label enters the set."""
        raise NotImplementedError

    def unknown_labels(self, labels: Array) -> Mask | None:
        """The labels that say nothing, or None if there is none. No loss counts them."""
        return None

    # Sets

    makes_intervals: ClassVar[bool] = False
    """Its sets are intervals on a last axis of 2, not masks of the outputs' shape."""
    sets_hold_labels: ClassVar[bool] = True
    """A label is itself in a set or not. A distance, say, is only near some bin of its set."""

    def fault_in_sets(self, sets: Array, shape: Shape) -> str | None:
        """What sets for outputs of this shape must be, if these are something else."""
        if sets.shape == shape and sets.dtype == np.bool_:
            return None
        return f"a boolean array of shape {shape}"

    def extents(self, sets: Array) -> Array:
        """The sets as numbers that are, one by one, at least as large in a larger set."""
        return sets

    def extreme_sets(self, like: Array, *, full: bool) -> Array:
        """Full or empty sets, in the form of those given."""
        return np.full_like(like, full)

    def size(self, sets: Array) -> Array:
        """Each set's size, unless the family measures it."""
        return kernels.set_sizes(sets)

    # Wording

    def describe(self, schema: "Schema") -> str:
        """How the data were read, for the printed certificate."""
        return self.name if schema.width is None else f"{self.name}, {schema.width:,} columns"

    # Test data

    test_widths: ClassVar[tuple[int | None, ...]] = (2, 3, 4, 5, 8)
    """The lengths of the last axis that the checks try. None stands for no such axis."""
    sums_to_one: ClassVar[bool] = False
    """Probabilities along the last axis sum to 1."""

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        """The shapes of one example's outputs and labels. An image is `height` by `breadth`."""
        raise NotImplementedError

    def test_labels(self, width: int | None, numbers: Sequence[float]) -> Sequence[Any]:
        """The values that labels are drawn from, the plainest first. Outputs hold `numbers`."""
        raise NotImplementedError

    def plain_family(self, width: int | None) -> str:
        """The name of the family that makes the sets on which a loss is checked."""
        return "threshold"

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"<{self}>"


@dataclass(frozen=True)
class Schema:
    """How a data set poses its task. It is settled once, and kept in the certificate.

    Plugins see the examples on axis 0, any class axis last, and no lone channel.
    """

    task: Task
    ndim: int
    """The number of axes of the outputs, as plugins see them."""
    width: int | None = None
    """The length of the last axis, where all examples must agree on it."""
    classes: tuple[Name, ...] | None = None
    ignore: Name | None = None
    class_axis: int | None = None
    """Where the user's arrays have the class axis, if not last."""
    columns: tuple[str, ...] | None = None
    """The headers of the outputs, if they came from a table in a file."""

    @property
    def is_ragged(self) -> bool:
        """Whether an example is one row of any length, with a label for each of its items."""
        return self.ndim == 2 and self.width is None and self.task.labels_are_elements

    def arrange(self, outputs: Array) -> Array:
        """Outputs as the user gave them, in the form that plugins see and the core reads."""
        given = outputs.shape
        if self.class_axis is not None and outputs.ndim > self.class_axis:
            outputs = np.moveaxis(outputs, self.class_axis, -1)
        if outputs.ndim == self.ndim + 1 and self.width is None:
            outputs = outputs.reshape(without_lone_channel(outputs.shape))
        if outputs.ndim != self.ndim or self.width not in (None, outputs.shape[-1]):
            columns = f" and {self.width} columns" if self.width else ""
            raise InputError(
                f"the outputs' examples have the shape {given[1:]}, but those that set the task "
                f"({self.task.name}) had {self.ndim - 1} axes{columns}"
            )
        return arrays.to_native(outputs, "outputs")

    def restore(self, sets: Array, given: Shape) -> Array:
        """Sets in the form of the outputs that the user gave, which had this shape."""
        if self.task.makes_intervals and self.width is None:
            return sets
        if self.class_axis is not None and sets.ndim == len(given):
            sets = np.moveaxis(sets, -1, self.class_axis)
        return sets.reshape(given) if sets.ndim < len(given) else sets

    def no_examples(self) -> Array:
        """An empty batch of outputs, as a user would give it."""
        shape = [0, *(1 for _ in range(self.ndim - 1))]
        if self.width:
            shape[self.class_axis or -1] = self.width
        return np.empty(shape, np.float32)

    def label_for_each_output(self, labels: Array, shape: Shape) -> Array | None:
        """The labels in the outputs' shape, or None if they are not of that kind."""
        if self.class_axis is not None and labels.ndim == len(shape):
            labels = np.moveaxis(labels, self.class_axis, -1)
        return _reshaped(labels, shape)

    def label_for_each_prediction(self, labels: Array, shape: Shape) -> Array | None:
        """The labels in the outputs' shape less its columns, or None if not of that kind."""
        return _reshaped(labels, shape[:-1] if self.width else shape)


def without_lone_channel(shape: Shape) -> Shape:
    """The shape without a channel axis of length 1, first or last, if it has one."""
    if len(shape) > 1 and shape[1] == 1:
        return (shape[0], *shape[2:])
    if len(shape) > 1 and shape[-1] == 1:
        return shape[:-1]
    return shape


def _reshaped(labels: Array, shape: Shape) -> Array | None:
    if labels.shape == shape:
        return labels
    return labels.reshape(shape) if without_lone_channel(labels.shape) == shape else None
