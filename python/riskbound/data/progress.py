"""Telling a front end how far a pass over the rows has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[int, float], None]
"""It gets the rows that are done, and their share of the pass."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reported_to(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(rows: int, share: float) -> None:
    if (listener := _listener.get()) is not None:
        listener(rows, share)
