"""A long table's labels: the true class in every row of an id, or a value for each row's class."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskbound.errors import InputError
from riskbound.io.class_headers import class_positions
from riskbound.io.label_clues import is_label
from riskbound.io.label_column import read_labels
from riskbound.io.long_rows import ExampleRows
from riskbound.io.names import as_number, fold
from riskbound.io.options import ReadOptions
from riskbound.support.ragged import offsets_of

_FLAGS = ("true", "false", "yes", "no", 0, 1, -1)


class LabelForm(Enum):
    REPEATED = auto()
    """Each row has its example's label."""
    FLAGS = auto()
    """Each row says whether its class is true."""
    NUMBERS = auto()
    """Each row has its class's gain, or true value."""


def label_form(
    batches: Iterable[ExampleRows], column: int, classes: Sequence[str], options: ReadOptions
) -> LabelForm:
    """What the first batch that leaves no doubt shows. A small part may have only false flags."""
    first_doubt = None
    for examples in batches:
        try:
            return _form_in(examples, column, classes, options)
        except InputError as doubt:
            first_doubt = first_doubt or doubt
    assert first_doubt is not None
    raise first_doubt


def _form_in(
    examples: ExampleRows, column: int, classes: Sequence[str], options: ReadOptions
) -> LabelForm:
    """What these examples' labels show. Any doubt is an error."""
    sheet = examples.sheet
    if options.label_kind == "number" or not sheet.is_plain(column):
        varies = sheet.is_plain(column) and examples.first_difference(column) is not None
        return LabelForm.NUMBERS if varies else LabelForm.REPEATED
    if options.label_kind == "numbers":
        return LabelForm.NUMBERS
    cells = pc.unique(sheet.text(column).filter(~sheet.missing_rows(column))).to_pylist()
    words = [cell for cell in cells if cell.strip() and not is_label(cell, options.ignore)]
    are_flags = [fold(word) in _FLAGS or as_number(word) in _FLAGS for word in words]
    are_names = None not in class_positions(words, classes, are_indices=False)
    if examples.first_difference(column) is not None:
        # A stray cell among flags is reported best where the column is read as flags.
        is_flagged = all(are_flags) or (any(are_flags) and not are_names)
        return LabelForm.FLAGS if is_flagged else LabelForm.REPEATED
    # Flags that are the same for every class cannot mark exactly one.
    could_be_flags = all(are_flags) and options.label_kind != "one-class"
    if are_names and could_be_flags and len(words) == 1:
        problem = (
            f"every label is {words[0]!r}, which may be the true class or may say whether the "
            "row's class is true. Name the classes with other words"
        )
        raise sheet.error(0, column, problem)
    are_numbers = all(as_number(word) is not None for word in words)
    are_unclear_indices = are_numbers and not options.classes
    if not are_names and (could_be_flags or are_unclear_indices):
        problem = (
            "the rows of each id share their label, but it names no class. Write the true "
            "class as the class column does, or else 1 in its row and 0 in the others"
        )
        raise sheet.error(0, column, problem)
    return LabelForm.REPEATED


def flagged_classes(
    examples: ExampleRows, column: int, classes: Sequence[str], options: ReadOptions
) -> tuple[ExampleRows, Any]:
    """The examples that have labels, and for each a list of its true classes."""
    sheet, rows = examples
    as_flags = replace(options, label_kind=None, binary_classes=None)
    labels = read_labels(sheet, column, as_flags, score_names=("",))
    is_left_out = np.ma.getmaskarray(labels)[rows]
    is_kept = ~is_left_out.all(axis=1)
    if len(partly := rows[is_kept][is_left_out[is_kept]]):
        problem = (
            "the label is missing or ignored, but other rows of this id have one. "
            "An example can only be left out whole"
        )
        raise sheet.error(int(partly[0]), column, problem)
    is_true = np.asarray(labels)[rows[is_kept]]
    names = pa.array(classes).take(is_true.nonzero()[1])
    lists = pa.LargeListArray.from_arrays(offsets_of(is_true.sum(axis=1)), names)
    return ExampleRows(sheet, rows[is_kept]), lists
