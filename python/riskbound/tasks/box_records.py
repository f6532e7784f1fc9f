"""Reading one side of a detection problem: the dictionaries of the outputs, or of the labels."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from riskbound.errors import InputError
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Indices, Mask
from riskbound.support.names import Coded, Name, coded, listed

R = TypeVar("R")

AS_CORNERS = (
    "Boxes are corners (x1, y1, x2, y2). Convert COCO's (x, y, width, height) and YOLO's (centre "
    "x, centre y, width, height) first"
)

_LARGEST_CLASS = 2**53
"""Beyond this, a float may no longer be the whole number that it was made from."""


class Boxes(NamedTuple):
    """The boxes of all the images, end to end."""

    name: str
    """The argument that they came from."""
    corners: Array
    classes: Coded
    offsets: Indices
    scores: Array
    """−∞ for those of the labels."""
    is_crowd: Mask

    def error(self, where: Mask, problem: str) -> InputError:
        """An error about the first box at which `where` holds."""
        return _box_error(self.name, self.offsets, int(where.argmax()), problem)


def read_boxes(images: Sequence[Any], name: str, *, has_scores: bool) -> Boxes:
    """Check each image's dictionary, and join their columns."""
    keys = ("boxes", "scores", "labels") if has_scores else ("boxes", "labels")
    required = set(keys)
    if not all(type(image) is dict and image.keys() >= required for image in images):
        _for_each(partial(_check_keys, keys=keys, name=name), images)
    corners = _corners([image["boxes"] for image in images], name)
    counts = list(map(len, corners))
    offsets = ragged.offsets_of(np.array(counts, np.int64))
    classes = _columns([image["labels"] for image in images], "labels", counts, name)
    boxes = Boxes(
        name,
        _joined(corners, np.zeros((0, 4))),
        _coded_classes(classes, offsets, name),
        offsets,
        scores=np.full(offsets[-1], -np.inf, np.float16),
        is_crowd=np.zeros(offsets[-1], np.bool_),
    )
    _check_corners(boxes)
    if has_scores:
        scores = [image["scores"] for image in images]
        return _with_scores(boxes, _numbers(scores, "scores", counts, name))
    if any(image.get("iscrowd") is not None for image in images):
        flags = [image.get("iscrowd") for image in images]
        flags = [[0] * n if each is None else each for each, n in zip(flags, counts, strict=True)]
        return _with_crowds(boxes, _numbers(flags, "iscrowd", counts, name))
    return boxes


def image_id(given: Any) -> str | None:
    """An image's id as text, so that 5, "5" and torchvision's `tensor([5])` are one id."""
    if given is None or type(given) in (int, str):
        return None if given is None else str(given)
    # Some loaders repeat the id for each box.
    values = dict.fromkeys(arrays.to_array(given, "image_id").ravel().tolist())
    parts = [
        int(each) if isinstance(each, float) and each.is_integer() else each for each in values
    ]
    return ", ".join(map(str, parts)) or None


# One image


def _check_keys(image: Any, keys: Sequence[str], name: str) -> None:
    if not isinstance(image, Mapping):
        message = (
            f"the {name} hold a {type(image).__name__} here, not a dictionary of {listed(keys)}"
        )
        if isinstance(image, list | tuple):
            message += (
                ". If these are batches, join them into one list of images: [image for batch in "
                "batches for image in batch]. If they are one image's boxes, join them by key"
            )
        raise InputError(message)
    for key in keys:
        if key in image:
            continue
        message = (
            f"the {name} have no {key!r}, but only {listed(list(image)) or 'an empty dictionary'}"
        )
        if key == "scores":
            message += ". The detector's outputs come first, and the labels second"
        elif "class_labels" in image or "bbox" in image:
            message += f". {AS_CORNERS}"
        raise InputError(message)


def _as_corners(given: Any, name: str) -> Array:
    # torchvision's BoundingBoxes say how they are written.
    written_as = getattr(getattr(given, "format", None), "name", "XYXY")
    if written_as != "XYXY":
        raise InputError(f"the boxes of the {name} have the format {written_as}. {AS_CORNERS}")
    corners = arrays.to_numeric(given, f"'boxes' of the {name}")
    if corners.shape[:1] == (0,):
        return corners.reshape(0, 4)
    if corners.shape[1:] != (4,):
        raise InputError(
            f"'boxes' of the {name} must have the shape (boxes, 4), got {corners.shape}"
        )
    return corners


# All the images. Their columns are converted one by one only if they need it, which is slow.


