"""One example as a picture, with its set or its boxes drawn over it."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from riskbound import kernels, plots
from riskbound.contracts import Schema
from riskbound.errors import InputError
from riskbound.plots import style
from riskbound.plots.detection_figure import are_in_shares
from riskbound.plots.pictures import IMAGE_INCHES, brightness
from riskbound.report.descriptions import has_outcomes, kept_boxes, outcomes
from riskbound.report.figures import embedded
from riskbound.report.worst import Case
from riskbound.support import arrays
from riskbound.support.arrays import Array, Mask
from riskbound.tasks.detection import Detection

_LONGEST_SIDE = 512
"""A figure has fewer pixels than this across, so a larger image is thinned before it is drawn."""
_MOST_BOXES = 300
"""More boxes of one kind would hide the image, and take long to draw."""
_MOST_DROPPED = 10
"""A detector offers many poor boxes. Only those that came closest to being kept are of interest."""


class Overlay(NamedTuple):
    """A picture, and what a reader must know to read it."""

    url: str
    note: str


def overlay_of(case: Case, picture: Any) -> Overlay | None:
    """The example's picture, if it is an image or the user gave one. `picture` may be None."""
    schema = case.batch.schema
    image = None if picture is None else arrays.to_numeric(picture, "the picture")
    if isinstance(schema.task, Detection):
        return _with_boxes(case, image)
    if _is_image_or_volume(schema):
        return _with_pixels(case, image)
    if image is None:
        return None
    return Overlay(embedded(partial(_plain_figure, _checked_picture(image)), "png"), "")


def _is_image_or_volume(schema: Schema) -> bool:
    axes = schema.ndim - (2 if schema.width else 1)
    return has_outcomes(schema) and axes in (2, 3)


def _stride(shape: tuple[int, ...]) -> int:
    return max(math.ceil(max(shape) / _LONGEST_SIDE), 1)


def _without_alpha(image: Array, axes: int) -> Array:
    if image.shape[axes:] == (1,):
        return image[..., 0]
    return image[..., :3] if image.shape[axes:] == (4,) else image


def _checked_picture(image: Array) -> Array:
    """A picture that need not match the shape of any map, as (H, W) or (H, W, 3)."""
    image = _without_alpha(image, 2)
    if image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
        raise InputError(
            f"its picture has the shape {image.shape}; give (H, W), or (H, W, 3) with colours last"
        )
    return image


def _plain_figure(image: Array) -> Any:
    figure, ax = style.figure_and_axes(None, IMAGE_INCHES)
    stride = _stride(image.shape[:2])
    ax.imshow(brightness(image[::stride, ::stride]))
    ax.set_axis_off()
    return figure


def _with_pixels(case: Case, image: Array | None) -> Overlay:
    found, missed, added = outcomes(case)
    notes = []
    if image is None:
        outputs = case.batch.outputs[0]
        image = outputs if outputs.shape == found.shape else outputs.max(axis=-1)
        notes.append("The backdrop is the model's output.")
    image = _without_alpha(image, found.ndim)
    if image.shape not in (found.shape, (*found.shape, 3)):
        raise InputError(
            f"its picture has the shape {image.shape}, but its labels have {found.shape}. Give a "
            "picture of that size, with any colours last"
        )
    layers = [image, found | missed, found | added]
    if found.ndim == 3:
        axis, index = _worst_slice(missed if missed.any() else added)
        layers = [layer.take(index, axis) for layer in layers]
        notes.append(f"This is the worst slice, number {index} along axis {axis}.")
    stride = _stride(layers[1].shape)
    if stride > 1:
        notes.append(f"One pixel in {stride} is drawn each way.")
    thinned = [layer[::stride, ::stride] for layer in layers]
    return Overlay(embedded(partial(plots.segmentation, *thinned), "png"), " ".join(notes))


def _worst_slice(mistakes: Mask) -> tuple[int, int]:
    """The axis and the index. A scan is cut across its shortest axis, which is its depth."""
    axis = int(np.argmin(mistakes.shape))
    counts = np.moveaxis(mistakes, axis, 0).sum(axis=(1, 2))
    return axis, int(counts.argmax())


def _with_boxes(case: Case, image: Array | None) -> Overlay:
    items, sets = case.batch.labels.values[0], case.sets[0]
    by_score = np.argsort(-items["score"], kind="stable")
    is_kept, is_box = kept_boxes(sets)[by_score], items["is_box"][by_score]
    kinds = {
        "true": (by_score[~is_box], _MOST_BOXES),
        "kept": (by_score[is_kept], _MOST_BOXES),
        "dropped": (by_score[is_box & ~is_kept], _MOST_DROPPED),
    }
    notes = [
        f"Only {most} of the {len(positions):,} {kind} boxes are drawn."
        for kind, (positions, most) in kinds.items()
        if len(positions) > most
    ]
    of_truth, *of_model = (positions[:most] for positions, most in kinds.values())
    predicted = np.concatenate(of_model)
    boxes, sets, true = items["box"][predicted], sets[predicted], items[of_truth]
    kept: Any = sets
    if sets.dtype != np.bool_:
        indices = np.flatnonzero(kept_boxes(sets))
        grown = kernels.grow_boxes(boxes[indices], sets[indices])
        # A box that is grown without end is drawn to the edge of all the others.
        reach = np.abs(items["box"]).max()
        kept = {"boxes": np.nan_to_num(grown, posinf=reach, neginf=0), "indices": indices}
    image = None if image is None else _checked_picture(image)
    draw = partial(
        plots.detection,
        {"boxes": boxes},
        {"boxes": true["box"], "iscrowd": true["is_crowd"]},
        kept,
        image=image,
        normalized=image is not None and are_in_shares(items["box"], image),
    )
    return Overlay(embedded(draw, "png"), " ".join(notes))
