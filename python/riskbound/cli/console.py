"""All that the command line prints. No text is ever read as markup or as a terminal's escape."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from riskbound.data.progress import reported_to
from riskbound.errors import InputError
from riskbound.support.words import printable

if TYPE_CHECKING:
    from rich.console import Console

_results: ContextVar[TextIO] = ContextVar("results")
_UNWRAPPED = 10_000
"""A width that no row reaches, so that scripts get each row on one line."""


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Keep stdout for results: whatever a plugin prints goes to stderr."""
    token = _results.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _results.reset(token)


def plain(text: object) -> str:
    """`text` with its control characters, other than line ends, spelled out."""
    return printable(str(text), keep="\n")


def say(text: object = "") -> None:
    """Print a result on stdout."""
    print(plain(text), file=_results.get(sys.stdout), flush=True)


def say_exactly(text: str) -> None:
    """Print in UTF-8, unchanged. A name that was spelled out would be another name."""
    stdout = _results.get()
    if stdout.isatty() and plain(text) != text:
        raise InputError("a name has characters that a terminal cannot show; redirect to a file")
    stdout.buffer.write(f"{text}\n".encode())
    stdout.buffer.flush()


def say_json(value: Any) -> None:
    """Print strict JSON on stdout. Infinities become "inf" and "-inf", and NaN null."""
    text = json.dumps(_strict(value), indent=2, allow_nan=False)
    print(text, file=_results.get(sys.stdout), flush=True)


def _strict(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else repr(value)
    return value


def say_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns on stdout. Off a terminal, each row stays on one line."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(plain(header), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    _console(_results.get(sys.stdout)).print(table)


def note(text: object) -> None:
    """Print a warning or an error on stderr."""
    print(plain(text), file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar on stderr, if that is a terminal.

    With a `total`, call what it yields with each step's amount. Without one, it follows the
    library's passes over the rows.
    """
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich import progress as bars

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[done]}"),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=_console(sys.stderr),
        transient=True,
    ) as bar:
        bar_id = bar.add_task(plain(description), total=total, done="")
        (task,) = bar.tasks

        def advance(amount: int) -> None:
            bar.update(bar_id, advance=amount, done=f"{int(task.completed) + amount:,}/{total:,}")

        def show(rows: int, share: float) -> None:
            if share < task.completed:
                bar.reset(bar_id)  # Another pass over the rows has begun.
            bar.update(bar_id, total=1, completed=share, done=f"{rows:,} rows")

        with nullcontext() if total else reported_to(show):
            yield advance if total else lambda amount: None


def _console(file: TextIO) -> "Console":
    from rich.console import Console

    width = None if file.isatty() else _UNWRAPPED
    return Console(file=file, width=width, markup=False, emoji=False, highlight=False)
