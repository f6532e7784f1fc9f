"""Profiles: the examples' losses as a function of λ, held as steps, as a table or as calls."""

from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.engine.axis import Axis
from riskbound.engine.plan import Plan, Route
from riskbound.engine.profiles.base import LossesAt, Profile, Solution
from riskbound.engine.profiles.blocks import Block
from riskbound.engine.profiles.calls import CallProfile
from riskbound.engine.profiles.making_steps import compact_steps
from riskbound.engine.profiles.per_unit import row_steps, unit_steps, unit_table
from riskbound.engine.profiles.steps import LazySteps, StoredSteps, chunk_size
from riskbound.engine.profiles.table import LossTable, TableProfile, tabulate
from riskbound.support.arrays import Floats

__all__ = [
    "LossesAt",
    "Profile",
    "Solution",
    "Summary",
    "chunk_size",
    "lazy_profiles",
    "stored_profiles",
    "summarise",
]

Summary: TypeAlias = Block | LossTable
"""All that is kept of some examples for one loss, once their outputs are gone."""


def lazy_profiles(plan: Plan, dataset: Dataset) -> list[Profile]:
    """A profile for each route, which reads the data again whenever it is asked something."""
    return [_lazy_profile(route, dataset) for route in plan.routes]


def _lazy_profile(route: Route, dataset: Dataset) -> Profile:
    if route.shortcut is None:
        return CallProfile(route, dataset)
    if dataset.units is None:
        return LazySteps(route, dataset)
    rows = dataset.fold(partial(row_steps, route), Block.joined)
    units = unit_steps(rows, repeats=dataset.units.times_chosen())
    return StoredSteps(Axis.of(route.losses[0]), [units])


def summarise(plan: Plan, grid: Floats | None, batch: Batch) -> list[list[Summary]]:
    """For each loss, what `stored_profiles` needs of a batch. One without steps needs the grid."""
    summaries: list[list[Summary]] = []
    for route in plan.routes:
        if route.shortcut is not None and batch.units is not None:
            summaries.append([row_steps(route, batch)])
        elif route.shortcut is not None:
            summaries.append([*compact_steps(route, batch)])
        else:
            assert grid is not None
            summaries.extend([table] for table in tabulate(route, grid, batch))
    return summaries


def stored_profiles(
    plan: Plan, grid: Floats | None, summaries: Sequence[Sequence[Summary]], *, are_lists: bool
) -> list[Profile]:
    """A profile for each route, from each loss's summaries of all the batches.

    `are_lists` says that any units are lists, which came as flat scores.
    """
    of_each_loss = iter(summaries)
    profiles: list[Profile] = []
    for route in plan.routes:
        axis = Axis.of(route.losses[0])
        if route.shortcut is not None:
            blocks = [each for each in next(of_each_loss) if isinstance(each, Block)]
            if blocks[0].units is not None:
                blocks = [unit_steps(Block.joined(blocks), are_lists=are_lists)]
            profiles.append(StoredSteps(axis, blocks))
            continue
        assert grid is not None
        tables = []
        for _ in route.losses:
            pieces = [each for each in next(of_each_loss) if isinstance(each, LossTable)]
            table = LossTable.joined(pieces)
            tables.append(table if table.units is None else unit_table(table))
        profiles.append(TableProfile(axis, grid, tables))
    return profiles
