"""From a batch, a family and a loss's shortcut to the steps that the core scans."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from riskbound import _core, kernels
from riskbound.contracts import Family, Loss, Steps, Task, offers, with_needs
from riskbound.contracts.family import gives_scores
from riskbound.data.batch import Batch, Origin
from riskbound.engine.axis import Axis
from riskbound.engine.plan import Route, Shortcut
from riskbound.engine.profiles.blocks import Block, CutRange, StepMask, StepSizes, negates
from riskbound.errors import PluginError, with_row_numbers
from riskbound.scoring.losses import ApplicableRows
from riskbound.scoring.ranges import Range
from riskbound.scoring.sets import levels_at_places, outputs_for, signed_levels
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Indices

T = TypeVar("T")


class _BatchSteps(NamedTuple):
    block: Block
    positions: Indices | None = None
    """Which of the batch's examples the block's rows are, unless they are all of them."""


def gather_steps(route: Route, request: _core.Request, batch: Batch) -> _core.Window:
    """The window that a search has asked for, of one batch."""
    return _through_core(route, batch, lambda block: _core.gather([block.simplified()], request))


def compact_steps(route: Route, batch: Batch) -> list[Block]:
    """Copies of all a batch's steps, to keep."""
    return _through_core(route, batch, Block.compacted)


def placed_steps(
    route: Route, batch: Batch, within: CutRange | None = None
) -> tuple[Block, Indices]:
    """Copies of a batch's steps as one block, and the position of each of its examples.

    If only the cuts `within` a range matter, the block's losses are true at those alone.
    """
    # The core drops the examples that do not count, but carries the others' groups along.
    numbered = batch.with_groups(np.arange(len(batch), dtype=np.uint32))
    if within is None:
        block = Block.joined(compact_steps(route, numbered))
    else:
        block = _through_core(route, numbered, partial(Block.clipped, within=within))
    assert block.groups is not None
    return block._replace(groups=None), block.groups.astype(np.int64)


def reads_in_place(route: Route, batch: Batch) -> bool:
    """Whether steps cost nothing to make, as the core reads the user's own arrays."""
    if route.shortcut != Shortcut.RATE:
        return False
    block = _rate_block(route, batch)
    return (
        block.mask is not None
        and np.may_share_memory(block.values, batch.given_outputs)
        and np.may_share_memory(block.mask.bytes, batch.given_labels)
    )


def _through_core(route: Route, batch: Batch, consume: Callable[[Block], T]) -> T:
    """Hand a batch's steps to the core, and explain whatever it refuses."""
    if route.shortcut == Shortcut.RATE:
        steps = _BatchSteps(_rate_block(route, batch))
    elif batch.offsets is None:
        steps = _sized_steps(route, batch)
    else:
        steps = _sized_steps_of_lists(route, batch)
    try:
        return consume(steps.block)
    except _core.BadData as bad:
        _explain(bad, route, batch, steps)


# The labels' levels


def asks_for_label_levels(family: Family, task: Task) -> bool:
    """Whether to call `label_levels`. Where each element has a label, `levels` is no more work."""
    if not offers(family, "label_levels"):
        return False
    return not (task.labels_are_elements and offers(family, "levels"))


def _uses_levels_at_places(family: Family) -> bool:
    """Not for a family with `scores`. Its other batches give those, and all must have one sign."""
    return offers(family, "levels_at_places") and not gives_scores(family)


class _LabelLevels(NamedTuple):
    """The level at which each label enters the set, or minus that."""

    values: Array
    are_negated: bool


def _levels_of_labels(family: Family, batch: Batch) -> _LabelLevels:
    task = batch.schema.task
    if batch.origin is not None:
        return _levels_of_split_labels(family, batch, batch.origin)
    if asks_for_label_levels(family, task):
        levels = batch.per_item(partial(_label_levels, family))
        return _LabelLevels(arrays.to_native(levels, "label levels"), are_negated=False)
    values = signed_levels(family, batch)
    if not task.labels_are_elements:
        values = task.pick_label_levels(values, filled(batch))
    return _LabelLevels(values, gives_scores(family))


