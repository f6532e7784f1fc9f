"""What the headers of a table's columns say about them."""

import os
import re
import string
from collections.abc import Sequence
from itertools import product

from riskbound.support.names import Name

LOWER_WORDS = frozenset({"lower", "low", "lo", "lwr", "lb"})
UPPER_WORDS = frozenset({"upper", "high", "hi", "upr", "ub"})

SPREAD_WORDS = frozenset({"std", "sd", "stddev", "stdev", "sigma", "var", "variance", "scale"})

_QUANTILE = re.compile(
    r"(?:.*\b(?:q|p|quantile|percentile)_?|(?=0\.))(\d+(?:\.\d+)?)", re.IGNORECASE
)
_SEPARATORS = " _.:/-=([])"
_CAMEL_CASE_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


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


def quantile_order(headers: Sequence[str]) -> list[int] | None:
    """The columns from the lowest quantile up, if all the headers are like `q05` or `0.95`."""
    matches = [_QUANTILE.fullmatch(header) for header in headers]
    numbers = [match[1] for match in matches if match]
    # Without a decimal point, 5 could be more or less than 025.
    are_comparable = all("." in text for text in numbers) or len(set(map(len, numbers))) == 1
    if len(numbers) < len(headers) or not are_comparable:
        return None
    return sorted(range(len(numbers)), key=lambda column: float(numbers[column]))


def is_in_order(order: Sequence[int] | None) -> bool:
    return order is None or all(column == position for position, column in enumerate(order))


def without_shared_words(headers: Sequence[str]) -> list[str]:
    """`cat` and `dog` for `prob_cat` and `prob_dog`; `0` and `1` for `p0` and `p1`."""
    if len(headers) < 2:
        return list(headers)
    start = _length_of_shared_words(headers)
    end = _length_of_shared_words([header[start:][::-1] for header in headers])
    bare = [header[start : len(header) - end] for header in headers]
    stems = {text.rstrip(string.digits) for text in bare}
    if len(stems) == 1 and (stem := stems.pop()).isalpha():
        return [text.removeprefix(stem) for text in bare]
    return bare


def _length_of_shared_words(texts: Sequence[str]) -> int:
    shared = os.path.commonprefix(list(texts))  # noqa: RUF071 (These are not paths.)
    return max(map(shared.rfind, _SEPARATORS)) + 1


def _spellings(texts: Sequence[str]) -> list[Sequence[str]]:
    """The texts as they are, and ever more loosely, as long as they stay different."""
    bare = without_shared_words(texts)
    spellings = [texts, bare]
    spaced = [_CAMEL_CASE_BREAK.sub(" ", text) for text in texts]
    if spaced != list(texts):
        spellings += [spaced, without_shared_words(spaced)]
    folded = [
        [" ".join(text.casefold().replace("_", " ").split()) for text in each] for each in spellings
    ]
    return [each for each in (texts, bare, *folded) if len(set(each)) == len(texts)]


def columns_named(names: Sequence[Name], headers: Sequence[str]) -> list[int | None]:
    """The column of each name, or None. Case, and words that all of one side share, may differ."""
    texts = list(map(str, names))
    if texts == list(headers):
        return list(range(len(texts)))
    best: list[int | None] = [None for _ in names]
    for wanted, offered in product(_spellings(texts), _spellings(headers)):
        column_of = {header: column for column, header in enumerate(offered)}
        found = list(map(column_of.get, wanted))
        if found.count(None) < best.count(None):
            best = found
    return best
