"""Which task some outputs and labels pose, and putting more of them into the same form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from riskbound import arrays
from riskbound.arrays import Array, Mask
from riskbound.contracts import CLASS_TASKS, MASK_TASKS, REAL_TASKS
from riskbound.data import labels as convert
from riskbound.data.labels import Name
from riskbound.errors import InputError

Shape: TypeAlias = tuple[int, ...]

_FORMS = {
    "binary": "scores (n,) with 0/1 labels (n,)",
    "multiclass": "scores (n, K) with class labels (n,)",
    "multilabel": "scores (n, K) with a mask (n, K)",
    "segmentation": "scores (n, H, W, ...) with a mask of that shape",
    "label-map": "scores (n, H, W, K) with class labels (n, H, W)",
    "regression": "outputs (n,), (n, 2) or (n, 3) with values (n,)",
    "image-regression": "outputs (n, H, W, 1 to 3) with values (n, H, W)",
    "distogram": "scores (n, L, L, bins) with distances (n, L, L)",
}


class Reading(NamedTuple):
    """What the user has said about the arrays."""

    classes: Any = None
    ignore: Any = None
    class_axis: int | None = None


@dataclass(frozen=True)
class Layout:
    """The form in which plugins see the data: examples first, and any class axis last."""

    task: str
    ndim: int
    width: int | None = None
    """The length of the last axis, where all examples must agree on it."""
    classes: tuple[Name, ...] | None = None
    ignore: Name | None = None
    class_axis: int | None = None
    """Where users' arrays have the class axis, if not last."""

    @classmethod
    def infer(
        cls, outputs: Shape, labels: Shape, tasks: Sequence[str], reading: Reading, *, ragged: bool
    ) -> "Layout":
        """The first of `tasks` that arrays of these shapes can pose."""
        classes, ignore, class_axis = reading
        arranged = outputs
        if class_axis is not None:
            if class_axis not in (*range(1, len(outputs)), *range(1 - len(outputs), 0)):
                raise InputError(f"class_axis={class_axis!r} is not a class axis of {outputs}")
            class_axis = int(class_axis) % len(outputs)
            arranged = _axis_last(outputs, class_axis)
            labels = arranged if labels == outputs else labels
        fitting = (fit for fit in _readings(arranged, labels, ragged) if fit[0] in tasks)
        task, shape = next(fitting, (None, ()))
        if task is None:
            forms = "; or ".join(_FORMS[task] for task in tasks)
            first = len(outputs) > 3 and class_axis is None and _without(outputs, 1) == labels
            raise InputError(
                f"outputs of shape {outputs} and labels of shape {labels} do not fit this loss and "
                f"family, which take {forms}" + first * ". For channels first, pass class_axis=1"
            )
        if task == "multilabel" and "binary" in tasks and shape[1] == 2 and labels != shape:
            raise InputError(
                "two score columns with one label each could mean two things for this loss. For "
                "the positive class alone, pass its column: scores[:, 1]. For sets of both "
                "classes, pass the labels as a mask of shape (n, 2)"
            )
        width = None if task == "segmentation" or len(shape) == 1 else shape[-1]
        if classes is not None:
            classes = convert.as_names(classes)
            expected = 2 if task == "binary" else width
            if len(classes) != expected or task in REAL_TASKS:
                has = "no class axis" if expected is None or task in REAL_TASKS else expected
                raise InputError(f"classes has {len(classes)} names, but the outputs have {has}")
        if len(shape) < len(outputs):  # The lone channel is gone, wherever it was.
            class_axis = None
        if ignore is not None:
            ignore = convert.as_name(ignore, "ignore")
            if task in MASK_TASKS and ignore in (0, 1):
                raise InputError(f"ignore={ignore!r} is one of a mask's own two values")
        return cls(task, len(shape), width, classes, ignore, class_axis)

    def no_examples(self) -> Array:
        """An empty batch of outputs, as a user would give it."""
        shape = [0] + [1] * (self.ndim - 1)
        if self.width:
            shape[self.class_axis or -1] = self.width
        return np.empty(shape, np.float32)

    def outputs(self, outputs: Array) -> Array:
        """The outputs in this layout, as the core reads them."""
        given = outputs.shape
        if self.class_axis is not None and outputs.ndim > self.class_axis:
            outputs = np.moveaxis(outputs, self.class_axis, -1)
        if outputs.ndim == self.ndim + 1 and self.width is None:
            outputs = outputs.reshape(_squeezed(outputs.shape))
        if outputs.ndim != self.ndim or self.width not in (None, outputs.shape[-1]):
            expected = f"{self.ndim - 1} axes" + (f" and {self.width} columns" * bool(self.width))
            raise InputError(
                f"the outputs' examples have the shape {given[1:]}, but those that set the task "
                f"({self.task}) had {expected}"
            )
        return arrays.to_native(outputs, "outputs")

    def restore(self, sets: Array, given: Shape) -> Array:
        """Sets in the layout of the outputs that the user gave."""
        if sets.dtype != np.bool_ and self.ndim == 1:
            return sets
        if self.class_axis is not None and sets.ndim == len(given):
            sets = np.moveaxis(sets, -1, self.class_axis)
        return sets.reshape(given) if sets.ndim < len(given) else sets

    def full_labels(self, labels: Array, outputs: Shape) -> Array | None:
        """The labels in the outputs' shape, if they have an entry for each output."""
        if self.class_axis is not None and labels.ndim == len(outputs):
            labels = np.moveaxis(labels, self.class_axis, -1)
        return _shaped(labels, outputs)

    def labels(self, labels: Array, outputs: Shape, true_value: int) -> tuple[Array, Mask | None]:
        """The labels as the task's plugins take them, and the elements or examples to ignore."""
        single = _shaped(labels, outputs[:-1] if self.width else outputs)
        if self.task in REAL_TASKS and single is not None:
            reals = convert.as_reals(single, self.ignore, may_be_unknown=single.ndim > 1)
            return reals, np.isnan(reals) if single.ndim == 1 and self.ignore is not None else None
        named = self.task == "binary" and self.classes is not None
        if single is not None and (self.task in (*CLASS_TASKS, "multilabel") or named):
            indices = convert.as_indices(single, self.width or 2, self.classes, self.ignore)
            ignored = indices < 0 if single.ndim == 1 and self.ignore is not None else None
            if self.task == "multilabel":
                return indices[:, None] == np.arange(outputs[-1]), ignored
            return indices == 1 if named else indices, ignored
        full = self.full_labels(labels, outputs)
        if full is None or self.task in REAL_TASKS:
            raise InputError(
                f"labels of shape {labels.shape[1:]} do not fit outputs of shape {outputs[1:]}",
                0 if len(labels) == 1 else None,
            )
        mask, ignored = convert.as_mask(full, true_value, self.ignore)
        return (mask, ignored) if self.task in MASK_TASKS else (convert.from_one_hot(mask), None)


