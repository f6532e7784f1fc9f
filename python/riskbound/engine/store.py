"""The summaries that a stream has left behind, for one loss."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from riskbound.engine.profiles import Summary

_SMALL = 1 << 12
"""A summary with fewer entries than this costs more in Python objects than in data."""

_JOINED_AT_ONCE = 64
"""So many small summaries are joined into one, which keeps that overhead to a few percent."""


class _Link(NamedTuple):
    summaries: Sequence[Summary]
    earlier: "_Link | None"


class Store(NamedTuple):
    """It never changes: adding to it gives a new one, which shares all that the old one holds.

    So an update that fails or is interrupted leaves nothing half done, and one that succeeds takes
    the same time however long the stream has been.
    """

    newest: _Link | None = None
    small: tuple[Summary, ...] = ()
    """The latest summaries, while they wait to be joined."""

    def with_more(self, summaries: Sequence[Summary]) -> "Store":
        if len(summaries) == 1 and summaries[0].size < _SMALL:
            small = (*self.small, *summaries)
            if len(small) < _JOINED_AT_ONCE:
                return Store(self.newest, small)
            return Store(_Link(_joined(small), self.newest))
        return Store(_Link([*_joined(self.small), *summaries], self.newest))

    def summaries(self) -> list[Summary]:
        """All of them, in the order in which they were added."""
        runs: list[Sequence[Summary]] = [self.small]
        link = self.newest
        while link is not None:
            runs.append(link.summaries)
            link = link.earlier
        return [summary for run in reversed(runs) for summary in run]

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle would recurse along a long chain until it ran out of stack.
        return Store, (_Link(self.summaries(), None),)


def _joined(summaries: Sequence[Any]) -> list[Summary]:
    return [type(summaries[0]).joined(summaries)] if summaries else []
