"""What a reader is asked for, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
LabelKind: TypeAlias = Literal["one-class", "classes", "number"]

TABLES = (".csv", ".tsv", ".parquet")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Examples along axis 0. Groups and ids are text, whichever format they came from."""

    scores: Array | Sequence[Array]
    labels: Array | Sequence[Array] | None = None
    classes: tuple[str, ...] | None = None
    groups: Array | None = None
    ids: Array | None = None
    id_column: str | None = None
    score_columns: tuple[str, ...] | None = None
    """The headers that a table's scores came from, also where they are not classes."""
    arrays: Mapping[str, Array] = field(default_factory=dict)
    """Every array of an .npz, read when it is looked up."""


@dataclass(frozen=True)
class Request:
    """The arguments of `read` that say what to take from a file."""

    label_column: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    score_columns: tuple[str, ...] = ()
    classes: tuple[str, ...] | None = None
    with_labels: bool = True
    label_kind: LabelKind | None = None
    binary_classes: tuple[str, ...] | None = None
    ignore: str | None = None

    @property
    def label_names(self) -> tuple[str, ...]:
        """What the labels may be called."""
        return ("label", "labels") if self.label_column is None else (self.label_column,)

    @property
    def names(self) -> tuple[str, ...]:
        """Every name by which a header row can be recognised."""
        others = (name for name in (self.id_column, self.group_column) if name is not None)
        return (*self.label_names, *others, *self.score_columns, *(self.classes or ()))
