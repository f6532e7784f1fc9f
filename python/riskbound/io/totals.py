"""A spreadsheet's last row of totals, which would pass for an example with no label."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from riskbound.errors import InputError
from riskbound.io.names import fold
from riskbound.io.sheet import Sheet
from riskbound.support.arrays import Array

_WORDS_FOR_TOTALS = {"", "total", "totals", "sum"}
FEWEST_ROWS_SUMMED = 3
"""With fewer, the last row is too likely to equal their sum by chance."""
_SUM_TOLERANCE = 1e-4
"""A spreadsheet may save its totals rounded to a few digits."""


def check_last_rows(sheet: Sheet, scores: Array, columns: Sequence[int]) -> None:
    """Check the last row of each file that the sheet was made of."""
    for start, stop in pairwise([0, *sheet.seams, len(scores)]):
        last = stop - 1
        if last - start >= FEWEST_ROWS_SUMMED and could_be_totals(sheet, last, columns):
            with np.errstate(all="ignore"):
                sums = scores[start:last].sum(axis=0)
            if are_totals(scores[last], sums):
                raise totals_error(sheet, last, columns)


def could_be_totals(sheet: Sheet, row: int, columns: Sequence[int]) -> bool:
    """Whether a cell beside the scores' `columns` is blank, or says so."""
    others = set(range(len(sheet.headers))) - set(columns) if sheet.is_text else ()
    return any(fold(str(sheet.table.column(at)[row].as_py())) in _WORDS_FOR_TOTALS for at in others)


def are_totals(row: Array, sums: Array) -> bool:
    with np.errstate(all="ignore"):
        is_sum = np.allclose(sums, row, rtol=_SUM_TOLERANCE, atol=0)
    return bool(is_sum and np.isfinite(row).all() and row.any())


def totals_error(sheet: Sheet, row: int, columns: Sequence[int]) -> InputError:
    return sheet.error(row, columns[0], "this row sums the rows above. Remove it")
