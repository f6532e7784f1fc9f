"""An interval's ends, and the condition under which a value lies between them."""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

from riskbound.certificate.sql.text import all_of, as_double, number, only_if
from riskbound.contracts import Family
from riskbound.families import ScaledInterval


class Interval(NamedTuple):
    """From `low` − `below` to `high` + `above`, each in SQL."""

    columns: Sequence[str]
    lam: float
    low: str
    below: str
    high: str
    above: str

    @classmethod
    def of(cls, family: Family, columns: Sequence[str], lam: float) -> "Interval":
        """`columns` hold a point, (lower, upper) or (lower, point, upper)."""
        values = list(map(as_double, columns))
        if not isinstance(family, ScaledInterval):
            return cls(columns, lam, values[0], number(lam), values[-1], number(lam))
        lower, point, upper = values
        least = number(family.min_width)
        below, above = (
            f"{number(lam)} * CASE WHEN {side} < {least} THEN {least} ELSE {side} END"
            for side in (f"{point} - {lower}", f"{upper} - {point}")
        )
        return cls(columns, lam, point, below, point, above)

    def ends(self) -> tuple[str, str]:
        """SQL rounds them to the nearest float, where `predict` rounds inward."""
        lower, upper = f"{self.low} - {self.below}", f"{self.high} + {self.above}"
        if math.isinf(self.lam):
            lower, upper = number(-self.lam), number(self.lam)
        return if_finite(self.columns, lower), if_finite(self.columns, upper)

    def holds(self, column: str) -> str:
        """Whether the column's value is inside, given that all the numbers are finite."""
        if math.isinf(self.lam):
            return "TRUE" if self.lam > 0 else "FALSE"
        value = as_double(column)
        return all_of(
            [*_within(self.low, self.below, value), *_within(value, self.above, self.high)]
        )


def _within(start: str, margin: str, end: str) -> list[str]:
    """Whether `start` ≤ `end` + `margin` with no rounding, which is what `predict` decides.

    Rounding keeps order, so if that holds, all three forms do. If it fails but the sum rounds up to
    `start`, then `start` less the larger of the two terms is exact, and so one of the others fails.
    """
    return [
        f"{start} <= {end} + {margin}",
        f"{start} - {margin} <= {end}",
        f"{start} - {end} <= {margin}",
    ]


def if_finite(columns: Sequence[str], expression: str) -> str:
    """NULL where `predict` would refuse the row: for a NULL, a NaN or an infinity."""
    largest = number(sys.float_info.max)
    return only_if([f"ABS({as_double(column)}) <= {largest}" for column in columns], expression)
