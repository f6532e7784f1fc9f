"""Rows that are each selected at one level, and are then right or wrong. The ladder reads them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from riskbound import _core, kernels
from riskbound.contracts.family import HIGHEST_LEVEL, gives_scores
from riskbound.data.batch import Batch
from riskbound.engine.plan import Route
from riskbound.engine.profiles.base import LossesAt, Profile, Solution
from riskbound.engine.profiles.blocks import joined_if_present
from riskbound.engine.target import Target
from riskbound.errors import PluginError, with_row_numbers
from riskbound.plugins.behaviour import runs_foreign_code
from riskbound.scoring.losses import ApplicableRows, SetLosses
from riskbound.scoring.sets import signed_levels
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Floats, Indices, Mask


class Answers(NamedTuple):
    """The rows that a loss applies to."""

    values: Array
    """The level at which each is selected, or minus that if `negate`."""
    negate: bool
    is_wrong: Array
    """A byte for each."""
    groups: Array | None = None
    units: Indices | None = None
    weights: Floats | None = None
    """Every summary has these two. The ladder's proof covers neither, so here they are None."""

    @property
    def size(self) -> int:
        return self.values.size

    def take(self, rows: Indices) -> "Answers":
        return Answers(self.values[rows], self.negate, self.is_wrong[rows])

    def copied(self) -> "Answers":
        """The same rows, which no longer share memory with the user's arrays."""
        return self._replace(values=self.values.copy(), is_wrong=self.is_wrong.copy())

    @staticmethod
    def joined(parts: Sequence["Answers"]) -> "Answers":
        return Answers(
            np.concatenate([part.values for part in parts]),
            parts[0].negate,
            np.concatenate([part.is_wrong for part in parts]),
            joined_if_present([part.groups for part in parts]),
        )


def answers_of(route: Route, batch: Batch) -> Answers:
    """A batch's rows. A set never changes once it has its element, so one call of the loss does."""
    (loss,), family = route.losses, route.family
    values, negate = signed_levels(family, batch), gives_scores(family)
    sets = kernels.members(values, HIGHEST_LEVEL, negate=negate)
    rows = ApplicableRows(loss, batch)
    found = rows.losses(sets)
    if runs_foreign_code(loss) or runs_foreign_code(family):
        _check_declarations(route, rows, sets, found)
    if sets.ndim > 1:
        values = kernels.pick(values, sets.argmax(axis=1))
    is_wrong = arrays.mask_bytes(found.values.astype(np.bool_, copy=False))
    groups = None if batch.groups is None else rows.take(batch.groups)
    return Answers(rows.take(values), negate, is_wrong, groups)


def _check_declarations(route: Route, rows: ApplicableRows, sets: Mask, found: SetLosses) -> None:
    """Refuse plugins that are not what they declare, as the ladder's proof would not cover them."""
    sizes = kernels.count(sets)
    if (sizes > 1).any():
        message = f"{route.family} declares answers_once, but this set has several elements"
        raise PluginError(message, int(sizes.argmax()))
    if not len(rows):
        return
    declared = f"{rows.loss} has this task in error_rate_on"
    when_empty = rows.losses(np.zeros_like(sets)).selected
    if found.selected is None or when_empty is None:
        raise PluginError(f"{declared}, so its selected() must say which sets are not empty")
    is_misjudged = when_empty | (found.selected != (rows.take(sizes) > 0))
    is_graded = found.selected & (found.values != 0) & (found.values != 1)
    with with_row_numbers(rows.positions):
        if is_misjudged.any():
            message = f"{declared}, but its selected() does not go by whether a set is empty"
            raise PluginError(message, int(is_misjudged.argmax()))
        if is_graded.any():
            raise PluginError(f"{declared}, but this loss is not 0 or 1", int(is_graded.argmax()))


def error_tally(count: int, errors: int) -> _core.Tally:
    """The losses of so many selected rows."""
    return _core.Tally.of_counts([0.0, 1.0], [count - errors, errors])


class AnswerProfile(Profile):
    """The error among the selected rows. It has no safe end, so engine/ladder.py finds its λ̂.

    Like any profile of a loss that is not monotone, it is never asked for `search` or
    `misses_at_safe_end`.
    """

    def __init__(self, parts: Sequence[Answers]) -> None:
        # Arrays that came from another process may be unaligned.
        self._parts = [part._replace(values=arrays.contiguous(part.values)) for part in parts]
        self.count = sum(part.size for part in parts)

    def runs(self, max_risk: float, delta: float) -> list[_core.Run]:
        """The stretches of levels that the ladder's rungs pass."""
        return _core.climb_ladder(self._parts, max_risk, delta)

    def along(self, lams: Floats, targets: Sequence[Target]) -> Iterator[LossesAt]:
        for lam in lams.tolist():
            count = errors = 0
            for part in self._parts:
                sets = kernels.members(part.values, min(lam, HIGHEST_LEVEL), negate=part.negate)
                count += int(np.count_nonzero(sets))
                errors += int(np.count_nonzero(np.logical_and(sets, part.is_wrong)))
            yield LossesAt(lam, [error_tally(count, errors)], self.count)

    def search(self, target: Target, grid: Floats | None) -> Solution:
        raise NotImplementedError("an error rate is not monotone")

    def misses_at_safe_end(self, target: Target) -> bool:
        raise NotImplementedError("an error rate has no safe end")

    def split_by_group(self, count: int) -> Iterator[Profile]:
        whole = Answers.joined(self._parts)
        assert whole.groups is not None
        for rows in ragged.rows_of_each_code(whole.groups, count):
            yield AnswerProfile([whole.take(rows)])
