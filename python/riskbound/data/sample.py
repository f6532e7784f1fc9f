"""A bounded sample of the outputs, from which a certificate learns their scale and its sets' size.

A row of the sample is an example or, where each pixel enters the set by itself, one pixel. Every
row of the data has the same chance to be in it, the `rate`. So two samples can be put together,
once the one with the higher rate has been thinned.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from riskbound.contracts import Family, RecordTask, Schema, Task, is_elementwise, offers
from riskbound.data.batch import CLASS, GROUP, Batch
from riskbound.data.chunking import ANY_SIZE
from riskbound.data.dataset import Dataset
from riskbound.data.running import chained
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats, Indices, Mask

_ALL_UP_TO = 1 << 18
"""Data with no more elements than this are taken whole, and a sample never grows far past it."""

_ELEMENTS = 1 << 16
"""Of larger data, a sample has about so many elements, or one in `_ONE_IN` if that is more."""

_ONE_IN = 512
"""Reading one element in so many adds little to the time of a calibration."""

_MOST_ROWS = 1 << 13
"""So many rows place a share to about 1%, and each costs a read from a far part of memory."""

_FEW_LARGE = 16
"""Of examples too large for those limits, up to so many are taken."""

_LARGE_ONE_IN = 32
"""But only one in so many, so that the sample adds little to the time of a calibration."""

_MOST_LISTS = 128
"""Lists of different lengths each cost a call of the family, so fewer are taken."""

_LOOSE_PIECES = 64
"""So many pieces are added before those of one shape are joined."""

_MOST_PADDED = 4
"""Lists are padded to one length only if that makes them at most so many times as large."""

_IGNORED = "<ignored>"
_PADDING = "<padding>"

_GOLDEN = (math.sqrt(5) - 1) / 2
_SILVER = math.sqrt(2) - 1
"""The multiples of these spread evenly, and fall in with no pattern that data could have."""


class Piece(NamedTuple):
    """Some rows of one shape."""

    outputs: Array
    extras: dict[str, Array]
    """Their groups, whatever the family needs, and which of their labels are to be ignored."""

    @property
    def ignored(self) -> Mask | None:
        return self.extras.get(_IGNORED)

    @property
    def padding(self) -> int:
        """How many of the outputs are not items, but fill lists up to one length."""
        return int(self.extras[_PADDING].sum()) if _PADDING in self.extras else 0

    def batch(self, schema: Schema) -> Batch:
        # The outputs are arranged already.
        schema = schema if schema.class_axis is None else replace(schema, class_axis=None)
        return Batch(schema, self.outputs, None, range(len(self.outputs)), self.extras)

    def where(self, keep: Mask | slice) -> "Piece":
        return Piece(self.outputs[keep], {name: each[keep] for name, each in self.extras.items()})


class Sample(NamedTuple):
    """Some rows of the outputs. It never changes, and adding to it gives a new one."""

    pieces: tuple[Piece, ...]
    rate: float
    is_of_pixels: bool
    rows: int
    """The examples, or the pixels, that it was drawn from."""
    joined: int = 0
    """How many pieces there were after they were last joined."""

    @property
    def is_small(self) -> bool:
        return sum(piece.outputs.size for piece in self.pieces) <= _ALL_UP_TO

    def plus(self, more: "Sample") -> "Sample":
        """A sample of the rows that both were drawn from."""
        rate = min(self.rate, more.rate)
        pieces = (*self._at(rate, more.rows), *more._at(rate, self.rows))
        both = self._replace(pieces=pieces, rate=rate, rows=self.rows + more.rows)
        is_large = any(piece.outputs.size > _ALL_UP_TO // _LOOSE_PIECES for piece in more.pieces)
        return both._tidied() if is_large or len(pieces) > self.joined + _LOOSE_PIECES else both

    def _at(self, rate: float, start: int) -> Sequence[Piece]:
        """The pieces, thinned. `start` is any number that differs from one call to the next."""
        if rate == self.rate or not self.pieces:
            return self.pieces
        ends = np.cumsum([len(piece.outputs) for piece in self.pieces])
        keep = _fractions(np.arange(start, start + ends[-1]), _SILVER) < rate / self.rate
        thinned = list(map(Piece.where, self.pieces, np.split(keep, ends[:-1])))
        return [piece for piece in thinned if len(piece.outputs)] or self.pieces[:1]

    def _tidied(self) -> "Sample":
        sample = self
        while sample._is_too_large():
            rate = sample.rate / 2
            sample = sample._replace(pieces=tuple(sample._at(rate, self.rows)), rate=rate)
        if len(sample.pieces) <= self.joined + _LOOSE_PIECES:
            return sample
        pieces = _joined(sample.pieces)
        return sample._replace(pieces=pieces, joined=len(pieces))

    def _is_too_large(self) -> bool:
        rows = sum(len(piece.outputs) for piece in self.pieces)
        elements = sum(piece.outputs.size for piece in self.pieces)
        if self.rate == 1:
            return elements > _ALL_UP_TO and rows > _FEW_LARGE
        # Halving leaves it no smaller than a sample that is drawn at once.
        return rows > 2 * _MOST_ROWS or (elements > 2 * _ELEMENTS and rows > 2 * _FEW_LARGE)

    def recoded(self, codes: Array) -> "Sample":
        """The sample with each group's code replaced by the one at that position."""
        pieces = (
            Piece(outputs, extras | {GROUP: codes[extras[GROUP]]})
            for outputs, extras in self.pieces
        )
        return self._replace(pieces=tuple(pieces))


