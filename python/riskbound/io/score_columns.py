"""Telling score columns from indexes and ids, where nobody has named them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskbound.errors import InputError
from riskbound.io.names import NUMBER, as_number, fold, listing
from riskbound.io.sheet import Sheet

ADVICE = (
    "If the column is not a score, name it with --id-column, --group-column or --label-column, "
    "or name the scores with --score-column"
)
_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|(index )?level \d+|\.\.\.\d+")
_ID = re.compile(r"(.+[ .-])?(id|idx|index)|uuid|#|row( number)?")
# Also numbers that we refuse, such as "(1.5)", "12 %" or "3 kg", and the marks of a missing one.
_LIKE_A_SCORE = r"(?i)^\W*(\d[\d.,' \x{a0}]*(e[-+]?\d+)?\W*( \w+)?|nan|inf(inity)?)$"
_MISSING = r"(?i)^(\W*|n/?a|null|none|#.*)$"


def is_score_name(header: str) -> bool:
    name = fold(header)
    return not (_INDEX.fullmatch(name) or _ID.fullmatch(name) or re.search(r"[a-z]I[Dd]$", header))


def is_prose(sheet: Sheet, column: int) -> bool:
    """Whether a column holds remarks, file names or dates, and nothing like a score."""
    kind = sheet.table.column(column).type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or sheet.table.num_rows < 3:
        return False
    cells = pc.utf8_trim_whitespace(sheet.text(column))
    if pc.any(pc.match_substring_regex(cells[:1000], _LIKE_A_SCORE)).as_py():
        return False
    return not pc.all(pc.match_substring_regex(cells, _MISSING)).as_py()


def is_upper_first(headers: Sequence[str]) -> bool:
    """Whether two bounds say by their names that they are the wrong way round."""
    words = [set(fold(header).split()) for header in headers]
    return (
        len(words) == 2
        and bool(words[0] & {"upper", "high", "hi"})
        and bool(words[1] & {"lower", "low", "lo"})
    )


def check_passed_over(sheet: Sheet, columns: Sequence[int]) -> None:
    """A column left out for its name may be a class after all: "id" is also a language."""
    for column in columns:
        cells = pc.utf8_trim_whitespace(sheet.text(column))
        numbers = cells.filter(pc.match_substring_regex(cells, f"^(?:{NUMBER.pattern})$"))
        values = pc.replace_substring(numbers, ",", ".").cast("float64").to_numpy()
        if 2 * len(values) > len(cells) and not _whole(values):
            problem = (
                "it is named like an index but holds fractions"
                if sheet.headers[column]
                else "it holds fractions but has no header"
            )
            raise sheet.error(0, column, f"{problem}, so it may be a score. {ADVICE}")


def check_header(sheet: Sheet, columns: Sequence[int]) -> None:
    """Without a header row, the first example would be lost to it."""
    headers = [sheet.headers[column] for column in columns]
    values = [as_number(header) for header in headers]
    counting = any(values == list(range(start, start + len(values))) for start in (0, 1))
    if None not in values and not counting:
        raise InputError(
            f"{sheet.path} seems to have no header row: it starts with {listing(headers)}. "
            "Add one or, if these are the names, give each with --score-column"
        )


def without_counters(sheet: Sheet, columns: dict[int, Any]) -> dict[int, Any]:
    """Leave out the columns that count rows, and refuse those that look like other ids."""
    if sheet.table.num_rows < 3:
        return columns
    whole = {
        at: values
        for at, cells in columns.items()
        if _whole(cells[:64].to_numpy(zero_copy_only=False))
        and _whole(values := cells.to_numpy(zero_copy_only=False))
    }
    beside_fractions = len(whole) < len(columns)
    kept = dict(columns)
    for at, values in whole.items():
        if (np.diff(values) == 1).all() and (beside_fractions or values[0] in (0, 1)):
            del kept[at]
        elif beside_fractions and len(np.unique(values)) == len(values):
            problem = "its values are distinct whole numbers, so it looks like an id"
            raise sheet.error(0, at, f"{problem}. {ADVICE}")
    return kept or columns


def _whole(values: Any) -> bool:
    return bool((np.isfinite(values) & (values == np.floor(values))).all())