def _readings(outputs: Shape, labels: Shape, ragged: bool) -> list[tuple[str, Shape]]:
    """Each task that these shapes could pose, the likeliest first, with its outputs' shape."""
    alike = outputs == labels
    if alike and len(outputs) == 2 and (ragged or outputs[1] > 1):
        if ragged:
            return [("segmentation", outputs)]
        return [(task, outputs) for task in ("multilabel", "multiclass", "segmentation")]
    # An axis of length 1 is a lone channel, unless it is just a small example among others.
    plain = outputs if alike and ragged else _squeezed(outputs)
    if alike or plain in (labels, _squeezed(labels)) or outputs == _squeezed(labels):
        plain = outputs if not alike and outputs == _squeezed(labels) else plain
        if len(plain) == 1:
            column = [("multilabel", outputs)] * (alike and len(outputs) == 2)
            return [("binary", plain), ("regression", plain), *column]
        points = [("image-regression", outputs)] * (outputs == (*labels, 1))
        return [("segmentation", plain), *[("label-map", outputs)] * alike, *points]
    if outputs[:-1] not in (labels, _squeezed(labels)):
        return []
    if len(outputs) == 2:
        return [(task, outputs) for task in ("multiclass", "regression", "multilabel")]
    return [(task, outputs) for task in ("label-map", "distogram", "image-regression")]


def _squeezed(shape: Shape) -> Shape:
    """Without a channel axis of length 1, if there is one."""
    if len(shape) > 1 and shape[1] == 1:
        return _without(shape, 1)
    return shape[:-1] if len(shape) > 1 and shape[-1] == 1 else shape


def _shaped(labels: Array, shape: Shape) -> Array | None:
    if labels.shape == shape:
        return labels
    return labels.reshape(shape) if _squeezed(labels.shape) == shape else None


def _without(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis + 1 :]


def _axis_last(shape: Shape, axis: int) -> Shape:
    return (*_without(shape, axis), shape[axis])
