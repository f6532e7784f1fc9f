"""Opening whatever a user gives, and returning its sets in the same form."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from riskbound.certificate.batch_rule import BatchRule
from riskbound.certificate.item_classes import check_item_classes
from riskbound.certificate.precision import is_threshold
from riskbound.contracts import Loss, RecordTask, is_elementwise, offers
from riskbound.data import frames
from riskbound.data.batch import Batch
from riskbound.data.columns import Column, ListedColumn, RaggedColumn, is_dask, open_column
from riskbound.data.dataset import CHUNK, Dataset
from riskbound.data.groups import codes_among, means_classes
from riskbound.data.mistakes import check_not_frames
from riskbound.data.naming import calibrated_order
from riskbound.data.opening import open_like, open_pair, open_unlabelled
from riskbound.data.records import RecordColumn, dataset_of
from riskbound.data.row_data import RowData, needed, with_extras, with_weights
from riskbound.data.units import is_flat
from riskbound.data.weights import Weighting
from riskbound.errors import InputError
from riskbound.scoring.sets import passes_outputs_on
from riskbound.support import arrays, threads
from riskbound.support.arrays import Array
from riskbound.support.names import Name

_LONGEST_COMPARISON = 1 << 31
"""The elements that the core may compare in one call and still answer Ctrl-C in time."""

_LONGEST_LIKELY_LIST = 20
"""A flat array that is this many times as long as the calibrated lists is hardly one list."""


class Rule(BatchRule):
    """A family with its λ̂, or one for each group or class, for outputs in any form."""

    # New examples

    def open_labelled(
        self,
        outputs: Any,
        labels: Any,
        rows: RowData,
        losses: Sequence[Loss],
        weighting: Weighting | None,
    ) -> Dataset:
        """New examples with their labels, read as the calibration examples were."""
        threads.configure()
        schema, columns = self._schema, open_pair(self._family, outputs, labels, rows)
        are_lists = schema.is_ragged and not is_flat(columns[0])
        if self._is_per_unit and rows.units is None and not are_lists:
            raise InputError("this certificate's risk is per unit; pass units= as well")
        dataset = self._with_groups(open_like(schema, *columns, rows.units), rows.groups)
        dataset = with_weights(dataset, rows.sample_weight, weighting)
        dataset = with_extras(dataset, [self._family, *losses], rows.extras, columns[0].headers)
        return dataset.split_by_class() if self._grouping == "class" else dataset

    def chunk_for(self, dataset: Dataset) -> int:
        """The elements to score at a time: more if the sets take no array of levels."""
        skips_levels = offers(self._family, "sets_at_lambdas") and self._grouping != "class"
        return dataset.light_chunk if skips_levels or is_threshold(self._family) else CHUNK

    def _with_groups(self, dataset: Dataset, groups: Any) -> Dataset:
        codes = self._codes(groups, dataset.given_rows)
        return dataset if codes is None else dataset.with_groups(codes)

    def _codes(self, groups: Any, count: int) -> Array | None:
        if self._grouping == "group":
            if groups is None:
                raise InputError("this certificate has a λ for each group; pass groups= as well")
            return codes_among(self._groups, groups, count)
        if groups is None or (self._grouping == "class" and means_classes(groups)):
            return None
        raise InputError("this certificate was not calibrated on groups; leave out groups=")

    # The sets of whatever a user gives

    def column_names(self, outputs: Any) -> Sequence[Name] | None:
        """The classes of these outputs' columns, in their own order."""
        if self._schema.has_binary_classes:
            return None
        classes, order = self._schema.classes, self._order_of(outputs)
        if classes is None or order is None:
            return classes
        return [classes[at] for at in np.argsort(order)]

    def _order_of(self, outputs: Any) -> list[int] | None:
        if type(outputs) is np.ndarray:
            return None
        headers = _headers_of(outputs)
        if headers is None:
            return None
        order = calibrated_order(self._schema, headers)
        if order is not None or self._schema.task.has_joint_label:
            return order
        return self._family.order_columns(headers)

    def predict(
        self, outputs: Any, groups: Any = None, units: Any = None, extras: Any = None
    ) -> Any:
        """The sets, in the form that the outputs came in."""
        if isinstance(self._schema.task, RecordTask):
            return self._predict_records(self._schema.task, outputs, groups)
        rows = RowData(groups, units, None, extras)
        if type(outputs) is not np.ndarray:
            outputs = frames.frame_of_rows(outputs)
            frames.check_same_rows({"outputs": outputs, **rows.by_name()})
        order = self._order_of(outputs)
        if order is None:
            return self._predict_by_position(outputs, rows)
        in_order = arrays.to_array(outputs, "outputs")[..., order]
        sets = self._predict_by_position(in_order, rows, _headers_of(outputs))
        if self._schema.task.has_joint_label:
            return sets[..., np.argsort(order), :]
        return sets if self._schema.task.makes_intervals else sets[..., np.argsort(order)]

    def _predict_records(self, task: RecordTask, outputs: Any, groups: Any) -> Any:
        if isinstance(outputs, Mapping):
            return self._predict_records(task, [outputs], groups)[0]
        examples = RecordColumn(outputs, "outputs").data
        if not examples:
            return []
        items = task.read_records(examples, None, self._schema)
        if self._grouping == "class":
            check_item_classes(task, items, self._results, self._calibrated_rows)
        dataset = self._with_groups(dataset_of(self._schema, items, is_labelled=False), groups)
        return task.present_sets(np.concatenate(list(dataset.map(self.sets))), items, examples)

    def _predict_one(self, example: Any, rows: RowData, headers: Sequence[str] | None) -> Any:
        family = self._family
        extras = {name: [needed(family, name, rows.extras)] for name in family.needs}
        batch = (example if is_dask(example) else arrays.to_array(example, "outputs"))[None]
        if self._schema.is_ragged:
            batch = list(batch)  # A list of one item would look like one row of a long table.
        return self._predict_by_position(batch, RowData(rows.groups, extras=extras), headers)[0]

    def _predict_by_position(
        self, outputs: Any, rows: RowData, headers: Sequence[str] | None = None
    ) -> Any:
        """`headers` are those that the outputs came with, if they have been put in order."""
        if np.isscalar(outputs) or getattr(outputs, "shape", None) == ():
            if self._schema.ndim > 1:
                raise InputError(f"outputs must be an array of examples, got {outputs!r}")
            return self._predict_one(outputs, rows, headers)
        column = open_column(outputs, "outputs")
        if column.shape == (0,):
            if self._schema.is_ragged and hasattr(outputs, "shape"):
                return np.zeros(0, np.bool_)  # This is one list, with no items.
            # An empty Python list has no other axes to show.
            column = open_column(self._schema.no_examples(), "outputs")
        check_not_frames(column)
        if rows.units is None and self._is_long_table(column) and not is_elementwise(self._family):
            raise InputError(
                f"{self._family} works within each list, so pass units= to say which list each "
                "score is in. For a single list, pass [scores]"
            )
        dataset = open_unlabelled(self._schema, column, rows.units)
        is_one_example = len(dataset.outputs.shape) == self._schema.ndim - 1
        if is_one_example and not dataset.one_at_a_time:
            return self._predict_one(dataset.outputs.data, rows, headers)
        if dataset.is_on_dask and not self._family.needs:
            return self._predict_lazily(column.data, rows.groups)
        dataset = self._with_groups(dataset, rows.groups)
        dataset = with_extras(dataset, [self._family], rows.extras, headers)
        chunks = self._chunks(dataset)
        if dataset.one_at_a_time:
            return [chunk[0] for chunk in chunks]
        if dataset.flat_lists is not None:
            return dataset.flat_lists.as_rows(np.concatenate(list(chunks))).reshape(column.shape)
        if isinstance(dataset.outputs, RaggedColumn):
            assert isinstance(column, ListedColumn)
            return _as_lists(np.concatenate(list(chunks)), dataset.outputs, column)
        return _joined(chunks, dataset.count)

    def _is_long_table(self, column: Column) -> bool:
        """Whether these flat scores are more likely the items of many lists than of one."""
        if not (self._schema.is_ragged and is_flat(column)):
            return False
        survey = self.contents.survey
        if self._is_per_unit or survey is None or not survey.kept_share:
            return self._is_per_unit
        mean_length = survey.mean_size / survey.kept_share
        return column.shape[0] > _LONGEST_LIKELY_LIST * mean_length

    def predict_in_chunks(
        self, outputs: Any, groups: Any = None, extras: Any = None
    ) -> Iterator[Array]:
        """The sets of a few examples at a time, and of one at a time if their sizes may differ."""
        column, order = open_column(outputs, "outputs"), self._order_of(outputs)
        if order is not None:
            return iter([self.predict(outputs, groups, extras=extras)])  # A frame is in memory.
        # Stacking the examples of a list would read all of them at once.
        dataset = self._with_groups(Dataset(self._schema, column, None), groups)
        return with_extras(dataset, [self._family], extras).map(self._restored_sets, CHUNK)

    def _chunks(self, dataset: Dataset) -> Iterator[Array]:
        first, elements = dataset.probe(), CHUNK
        if first is not None:
            threads.configure()
            scale = self._schema.scale
            is_as_calibrated = scale is None or scale.dtype == first.given_outputs.dtype.name
            if (
                is_as_calibrated
                and self._grouping is None
                and passes_outputs_on(self._family, first)
            ):
                elements = _LONGEST_COMPARISON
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


def _headers_of(outputs: Any) -> Sequence[str] | None:
    headers = frames.headers_of(frames.frame_of_rows(outputs), "outputs")
    return headers or frames.row_headers_of(outputs)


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
