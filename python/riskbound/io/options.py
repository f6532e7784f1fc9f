"""What a reader is asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

Label: TypeAlias = str | int | float
LabelKind: TypeAlias = Literal["one-class", "classes", "number"]

TABLES = (".csv", ".tsv", ".parquet")


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLES


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What to take from a file. `riskbound.io.read` explains each field."""

    label_column: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    score_columns: tuple[str, ...] = ()
    classes: tuple[str, ...] | None = None
    with_labels: bool = True
    label_kind: LabelKind | None = None
    binary_classes: tuple[str, ...] | None = None
    ignore: Label | None = None

    @property
    def label_headers(self) -> tuple[str, ...]:
        """What a table's label column may be called, the likeliest first."""
        return ("label", "labels") if self.label_column is None else (self.label_column,)

    @property
    def label_arrays(self) -> tuple[str, ...]:
        """What an .npz's array of labels may be called, the likeliest first."""
        return ("labels", "label") if self.label_column is None else (self.label_column,)

    @property
    def likely_headers(self) -> tuple[str, ...]:
        """Every name by which a header row can be recognised."""
        others = (name for name in (self.id_column, self.group_column) if name is not None)
        return (*self.label_headers, *others, *self.score_columns, *(self.classes or ()))
