"""Examples that have been read, and where in the files each one is."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from riskbound.errors import InputError
from riskbound.io import FileData
from riskbound.io.file_data import labelled_rows
from riskbound.io.folders import Files
from riskbound.io.masks import needs_threshold
from riskbound.io.options import Label
from riskbound.support.arrays import Indices


@dataclass(frozen=True, kw_only=True)
class LoadedExamples:
    """Examples in the form that the library takes."""

    data: FileData
    path: Path
    classes: Sequence[Label] | None
    ignore: Label | None
    rows: Indices | None = None
    """Each example's row in its table, if some rows were left out."""

    @property
    def count(self) -> int:
        """The number of independent examples: units, or else rows."""
        units = self.data.units
        return len(self.data.scores) if units is None else len(set(units.tolist()))

    @property
    def row_arguments(self) -> dict[str, Any]:
        """The library's keyword arguments that have a value for each row."""
        data = self.data
        return {"units": data.units, "sample_weight": data.weights, "extras": dict(data.extras)}

    def without_masked_rows(self) -> "LoadedExamples":
        """Leave out a table's rows that have no label, as they are not examples at all."""
        data, rows = labelled_rows(self.data)
        return replace(self, data=data, rows=rows)

    @contextmanager
    def naming_examples(self) -> Iterator[None]:
        """Turn the example's number in an error into its file, id or row."""
        try:
            yield
        except InputError as error:
            if error.example is None or error.example >= len(self.data.scores):
                raise
            message = f"{self._place(error.example)}: {error.args[0]}"
            if "mask" in error.args[0] and self._mask_needs_threshold(error.example):
                message += (
                    "\n(To make a mask true from some value up, give --mask-threshold: 128 for "
                    "grey or JPEG masks, and 1 for masks that number their objects.)"
                )
            raise InputError(message) from error

    def _mask_needs_threshold(self, example: int) -> bool:
        if self.data.labels is None:
            return False
        scores, mask = np.asarray(self.data.scores[example]), np.asarray(self.data.labels[example])
        is_image = mask.ndim > 1 and mask.size == scores.size
        return is_image and needs_threshold(mask, self.ignore)

    def _place(self, example: int) -> str:
        columns = (self.data.scores, self.data.labels)
        if files := [str(each.paths[example]) for each in columns if isinstance(each, Files)]:
            return " with ".join(files)
        name = "" if self.data.ids is None else f" ({str(np.asarray(self.data.ids[example]))!r})"
        if self.data.score_columns is None:
            return f"{self.path}, example {example}{name}"
        row = example if self.rows is None else self.rows[example]
        if self.data.place is not None:
            return f"{self.data.place(int(row))}{name}"
        return f"{self.path}, row {row + 1} of the data{name}"
