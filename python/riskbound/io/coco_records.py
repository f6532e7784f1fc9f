"""The lists of records in COCO's JSON, as checked columns."""

import json
import os
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from riskbound.errors import InputError
from riskbound.io.boxes import ImageId, refuse_first
from riskbound.io.text_files import line_error, opened_text
from riskbound.support.arrays import Floats, Indices, Shape

_LARGEST_ID = 2**53
"""Up to here, a float holds every whole number."""


class Document(NamedTuple):
    """Parsed JSON, with its file's name or else its argument's."""

    content: Any
    origin: str

    @classmethod
    def of(cls, given: Any, argument: str) -> "Document":
        if not isinstance(given, str | os.PathLike):
            return cls(given, argument)
        with opened_text(Path(given)) as file:
            text = file.read()
        try:
            return cls(json.loads(text), os.fspath(given))
        except json.JSONDecodeError as error:
            problem = f"the JSON breaks at column {error.colno} ({error.msg})"
            raise line_error(Path(given), error.lineno, problem) from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"cannot read {given} as JSON: {error}") from None

    def has(self, key: str) -> bool:
        return isinstance(self.content, Mapping) and key in self.content

    def records(self, key: str | None = None) -> "Records":
        """The list under this key, or the list that the whole document is."""
        items = self.content if key is None else self.content[key]
        if not isinstance(items, list | tuple):
            place = self.origin if key is None else f"{key!r} in {self.origin}"
            raise InputError(f"{place} must be a list of records, got {reprlib.repr(items)}")
        records = Records(items=list(items), place=f"{self.origin}, {key or 'record '}")
        for row, item in enumerate(items):
            if not isinstance(item, dict):
                raise records.error(row, f"expected a record with keys, got {reprlib.repr(item)}")
        return records


@dataclass(frozen=True, kw_only=True)
class Records:
    """A list of JSON objects, with errors that say which one is at fault."""

    items: list[dict[str, Any]]
    place: str

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.place}[{row}]: {problem}")

    def bad_value(self, row: int, key: str, problem: str) -> InputError:
        return self.error(row, f"the {key} {reprlib.repr(self.items[row][key])} {problem}")

    def values(self, key: str, default: object = None) -> list[Any]:
        values = [item.get(key, default) for item in self.items]
        for row, value in enumerate(values):
            if value is None:
                raise self.error(row, f"it has no {key!r}")
        return values

    def numbers(self, key: str, shape: Shape = (), default: float | None = None) -> Floats:
        """A finite number from each record, or an array of them in this shape."""
        values = self.values(key, default)
        if not values:
            return np.empty((0, *shape))
        numbers = _as_finite(values, (len(values), *shape))
        if numbers is None:
            row = next(row for row, each in enumerate(values) if _as_finite(each, shape) is None)
            wanted = f"{shape[0]} finite numbers" if shape else "a finite number"
            raise self.bad_value(row, key, f"is not {wanted}")
        return numbers

    def whole_numbers(self, key: str, default: int | None = None) -> Indices:
        numbers = self.numbers(key, default=default)
        is_bad = (numbers != np.floor(numbers)) | (abs(numbers) > _LARGEST_ID)
        refuse_first(is_bad, lambda row: self.bad_value(row, key, "is not a whole number"))
        return numbers.astype(np.int64)

    def image_ids(self, key: str) -> list[ImageId]:
        ids = [as_image_id(value) for value in self.values(key)]
        if None in ids:
            raise self.bad_value(ids.index(None), key, "is neither text nor a whole number")
        return [each for each in ids if each is not None]

    def boxes(self) -> Floats:
        """Each record's (x, y, width, height) as (x1, y1, x2, y2)."""
        boxes = self.numbers("bbox", (4,))
        problem = "is inverted. It must be x, y, width and height, and no side can be negative"
        refuse_first(boxes[:, 2:] < 0, lambda row: self.bad_value(row, "bbox", problem))
        with np.errstate(over="ignore"):
            boxes[:, 2:] += boxes[:, :2]
        refuse_first(np.isinf(boxes), lambda row: self.bad_value(row, "bbox", "is too large"))
        return boxes


def as_image_id(value: object) -> ImageId | None:
    """The id as plain text or a plain integer, or None if it can be neither."""
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float | np.floating) and value.is_integer():
        return int(value)
    return None


def _as_finite(values: Any, shape: Shape) -> Floats | None:
    try:
        numbers = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return numbers if numbers.shape == shape and np.isfinite(numbers).all() else None
