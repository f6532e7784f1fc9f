"""A family at work on a batch."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from riskbound import _core, kernels
from riskbound.contracts import Family, Schema, Task, is_elementwise, offers, with_needs
from riskbound.contracts.family import HIGHEST_LEVEL, gives_scores, levels_or_scores
from riskbound.data.batch import Batch
from riskbound.errors import InputError, PluginError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices, Mask
from riskbound.tasks.classes import background_index


def outputs_for(family: Family, batch: Batch) -> Array:
    """A rectangular batch's outputs as this family takes them: floats, unless it has `scores`."""
    outputs = batch.schema.task.for_families(batch.outputs)
    if outputs.dtype == np.uint8 and not offers(family, "scores"):
        outputs = arrays.read_only(outputs.astype(np.float32))
    family.check(outputs)
    return outputs


def returnable(batch: Batch) -> Mask | None:
    """Where the outputs are above −∞, or None if that is everywhere or does not matter."""
    if batch.has_ordinary_outputs:
        return None
    if not batch.schema.withholds_minus_infinity:
        batch.check_no_nan()
        return None
    try:
        mask = kernels.returnable(batch.outputs)
    except InputError:
        batch.check_no_nan()  # The kernel does not know where a list starts.
        raise
    return None if mask.all() else mask


def signed_levels(family: Family, batch: Batch) -> Array:
    """The elements' levels, or minus those if `gives_scores(family)`.

    Outputs that the family passes on unchanged may still hold a NaN.
    """
    if batch.offsets is None:
        values = _own_levels(family, batch)
    elif offers(family, "scores_of_lists") and not is_elementwise(family) and batch.outputs.size:
        values = scores_of_lists(family, batch)
    else:
        values = batch.per_item(partial(_own_levels, family), elementwise=is_elementwise(family))
        # With no items, the narrowest float leaves it to other batches to set the type of λ̂.
        values = arrays.to_native(values, "levels") if values.size else np.zeros(0, np.float16)
    if gives_scores(family) and np.may_share_memory(values, batch.outputs):
        return values  # A score of −∞ is a level of ∞ already.
    mask = returnable(batch)
    if mask is None:
        return values
    never = -np.inf if gives_scores(family) else np.inf
    return np.where(mask, arrays.to_floats(values, "levels"), never)


def scores_of_lists(family: Family, batch: Batch) -> Array:
    """The checked scores of a ragged batch's items, from one call."""
    assert batch.offsets is not None
    batch.check_no_nan()
    extras = batch.needed_for_items(family)
    result = with_needs(family, "scores_of_lists", extras)(batch.outputs, batch.offsets)
    scores = arrays.to_native(result, "scores")
    if scores.shape != batch.outputs.shape or _core.first_nan(scores) is not None:
        raise PluginError(f"scores_of_lists of {family} must return a number for each item")
    return scores


def _own_levels(family: Family, batch: Batch) -> Array:
    outputs = outputs_for(family, batch)
    return levels_or_scores(family, outputs, batch.needed_by(family), batch.check_no_nan)


def sets_along(family: Family, batch: Batch) -> Callable[[float], Array]:
    """A function from λ to the batch's checked sets. Any levels are worked out only once."""
    if (origin := batch.origin) is not None:
        of_examples = sets_along(family, origin.batch)
        return lambda lam: origin.spread(of_examples(lam))
    if offers(family, "predict"):
        mask = returnable(batch)

        def predicted(lam: float) -> Array:
            sets = batch.per_item(partial(_predicted, family, lam))
            return sets if mask is None else _within(mask, sets, batch.schema.task)

        return predicted
    values, negate = signed_levels(family, batch), gives_scores(family)
    highest = highest_level(batch.schema)

    def members(lam: float) -> Array:
        try:
            return kernels.members(values, min(lam, highest), negate=negate)
        except InputError:
            batch.check_no_nan()  # The kernel does not know where a list starts.
            raise

    return members


def sets_at_one_lambda(family: Family, batch: Batch, lam: float) -> Array:
    """The batch's checked sets at one λ, for which a family may not need all the levels."""
    if uses_sets_at_lambdas(family, batch):
        return sets_at_lambdas(family, batch, np.full(len(batch), lam))
    return sets_along(family, batch)(lam)


def uses_sets_at_lambdas(family: Family, batch: Batch) -> bool:
    """Whether `sets_at_lambdas` can take the place of the levels."""
    if not offers(family, "sets_at_lambdas") or offers(family, "predict"):
        return False
    return batch.origin is None and batch.offsets is None and batch.outputs.size > 0


