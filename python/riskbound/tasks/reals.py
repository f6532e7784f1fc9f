"""What the tasks whose labels are real numbers share."""

import math
from collections.abc import Sequence

import numpy as np

from riskbound.contracts import Labels, MaskValues, Schema, Task
from riskbound.support.arrays import Array, Mask, Shape
from riskbound.tasks.labels import as_reals, misfit

_KNOWN_PER_UNKNOWN = 5
"""In test data, about one value in six is unknown: enough that most small maps have one."""


class RealTask(Task):
    """A task whose labels are float64. In a map of them, NaN is an unknown value."""

    may_hold_masks = False

    def class_count(self, schema: Schema) -> None:
        return None

    def read_labels(
        self, labels: Array, shape: Shape, schema: Schema, mask_values: MaskValues
    ) -> Labels:
        values = schema.label_for_each_prediction(labels, shape)
        if values is None:
            raise misfit(labels, shape)
        is_map = values.ndim > 1
        reals = as_reals(values, schema.ignore, may_be_unknown=is_map)
        if is_map or schema.ignore is None:
            return Labels(reals)
        return Labels(reals, ignored_examples=np.isnan(reals))

    def unknown_labels(self, labels: Array) -> Mask | None:
        # The maximum is NaN if any value is, and finding it takes no temporary array.
        return None if np.isfinite(labels.max(initial=0)) else np.asarray(np.isnan(labels))


def with_unknowns(values: Sequence[float]) -> list[float]:
    """Values for test labels, with NaN among them."""
    return [*values, *(math.nan for _ in values[::_KNOWN_PER_UNKNOWN])]