def _levels_of_split_labels(family: Family, batch: Batch, origin: Origin) -> _LabelLevels:
    """They have the sign that they would have with one class for each example, to be joined."""
    if not offers(family, "levels"):
        return _LabelLevels(_label_levels_by_class(family, origin), are_negated=False)
    if _uses_levels_at_places(family) and origin.batch.outputs.ndim == 2:
        # The labels of a mask come in the order of their places, and those of a map do not.
        levels = levels_at_places(family, origin.batch, origin.places)
        return _LabelLevels(levels, are_negated=False)
    values = origin.at_labels(signed_levels(family, origin.batch))
    if not asks_for_label_levels(family, origin.batch.schema.task):
        return _LabelLevels(values, gives_scores(family))
    levels = -arrays.to_floats(values, "levels") if gives_scores(family) else values
    return _LabelLevels(levels, are_negated=False)


def _label_levels_by_class(family: Family, origin: Origin) -> Array:
    """For a family that gives only the level of one class at a time."""
    whole = origin.batch
    rows, classes = np.divmod(origin.places, whole.outputs.shape[-1])
    if whole.outputs.ndim > 2:
        return _label_levels(family, whole).take(rows)
    examples = whole.take(rows)
    schema = replace(whole.schema, classes=None, background=None, ignore=None)
    return _label_levels(family, replace(examples, schema=schema, given_labels=classes))


def _label_levels(family: Family, batch: Batch) -> Array:
    outputs, labels, task = outputs_for(family, batch), filled(batch), batch.schema.task
    if not batch.has_ordinary_outputs:
        batch.check_no_nan()
    label_levels = with_needs(family, "label_levels", batch.needed_by(family))
    levels = arrays.to_native(label_levels(outputs, labels), "label levels")
    if levels.shape != labels.shape:
        raise PluginError(
            f"label_levels of {family} returned the shape {levels.shape} "
            f"for labels of shape {labels.shape}"
        )
    if task.can_pick_label_levels and levels.size and not batch.has_ordinary_outputs:
        is_withheld = task.pick_label_levels(outputs, labels) == -np.inf
        if is_withheld.any():
            return np.where(is_withheld, np.inf, arrays.to_floats(levels, "label levels"))
    return levels


def filled(batch: Batch) -> Array:
    """The labels with 0 for the unknown ones, so that a family can look each of them up."""
    labels = batch.labels.values
    unknown = batch.schema.task.unknown_labels(labels)
    return labels if unknown is None else arrays.read_only(np.where(unknown, 0, labels))


# Rates, whose steps are all of one size


def _rate_block(route: Route, batch: Batch) -> Block:
    (loss,), family = route.losses, route.family
    rises = loss.direction == "rises"
    whole = batch if batch.origin is None else batch.origin.batch
    loss.check(whole.outputs if whole.offsets is None else whole.as_one_list().outputs)
    if not rises and _needs_only_true_levels(family, batch):
        return _block_of_true_elements(family, batch)
    levels = _levels_of_labels(family, batch)
    if batch.schema.task.has_joint_label:
        levels = levels._replace(values=levels.values.max(axis=1))
    return Block(
        levels.values,
        negate=negates(are_scores=levels.are_negated, axis=Axis.of(loss)),
        rows=len(batch),
        offsets=batch.offsets,
        mask=_rate_mask(batch, rises=rises),
        groups=batch.groups,
    )


def _needs_only_true_levels(family: Family, batch: Batch) -> bool:
    is_one_mask = batch.origin is None and batch.offsets is None
    are_masks = is_one_mask and batch.schema.task.labels_are_elements
    return are_masks and _uses_levels_at_places(family)


def _block_of_true_elements(family: Family, batch: Batch) -> Block:
    """A falling rate needs no other element's level, and most elements are false."""
    is_counted = _counted_elements(batch, rises=False)
    levels = levels_at_places(family, batch, kernels.true_places(is_counted))
    offsets = ragged.offsets_of(kernels.count(is_counted))
    return Block(levels, negate=False, rows=len(batch), offsets=offsets, groups=batch.groups)


