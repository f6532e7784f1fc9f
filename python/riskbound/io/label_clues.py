"""What labels say about the columns that hold their scores."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from riskbound.io.class_headers import unquoted
from riskbound.io.names import as_number
from riskbound.io.options import Label
from riskbound.support.arrays import Array


class LabelClues(NamedTuple):
    """The distinct words among the labels, and the number of classes that they prove."""

    words: tuple[str, ...] = ()
    class_count: int | None = None

    @property
    def are_numbers(self) -> bool:
        return all(as_number(word) is not None for word in self.words)


def clues_from_words(words: Iterable[str], ignore: Label | None) -> LabelClues:
    kept = tuple(
        word for word in dict.fromkeys(map(unquoted, words)) if word and not is_label(word, ignore)
    )
    numbers = [number for number in map(as_number, kept) if number is not None]
    # Without a 0 the labels may count from 1, and 0 and 1 alone may go with a single score.
    if len(numbers) == len(kept) and 0 in numbers and 1 < max(numbers) < np.inf:
        return LabelClues(kept, class_count=int(max(numbers)) + 1)
    return LabelClues(kept)


def clues_from_array(labels: Array, ignore: Label | None) -> LabelClues:
    if labels.ndim == 2 and labels.shape[1] > 1:
        return LabelClues(class_count=labels.shape[1])
    return clues_from_words(np.unique(labels).astype(str).tolist(), ignore)


def is_label(cell: str, label: Label | None) -> bool:
    """Whether a cell is this text, or this number in any spelling."""
    if label is None:
        return False
    number = as_number(str(label))
    return cell.strip() == str(label).strip() or (number is not None and as_number(cell) == number)
