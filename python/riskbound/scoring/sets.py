"""A family at work on a batch."""

from collections.abc import Callable
from functools import partial

import numpy as np

from riskbound import kernels
from riskbound.contracts import Family, offers
from riskbound.contracts.family import gives_scores, levels_or_scores
from riskbound.data.batch import Batch
from riskbound.errors import InputError, PluginError
from riskbound.support import arrays
from riskbound.support.arrays import Array


def outputs_for(family: Family, batch: Batch) -> Array:
    """A rectangular batch's outputs as this family takes them: floats, unless it has `scores`."""
    outputs = batch.outputs
    if outputs.dtype == np.uint8 and not offers(family, "scores"):
        outputs = arrays.read_only(outputs.astype(np.float32))
    family.check(outputs)
    return outputs


def is_elementwise(family: Family) -> bool:
    return offers(family, "elementwise") and family.elementwise


def signed_levels(family: Family, batch: Batch) -> Array:
    """The elements' levels, or minus those if `gives_scores(family)`.

    Outputs that the family passes on unchanged may still hold a NaN.
    """
    if batch.offsets is None:
        return levels_or_scores(family, outputs_for(family, batch))
    values = batch.per_item(partial(signed_levels, family), elementwise=is_elementwise(family))
    return arrays.to_native(values, "levels")


def sets_along(family: Family, batch: Batch) -> Callable[[float], Array]:
    """A function from λ to the batch's checked sets. Any levels are worked out only once."""
    if offers(family, "predict"):
        batch.check_no_nan()
        return lambda lam: batch.per_item(partial(_predicted, family, lam))
    values, negate = signed_levels(family, batch), gives_scores(family)

    def members(lam: float) -> Array:
        try:
            return kernels.members(values, lam, negate=negate)
        except InputError:
            batch.check_no_nan()  # The kernel does not know where a list starts.
            raise

    return members


def _predicted(family: Family, lam: float, batch: Batch) -> Array:
    outputs = outputs_for(family, batch)
    # NumPy would round a Python float to the outputs' type before comparing.
    sets = np.asarray(family.predict(outputs, np.float64(lam)))
    expected = batch.schema.task.fault_in_sets(sets, outputs.shape)
    if expected is not None:
        raise PluginError(
            f"predict of {family} must return {expected}, "
            f"but returned {sets.dtype} of shape {sets.shape}"
        )
    if sets.dtype.kind == "f":
        arrays.check_no_nan(arrays.to_native(sets, "sets"), f"a set of {family}", PluginError)
    return sets


def set_sizes(family: Family, batch: Batch, sets: Array) -> Array:
    """The size of each example's set, as the family or else the task measures it."""
    measure = family.size if offers(family, "size") else batch.schema.task.size
    if batch.offsets is None:
        return measure(sets)
    sizes = np.zeros(len(batch))
    for rectangle in batch.rectangles:
        if rectangle.items.size:
            sizes[rectangle.positions] = measure(sets[rectangle.items])
    return sizes


def passes_outputs_on(family: Family, batch: Batch) -> bool:
    """Whether this family's scores are the user's own array, so that making them costs nothing."""
    if not offers(family, "scores"):
        return False
    return np.may_share_memory(signed_levels(family, batch), batch.given_outputs)