def _rate_mask(batch: Batch, *, rises: bool) -> StepMask | None:
    """The labels that a rate counts, or None for all."""
    if batch.origin is not None:
        return None
    schema = batch.schema
    given = schema.task.mask_in_place(batch.given_labels, batch.outputs.shape, schema)
    if given is not None:
        # The core checks these bytes as it reads them, which saves a pass.
        true_byte = None if given.dtype == np.bool_ else batch.mask_values.true
        return StepMask(arrays.mask_bytes(given), true_byte, counts_true=not rises)
    if schema.task.labels_are_elements:
        counted = batch.per_item(partial(_counted_elements, rises=rises), elementwise=True)
    else:
        unknown = schema.task.unknown_labels(batch.labels.values)
        if unknown is None:
            return None
        counted = np.asarray(~unknown.any(axis=1) if schema.task.has_joint_label else ~unknown)
    return StepMask(arrays.mask_bytes(counted), None, counts_true=True)


def _counted_elements(batch: Batch, *, rises: bool) -> Array:
    """The true elements of a mask, or the false ones for a rising rate, less those ignored."""
    mask, ignored_elements, ignored_examples = batch.labels
    counted = ~mask if rises else mask
    if ignored_elements is not None:
        counted = counted & ~ignored_elements
    if ignored_examples is not None:
        counted = counted & ~np.expand_dims(ignored_examples, tuple(range(1, mask.ndim)))
    return counted


# Weights and steps, which come with sizes


def _sized_steps(route: Route, batch: Batch) -> _BatchSteps:
    (loss,), family = route.losses, route.family
    rows = ApplicableRows(loss, batch)
    # Every batch of one route must have the same sign, so that their steps can be joined.
    is_weights = route.shortcut != Shortcut.STEPS
    uses_scores = gives_scores(family) and not asks_for_label_levels(family, batch.schema.task)
    if not len(rows) or not batch.outputs.size:
        batch.check_no_nan()
        block = _checked_block(loss, _no_steps(rows), len(rows))
    elif is_weights:
        if rows.positions is not None:
            batch.check_no_nan()  # The core will not see the examples that are left out.
        steps = Steps(rows.take(_levels_of_labels(family, batch).values), _weights(route, rows))
        block = _checked_block(loss, steps, len(rows))
    else:
        block = _own_steps(family, rows)
    block = block._replace(
        negate=negates(are_scores=is_weights and uses_scores, axis=Axis.of(loss)),
        groups=None if batch.groups is None else rows.take(batch.groups),
    )
    return _BatchSteps(block, rows.positions)


def _own_steps(family: Family, rows: ApplicableRows) -> Block:
    """What the loss's `steps` gives."""
    steps, levels = rows.method("steps"), levels_for_steps(family, rows.batch)
    if rows.is_called_on_all and rows.positions is not None:
        block = _checked_block(rows.loss, steps(rows.all_labels, levels), len(rows.batch))
        return block.take(rows.positions)
    levels = arrays.read_only(rows.take(levels))
    return _checked_block(rows.loss, steps(rows.labels, levels), len(rows))


def levels_for_steps(family: Family, batch: Batch) -> Array:
    """The levels that a loss's `steps` gets: true ones, with no NaN."""
    origin = batch.origin
    whole = batch if origin is None else origin.batch
    values = signed_levels(family, whole)
    if np.may_share_memory(values, whole.outputs):
        whole.check_no_nan()
    if gives_scores(family):
        values = np.negative(arrays.to_floats(values, "levels"))
    return arrays.read_only(values if origin is None else origin.spread(values))


def _no_steps(rows: ApplicableRows) -> Steps:
    """The staircases of no examples, or of lists with no items, whose loss never changes."""
    only_sets = np.zeros(rows.batch.outputs.shape, np.bool_)
    # The narrowest float leaves it to the other examples to set the type of λ̂.
    return Steps(np.zeros((len(rows), 0), np.float16), 0.0, floor=rows.losses(only_sets).values)


def _weights(route: Route, rows: ApplicableRows) -> Array:
    if route.shortcut == Shortcut.RATE_AS_WEIGHTS:
        counted = ~rows.labels if Axis.of(rows.loss).rises else kernels.known(rows.labels)
        later_axes = tuple(range(1, counted.ndim))
        return kernels.share(counted, counted.sum(axis=later_axes, keepdims=True))
    weights = np.asarray(rows.method("weights")(rows.labels))
    if weights.shape not in ((), rows.labels.shape):
        raise PluginError(
            f"weights of {rows.loss} returned the shape {weights.shape} "
            f"for labels of shape {rows.labels.shape}"
        )
    unknown = rows.batch.schema.task.unknown_labels(rows.labels)
    return weights if unknown is None else np.where(unknown, 0.0, weights)


