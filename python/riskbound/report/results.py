"""What the examples show: the verdict, and the tables of risks with their intervals."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from riskbound.certificate.evaluation import Evaluation
from riskbound.certificate.intervals import Estimate
from riskbound.report.classes import ClassResults
from riskbound.report.examples import ReportedExamples
from riskbound.report.measures import Risk, risks_of, written_size
from riskbound.support.names import Name
from riskbound.support.words import plural

_MOST_ROWS = 100
"""So many fill about three printed pages."""
_HEADROOM = 1.05
"""Keeps the furthest mark off the end of a bar."""
_WIDEST_BAR = 3
"""A bar ends at this multiple of the highest risk or limit, so that no range dwarfs the rest."""

Status: TypeAlias = Literal["above", "within", "consistent", "untestable", "overweight"]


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


class RiskTable(NamedTuple):
    """The worst groups or classes first."""

    noun: str
    risks: list[Risk]
    rows: list[Row]
    notes: list[str]


class Verdict(NamedTuple):
    """What the examples show of the whole promise."""

    status: Status
    is_measured_above: bool
    """Whether a risk is above its limit on these examples, overall or in a group."""
    is_within_where_present: bool


def status_of(result: Evaluation, risks: Sequence[Risk]) -> Status:
    """The verdict on these examples. With groups, it is "within" only if it is in each."""
    if result.is_above_limit:
        return "above"
    if _is_within(result, risks) and not result.absent_groups:
        return "within"
    if result.is_testable:
        return "consistent"
    return "overweight" if result.why_untestable == "too-heavy" else "untestable"


def _is_within(result: Evaluation, risks: Sequence[Risk]) -> bool:
    if result.groups:
        return all(_is_within(each, risks) for each in result.groups.values())
    pairs = zip(result.estimates, risks, strict=True)
    return all(risk.limit is not None and each.high <= risk.limit for each, risk in pairs)


def verdict_of(examples: ReportedExamples, result: Evaluation) -> Verdict:
    risks, limits = risks_of(examples.contents), examples.contents.max_risks
    is_measured_above = any(
        estimate.risk > limit
        for each in [result, *(result.groups or {}).values()]
        for estimate, limit in zip(each.estimates, limits, strict=True)
    )
    return Verdict(status_of(result, risks), is_measured_above, _is_within(result, risks))


def overall_cells(examples: ReportedExamples, result: Evaluation) -> list[Cell]:
    return _cells([result], risks_of(examples.contents))[0]


def promised_table(examples: ReportedExamples, result: Evaluation) -> RiskTable | None:
    """The groups or classes that each have the promise."""
    contents = examples.contents
    if not contents.grouping or not result.groups:
        return None
    table = _table(examples, contents.grouping, result, risks_of(contents))
    nouns, notes = plural(contents.grouping), []
    if above := sum(each.is_above_limit for each in result.groups.values()):
        notes.append(f"Shown to be above the limit: {above:,} of {len(result.groups):,} {nouns}.")
    if absent := len(result.absent_groups):
        notes.append(f"Not listed, as they have no example here: {absent:,} of the {nouns}.")
    if contents.grouping == "class":
        notes.append("An example counts once for each class that it has.")
    return table._replace(notes=[*notes, *table.notes])


def unpromised_table(examples: ReportedExamples, classes: ClassResults | None) -> RiskTable | None:
    """The classes of a certificate that has no promise for any one of them."""
    if classes is None:
        return None
    present = {name: each for name, each in (classes.evaluation.groups or {}).items() if each.n}
    if not present:
        return None
    result = Evaluation(math.nan, math.nan, 0, 0, present)
    return _table(examples, "class", result, [classes.risk])


def _table(
    examples: ReportedExamples, noun: str, result: Evaluation, risks: list[Risk]
) -> RiskTable:
    groups = result.groups or {}
    badness = {name: _badness(each, risks) for name, each in groups.items()}
    # A group of two examples may have any risk at all, so the surest of the bad ones are chosen.
    names = sorted(groups, key=lambda name: badness[name], reverse=True)[:_MOST_ROWS]
    names.sort(key=lambda name: (badness[name].is_above, badness[name].excess), reverse=True)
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
    return RiskTable(noun, risks, rows, notes)


class _Badness(NamedTuple):
    """How badly a group does. Compared as a tuple, the groups that are surely bad come highest."""

    is_above: bool
    """Whether a risk is shown to be above its limit."""
    sure_excess: float
    """The most by which the low end of an interval is above its limit, or above 0 with none."""
    excess: float
    """The same for a measured risk."""


def _badness(result: Evaluation, risks: Sequence[Risk]) -> _Badness:
    pairs = [(each, risk.limit or 0) for each, risk in zip(result.estimates, risks, strict=True)]
    known = [(each, limit) for each, limit in pairs if not math.isnan(each.risk)]
    return _Badness(
        is_above=result.is_above_limit and risks[0].limit is not None,
        sure_excess=max((each.low - limit for each, limit in known), default=-math.inf),
        excess=max((each.risk - limit for each, limit in known), default=-math.inf),
    )


def _cells(results: Sequence[Evaluation], risks: Sequence[Risk]) -> list[list[Cell]]:
    """A row of cells for each result. The bars of one risk share their scale."""
    columns = zip(*(each.estimates for each in results), strict=True)
    by_risk = [_column(column, risk) for column, risk in zip(columns, risks, strict=True)]
    return [list(row) for row in zip(*by_risk, strict=True)]


def _column(column: Sequence[Estimate], risk: Risk) -> list[Cell]:
    known = [each for each in column if not math.isnan(each.risk)]
    marks = [0.0, risk.limit or 0.0, *(each.risk for each in known)]
    start = min(*marks, *(each.low for each in known))
    reach = max(marks) - start
    length = max(*marks, *(each.high for each in known)) - start
    if reach:
        length = min(length, _WIDEST_BAR * reach)
    length = _HEADROOM * length or 1.0

    def place(value: float) -> float:
        return round(100 * min((value - start) / length, 1), 1)

    def cell(each: Estimate) -> Cell:
        limit = None if risk.limit is None else place(risk.limit)
        bar = Bar(place(each.low), place(each.risk), place(each.high), limit)
        value, low, high = map(risk.written, (each.risk, each.low, each.high))
        return Cell(value, low, high, None if math.isnan(each.risk) else bar)

    return list(map(cell, column))
