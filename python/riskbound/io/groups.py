"""Groups and units, which must be the same whichever program wrote the file."""

import re
import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from riskbound.io.converting import converted
from riskbound.io.file_data import names_at
from riskbound.io.names import NUMBER, fold, repeated
from riskbound.io.side_columns import SideColumns
from riskbound.support.arrays import Array
from riskbound.support.names import Name, coded, listed

_MISSING = ("", "nan", "NaN")
_BOOLEANS = {"true": True, "false": False}
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9]\d*)(\.0+)?")
_PADDED = re.compile(r"0\d.*|.*\.\d*0")
"""No program writes a number as "007" or "1.10", so these are names."""


def read_names(columns: SideColumns, at: int, what: str) -> Array:
    """The group or the unit of each row."""
    cells, codes = columns.coded(at) or coded(columns.text(at), what)
    names = [str(cell).strip() for cell in cells]
    for code, name in enumerate(names):
        if name in _MISSING:
            cell = repr(name) if name else "empty"
            problem = f"the cell is {cell}, and every row needs a {what}"
            raise columns.error(int(np.argmax(codes == code)), at, problem)
    if are_booleans(names):
        names = [name.capitalize() for name in names]
    return names_at(codes, names)


def are_booleans(names: Iterable[str]) -> bool:
    return all(name.lower() in _BOOLEANS for name in names)


def warn_of_lookalikes(groups: Array, path: object) -> None:
    names = list(dict.fromkeys(groups.tolist()))
    spellings = [fold(name).rstrip(".") for name in names]
    if (twice := repeated(spellings)) is not None:
        alike = listed([name for name, s in zip(names, spellings, strict=True) if s == twice])
        warnings.warn(f"{path}: {alike} look alike, but count as separate groups", stacklevel=2)


def spelled_as(groups: Array, known: Sequence[Name]) -> Array:
    """The groups as a certificate spells them, where it has "true" for "True" or 1 for "1.0"."""
    by_text = {str(name): name for name in known}
    by_value: dict[object, list[Name]] = {}
    for name in known:
        by_value.setdefault(_value(str(name)), []).append(name)

    def respelled(text: str) -> Name:
        alike = by_value.get(_value(text), [])
        return by_text.get(text, alike[0] if len(alike) == 1 else text)

    def convert(some: Array) -> Array:
        names, codes = coded(some, "groups")
        return np.array([respelled(str(name)) for name in names], object).take(codes)

    spelled: Array = converted(groups, convert)
    return spelled


def _value(text: str) -> object:
    """The boolean or the number that a program would write as this text, or else the text."""
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return int(whole[1])
    if NUMBER.fullmatch(text) and "," not in text and not _PADDED.fullmatch(text):
        # A float32 is written as 0.1 in one place, and as 0.10000000149011612 in another.
        with np.errstate(over="ignore"):
            return float(np.float32(text))
    return _BOOLEANS.get(text.lower(), text)