def _joined(pieces: Sequence[Piece]) -> tuple[Piece, ...]:
    alike = defaultdict(list)
    for piece in pieces:
        shapes = tuple(each.shape[1:] for each in (piece.outputs, *piece.extras.values()))
        alike[shapes, piece.outputs.dtype, tuple(piece.extras)].append(piece)
    return tuple(
        Piece(
            np.concatenate([piece.outputs for piece in same]),
            {
                name: np.concatenate([piece.extras[name] for piece in same])
                for name in same[0].extras
            },
        )
        for same in alike.values()
    )


def has_pixels(schema: Schema) -> bool:
    """Whether an example has axes besides any of columns."""
    if isinstance(schema.task, RecordTask):
        return False
    return schema.ndim > (1 if schema.width is None else 2)


def treats_elements_apart(family: Family, schema: Schema) -> bool:
    """Whether each element enters the set by itself, and a set's size just counts them."""
    counts_elements = not offers(family, "size") and type(schema.task).size is Task.size
    return is_elementwise(family) and counts_elements


def draw(
    dataset: Dataset, family: Family, *, of_pixels: bool, earlier: Sample | None = None
) -> Sample:
    """A sample of the data. One that will be added to an `earlier` one needs no higher rate."""
    pixels_each = dataset.elements_each // (dataset.schema.width or 1) if of_pixels else 1
    rows = dataset.pixel_count() if of_pixels else dataset.count
    rate = _rate(dataset, rows, of_pixels=of_pixels)
    start = 0
    if earlier is not None:
        rate, start = min(rate, earlier.rate), earlier.rows
    pool = dataset if dataset.size <= _ALL_UP_TO else dataset.cheap_to_read()
    rate = min(rate, pool.count / dataset.count)
    rate_in_pool = rate * dataset.count / pool.count
    work: Callable[[Batch], list[Piece]]
    if of_pixels:
        work = partial(_pixels, rate_in_pool, start, pixels_each)
    else:
        positions = _spread(pool.count, rate_in_pool, start)
        if not len(positions):
            return Sample((), rate, of_pixels, rows)
        pool = pool if len(positions) == pool.count else pool.subset(positions)
        work = partial(_examples, family)
    pieces: list[Piece] = pool.fold(work, chained, elements=ANY_SIZE)
    return Sample(_joined(pieces) if len(pieces) > 1 else tuple(pieces), rate, of_pixels, rows)


def _rate(dataset: Dataset, rows: int, *, of_pixels: bool) -> float:
    if dataset.size <= _ALL_UP_TO:
        return 1.0
    wanted = min(rows * max(_ELEMENTS / dataset.size, 1 / _ONE_IN), _MOST_ROWS)
    if not of_pixels:
        wanted = max(wanted, min(_FEW_LARGE, rows / _LARGE_ONE_IN), 1)
        wanted = min(wanted, _MOST_LISTS) if dataset.schema.is_ragged else wanted
    return min(math.ceil(wanted) / rows, 1.0)


