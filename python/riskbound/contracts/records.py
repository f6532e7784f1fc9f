"""What a task is whose examples are dictionaries, and not arrays."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from riskbound.contracts.schema import Schema
from riskbound.contracts.task import Labels, MaskValues, Match, Shapes, Task
from riskbound.errors import InputError
from riskbound.support.arrays import Array, Indices, Shape
from riskbound.support.names import Coded


class Items(NamedTuple):
    """Examples as lists of scored items, end to end."""

    scores: Array
    """An item that only the labels have, such as a true object, scores −∞ and enters no set."""
    labels: Array
    """What a loss is told about each item. The type may have fields."""
    offsets: Indices
    """Example i has the items from `offsets[i]` to `offsets[i + 1]`."""
    classes: Coded | None = None
    """Each item's class, for a task that `splits_by_class`."""
    ids: Sequence[str | None] = ()
    """Each example's id, if it has one."""


class RecordTask(Task):
    """A task whose outputs and labels are a dictionary for each example. Define `read_records`.

    Plugins get the examples that have the same number of items as arrays (n, K). A family must be
    `elementwise`, so that the items which only the labels have cannot change the others' sets.
    """

    axes = (2,)
    has_columns = False
    may_hold_masks = False
    test_widths = (None,)

    def read_records(
        self, outputs: Sequence[Any], labels: Sequence[Any] | None, schema: Schema
    ) -> Items:
        """Check the examples and list their items. In `predict` there are no labels."""
        raise NotImplementedError

    def present_sets(self, sets: Array, items: Items, outputs: Sequence[Any]) -> list[Any]:
        """What `predict` returns for each example, given the sets of all the items end to end."""
        return [sets[start:stop] for start, stop in pairwise(items.offsets.tolist())]

    def match(self, shapes: Shapes) -> Match | None:
        return None  # No arrays pose it.

    def check_schema(self, schema: Schema) -> None:
        options = {
            "ignore": schema.ignore,
            "class_axis": schema.class_axis,
            "background": schema.background,
        }
        for name, value in options.items():
            if value is not None:
                raise InputError(f"{name}= has no meaning for {self.name}; leave it out")

    def class_count(self, schema: Schema) -> int | None:
        return None if schema.classes is None else len(schema.classes)

    def read_labels(
        self, labels: Array, shape: Shape, schema: Schema, mask_values: MaskValues
    ) -> Labels:
        return Labels(labels)
