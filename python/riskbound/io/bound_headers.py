"""Telling a prediction and its lower and upper bounds by their headers."""

import re
from collections.abc import Mapping

from riskbound.io.names import fold
from riskbound.support.headers import LOWER_WORDS, UPPER_WORDS, interval_order, words_in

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
    columns, order = list(headers), interval_order(list(headers.values()))
    if order is None:
        return None
    lower, *others, upper = (columns[position] for position in order)
    if are_all_scores:
        return [lower, *others, upper]
    words = {at: words_in(header) for at, header in headers.items()}
    subject = words[lower] - LOWER_WORDS
    if subject != words[upper] - UPPER_WORDS:
        return None
    points = [at for at in others if _is_point(words[at], subject)]
    return [lower, *points, upper] if len(points) == 1 or not others else None


def is_quantile(header: str) -> bool:
    """Whether a header is like `q05`, `p90`, `0.95` or `5%`."""
    return bool(_QUANTILE.fullmatch(fold(header)))


def _is_point(words: set[str], subject: set[str]) -> bool:
    """Whether a header is `yhat` beside `yhat_lower`, or has nothing but a word for a point."""
    own = words - subject - _FILLERS
    return own <= _POINT | _MIDDLE if own else bool(words - _FILLERS)
