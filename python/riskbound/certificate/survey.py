"""What a certificate saw: the scale of the outputs, and the sets that its rule makes of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riskbound.certificate.contents import Contents, Survey
from riskbound.certificate.precision import FLOAT_TYPES, FloatType, rounded_to
from riskbound.certificate.rule import Rule
from riskbound.contracts import Family, Loss, Schema, Task, is_monotone, offers
from riskbound.contracts.scale import Scale
from riskbound.data.batch import Batch
from riskbound.data.sample import Piece, Sample, has_pixels
from riskbound.errors import InputError
from riskbound.scoring.sets import is_elementwise, set_sizes
from riskbound.support.arrays import Array


def may_sample_pixels(family: Family, losses: Sequence[Loss], schema: Schema) -> bool:
    """Whether single pixels show all that a survey needs. They show it far more exactly."""
    counts_elements = not offers(family, "size") and type(schema.task).size is Task.size
    # For a loss such as the false share of a set, it matters how many whole sets are empty.
    needs_examples = schema.ignore is not None or not all(map(is_monotone, losses))
    return has_pixels(schema) and is_elementwise(family) and counts_elements and not needs_examples


def surveyed(
    contents: Contents, family: Family, sample: Sample, dtype: np.dtype[Any], rows: int
) -> Contents:
    """The contents with what a sample of so many rows of outputs, of this type, shows."""
    assert contents.schema is not None
    pieces = [piece for piece in sample.pieces if len(piece.outputs)]
    if pieces:
        family.check_sample(max((piece.outputs for piece in pieces), key=np.size))
    values = [piece.outputs.ravel() for piece in pieces] or [np.zeros(0)]
    scale = Scale.of(values[0] if len(values) == 1 else np.concatenate(values), dtype)
    plain = Rule(contents, family)
    sets = [_sets_of(plain, piece.batch(plain.schema)) for piece in pieces]
    contents = replace(contents, schema=replace(contents.schema, scale=scale))
    survey = _survey(plain, family, sample, pieces, sets, rows) if pieces else None
    if survey is not None and contents.direction == "neither" and dtype.name in FLOAT_TYPES:
        rule = Rule(contents, family)
        too_narrow = tuple(
            name
            for name, narrow in FLOAT_TYPES.items()
            if narrow.itemsize < dtype.itemsize and _changes_sets(rule, narrow, pieces, sets)
        )
        survey = survey._replace(too_narrow=too_narrow)
    return replace(contents, survey=survey)


def _sets_of(rule: Rule, batch: Batch) -> Array:
    """No family is ever asked about lists with no items."""
    return rule.sets(batch) if batch.outputs.size else np.zeros(batch.outputs.shape, np.bool_)


def _survey(
    rule: Rule, family: Family, sample: Sample, pieces: list[Piece], sets: list[Array], rows: int
) -> Survey:
    are_masks = sets[0].dtype == np.bool_
    kept_share = empty_share = None
    elements = sum(each.size for each in sets)
    if are_masks and elements:
        kept_share = int(sum(map(np.count_nonzero, sets))) / elements
    if sample.is_of_pixels:
        elements_each = sample.rows * (rule.schema.width or 1) / rows
        return Survey((kept_share or 0) * elements_each, kept_share, None, sample.rate == 1)
    of_pieces = [
        set_sizes(family, piece.batch(rule.schema), its_sets, piece.ignored)
        for piece, its_sets in zip(pieces, sets, strict=True)
    ]
    sizes = np.concatenate(of_pieces)
    if rule.schema.ignore is not None:
        sizes = sizes[~np.isnan(sizes)]
    count = max(len(sizes), 1)
    if are_masks:
        empty_share = (len(sizes) - int(np.count_nonzero(sizes))) / count
    return Survey(float(sizes.sum() / count), kept_share, empty_share, sample.rate == 1)


def _changes_sets(rule: Rule, narrow: FloatType, pieces: list[Piece], sets: list[Array]) -> bool:
    """Whether rounding merges scores across the threshold. No side of it is the safe one."""
    if rule.schema.task.makes_intervals:
        return False
    try:
        return not all(
            np.array_equal(_sets_of(rule, rounded_to(piece.batch(rule.schema), narrow)), its_sets)
            for piece, its_sets in zip(pieces, sets, strict=True)
        )
    except InputError:
        return True
