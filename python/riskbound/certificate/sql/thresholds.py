"""The condition under which a score is in the set, to the last bit as `predict` has it."""

import contextlib
import math
import sys
from collections.abc import Sequence

import numpy as np

from riskbound.certificate.contents import Contents
from riskbound.certificate.rule import Rule
from riskbound.certificate.sql.text import all_of, as_double, number, only_if
from riskbound.errors import InputError
from riskbound.families import BestClass, Threshold
from riskbound.scoring.sets import highest_level
from riskbound.support.floats import precision_of

_MOST_RIVALS = 100
"""Each class's condition names all the others, and SQLite parses no more than 1,000 terms."""


class Thresholds:
    """Writes the conditions of `threshold` and `best-class`. A NULL or a NaN makes them NULL."""

    def __init__(self, rule: Rule, contents: Contents) -> None:
        self._schema, self._results = rule.schema, contents.results
        self._falls = contents.direction == "falls"
        family, scale = rule.family, rule.schema.scale
        self._is_nonempty = isinstance(family, Threshold) and family.nonempty
        self._answers_once = isinstance(family, BestClass)
        self.compares_columns = self._is_nonempty or self._answers_once
        if self.compares_columns and not 0 < (self._schema.width or 0) <= _MOST_RIVALS:
            raise InputError(
                f"{family} looks for the best score, which SQL can do only among the columns of "
                f"one row, and at most {_MOST_RIVALS} of them. Use predict"
            )
        self._float_type = scale.dtype if scale and scale.precision else "float64"
        self._lams_of_float32 = None
        if rule.comparison and scale and scale.precision == "float64":
            # `predict` refuses float32 if a threshold is beyond its range.
            with contextlib.suppress(InputError):
                self._lams_of_float32 = rule.comparison.rounded_lams("float32")

    def condition(self, columns: Sequence[str], at: int, code: int) -> str:
        """Whether the column `at` is in the set, under the result with this code."""
        column, result = columns[at], self._results[code]
        if not result.certified and result.lam < 0:
            return never(column)
        reaches = self._reaches(column, code)
        is_full = not result.certified or self._lowest_kept(result.lam) == -math.inf
        if is_full or not self.compares_columns:
            return reaches
        own, rivals = as_double(column), list(map(as_double, columns))
        # Of tied classes, `best-class` answers with the first, and `nonempty` keeps all.
        beats_earlier = ">" if self._answers_once else ">="
        is_best = [f"{own} {beats_earlier} {rival}" for rival in rivals[:at]]
        is_best += [f"{own} >= {rival}" for rival in rivals[at + 1 :]]
        if self._answers_once:
            condition = all_of([reaches, *is_best])
        else:
            is_returnable = _at_least(column, self._lowest_kept(math.inf))
            condition = f"({reaches} OR {all_of([is_returnable, *is_best])})"
        return only_if([f"{_score(each)} IS NOT NULL" for each in columns], condition)

    def _reaches(self, column: str, code: int) -> str:
        """Whether the score reaches the threshold, be the column float64 or float32.

        For float32 scores `predict` moves a float64 threshold, so that a tie on it stays on the
        safe side. That changes the answer for one value at most, which is named.
        """
        lowest = self._lowest_kept(self._results[code].lam)
        reaches = _at_least(column, lowest)
        if self._lams_of_float32 is None or not math.isfinite(self._results[code].lam):
            return reaches
        as_is = _next_of_type(lowest, "float32")
        moved = _next_of_type(-self._lams_of_float32[code], "float32")
        # Unless keeping more is safe, a value such as 0.5 is taken for the float64 that it may be.
        shows_rounding = precision_of(np.array([moved]), np.dtype("float64")) == "float32"
        if moved < as_is and (self._falls or shows_rounding):
            return f"({reaches} OR {as_double(column)} = {number(moved)})"
        # A threshold such as 0.5 is a float64 score too, and there `predict` keeps it.
        if moved > as_is > lowest:
            return f"({reaches} AND {as_double(column)} <> {number(as_is)})"
        return reaches

    def _lowest_kept(self, lam: float) -> float:
        """The lowest float64 that reaches −λ once it is rounded to the calibrated type."""
        threshold = -min(lam, highest_level(self._schema))
        if self._float_type == "float64" or threshold == -math.inf:
            return threshold
        kind = np.dtype(self._float_type).type
        kept = _next_of_type(threshold, self._float_type)
        with np.errstate(over="ignore"):
            dropped = float(np.nextafter(kind(kept), kind(-np.inf)))
            # Rounding treats an infinity as the first power of two that the type lacks.
            overflow = 2.0 ** np.finfo(kind).maxexp
            halfway = (max(dropped, -overflow) + min(kept, overflow)) / 2
            return halfway if float(kind(halfway)) == kept else math.nextafter(halfway, math.inf)


def _next_of_type(value: float, float_type: str) -> float:
    """The lowest number of this type that is at least `value`."""
    kind = np.dtype(float_type).type
    with np.errstate(over="ignore"):
        nearest = kind(value)
        return float(nearest if float(nearest) >= value else np.nextafter(nearest, kind(np.inf)))


def _score(column: str) -> str:
    """DuckDB and PostgreSQL rank NaN above every number, so it would reach any threshold."""
    return f"NULLIF({as_double(column)}, 'NaN')"


def _at_least(column: str, lowest: float) -> str:
    if lowest == math.inf:
        return f"{_score(column)} > {number(sys.float_info.max)}"
    if lowest == -math.inf:
        return only_if([f"{_score(column)} IS NOT NULL"], "TRUE")
    # "Above 0" reads better than "at least 5e-324", and no database can misread it.
    below = math.nextafter(lowest, -math.inf)
    if math.isfinite(below) and len(repr(below)) < len(repr(lowest)):
        return f"{_score(column)} > {number(below)}"
    return f"{_score(column)} >= {number(lowest)}"


def never(column: str) -> str:
    return only_if([f"{_score(column)} IS NOT NULL"], "FALSE")
