"""How one data set poses its task."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from riskbound.contracts.scale import Scale
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Shape
from riskbound.support.names import Name

if TYPE_CHECKING:
    from riskbound.contracts.task import Task


@dataclass(frozen=True)
class Schema:
    """How a data set poses its task. It is settled once, and kept in the certificate.

    Plugins see the examples on axis 0, any class axis last, and no lone channel.
    """

    task: "Task"
    ndim: int
    """The number of axes of the outputs, as plugins see them."""
    width: int | None = None
    """The length of the last axis, where all examples must agree on it."""
    classes: tuple[Name, ...] | None = None
    ignore: Name | None = None
    class_axis: int | None = None
    """Where the user's arrays have the class axis, if not last."""
    columns: tuple[str, ...] | None = None
    """The headers of the outputs, if they came from a data frame or a table in a file."""
    label_columns: tuple[str, ...] | None = None
    """Those of the labels, if they have several columns, in the order that plugins see."""
    background: Name | None = None
    """The class whose labels no loss counts."""
    scale: Scale | None = field(default=None, compare=False)
    """Known once the calibration is over. A certificate of format 1 has none."""
    is_from_format_1: bool = False
    """Its guarantee was found with −∞ as a score like any other, so its sets treat it as one."""

    @property
    def withholds_minus_infinity(self) -> bool:
        """Whether an output of −∞ marks an item that enters no set."""
        return not (self.task.makes_intervals or self.is_from_format_1)

    @property
    def is_ragged(self) -> bool:
        """Whether an example is one row of any length, with a label for each of its items."""
        return self.ndim == 2 and self.width is None and self.task.labels_are_elements

    @property
    def has_binary_classes(self) -> bool:
        """Whether `classes` are the labels' words for false and true, and name no columns."""
        return self.classes is not None and self.width is None and self.task.may_hold_masks

    def arrange(self, outputs: Array) -> Array:
        """Outputs as the user gave them, in the form that plugins see and the core reads."""
        return arrays.to_native(self.arranged_view(outputs), "outputs")

    def arranged_view(self, outputs: Array) -> Array:
        """The outputs with the axes that plugins see. Nothing is read or copied."""
        given = outputs.shape
        if self.class_axis is not None and outputs.ndim > self.class_axis:
            outputs = np.moveaxis(outputs, self.class_axis, -1)
        if outputs.ndim == self.ndim + 1 and self.width is None:
            outputs = outputs.reshape(without_lone_channel(outputs.shape))
        if outputs.ndim != self.ndim or self.width not in (None, outputs.shape[-1]):
            columns = f" and {self.width} columns" if self.width else ""
            hint = self._hint_for(outputs.shape)
            raise InputError(
                f"the outputs' examples have the shape {given[1:]}, but those that set the task "
                f"({self.task.name}) had {self.ndim - 1} axes{columns}{hint}"
            )
        return outputs

    def _hint_for(self, shape: Shape) -> str:
        """The likely fix for outputs of this shape, which do not fit."""
        if len(shape) < self.ndim:
            return "; for one example, pass a list of one"
        if self.ndim != 2 or not self.task.sets_are_classes:
            return ""
        if len(shape) == 3 and shape[-1] == self.width:
            return (
                f". For sequences of tokens, pass their rows: logits.reshape(-1, {self.width}), or "
                "logits[attention_mask == 1], and likewise any labels"
            )
        has_names = self.classes is not None or self.columns is not None
        if len(shape) == 2 and self.task.labels_are_elements and not has_names:
            return (
                ". If each row is a sequence or a list of any length, pass every batch as "
                "list(scores) and list(labels), from the first batch of the calibration on"
            )
        return ""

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
