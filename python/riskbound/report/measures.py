"""How each risk is named, and how its numbers are written."""

import math
from typing import NamedTuple

from riskbound.certificate.contents import Contents
from riskbound.losses import (
    AnyFalse,
    BoxFdr,
    ComponentFnr,
    Exceeds,
    Fdr,
    Fnr,
    Fpr,
    Miscoverage,
    MissedGain,
    NoHit,
    ObjectFnr,
    SelectiveError,
    Uncovered,
)

_SHARES = (
    *(Fnr, Fpr, Fdr, Miscoverage, SelectiveError, ComponentFnr, Exceeds),
    *(NoHit, AnyFalse, MissedGain, ObjectFnr, BoxFdr, Uncovered),
)
"""These risks are shares of something. Any other may be a cost or a distance, even if below 1."""

_FEWEST_DIGITS = 3
_MOST_DIGITS = 12


class Risk(NamedTuple):
    """A column of figures in the page."""

    name: str
    limit: float | None
    """None where nothing was promised."""
    is_share: bool

    def written(self, value: float) -> str:
        """The value, with enough digits that it never looks like the limit unless it is that."""
        if math.isnan(value):
            return "unknown"
        scale, sign = (100, "%") if self.is_share else (1, "")
        digits, limit = _FEWEST_DIGITS, self.limit
        if limit is not None and value == limit:
            digits = _MOST_DIGITS
        while limit is not None and digits < _MOST_DIGITS:
            rounded = float(f"{value:.{digits}g}")
            if rounded != limit and (rounded > limit) == (value > limit):
                break
            digits += 1
        return number(scale * value, digits) + sign


def is_share(loss_name: str) -> bool:
    return any(loss.name == loss_name for loss in _SHARES)


def risks_of(contents: Contents) -> list[Risk]:
    """The risks that the certificate limits."""
    are_shares = [is_share(loss.name) for loss in contents.losses]
    are_shares = are_shares or [False for _ in contents.risks]
    return list(map(Risk, map(plainly, contents.risks), contents.max_risks, are_shares))


def plainly(risk: str) -> str:
    """A risk's name without the statistician's word for its mean, which reads as a forecast."""
    return risk.removeprefix("expected ")


def number(value: float, digits: int = _FEWEST_DIGITS) -> str:
    """A number for people to read, with no exponent where it is large."""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    is_large = 10**digits <= abs(value) + 0.5 < 1e15
    return (f"{value:,.0f}" if is_large else f"{value:.{digits}g}").replace("-", "−")