def _sized_steps_of_lists(route: Route, batch: Batch) -> _BatchSteps:
    """The steps of each rectangle, brought back into the order of the examples."""

    def of_rectangle(part: Batch) -> list[_BatchSteps]:
        steps = _sized_steps(route, part)
        try:
            blocks = steps.block.compacted()
        except _core.BadData as bad:
            _explain(bad, route, part, steps)
        return [steps._replace(block=Block.joined(blocks))] if steps.block.rows else []

    blocks, positions = [], []
    for rectangle, found in zip(batch.rectangles, batch.map_rectangles(of_rectangle), strict=True):
        for block, within in found:
            blocks.append(block)
            positions.append(rectangle.positions if within is None else rectangle.positions[within])
    if not blocks:
        return _sized_steps(route, batch.rectangles[0].batch)
    unordered = np.concatenate(positions)
    return _BatchSteps(Block.joined(blocks).take(np.argsort(unordered)), np.sort(unordered))


def _checked_block(loss: Loss, steps: Any, count: int) -> Block:
    """A plugin's staircases, checked for shape. The core checks their values."""
    try:
        levels, sizes, floor, offsets = Steps(*steps)
        levels = arrays.to_native(levels, "levels")
        if offsets is None:
            has_a_row_each = levels.shape[:1] == (count,)
        else:
            offsets = arrays.contiguous(np.asarray(offsets), np.int64)
            has_a_row_each = _are_offsets(offsets, rows=count, elements=levels.size)
        if not has_a_row_each:
            raise ValueError("their levels or offsets do not have one row for each example")
        sizes = arrays.to_native(np.broadcast_to(sizes, levels.shape), "sizes")
        floors = None
        if np.ndim(floor) or floor != loss.lower:
            floors = np.subtract(np.broadcast_to(floor, count), loss.lower, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise PluginError(f"the steps of {loss} are not valid rb.Steps: {error}") from None
    return Block(
        levels, False, count, offsets, sizes=StepSizes(sizes, floors, Range.of(loss).scale)
    )


def _are_offsets(offsets: Indices, *, rows: int, elements: int) -> bool:
    if offsets.shape != (rows + 1,) or offsets[0] != 0 or offsets[-1] != elements:
        return False
    return not (offsets[1:] < offsets[:-1]).any()


# What the core refuses


def _explain(bad: _core.BadData, route: Route, batch: Batch, steps: _BatchSteps) -> NoReturn:
    """Raise the error that names the cause and the example, which the core knows by position."""
    # The user's own data are the likelier fault, and a plugin is blamed only if they are sound.
    batch.check_no_nan()
    batch.check_labels()
    (loss,), block = route.losses, steps.block
    offsets = block.row_offsets()
    with with_row_numbers(steps.positions):
        if bad.fault == _core.Fault.NAN:
            culprit = loss if route.shortcut == Shortcut.STEPS else route.family
            message = f"{culprit} returned a level that is NaN"
            raise PluginError(message, ragged.row_of(offsets, bad.position)) from None
        assert block.sizes is not None, "only sizes are left to be at fault"
        subject, sizes = f"the {route.shortcut} of {loss}", block.sizes.values.ravel()
        if bad.fault == _core.Fault.BAD_SIZE:
            message = f"{subject} hold {sizes[bad.position]}, not 0 or more"
            raise PluginError(message, ragged.row_of(offsets, bad.position)) from None
        row = bad.position
        floor = loss.lower + (0.0 if block.sizes.floors is None else block.sizes.floors[row])
        total = floor + sizes[offsets[row] : offsets[row + 1]].sum(dtype=np.float64)
        raise PluginError(
            f"{subject} run from {floor:g} to {total:g}, "
            f"outside the range from {loss.lower:g} to its `upper`, {loss.upper:g}",
            row,
        ) from None
