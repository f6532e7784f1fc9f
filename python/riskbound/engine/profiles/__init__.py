"""Profiles: the examples' losses as a function of λ, held as steps, as a table or as calls."""

from collections.abc import Sequence
from typing import TypeAlias

from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.engine.axis import Axis
from riskbound.engine.plan import Plan, Route
from riskbound.engine.profiles.base import LossesAt, Profile, Solution
from riskbound.engine.profiles.blocks import Block
from riskbound.engine.profiles.calls import CallProfile
from riskbound.engine.profiles.example_steps import example_profile, row_steps
from riskbound.engine.profiles.lazy_examples import LazyExampleSteps
from riskbound.engine.profiles.making_steps import compact_steps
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
    if route.takes_rows_as_they_are(has_units=dataset.units is not None):
        return LazySteps(route, dataset)
    return LazyExampleSteps(route, dataset)


def summarise(plan: Plan, grid: Floats | None, batch: Batch) -> list[list[Summary]]:
    """For each loss, what `stored_profiles` needs of a batch. One without steps needs the grid."""
    summaries: list[list[Summary]] = []
    for route in plan.routes:
        if route.shortcut is None:
            assert grid is not None
            summaries.extend([table] for table in tabulate(route, grid, batch))
        elif route.takes_rows_as_they_are(has_units=batch.units is not None):
            summaries.append([*compact_steps(route, batch)])
        else:
            summaries.append([row_steps(route, batch)])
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
        if route.shortcut is None:
            assert grid is not None
            tables = [
                LossTable.joined(
                    [each for each in next(of_each_loss) if isinstance(each, LossTable)]
                )
                for _ in route.losses
            ]
            profiles.append(TableProfile(Axis.of(route.losses[0]), grid, tables, route))
            continue
        blocks = [each for each in next(of_each_loss) if isinstance(each, Block)]
        if route.takes_rows_as_they_are(has_units=blocks[0].units is not None):
            profiles.append(StoredSteps(Axis.of(route.losses[0]), blocks))
        else:
            profiles.append(example_profile(route, Block.joined(blocks), are_lists=are_lists))
    return profiles
