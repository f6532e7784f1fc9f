"""Profiles: the examples' losses as a function of λ, held as steps, as a table or as calls."""

from collections.abc import Sequence
from functools import partial
from typing import TypeAlias, TypeVar

from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.engine.axis import Axis
from riskbound.engine.plan import PATH_SHORTCUTS, Plan, Route, Shortcut
from riskbound.engine.profiles.answers import AnswerProfile, Answers, answers_of
from riskbound.engine.profiles.base import LossesAt, Profile, Solution
from riskbound.engine.profiles.blocks import Block
from riskbound.engine.profiles.calls import CallProfile
from riskbound.engine.profiles.example_steps import example_profile, row_steps
from riskbound.engine.profiles.lazy_examples import LazyExampleSteps
from riskbound.engine.profiles.making_paths import Span, paths_of
from riskbound.engine.profiles.making_steps import compact_steps
from riskbound.engine.profiles.paths import Paths
from riskbound.engine.profiles.steps import LazySteps, StoredSteps, chunk_size
from riskbound.engine.profiles.sweep import LazyPaths, StoredPaths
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

Summary: TypeAlias = Block | LossTable | Answers | Paths
"""All that is kept of some examples for one loss, once their outputs are gone."""

S = TypeVar("S", bound=Summary)


def lazy_profiles(plan: Plan, dataset: Dataset) -> list[Profile]:
    """A profile for each route, which reads the data again whenever it is asked something."""
    return [_lazy_profile(route, dataset) for route in plan.routes]


def _lazy_profile(route: Route, dataset: Dataset) -> Profile:
    if route.shortcut is None:
        return CallProfile(route, dataset)
    if route.shortcut == Shortcut.ERROR_RATE:
        return AnswerProfile(dataset.collect(partial(answers_of, route)))
    if route.shortcut in PATH_SHORTCUTS:
        return LazyPaths(route, dataset)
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
        elif route.shortcut == Shortcut.ERROR_RATE:
            summaries.append([answers_of(route, batch).copied()])
        elif route.shortcut in PATH_SHORTCUTS:
            summaries.append([paths_of(route, Span(), batch)])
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

    def of_next_loss(kind: type[S]) -> list[S]:
        return [summary for summary in next(of_each_loss) if isinstance(summary, kind)]

    profiles: list[Profile] = []
    for route in plan.routes:
        if route.shortcut is None:
            assert grid is not None
            tables = [LossTable.joined(of_next_loss(LossTable)) for _ in route.losses]
            profiles.append(TableProfile(Axis.of(route.losses[0]), grid, tables, route))
        elif route.shortcut == Shortcut.ERROR_RATE:
            profiles.append(AnswerProfile(of_next_loss(Answers)))
        elif route.shortcut in PATH_SHORTCUTS:
            profiles.append(StoredPaths(route, of_next_loss(Paths)))
        else:
            profiles.append(_stored_steps(route, of_next_loss(Block), are_lists=are_lists))
    return profiles


def _stored_steps(route: Route, blocks: Sequence[Block], *, are_lists: bool) -> Profile:
    if route.takes_rows_as_they_are(has_units=blocks[0].units is not None):
        return StoredSteps(Axis.of(route.losses[0]), blocks)
    return example_profile(route, Block.joined(blocks), are_lists=are_lists)
