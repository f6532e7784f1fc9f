"""Rows with no loss anywhere in a range of λ, of which their unit needs only the number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound.engine.profiles.blocks import Block, StepSizes
from riskbound.support.arrays import Array, Indices


class SiftedRows(NamedTuple):
    """Rows' steps, less the idle rows, which are most of them near λ̂."""

    block: Block
    idle_units: list[Array]
    """The unit of each idle row, batch by batch and in the narrowest type that holds it."""

    @classmethod
    def of(cls, rows: Block) -> "SiftedRows":
        """Only rows that have floors, and nothing of their own but a unit, can be idle."""
        floors = None if rows.sizes is None else rows.sizes.floors
        has_more = rows.groups is not None or rows.weights is not None
        if rows.units is None or floors is None or has_more:
            return cls(rows, [])
        is_idle = (floors == 0) & (np.diff(rows.row_offsets()) == 0)
        kept, idle_units = np.flatnonzero(~is_idle), rows.units[is_idle]
        narrowest = np.min_scalar_type(idle_units.max(initial=0))
        return cls(rows.take(kept)._replace(units=rows.units[kept]), [idle_units.astype(narrowest)])

    @classmethod
    def joined(cls, parts: Sequence["SiftedRows"]) -> "SiftedRows":
        idle_units = [units for part in parts for units in part.idle_units]
        return cls(Block.joined([part.block for part in parts]), idle_units)

    def counted(self) -> tuple[Block, Indices | None]:
        """The rows, then one for each unit's idle ones; and how many rows each stands for."""
        if not self.idle_units:
            return self.block, None
        last_unit = max(int(units.max(initial=0)) for units in self.idle_units)
        counts = np.zeros(last_unit + 1, np.int64)
        for units in self.idle_units:
            np.add.at(counts, units, 1)
        block, units = self.block, np.flatnonzero(counts)
        assert block.sizes is not None
        idle = Block(
            block.values[:0],
            block.negate,
            rows=len(units),
            offsets=np.zeros(len(units) + 1, np.int64),
            sizes=StepSizes(block.sizes.values[:0], None, block.sizes.upper),
            units=units,
        )
        return Block.joined([block, idle]), np.append(np.ones(block.rows, np.int64), counts[units])
