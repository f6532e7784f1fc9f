"""Outputs and labels that are each well formed, but that do not speak of the same things."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from riskbound import kernels
from riskbound.contracts import Items
from riskbound.errors import InputError
from riskbound.support.arrays import Array
from riskbound.support.names import Name, listed
from riskbound.tasks.box_records import AS_CORNERS, Boxes, image_id

_LARGEST_FRACTION = 2.0
"""Coordinates that are shares of the image's sides stay below this, even where a box sticks out."""

_FEWEST_PIXELS = 16.0
"""Most boxes in pixels reach further than this from the image's corner."""

_IMAGES_LOOKED_AT = 64
_BOXES_LOOKED_AT = 64
"""A mistake that runs through the data shows among so many images, and objects in each."""

_FEWEST_IMAGES = 8
"""In fewer images than this, a detector may well take one class for its neighbour."""

_TIMES_BETTER = 4
_SHARE_FOUND = 0.4
"""Another reading of the data is the true one if it finds so many times the objects, and at least
this share of all. Less could be a poor detector's luck."""

_USUAL_IOU = 0.5


def shared_ids(
    outputs: Sequence[Mapping[str, Any]], labels: Sequence[Mapping[str, Any]]
) -> list[str | None]:
    """Each image's id, on which its outputs and its labels must agree."""
    ids = []
    for number, (predicted, true) in enumerate(zip(outputs, labels, strict=True)):
        if predicted is true:
            raise InputError("the outputs were passed as their own labels", number)
        predicted_id = image_id(predicted["image_id"]) if "image_id" in predicted else None
        true_id = image_id(true["image_id"]) if "image_id" in true else None
        if predicted_id != true_id and None not in (predicted_id, true_id):
            raise InputError(
                f"the outputs have the image_id {predicted_id}, but the labels have {true_id}. "
                "Put both lists in one order, with an entry for every image, even one with no box",
                number,
            )
        ids.append(predicted_id if true_id is None else true_id)
    return ids


def check_one_kind_of_class(boxes: Boxes, others: Sequence[Name], whose: str) -> None:
    """Refuse numbers beside names. Whether they count from 0 or from 1, nothing says."""
    names = boxes.classes.names
    if names and others and isinstance(names[0], str) != isinstance(others[0], str):
        raise InputError(
            f"the {boxes.name} have the classes {listed(names)}, but {whose} {listed(others)}. "
            "Use numbers throughout or names throughout, as with np.array(names)[image['labels']]"
        )


def check_one_scale(predicted: Boxes, true: Boxes) -> None:
    """Refuse shares of the image's sides on one side, and pixels on the other."""
    if not len(predicted.corners) or not len(true.corners):
        return
    for small, large in (predicted, true), (true, predicted):
        are_fractions = small.corners.max() <= _LARGEST_FRACTION and (small.corners % 1).any()
        if are_fractions and np.median(large.corners.max(axis=1)) > _FEWEST_PIXELS:
            raise InputError(
                f"the boxes of the {small.name} are from 0 to 1, but those of the {large.name} are "
                "in pixels. Multiply them by each image's width and height; with Hugging Face's "
                "post_process_object_detection, pass target_sizes="
            )


def check_no_better_reading(items: Items) -> None:
    """Refuse data in which the best boxes miss the objects, but hit them if read in another way.

    A detector's many faint boxes can match objects by chance, so such data need not end in a
    refusal. They could get a certificate with a needlessly low threshold, or a huge margin.
    """
    sample = _best_boxes_and_objects(items)
    found, objects = _objects_found(sample).sum(), sample["is_object"].sum()
    convincing = max(_TIMES_BETTER * found, _SHARE_FOUND * objects)
    if convincing > objects:
        return
    for reading, mistake in _other_readings(sample):
        found_so = _objects_found(reading)
        is_widespread = np.count_nonzero(found_so) >= _FEWEST_IMAGES
        if is_widespread and found_so.sum() >= convincing:
            raise InputError(
                f"in a sample, the best boxes find {found} objects, but {found_so.sum()} {mistake}"
            )


def _best_boxes_and_objects(items: Items) -> Array:
    """A row for each of a few images: its objects, as many of its best boxes, and then blanks."""
    counts = np.diff(np.append(0, items.labels["is_object"].cumsum())[items.offsets])
    images = np.flatnonzero(counts)
    images = images[:: max(len(images) // _IMAGES_LOOKED_AT, 1)]
    sample = np.zeros((len(images), 2 * _BOXES_LOOKED_AT), kernels.BOX_ITEM)
    for row, image in zip(sample, images, strict=True):
        labels = items.labels[items.offsets[image] : items.offsets[image + 1]]
        objects, boxes = labels[labels["is_object"]][:_BOXES_LOOKED_AT], labels[labels["is_box"]]
        best = boxes[np.argsort(-boxes["score"])[: len(objects)]]
        row[: len(objects)] = objects
        row[len(objects) : len(objects) + len(best)] = best
    return sample


def _objects_found(sample: Array) -> Array:
    return kernels.count(sample["is_object"] & (kernels.match_boxes(sample, _USUAL_IOU) >= 0))


def _other_readings(sample: Array) -> Iterator[tuple[Array, str]]:
    """The sample as it would be without each common mistake, and the end of a sentence about it."""
    numbering = (
        "Number the classes alike on both sides: torchvision and COCO count from 1, and YOLO from 0"
    )
    for shift in 1, -1:
        shifted = sample.copy()
        shifted["class"][sample["is_box"]] += shift
        yield shifted, f"if {shift} is added to the outputs' classes. {numbering}"
    for flag, name in ("is_box", "outputs"), ("is_object", "labels"):
        start, sides = np.split(sample["box"][sample[flag]], 2, axis=1)
        for corner, form in (start, "x, y"), (start - sides / 2, "centre x, centre y"):
            moved = sample.copy()
            moved["box"][sample[flag]] = np.hstack([corner, corner + sides])
            yield moved, f"if the {name} are read as ({form}, width, height). {AS_CORNERS}"