def _for_each(work: Callable[[Any], R], values: Sequence[Any]) -> list[R]:
    """Work on each image's value in turn. An error names the image."""
    results: list[R] = []
    try:
        for value in values:
            results.append(work(value))
    except InputError as error:
        raise InputError(error.args[0], len(results)) from None
    return results


def _are_plain_numbers(columns: Sequence[Any]) -> bool:
    if set(map(type, columns)) != {np.ndarray}:
        return False
    return all(dtype.kind in "biuf" for dtype in {column.dtype for column in columns})


def _corners(given: list[Any], name: str) -> list[Array]:
    if _are_plain_numbers(given) and {column.shape[1:] for column in given} == {(4,)}:
        return given
    return _for_each(partial(_as_corners, name=name), given)


def _columns(given: list[Any], key: str, counts: Sequence[int], name: str) -> list[Array]:
    """Arrays that have a value for each box."""
    if not _are_plain_numbers(given):
        given = _for_each(partial(arrays.to_array, name=f"{key!r} of the {name}"), given)
    for image, (column, count) in enumerate(zip(given, counts, strict=True)):
        if column.shape != (count,) and (count or column.size):
            raise InputError(
                f"the {name} have {count} boxes, so {key!r} must have the shape ({count},), "
                f"but has {column.shape}",
                image,
            )
    return given


def _numbers(given: list[Any], key: str, counts: Sequence[int], name: str) -> Array:
    """A number for each box, end to end."""
    columns = _columns(given, key, counts, name)
    if not _are_plain_numbers(columns):
        columns = _for_each(partial(arrays.to_numeric, name=f"{key!r} of the {name}"), columns)
    # With no boxes, the narrowest float leaves it to other batches to set the type of λ̂.
    return _joined(columns, np.zeros(0, np.float16))


def _joined(columns: Sequence[Array], if_none: Array) -> Array:
    # An empty list is float64 unless someone took care, and would widen all the others.
    filled = [column for column in columns if column.size]
    return np.concatenate(filled) if filled else if_none


def _box_error(name: str, offsets: Indices, position: int, problem: str) -> InputError:
    image = ragged.row_of(offsets, position)
    return InputError(f"box {position - offsets[image]} of the {name} {problem}", image)


def _check_corners(boxes: Boxes) -> None:
    corners = boxes.corners
    if not np.isfinite(corners).all():
        is_bad = np.asarray(~np.isfinite(corners).all(axis=1))
        shown = corners[is_bad.argmax()].tolist()
        raise boxes.error(is_bad, f"is {shown}, but its corners must be finite numbers")
    is_inverted = (corners[:, 2] < corners[:, 0]) | (corners[:, 3] < corners[:, 1])
    if is_inverted.any():
        shown = corners[is_inverted.argmax()].tolist()
        raise boxes.error(is_inverted, f"is {shown}, which is inverted. {AS_CORNERS}")


def _with_scores(boxes: Boxes, given: Array) -> Boxes:
    scores = arrays.to_floats(given, "scores")
    if np.isnan(scores).any():
        raise boxes.error(np.isnan(scores), "scores NaN, and no set can be made from a NaN")
    return boxes._replace(scores=scores)


def _with_crowds(boxes: Boxes, flags: Array) -> Boxes:
    is_stray = (flags != 0) & (flags != 1)
    if is_stray.any():
        raise boxes.error(is_stray, f"has an 'iscrowd' of {flags[is_stray][0]}, not 0 or 1")
    return boxes._replace(is_crowd=flags != 0)


def _coded_classes(columns: Sequence[Array], offsets: Indices, name: str) -> Coded:
    """The classes, which are all whole numbers or all text."""
    if all(dtype.kind in "iu" for dtype in {column.dtype for column in columns if column.size}):
        values = _joined(columns, np.zeros(0, np.int64))
    else:
        # As objects, numbers that are joined with text stay numbers.
        values = _joined([column.astype(object) for column in columns], np.zeros(0, object))
    try:
        names, codes = coded(values, "the classes")
    except InputError:
        position = next(at for at, value in enumerate(values) if not _is_class(value))
    else:
        is_text = bool(names) and isinstance(names[0], str)
        is_valid = [_is_class(each) and isinstance(each, str) == is_text for each in names]
        if all(is_valid):
            return Coded(names if is_text else list[Name](map(int, names)), codes)
        position = int(np.take(is_valid, codes).argmin())
    value = values[position : position + 1].tolist()[0]
    problem = f"has the class {value!r}, but the classes must be all whole numbers or all text"
    raise _box_error(name, offsets, position, problem)


def _is_class(value: Any) -> bool:
    is_number = isinstance(value, int | float | np.integer | np.floating)
    return isinstance(value, str) or (is_number and abs(value) < _LARGEST_CLASS and value % 1 == 0)
