"""Which column of a table is what."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from riskbound.errors import InputError
from riskbound.io import score_columns
from riskbound.io.delimited import DelimitedFile
from riskbound.io.names import Names, listing, repeated
from riskbound.io.options import ReadOptions
from riskbound.io.parquet import ParquetFile
from riskbound.io.sheet import Sheet


class Table:
    """A file whose header is known, with the positions of the columns that have a role."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        is_parquet = path.suffix.lower() == ".parquet"
        self.file = ParquetFile(path) if is_parquet else DelimitedFile(path, options)
        self.options = options
        self.headers = self.file.headers
        if (twice := repeated(filter(None, self.headers))) is not None:
            raise InputError(f"{path} has two columns called {twice!r}: rename or remove one")
        self.names = Names(self.headers)
        self.named_scores = self.find(options.score_columns or options.classes or ())
        self.id = self.find([options.id_column])[0] if options.id_column else None
        self.group = self.find([options.group_column])[0] if options.group_column else None
        labels = (self.names.find(name) for name in options.label_headers)
        self.label = next((at for at in labels if at not in (None, *self.named_scores)), None)
        self.others = [
            at for at in range(len(self.headers)) if at not in (self.label, self.id, self.group)
        ]
        if clash := [self.headers[at] for at in self.named_scores if at not in self.others]:
            raise InputError(f"{path}: the column {clash[0]!r} is a score, so not an id or group")

    def find(self, wanted: Sequence[str]) -> list[int]:
        return self.names.find_all(wanted, what="column", where=self.file.path)

    @property
    def is_text(self) -> bool:
        return isinstance(self.file, DelimitedFile)

    def label_position(self) -> int:
        if self.label is None:
            raise InputError(
                f"{self.file.path} has no label column {self.options.label_headers[0]!r}. Name one "
                f"with --label-column. The columns are {listing(filter(None, self.headers))}"
            )
        return self.label

    def load(self, scores: Sequence[int], *, numeric_label: int | None = None) -> Sheet:
        sheet = self.file.load(set(scores), numeric_label=numeric_label)
        if not sheet.table.num_rows:
            raise InputError(f"{sheet.path} has no rows")
        return sheet

    def load_scores(self, *, numeric_label: int | None) -> tuple[Sheet, dict[int, Any]]:
        """The sheet, and its score columns by position: those named, or else those that fit."""
        if self.named_scores:
            sheet = self.load(self.named_scores, numeric_label=numeric_label)
            return sheet, {at: sheet.numbers(at) for at in self.named_scores}
        unassigned = [at for at in self.others if at not in self.file.index_columns]
        chosen = [at for at in unassigned if score_columns.is_score_name(self.headers[at])]
        sheet = self.load(chosen, numeric_label=numeric_label)
        score_columns.check_passed_over(sheet, sorted(set(unassigned) - set(chosen)))
        chosen = [at for at in chosen if not score_columns.is_prose(sheet, at)]
        if not chosen:
            raise InputError(
                f"{sheet.path} has no column of scores among {listing(self.headers)}. "
                "Name the scores with --score-column"
            )
        if self.is_text and len(self.others) == len(self.headers):
            score_columns.check_header(sheet, chosen)
        columns = {at: sheet.numbers(at, advice=score_columns.ADVICE) for at in chosen}
        return sheet, score_columns.without_counters(sheet, columns)
