"""The extras of a drawn batch, for a plugin that declares `needs`."""

import zlib
from typing import Any

import numpy as np

from riskbound.contracts import Loss, Plugin
from riskbound.errors import PluginError
from riskbound.scoring.averaging import Measure
from riskbound.support.arrays import Array

_PARTS = 16
"""The default extras are sixteenths, whose sums and products have no rounding error."""

DECLARE_EXTRAS = "To draw other extras, define draw_extras(rng, outputs)."


def drawn_extras(plugin: Plugin, outputs: Array, labels: Array) -> dict[str, Array]:
    """What its `draw_extras` gives, and for any other need a number in (0, 1] for each example."""
    if not plugin.needs:
        return {}
    # A batch always gets the same extras, so that a counter-example can be found again.
    rng = np.random.default_rng([zlib.crc32(outputs.tobytes()), zlib.crc32(labels.tobytes())])
    count = len(outputs)
    extras = {name: rng.integers(1, _PARTS, count, endpoint=True) / _PARTS for name in plugin.needs}
    owner = Measure.of(plugin).loss if isinstance(plugin, Loss) else plugin
    return extras | _checked(owner, owner.draw_extras(rng, outputs), count)


def _checked(plugin: Plugin, drawn: Any, count: int) -> dict[str, Array]:
    if not isinstance(drawn, dict) or not set(drawn) <= set(plugin.needs):
        raise PluginError(
            f"draw_extras of {plugin} must return a dictionary whose keys are among its needs, "
            f"{plugin.needs}, but returned {drawn!r:.60}"
        )
    columns = {name: np.asarray(column) for name, column in drawn.items()}
    for name, column in columns.items():
        if column.shape[:1] != (count,):
            raise PluginError(
                f"draw_extras of {plugin} must give {name!r} a row for each of {count} examples, "
                f"but gave it the shape {column.shape}"
            )
    return columns
