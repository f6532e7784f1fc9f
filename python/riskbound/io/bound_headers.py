"""Telling a prediction and its lower and upper bounds by their headers."""

import re
from collections.abc import Mapping

from riskbound.io.names import fold

_LOWER = {"lower", "low", "lo", "lwr", "lb"}
_UPPER = {"upper", "high", "hi", "upr", "ub"}
_POINT = {"point", "prediction", "predicted", "pred", "yhat", "hat", "estimate", "forecast", "fit"}
_MIDDLE = {"mean", "median", "mid", "middle", "center", "centre"}
_FILLERS = {"y", "bound", "limit", "ci", "pi", "value"}
"""Words that say nothing of which column is which."""
_QUANTILE = re.compile(
    r"(.*\b)?(q|p|quantile|percentile) ?\d+([.,]\d+)?|(.*\D)?0[.,]\d+|[\d.,]+ ?%"
)


def bounds_in_order(headers: Mapping[int, str], *, are_all_scores: bool) -> list[int] | None:
    """The columns as (lower, upper) or (lower, point, upper), or None if the names do not tell.

    Unless `are_all_scores`, a column beside the two bounds is the point only if it is so named.
    """
    words = {at: _words(header) for at, header in headers.items()}
    lowers = [at for at in words if words[at] & _LOWER]
    uppers = [at for at in words if words[at] & _UPPER]
    if len(lowers) != 1 or len(uppers) != 1 or lowers == uppers:
        return None
    (lower,), (upper,) = lowers, uppers
    others = [at for at in words if at not in (lower, upper)]
    if are_all_scores:
        return [lower, *others, upper]
    subject = words[lower] - _LOWER
    if subject != words[upper] - _UPPER:
        return None
    points = [at for at in others if _is_point(words[at], subject)]
    return [lower, *points, upper] if len(points) == 1 or not others else None


def is_quantile(header: str) -> bool:
    """Whether a header is like `q05`, `p90`, `0.95` or `5%`."""
    return bool(_QUANTILE.fullmatch(fold(header)))


def _words(header: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?=bound)", " ", header)
    return set(re.findall(r"[^\W\d_]+", spaced.casefold()))


def _is_point(words: set[str], subject: set[str]) -> bool:
    """Whether a header is `yhat` beside `yhat_lower`, or has nothing but a word for a point."""
    own = words - subject - _FILLERS
    return own <= _POINT | _MIDDLE if own else bool(words - _FILLERS)
