"""What the readers of detection files share: boxes from a file, sorted into their images."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from riskbound.errors import InputError
from riskbound.support.arrays import Array, Indices, Mask
from riskbound.support.names import listed
from riskbound.support.ragged import rows_of_each_code

ImageId: TypeAlias = int | str
Image: TypeAlias = dict[str, Array]

ALL_IMAGES = "all"
"""As `images=`, this says that the model was run on every image, whatever it found."""
_FEWEST_TELLING = 10
"""Fewer images than this may all be missing from a file by chance."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DetectionData:
    """A dict of arrays for each image, in the same order on both sides."""

    outputs: list[Image]
    """The model's `boxes` (x1, y1, x2, y2), `scores` and `labels`, and the `image_id`."""
    labels: list[Image]
    """The true `boxes` and `labels`, the `image_id` and, from COCO, `iscrowd`."""
    class_names: dict[int, str] | None
    """The name of each class that the files name, by its number."""


def by_image(
    image_ids: Sequence[ImageId], image_of_box: Indices, columns: Mapping[str, Array]
) -> list[Image]:
    """Each image's part of the columns. `image_of_box` holds positions in `image_ids`."""
    rows_of_each = rows_of_each_code(image_of_box, len(image_ids))
    return [
        {name: column[rows] for name, column in columns.items()} | {"image_id": np.array(image_id)}
        for image_id, rows in zip(image_ids, rows_of_each, strict=True)
    ]


def refuse_first(is_bad: Mask, error: Callable[[int], InputError]) -> None:
    """Raise the error about the first row in which anything is bad."""
    if is_bad.any():
        raise error(int(np.argwhere(is_bad)[0, 0]))


def are_most(part: int, whole: int) -> bool:
    """Whether so many images are missing that the two sides seem to be of different sets."""
    return part >= _FEWEST_TELLING and part > whole / 2


def check_coverage(data: DetectionData, origin: object) -> None:
    """An image on which the model was never run looks like one in which it found nothing."""
    with_objects = [
        output
        for output, label in zip(data.outputs, data.labels, strict=True)
        if len(label["boxes"])
    ]
    blank = [output["image_id"].item() for output in with_objects if not len(output["boxes"])]
    if are_most(len(blank), len(with_objects)):
        raise InputError(
            f"{origin} has no box for {len(blank):,} of the {len(with_objects):,} images that have "
            f"objects: {listed(blank, 3)}. If the model was run on only some, name those with "
            f"images=. If it found nothing in the others, give images='{ALL_IMAGES}'"
        )
