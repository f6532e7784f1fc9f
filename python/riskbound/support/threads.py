"""How many threads work, and running Python work on them."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from riskbound import _core
from riskbound.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_CORES = _core.cores()

_WAITING_PER_THREAD = 4
"""So many items are queued for each thread: none idles, yet few results pile up in memory."""


def configure() -> int:
    """Apply RISKBOUND_THREADS as it is now, and return the number of threads."""
    cap = os.environ.get("RISKBOUND_THREADS", "").strip()
    if cap and not (cap.isdecimal() and int(cap) > 0):
        raise InputError(f"RISKBOUND_THREADS must be a positive whole number, got {cap!r}")
    count = min(int(cap), _CORES) if cap else _CORES
    _core.set_threads(count)
    return count


def alone(work: Callable[[T], R], item: T) -> R:
    """Run `work` on this thread only, because the other cores have work of their own."""
    before = _core.set_alone(True)
    try:
        return work(item)
    finally:
        _core.set_alone(before)


def map_in_order(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Like `map`, on all threads, with only a few results waiting at any time."""
    count = configure() if len(items) > 1 else 1
    if count == 1:
        yield from map(work, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(count)
    try:
        waiting: deque[Future[R]] = deque()
        for item in items:
            waiting.append(pool.submit(alone, work, item))
            if len(waiting) > _WAITING_PER_THREAD * count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        # Not waiting lets Ctrl-C through while a slow plugin is still at work.
        pool.shutdown(wait=False, cancel_futures=True)
