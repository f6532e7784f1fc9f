"""What a certificate saw: the scale of the outputs, and the sets that its rule makes of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from riskbound.certificate.batch_rule import BatchRule
from riskbound.certificate.contents import Contents, Survey
from riskbound.certificate.precision import is_threshold, with_outputs
from riskbound.contracts import Family, Loss, Schema, is_monotone
from riskbound.contracts.scale import Scale, row_form_of
from riskbound.data.batch import Batch
from riskbound.data.sample import Piece, Sample, has_pixels, treats_elements_apart
from riskbound.scoring.sets import set_sizes, without_background
from riskbound.support import arrays, floats
from riskbound.support.arrays import Array, Shape

_ROWS_ROUNDED = 256
_ELEMENTS_ROUNDED = 1 << 13
"""Rounding harms a monotone risk only through large ties, which show within so many."""

_MOVED_SHARE = 0.01
"""A type is too narrow if it moves more than this share of the sets to the unsafe side."""


def may_sample_pixels(family: Family, losses: Sequence[Loss], schema: Schema) -> bool:
    """Whether single pixels show all that a survey needs. They show it far more exactly."""
    # For a loss such as the false share of a set, it matters how many whole sets are empty.
    needs_examples = schema.ignore is not None or not all(map(is_monotone, losses))
    # So it does for a rising loss on lists, which counts an empty set as perfect.
    needs_examples |= schema.is_ragged and any(loss.direction == "rises" for loss in losses)
    return has_pixels(schema) and treats_elements_apart(family, schema) and not needs_examples


class Outputs(NamedTuple):
    """What is known of the calibration outputs themselves."""

    sample: Sample
    dtype: np.dtype[Any]
    set_count: int
    """The sets that they make, over which the mean size is taken."""
    example_shape: Shape


def surveyed(contents: Contents, outputs: Outputs) -> Contents:
    """The contents with what the sample shows."""
    assert contents.schema is not None
    assert contents.family is not None
    family = contents.family.plugin()
    schema, pieces = contents.schema, [each for each in outputs.sample.pieces if len(each.outputs)]
    if not pieces:
        return replace(contents, schema=replace(schema, scale=Scale.of(np.zeros(0), outputs.dtype)))
    largest = max((piece.outputs for piece in pieces), key=np.size)
    family.check_sample(largest)
    values = (
        largest if len(pieces) == 1 else np.concatenate([each.outputs.ravel() for each in pieces])
    )
    scale = Scale.of(
        values, outputs.dtype, row_form_of(largest) if schema.task.sums_to_one else None
    )
    rule = BatchRule(contents, family)
    sets = [_sets_of(rule, piece.batch(schema)) for piece in pieces]
    survey = _survey(rule, family, outputs, pieces, sets)
    contents = replace(contents, schema=replace(schema, scale=scale))
    is_always_safe = is_threshold(family) and contents.direction != "neither"
    if scale.precision is not None and not is_always_safe and not schema.task.makes_intervals:
        too_narrow = tuple(
            precision
            for precision, digits in floats.DIGITS.items()
            if digits < floats.DIGITS[scale.precision]
            and _is_too_narrow(contents, family, precision, pieces, sets)
        )
        survey = survey._replace(too_narrow=too_narrow)
    return replace(contents, survey=survey)


def _sets_of(rule: BatchRule, batch: Batch) -> Array:
    """No family is ever asked about lists with no items."""
    return rule.sets(batch) if batch.outputs.size else np.zeros(batch.outputs.shape, np.bool_)


def _survey(
    rule: BatchRule, family: Family, outputs: Outputs, pieces: list[Piece], sets: list[Array]
) -> Survey:
    sample, shape = outputs.sample, outputs.example_shape
    is_exact, are_masks = sample.rate == 1, rule.schema.task.makes_masks
    kept_share = empty_share = None
    elements = sum(each.size - piece.padding for piece, each in zip(pieces, sets, strict=True))
    width = rule.schema.width or 1
    counted_width = width if rule.schema.background is None else max(width - 1, 1)
    if are_masks and elements:
        kept = sum(np.count_nonzero(without_background(rule.schema, each)) for each in sets)
        kept_share = int(kept) * width / (elements * counted_width)
    if sample.is_of_pixels:
        elements_each = sample.rows * counted_width / outputs.set_count
        return Survey((kept_share or 0) * elements_each, kept_share, None, is_exact, shape)
    of_pieces = [
        set_sizes(family, piece.batch(rule.schema), its_sets, piece.ignored)
        for piece, its_sets in zip(pieces, sets, strict=True)
    ]
    sizes = np.concatenate(of_pieces)
    if rule.schema.ignore is not None:
        sizes = sizes[~np.isnan(sizes)]
    count: float = max(len(sizes), 1)
    if rule.schema.is_ragged and sample.rows > outputs.set_count:
        # A stream has cut some lists into parts, and an empty part need not be an empty set.
        count *= outputs.set_count / sample.rows
    elif are_masks:
        empty_share = (len(sizes) - int(np.count_nonzero(sizes))) / count
    return Survey(float(sizes.sum() / count), kept_share, empty_share, is_exact, shape)


def _is_too_narrow(
    contents: Contents, family: Family, precision: str, pieces: list[Piece], sets: list[Array]
) -> bool:
    """Whether rounding the outputs to this type moves sets in a way that could raise the risk."""
    rule, direction = BatchRule(contents, family), contents.direction
    assert rule.comparison is not None
    moved = rows = 0
    for piece, before in zip(pieces, sets, strict=True):
        if direction != "neither":
            if rows >= _ROWS_ROUNDED:
                break
            count = min(_ROWS_ROUNDED, max(_ELEMENTS_ROUNDED // max(before[0].size, 1), 1))
            piece, before = piece.where(slice(count)), before[:count]
        if not before.size:
            continue
        batch = with_outputs(piece.batch(rule.schema), floats.rounded(piece.outputs, precision))
        try:
            after = rule.comparison.of_rounded(batch, precision, rule.sets_at)
        except Exception:  # A plugin may refuse rounded outputs in any way.
            return True
        is_unsafe = before != after
        if direction != "neither":
            is_unsafe = before > after if direction == "falls" else before < after
        moved += int(np.count_nonzero(arrays.per_example(is_unsafe).any(axis=1)))
        rows += len(before)
    # The example that λ̂ was taken from is at the very edge, and says nothing of new ones.
    return moved > (0 if direction == "neither" else max(1, _MOVED_SHARE * rows))
