"""Reading the files that the options name, as a calibration or a certificate needs them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from riskbound import Certificate
from riskbound.cli import console
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.cli.plugin_tasks import common_label_kind, in_order_for
from riskbound.contracts import RecordTask, Schema, Task
from riskbound.errors import InputError, require
from riskbound.io import FileData
from riskbound.io.groups import spelled_as
from riskbound.io.indexed import scores_path, with_indices
from riskbound.io.names import as_texts
from riskbound.io.numpy_files import holds_named_arrays, open_arrays
from riskbound.io.options import NO_UNITS, Format, Label, ReadOptions
from riskbound.io.parts import find_parts, is_pattern, is_table
from riskbound.io.reading import format_of, read_files
from riskbound.support.arrays import Array
from riskbound.support.names import listed
from riskbound.tasks.lists import Lists


@dataclass(frozen=True, kw_only=True)
class InputFiles:
    """Where the options say that the examples are."""

    data: Path | None
    scores: Path | None
    labels: Path | None = None
    format: Format | None = None
    label_columns: Sequence[str] = ()
    id_column: str | None = None
    group_column: str | None = None
    unit_column: str | None = None
    weight_column: str | None = None
    extra_columns: Sequence[str] = ()
    score_columns: Sequence[str] | None = None
    skip_unlabelled: bool = False
    mask_threshold: float | None = None
    mask_name: str | None = None
    skip_unpaired: bool = False
    min_relevance: float | None = None
    images: str | None = None
    categories: Any = None
    polygons: bool = False
    class_column: str | None = None
    sheet: str | None = None
    example_axis: str | None = None
    more_data: Sequence[Path] = ()
    """The further files or folders of a log."""
    scheduler: str | None = None
    streams: bool = True
    """A large table may stay on disk, as the command does not pick rows from all over it."""

    @property
    def path(self) -> Path:
        """The file or folder of scores."""
        path = self.data or self.scores
        if path is None:
            raise InputError("name a data file, or give --scores")
        return path

    @property
    def paths(self) -> list[Path]:
        """Every file and folder that is read, the parts of a log included."""
        images = None if self.images is None else Path(self.images)
        paths: list[Path] = []
        for path in filter(None, (self.data, *self.more_data, self.scores, self.labels, images)):
            has_parts = (
                self.format is None and (path.is_dir() or is_pattern(path)) and is_table(path)
            )
            if not is_pattern(path):
                paths.append(path)
            if has_parts:
                paths += find_parts([path])
        return paths

    @property
    def holds_maps(self) -> bool:
        """Whether the scores are a folder with a file for each example."""
        return self.path.is_dir() and not (is_table(self.path) or holds_named_arrays(self.path))

    @property
    def is_run(self) -> bool:
        return format_of(self.path, self.format) == Format.TREC

    @property
    def holds_boxes(self) -> bool:
        return format_of(self.path, self.format) in (Format.COCO, Format.YOLO)

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Within this block, Dask's work goes to the cluster of --scheduler, if there is one."""
        if self.scheduler is None:
            yield
            return
        try:
            client = require("distributed", extra="dask").Client(self.scheduler)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the scheduler {self.scheduler}: {error}") from error
        with client:
            yield

    def arrays(self) -> Mapping[str, Array]:
        """The arrays of an .npz, for whoever needs one before the examples are read."""
        return open_arrays(self.path) if holds_named_arrays(self.path) else {}

    def only_arrays(self) -> FileData:
        """Those arrays as data without examples, in which a parameter's @NAME can be found."""
        return FileData(scores=(), arrays=self.arrays())

    def with_extras(self, names: Iterable[str]) -> "InputFiles":
        """The same files, from which these columns are taken too."""
        return replace(self, extra_columns=tuple(dict.fromkeys([*self.extra_columns, *names])))

    def for_calibration(
        self, *, tasks: Sequence[Task], classes: Sequence[Label] | None, ignore: Label | None
    ) -> LoadedExamples:
        """The examples to calibrate on. A table's `classes` are among its headers."""
        is_wide = is_table(self.path) and self.class_column is None
        has_one_column = is_wide and len(self.score_columns or ()) == 1
        data = self._read(
            tasks=tasks,
            classes=as_texts(classes),
            ignore=ignore,
            is_binary=has_one_column and len(classes or ()) == 2,
            # An archive's costs or tree follow its own order of classes, so that order must stay.
            keeps_order="class_names" in self.arrays(),
        )
        takes_single_scores = any(1 in task.axes for task in tasks)
        if not takes_single_scores and any(isinstance(task, Lists) for task in tasks):
            self._check_makes_lists(data, "this loss with this family")
        examples = LoadedExamples(
            data=data, path=self.path, classes=classes or data.classes, ignore=ignore
        )
        return examples.without_masked_rows()

    def for_certificate(self, certificate: Certificate, *, with_labels: bool) -> LoadedExamples:
        """The examples, with the columns that the certificate was calibrated on."""
        self._check_suits(certificate)
        needs = list(certificate.family.needs)
        # Predicting must work where the losses are not installed, and without what they need.
        if with_labels:
            self._check_can_measure(certificate)
            needs += [name for loss in certificate.losses for name in loss.needs]
        schema = certificate.rule.schema
        classes, ignore = schema.classes, schema.ignore
        # With one score for each example, any classes are the words for false and true.
        is_flag = schema.ndim == 1 and not schema.task.makes_intervals
        is_binary = is_flag or schema.has_binary_classes
        data = self.with_extras(needs)._read(
            tasks=[schema.task],
            classes=as_texts(classes) or self._headers_as_classes(schema),
            ignore=ignore,
            is_binary=is_binary,
            # The readers can rearrange only classes that are on the last axis.
            keeps_order=schema.class_axis not in (None, schema.ndim - 1),
            with_labels=with_labels,
            certified_columns=schema.columns or (),
            certified_label_columns=schema.label_columns or (),
            score_count=_score_count(schema),
        )
        if schema.is_ragged:
            self._check_makes_lists(data, "this certificate")
        are_named = self.score_columns or schema.columns or (classes and not is_binary)
        if data.score_columns and not are_named:
            self._check_unnamed(data, schema)
        if data.groups is not None:
            data = replace(data, groups=spelled_as(data.groups, certificate.rule.groups.known))
        if classes is None:
            # Such a certificate knows its classes by position, and could not look a name up.
            data = with_indices(data, ignore=ignore)
        examples = LoadedExamples(data=data, path=self.path, classes=classes, ignore=ignore)
        return examples.without_masked_rows()

    def _headers_as_classes(self, schema: Schema) -> tuple[str, ...] | None:
        """A certificate from a data frame may know only headers, which an .npz can name too."""
        arrays = self.arrays()
        if "class_names" not in arrays:
            return None
        names = np.ravel(arrays["class_names"]).astype(str).tolist()
        return schema.columns if set(names) & set(schema.columns or ()) else None

    def _read(
        self,
        *,
        tasks: Sequence[Task],
        classes: tuple[str, ...] | None,
        ignore: Label | None,
        is_binary: bool,
        keeps_order: bool,
        with_labels: bool = True,
        certified_columns: tuple[str, ...] = (),
        certified_label_columns: tuple[str, ...] = (),
        score_count: int | None = None,
    ) -> FileData:
        """`classes` are found by name or, with `keeps_order`, must be in that order already."""
        label_columns = self.label_columns
        # Names that a certificate knows are put in its order, whatever their words suggest.
        if sorted(label_columns) != sorted(certified_label_columns):
            label_columns = in_order_for(tasks, label_columns)
        paths = [scores_path(self.data, self.scores), *self.more_data]
        if self.scheduler is not None:
            paths = [path.absolute() for path in paths]  # The workers have folders of their own.
        options = ReadOptions(
            more_paths=tuple(paths[1:]),
            streams=self.streams or self.scheduler is not None,
            on_cluster=self.scheduler is not None,
            class_column=self.class_column,
            sheet_name=self.sheet,
            example_axis=self.example_axis,
            keeps_ids=not with_labels,
            format=self.format,
            label_columns=tuple(label_columns),
            id_column=self.id_column,
            group_column=self.group_column,
            score_columns=tuple(self.score_columns or ()),
            classes=None if is_binary or keeps_order else classes,
            binary_classes=classes if is_binary else None,
            with_labels=with_labels,
            label_kind=common_label_kind(tasks),
            ignore=ignore,
            unit_column=self.unit_column,
            weight_column=self.weight_column,
            extra_columns=tuple(self.extra_columns),
            skip_unlabelled=self.skip_unlabelled,
            mask_threshold=self.mask_threshold,
            mask_name=self.mask_name,
            skip_unpaired=self.skip_unpaired,
            min_relevance=self.min_relevance,
            images=self.images,
            categories=self.categories,
            polygons=self.polygons,
            certified_columns=certified_columns,
            certified_label_columns=certified_label_columns,
            score_count=score_count,
        )
        with console.progress(f"Reading {self.path.name}"):
            data = read_files(paths[0], self.labels, options)
        if classes and data.classes not in (None, classes) and not is_table(self.path):
            raise InputError(
                f"{self.path} has the class_names {listed(data.classes or ())}, "
                f"where {listed(classes)} are expected, in that order"
            )
        return data

    def _check_makes_lists(self, data: FileData, taker: str) -> None:
        if data.units is None and data.is_flat:
            raise InputError(
                f"{taker} takes lists, and {self.path} has one score in each row: give "
                "--unit-column, to say which rows make one list"
            )

    def _check_suits(self, certificate: Certificate) -> None:
        has_groups = certificate.contents.grouping == "group"
        if has_groups and self.group_column is None:
            raise InputError("this certificate has a λ for each group: give --group-column")
        if not has_groups and self.group_column is not None:
            raise InputError("this certificate has no groups: leave out --group-column")
        task = certificate.rule.schema.task
        takes_boxes = isinstance(task, RecordTask)
        if self.holds_boxes and not takes_boxes:
            raise InputError(f"{self.path} holds boxes, but the certificate's task is {task.name}")
        if takes_boxes and not self.holds_boxes:
            raise InputError(
                "this certificate is for a detector: give COCO results as .json, or a folder with "
                "--format yolo"
            )
        if is_table(self.path) and certificate.rule.schema.ndim > 2:
            raise InputError(f"the certificate's task is {task}, which does not fit a table")

    def _check_can_measure(self, certificate: Certificate) -> None:
        """The risk must be averaged as the certified one was."""
        contents = certificate.contents
        is_per_unit = contents.rows is not None and not certificate.rule.schema.is_ragged
        if is_per_unit and self.unit_column in (None, NO_UNITS) and not self.is_run:
            raise InputError("this certificate's risk is per unit: give --unit-column NAME")
        weighting = contents.weighting
        if weighting is not None and not weighting.is_pooled and self.weight_column is None:
            raise InputError("this certificate's risk is weighted: give --weight-column NAME")

    def _check_unnamed(self, data: FileData, schema: Schema) -> None:
        """A certificate that knows no headers takes as many columns as it was calibrated on."""
        headers = data.score_columns or ()
        width, expected = np.size(data.scores[0]), _score_count(schema)
        if expected not in (None, width):
            columns = "column" if expected == 1 else "columns"
            raise InputError(
                f"the certificate takes {expected} unnamed {columns} of scores, and "
                f"{self.path} has {listed(headers)}. Name them, in order, with --score-column"
            )
        are_numbered = list(headers) == list(map(str, range(width)))
        if len(headers) > 1 and not are_numbered and not schema.task.makes_intervals:
            console.note(
                "warning: the certificate has no class names, so the columns are taken in this "
                f"order: {listed(headers)}"
            )


def _score_count(schema: Schema) -> int | None:
    """How many scores the certificate takes in a row of a table, or None for any number."""
    return None if schema.is_ragged else schema.width or 1
