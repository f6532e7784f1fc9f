"""One calibration: the plugins, the goals, and which route leads to λ̂."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from riskbound.arrays import Floats
from riskbound.bounds import Bound
from riskbound.calibration import blackbox, scan
from riskbound.calibration.axis import Axis, Found, as_grid, range_tried
from riskbound.calibration.blocks import Stepper
from riskbound.calibration.goal import Goal, count_of, mean_of, seed_for
from riskbound.calibration.selection import Selector
from riskbound.calibration.sources import Rereadable
from riskbound.certificate import Certificate
from riskbound.certificate.contents import Contents, Evidence, Reference, Result
from riskbound.contracts import Family, Loss, is_monotone
from riskbound.data.examples import Examples
from riskbound.data.labels import Name
from riskbound.data.layout import Layout
from riskbound.errors import InputError, NotCertifiable


@dataclass(frozen=True)
class Problem:
    """All of a calibration but the data."""

    losses: Sequence[Loss]
    family: Family
    goals: Sequence[Goal]
    grid: Floats | None
    seed: int | None

    @classmethod
    def of(
        cls,
        losses: Sequence[Loss],
        family: Family,
        max_risk: Any,
        delta: Any,
        bound: str | Bound,
        lambdas: Any,
        seed: Any,
    ) -> "Problem":
        risks = (
            list(max_risk)
            if isinstance(max_risk, list | tuple) or getattr(max_risk, "shape", ()) != ()
            else [max_risk]
        )
        if len(risks) != len(losses):
            raise InputError(f"there are {len(losses)} losses, but max_risk has {len(risks)}")
        goals = [
            Goal.for_loss(loss, bound, risk, delta)
            for loss, risk in zip(losses, risks, strict=True)
        ]
        ordered, searched = goals[0].bound.ordered, _one_direction(losses)
        if lambdas is None and ordered and searched:
            lambdas = family.grid
            if lambdas is None:
                raise InputError(
                    f"the wsr bound needs a grid, and {family} has none; pass lambdas="
                )
        grid = None if lambdas is None else as_grid(lambdas)
        splits = not searched and grid is None
        return cls(losses, family, goals, grid, seed_for(seed, needed=ordered or splits))

    @property
    def axis(self) -> Axis:
        return Axis(self.losses[0].direction == "rises")

    def shared_by(self, count: int) -> "Problem":
        return replace(self, goals=[goal.shared_by(count) for goal in self.goals])

    def solve(self, examples: Examples, *, may_fall_back: bool = False) -> tuple[Result, str]:
        """λ̂ for these examples, and the name of the method."""
        if not _one_direction(self.losses):
            return Selector(self.losses, self.family, self.goals, self.seed).find(
                examples, self.grid
            )
        found = [self._find(examples, index, self.grid) for index in range(len(self.losses))]
        lams = [each.lam for each in found if each.lam is not None]
        if len(lams) == len(found) > 1:
            # The safest λ̂ serves all risks, with no share of δ: one risk is the last to be met.
            safest = np.array([max(lams, key=self.axis.cut)])
            found = [self._find(examples, index, safest) for index in range(len(found))]
        return self.result(found, may_fall_back=may_fall_back), self.method

    def _find(self, examples: Examples, index: int, grid: Floats | None) -> Found:
        loss, goal = self.losses[index], self.goals[index]
        stepper = Stepper.of(loss, self.family, examples.reader.layout.task)
        if stepper is None:
            return blackbox.find(examples, loss, self.family, goal, grid, self.seed)
        return scan.find(Rereadable(examples, stepper), self.axis, goal, grid, self.seed)

    @property
    def method(self) -> str:
        return "exact search" if self.grid is None else f"search of {len(self.grid):,} values of λ"

    def result(self, found: Sequence[Found], *, may_fall_back: bool = False) -> Result:
        """The result; or, if some risk cannot be certified, the safe end or an error."""
        count = max(count_of(each.losses) for each in found)
        failed = next((index for index, each in enumerate(found) if each.lam is None), None)
        if found[0].lam is not None and failed is None:
            evidence = (
                goal.evidence(each.losses) for goal, each in zip(self.goals, found, strict=True)
            )
            return Result(found[0].lam, count, tuple(evidence))
        index, losses = failed or 0, found[failed or 0].losses
        # A loss that is seen to miss 0 at λ = ∞ has a family whose safe end is not the full set.
        refuted = self.grid is None and not self.axis.rises and mean_of(losses) > 0
        # Where a group is large enough, it is the grid that falls short.
        too_small = self.grid is None or not self.goals[index].is_reachable(count_of(losses))
        reaches_zero = all(loss.reaches_zero for loss in self.losses)
        if may_fall_back and too_small and reaches_zero and not refuted:
            lam = -math.inf if self.axis.rises else math.inf
            return Result(lam, count, (Evidence(0.0, 0.0),) * len(found), certified=False)
        error = self.goals[index].refusal(losses, self.losses[index].name)
        if self.grid is not None and mean_of(losses) > 0:
            error = NotCertifiable(f"{error}. {range_tried(self.family, self.grid)}")
        raise error

    def certificate(
        self,
        layout: Layout,
        examples: int,
        method: str,
        results: dict[Name | None, Result],
        grouping: Literal["group", "class"] | None = None,
    ) -> Certificate:
        contents = Contents(
            family=Reference("family", plugin=self.family),
            losses=tuple([Reference("loss", plugin=loss) for loss in self.losses]),
            layout=layout,
            max_risks=tuple([goal.max_risk for goal in self.goals]),
            delta=self.goals[0].delta,
            bound=self.goals[0].bound,
            method=method,
            seed=self.seed,
            examples=examples,
            grouping=grouping,
            results=results,
            risks=tuple([loss.risk(layout.task) for loss in self.losses]),
        )
        return Certificate(contents)


def _one_direction(losses: Sequence[Loss]) -> bool:
    """Whether all the losses are monotone, and the same way."""
    return is_monotone(losses[0]) and len({loss.direction for loss in losses}) == 1
