"""A comparison as a table, for a terminal or a notebook."""

import html
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from riskbound.support.arrays import Floats
from riskbound.support.words import printable

if TYPE_CHECKING:
    from riskbound.api.compare.result import Comparison, FamilyResult

_NO_VALUE = "-"

_IN_FULL_FROM = 1000
"""From here on a size is a whole number, as four digits would soon need an exponent."""


_EXPONENT_FROM = 1e12
"""A whole number as long as this would make its column too wide."""


def as_text(comparison: "Comparison") -> str:
    rows = [list(map(printable, row)) for row in _table(comparison)]
    label_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [
        "  ".join([label.ljust(label_width), *map(str.rjust, cells, widths)])
        for label, *cells in rows
    ]
    notes = list(map(printable, _notes(comparison)))
    return "\n".join([*map(printable, _heading(comparison)), "", *lines, "", *notes])


def as_html(comparison: "Comparison") -> str:
    headers, *rows = _table(comparison)
    body = "".join(_html_row("td", row) for row in rows)
    table = f"<table><thead>{_html_row('th', headers)}</thead><tbody>{body}</tbody></table>"
    above, below = _paragraphs(_heading(comparison)), _paragraphs(_notes(comparison))
    # These classes keep MathJax from reading a label's dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{above}{table}{below}</div>'


def _html_row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _paragraphs(lines: Sequence[str]) -> str:
    return "".join(f"<p>{html.escape(line)}</p>" for line in lines)


def _heading(comparison: "Comparison") -> list[str]:
    limits = zip(comparison.loss_names, np.ravel(comparison.max_risk), strict=True)
    target = " and ".join(f"{name} ≤ {limit:.12g}" for name, limit in limits)
    splits = f"each of {comparison.repeats} random splits"
    if comparison.repeats == 1:
        splits = "one random split"
    return [
        f"Target: {target} with δ = {comparison.delta:.12g}. Data: {comparison.data}.",
        f"Calibrated on {comparison.n_calibration:,} examples and measured on "
        f"{comparison.n_test:,} others, in {splits} (seed {comparison.seed}).",
    ]


def _table(comparison: "Comparison") -> list[list[str]]:
    """The headers, and a row for each family."""
    has_objective = comparison.criterion == "lowest objective"
    headers = ["family", "mean size", "range", "vs. best"]
    for name in comparison.loss_names:
        headers += [name, "range"]
    if has_objective:
        headers.append("objective")
    rows, best_size = [[*headers, "certified"]], comparison.results[comparison.best].mean_size
    for label, result in comparison.results.items():
        row = [label, _number(result.mean_size), _range(result.sizes)]
        row.append(_ratio(result.mean_size, best_size))
        for risk, risks in zip(np.ravel(result.risk), np.atleast_2d(result.risks.T), strict=True):
            row += [_number(risk), _range(risks)]
        if has_objective:
            row.append(_number(result.objective))
        rows.append([*row, _how_often(result)])
    return rows


def _number(value: float) -> str:
    if math.isnan(value):
        return _NO_VALUE
    return f"{value:,.0f}" if _IN_FULL_FROM <= value < _EXPONENT_FROM else f"{value:#.4g}"


def _range(values: Floats) -> str:
    known = values[~np.isnan(values)]
    return f"{_number(known.min())} to {_number(known.max())}" if len(known) > 1 else _NO_VALUE


def _ratio(size: float, best_size: float) -> str:
    if math.isnan(size) or not 0 < best_size < math.inf:
        return _NO_VALUE
    return f"{size / best_size:.2f}×"


def _how_often(result: "FamilyResult") -> str:
    if result.status == "refused":
        return result.status
    return f"{result.certified} of {len(result.sizes)}"


def _notes(comparison: "Comparison") -> list[str]:
    notes = []
    for label, result in comparison.results.items():
        if result.status == "refused":
            notes.append(f"{label} refuses these data: {result.reason}")
        elif result.status == "not certifiable":
            where = " on some splits" if result.certified else ""
            notes.append(f"{label} is not certifiable{where}: {result.reason}")
    best = f"Best: {comparison.best}, with the {comparison.criterion}"
    if any(0 < result.certified < comparison.repeats for result in comparison.results.values()):
        best += " of those certified most often"
    notes.append(f"{best}.")
    if comparison.certificate is None:
        notes.append(
            "Calibrating it on these same rows is not covered by the guarantee, as they chose it. "
            "Calibrate on other rows, or have some set aside first with certify=True."
        )
    else:
        notes.append(
            f"It is certified on {comparison.n_set_aside:,} further examples, which took no part "
            "in the choice."
        )
    return notes
