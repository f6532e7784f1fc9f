"""Object detection: an image's predicted boxes, and its true objects."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from riskbound import kernels
from riskbound.contracts import Items, RecordTask, Schema
from riskbound.errors import InputError
from riskbound.support.arrays import Array, Mask, Shape
from riskbound.support.names import Coded, NameIndex, listed
from riskbound.tasks import box_mistakes
from riskbound.tasks.box_records import Boxes, read_boxes

_TEST_BOXES = ((0, 0, 4, 4), (1, 0, 5, 4), (0, 1, 4, 3), (-1, -1, 5, 5), (6, 6, 9, 8), (2, 2, 2, 2))
"""Among them are boxes inside others, an IoU of exactly one half, one apart, and a point."""

_TEST_KINDS = (
    ("is_box", 0),
    ("is_object", 0),
    ("is_box", 0),
    ("is_object", 0),
    ("is_crowd", 0),
    ("is_box", 1),
    ("is_object", 1),
)
"""Each with its class. Boxes and objects of one class are the most frequent, so that they meet."""


class Detection(RecordTask):
    """An image's items are its predicted boxes and then its true ones. A set is a mask of them."""

    name = "detection"
    form = (
        "a list with a dictionary for each image, of 'boxes' (x1, y1, x2, y2), 'scores' and "
        "'labels', and a list of the same without 'scores'"
    )
    splits_by_class = True
    sets_hold_labels = False
    example_noun = "image"
    element_noun = "box"

    @property
    def elements(self) -> str:
        return "boxes"

    def check_schema(self, schema: Schema) -> None:
        super().check_schema(schema)
        if schema.classes is not None and {*map(type, schema.classes)} not in ({int}, {str}):
            raise InputError("classes= must list whole numbers only, or text only")

    def read_records(
        self, outputs: Sequence[Any], labels: Sequence[Any] | None, schema: Schema
    ) -> Items:
        predicted = read_boxes(outputs, "outputs", has_scores=True)
        box_mistakes.check_one_kind_of_class(predicted, schema.classes or (), "those listed are")
        if not len(predicted.scores) and schema.scale is not None:
            predicted = predicted._replace(scores=np.zeros(0, schema.scale.dtype))
        if labels is None:
            return _items(predicted, _no_boxes(predicted))
        true = read_boxes(labels, "labels", has_scores=False)
        ids = box_mistakes.shared_ids(outputs, labels)
        box_mistakes.check_one_kind_of_class(predicted, true.classes.names, "the labels have")
        box_mistakes.check_one_scale(predicted, true)
        items = _items(predicted, true)._replace(ids=ids)
        # Later on, a detector that has come to miss its objects must get an alarm, not an error.
        is_calibrating = schema.scale is None
        if is_calibrating:
            box_mistakes.check_no_better_reading(items)
        return items

    def known_labels(self, labels: Array) -> Mask:
        return labels["is_object"]

    def covered(self, labels: Array, sets: Array) -> Mask:
        return kernels.covered_objects(labels, sets)

    def describe(self, schema: Schema) -> str:
        if schema.classes is None:
            return "detection"
        return f"detection of the classes {listed(schema.classes)}"

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (height + breadth,), (height + breadth,)

    def test_labels(self, width: int | None, numbers: Sequence[float]) -> Sequence[Any]:
        return range(len(_TEST_BOXES) * len(_TEST_KINDS))

    def test_examples(self, outputs: Array, labels: Array) -> tuple[Array, Array]:
        boxes, kinds = np.divmod(labels, len(_TEST_KINDS))
        items = np.zeros(labels.shape, kernels.BOX_ITEM)
        items["box"] = np.array(_TEST_BOXES)[boxes]
        for kind, (flag, its_class) in enumerate(_TEST_KINDS):
            items[flag][kinds == kind] = True
            items["class"][kinds == kind] = its_class
        items["score"] = scores = np.where(items["is_box"], outputs, -np.inf)
        return scores, items


class GrownBoxes(Detection):
    """Detection in which a set is each box's margin, with −∞ for a box that is not kept.

    Growing a box can lower its IoU, so a loss must say that it takes this task too.
    """

    name = "grown-boxes"
    sets_hold_labels = True
    plain_family_parameters: ClassVar[dict[str, Any]] = {"min_score": 0.25}

    @property
    def makes_masks(self) -> bool:
        return False

    def fault_in_sets(self, sets: Array, shape: Shape) -> str | None:
        if sets.shape == shape and sets.dtype == np.float64:
            return None
        return f"each box's margin, or -inf to leave it out, as float64 of shape {shape}"

    def extreme_sets(self, like: Array, *, full: bool) -> Array:
        return np.full(like.shape, np.inf if full else -np.inf)

    def size(self, sets: Array) -> Array:
        return kernels.count(sets > -np.inf)

    def present_sets(self, sets: Array, items: Items, outputs: Sequence[Any]) -> list[Any]:
        """For each image, its kept boxes as a detector would give them, but grown."""
        assert items.classes is not None
        kept = np.flatnonzero(sets > -np.inf)
        boxes = kernels.grow_boxes(items.labels["box"][kept], sets[kept])
        names = np.array(items.classes.names or [0])
        scores, classes = items.scores[kept], names[items.classes.codes[kept]]
        spans = pairwise(kept.searchsorted(items.offsets).tolist())
        images = []
        for given, first, (start, stop) in zip(outputs, items.offsets[:-1], spans, strict=True):
            image = {
                "boxes": boxes[start:stop],
                "scores": scores[start:stop],
                "labels": classes[start:stop],
                "indices": kept[start:stop] - first,
            }
            if "image_id" in given:
                image["image_id"] = given["image_id"]
            images.append(image)
        return images

    def plain_family(self, width: int | None) -> str:
        return "box-margin"


def _no_boxes(like: Boxes) -> Boxes:
    """The labels of images that have no object."""
    no_classes, offsets = Coded([], np.zeros(0, np.int64)), np.zeros_like(like.offsets)
    return Boxes(
        "labels", like.corners[:0], no_classes, offsets, like.scores[:0], like.is_crowd[:0]
    )


def _items(predicted: Boxes, true: Boxes) -> Items:
    """Each image's predicted boxes, followed by its true ones."""
    names = NameIndex(predicted.classes.names).extended(true.classes.names)
    true_codes = names.positions(true.classes.names).take(true.classes.codes)
    lengths = np.column_stack([np.diff(predicted.offsets), np.diff(true.offsets)])
    is_box = np.repeat(np.tile([True, False], len(lengths)), lengths.ravel())
    # For each item, where it is among all the predicted boxes followed by all the true ones.
    sources = np.empty(len(is_box), np.int64)
    sources[is_box] = np.arange(len(predicted.scores))
    sources[~is_box] = np.arange(len(predicted.scores), len(is_box))

    def interleaved(of_predicted: Array, of_true: Array) -> Array:
        return np.concatenate([of_predicted, of_true]).take(sources, axis=0)

    scores = interleaved(predicted.scores, true.scores)
    codes = interleaved(predicted.classes.codes, true_codes)
    labels = np.zeros(len(is_box), kernels.BOX_ITEM)
    labels["box"] = interleaved(predicted.corners, true.corners)
    labels["score"] = scores
    labels["class"] = np.array(list(map(kernels.class_code, names.known)), np.int64).take(codes)
    labels["is_box"] = is_box
    labels["is_crowd"] = is_crowd = interleaved(predicted.is_crowd, true.is_crowd)
    labels["is_object"] = ~(is_box | is_crowd)
    return Items(scores, labels, predicted.offsets + true.offsets, Coded([*names.known], codes))
