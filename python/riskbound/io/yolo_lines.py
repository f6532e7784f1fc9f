"""One YOLO text file: the boxes of one image."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from riskbound.errors import InputError
from riskbound.io.boxes import Image
from riskbound.io.names import quoted
from riskbound.io.text_files import line_error, opened_text

_BOX_NUMBERS = 4
_FEWEST_POLYGON_NUMBERS = 6
_FARTHEST = 2.0
"""A box may stick out of its image, but a coordinate beyond this is in pixels."""
_LARGEST_CLASS = 2**31
_IF_SWAPPED = "give the predictions first, and then the labels"


@dataclass(frozen=True, kw_only=True)
class YoloFormat:
    """How the lines of one folder's files are read."""

    has_scores: bool
    polygons: bool
    class_names: Mapping[int, str] | None

    def read(self, path: Path | None, image_id: str) -> Image:
        """An image that has no file has no box."""
        rows = []
        if path is not None:
            with opened_text(path) as file:
                for number, line in enumerate(file, 1):
                    try:
                        if words := line.split():
                            rows.append(self._parse(words))
                    except InputError as error:
                        raise line_error(path, number, str(error)) from None
        table = np.array(rows, np.float64).reshape(-1, 1 + _BOX_NUMBERS + self.has_scores)
        image = {"boxes": table[:, 1 : 1 + _BOX_NUMBERS].copy()}
        if self.has_scores:
            image["scores"] = table[:, -1].copy()
        return image | {"labels": table[:, 0].astype(np.int64), "image_id": np.array(image_id)}

    def _parse(self, words: list[str]) -> list[float]:
        """The class, the box as (x1, y1, x2, y2), and the confidence if there is one."""
        self._check_count(words)
        label, *shape = map(_as_finite, words)
        if not (label.is_integer() and 0 <= label < _LARGEST_CLASS):
            raise InputError(f"the class {quoted(words[0])} is not a whole number from 0")
        if self.class_names is not None and int(label) not in self.class_names:
            raise InputError(
                f"the class {label:.0f} is not in classes.txt, which numbers its "
                f"{len(self.class_names):,} from 0"
            )
        if not self.has_scores:
            return [label, *_corners(shape)]
        *shape, score = shape
        if not 0 <= score <= 1:
            raise InputError(f"the confidence, which comes last, is {score:g} and not from 0 to 1")
        return [label, *_corners(shape), score]

    def _check_count(self, words: list[str]) -> None:
        count = len(words) - 1 - self.has_scores
        could_be_polygon = count >= _FEWEST_POLYGON_NUMBERS and count % 2 == 0
        if count == _BOX_NUMBERS or (could_be_polygon and self.polygons):
            return
        fields = "class x y width height" + (" confidence" if self.has_scores else "")
        problem = f"expected {fields}, but found {len(words)} fields in {quoted(' '.join(words))}"
        if could_be_polygon:
            # A box followed by keypoints has as many numbers as a polygon.
            problem += ". If it is a polygon, polygons=True takes the box round it"
        elif count >= _BOX_NUMBERS - 1 and count % 2 and self.has_scores:
            problem += (
                ". Save the predictions with their confidences (save_conf=True, or --save-conf). "
                f"If these are labels, {_IF_SWAPPED}"
            )
        elif count > _BOX_NUMBERS and not self.has_scores:
            problem += f". If the last is a confidence, {_IF_SWAPPED}"
        raise InputError(problem)


def _as_finite(word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{quoted(word)} is not a finite number")
    return number


def _corners(shape: list[float]) -> tuple[float, float, float, float]:
    """From a box's centre and sides, or from a polygon's points."""
    farthest = max(shape, key=abs)
    if abs(farthest) > _FARTHEST:
        raise InputError(
            f"{farthest:g} is not a share of the image, from 0 to 1. Divide pixels by the image's "
            "width and height"
        )
    if len(shape) > _BOX_NUMBERS:
        xs, ys = shape[0::2], shape[1::2]
        return min(xs), min(ys), max(xs), max(ys)
    x, y, width, height = shape
    if width < 0 or height < 0:
        raise InputError(f"the box is inverted: its width is {width:g}, and its height {height:g}")
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
