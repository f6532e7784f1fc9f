"""Reading the files that the options name, as a calibration or a certificate needs them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from riskbound import Certificate
from riskbound.cli import console
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.contracts import Schema
from riskbound.errors import InputError
from riskbound.io import FileData
from riskbound.io.indexed import scores_path, with_indices
from riskbound.io.names import as_texts, fold, listing
from riskbound.io.numpy_files import Archive
from riskbound.io.options import Label, LabelKind, ReadOptions, is_table
from riskbound.io.reading import read_files
from riskbound.support.arrays import Array

_BOUNDS_IN_ORDER = {2: ("lower", "upper"), 3: ("lower", "point", "upper")}
"""For each number of columns, the words that their headers must hold to pass for bounds."""


@dataclass(frozen=True, kw_only=True)
class InputFiles:
    """Where the options say that the examples are."""

    data: Path | None
    scores: Path | None
    labels: Path | None = None
    label_column: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    score_columns: Sequence[str] | None = None

    @property
    def path(self) -> Path:
        """The file or folder of scores."""
        path = self.data or self.scores
        if path is None:
            raise InputError("name a data file, or give --scores")
        return path

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.data, self.scores, self.labels) if path is not None]

    def arrays(self) -> Mapping[str, Array]:
        """The arrays of an .npz, for whoever needs one before the examples are read."""
        is_archive = self.path.suffix.lower() == ".npz" and self.path.is_file()
        return Archive(self.path) if is_archive else {}

    def for_calibration(
        self, *, label_kind: LabelKind | None, classes: Sequence[Label] | None, ignore: Label | None
    ) -> LoadedExamples:
        """The examples to calibrate on. A table's `classes` are among its headers."""
        has_one_column = is_table(self.path) and len(self.score_columns or ()) == 1
        data = self._read(
            label_kind=label_kind,
            classes=as_texts(classes),
            ignore=ignore,
            is_binary=has_one_column and len(classes or ()) == 2,
            # An archive's costs or tree follow its own order of classes, so that order must stay.
            keeps_order="class_names" in self.arrays(),
        )
        examples = LoadedExamples(data=data, path=self.path, classes=classes or data.classes)
        return examples.without_masked_rows()

    def for_certificate(self, certificate: Certificate, *, with_labels: bool) -> LoadedExamples:
        """The examples, with the columns that the certificate was calibrated on."""
        self._check_suits(certificate)
        files, schema = self, certificate.rule.schema
        if is_table(self.path) and not self.score_columns:
            files = replace(self, score_columns=schema.columns)
        classes, ignore = schema.classes, schema.ignore
        # With one score for each example, any classes are the words for false and true.
        is_binary = schema.ndim == 1 and not schema.task.makes_intervals
        data = files._read(
            label_kind=schema.task.table_labels,
            classes=as_texts(classes),
            ignore=ignore,
            is_binary=is_binary,
            # The readers can rearrange only classes that are on the last axis.
            keeps_order=schema.class_axis not in (None, schema.ndim - 1),
            with_labels=with_labels,
        )
        if data.score_columns and not files.score_columns and (is_binary or classes is None):
            self._check_unnamed(data.score_columns, schema)
        if classes is None:
            # Such a certificate knows its classes by position, and could not look a name up.
            data = with_indices(data, ignore=ignore)
        return LoadedExamples(data=data, path=self.path, classes=classes).without_masked_rows()

    def _read(
        self,
        *,
        label_kind: LabelKind | None,
        classes: tuple[str, ...] | None,
        ignore: Label | None,
        is_binary: bool,
        keeps_order: bool,
        with_labels: bool = True,
    ) -> FileData:
        """`classes` are found by name or, with `keeps_order`, must be in that order already."""
        options = ReadOptions(
            label_column=self.label_column,
            id_column=self.id_column,
            group_column=self.group_column,
            score_columns=tuple(self.score_columns or ()),
            classes=None if is_binary or keeps_order else classes,
            binary_classes=classes if is_binary else None,
            with_labels=with_labels,
            label_kind=label_kind,
            ignore=ignore,
        )
        with console.progress(f"Reading {self.path.name}"):
            data = read_files(scores_path(self.data, self.scores), self.labels, options)
        if classes and data.classes not in (None, classes) and not is_table(self.path):
            raise InputError(
                f"{self.path} has the class_names {listing(data.classes or ())}, "
                f"where {listing(classes)} are expected, in that order"
            )
        return data

    def _check_suits(self, certificate: Certificate) -> None:
        has_groups = certificate.contents.grouping == "group"
        if has_groups and self.group_column is None:
            raise InputError("this certificate has a λ for each group: give --group-column")
        if not has_groups and self.group_column is not None:
            raise InputError("this certificate has no groups: leave out --group-column")
        if is_table(self.path) and certificate.rule.schema.ndim > 2:
            task = certificate.rule.schema.task.name
            raise InputError(f"the certificate's task is {task}, which does not fit a table")

    def _check_unnamed(self, headers: Sequence[str], schema: Schema) -> None:
        """A certificate that knows no headers takes a table's columns only if they clearly fit."""
        are_intervals = schema.task.makes_intervals
        width = len(headers) if schema.is_ragged else schema.width or 1
        if len(headers) != width or (are_intervals and not _name_bounds(headers)):
            columns = "column" if width == 1 else "columns"
            raise InputError(
                f"the certificate takes {width} unnamed {columns} of scores, and "
                f"{self.path} has {listing(headers)}. Name them, in order, with --score-column"
            )
        if not are_intervals and width > 1 and list(headers) != list(map(str, range(width))):
            console.note(
                "warning: the certificate has no class names, so the columns are taken in the "
                f"file's order: {listing(headers)}"
            )


def _name_bounds(headers: Sequence[str]) -> bool:
    """Whether the headers say which bound each column is. A lone prediction needs no name."""
    words = _BOUNDS_IN_ORDER.get(len(headers), ())
    return all(word in fold(header).split() for word, header in zip(words, headers, strict=False))