def _spread(count: int, rate: float, start: int) -> Indices:
    """One position in each stretch of 1 / `rate`, among so many that follow `start` others."""
    if rate >= 1:
        return np.arange(count)
    stretches = np.arange(math.floor(start * rate), math.ceil((start + count) * rate), dtype=float)
    positions = ((stretches + _fractions(stretches, _GOLDEN)) / rate).astype(np.int64) - start
    first, last = positions.searchsorted((0, count))
    return positions[first:last]


def _fractions(numbers: Array, factor: float) -> Floats:
    multiples = numbers * factor + 0.5
    return np.asarray(multiples - np.floor(multiples))


def _examples(family: Family, batch: Batch) -> list[Piece]:
    if isinstance(batch.schema.task, RecordTask):
        batch = _as_predicted(batch)
    elif (padded := _padded(family, batch)) is not None:
        return [padded]
    parts = [batch] if batch.offsets is None else [each.batch for each in batch.rectangles]
    pieces = []
    for part in parts:
        extras = {**part.needed_by(family), GROUP: part.groups, _IGNORED: part.ignored()}
        extras[CLASS] = part.item_classes
        copies = {name: each.copy() for name, each in extras.items() if each is not None}
        # Rows that were picked out have been copied already, but a run of them is the user's own.
        outputs = part.outputs.copy() if isinstance(part.rows, range) else part.outputs
        pieces.append(Piece(outputs, copies))
    return pieces


def _padded(family: Family, batch: Batch) -> Piece | None:
    """Lists as one table, filled up with −∞, or None if that could change what a survey finds.

    It is far quicker to make than a piece for each length.
    """
    schema = batch.schema
    if batch.offsets is None or schema.ignore is not None or batch.outputs.dtype.kind != "f":
        return None
    if not treats_elements_apart(family, schema) or offers(family, "check_sample"):
        return None
    lengths = np.diff(batch.offsets)
    longest = int(lengths.max(initial=0))
    if not 0 < len(lengths) * longest <= min(_MOST_PADDED * batch.outputs.size, _ALL_UP_TO):
        return None
    outputs = np.full((len(lengths), longest), -np.inf, batch.outputs.dtype)
    outputs[np.arange(longest) < lengths[:, None]] = batch.outputs
    groups = {} if batch.groups is None else {GROUP: batch.groups.copy()}
    return Piece(outputs, {_PADDING: longest - lengths, **groups})


def _as_predicted(batch: Batch) -> Batch:
    """The lists without the items that only their labels have."""
    items = np.flatnonzero(batch.outputs > -np.inf)
    lengths = np.bincount(batch.item_owners()[items], minlength=len(batch))
    return batch.regrouped(np.arange(len(batch)), items, lengths)


def _pixels(rate: float, start: int, pixels_each: int, batch: Batch) -> list[Piece]:
    schema, start = batch.schema, start + int(batch.rows[0]) * pixels_each
    outputs = batch.given_outputs
    if batch.offsets is None:
        outputs = schema.arranged_view(outputs)
    columns = () if schema.width is None else (schema.width,)
    places = outputs.shape[: outputs.ndim - len(columns)]
    positions = _spread(math.prod(places), rate, start)
    if not len(positions):
        return []
    if outputs.flags.c_contiguous:
        pixels = outputs.reshape(-1, *columns).take(positions, axis=0)
    else:
        pixels = outputs[np.unravel_index(positions, places)]
    groups = batch.groups
    if groups is not None:
        if batch.offsets is None:
            owners = positions // math.prod(places[1:])
        else:
            owners = batch.offsets.searchsorted(positions, side="right") - 1
        groups = groups[owners]
    one_pixel = (1,) * (schema.ndim - 1 - len(columns))
    pixels = arrays.to_native(pixels.reshape(-1, *one_pixel, *columns), "outputs")
    return [Piece(pixels, {} if groups is None else {GROUP: groups})]
