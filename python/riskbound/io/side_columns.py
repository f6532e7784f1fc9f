"""The columns beside a file's scores and labels, whether it is a table or an .npz."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from riskbound.errors import InputError
from riskbound.io.names import Names
from riskbound.support.arrays import Array
from riskbound.support.names import Coded


@dataclass(frozen=True, kw_only=True)
class SideColumns:
    """Columns by position, such as ids or weights, each read when it is asked for."""

    path: Path
    headers: Sequence[str]
    spare: Sequence[int]
    """The columns that have a plain value for each example, and are neither scores nor labels."""
    text: Callable[[int], Array]
    """A column as an array of Python strings, with "" for an empty cell."""
    numbers: Callable[[int], Array]
    """A column that must hold numbers. In a table, any other cell is an error."""
    values: Callable[[int], Array]
    """A column in the type that it has, or that its cells show."""
    error: Callable[[int, int, str], InputError]
    """An error about a row and a column, which says where in the file they are."""
    coded: Callable[[int], Coded | None] = lambda _: None
    """A column's distinct texts and each row's position among them, if that is quick to tell."""

    def find(self, header: str | None) -> int | None:
        return None if header is None else Names(self.headers).find(header)
