"""Names and numbers in standard SQL. Whatever a user has named gets into a query through here."""

import math
import re
from collections.abc import Iterable, Sequence

from riskbound.errors import InputError
from riskbound.support.names import Name

_INFINITY = "9e999"
"""SQL has no word for it, but DuckDB and SQLite both read this number as infinite."""

_BOOLEANS = {"True": ("true", "1"), "False": ("false", "0")}
"""What a boolean turns into as text, in DuckDB and in SQLite."""


def identifier(name: str) -> str:
    if not name:
        raise InputError("SQL cannot name a column whose name is empty")
    return _quoted(name, '"')


def check_distinct(names: Iterable[str]) -> None:
    """DuckDB and SQLite ignore case even in quotes, and would read one column for both."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(name.casefold(), name)) != name:
            raise InputError(
                f"SQL cannot tell the columns {other!r} and {name!r} apart, as they differ only "
                "in case. Give them other names"
            )


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the name {text!r}, as it has a NUL character")
    return quote + text.replace(quote, quote * 2) + quote


def number(value: float) -> str:
    """A literal with an exponent. DuckDB would take one without for a decimal, and round it."""
    if math.isinf(value):
        return _INFINITY if value > 0 else f"-{_INFINITY}"
    text = repr(float(value) + 0.0)
    return text if "e" in text else f"{text}e0"


def as_double(column: str) -> str:
    """The column in the type that `predict` compares and adds in."""
    return f"CAST({identifier(column)} AS DOUBLE PRECISION)"


def all_of(conditions: Sequence[str]) -> str:
    return conditions[0] if len(conditions) == 1 else f"({' AND '.join(conditions)})"


def only_if(conditions: Sequence[str], expression: str) -> str:
    """The expression, or NULL where a condition fails."""
    return f"CASE WHEN {' AND '.join(conditions)} THEN {expression} END"


def by_group(column: str, groups: Sequence[Name], expressions: Sequence[str]) -> str:
    """Each group's own expression. Any other group, and NULL, get NULL."""
    subject = identifier(column)
    if any(isinstance(group, str) for group in groups):
        subject = f"CAST({subject} AS TEXT)"
        spellings = _spellings(list(map(str, groups)))
        literals = [[_quoted(spelling, "'") for spelling in each] for each in spellings]
    else:
        literals = [[number(g) if isinstance(g, float) else str(g).upper()] for g in groups]
    lines = [
        f"  WHEN {literal} THEN {expression}"
        for its_literals, expression in zip(literals, expressions, strict=True)
        for literal in its_literals
    ]
    return "\n".join([f"CASE {subject}", *lines, "END"])


def _spellings(groups: Sequence[str]) -> list[list[str]]:
    """A file's groups are text, but a database may hold the same ones as booleans or numbers."""
    if all(group in _BOOLEANS for group in groups):
        return [[group, *_BOOLEANS[group]] for group in groups]
    if all(re.fullmatch(r"(0|-?[1-9][0-9]*)\.0", group) for group in groups):
        return [[group, group.removesuffix(".0")] for group in groups]
    return [[group] for group in groups]
