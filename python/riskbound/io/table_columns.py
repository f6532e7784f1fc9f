"""Opening a table, and finding the columns that the options name."""

from collections.abc import Collection, Sequence
from functools import cache, cached_property

import numpy as np
import pyarrow as pa

from riskbound.errors import InputError
from riskbound.io.class_headers import columns_of
from riskbound.io.id_names import is_id_or_index
from riskbound.io.names import Names, as_number, fold
from riskbound.io.options import NUMERIC_KINDS, ReadOptions
from riskbound.io.sheet import Sheet
from riskbound.io.side_columns import SideColumns
from riskbound.io.sources import Source
from riskbound.support.arrays import Array
from riskbound.support.names import listed


class Table:
    """A file whose header is known, with the positions of the columns that have a role."""

    def __init__(self, file: Source, options: ReadOptions) -> None:
        self.file, self.options, self.headers, path = file, options, file.headers, file.path
        self.names = Names(self.headers)
        self.named_scores = self._named_scores()
        labels = (self.names.find(name) for name in options.label_headers)
        self.label = next((at for at in labels if at not in (None, *self.named_scores)), None)
        self.labels = {self.label, *map(self.names.find, options.label_columns)} - {None}
        """The positions of all the label columns, of which `label` is the first."""
        sides = [self.names.find(name) for name in options.side_headers]
        if clash := [self.headers[at] for at in self.named_scores if at in sides]:
            raise InputError(
                f"{path}: the column {clash[0]!r} is a score, so not an id, a group or a unit, "
                "nor a weight or an extra"
            )
        taken = {*self.labels, *sides, *self.file.index_columns}
        self.others = [at for at in range(len(self.headers)) if at not in taken]

    def _named_scores(self) -> list[int]:
        """The columns that the user names, or else a certificate's, or else the classes'."""
        options = self.options
        wanted = options.score_columns or options.certified_columns
        if set(map(fold, wanted)) == set(map(fold, options.certified_columns)):
            wanted = options.certified_columns
        are_missing = any(self.names.find(name) is None for name in wanted)
        if options.classes and not options.score_columns and (are_missing or not wanted):
            return columns_of(dict(enumerate(self.headers)), options.classes) or []
        return self.names.find_all(wanted, what="column", where=self.file.path)

    def label_position(self) -> int:
        if self.label is None:
            raise self.no_label_column()
        return self.label

    def no_label_column(self) -> InputError:
        advice = "Name one with --label-column"
        if self.options.label_kind == "numbers":
            advice += ", and repeat that if there are several"
        return InputError(
            f"{self.file.path} has no label column {self.options.label_headers[0]!r}. "
            f"{advice}. The columns are {listed(list(filter(None, self.headers)))}"
        )

    def label_positions(self, headers: Sequence[str]) -> list[int]:
        """Where these label columns are. None of them can be a score too."""
        positions = self.names.find_all(headers, what="label column", where=self.file.path)
        if clash := [self.headers[at] for at in positions if at in self.named_scores]:
            raise InputError(f"{self.file.path}: {clash[0]!r} cannot be both a score and a label")
        return positions

    @property
    def likely_scores(self) -> list[int]:
        return self.named_scores or [
            at for at in self.others if not is_id_or_index(self.headers[at])
        ]

    def numeric_columns(self) -> tuple[list[int], list[int]]:
        """The likely scores, and the other columns that help to tell the decimal mark."""
        options = self.options
        if options.with_labels:
            self.label_position()
        has_numbers = options.with_labels and options.label_kind in NUMERIC_KINDS
        return self.likely_scores, self.with_side_numbers(self.labels if has_numbers else ())

    def with_side_numbers(self, labels: Collection[int | None]) -> list[int]:
        """These columns of labels, with those of the weights and the extras."""
        headers = filter(None, (self.options.weight_column, *self.options.extra_columns))
        return [at for at in (*labels, *map(self.names.find, headers)) if at is not None]

    def load(self, scores: Sequence[int], *, other_numbers: Collection[int] = ()) -> Sheet:
        sheet = self.file.load(set(scores), other_numbers=other_numbers)
        if not sheet.table.num_rows:
            raise InputError(f"{sheet.path} has no rows")
        return sheet

    def check_header(self, sheet: Sheet, columns: Sequence[int], option: str) -> None:
        """Without a header row, the first example would be lost to it."""
        headers = [self.headers[at] for at in columns]
        values = [as_number(header) for header in headers]
        counting = any(values == list(range(start, start + len(values))) for start in (0, 1))
        if sheet.is_text and None not in values and not counting:
            raise InputError(
                f"{self.file.path} seems to have no header row: it starts with "
                f"{listed(headers)}. Add one or, if that row is the header, use {option}"
            )

    def side_columns(self, sheet: Sheet, used: Collection[int | None]) -> SideColumns:
        """The columns beside the scores and labels, which are `used`."""

        @cache
        def text(at: int) -> Array:
            # Parsing a column as numbers has lost the difference between "007" and "7".
            was_parsed = sheet.is_text and pa.types.is_floating(sheet.table.column(at).type)
            return (self._unparsed if was_parsed else sheet).strings(at)

        def may_name_rows(at: int) -> bool:
            # Bytes under any other header may be whole images.
            is_id_in_bytes = sheet.holds_bytes(at) and is_id_or_index(self.headers[at])
            return sheet.is_plain(at) or is_id_in_bytes

        return SideColumns(
            path=sheet.path,
            headers=self.headers,
            spare=[at for at in range(len(self.headers)) if at not in used and may_name_rows(at)],
            text=text,
            coded=lambda at: sheet.coded(at) if sheet.is_plain(at) else None,
            numbers=lambda at: np.asarray(sheet.numbers(at).to_numpy()),
            values=sheet.values,
            error=sheet.error,
        )

    @cached_property
    def _unparsed(self) -> Sheet:
        return self.load(())
