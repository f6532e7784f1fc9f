"""Turning outputs into sets at the certified λ."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from riskbound.certificate.contents import Contents
from riskbound.certificate.precision import FLOAT_TYPES, FloatType, lams_for_narrower, rounded_to
from riskbound.contracts import Family, Loss, Schema, offers
from riskbound.contracts.family import gives_scores
from riskbound.data import frames
from riskbound.data.batch import GROUP, Batch
from riskbound.data.class_split import certified_columns
from riskbound.data.columns import ListedColumn, RaggedColumn, is_dask, open_column
from riskbound.data.dataset import CHUNK, Dataset
from riskbound.data.groups import codes_among, means_classes
from riskbound.data.naming import calibrated_order
from riskbound.data.opening import open_like, open_pair, open_unlabelled
from riskbound.data.row_data import RowData, needed, with_extras, with_weights
from riskbound.data.sample import glance
from riskbound.data.weights import Weighting
from riskbound.errors import InputError, with_row_numbers
from riskbound.plugins import check_declarations, tasks_named
from riskbound.plugins.state import private_copy
from riskbound.scoring.sets import (
    fullest_sets,
    highest_level,
    labelled_set_sizes,
    passes_outputs_on,
    sets_along,
    signed_levels,
)
from riskbound.support import arrays, ragged, threads
from riskbound.support.arrays import Array, Floats
from riskbound.support.names import Name, NameIndex
from riskbound.tasks.classes import background_index

_LONGEST_COMPARISON = 1 << 31
"""The elements that the core may compare in one call and still answer Ctrl-C in time."""

_PREDICTIONS_CHECKED = 64
"""So many of a batch's first examples are the sample that the family may check."""


