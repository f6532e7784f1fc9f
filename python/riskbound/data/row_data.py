"""What users pass beside outputs and labels, with a value for each row."""

from collections.abc import Iterable, Sequence
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from riskbound.contracts import Plugin
from riskbound.data.batch import WEIGHT
from riskbound.data.columns import ArrayColumn, Column, ListedColumn, RaggedColumn, open_column
from riskbound.data.dataset import Dataset
from riskbound.data.naming import aligned
from riskbound.data.weights import Weighting, checked_weights
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array


class RowData(NamedTuple):
    """The arguments of these names, as they were given."""

    groups: Any = None
    units: Any = None
    sample_weight: Any = None
    extras: Any = None

    def by_name(self) -> dict[str, Any]:
        """Each of them, and each extra in a dictionary, by the name that an error would use."""
        named = self._asdict()
        if isinstance(self.extras, dict):
            named |= {f"extras[{name!r}]": column for name, column in self.extras.items()}
        return named


def with_weights(dataset: Dataset, sample_weight: Any, weighting: Weighting | None) -> Dataset:
    """The same examples, with each row's weight if they have any."""
    weights = checked_weights(sample_weight, dataset.given_rows, weighting)
    if weights is not None and dataset.flat_lists is not None:
        raise InputError(
            "with this loss and family, flat scores with units= are lists, whose items cannot have "
            "weights of their own. Pass a list of arrays, and one weight for each list"
        )
    return dataset if weights is None else dataset.with_extra(WEIGHT, weights)


def with_extras(
    dataset: Dataset, plugins: Iterable[Plugin], extras: Any, headers: Sequence[str] | None = None
) -> Dataset:
    """The same examples, with those of the user's extras that the plugins need.

    `headers` are those of the outputs, in the order in which they came.
    """
    columns = {}
    for plugin in plugins:
        for name in plugin.needs:
            column = _opened(dataset, needed(plugin, name, extras), f"extras[{name!r}]")
            columns[name] = aligned(dataset.schema, headers, column, f"the {name!r} extras")
    return dataset.with_needed(columns) if columns else dataset


def needed(plugin: Plugin, name: str, extras: Any) -> Any:
    """One of the extras, which may be in a dictionary or a data frame."""
    try:
        return extras[name]
    except Exception:  # Each kind of frame has an error of its own for a missing column.
        raise InputError(f"{plugin} needs {name!r}; pass extras={{{name!r}: ...}}") from None


def _without_gaps(values: Array, name: str) -> Array:
    """A plugin would take a missing value for some other, as NaN compares as false."""
    why = "a missing value is not a value, so fill it in; beside a score of -inf, any will do"
    if values.dtype == object:
        is_text = np.array([isinstance(value, str) for value in values.flat]).reshape(values.shape)
        if is_text.any() and not is_text.all():
            arrays.reject(~is_text, values, name, why)
        if is_text.any() or not all(isinstance(each, Number | None) for each in values.flat):
            return values
        values = arrays.to_numeric(values, name)
    if values.dtype.kind == "f" and values.size and np.isnan(values.min()):
        arrays.reject(np.isnan(values), values, name, why)
    return values


def _opened(dataset: Dataset, data: Any, name: str) -> Column:
    column, outputs = open_column(data, name), dataset.outputs
    if column.shape[0] != dataset.given_rows:
        raise InputError(
            f"{name} has {column.shape[0]} values, but there are {dataset.given_rows} rows"
        )
    if isinstance(column, ArrayColumn):
        column = ArrayColumn(_without_gaps(column.data, name), name, column.headers)
    if dataset.flat_lists is not None:
        if len(column.shape) != 1:
            raise InputError(f"{name} must be one value for each item, got {column.shape}")
        return dataset.flat_lists.as_lists(column)
    if not isinstance(column, ListedColumn) or dataset.one_at_a_time:
        return column
    if not isinstance(outputs, RaggedColumn):
        return column.stacked()
    lists = RaggedColumn(column.data, name)
    differ = np.flatnonzero(lists.lengths != outputs.lengths)
    if len(differ):
        raise InputError(f"{name} must have a value for each item of the list", differ[0])
    return lists
