"""An image with its true boxes, and the model's boxes that were kept and dropped."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from riskbound.errors import InputError, require
from riskbound.plots import style
from riskbound.plots.pictures import IMAGE_INCHES, add_legend_below, brightness
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices, Mask

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The lines differ in width and pattern too, so a kept box shows on top of its true one.
_LINES: dict[str, dict[str, Any]] = {
    "true": {"edgecolor": style.YELLOW, "linewidth": 3.2, "zorder": 2},
    "crowd": {"edgecolor": style.YELLOW, "linewidth": 2, "linestyle": ":", "zorder": 2},
    "kept": {"edgecolor": style.BLUE, "linewidth": 1.6, "zorder": 3},
    "dropped": {"edgecolor": style.RED, "linewidth": 0.9, "linestyle": "--", "zorder": 1},
}
_BACKDROP = "#C8C8C8"
"""Without an image, all three colours show on this grey."""
_LARGEST_SHARE = 2
"""Boxes that all end before this are in shares of the image, if that is larger."""


def detection(
    outputs: Mapping[str, Any],
    labels: Mapping[str, Any] | None,
    kept: Any,
    *,
    image: Any = None,
    class_names: Mapping[int, str] | Sequence[str] | None = None,
    normalized: bool = False,
    ax: "Axes | None" = None,
    legend: bool = True,
) -> "Figure":
    """Draw one image's true boxes and the model's kept and dropped ones, and return the figure.

    - `outputs`, `labels`: that image's dictionaries. `labels` may be None.
    - `kept`: what `predict` gives for it, which is a mask or `BoxMargin`'s dict of grown boxes.
    - `image`: the backdrop, of shape (H, W) or (H, W, 3). By default it is plain grey.
    - `class_names`: a list or a dictionary of names. With it, each kept box shows its class.
    - `normalized`: whether the boxes are in shares of the image, as YOLO's are, and not in pixels.
    - `ax`: the axes to draw on. By default there is a new figure.
    - `legend`: whether to explain the lines below the image.
    """
    predicted = _boxes(outputs, "outputs")
    kept_boxes, indices = _kept_boxes(kept, predicted)
    boxes = {} if labels is None else _true_boxes(labels)
    boxes |= {"kept": kept_boxes, "dropped": np.delete(predicted, indices, axis=0)}
    names = None if class_names is None else _names(outputs, class_names, len(predicted))[indices]
    picture = None if image is None else _picture(image)
    if picture is not None:
        boxes = _in_pixels(boxes, picture, normalized=normalized)

    figure, ax = style.figure_and_axes(ax, IMAGE_INCHES)
    patches = require("matplotlib.patches", extra="plots")
    for kind, corners in boxes.items():
        ax.fill([], [], fill=False, label=kind, **_LINES[kind])  # This is the legend's entry.
        for x1, y1, x2, y2 in corners:
            ax.add_patch(patches.Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, **_LINES[kind]))
    if names is not None:
        _write_names(ax, boxes["kept"], names)
    _set_backdrop(ax, picture)
    if legend:
        add_legend_below(ax, len(boxes))
    return figure


def _boxes(image: object, argument: str) -> Floats:
    if not isinstance(image, Mapping) or "boxes" not in image:
        raise InputError(f"{argument} must be one image's dict, with 'boxes'. Index a list first")
    boxes = arrays.to_numeric(image["boxes"], f"the boxes of {argument}").astype(np.float64)
    if not boxes.size:
        return np.empty((0, 4))
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise InputError(f"the boxes of {argument} must have the shape (n, 4), got {boxes.shape}")
    is_sound = (abs(boxes) <= style.LARGEST).all(axis=1)
    is_sound &= (boxes[:, :2] <= boxes[:, 2:]).all(axis=1)
    if not is_sound.all():
        at = is_sound.argmin()
        raise InputError(
            f"box {at} of {argument} is {boxes[at].tolist()}, and must be a finite "
            "(x1, y1, x2, y2) with x1 ≤ x2 and y1 ≤ y2"
        )
    return boxes


def _one_for_each_box(values: Any, name: str, count: int) -> Array:
    array = arrays.to_array(values, name)
    if array.shape != (count,):
        raise InputError(f"{name} must have a value for each of {count} boxes, got {array.shape}")
    return array


def _kept_boxes(kept: Any, predicted: Floats) -> tuple[Floats, Indices]:
    """The boxes to draw as kept, and which of the predicted ones they stand for."""
    if not isinstance(kept, Mapping):
        indices = np.flatnonzero(_mask(kept, len(predicted)))
        return predicted[indices], indices
    grown = _boxes(kept, "kept")
    indices = _one_for_each_box(kept.get("indices", ()), "kept['indices']", len(grown))
    if not np.isin(indices, np.arange(len(predicted))).all():
        raise InputError(
            f"kept['indices'] must point to the {len(predicted)} boxes of outputs. Pass what "
            "predict gives for this image"
        )
    return grown, indices.astype(np.int64)


def _mask(kept: Any, count: int) -> Mask:
    mask = _one_for_each_box(kept, "kept", count)
    if count and mask.dtype != np.bool_:
        raise InputError(f"kept must be boolean, as predict returns it, got {mask.dtype}")
    return mask.astype(bool)


def _true_boxes(labels: Mapping[str, Any]) -> dict[str, Floats]:
    boxes = _boxes(labels, "labels")
    flags = labels.get("iscrowd", np.zeros(len(boxes)))
    is_crowd = _one_for_each_box(flags, "iscrowd", len(boxes)).astype(bool)
    if not is_crowd.any():
        return {"true": boxes}
    return {"true": boxes[~is_crowd], "crowd": boxes[is_crowd]}


def _names(
    outputs: Mapping[str, Any], class_names: Mapping[int, str] | Sequence[str], count: int
) -> Array:
    """Each box's class by its name, or as it is given if it has none."""
    name_of = class_names if isinstance(class_names, Mapping) else dict(enumerate(class_names))
    classes = _one_for_each_box(outputs.get("labels", ()), "outputs['labels']", count)
    return np.array([str(name_of.get(each, each)) for each in classes.tolist()], object)


