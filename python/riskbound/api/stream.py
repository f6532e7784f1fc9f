"""All that a `Calibrator` has seen, and how two such records are put together."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np

from riskbound.api.arguments import class_grouping
from riskbound.contracts import Schema
from riskbound.contracts.scale import check_same_depth, check_same_form, map_form_of, row_form_of
from riskbound.data.batch import Batch
from riskbound.data.groups import Grouping
from riskbound.data.mask_values import ValuesSeen, seen_together
from riskbound.data.sample import Sample
from riskbound.engine.fit_marks import FitOverlap
from riskbound.engine.plan import Plan
from riskbound.engine.profiles import Summary, summarise
from riskbound.engine.store import Store
from riskbound.engine.verification import verify_part
from riskbound.errors import InputError
from riskbound.support.arrays import Floats, Indices, glance
from riskbound.support.names import NameIndex, listed

_FEWEST_DISTINCT = 32
"""With this many different values in a glance at them, other outputs cannot match by chance."""

_GROUPING_WORDS = {None: "no groups", "group": "groups=", "class": "groups='class'"}


class Digest(NamedTuple):
    """What one pass takes from some examples."""

    summaries: list[list[Summary]]
    """For each loss."""
    lag: float
    """How far a third party's `predict` lags behind its levels, through rounding."""
    form: str | None
    """What kind of numbers the outputs plainly are, if any."""
    mark: bytes | None
    """A hash of the first outputs, by which the same ones are known if they come again."""

    @classmethod
    def of(cls, plan: Plan, grid: Floats | None, batch: Batch) -> "Digest":
        summaries = summarise(plan, grid, batch)
        whole = batch if batch.origin is None else batch.origin.batch
        form = None
        if whole.schema.task.sums_to_one:
            form = row_form_of(whole.outputs)
        elif whole.schema.task.labels_are_elements and whole.outputs.ndim > 2:
            form = map_form_of(whole.outputs)
        return cls(summaries, verify_part(plan, batch), form, _mark(whole))

    @classmethod
    def joined(cls, parts: Sequence["Digest"]) -> "Digest":
        by_loss = zip(*(part.summaries for part in parts), strict=True)
        summaries = [list(chain.from_iterable(of_loss)) for of_loss in by_loss]
        return cls(summaries, max(part.lag for part in parts), parts[0].form, parts[0].mark)


def _mark(examples: Batch) -> bytes | None:
    if not len(examples) or examples.rows[0] != 0:
        return None
    values = glance(examples.outputs)
    values = values[:: max(len(values) // (2 * _FEWEST_DISTINCT), 1)]
    if len(set(values.tolist())) < _FEWEST_DISTINCT:
        return None
    return hashlib.sha256(values.tobytes()).digest()


class Seen(NamedTuple):
    """Some examples, of one batch or of many. It never changes, and adding gives a new one."""

    schema: Schema
    rows: int
    stores: tuple[Store, ...]
    """One for each loss."""
    values_seen: ValuesSeen | None
    grouping_kind: Literal["group", "class"] | None
    groups: NameIndex | None
    """The groups that were named, in the order of their codes."""
    sample: Sample
    dtype: np.dtype[Any]
    """Of the outputs. If it differs between batches, the widest."""
    example_shape: tuple[int, ...]
    form: str | None
    lag: float
    units: Literal["rows", "lists"] | None
    """Whether any units are made of rows that each have a set, or are lists of flat scores."""
    overlap: FitOverlap

    @property
    def grouping(self) -> Grouping | None:
        if self.grouping_kind == "class":
            return class_grouping(self.schema)
        return None if self.groups is None else Grouping("group", self.groups.known)

    def plus(self, more: "Seen") -> "Seen":
        """These examples and then those, unless they were read in different ways."""
        self._check_alike(more)
        groups, additions = self.groups, [store.summaries() for store in more.stores]
        sample = more.sample
        if groups is not None and more.groups is not None:
            groups = groups.extended(more.groups.known)
            new_codes = groups.positions(more.groups.known).astype(np.uint32)
            additions = [[_recoded(each, new_codes) for each in added] for added in additions]
            sample = sample.recoded(new_codes)
        return self._replace(
            rows=self.rows + more.rows,
            stores=tuple(map(Store.with_more, self.stores, additions)),
            values_seen=seen_together(self.values_seen, more.values_seen),
            groups=groups,
            sample=self.sample.plus(sample),
            dtype=np.promote_types(self.dtype, more.dtype),
            form=self.form or more.form,
            lag=max(self.lag, more.lag),
            overlap=self.overlap.plus(more.overlap),
        )

    def with_unit_codes(self, codes: Indices) -> "Seen":
        """The same examples, with each unit's code replaced by the one at that position."""
        stores = (
            Store().with_more(
                [each._replace(units=codes[each.units]) for each in store.summaries()]
            )
            for store in self.stores
        )
        return self._replace(stores=tuple(stores))

    def _check_alike(self, more: "Seen") -> None:
        if more.schema is not self.schema and not _are_alike(more.schema, self.schema):
            raise InputError(
                f"these examples ({_described(more.schema)}) are unlike the earlier ones "
                f"({_described(self.schema)})"
            )
        if more.grouping_kind != self.grouping_kind:
            raise InputError(
                f"these examples come with {_GROUPING_WORDS[more.grouping_kind]}, but the earlier "
                f"ones came with {_GROUPING_WORDS[self.grouping_kind]}"
            )
        if more.units != self.units:
            raise InputError("either every batch comes with units=, in the same form, or none does")
        check_same_form(more.form, self.form)
        if more.dtype != self.dtype and not self.schema.task.makes_intervals:
            check_same_depth(more.dtype, self.dtype)


def _are_alike(first: Schema, second: Schema) -> bool:
    """Columns that have no headers go by position, as they do in `update`."""
    if first.columns is None or second.columns is None:
        first, second = (replace(each, columns=None) for each in (first, second))
    if first.label_columns is None or second.label_columns is None:
        first, second = (replace(each, label_columns=None) for each in (first, second))
    return first == second


def _described(schema: Schema) -> str:
    columns = "" if schema.columns is None else f", headers {listed(schema.columns)}"
    return f"{schema.task.describe(schema)}, {schema.ndim} axes{columns}"


def _recoded(summary: Summary, new_codes: np.ndarray) -> Summary:
    assert summary.groups is not None
    return summary._replace(groups=new_codes[summary.groups])
