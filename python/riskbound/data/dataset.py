"""A data set, and the one way to do work on all of it. Nothing else cuts data into chunks."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from riskbound.contracts import MaskValues, Schema
from riskbound.data import chunking
from riskbound.data.batch import GROUP, UNIT, Batch
from riskbound.data.chunking import CHUNK
from riskbound.data.columns import (
    Column,
    RaggedColumn,
    Rows,
    StoredColumn,
    index_of,
    is_dask,
)
from riskbound.data.mask_values import ValuesSeen
from riskbound.data.running import (
    ClassSplit,
    chained,
    merge_all,
    result_in_list,
    run_on_batch,
    run_on_chunks,
    unchanged,
)
from riskbound.data.units import FlatLists, Units
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Indices

__all__ = ["CHUNK", "Dataset"]

R = TypeVar("R")

_SMALL = CHUNK // 4
"""Below this many elements, the core would not share the work among its threads anyway."""

_SAMPLED_CHUNKS = 16
"""A sample of stored data comes from at least so many chunks, as sorted data differ by chunk."""

_CHEAP_SHARE = 16
"""Reading one example or chunk in so many once more adds little to the time of a calibration."""

_CHEAP_EXAMPLES = (32, 256)
_CHEAP_CHUNKS = (2, 16)
"""But it is never fewer or more than these, of listed examples and of chunks on disk."""


class Dataset:
    """Outputs, their labels and any further columns; or a selection of their examples."""

    def __init__(
        self,
        schema: Schema,
        outputs: Column,
        labels: Column | None,
        extras: Mapping[str, Array] | None = None,
        values_seen: ValuesSeen | None = None,
        flat_lists: FlatLists | None = None,
    ) -> None:
        self.schema, self.outputs, self.labels = schema, outputs, labels
        self.extras = extras or {}
        self.values_seen = values_seen
        """What the labels hold for false and true, if they are masks of numbers."""
        self._mask_values = MaskValues() if values_seen is None else values_seen.or_usual()
        self.flat_lists = flat_lists
        """How the user's rows became lists, if they did."""
        self.units: Units | None = None
        self.needed: Mapping[str, Column] = {}
        """The user's extras that the plugins need."""
        self.class_split: ClassSplit | None = None
        self.selection: Indices | None = None
        self.count = outputs.shape[0]
        if isinstance(outputs, RaggedColumn):
            self.elements_each = max(math.ceil(outputs.offsets[-1] / self.count), 1)
        else:
            self.elements_each = max(math.prod(outputs.shape[1:]), 1)
        both = (outputs,) if labels is None else (outputs, labels)
        self.one_at_a_time = any(column.is_listed for column in both)
        self.is_stored = not self.one_at_a_time and any(
            isinstance(column, StoredColumn) for column in both
        )
        self.is_on_dask = self.is_stored and any(is_dask(column.data) for column in both)

    @property
    def size(self) -> int:
        """About how many elements the outputs have."""
        return self.count * self.elements_each

    @property
    def examples(self) -> int:
        """The independent examples: the units if there are any, and otherwise the rows."""
        return self.count if self.units is None else len(self.units.chosen)

    @property
    def given_rows(self) -> int:
        """The rows as the user counts them, for which `groups=` has a value each."""
        return self.count if self.flat_lists is None else self.flat_lists.rows

    @property
    def rows_present(self) -> int:
        """Those of the given rows that are in this selection."""
        if self.selection is None:
            return self.given_rows
        if self.flat_lists is None or not isinstance(self.outputs, RaggedColumn):
            return self.count
        return int(self.outputs.lengths[self.selection].sum())

    @property
    def output_type(self) -> np.dtype[Any]:
        """The type of the outputs; of a list that mixes float types, the widest."""
        examples, types = self.outputs.data, {self.outputs.dtype}
        if isinstance(examples, list | tuple):
            types.update(each.dtype for each in examples if isinstance(each, np.ndarray))
        if any(dtype.kind not in "biuf" for dtype in types):
            return arrays.to_native(np.zeros(0, self.outputs.dtype), "outputs").dtype
        return np.result_type(*types)

    def pixel_count(self) -> int:
        """The places of all the examples together, not counting an axis of columns."""
        if isinstance(self.outputs, RaggedColumn):
            return int(self.outputs.offsets[-1])
        examples = self.outputs.data
        if isinstance(examples, list | tuple) and isinstance(examples[0], np.ndarray):
            return sum(map(np.size, examples)) // (self.schema.width or 1)
        return self.size // (self.schema.width or 1)

    # Selections

    def with_groups(self, codes: Array) -> "Dataset":
        """The same examples, with the code of each given row's group."""
        if self.flat_lists is not None:
            codes = self.flat_lists.units.group_of_each(codes)
        elif self.units is not None:
            self.units.group_of_each(codes)  # It raises if a unit is in two groups.
        return self.with_extra(GROUP, codes)

    def with_extra(self, name: str, values: Array) -> "Dataset":
        """The same examples, with a further value for each, which their batches carry."""
        changed = copy.copy(self)
        changed.extras = {**self.extras, name: values}
        return changed

    def with_needed(self, columns: Mapping[str, Column]) -> "Dataset":
        """The same examples, with the user's extras that the plugins need."""
        changed = copy.copy(self)
        changed.needed = {**self.needed, **columns}
        return changed

    def with_units(self, units: Units) -> "Dataset":
        """The same rows, as parts of these units."""
        changed = self.with_extra(UNIT, units.codes)
        changed.units = units
        return changed

    def with_units_in_order(self) -> "Dataset":
        """The same examples, with any units in the order in which their rows come."""
        return self if self.units is None else self.with_units(self.units.in_order_of_rows())

    def split_by_class(self, only: int | None = None) -> "Dataset":
        """The data set whose batches have one example for each true label."""
        changed = copy.copy(self)
        changed.class_split = ClassSplit(only)
        return changed

    def with_rows(self, rows: Indices) -> "Dataset":
        """The examples with these numbers in the whole data set, which must not descend."""
        changed = copy.copy(self)
        changed.selection, changed.count = rows, len(rows)
        return changed

    def subset(self, positions: Indices) -> "Dataset":
        """The rows at these positions among the present ones."""
        return self.with_rows(positions if self.selection is None else self.selection[positions])

    def subset_of_examples(self, positions: Indices) -> "Dataset":
        """The independent examples at these positions among the present ones."""
        if self.units is None:
            return self.subset(positions)
        units = self.units._replace(chosen=self.units.chosen[positions])
        return self.with_units(units).with_rows(units.rows())

    def cheap_to_read(self) -> "Dataset":
        """All the rows if they are in one array, and otherwise a few, from all over the data."""
        if self.one_at_a_time:
            return self.subset(_evenly_spread(self.count, *_CHEAP_EXAMPLES))
        if not self.is_stored:
            return self
        chunks = self._chunks(CHUNK)
        chosen = _evenly_spread(len(chunks), *_CHEAP_CHUNKS)
        return self.with_rows(np.concatenate([chunks[index] for index in chosen]))

    def split_by_group(self, count: int) -> Iterator["Dataset"]:
        """The examples of each group, in the order of the groups' codes."""
        if self.class_split is not None:
            return map(self.split_by_class, range(count))
        codes = self.extras[GROUP]
        if self.units is not None:
            codes = self.units.group_of_each(codes)[self.units.chosen]
        elif self.selection is not None:
            codes = codes[self.selection]
        return map(self.subset_of_examples, ragged.rows_of_each_code(codes, count))

    def sample(self, stride: int) -> "Dataset":
        """About one example in `stride`, which is a power of two, chosen to be quick to read."""
        if self.is_stored:
            chunks = self._chunks(CHUNK)
            spare = max(len(chunks) // _SAMPLED_CHUNKS, 1)
            chunk_stride = min(stride, 1 << (spare.bit_length() - 1))
            sampled = [rows[:: stride // chunk_stride] for rows in chunks[::chunk_stride]]
            return self.with_rows(np.concatenate(sampled))
        # In Fortran order, a run of examples costs no more to read than one of them.
        run = 1
        if chunking.is_in_fortran_order(self.outputs):
            run = max(math.isqrt(self.count // stride), 1)
        starts = np.arange(0, self.count - run + 1, stride * run)
        return self.subset((starts[:, None] + np.arange(run)).ravel())

    def sample_of_examples(self, stride: int) -> "Dataset":
        """Like `sample`, but of whole units if there are any."""
        if self.units is None:
            return self.sample(stride)
        return self.subset_of_examples(np.arange(0, self.examples, stride))

    # Work

    def fold(
        self,
        work: Callable[[Batch], R],
        merge: Callable[[list[R]], R],
        finish: Callable[[R], Any] = unchanged,
        elements: int = CHUNK,
    ) -> Any:
        """Work on each batch, merge the results in order, and finish, all where the data are.

        On a cluster only the finished result travels, so the three functions must be picklable.
        """
        run = partial(run_on_batch, work, self.class_split)
        if self.is_on_dask:
            from riskbound.data import cluster

            empties = [self._batch(rows, None, None) for rows in self._chunks(elements)]
            return cluster.fold(self.outputs, self.labels, empties, run, merge, finish)

        def work_on(rows: Rows) -> R:
            results = [run(batch) for batch in self._batches(rows)]
            return results[0] if len(results) == 1 else merge(results)

        chunks = self._chunks(elements)
        if len(chunks) == 1:
            return finish(work_on(chunks[0]))
        return finish(merge_all(run_on_chunks(work_on, chunks, elements), merge))

    def collect(
        self, work: Callable[[Batch], R], finish: Callable[[list[R]], Any] = unchanged
    ) -> Any:
        """Like `fold`, for results that are only put in a list."""
        return self.fold(partial(result_in_list, work), chained, finish)

    def map(self, work: Callable[[Batch], R], elements: int = CHUNK) -> Iterator[R]:
        """The result of `work` on each batch in turn, on this machine."""
        run = partial(run_on_batch, work, self.class_split)
        chunks = self._chunks(elements)
        for results in run_on_chunks(
            lambda rows: [*map(run, self._batches(rows))], chunks, elements
        ):
            yield from results

    @property
    def light_chunk(self) -> int:
        """The chunk size for work that makes only masks, and some numbers for each row."""
        return CHUNK if self.schema.is_ragged else chunking.light_size(self.elements_each)

    def probe(self) -> Batch | None:
        """The first examples, to learn whether the core could read all of them in place.

        It is None where that cannot be, and where the data are too small for it to matter.
        """
        is_whole = self.selection is None and self.class_split is None
        if self.size <= _SMALL or not is_whole or self.is_stored or self.one_at_a_time:
            return None
        # Two rows show the order of an array in memory, and one does not.
        return self._read(range(min(2, self.count)))

    def _batches(self, rows: Rows) -> Iterable[Batch]:
        """Read a chunk. Examples that may differ in size each make a batch of their own."""
        if self.one_at_a_time:
            return (self._read(range(row, row + 1)) for row in map(int, rows))
        return [self._read(rows)]

    def _read(self, rows: Rows) -> Batch:
        labels = None if self.labels is None else self.labels.take(rows)
        return self._batch(rows, self.outputs.take(rows), labels)

    def _batch(self, rows: Rows, outputs: Any, labels: Any) -> Batch:
        extras = {name: column[index_of(rows)] for name, column in self.extras.items()}
        offsets = None
        if isinstance(self.outputs, RaggedColumn):
            offsets = self.outputs.offsets_within(rows)
        item_extras: dict[str, Array] = {}
        for name, column in self.needed.items():
            (item_extras if isinstance(column, RaggedColumn) else extras)[name] = column.take(rows)
        return Batch(
            self.schema, outputs, labels, rows, extras, self._mask_values, offsets, item_extras
        )

    def _chunks(self, elements: int) -> list[Rows]:
        """The examples' numbers, in runs of about so many elements. There is at least one run."""
        numbers = range(self.count) if self.selection is None else self.selection
        if not self.count or (self.size <= elements and not self.is_stored):
            return [numbers]
        if self.is_stored:
            edges = self._stored_edges()
            if self.selection is not None:
                edges = self.selection.searchsorted(edges).tolist()
        elif isinstance(self.outputs, RaggedColumn):
            edges = chunking.list_edges(self.outputs.lengths[index_of(numbers)], elements)
        else:
            edges = chunking.array_edges(self.outputs, self.count, self.elements_each, elements)
        return [numbers[start:stop] for start, stop in pairwise(edges) if start < stop]

    def _stored_edges(self) -> list[int]:
        if self.is_on_dask:
            return chunking.dask_edges(self.outputs, self.labels)
        return chunking.file_edges(self.outputs, self.elements_each)


def _evenly_spread(count: int, fewest: int, most: int) -> Indices:
    wanted = min(max(count // _CHEAP_SHARE, fewest), most, count)
    return ((np.arange(wanted) + 0.5) * count / wanted).astype(np.int64)
