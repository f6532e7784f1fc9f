"""The examples in some of a log's parts, where the reader only knows the log as a whole."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from riskbound import Certificate
from riskbound.cli.input_files import InputFiles
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.errors import require
from riskbound.io.file_data import with_rows
from riskbound.io.names import Names
from riskbound.io.options import ReadOptions, is_table
from riskbound.io.parts import DELIMITED, find_parts, table_suffix
from riskbound.io.text_files import NoRows
from riskbound.support.arrays import Indices

if TYPE_CHECKING:
    from riskbound.io.sheet import Sheet


class LabelledParts:
    """Parts that hold their own labels, so that any of them can be read without the rest."""

    def __init__(self, parts: Sequence[Path], files: InputFiles, certificate: Certificate) -> None:
        self._parts, self._files, self._certificate = parts, files, certificate

    def has_examples(self, part: Path) -> bool:
        if _has_labelled_rows(part, self._files):
            return True
        self._check_not_damaged(part)
        return False

    def _check_not_damaged(self, part: Path) -> None:
        """Only beside a part with rows can the reader tell a lone header from a damaged line."""
        from riskbound.io.logs import Log

        if table_suffix(part) in DELIMITED and self._last_with_rows is not None:
            # Opening the two as one log raises the error, if there is one.
            Log([self._last_with_rows, part], _options(self._files))

    @cached_property
    def _last_with_rows(self) -> Path | None:
        texts = (part for part in reversed(self._parts) if table_suffix(part) in DELIMITED)
        return next((part for part in texts if _has_labelled_rows(part, self._files)), None)

    def read(self, parts: Sequence[Path]) -> LoadedExamples:
        """They are read as one table, as a unit may span them."""
        files = replace(self._files, data=parts[0], more_data=parts[1:], scores=None)
        return files.for_certificate(self._certificate, with_labels=True)


class PartsWithLabelsApart(LabelledParts):
    """The labels are those of the whole log, so all of it is paired before any rows are chosen."""

    def has_examples(self, part: Path) -> bool:
        if not self._row_counts[part] or not self._has_any_label:
            return False
        return len(self._examples_in(part)) > 0

    def read(self, parts: Sequence[Path]) -> LoadedExamples:
        chosen = np.concatenate([self._examples_in(part) for part in parts])
        data = with_rows(self._whole.data, chosen)
        return replace(self._whole, data=data, rows=self._rows[chosen])

    @cached_property
    def _has_any_label(self) -> bool:
        labels = self._files.labels
        if labels is None or not (self._files.skip_unlabelled and is_table(labels)):
            return True
        return any(_has_labelled_rows(part, self._files) for part in find_parts([labels]))

    @cached_property
    def _row_counts(self) -> dict[Path, int]:
        return {
            part: sum(sheet.table.num_rows for sheet in _sheets(part, self._files, whole=True))
            for part in self._parts
        }

    @cached_property
    def _first_rows(self) -> dict[Path, int]:
        starts = np.cumsum([0, *self._row_counts.values()]).tolist()
        return dict(zip(self._parts, starts, strict=False))

    @cached_property
    def _whole(self) -> LoadedExamples:
        if self._files.more_data:
            return super().read(self._parts)  # The paths that were given may overlap.
        return self._files.for_certificate(self._certificate, with_labels=True)

    @cached_property
    def _rows(self) -> Indices:
        """Each example's row in the log. They differ where a row has no label."""
        rows = self._whole.rows
        return np.arange(len(self._whole.data.scores)) if rows is None else rows

    def _examples_in(self, part: Path) -> Indices:
        first = self._first_rows[part]
        start, stop = np.searchsorted(self._rows, [first, first + self._row_counts[part]])
        return np.arange(start, stop)


def _has_labelled_rows(part: Path, files: InputFiles) -> bool:
    """Without --skip-unlabelled any row will do, as the reader must refuse a missing label."""
    for sheet in _sheets(part, files, whole=False):
        found = map(Names(sheet.headers).find, _options(files).label_headers)
        columns = [at for at in found if at is not None][: len(files.label_columns) or 1]
        if not (files.skip_unlabelled and columns):
            return True
        if not all(sheet.missing_rows(at).all() for at in columns):
            return True
    return False


def _sheets(part: Path, files: InputFiles, *, whole: bool) -> Iterator["Sheet"]:
    """The part's rows, if it has any."""
    require("pyarrow", extra="tables")
    from riskbound.io.logs import Log

    if part.stat().st_size:
        with suppress(NoRows):
            log = Log([part], _options(files))
            yield from log.columns.read(log.parts[0], (), (), whole=whole)


def _options(files: InputFiles) -> ReadOptions:
    return ReadOptions(
        label_columns=tuple(files.label_columns),
        skip_unlabelled=files.skip_unlabelled,
        sheet_name=files.sheet,
    )