def sets_at_lambdas(family: Family, batch: Batch, lams: Floats) -> Array:
    """The checked sets at each example's own λ."""
    mask, outputs = returnable(batch), outputs_for(family, batch)
    lams = np.minimum(lams, highest_level(batch.schema))
    sets = with_needs(family, "sets_at_lambdas", batch.needed_by(family))(outputs, lams)
    sets = _checked_sets(family, "sets_at_lambdas", sets, batch)
    return sets if mask is None else sets & mask


def levels_at_places(family: Family, batch: Batch, places: Indices) -> Array:
    """The checked levels at some flat places of a rectangular batch's outputs."""
    mask, outputs = returnable(batch), outputs_for(family, batch)
    result = with_needs(family, "levels_at_places", batch.needed_by(family))(outputs, places)
    levels = arrays.to_floats(result, "levels")
    if levels.shape != places.shape or _core.first_nan(levels) is not None:
        raise PluginError(f"levels_at_places of {family} must return a number for each place")
    return levels if mask is None else np.where(mask.take(places), levels, np.inf)


def highest_level(schema: Schema) -> float:
    """The highest level at which an element can still enter a set."""
    return HIGHEST_LEVEL if schema.withholds_minus_infinity else math.inf


def fullest_sets(batch: Batch, like: Array) -> Array:
    """Sets of all that the model can return, in the form of those given."""
    if batch.origin is not None:
        examples = batch.origin.batch
        return batch.origin.spread(fullest_sets(examples, np.empty(examples.outputs.shape, bool)))
    mask, task = returnable(batch), batch.schema.task
    full = task.extreme_sets(like, full=True)
    return full if mask is None else _within(mask, full, task)


def _within(mask: Mask, sets: Array, task: Task) -> Array:
    """The sets without the elements that are outside the mask."""
    if task.makes_masks:
        return sets & mask
    return np.where(mask, sets, task.extreme_sets(sets, full=False))


def _predicted(family: Family, lam: float, batch: Batch) -> Array:
    outputs = outputs_for(family, batch)
    # NumPy would round a Python float to the outputs' type before comparing.
    sets = with_needs(family, "predict", batch.needed_by(family))(outputs, np.float64(lam))
    return _checked_sets(family, "predict", sets, batch)


def _checked_sets(family: Family, method: str, result: object, batch: Batch) -> Array:
    sets, task = np.asarray(result), batch.schema.task
    expected = task.fault_in_sets(sets, task.for_families(batch.outputs).shape)
    if expected is not None:
        raise PluginError(
            f"{method} of {family} must return {expected}, "
            f"but returned {sets.dtype} of shape {sets.shape}"
        )
    if sets.dtype.kind == "f":
        arrays.check_no_nan(arrays.to_native(sets, "sets"), f"a set of {family}", PluginError)
    return sets


def without_background(schema: Schema, sets: Array) -> Array:
    """No miss of the background counts, so leaving it out must make no set look smaller."""
    if schema.background is None or not (schema.task.has_columns and schema.task.makes_masks):
        return sets
    return np.asarray(sets & (np.arange(sets.shape[-1]) != background_index(schema)))


def set_sizes(family: Family, batch: Batch, sets: Array, ignored: Mask | None) -> Array:
    """The size of each set of a rectangular batch. An example that is ignored whole gets NaN."""
    task = batch.schema.task
    measure = family.size if offers(family, "size") else task.size
    if not sets.size:
        return np.zeros(len(batch))
    sets = without_background(batch.schema, sets)
    if ignored is None:
        return measure(sets)
    if ignored.ndim == 1:
        return np.where(ignored, np.nan, measure(sets))
    return task.size_without(ignored, sets, measure)


def labelled_set_sizes(family: Family, batch: Batch, sets: Array) -> Array:
    """The size of each example's set, without whatever its labels say to ignore."""
    if batch.offsets is None:
        return set_sizes(family, batch, sets, batch.ignored())
    sizes = np.zeros(len(batch))
    for lists in batch.rectangles:
        sizes[lists.positions] = labelled_set_sizes(family, lists.batch, lists.items_of(sets))
    return sizes


def passes_outputs_on(family: Family, batch: Batch) -> bool:
    """Whether this family's scores are the user's own array, so that making them costs nothing."""
    if not offers(family, "scores"):
        return False
    return np.may_share_memory(signed_levels(family, batch), batch.given_outputs)
