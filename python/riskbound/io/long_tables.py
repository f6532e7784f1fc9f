"""Long tables, with a row for each id and class, read as tables with a column for each class."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from riskbound.errors import InputError
from riskbound.io.id_names import ID_OF_A_CLASS, is_id, is_id_or_index
from riskbound.io.long_labels import LabelForm, flagged_classes, label_form
from riskbound.io.long_rows import Batches, ExampleRows, Gatherer
from riskbound.io.names import Names, fold, quoted, repeated
from riskbound.io.options import NUMERIC_KINDS, ReadOptions
from riskbound.io.sheet import Sheet
from riskbound.io.stacking import stacked
from riskbound.support.arrays import Indices
from riskbound.support.names import listed


class LongTable:
    """A long table as the wide one that holds the same examples.

    It is a source like any other, to be read with its own `options`, which name the score columns,
    the classes and the id column. An example can span parts, so `batches` must cover them all.
    """

    index_columns: Collection[int] = ()

    def __init__(
        self,
        path: Path,
        headers: Sequence[str],
        batches: Batches,
        options: ReadOptions,
        *,
        class_column: str,
    ) -> None:
        self.path, self._long_headers, self._long_options = path, headers, options
        if len(options.score_columns) > 1 or options.has_several_labels:
            raise InputError(
                f"with --class-column, {path} has one score and one label in each row: give "
                "--score-column and --label-column at most once"
            )
        self._names = names = Names(headers)
        (self._class,) = names.find_all([class_column], what="column", where=path)
        self._label = next(iter(self._found(options.label_headers)), None)
        if options.with_labels and self._label is None:
            raise InputError(
                f"{path} has no label column {options.label_headers[0]!r}. Name one with "
                f"--label-column. The columns are {listed(headers)}"
            )
        for header in options.side_headers:
            names.find_all([header], what="column", where=path)
        self._sides = self._found(options.side_headers)
        if self._class in (self._label, *self._sides):
            raise InputError(
                f"{path}: {headers[self._class]!r} says which class a row's score is for, so it "
                "cannot be the label, the id or any other column too"
            )
        id_at = self._id_column()
        self._gatherer = Gatherer(
            path,
            batches,
            key_columns=list(dict.fromkeys([*self._found([options.unit_header]), id_at])),
            class_column=self._class,
            classes=options.classes or options.binary_classes or options.certified_columns,
        )
        classes = self._gatherer.classes
        if len(classes) < 2:
            raise InputError(f"{path} has only the class {classes[0]!r}: leave out --class-column")
        knows_no_names = not (options.classes or options.certified_columns)
        are_positions = classes == tuple(map(str, range(len(classes))))
        if options.score_count is not None and knows_no_names and not are_positions:
            raise InputError(
                f"the certificate knows its classes only by position, and {path} calls them "
                f"{listed(classes)}. Number them from 0, or calibrate with --classes"
            )
        self._settle_columns(iter(self._gatherer), id_at)
        self.headers = [*(headers[at] for at in self._carried), *classes]
        if (twice := repeated(self.headers)) is not None:
            raise InputError(f"{path}: {twice!r} is a class and a column. Rename the column")
        self.options = replace(
            options,
            id_column=headers[id_at],
            score_columns=classes,
            classes=options.classes if options.label_kind in NUMERIC_KINDS else classes,
            binary_classes=None,
        )

    def batches(self) -> Iterator[Sheet]:
        """The wide table's rows. Where ids come in runs, memory grows by 8 bytes for each."""
        for examples in self._gatherer:
            sheet = self._widened(examples)
            if sheet.table.num_rows:
                yield sheet

    def load(self, scores: Collection[int], *, other_numbers: Collection[int] = ()) -> Sheet:
        """All the rows at once. The scores are numbers already."""
        sheets = [self._widened(examples) for examples in self._gatherer]
        return replace(stacked(sheets, self.path), seams=())

    def _found(self, headers: Sequence[str | None]) -> list[int]:
        """The positions of those of these columns that the table has."""
        positions = (self._names.find(header) for header in headers if header)
        return list(dict.fromkeys(at for at in positions if at is not None))

    def _spare_columns(self) -> list[int]:
        taken = {self._class, self._label, *self._sides}
        return [at for at, header in enumerate(self._long_headers) if header and at not in taken]

    def _id_column(self) -> int:
        options, headers = self._long_options, self._long_headers
        if options.id_column is not None:
            return self._names.find_all([options.id_column], what="column", where=self.path)[0]
        ids = [
            at
            for at in self._spare_columns()
            if is_id(headers[at]) and not ID_OF_A_CLASS.fullmatch(fold(headers[at]))
        ]
        ids = ids or self._found([options.unit_header])
        if len(ids) != 1:
            raise InputError(
                f"{self.path}: nothing shows which rows are one example. Name the column that "
                f"they share with --id-column. The columns are {listed(headers)}"
            )
        return ids[0]

    def _settle_columns(self, batches: Iterator[ExampleRows], id_at: int) -> None:
        """Learn from the first examples where the scores are, and what each class has its own."""
        options, headers = self._long_options, self._long_headers
        first = next(batches)
        self._score = self._score_column(first)
        self._label_form = LabelForm.REPEATED
        labels = []
        if options.with_labels and self._label is not None:
            classes = self._gatherer.classes
            self._label_form = label_form(chain([first], batches), self._label, classes, options)
            labels = [self._label]
        extras = self._found(options.extra_columns)
        self._by_class = [at for at in extras if first.first_difference(at) is not None]
        if self._label_form == LabelForm.NUMBERS:
            self._by_class += labels
        self._shared = list(dict.fromkeys([id_at, *self._sides, *labels]))
        # Other ids, such as a patient's, go along so that it is noticed if examples share them.
        other_ids = [
            at
            for at in self._spare_columns()
            if at != self._score and is_id_or_index(headers[at]) and first.sheet.is_plain(at)
            if first.first_difference(at) is None
        ]
        self._carried = list(dict.fromkeys([*self._shared, *other_ids]))

    def _score_column(self, first: ExampleRows) -> int:
        headers, spare = self._long_headers, self._spare_columns()
        if named := self._long_options.score_columns:
            (at,) = self._names.find_all(named, what="column", where=self.path)
            if at not in spare:
                raise InputError(f"{self.path}: {headers[at]!r} cannot be the score and more")
            return at
        numeric = [
            at
            for at in spare
            if first.sheet.is_plain(at) and not is_id_or_index(headers[at])
            if first.sheet.may_hold_numbers(at)
        ]
        # A number that all the rows of an id share, such as an age, is no score of a class.
        candidates = [at for at in numeric if first.first_difference(at) is not None] or numeric
        if len(candidates) != 1:
            among = listed([headers[at] for at in candidates] or headers)
            raise InputError(
                f"{self.path}: nothing shows which of {among} is the score. "
                "Name it with --score-column"
            )
        return candidates[0]

    def _widened(self, examples: ExampleRows) -> Sheet:
        examples = examples.alone()
        flags = None
        if self._label is not None and self._label_form == LabelForm.FLAGS:
            classes, options = self._gatherer.classes, self._long_options
            examples, flags = flagged_classes(examples, self._label, classes, options)
        sheet, rows = examples
        firsts: Indices = rows.min(axis=1)
        columns = []
        for at in self._carried:
            if at == self._label and flags is not None:
                columns.append(flags)
            elif at in self._by_class:
                columns.append(_lists_of_numbers(examples, at))
            else:
                if at in self._shared:
                    self._check_rows_agree(examples, at)
                columns.append(sheet.table.column(at).take(firsts))
        scores = sheet.numbers(self._score).combine_chunks()
        columns += [scores.take(rows_of_class) for rows_of_class in rows.T]
        return replace(
            sheet,
            headers=self.headers,
            table=pa.table(columns, names=[str(at) for at in range(len(columns))]),
            locate=lambda row: sheet.locate(int(firsts[row])),
            # Text has no lists, so a table that holds some is read as one with types is.
            is_text=sheet.is_text and self._label_form == LabelForm.REPEATED,
        )

    def _check_rows_agree(self, examples: ExampleRows, column: int) -> None:
        difference = examples.first_difference(column)
        if difference is None:
            return
        sheet, (earlier, row) = examples.sheet, sorted(difference)
        here, there = (quoted(str(sheet.table.column(column)[at].as_py())) for at in (row, earlier))
        advice = "The rows of an id must agree in this column"
        if column == self._label:
            advice = "Give the true class in every row of an id, or else 0 or 1 for the row's class"
        problem = (
            f"{self._gatherer.describe(sheet, row)} has {here} here, but {there} at "
            f"{sheet.locate(earlier)}. {advice}"
        )
        raise sheet.error(row, column, problem)


def _lists_of_numbers(examples: ExampleRows, column: int) -> Any:
    """For each example, a list with the number of each class."""
    sheet, rows = examples
    truths = sheet.booleans_or_none(column)
    numbers = sheet.numbers(column).combine_chunks() if truths is None else pa.array(truths * 1.0)
    return pa.FixedSizeListArray.from_arrays(pc.take(numbers, rows.ravel()), rows.shape[1])
