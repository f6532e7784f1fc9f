"""How the risks and the sets' sizes are named, and how their numbers are written."""

import math
from typing import NamedTuple

from riskbound.certificate.contents import Contents
from riskbound.contracts import Schema
from riskbound.support.words import percent

_SHARES = {
    "fnr": "miss rate",
    "miscoverage": "miss rate",
    "fpr": "false alarm rate",
    "fdr": "false share of what is kept",
    "selective-error": "error rate of the answers",
    "component-fnr": "miss rate of the regions",
    "no-hit": "share with no hit",
    "any-false": "share with a false item",
    "missed-gain": "share of the gain missed",
    "object-fnr": "miss rate of the objects",
    "box-fdr": "false share of the boxes",
    "uncovered": "share of objects uncovered",
    "exceeds": "share of bad cases",
}
"""The risks that are shares, in plain words. Any other may be a cost or a distance."""

_FEWEST_DIGITS = 3
"""A reviewer takes in so many significant digits at a glance."""

_MOST_DIGITS = 12
"""Further digits would show only the rounding of floats."""

_LARGEST_IN_FULL = 1e15
"""A float has no more exact digits than this number, so larger ones get an exponent."""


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


def risk_of(loss_name: str, limit: float | None = None) -> Risk:
    return Risk(_SHARES.get(loss_name, loss_name), limit, loss_name in _SHARES)


def risks_of(contents: Contents) -> list[Risk]:
    """The risks that the certificate limits. Those that would have one name are numbered."""
    if contents.losses:
        losses = zip(contents.losses, contents.max_risks, strict=True)
        risks = [risk_of(loss.name, limit) for loss, limit in losses]
    else:
        # A table of losses has no plugins, and says only what its columns were called.
        columns = zip(contents.risks, contents.max_risks, strict=True)
        risks = [
            Risk(name.removeprefix("expected "), limit, is_share=False) for name, limit in columns
        ]
    if len({risk.name for risk in risks}) == len(risks):
        return risks
    return [risk._replace(name=f"{risk.name} (promise {at})") for at, risk in enumerate(risks, 1)]


def number(value: float, digits: int = _FEWEST_DIGITS) -> str:
    """A number for people to read, with no exponent where it is large."""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    is_large = 10**digits <= abs(value) + 0.5 < _LARGEST_IN_FULL
    return (f"{value:,.0f}" if is_large else f"{value:.{digits}g}").replace("-", "−")


def is_decision(schema: Schema) -> bool:
    """Whether an example's set is only a yes or a no."""
    return schema.ndim == 1 and schema.task.makes_masks


def size_name(schema: Schema) -> str:
    """What a set's mean size is called."""
    if is_decision(schema):
        return f"share {schema.task.flag_verb}"
    return "mean width" if schema.task.makes_intervals else "mean set size"


def written_size(schema: Schema, size: float) -> str:
    return percent(size) if is_decision(schema) else number(size)
