"""What a reader returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from riskbound.support.arrays import Array, Mask


@dataclass(frozen=True, eq=False)
class FileData:
    """Examples along axis 0. Groups, units and ids are text, whichever format they came from."""

    scores: Array | Sequence[Array]
    labels: Array | Sequence[Array] | None = None
    """An array's labels as they are stored. A table's are class names, numbers or booleans, or a
    mask where cells list several classes."""
    classes: tuple[str, ...] | None = None
    groups: Array | None = None
    ids: Array | None = None
    id_column: str | None = None
    score_columns: tuple[str, ...] | None = None
    """The headers that a table's scores came from, also where they are not classes."""
    arrays: Mapping[str, Array] = field(default_factory=dict)
    """Every array of an .npz, read when it is looked up."""
    units: Array | None = None
    weights: Array | None = None
    extras: Mapping[str, Array] = field(default_factory=dict)
    """The further columns that were asked for, by the names that were asked for."""
    unit_column: str | None = None
    label_columns: tuple[str, ...] | None = None
    """Where the labels came from several columns, their names, in the labels' order."""

    @property
    def is_flat(self) -> bool:
        """Whether each row has a single score."""
        return isinstance(self.scores, np.ndarray) and self.scores.ndim == 1


def names_at(positions: Array, classes: Sequence[str]) -> Array:
    """The class name at each position.

    Labels of one class all point to the same string, so each takes 8 bytes however long the name.
    """
    return np.array(classes, object).take(positions)


def are_names(labels: Array) -> bool:
    """Whether `names_at` made these labels. No file is ever read as Python objects."""
    return bool(labels.dtype == object)


def with_rows_masked(labels: Array, rows: Mask) -> Array:
    """The labels as an `np.ma` array, in which these rows are masked whole."""
    entries = np.expand_dims(rows, tuple(range(1, labels.ndim)))
    return np.ma.masked_array(labels, np.broadcast_to(entries, labels.shape))
