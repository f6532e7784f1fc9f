"""The units, weights and extras that `fit` takes beside X and y."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from riskbound.contracts import Plugin
from riskbound.data.row_data import RowData, needed
from riskbound.data.units import Units
from riskbound.data.weights import Weighting, checked_weights
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices


class CheckedRows(NamedTuple):
    """The units, weights and extras of all the rows, so that no split can hide a fault in them."""

    units: Units | None
    weights: Floats | None
    extras: dict[str, Array]

    @classmethod
    def of(
        cls, given: RowData, count: int, plugins: Iterable[Plugin], weighting: Weighting | None
    ) -> "CheckedRows":
        weights = checked_weights(given.sample_weight, count, weighting)
        if weights is not None and not weights.any():
            raise InputError("every sample_weight is zero, so no row would count")
        extras = {
            name: _column(needed(plugin, name, given.extras), f"extras[{name!r}]", count)
            for plugin in plugins
            for name in plugin.needs
        }
        return cls(None if given.units is None else Units.of(given.units, count), weights, extras)

    def arguments_for(self, rows: Indices) -> dict[str, Any]:
        """What `rb.calibrate` takes for these rows."""
        return {
            "units": None if self.units is None else self.units.codes[rows],
            "sample_weight": None if self.weights is None else self.weights[rows],
            "extras": {name: column[rows] for name, column in self.extras.items()},
        }


def _column(given: Any, name: str, count: int) -> Array:
    column = arrays.to_array(given, name)
    if column.shape[:1] != (count,):
        raise InputError(
            f"{name} must have a value for each of {count} rows, got {column.shape}. In a search "
            "or a cross-validation, pass extras as a data frame, as a dictionary is not split"
        )
    return column
