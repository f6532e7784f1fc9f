"""For `groups="class"`: making an example of each class that a row has, in that class's group."""

from dataclasses import replace

import numpy as np

from riskbound import kernels
from riskbound.contracts import Schema
from riskbound.data.batch import GROUP, Batch, Origin
from riskbound.support import ragged
from riskbound.support.arrays import Array, Indices
from riskbound.support.names import coded_integers
from riskbound.tasks.classes import background_index
from riskbound.tasks.labels import IGNORED_CLASS, as_mask
from riskbound.tasks.lists import Lists


def certified_columns(schema: Schema) -> list[int]:
    """The columns that each get a λ̂, in the order of their codes: all but the background."""
    background, count = background_index(schema), schema.task.class_count(schema) or 0
    return [column for column in range(count) if column != background]


def split_by_class(batch: Batch, only: int | None) -> Batch:
    """The examples of every class, or of `only` the class with this code."""
    if batch.item_classes is not None:
        return _split_items(batch, batch.item_classes, only)
    schema = batch.schema
    code_of = np.full((schema.width or 0) + 1, -1, np.int32)  # The last is for the label to ignore.
    columns = certified_columns(schema)
    code_of[columns] = np.arange(len(columns))
    if only is not None:
        code_of[code_of != only] = -1
    if schema.ndim > 2:
        return _split_maps(batch, code_of)
    mask = schema.label_for_each_output(batch.given_labels, batch.outputs.shape)
    if mask is None:
        return _split_rows(batch, code_of, keeps_all=only is None)
    return _split_masks(batch, mask, code_of)


def _extras_of(batch: Batch, positions: Indices, codes: Array) -> dict[str, Array]:
    extras = {name: column[positions] for name, column in batch.extras.items()}
    return extras | {GROUP: codes.astype(np.uint32, copy=False)}


def _plain(schema: Schema, ignore: int | None = None) -> Schema:
    """The schema of outputs that are arranged already, and labels that are indices."""
    return replace(schema, classes=None, ignore=ignore, class_axis=None, background=None)


def _split_rows(batch: Batch, code_of: Array, *, keeps_all: bool) -> Batch:
    classes, outputs = batch.labels.values, batch.outputs
    positions, codes = np.arange(len(batch)), code_of[classes]
    if not keeps_all:
        positions = np.flatnonzero(codes >= 0)
        classes, outputs, codes = classes[positions], outputs[positions], codes[positions]
    # An ignored example counts toward no group's risk, so any group will do for it.
    extras = _extras_of(batch, positions, np.maximum(codes, 0))
    schema = _plain(batch.schema, IGNORED_CLASS if (codes < 0).any() else None)
    return Batch(schema, outputs, classes, batch.row_numbers(positions), extras)


def _split_masks(batch: Batch, mask: Array, code_of: Array) -> Batch:
    """An example for each true label."""
    batch.check_no_nan()  # An example with no true label would never be looked at again.
    width = batch.outputs.shape[1]
    is_true = as_mask(mask, batch.mask_values, batch.schema.ignore).values
    is_wanted = code_of[:-1] >= 0
    keeps_all = is_wanted.all()
    places = kernels.true_places(is_true if keeps_all else is_true & is_wanted)
    positions = places // width
    classes = places - positions * width
    shape_only = np.broadcast_to(np.float32(0), (len(places), width))
    return Batch(
        _plain(batch.schema),
        shape_only,
        classes,
        batch.row_numbers(positions),
        _extras_of(batch, positions, classes if keeps_all else code_of.take(classes)),
        origin=Origin(batch, positions, places),
    )


def _split_maps(batch: Batch, code_of: Array) -> Batch:
    """A list of pixels for each class that a map has, all of which are to be found."""
    batch.check_no_nan()
    width, labels = batch.outputs.shape[-1], batch.labels.values.ravel()
    pixels = kernels.true_places((code_of >= 0).take(labels))
    classes = labels[pixels]
    keys = pixels // (labels.size // len(batch)) * width + classes
    keys, lengths, order = _as_lists(keys)
    positions, list_classes = np.divmod(keys, width)
    return Batch(
        Schema(Lists(), ndim=2),
        np.broadcast_to(np.float32(0), len(pixels)),
        np.broadcast_to(np.True_, len(pixels)),
        batch.row_numbers(positions),
        _extras_of(batch, positions, code_of[list_classes]),
        offsets=ragged.offsets_of(lengths),
        origin=Origin(batch, positions, (pixels * width + classes)[order]),
    )


def _split_items(batch: Batch, codes: Indices, only: int | None) -> Batch:
    """A list for each class of which an example has any item."""
    count = len(batch.schema.classes or ())
    items = np.flatnonzero(codes >= 0 if only is None else codes == only)
    keys = batch.item_owners()[items] * count + codes[items]
    keys, lengths, order = _as_lists(keys)
    positions, classes = np.divmod(keys, count)
    lists = batch.regrouped(positions, items[order], lengths)
    return replace(lists.with_groups(classes.astype(np.uint32)), whole=batch)


def _as_lists(keys: Indices) -> tuple[Array, Indices, Indices]:
    """The different keys, how many items have each, and the items in the order of their keys."""
    distinct, codes = coded_integers(keys)
    lengths = np.bincount(codes)
    return distinct, lengths, ragged.order_by_code(codes, ragged.offsets_of(lengths))
