"""Examples' staircases in the form that the core scans."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from riskbound import _core
from riskbound.contracts.family import HIGHEST_LEVEL
from riskbound.engine.axis import Axis
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Floats, Indices


class CutRange(NamedTuple):
    """The cuts from `lo` to `hi`. The steps above `lo` and up to `hi` decide the losses there."""

    lo: int
    hi: int


class StepMask(NamedTuple):
    """Which elements are steps."""

    bytes: Array
    true_byte: int | None
    """The one byte that may mean true. With None, all but 0 do."""
    counts_true: bool
    """Whether the true elements are the steps, or the false ones."""


class StepSizes(NamedTuple):
    """How much each step adds to its example's loss."""

    values: Array
    floors: Array | None
    """Each example's loss with no step taken, if that is not always 0."""
    upper: float
    """The largest loss. Like the floors, it is counted from the loss's `lower`."""


class Block(NamedTuple):
    """The steps of consecutive examples. A step is taken where its level is above the cut."""

    values: Array
    negate: bool
    """Whether the core must negate the values to get what it scans. See `negates`."""
    rows: int
    offsets: Indices | None = None
    """Where each example's steps start, unless all have equally many."""
    mask: StepMask | None = None
    sizes: StepSizes | None = None
    """Without these, an example's steps share its loss equally, and one with none is left out."""
    groups: Array | None = None
    units: Indices | None = None
    """Each row's unit, while the rows wait to be averaged."""
    weights: Floats | None = None
    """Each row's weight. The core looks at neither of these."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (tuple(self),)

    @property
    def size(self) -> int:
        return self.values.size

    def row_offsets(self) -> Indices:
        """The offsets, also where they go without saying."""
        if self.offsets is not None:
            return self.offsets
        return np.arange(self.rows + 1) * (self.size // max(self.rows, 1))

    def compacted(self) -> list["Block"]:
        """Copies of the steps, and of nothing else. The core checks them on the way."""
        blocks, start = [], 0
        for piece in _core.compact(self):
            sizes = self.sizes
            if sizes is not None and piece.sizes is not None:
                floors = sizes.floors
                floors = None if floors is None else floors[start : start + piece.rows].copy()
                sizes = StepSizes(piece.sizes, floors, sizes.upper)
            blocks.append(
                Block(
                    piece.values, self.negate, piece.rows, piece.offsets, None, sizes, piece.groups
                )
            )
            start += piece.rows
        return blocks

    def simplified(self) -> "Block":
        """The same losses, with no sizes if each is one whole step, which is quicker to count."""
        sizes = self.sizes
        if sizes is None or sizes.floors is not None or self.offsets is not None:
            return self
        are_whole_steps = self.size == self.rows and (sizes.values == np.float64(sizes.upper)).all()
        return self._replace(sizes=None) if are_whole_steps else self

    def clipped(self, within: CutRange) -> "Block":
        """A compacted block of the steps in this range. Those above it join the floors."""
        kept = _core.gather([self], _core.Request(*within, every_example=True)).staircases()
        sizes = StepSizes(kept.sizes, kept.floors, 1.0)
        if self.sizes is not None:
            upper = self.sizes.upper
            sizes = StepSizes(kept.sizes * upper, kept.floors * upper, upper)
        values = kept.values.astype(f"f{kept.precision}")
        groups = None if self.groups is None else kept.groups
        return Block(values, False, len(kept.floors), kept.offsets, sizes=sizes, groups=groups)

    def owners(self) -> Indices:
        """The row of each step."""
        lengths = _lengths(self)
        # Most rows of a clipped block have no steps, and `repeat` is slow to pass over them.
        rows = np.flatnonzero(lengths > 0)
        return np.repeat(rows, lengths[rows])

    def with_sizes(self) -> "Block":
        """A compacted block with its steps' sizes spelt out."""
        if self.sizes is not None:
            return self
        lengths = _lengths(self)
        return self._replace(sizes=StepSizes(np.repeat(1 / lengths, lengths), None, 1.0))

    def levels(self, axis: Axis) -> Floats:
        """The λ of each step of a compacted block."""
        values = self.values.astype(np.float64)
        return -values if self.negate != axis.rises else values

    def losses_at(self, axis: Axis, lam: float) -> Floats:
        """Each example's loss at one λ, of a compacted block."""
        sizes = self.with_sizes().sizes
        assert sizes is not None
        has_entered = self.levels(axis) <= min(lam, HIGHEST_LEVEL)
        taken = np.where(has_entered == axis.rises, sizes.values, 0)
        totals = np.bincount(self.owners(), taken, self.rows)
        return np.asarray(totals if sizes.floors is None else totals + sizes.floors, np.float64)

    def take(self, rows: Indices) -> "Block":
        """These examples of a block that has no mask, in this order."""
        assert self.mask is None
        steps, offsets = rows, None  # This is right where each example has exactly one step.
        if self.offsets is not None or self.size != self.rows:
            steps, offsets = ragged.take(self.row_offsets(), rows)
        sizes = self.sizes
        if sizes is not None:
            floors = None if sizes.floors is None else sizes.floors[rows]
            sizes = StepSizes(sizes.values.take(steps), floors, sizes.upper)
        groups = None if self.groups is None else self.groups[rows]
        weights = None if self.weights is None else self.weights[rows]
        values = self.values.take(steps)
        return Block(values, self.negate, len(rows), offsets, None, sizes, groups, None, weights)

    def split_by_group(self, count: int) -> Iterator["Block"]:
        """The examples of each group of a compacted block, in the order of the groups' codes."""
        assert self.groups is not None
        with_offsets = self._replace(offsets=self.row_offsets())
        return map(with_offsets.take, ragged.rows_of_each_code(self.groups, count))

    @staticmethod
    def joined(blocks: Sequence["Block"]) -> "Block":
        """Compacted blocks of one loss, as one."""
        first = blocks[0]
        if len(blocks) == 1:
            return first
        offsets = None
        if any(block.offsets is not None for block in blocks):
            offsets = ragged.offsets_of(np.concatenate([_lengths(block) for block in blocks]))
        return Block(
            np.concatenate([block.values for block in blocks]),
            first.negate,
            sum(block.rows for block in blocks),
            offsets,
            sizes=_joined_sizes(blocks),
            groups=joined_if_present([block.groups for block in blocks]),
            units=joined_if_present([block.units for block in blocks]),
            weights=joined_if_present([block.weights for block in blocks]),
        )


