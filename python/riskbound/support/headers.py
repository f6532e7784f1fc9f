"""What the headers of a table's columns say about them."""

import os
import re
from collections.abc import Sequence

from riskbound.support.names import Name

LOWER_WORDS = frozenset({"lower", "low", "lo", "lwr", "lb"})
UPPER_WORDS = frozenset({"upper", "high", "hi", "upr", "ub"})

_SEPARATORS = " _.:/-=([])"


def words_in(header: str) -> set[str]:
    """The words of a header such as `yhat_lower` or `lowerBound`, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?=bound)", " ", header)
    return set(re.findall(r"[^\W\d_]+", spaced.casefold()))


def interval_order(headers: Sequence[str]) -> list[int] | None:
    """The columns with the lower end first and the upper end last, if the headers name both."""
    words = list(map(words_in, headers))
    lowers = [column for column, its_words in enumerate(words) if its_words & LOWER_WORDS]
    uppers = [column for column, its_words in enumerate(words) if its_words & UPPER_WORDS]
    if len(lowers) != 1 or len(uppers) != 1 or lowers == uppers:
        return None
    others = [column for column in range(len(headers)) if column not in (*lowers, *uppers)]
    return [*lowers, *others, *uppers]


def without_shared_words(headers: Sequence[str]) -> list[str]:
    """`cat` and `dog` for `prob_cat` and `prob_dog`, or for `cat_score` and `dog_score`."""
    if len(headers) < 2:
        return list(headers)
    start = _length_of_shared_words(headers)
    end = _length_of_shared_words([header[start:][::-1] for header in headers])
    return [header[start : len(header) - end] for header in headers]


def _length_of_shared_words(texts: Sequence[str]) -> int:
    shared = os.path.commonprefix(list(texts))  # noqa: RUF071 (These are not paths.)
    return max(map(shared.rfind, _SEPARATORS)) + 1


def columns_of(names: Sequence[Name], headers: Sequence[str]) -> list[int | None]:
    """The column of each name, or None. A word that all the headers share may be left out."""
    texts = list(map(str, names))
    best: list[int | None] = [None for _ in names]
    for wanted in (texts, without_shared_words(texts)):
        for offered in (headers, without_shared_words(headers)):
            column_of = {header: column for column, header in enumerate(offered)}
            found = list(map(column_of.get, wanted))
            if None not in found:
                return found
            if found.count(None) < best.count(None):
                best = found
    return best
