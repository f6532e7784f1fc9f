"""Inputs that are well formed, but most likely not what the user takes them for."""

from collections.abc import Iterator

import numpy as np

from riskbound.contracts.scale import check_same_form, map_form_of
from riskbound.data.columns import Column
from riskbound.data.frames import headers_of
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Mask
from riskbound.support.names import listed

INTO_SEQUENCES = (
    "Pass the sequences: [row for batch in logits for row in batch], and the same for the labels"
)

_FEWEST_BATCHES = 3
"""Of two examples, the second is often the shorter by chance."""

_FEWEST_IN_A_STREAM = 8
"""A stream has many lists, so sooner or later a short one ends with its only smaller example."""

_FEWEST_COLUMNS = 3
_FEWEST_ROWS = 16
_ROWS_LOOKED_AT = 256
"""A stray column stands out among so many columns and rows. More rows would show nothing new."""

_MAPS_LOOKED_AT = 32
"""Maps on another scale come by the folder, and this many from all over a list will show them."""

_SUM_TOLERANCE = 1e-3
_NEGLIGIBLE = 0.05
"""The others also sum to 1 without a class that is never more likely than this."""


class Sequences(list[Array]):
    """Examples that were taken out of their batches, and so are known not to be batches."""


def check_not_batches(outputs: Column, *, is_all: bool) -> None:
    """Refuse a list of equally long arrays and a shorter last one, as an inference loop leaves."""
    examples = outputs.data
    if isinstance(examples, Sequences):
        return
    fewest = _FEWEST_BATCHES if is_all else _FEWEST_IN_A_STREAM
    if not isinstance(examples, list | tuple) or len(examples) < fewest:
        return
    if not is_all and len(outputs.shape) == 2:
        return  # Lists of items are often all cut off at one length.
    usual, last = outputs.shape[1:], arrays.to_array(examples[-1], "outputs").shape
    if not (last and usual and 0 < last[0] < usual[0] and last[2:] == usual[2:]):
        return
    shapes = {tuple(np.shape(example)) for example in examples[:-1]}
    # Batches of sequences are each padded to a length of their own, on their second axis.
    if any(shape[:1] != usual[:1] or shape[2:] != usual[2:] for shape in shapes):
        return
    if shapes == {usual} and last[1:] == usual[1:]:
        fix = "Concatenate them, and the labels, with np.concatenate(...)"
    elif len(shapes) > 1:
        fix = INTO_SEQUENCES
    else:
        return  # Images of one size, and a single one of another, show no sign of padding.
    raise InputError(
        f"the outputs look like {len(examples)} batches of {usual[0]}, the last of {last[0]}, "
        f"and each batch would count as one example. {fix}. If each array really is one example, "
        "move the last one to the front, in both lists"
    )


def check_one_scale(outputs: Column) -> None:
    """Refuse a list of float maps of which some run from 0 to 1 and others from 0 to 255."""
    if not isinstance(outputs.data, list | tuple) or len(outputs.shape) < 3:
        return
    first_form = None
    for row in np.unique(np.linspace(0, outputs.shape[0] - 1, _MAPS_LOOKED_AT).astype(int)):
        form = map_form_of(arrays.to_array(outputs.data[row], "outputs"))
        check_same_form(form, first_form, row)
        first_form = first_form or form


def check_not_frames(outputs: Column) -> None:
    """Refuse a list of data frames, which are batches far more often than single examples."""
    if outputs.is_listed and headers_of(outputs.data[0], "outputs") is not None:
        raise InputError(
            "the outputs are a list of data frames, and each would count as one example. "
            "Concatenate them; if each really is one example, pass units= too"
        )


def check_no_stray_column(outputs: Column) -> None:
    """Refuse a frame of class scores with a column of something else, such as an id or a time."""
    if outputs.headers is None or len(outputs.headers) < _FEWEST_COLUMNS:
        return
    rows = range(min(outputs.shape[0], _ROWS_LOOKED_AT))
    values = arrays.to_numeric(outputs.take(rows), "outputs").astype(np.float64)
    if len(values) < _FEWEST_ROWS or not np.isfinite(values).all():
        return
    for is_odd, why in _oddities(values):
        if 0 < 2 * np.count_nonzero(is_odd) < len(is_odd):
            odd = [outputs.headers[column] for column in np.flatnonzero(is_odd)]
            raise InputError(
                f"the outputs' column {listed(odd)} would count as a class, but {why}. Leave it "
                "out; if it is a class, pass the outputs as an array"
            )


def _oddities(values: Floats) -> Iterator[tuple[Mask, str]]:
    """Which columns are odd in each of the ways that a stray one tends to be."""
    lowest, highest = values.min(axis=0), values.max(axis=0)
    is_far = (lowest < -1) | (highest > 2)
    if (is_far | ((lowest >= 0) & (highest <= 1))).all():
        yield is_far, "the others are from 0 to 1"
    yield (values == np.rint(values)).all(axis=0) & (highest > 1), "it alone holds whole numbers"
    without_each = values.sum(axis=1, keepdims=True) - values
    is_surplus = (abs(without_each - 1) < _SUM_TOLERANCE).all(axis=0) & (highest > _NEGLIGIBLE)
    yield is_surplus, "the others sum to 1 without it"
