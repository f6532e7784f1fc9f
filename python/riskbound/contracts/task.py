"""What a task is."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from riskbound import kernels
from riskbound.contracts.plugin import Named
from riskbound.contracts.schema import Schema
from riskbound.errors import InputError
from riskbound.support.arrays import Array, Mask, Shape
from riskbound.support.words import plural, with_article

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
    """In a mask, the elements that count neither way. Other labels say so themselves."""
    ignored_examples: Mask | None = None


class MaskValues(NamedTuple):
    """What a data set's masks hold for false and for true: 0 and 1, 0 and 255, or −1 and 1.

    They are fixed for the whole data set, as a third value may well mean "ignore".
    """

    false: int = 0
    true: int = 1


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
    """Each example or pixel has one true column, so `groups="class"` can give each its own λ̂."""
    takes_background: ClassVar[bool] = False
    """Its labels are classes, of which `background=` may name one."""
    table_labels: ClassVar[Literal["one-class", "classes", "number"] | None] = None
    """What a cell in a file's label column holds, or None if the task does not fit a table."""

    same_outputs_as: ClassVar[str | None] = None
    """Another task whose outputs and sets are just like its own, and whose families it can use."""

    def match(self, shapes: Shapes) -> Match | None:
        """How data of these shapes pose this task, or None if they do not."""
        raise NotImplementedError

    def for_families(self, outputs: Array) -> Array:
        """The outputs as a family takes them, if that differs from how the schema has them."""
        return outputs

    def check_rivals(self, shapes: Shapes, rivals: Sequence[str]) -> None:
        """Raise `rb.InputError` if the user may well have meant one of the plugins' other tasks."""

    def check_schema(self, schema: Schema) -> None:
        """Raise `rb.InputError` if the classes or the label to ignore make no sense here."""
        if schema.classes is not None and len(schema.classes) != self.class_count(schema):
            count = self.class_count(schema) or "no class axis"
            raise InputError(
                f"classes has {len(schema.classes)} names, but the outputs have {count}"
            )

    def class_count(self, schema: Schema) -> int | None:
        """How many names `classes=` takes, or None if there are no classes to name."""
        return schema.width

    # Labels

    def read_labels(
        self, labels: Array, shape: Shape, schema: Schema, mask_values: MaskValues
    ) -> Labels:
        """Check and convert labels as the user gave them, for outputs of this shape."""
        raise NotImplementedError

    def order_label_columns(self, headers: Sequence[str]) -> list[int] | None:
        """The order in which it needs a frame of labels' columns, if their headers show one."""
        return None

    def mask_in_place(self, labels: Array, shape: Shape, schema: Schema) -> Array | None:
        """The labels as they were given, if they are a mask of bytes that the scan can read."""
        return None

    may_hold_masks: ClassVar[bool] = True
    """Its labels may come as masks, so the data set's `MaskValues` must be found."""
    labels_are_elements: ClassVar[bool] = False
    """There is a label for each element of the set, so the labels' levels are the levels."""
    has_joint_label: ClassVar[bool] = False
    """An example's values make one label, which a set misses if it misses any of them."""

    can_pick_label_levels: ClassVar[bool] = False
    """`pick_label_levels` is defined. If not, the scan needs the family's `label_levels`."""

    def pick_label_levels(self, levels: Array, labels: Array) -> Array:
        """From every element's level, the one at which each label enters the set."""
        raise NotImplementedError

    def unknown_labels(self, labels: Array) -> Mask | None:
        """The labels that say nothing, or None if there is none. No loss counts them."""
        return None

    def known_labels(self, labels: Array) -> Mask:
        """The labels that a set can miss."""
        return kernels.known(labels)

    # Sets

    makes_intervals: ClassVar[bool] = False
    """Its sets are intervals on a last axis of 2, not masks of the outputs' shape."""
    sets_hold_labels: ClassVar[bool] = True
    """A label is itself in a set or not. A distance, say, is only near some bin of its set."""

    @property
    def makes_masks(self) -> bool:
        """Whether its sets are boolean masks of the outputs' shape."""
        return not self.makes_intervals

    def covered(self, labels: Array, sets: Array) -> Mask:
        """Whether each label is in its set, where `sets_hold_labels`."""
        return kernels.covered(labels, sets)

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

    def size_without(self, ignored: Mask, sets: Array, size: Callable[[Array], Array]) -> Array:
        """Each set's `size` without the places of the labels that the user said to ignore."""
        later_axes = tuple(range(ignored.ndim, sets.ndim))
        return size(sets & ~np.expand_dims(ignored, later_axes))

    # Wording

    example_noun: ClassVar[str] = "example"
    """What one example is called in a printed certificate."""
    element_noun: ClassVar[str] = "element"
    """What one of a set's elements is called."""

    flag_verb: ClassVar[str] = "flagged"
    """If an example's set is only a yes or a no, what becomes of those that get a yes."""

    @property
    def an_example(self) -> str:
        """Such as "an image"."""
        return with_article(self.example_noun)

    @property
    def elements(self) -> str:
        """Such as "pixels"."""
        return plural(self.element_noun)

    def describe(self, schema: Schema) -> str:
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

    def test_examples(self, outputs: Array, labels: Array) -> tuple[Array, Array]:
        """Outputs and labels that were drawn apart, made into examples as plugins see them."""
        return outputs, labels

    plain_family_parameters: ClassVar[dict[str, Any]] = {}
    """Any parameters that `plain_family` needs."""

    def plain_family(self, width: int | None) -> str:
        """The name of the family that makes the sets on which a loss is checked."""
        return "threshold"

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"<{self}>"