def negates(*, are_scores: bool, axis: Axis) -> bool:
    """A block's `negate`. The core scans a falling loss's levels, and minus a rising one's.

    Scores are minus the levels. So a falling loss negates scores, and a rising one levels.
    """
    return are_scores != axis.rises


def _lengths(block: Block) -> Indices:
    offsets = block.row_offsets()
    return offsets[1:] - offsets[:-1]


def _joined_sizes(blocks: Sequence[Block]) -> StepSizes | None:
    sizes = [block.sizes for block in blocks if block.sizes is not None]
    if not sizes:
        return None
    floors = None
    if any(each.floors is not None for each in sizes):
        pairs = zip(blocks, sizes, strict=True)
        floors = np.concatenate(
            [np.zeros(block.rows) if each.floors is None else each.floors for block, each in pairs]
        )
    return StepSizes(np.concatenate([each.values for each in sizes]), floors, sizes[0].upper)


def joined_if_present(columns: Sequence[Array | None]) -> Array | None:
    """A value for each row of several summaries, which all have some or all have none."""
    present = [each for each in columns if each is not None]
    return np.concatenate(present) if present else None


def _unpickled(fields: tuple[Any, ...]) -> Block:
    return Block(*map(_aligned, fields))


def _aligned(field: Any) -> Any:
    """Arrays that were pickled out of band, as Dask does, may come back unaligned."""
    if isinstance(field, StepMask | StepSizes):
        return type(field)(*map(_aligned, field))
    return arrays.contiguous(field) if isinstance(field, np.ndarray) else field
