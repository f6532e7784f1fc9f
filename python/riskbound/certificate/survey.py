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
        contents.schema.task.check_outputs(max((piece.outputs for piece in pieces), key=np.size))
    values = [piece.outputs.ravel() for piece in pieces] or [np.zeros(0)]
    scale = Scale.of(values[0] if len(values) == 1 else np.concatenate(values), dtype)
    plain = Rule(contents, family)
    sets = [plain.sets(piece.batch(plain.schema)) for piece in pieces]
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


def _survey(
    rule: Rule, family: Family, sample: Sample, pieces: list[Piece], sets: list[Array], rows: int
) -> Survey:
    schema = rule.schema
    total_size, measured, empty, kept, elements = 0.0, 0, 0, 0, 0
    for piece, its_sets in zip(pieces, sets, strict=True):
        if its_sets.dtype == np.bool_:
            kept += int(np.count_nonzero(its_sets))
            elements += its_sets.size
        if sample.is_of_pixels:
            measured += len(its_sets)
            continue
        sizes = set_sizes(family, piece.batch(schema), its_sets, piece.ignored)
        sizes = sizes if piece.ignored is None else sizes[~np.isnan(sizes)]
        total_size, measured = total_size + float(sizes.sum()), measured + len(sizes)
        if its_sets.dtype == np.bool_:
            empty += len(sizes) - int(np.count_nonzero(sizes))
    if sample.is_of_pixels:
        total_size = kept * sample.rows / rows
    has_whole_masks = bool(elements) and not sample.is_of_pixels
    return Survey(
        mean_size=total_size / max(measured, 1),
        kept_share=kept / elements if elements else None,
        empty_share=empty / max(measured, 1) if has_whole_masks else None,
        is_exact=sample.rate == 1,
    )


def _changes_sets(rule: Rule, narrow: FloatType, pieces: list[Piece], sets: list[Array]) -> bool:
    """Whether rounding merges scores across the threshold. No side of it is the safe one."""
    if rule.schema.task.makes_intervals:
        return False
    try:
        return not all(
            np.array_equal(rule.sets(rounded_to(piece.batch(rule.schema), narrow)), its_sets)
            for piece, its_sets in zip(pieces, sets, strict=True)
        )
    except InputError:
        return True
