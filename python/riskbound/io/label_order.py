"""The order of several label columns, which must be that of the scores that they go with."""

from collections.abc import Sequence

from riskbound.errors import InputError
from riskbound.io.options import ReadOptions
from riskbound.support.headers import columns_named, without_shared_words
from riskbound.support.names import listed


def ordered_label_columns(
    options: ReadOptions, score_names: Sequence[str] | None
) -> tuple[str, ...]:
    """The label columns as a certificate or the scores' names order them, or else as given."""
    headers = options.label_columns
    for names in (options.certified_label_columns, score_names or ()):
        if len(names) == len(headers):
            headers = _in_order_of(names, headers)
    return headers


def _in_order_of(names: Sequence[str], headers: tuple[str, ...]) -> tuple[str, ...]:
    found = columns_named(names, headers)
    if None not in found:
        return tuple(headers[at] for at in found if at is not None)
    # Numbers that only partly match, as in p0, p1 and y1, y2, are two ways to count.
    are_numbered = all(map(str.isdecimal, without_shared_words(headers)))
    if not are_numbered and any(at not in (None, position) for position, at in enumerate(found)):
        raise InputError(
            f"the label columns {listed(headers)} go with {listed(names)}, but have some of those "
            "names in other places. Give --label-column in that order"
        )
    return headers
