"""Matching the names of columns and classes as people type them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from riskbound.errors import InputError
from riskbound.support.names import listed

NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_CHARACTERS_SHOWN = 60
"""A cell that a stray quotation mark has swollen can be as long as the file."""


def as_number(text: str) -> float | None:
    """The value of a number written with a decimal point or comma; None for other text."""
    text = text.strip().replace("−", "-")
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def fold(name: str) -> str:
    """What is left of a name without its case and its way of spacing words."""
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()
    return " ".join(words)


def quoted(cell: str) -> str:
    """The start of a cell, for a message."""
    return repr(cell[:_CHARACTERS_SHOWN])


def as_texts(names: Iterable[object] | None) -> tuple[str, ...] | None:
    """Names as a file would hold them."""
    return None if names is None else tuple(map(str, names))


def repeated(names: Iterable[str]) -> str | None:
    """The first name that occurs more than once."""
    return next((name for name, count in Counter(names).items() if count > 1), None)


class Names:
    """Finds a name as it is written or, where that leaves no doubt, in another case or spacing."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name: position for position, name in enumerate(names)}
        self._folded: dict[str, int | None] = {}
        for position, name in enumerate(names):
            key = fold(name)
            self._folded[key] = None if key in self._folded else position

    def find(self, name: str) -> int | None:
        for spelling in (name.strip(), name):
            if spelling in self._exact:
                return self._exact[spelling]
        return self._folded.get(fold(name))

    def find_all(self, wanted: Sequence[str], *, what: str, where: object) -> list[int]:
        """The position of each wanted name; one that is missing is an error."""
        found = [self.find(name) for name in wanted]
        if missing := [name for name, at in zip(wanted, found, strict=True) if at is None]:
            present = listed(list(filter(None, self._names)))
            raise InputError(f"{where} has no {what} {listed(missing)}. It has {present}")
        positions = [at for at in found if at is not None]
        if (twice := repeated(self._names[at] for at in positions)) is not None:
            raise InputError(f"{where}: the {what} {twice!r} is asked for twice")
        return positions
