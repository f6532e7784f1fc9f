"""Turning outputs into sets at the certified λ."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np

from riskbound.certificate.contents import Contents
from riskbound.contracts import Family, Schema, offers
from riskbound.contracts.family import gives_scores
from riskbound.data.batch import GROUP, Batch
from riskbound.data.columns import ListedColumn, RaggedColumn, is_dask, open_column
from riskbound.data.dataset import CHUNK, Dataset
from riskbound.data.groups import codes_among, means_classes
from riskbound.data.opening import open_like, open_unlabelled
from riskbound.errors import InputError, with_row_numbers
from riskbound.plugins import check_declarations, tasks_named
from riskbound.plugins.state import private_copy
from riskbound.scoring.sets import passes_outputs_on, set_sizes, sets_along, signed_levels
from riskbound.support import arrays, ragged, threads
from riskbound.support.arrays import Array
from riskbound.support.names import NameIndex

_LONGEST_CALL = 1 << 31
"""The elements that the core may compare in one call and still answer Ctrl-C in time."""


class Rule:
    """A family with its λ̂, or one for each group or class. It needs no loss."""

    def __init__(self, contents: Contents) -> None:
        if contents.family is None or contents.schema is None:
            raise InputError(
                "this certificate was made from a table of losses, so it has no family to make "
                "sets with; use its .lam in your own code"
            )
        self._family, self._schema = contents.family.plugin(), contents.schema
        self._grouping, self._results = contents.grouping, contents.results
        self._lams = np.array([result.lam for result in self._results])
        self._is_certified = np.array([result.certified for result in self._results])
        self._groups = NameIndex([each.group for each in self._results if each.group is not None])

    @property
    def family(self) -> Family:
        """A copy of the family, so that changing it leaves the rule as it is."""
        return private_copy(self._family)

    @property
    def schema(self) -> Schema:
        return self._schema

    @property
    def groups(self) -> NameIndex:
        """The groups or classes. An example's code is its group's position among them."""
        return self._groups

    def check_fit(self) -> None:
        """Refuse a family that cannot take the outputs that the schema describes."""
        family, schema = self._family, self._schema
        check_declarations(family)
        if schema.task.name not in tasks_named(family.tasks):
            raise InputError(f"{family} does not take the task {schema.task.name!r}")
        if schema.task.has_columns:
            family.check(schema.arrange(schema.no_examples()))

    # New examples

    def open_labelled(self, outputs: Any, labels: Any, groups: Any) -> Dataset:
        """New examples with their labels, read as the calibration examples were."""
        threads.configure()
        dataset = self._with_groups(open_like(self._schema, outputs, labels), groups)
        return dataset.split_by_class() if self._grouping == "class" else dataset

    def _with_groups(self, dataset: Dataset, groups: Any) -> Dataset:
        codes = self._codes(groups, dataset.count)
        return dataset if codes is None else dataset.with_extras({GROUP: codes})

    def _codes(self, groups: Any, count: int) -> Array | None:
        if self._grouping == "group":
            if groups is None:
                raise InputError("this certificate has a λ for each group; pass groups= as well")
            return codes_among(self._groups, groups, count)
        if groups is None or (self._grouping == "class" and means_classes(groups)):
            return None
        raise InputError("this certificate was not calibrated on groups; leave out groups=")

    # The sets of a batch

    def sets(self, batch: Batch) -> Array:
        """A batch's sets, as plugins see them."""
        if self._grouping is None or not len(batch):
            return sets_along(self._family, batch)(self._results[0].lam)
        if self._grouping == "class":
            return self._sets_by_class(batch)
        return batch.per_item(self._sets_by_group)

    def sizes(self, batch: Batch, sets: Array) -> Array:
        """The size of each of a batch's sets."""
        return set_sizes(self._family, batch, sets)

    def _sets_in_group(self, batch: Batch, code: int) -> Array:
        result = self._results[code]
        sets = sets_along(self._family, batch)(result.lam)
        if result.certified:
            return sets
        # The safe end is imposed, as a family's own sets at λ = ±∞ need not be full or empty.
        return self._schema.task.extreme_sets(sets, full=result.lam > 0)

    def _sets_by_group(self, batch: Batch) -> Array:
        codes = batch.extras[GROUP]
        if offers(self._family, "levels"):
            later_axes = tuple(range(1, batch.outputs.ndim))
            return self._sets_by_levels(batch, np.expand_dims(codes, later_axes))
        members, parts = list(ragged.rows_by_code(codes)), []
        for positions in members:
            with with_row_numbers(positions):
                parts.append(self._sets_in_group(batch.take(positions), codes[positions[0]]))
        sets = np.empty((len(batch), *parts[0].shape[1:]), parts[0].dtype)
        sets[np.concatenate(members)] = np.concatenate(parts)
        return sets

    def _sets_by_class(self, batch: Batch) -> Array:
        """Each column enters at its own class's λ̂."""
        classes = np.arange(len(self._results))
        if offers(self._family, "levels"):
            return self._sets_by_levels(batch, classes)
        return np.stack([self._sets_in_group(batch, k)[:, k] for k in classes.tolist()], axis=1)

    def _sets_by_levels(self, batch: Batch, codes: Array) -> Array:
        """Compare each level with its own group's λ̂. `codes` broadcasts to the outputs' shape."""
        batch.check_no_nan()
        values, lams = signed_levels(self._family, batch), self._lams[codes]
        # The λ̂ are an array of float64, so NumPy compares in that type, exactly.
        sets: Array = values >= -lams if gives_scores(self._family) else values <= lams
        is_at_safe_end = ~self._is_certified[codes]
        return np.where(is_at_safe_end, lams > 0, sets) if is_at_safe_end.any() else sets

    # The sets of whatever a user gives

    def predict(self, outputs: Any, groups: Any = None) -> Any:
        """The sets, in the form that the outputs came in."""
        if np.isscalar(outputs) or getattr(outputs, "shape", None) == ():
            if self._schema.ndim > 1:
                raise InputError(f"outputs must be an array of examples, got {outputs!r}")
            return self.predict(arrays.to_array(outputs, "outputs")[None], groups)[0]
        column = open_column(outputs, "outputs")
        if column.shape == (0,) and not (self._schema.is_ragged and hasattr(outputs, "shape")):
            # An empty Python list has no other axes to show.
            column = open_column(self._schema.no_examples(), "outputs")
        dataset = open_unlabelled(self._schema, column)
        is_one_example = len(dataset.outputs.shape) == self._schema.ndim - 1
        if is_one_example and not dataset.one_at_a_time:
            example = dataset.outputs.data
            return self.predict(
                example[None] if is_dask(example) else np.asarray(example)[None], groups
            )[0]
        if dataset.is_on_dask:
            return self._predict_lazily(outputs, groups)
        chunks = self._chunks(self._with_groups(dataset, groups))
        if dataset.one_at_a_time:
            return [chunk[0] for chunk in chunks]
        if isinstance(dataset.outputs, RaggedColumn):
            assert isinstance(column, ListedColumn)
            return _as_lists(np.concatenate(list(chunks)), dataset.outputs, column)
        return _joined(chunks, dataset.count)

    def predict_in_chunks(self, outputs: Any, groups: Any = None) -> Iterator[Array]:
        """The sets of a few examples at a time, and of one at a time if their sizes may differ."""
        column = open_column(outputs, "outputs")
        # Stacking the examples of a list would read all of them at once.
        dataset = self._with_groups(Dataset(self._schema, column, None), groups)
        return dataset.map(self._restored_sets, CHUNK)

    def _chunks(self, dataset: Dataset) -> Iterator[Array]:
        first, elements = dataset.probe(), CHUNK
        if first is not None:
            threads.configure()
            if self._grouping is None and passes_outputs_on(self._family, first):
                elements = _LONGEST_CALL
        return dataset.map(self._restored_sets, elements)

    def _restored_sets(self, batch: Batch) -> Array:
        return self._schema.restore(self.sets(batch), batch.given_outputs.shape)

    def _predict_lazily(self, outputs: Any, groups: Any) -> Any:
        from riskbound.data import cluster

        if not is_dask(groups):
            codes = self._codes(groups, len(outputs))
            groups = None if codes is None else np.array(self._groups.known, object)[codes]
        no_examples = np.empty((0, *outputs.shape[1:]), outputs.dtype)
        like = self._restored_sets(Batch(self._schema, no_examples, None, range(0), {}))
        return cluster.predict_lazily(self.predict, outputs, groups, like)


def _joined(chunks: Iterator[Array], count: int) -> Array:
    """One array of all the chunks, without holding them all beside it."""
    first = next(chunks)
    if len(first) == count:
        return first
    whole, start = np.empty((count, *first.shape[1:]), first.dtype), 0
    for chunk in chain([first], chunks):
        whole[start : start + len(chunk)] = chunk
        start += len(chunk)
    return whole


def _as_lists(flat: Array, lists: RaggedColumn, given: ListedColumn) -> Any:
    """A list of masks; but one array for nested Python lists that form a table, as in NumPy."""
    count, length = lists.shape
    if isinstance(given.data[0], list | tuple) and (lists.lengths == length).all():
        return flat.reshape(count, length)
    return [flat[start:stop] for start, stop in pairwise(lists.offsets.tolist())]
