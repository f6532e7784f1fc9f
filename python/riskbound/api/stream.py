"""All that a `Calibrator` has seen, and how two such records are put together."""

import hashlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from riskbound.api.arguments import class_grouping
from riskbound.contracts import Schema
from riskbound.data.groups import Grouping
from riskbound.engine.profiles import Summary
from riskbound.engine.store import Store
from riskbound.errors import InputError
from riskbound.support.names import NameIndex

_OPENING_VALUES = 256
"""So many of a stream's first levels are compared, to recognise a shard that was made twice."""

_FEWEST_DISTINCT = 32
"""With this many different values among them, other examples cannot match them by chance."""

_GROUPING_WORDS = {None: "no groups", "group": "groups=", "class": "groups='class'"}


class Seen(NamedTuple):
    """Some examples, of one batch or of many. It never changes, and adding gives a new one."""

    schema: Schema
    examples: int
    stores: tuple[Store, ...]
    """One for each loss."""
    true_value: int | None
    grouping_kind: Literal["group", "class"] | None
    groups: NameIndex | None
    """The groups that were named, in the order of their codes."""
    marks: frozenset[str]
    """What shows that another record holds some of the same examples."""

    @property
    def grouping(self) -> Grouping | None:
        if self.grouping_kind == "class":
            return class_grouping(self.schema)
        return None if self.groups is None else Grouping("group", self.groups.known)

    def plus(self, more: "Seen") -> "Seen":
        """These examples and then those, unless they were read in different ways."""
        self._check_alike(more)
        groups, additions = self.groups, [store.summaries() for store in more.stores]
        if groups is not None and more.groups is not None:
            groups = groups.extended(more.groups.known)
            new_codes = groups.positions(more.groups.known).astype(np.uint32)
            additions = [[_recoded(each, new_codes) for each in added] for added in additions]
        return self._replace(
            examples=self.examples + more.examples,
            stores=tuple(map(Store.with_more, self.stores, additions)),
            true_value=self.true_value or more.true_value,
            groups=groups,
            marks=self.marks if more.marks <= self.marks else self.marks | more.marks,
        )

    def _check_alike(self, more: "Seen") -> None:
        if more.schema is not self.schema and more.schema != self.schema:
            raise InputError(
                f"these examples ({_described(more.schema)}) are unlike the earlier ones "
                f"({_described(self.schema)})"
            )
        if more.grouping_kind != self.grouping_kind:
            raise InputError(
                f"these examples come with {_GROUPING_WORDS[more.grouping_kind]}, but the earlier "
                f"ones came with {_GROUPING_WORDS[self.grouping_kind]}"
            )
        if self.true_value and more.true_value and self.true_value != more.true_value:
            raise InputError(
                "some masks hold 1 and others 255; if 255 is to be ignored, pass ignore=255"
            )


def _described(schema: Schema) -> str:
    return f"{schema.task.describe(schema)}, {schema.ndim} axes"


def _recoded(summary: Summary, new_codes: np.ndarray) -> Summary:
    assert summary.groups is not None
    return summary._replace(groups=new_codes[summary.groups])


def content_marks(summaries: Sequence[Summary]) -> frozenset[str]:
    """A mark of the values that a stream starts with, if no other examples could give them."""
    opening = summaries[0].values.flat[:_OPENING_VALUES] if summaries else np.zeros(0)
    if len(set(opening[~np.isnan(opening)].tolist())) < _FEWEST_DISTINCT:
        return frozenset()
    return frozenset({hashlib.sha256(opening.tobytes()).hexdigest()})
