"""What the examples show: the verdict, and the tables of risks with their intervals."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from riskbound.certificate.evaluation import Evaluation
from riskbound.report.charts import written_size
from riskbound.report.classes import ClassResults
from riskbound.report.examples import Examples
from riskbound.report.measures import Risk, risks_of
from riskbound.support.names import Name
from riskbound.support.words import plural

_MOST_ROWS = 100
"""So many fill about three printed pages."""
_HEADROOM = 1.05
"""Keeps the furthest mark off the end of a bar."""
_WIDEST_BAR = 3
"""A bar ends at this multiple of the highest risk or limit, so that no range dwarfs the rest."""

Status: TypeAlias = Literal["above", "within", "consistent", "untestable"]


class Bar(NamedTuple):
    """Places along a drawn interval, in percent of its track."""

    low: float
    value: float
    high: float
    limit: float | None


class Cell(NamedTuple):
    """One risk of some examples."""

    value: str
    low: str
    high: str
    bar: Bar | None
    """None if no example counts toward the risk."""


class Row(NamedTuple):
    """The results of a group, of a class, or of all the examples."""

    name: Name
    count_text: str
    cells: list[Cell]
    size: str
    status: Status | None
    """None where there is no promise to judge it by."""


class Table(NamedTuple):
    """The worst groups or classes first."""

    noun: str
    risks: list[Risk]
    rows: list[Row]
    notes: list[str]


class _Measured(NamedTuple):
    """One risk's figures."""

    low: float
    value: float
    high: float


def _measured(result: Evaluation) -> list[_Measured]:
    ends, values = np.reshape(result.interval, (-1, 2)).tolist(), np.atleast_1d(result.risk)
    return [_Measured(low, value, high) for (low, high), value in zip(ends, values, strict=True)]


def status_of(result: Evaluation, risks: Sequence[Risk]) -> Status:
    """The verdict on these examples. With groups, it is "within" only if it is in each."""
    if result.is_above_limit:
        return "above"
    if all(_is_within(each, risks) for each in list((result.groups or {}).values()) or [result]):
        return "within"
    return "consistent" if result.is_testable else "untestable"


def _is_within(result: Evaluation, risks: Sequence[Risk]) -> bool:
    pairs = zip(_measured(result), risks, strict=True)
    return all(risk.limit is not None and each.high <= risk.limit for each, risk in pairs)


def verdict_of(examples: Examples, result: Evaluation) -> Status:
    """A group with no example here cannot be said to be within its limit."""
    status, contents = status_of(result, risks_of(examples.contents)), examples.contents
    lacks_groups = contents.grouping and len(result.groups or {}) < len(contents.results)
    return "consistent" if status == "within" and lacks_groups else status


def overall_cells(examples: Examples, result: Evaluation) -> list[Cell]:
    return _cells([result], risks_of(examples.contents))[0]


def promised_table(examples: Examples, result: Evaluation) -> Table | None:
    """The groups or classes that each have the promise."""
    contents = examples.contents
    if not contents.grouping or not result.groups:
        return None
    table = _table(examples, contents.grouping, result, risks_of(contents))
    nouns, notes = plural(contents.grouping), []
    if above := sum(each.is_above_limit for each in result.groups.values()):
        notes.append(f"Shown to be above the limit: {above:,} of {len(result.groups):,} {nouns}.")
    if absent := len(contents.results) - len(result.groups):
        notes.append(f"Not listed, as they have no example here: {absent:,} of the {nouns}.")
    if contents.grouping == "class":
        notes.append("An example counts once for each class that it has.")
    return table._replace(notes=[*notes, *table.notes])


def unpromised_table(examples: Examples, classes: ClassResults | None) -> Table | None:
    """The classes of a certificate that has no promise for any one of them."""
    if classes is None:
        return None
    present = {name: each for name, each in (classes.evaluation.groups or {}).items() if each.n}
    if not present:
        return None
    result = Evaluation(math.nan, math.nan, 0, 0, present)
    return _table(examples, "class", result, [classes.risk])


def _table(examples: Examples, noun: str, result: Evaluation, risks: list[Risk]) -> Table:
    groups = result.groups or {}
    # A group of two examples may have any risk at all, so the surest of the bad ones are chosen.
    names = sorted(groups, key=lambda name: _badness(groups[name], risks, "low"), reverse=True)
    names = names[:_MOST_ROWS]
    names.sort(key=lambda name: _badness(groups[name], risks, "value"), reverse=True)
    shown = [groups[name] for name in names]
    is_promised = risks[0].limit is not None
    rows = [
        Row(
            name,
            f"{each.n:,}",
            cells,
            written_size(examples.schema, each.mean_size),
            status_of(each, risks) if is_promised else None,
        )
        for name, each, cells in zip(names, shown, _cells(shown, risks), strict=True)
    ]
    notes = []
    if len(groups) > len(rows):
        notes.append(
            f"Of {len(groups):,} {plural(noun)}, these are the {len(rows)} whose ranges start "
            f"highest. The other {len(groups) - len(rows):,} are left out."
        )
    return Table(noun, risks, rows, notes)


def _badness(result: Evaluation, risks: Sequence[Risk], field: str) -> tuple[bool, float, float]:
    """Whether a risk is shown to be too high, and how far this field and the value are above."""
    pairs = [(each, risk.limit or 0) for each, risk in zip(_measured(result), risks, strict=True)]
    known = [(each, limit) for each, limit in pairs if not math.isnan(each.value)]
    return (
        result.is_above_limit and risks[0].limit is not None,
        max((getattr(each, field) - limit for each, limit in known), default=-math.inf),
        max((each.value - limit for each, limit in known), default=-math.inf),
    )


def _cells(results: Sequence[Evaluation], risks: Sequence[Risk]) -> list[list[Cell]]:
    """A row of cells for each result. The bars of one risk share their scale."""
    columns = zip(*map(_measured, results), strict=True)
    by_risk = [_column(column, risk) for column, risk in zip(columns, risks, strict=True)]
    return [list(row) for row in zip(*by_risk, strict=True)]


def _column(column: Sequence[_Measured], risk: Risk) -> list[Cell]:
    known = [each for each in column if not math.isnan(each.value)]
    marks = [0.0, risk.limit or 0.0, *(each.value for each in known)]
    start = min(*marks, *(each.low for each in known))
    reach = max(marks) - start
    length = max(*marks, *(each.high for each in known)) - start
    length = _HEADROOM * (min(length, _WIDEST_BAR * reach) if reach else length) or 1.0

    def place(value: float) -> float:
        return round(100 * min((value - start) / length, 1), 1)

    def cell(each: _Measured) -> Cell:
        limit = None if risk.limit is None else place(risk.limit)
        bar = Bar(place(each.low), place(each.value), place(each.high), limit)
        value, low, high = map(risk.written, (each.value, each.low, each.high))
        return Cell(value, low, high, None if math.isnan(each.value) else bar)

    return list(map(cell, column))
