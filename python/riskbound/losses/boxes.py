"""The losses of object detection."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound import kernels, parameters
from riskbound.contracts import Loss, Steps, Task
from riskbound.errors import InputError
from riskbound.kernels import Array, Floats, Mask
from riskbound.losses.words import at_most

_IN_LINE = (
    "Check too that both sides have the same images, the same class numbers, and corners "
    "(x1, y1, x2, y2) on one scale"
)


class _ObjectsMissed(Loss):
    """The share of an image's objects that its set misses. Images with none are left out."""

    per_class = True

    def applies(self, labels: Array) -> Mask:
        return kernels.count(labels["is_object"]) > 0


def _share_missed(labels: Array, is_found: Mask) -> Array:
    objects, _, found = kernels.overlap(labels["is_object"], is_found)
    return kernels.share(objects - found, objects)


def _step_for_each_object(labels: Array, levels: Array) -> Steps:
    """The staircase of the share missed, given the level at which each object is found."""
    counts = kernels.count(labels["is_object"])
    sizes = np.repeat(kernels.share(np.ones(len(counts)), counts), counts)
    return Steps(levels[labels["is_object"]], sizes, offsets=np.append(0, counts.cumsum()))


def _checked_iou(iou: Any) -> float:
    limit = parameters.number(iou, "iou", above=0)
    if limit > 1:
        raise InputError(f"iou must be at most 1, got {iou}")
    return limit


@dataclass(frozen=True)
class ObjectFnr(_ObjectsMissed):
    """The share of an image's objects that no kept box matches (1 − recall).

    A match has the object's class and an IoU of at least `iou`, and a box matches one object.
    """

    name = "object-fnr"
    task = "detection"
    is_miss_rate = True
    beyond_reach = (
        "Some objects have no match at any score. Lower the detector's own score floor, and raise "
        f"its limit on the number of boxes, so that it returns more. {_IN_LINE}"
    )

    iou: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "iou", _checked_iou(self.iou))

    def __call__(self, labels: Array, sets: Array) -> Array:
        return _share_missed(labels, self._of_partners(labels, sets, if_none=False))

    def steps(self, labels: Array, levels: Array) -> Steps:
        return _step_for_each_object(labels, self._of_partners(labels, levels, if_none=np.inf))

    def _of_partners(self, labels: Array, values: Array, *, if_none: float) -> Array:
        partners = kernels.match_boxes(labels, self.iou)
        return np.where(partners >= 0, np.take_along_axis(values, partners, axis=1), if_none)

    def promise(self, max_risk: float, task: Task) -> str:
        return f"the kept boxes miss {at_most(max_risk)} of an image's objects, on average"

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(), cls(0.75)]


@dataclass(frozen=True)
class BoxFdr(Loss):
    """The share of an image's kept boxes that match no object (1 − precision); 0 if there are none.

    Matches are those of `ObjectFnr`. A box that lies only in a crowd region counts neither way.
    """

    name = "box-fdr"
    task = "detection"
    direction = "neither"
    per_class = True
    zero_when_empty = True
    wants_large_sets = True

    iou: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "iou", _checked_iou(self.iou))

    def __call__(self, labels: Array, sets: Array) -> Array:
        verdicts = self.false_elements(labels)
        false, counted = kernels.count(sets & (verdicts > 0)), kernels.count(sets & (verdicts >= 0))
        return kernels.share(false, counted)

    def false_elements(self, labels: Array) -> Array:
        partners = kernels.match_boxes(labels, self.iou)
        is_false = partners < 0
        is_in_crowd = ~is_false & np.take_along_axis(labels["is_crowd"], partners, axis=1)
        return np.where(labels["is_box"] & ~is_in_crowd, is_false, np.int8(-1))

    def promise(self, max_risk: float, task: Task) -> str:
        return (
            f"{at_most(max_risk)} of an image's kept boxes match no object, on average, where an "
            "image with no kept box counts as 0"
        )

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(), cls(0.75)]


@dataclass(frozen=True)
class Uncovered(_ObjectsMissed):
    """The share of an image's objects that lie wholly inside no kept box of their class."""

    name = "uncovered"
    task = ("detection", "grown-boxes")
    is_miss_rate = True
    beyond_reach = (
        "Some objects lie inside no box of their class at any λ. Lower the detector's own score "
        "floor, so that it returns more boxes, and grow them: pass family=BoxMargin(min_score), "
        f"or lower its min_score. {_IN_LINE}"
    )

    def __call__(self, labels: Array, sets: Array) -> Array:
        return _share_missed(labels, kernels.covered_objects(labels, sets))

    def weights(self, labels: Array) -> Floats:
        return kernels.share(labels["is_object"], kernels.count(labels["is_object"])[:, None])

    def steps(self, labels: Array, levels: Array) -> Steps:
        return _step_for_each_object(labels, kernels.covering_levels(labels, levels))

    def promise(self, max_risk: float, task: Task) -> str:
        return (
            f"{at_most(max_risk)} of an image's objects are not wholly inside a kept box of their "
            "class, on average"
        )
