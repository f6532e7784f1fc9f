"""Where the scan's steps come from: data that can be read again, or steps kept from a stream."""

from collections.abc import Callable
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from riskbound import _core
from riskbound.arrays import Array
from riskbound.calibration.blocks import Stepper
from riskbound.calibration.steps import Block, Sizes
from riskbound.data.examples import CHUNK, Examples, merge_all
from riskbound.data.pieces import Piece

T = TypeVar("T")

WINDOW_BYTES = 1 << 28
"""A window that would hold more steps than this is narrowed by a further pass instead."""
_LONGEST_CALL = 1 << 27
"""Elements in one call to the core: few enough that Ctrl-C is answered in time."""


Request = _core.Request


class Source(Protocol):
    """Examples' steps. `free` says that reading a sample costs no more than its share."""

    count: int
    size: int
    free: bool

    def window(self, request: Request, then: Callable[[_core.Window], T]) -> T:
        """Gather a window and call `then` on it, wherever it is."""


class Rereadable:
    """Steps that are made afresh from the data on each pass."""

    def __init__(self, examples: Examples, stepper: Stepper) -> None:
        self.examples, self.stepper = examples, stepper
        self.count, self.size = examples.count, examples.size
        self.free = self.size > CHUNK // 4 and self._reads_in_place()
        self.chunk = _LONGEST_CALL if self.free else CHUNK

    def _reads_in_place(self) -> bool:
        examples = self.examples
        if not examples.in_memory or examples.rows is not None:
            return False
        (piece,) = examples.pieces(range(min(2, self.count)))
        return self.stepper.reads_in_place(piece)

    def window(self, request: Request, then: Callable[[_core.Window], T]) -> T:
        examples = self.examples
        if request.stride > 1 and not self.free:
            examples, request = examples.sample(request.stride), request.without_stride()
        work = partial(_gather_piece, self.stepper, request)
        return examples.fold(work, request.merge, then, self.chunk)


def _gather_piece(stepper: Stepper, request: Request, piece: Piece) -> _core.Window:
    return stepper.feed(piece, lambda block: _core.gather([block], request))


def compacted(block: Block) -> list[Block]:
    """Copies of a block's steps, and of nothing else."""
    blocks, start = [], 0
    for kept in _core.compact(block):
        rows, given = kept.rows, block.sizes
        if given is not None and kept.sizes is not None:
            floors = None if given.floors is None else given.floors[start : start + rows].copy()
            given = Sizes(kept.sizes, floors, given.upper)
        blocks.append(Block(kept.values, block.negate, rows, kept.offsets, None, given))
        start += rows
    return blocks


class Kept:
    """Steps kept from batches that are gone. Blocks never change, so they can be shared."""

    free = True

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self.count = sum(block.rows for block in blocks)
        self.size = sum(block.values.size for block in blocks)

    def window(self, request: Request, then: Callable[[_core.Window], T]) -> T:
        calls: list[list[Block]] = [[]]
        size = 0
        for block in self.blocks:
            if size > _LONGEST_CALL:
                calls.append([])
                size = 0
            calls[-1].append(block)
            size += block.values.size
        return then(merge_all((_core.gather(blocks, request) for blocks in calls), request.merge))


def joined(blocks: list[Block]) -> list[Block]:
    """Compacted blocks as one, if they are alike; many small ones waste memory and time."""
    first = blocks[0]
    if any(_form(block) != _form(first) for block in blocks):
        return blocks
    rows, offsets = [block.rows for block in blocks], None
    if any(block.offsets is not None for block in blocks):
        starts = np.cumsum([0, *(block.values.size for block in blocks[:-1])])
        offsets = np.append(0, np.concatenate(list(map(_ends, blocks))) + np.repeat(starts, rows))
    given = first.sizes
    if given is not None:
        sizes, floors, _ = zip(*(block.sizes for block in blocks if block.sizes), strict=True)
        given = Sizes(
            np.concatenate(sizes),
            None if given[1] is None else np.concatenate(floors),
            given[2],
        )
    values: Array = np.concatenate([block.values for block in blocks])
    return [Block(values, first.negate, sum(rows), offsets, None, given)]


def _ends(block: Block) -> Array:
    return np.arange(1, block.rows + 1) if block.offsets is None else block.offsets[1:]


def _form(block: Block) -> tuple[object, ...]:
    return block.values.dtype, block.negate, block.sizes and block.sizes[1] is None
