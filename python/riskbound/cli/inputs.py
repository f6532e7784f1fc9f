"""Reading the examples as a calibration or a certificate needs them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from riskbound.arrays import Array, Indices
from riskbound.certificate import Certificate
from riskbound.cli import console
from riskbound.data.labels import Name
from riskbound.errors import InputError
from riskbound.io import TABLES, Dataset, LabelKind, read
from riskbound.io.folders import Files
from riskbound.io.names import as_number, fold, listing
from riskbound.io.numpy_files import Archive

_TABLE_TASKS = {"binary", "multiclass", "multilabel", "regression"}
_BOUNDS_IN_ORDER = {2: ("lower", "upper"), 3: ("lower", "point", "upper")}


@dataclass(frozen=True)
class Input:
    """Examples in the form that the library takes."""

    data: Dataset
    path: Path
    classes: Sequence[Name] | None
    rows: Indices | None = None
    """Each example's row in its table, if some rows were left out."""

    @contextmanager
    def naming_examples(self) -> Iterator[None]:
        """Turn the example's number in an error into its file, id or row."""
        try:
            yield
        except InputError as error:
            if error.example is None or error.example >= len(self.data.scores):
                raise
            raise InputError(f"{self._place(error.example)}: {error.args[0]}") from error

    def _place(self, example: int) -> str:
        columns = (self.data.scores, self.data.labels)
        if files := [str(each.paths[example]) for each in columns if isinstance(each, Files)]:
            return " with ".join(files)
        name = "" if self.data.ids is None else f" ({str(self.data.ids[example])!r})"
        if self.data.score_columns is None:
            return f"{self.path}, example {example}{name}"
        row = example if self.rows is None else self.rows[example]
        return f"{self.path}, row {row + 1} of the data{name}"


@dataclass(frozen=True)
class Source:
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

    @property
    def is_table(self) -> bool:
        return self.path.suffix.lower() in TABLES

    def arrays(self) -> Mapping[str, Array]:
        """The arrays of an .npz, for whoever needs one before the examples are read."""
        is_archive = self.path.suffix.lower() == ".npz" and self.path.is_file()
        return Archive(self.path) if is_archive else {}

    def for_calibration(
        self, tasks: set[str], classes: Sequence[Name] | None, ignore: Name | None
    ) -> Input:
        """The examples for plugins of these tasks. A table's `classes` are among its headers."""
        names = None if classes is None else tuple(map(str, classes))
        is_binary = self.is_table and len(self.score_columns or ()) == 1 and len(names or ()) == 2
        # An archive's costs or tree follow its own order of classes, which must therefore stay.
        keeps_order = "class_names" in self.arrays()
        data = self._read(tasks, names, ignore, is_binary=is_binary, keeps_order=keeps_order)
        return self._input(data, classes or data.classes, ignore)

    def for_certificate(self, certificate: Certificate, *, with_labels: bool) -> Input:
        """The examples, with the columns that the certificate was calibrated on."""
        layout, contents = certificate.rule.layout, certificate.contents
        if contents.grouping == "group" and self.group_column is None:
            raise InputError("this certificate has a λ for each group: give --group-column")
        if contents.grouping != "group" and self.group_column is not None:
            raise InputError("this certificate has no groups: leave out --group-column")
        if self.is_table and layout.ndim > 2:
            raise InputError(f"the certificate's task is {layout.task}, which does not fit a table")
        names = None if layout.classes is None else tuple(map(str, layout.classes))
        is_binary = layout.task == "binary"
        source = self
        if self.is_table and not self.score_columns:
            source = replace(self, score_columns=contents.columns)
        # The readers can rearrange only classes that are on the last axis.
        keeps_order = layout.class_axis not in (None, layout.ndim - 1)
        data = source._read(
            {layout.task},
            names,
            layout.ignore,
            keeps_order=keeps_order,
            is_binary=is_binary,
            with_labels=with_labels,
        )
        if data.score_columns and not source.score_columns and (is_binary or names is None):
            self._check_unnamed(data.score_columns, layout.task, layout.width or 1)
        return self._input(data, layout.classes, layout.ignore)

    def _read(
        self,
        tasks: set[str],
        classes: tuple[str, ...] | None,
        ignore: Name | None,
        *,
        keeps_order: bool,
        is_binary: bool,
        with_labels: bool = True,
    ) -> Dataset:
        """`classes` are found by name or, with `keeps_order`, must be in that order already."""
        with console.progress(f"Reading {self.path.name}"):
            data = read(
                self.data,
                scores=self.scores,
                labels=self.labels,
                label_column=self.label_column,
                id_column=self.id_column,
                group_column=self.group_column,
                score_columns=self.score_columns,
                classes=None if is_binary or keeps_order else classes,
                binary_classes=classes if is_binary else None,
                with_labels=with_labels,
                label_kind=_label_kind(tasks),
                ignore=None if ignore is None else str(ignore),
            )
        if classes and data.classes not in (None, classes) and not self.is_table:
            raise InputError(
                f"{self.path} has the class_names {listing(data.classes or ())}, "
                f"where {listing(classes)} are expected, in that order"
            )
        return data

    def _check_unnamed(self, found: Sequence[str], task: str, width: int) -> None:
        """The certificate knows no headers, so take the table's columns only if they must be it."""
        words = [set(fold(header).split()) for header in found]
        bounds = zip(_BOUNDS_IN_ORDER.get(width, ()), words, strict=False)
        are_bounds = all(bound in header for bound, header in bounds)
        if len(found) != width or (task == "regression" and not are_bounds):
            raise InputError(
                f"the certificate takes {width} unnamed column{'s' * (width > 1)} of scores, and "
                f"{self.path} has {listing(found)}. Name them, in order, with --score-column"
            )
        if task != "regression" and width > 1 and list(found) != list(map(str, range(width))):
            console.note(
                "warning: the certificate has no class names, so the columns are taken in the "
                f"file's order: {listing(found)}"
            )

    def _input(self, data: Dataset, classes: Sequence[Name] | None, ignore: Name | None) -> Input:
        labels, rows = data.labels, None
        from_table = (self.labels or self.path).suffix.lower() in TABLES
        if not (from_table and isinstance(labels, np.ndarray)):
            return Input(data, self.path, classes)
        if ignore is not None and np.ma.is_masked(labels):
            rows = np.flatnonzero(~np.ma.getmaskarray(labels).reshape(len(labels), -1)[:, 0])
            data, labels = _only(data, rows), labels[rows]
        labels = np.asarray(labels)
        # A table's labels are indices by now, which must not pass for names, nor for `ignore`.
        if classes and labels.ndim == 1 and (ignore is not None or _may_mislead(classes)):
            labels = np.array(classes)[labels.astype(np.intp)]
        return Input(replace(data, labels=labels), self.path, classes, rows)


def _label_kind(tasks: set[str]) -> LabelKind | None:
    tasks = tasks & _TABLE_TASKS
    if not tasks or "regression" in tasks:
        return "number" if len(tasks) == 1 else None
    return "one-class" if tasks == {"multiclass"} else "classes"


def _may_mislead(classes: Sequence[Name]) -> bool:
    numbers = [as_number(str(name)) for name in classes]
    return None not in numbers and numbers != list(range(len(classes)))


def _only(data: Dataset, rows: Indices) -> Dataset:
    columns: dict[str, Any] = {"scores": data.scores, "groups": data.groups, "ids": data.ids}
    return replace(data, **{name: c[rows] for name, c in columns.items() if c is not None})
