"""What a reader returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from riskbound.io.options import ReadOptions
from riskbound.support.arrays import Array, Indices, Mask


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
    other_ids: Mapping[str, Array] = field(default_factory=dict)
    """The columns that go by the name of an id, if the reader was asked to keep them."""
    place: Callable[[int], str] | None = None
    """The part and the row that an example came from, if it came from a log."""
    group_column: str | None = None
    """The header that the groups came from, as the file spells it."""

    @property
    def is_flat(self) -> bool:
        """Whether each row has a single score."""
        return getattr(self.scores, "ndim", None) == 1


def with_rows(data: FileData, rows: Indices | slice) -> FileData:
    """Some of a table's examples."""

    def taken(column: Any) -> Any:
        return None if column is None else column[rows]

    return replace(
        data,
        scores=taken(np.asarray(data.scores)),
        labels=taken(data.labels),
        groups=taken(data.groups),
        units=taken(data.units),
        ids=taken(data.ids),
        weights=taken(data.weights),
        extras={name: taken(extra) for name, extra in data.extras.items()},
        other_ids={name: taken(ids) for name, ids in data.other_ids.items()},
    )


def labelled_rows(data: FileData) -> tuple[FileData, Indices | None]:
    """The data without the rows whose labels are masked, and the rows that are left if any are."""
    if not isinstance(data.labels, np.ma.MaskedArray):
        return data, None
    plain = replace(data, labels=np.asarray(data.labels))
    if not np.ma.is_masked(data.labels):
        return plain, None
    masked = np.ma.getmaskarray(data.labels).reshape(len(data.labels), -1)
    rows = np.flatnonzero(~masked[:, 0])
    return with_rows(plain, rows), rows


def are_several_outputs(data: FileData, options: ReadOptions) -> bool:
    """Whether a table that was read as one prediction has several labels in each row."""
    labels = data.labels
    has_several = isinstance(labels, np.ndarray) and labels.ndim == 2 and labels.shape[1] > 1
    return options.label_kind == "number" and bool(data.score_columns) and has_several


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
