"""What a reader is asked for."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal, TypeAlias

from riskbound.io.id_names import is_id
from riskbound.io.names import fold
from riskbound.io.parts import is_table as is_table

Label: TypeAlias = str | int | float
LabelKind: TypeAlias = Literal["one-class", "classes", "number", "numbers"]
"""A "number" goes with a prediction or its bounds. "numbers" go with plain scores, and a row may
have several, as qualities, gains and the values of several outputs do."""
NUMERIC_KINDS = ("number", "numbers")
Numbering: TypeAlias = Literal["from-0", "from-1"]
"""How a model numbers COCO's categories without gaps."""

TABLES = (".csv", ".tsv", ".parquet")
"""The tables that can be written."""
NO_UNITS = "none"
"""As the unit column, this says that each row is an example of its own, whatever its ids."""


class Format(StrEnum):
    """The formats that a file's suffix need not show."""

    TREC = "trec"
    COCO = "coco"
    YOLO = "yolo"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What to take from a file. `riskbound.io.read` explains the fields that a user sets."""

    format: Format | None = None
    label_columns: tuple[str, ...] = ()
    id_column: str | None = None
    group_column: str | None = None
    unit_column: str | None = None
    weight_column: str | None = None
    extra_columns: tuple[str, ...] = ()
    score_columns: tuple[str, ...] = ()
    classes: tuple[str, ...] | None = None
    with_labels: bool = True
    label_kind: LabelKind | None = None
    binary_classes: tuple[str, ...] | None = None
    ignore: Label | None = None
    skip_unlabelled: bool = False
    mask_threshold: float | None = None
    mask_name: str | None = None
    skip_unpaired: bool = False
    min_relevance: float | None = None
    images: str | None = None
    categories: Numbering | None = None
    polygons: bool = False
    certified_columns: tuple[str, ...] = ()
    """The headers that a certificate was calibrated on, in the order in which it takes them."""
    certified_label_columns: tuple[str, ...] = ()
    score_count: int | None = None
    """How many scores a certificate takes for each row of a table."""
    more_paths: tuple[Path, ...] = ()
    """Further parts of the table of scores."""
    streams: bool = False
    """The caller takes a large table as arrays on disk, with class indices and no masked rows."""
    on_cluster: bool = False
    """The table is read by the workers of the present Dask client."""
    keeps_ids: bool = False
    class_column: str | None = None
    sheet_name: str | None = None
    example_axis: str | None = None

    @property
    def checks_repeats(self) -> bool:
        return self.with_labels and self.unit_column is None

    @property
    def names_scores(self) -> bool:
        return bool(self.score_columns or self.certified_columns or self.classes)

    def needs_column(self, header: str) -> bool:
        """Whether it could make a difference if only some rows had this column."""
        name = fold(header)
        labels = self.label_headers if self.with_labels else ()
        named = (*labels, *self.side_headers, *self.score_columns, *self.certified_columns)
        if name in map(fold, named) or is_id(header) or self.class_column is not None:
            return True
        if name in map(fold, self.label_headers) or self.score_columns or self.certified_columns:
            return False
        return not self.classes or any(fold(each) in name for each in self.classes)

    @property
    def has_several_labels(self) -> bool:
        return len(self.label_columns) > 1

    @property
    def label_headers(self) -> tuple[str, ...]:
        """What a table's label column may be called, the likeliest first."""
        return self.label_columns or ("label", "labels")

    @property
    def label_arrays(self) -> tuple[str, ...]:
        """What an .npz's array of labels may be called, the likeliest first."""
        return self.label_columns or ("labels", "label")

    @property
    def unit_header(self) -> str | None:
        """The unit column, if there is one to read."""
        return None if self.unit_column == NO_UNITS else self.unit_column

    @property
    def side_headers(self) -> tuple[str, ...]:
        """The columns that are named for another role than scores or labels."""
        roles = (self.id_column, self.group_column, self.unit_header, self.weight_column)
        return (*filter(None, roles), *self.extra_columns)

    @property
    def likely_headers(self) -> tuple[str, ...]:
        """Every name by which a header row can be recognised."""
        scores = (*self.score_columns, *self.certified_columns, *(self.classes or ()))
        return (
            *self.label_headers,
            *self.side_headers,
            *scores,
            *filter(None, [self.class_column]),
        )