def _picture(image: Any) -> Floats:
    pixels = arrays.to_floats(image, "the image")
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
        raise InputError(
            f"give one image (H, W) or (H, W, 3), with any colours last; got {pixels.shape}"
        )
    return brightness(pixels)


def are_in_shares(corners: Array, picture: Array) -> bool:
    """Whether these boxes are plainly in shares of the picture, and not in its pixels."""
    return bool(corners.size and corners.max() < _LARGEST_SHARE < min(picture.shape[:2]))


def _in_pixels(boxes: dict[str, Floats], picture: Floats, *, normalized: bool) -> dict[str, Floats]:
    height, width = picture.shape[:2]
    if normalized:
        return {kind: each * (width, height, width, height) for kind, each in boxes.items()}
    if are_in_shares(np.concatenate(list(boxes.values())), picture):
        raise InputError(
            "every box lies in the image's first pixels. If they are in shares of the image, as "
            "YOLO's are, give normalized=True"
        )
    return boxes


def _write_names(ax: "Axes", boxes: Floats, names: Array) -> None:
    tag = {"facecolor": style.BLUE, "edgecolor": "none", "pad": 1}
    for (x, y), name in zip(boxes[:, :2], names, strict=True):
        ax.annotate(
            name,
            (x, y),
            xytext=(1, -1),
            textcoords="offset points",
            va="top",
            color="white",
            fontsize="x-small",
            bbox=tag,
            annotation_clip=False,
            clip_on=True,
            **style.AS_TEXT,
        )


def _set_backdrop(ax: "Axes", picture: Floats | None) -> None:
    """The image or a plain grey, with y running downwards in either case."""
    if picture is None:
        ax.set(facecolor=_BACKDROP, aspect="equal", xticks=[], yticks=[])
        ax.autoscale_view()
        ax.yaxis.set_inverted(True)
        return
    height, width = picture.shape[:2]
    # A box's coordinates count from the image's corner, and not from its first pixel's centre.
    ax.imshow(picture, extent=(0, width, height, 0))
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