class Rule:
    """A family with its λ̂, or one for each group or class. It needs no loss."""

    def __init__(self, contents: Contents, family: Family | None = None) -> None:
        """Whoever has a private copy of the family already may pass it, to save another."""
        if contents.family is None or contents.schema is None:
            raise InputError(
                "this certificate was made from a table of losses, so it has no family to make "
                "sets with; use its .lam in your own code"
            )
        self._family, self._schema = family or contents.family.plugin(), contents.schema
        self._grouping, self._results = contents.grouping, contents.results
        self._direction, self._is_per_unit = contents.direction, contents.rows is not None
        self._too_narrow = () if contents.survey is None else contents.survey.too_narrow
        self._ignores_scale = offers(self._family, "ignores_scale") and self._family.ignores_scale
        self._lams = np.array([result.lam for result in self._results])
        self._lams_by_type: dict[FloatType, Floats] = {}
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
        if self._is_per_unit and rows.units is None and not schema.is_ragged:
            raise InputError("this certificate's risk is per unit; pass units= as well")
        dataset = self._with_groups(open_like(schema, *columns, rows.units), rows.groups)
        dataset = with_weights(dataset, rows.sample_weight, weighting)
        dataset = with_extras(dataset, [self._family, *losses], rows.extras)
        return dataset.split_by_class() if self._grouping == "class" else dataset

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

    # The sets of a batch

    def sets(self, batch: Batch) -> Array:
        """A batch's sets, as plugins see them."""
        if batch.origin is not None:
            return batch.origin.spread(self.sets(batch.origin.batch))
        batch, lams = self._held_to_scale(batch)
        if self._grouping is None or not len(batch):
            return sets_along(self._family, batch)(float(lams[0]))
        if self._grouping == "class":
            return self._sets_by_class(lams, batch)
        return batch.per_item(partial(self._sets_by_group, lams))

    def sizes(self, batch: Batch, sets: Array) -> Array:
        """The size of each of a labelled batch's sets."""
        return labelled_set_sizes(self._family, batch, sets)

    def _held_to_scale(self, batch: Batch) -> tuple[Batch, Floats]:
        """The batch and the λ to compare in one type, unless its outputs are of another kind."""
        scale = self._schema.scale
        if scale is None or not len(batch):
            return batch, self._lams
        if batch.offsets is None and offers(self._family, "check_sample"):
            self._family.check_sample(batch.outputs[:_PREDICTIONS_CHECKED])
        if self._schema.task.makes_intervals:
            return batch, self._lams
        # Later batches are not looked at, as one from amid sorted data is unlike the whole.
        if batch.rows[0] == 0 and not self._ignores_scale:
            scale.check(arrays.to_numeric(glance(batch.given_outputs), "outputs"), len(batch))
        calibrated, given = FLOAT_TYPES.get(scale.dtype), batch.given_outputs.dtype
        if calibrated is None or given.kind != "f" or given.itemsize == calibrated.itemsize:
            return batch, self._lams
        if given.itemsize > calibrated.itemsize:
            return rounded_to(batch, calibrated), self._lams
        if given.name in self._too_narrow:
            raise InputError(
                f"the outputs are {given.name}, and were {calibrated} at calibration. Rounding "
                "merges scores across the threshold, and for a loss that is not monotone neither "
                f"side is safe. Pass the unrounded outputs, or calibrate on {given.name}"
            )
        if given not in self._lams_by_type:
            self._lams_by_type[given] = lams_for_narrower(
                self._lams, calibrated, self._direction or "neither", self._family, batch
            )
        return batch, self._lams_by_type[given]

    def _sets_in_group(self, lams: Floats, batch: Batch, code: int) -> Array:
        sets = sets_along(self._family, batch)(float(lams[code]))
        return sets if self._is_certified[code] else self._at_safe_end(batch, sets)

    def _at_safe_end(self, batch: Batch, like: Array) -> Array:
        """The safe end is imposed, as a family's own sets at λ = ±∞ need not be full or empty."""
        if self._lams[self._is_certified.argmin()] > 0:
            return fullest_sets(batch, like)
        return self._schema.task.extreme_sets(like, full=False)

    @property
    def _compares_levels(self) -> bool:
        return offers(self._family, "levels") and not offers(self._family, "predict")

    def _sets_by_group(self, lams: Floats, batch: Batch) -> Array:
        codes = batch.extras[GROUP]
        if self._compares_levels:
            later_axes = tuple(range(1, batch.outputs.ndim))
            return self._sets_by_levels(lams, batch, np.expand_dims(codes, later_axes))
        members, parts = list(ragged.rows_by_code(codes)), []
        for positions in members:
            with with_row_numbers(positions):
                parts.append(self._sets_in_group(lams, batch.take(positions), codes[positions[0]]))
        sets = np.empty((len(batch), *parts[0].shape[1:]), parts[0].dtype)
        sets[np.concatenate(members)] = np.concatenate(parts)
        return sets

    def _sets_by_class(self, lams: Floats, batch: Batch) -> Array:
        """Each column enters at its own class's λ̂."""
        columns = certified_columns(self._schema)
        if self._compares_levels:
            codes = np.zeros(self._schema.width or 0, np.int64)
            codes[columns] = np.arange(len(columns))
            sets = self._sets_by_levels(lams, batch, codes)
        else:
            sets = np.empty(batch.outputs.shape, np.bool_)
            for code, column in enumerate(columns):
                sets[..., column] = self._sets_in_group(lams, batch, code)[..., column]
        if self._schema.background is not None:
            sets[..., background_index(self._schema)] = False  # It has no λ̂ of its own.
        return sets

    def _sets_by_levels(self, lams: Floats, batch: Batch, codes: Array) -> Array:
        """Compare each level with its own group's λ̂. `codes` broadcasts to the outputs' shape."""
        batch.check_no_nan()
        values = signed_levels(self._family, batch)
        # The λ̂ are an array of float64, so NumPy compares in that type, exactly.
        limits = np.minimum(lams[codes], highest_level(self._schema))
        sets: Array = values >= -limits if gives_scores(self._family) else values <= limits
        is_small = ~self._is_certified[codes]
        return np.where(is_small, self._at_safe_end(batch, sets), sets) if is_small.any() else sets

    # The sets of whatever a user gives

    def column_names(self, outputs: Any) -> Sequence[Name] | None:
        """The classes of these outputs' columns, in their own order."""
        classes, order = self._schema.classes, self._order_of(outputs)
        return (
            classes
            if classes is None or order is None
            else [classes[at] for at in np.argsort(order)]
        )

    def _order_of(self, outputs: Any) -> list[int] | None:
        if type(outputs) is np.ndarray:
            return None
        headers = frames.headers_of(outputs, "outputs") or frames.row_headers_of(outputs)
        if headers is None:
            return None
        return calibrated_order(self._schema, headers) or self._family.order_columns(headers)

    def predict(
        self, outputs: Any, groups: Any = None, units: Any = None, extras: Any = None
    ) -> Any:
        """The sets, in the form that the outputs came in."""
        rows = RowData(groups, units, None, extras)
        if hasattr(outputs, "index"):
            frames.check_same_rows({"outputs": outputs, **rows.by_name()})
        order = self._order_of(outputs)
        if order is None:
            return self._predict_by_position(outputs, rows)
        sets = self._predict_by_position(arrays.to_array(outputs, "outputs")[..., order], rows)
        return sets if self._schema.task.makes_intervals else sets[..., np.argsort(order)]

    def _predict_one(self, example: Any, rows: RowData) -> Any:
        family = self._family
        extras = {name: [needed(family, name, rows.extras)] for name in family.needs}
        batch = (example if is_dask(example) else arrays.to_array(example, "outputs"))[None]
        return self._predict_by_position(batch, RowData(rows.groups, extras=extras))[0]

    def _predict_by_position(self, outputs: Any, rows: RowData) -> Any:
        if np.isscalar(outputs) or getattr(outputs, "shape", None) == ():
            if self._schema.ndim > 1:
                raise InputError(f"outputs must be an array of examples, got {outputs!r}")
            return self._predict_one(outputs, rows)
        column = open_column(outputs, "outputs")
        if column.shape == (0,):
            if self._schema.is_ragged and hasattr(outputs, "shape"):
                return np.zeros(0, np.bool_)  # This is one list, with no items.
            # An empty Python list has no other axes to show.
            column = open_column(self._schema.no_examples(), "outputs")
        dataset = open_unlabelled(self._schema, column, rows.units)
        is_one_example = len(dataset.outputs.shape) == self._schema.ndim - 1
        if is_one_example and not dataset.one_at_a_time:
            return self._predict_one(dataset.outputs.data, rows)
        if dataset.is_on_dask and not self._family.needs:
            return self._predict_lazily(outputs, rows.groups)
        dataset = with_extras(self._with_groups(dataset, rows.groups), [self._family], rows.extras)
        chunks = self._chunks(dataset)
        if dataset.one_at_a_time:
            return [chunk[0] for chunk in chunks]
        if dataset.flat_lists is not None:
            return dataset.flat_lists.as_rows(np.concatenate(list(chunks))).reshape(column.shape)
        if isinstance(dataset.outputs, RaggedColumn):
            assert isinstance(column, ListedColumn)
            return _as_lists(np.concatenate(list(chunks)), dataset.outputs, column)
        return _joined(chunks, dataset.count)

    def predict_in_chunks(
        self, outputs: Any, groups: Any = None, extras: Any = None
    ) -> Iterator[Array]:
        """The sets of a few examples at a time, and of one at a time if their sizes may differ."""
        column = open_column(outputs, "outputs")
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
