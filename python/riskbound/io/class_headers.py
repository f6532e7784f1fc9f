"""Finding classes in headers such as `cat`, `prob_cat` and `p0`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from riskbound.io.names import Names, as_number, fold

NO_CLASS = -1
"""The position of an empty word, which is not an error."""
_WORDS_TRIED = 3
"""One class shows how headers are made, and the others stand in if that one is a slip."""
_NUMBERED = re.compile(r"(\D*)(\d+)(\D*)")
_LETTER = r"[^\W\d_]"


class HeaderMatch(NamedTuple):
    """Headers that put the same text round a class's name, which may be no text."""

    classes: dict[int, str]
    """The class in each such column."""
    found: dict[str, int]
    """The column of each word that is one of these classes."""
    is_plain: bool
    """The headers are just the classes' names."""


def best_matches(headers: Mapping[int, str], words: Sequence[str]) -> list[HeaderMatch]:
    """The ways to read the headers that find the most of these words, if any finds one."""
    affixes = [("", "")]
    for word in words[:_WORDS_TRIED]:
        affixes.extend(_affixes(headers, word))
    matches = [_match(headers, words, *each) for each in dict.fromkeys(affixes)]
    # One word inside one header, such as "true" in `y_true`, may well be chance.
    matches[1:] = [each for each in matches[1:] if len(each.found) >= min(2, len(words))]
    most = max(len(each.found) for each in matches)
    return [each for each in matches if each.found and len(each.found) == most]


def _affixes(headers: Mapping[int, str], word: str) -> Iterator[tuple[str, str]]:
    """What stands before and after the word, in each header that holds it whole."""
    name = fold(word).removesuffix(".0")
    if not name or all(len(header) < len(name) for header in headers.values()):
        return
    before = r"\d" if name[0].isdecimal() else _LETTER
    after = r"\d" if name[-1].isdecimal() else _LETTER
    spaced = r"[\s_]+".join(map(re.escape, name.split()))
    pattern = re.compile(f"(?<!{before}){spaced}(?!{after})", re.IGNORECASE)
    for header in headers.values():
        if place := pattern.search(header):
            yield header[: place.start()], header[place.end() :]


def _match(
    headers: Mapping[int, str], words: Sequence[str], prefix: str, suffix: str
) -> HeaderMatch:
    classes = {
        at: name
        for at, header in headers.items()
        if header.startswith(prefix)
        and header.endswith(suffix)
        and (name := header[len(prefix) : len(header) - len(suffix)])
    }
    is_plain = not (prefix or suffix)
    if not is_plain and all(as_number(word) is not None for word in words):
        # Beside `p0` and `p1`, the header `predict` is not the class "redict".
        classes = {at: name for at, name in classes.items() if as_number(name) is not None}
    columns = list(classes)
    positions = class_positions(words, list(classes.values()), are_indices=False)
    found = {
        word: columns[position]
        for word, position in zip(words, positions, strict=True)
        if position is not None and position != NO_CLASS
    }
    return HeaderMatch(classes=classes, found=found, is_plain=is_plain)


def columns_of(headers: Mapping[int, str], classes: Sequence[str]) -> list[int] | None:
    """The column of each class, or None if one is missing or in doubt."""
    matches = best_matches(headers, classes)
    # The classes are given, so headers that are just their names beat any with more text.
    matches = [each for each in matches if each.is_plain] or matches
    if len(matches) != 1 or len(set(matches[0].found.values())) != len(classes):
        return None
    return [matches[0].found[name] for name in classes]


def numbered_runs(headers: Mapping[int, str]) -> list[dict[int, int]]:
    """Headers that count up from 0 or 1, as `p0`, `p1`, `p2` do: each number, with its column."""
    by_affix: dict[tuple[str, str], list[tuple[float, int]]] = {}
    for at, header in headers.items():
        if parts := _NUMBERED.fullmatch(header):
            # Unlike `int`, `float` takes any number of digits.
            by_affix.setdefault((parts[1], parts[3]), []).append((float(parts[2]), at))
    runs = []
    for members in map(sorted, by_affix.values()):
        numbers = [number for number, _ in members]
        first = 0 if numbers[0] == 0 else 1
        if len(numbers) > 1 and numbers == list(range(first, first + len(numbers))):
            runs.append({int(number): at for number, at in members})
    return runs


def class_positions(
    words: Sequence[str], classes: Sequence[str], *, are_indices: bool
) -> list[int | None]:
    """The class that each word means, whatever its case and quotes, or else None."""
    names = Names(classes)
    # Numbers match by value, since pandas writes the class 1 as "1.0" in a column that has gaps.
    values = range(len(classes)) if are_indices else [as_number(name) for name in classes]
    by_value: dict[float | None, int | None] = {}
    for position, value in enumerate(values):
        is_unclear = value is None or value in by_value
        by_value[value] = None if is_unclear else position

    def position_of(word: str) -> int | None:
        bare = unquoted(word)
        for position in (names.find(word), names.find(bare), by_value.get(as_number(bare))):
            if position is not None:
                return position
        return None if bare else NO_CLASS

    return [position_of(word) for word in words]


def unquoted(word: str) -> str:
    return word.strip().strip("'\"")
