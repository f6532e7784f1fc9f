"""All of a calibration but the data."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from riskbound.bounds import Anytime, Binomial, Bound, Gaffke, as_bound
from riskbound.contracts import Family, Loss, Task, is_monotone
from riskbound.data.weights import Weighting
from riskbound.engine.axis import as_grid
from riskbound.engine.objective import Objective, as_objective
from riskbound.engine.plan import Method, Plan, plan, share_a_direction
from riskbound.engine.randomness import seed_for
from riskbound.engine.target import Target
from riskbound.errors import InputError
from riskbound.scoring.averaging import measured_losses
from riskbound.scoring.ranges import Range
from riskbound.support.arrays import Floats


class Problem(NamedTuple):
    """The plugins, a target for each loss, any grid that λ must come from, and any weighting."""

    losses: Sequence[Loss]
    family: Family
    targets: Sequence[Target]
    grid: Floats | None
    seed: int | None
    weighting: Weighting | None = None
    has_units: bool = False
    objective: Objective | None = None

    @classmethod
    def of(
        cls,
        losses: Sequence[Loss],
        family: Family,
        *,
        max_risk: Any,
        delta: Any,
        bound: str | Bound,
        lambdas: Any,
        seed: Any,
        weighting: Weighting | None = None,
        has_units: bool = False,
        objective: Any = None,
    ) -> "Problem":
        """From the arguments of these names, checked."""
        is_several = isinstance(max_risk, list | tuple) or getattr(max_risk, "shape", ()) != ()
        max_risks = list(max_risk) if is_several else [max_risk]
        if len(max_risks) != len(losses):
            raise InputError(f"there are {len(losses)} losses, but max_risk has {len(max_risks)}")
        bound, objective = as_bound(bound), as_objective(objective)
        if objective is not None and (
            isinstance(bound, Anytime) or bound.guarantee == "on-average"
        ):
            raise InputError(f"objective= needs Learn-then-Test, which has no {bound.name} bound")
        is_searched = share_a_direction(losses) and objective is None
        check_bound(bound, losses, is_weighted=weighting is not None, has_units=has_units)
        if isinstance(bound, Anytime) and not family.is_fitted:
            raise InputError(
                f"the anytime bound needs one family for all its looks, but each call would fit "
                f"{family} anew. Call its fit() once, on other examples"
            )
        may_split = not is_searched and lambdas is None
        seed = seed_for(seed, needed=bound.ordered or may_split or not family.is_fitted)
        targets = [
            Target(bound, limit, delta, Range.checked(loss.lower, loss.upper), seed)
            for loss, limit in zip(losses, max_risks, strict=True)
        ]
        if targets[0].is_conformal and any(target.max_risk < 0 for target in targets):
            raise InputError("the conformal bound needs a max_risk of 0 or more")
        if lambdas is None and bound.ordered and is_searched:
            lambdas = family.grid
            if lambdas is None:
                raise InputError(
                    f"the {bound.name} bound needs a grid, and {family} has none; pass lambdas="
                )
        grid = None if lambdas is None else as_grid(lambdas)
        return cls(losses, family, targets, grid, seed, weighting, has_units, objective)

    def shared_by(self, count: int) -> "Problem":
        """The problem that each of so many groups poses."""
        return self._replace(targets=[target.shared_by(count) for target in self.targets])

    @property
    def measured(self) -> list[Loss]:
        return measured_losses(self.losses)

    @property
    def methods(self) -> set[Method]:
        """Those whose proofs cover this problem."""
        if self.objective is not None:
            return {Method.LEARN_THEN_TEST}
        is_plain = not (self.has_units or self.weighting)
        methods, bound = methods_for(self.grid, has_plain_rows=is_plain), self.targets[0].bound
        if not isinstance(bound, Gaffke | Binomial):
            methods.discard(Method.LADDER)
        # With a target of 0 or less, the empty set is not safe, and a sweep would end there.
        starts_safe = all(target.max_risk > 0 for target in self.targets)
        if bound.ordered or not bound.needs_range or not starts_safe:
            methods.discard(Method.SWEEP)
        return methods

    def plan(self, task: Task) -> Plan:
        return plan(self.losses, self.family, task, self.weighting, self.methods)

    def in_words(self, method: Method) -> str:
        """How λ̂ is found."""
        if method == Method.LEARN_THEN_TEST:
            return f"{method} (Pareto testing)" if self.grid is None else f"{method} (Holm)"
        return str(method) if self.grid is None else search_of(self.grid)


def methods_for(grid: Floats | None, *, has_plain_rows: bool) -> set[Method]:
    """The methods that are open before any target is known. Plain rows have no units or weights."""
    methods = {Method.SEARCH, Method.LEARN_THEN_TEST}
    if grid is None:
        methods.add(Method.SWEEP)
    if grid is None and has_plain_rows:
        methods.add(Method.LADDER)
    return methods


def search_of(grid: Floats) -> str:
    return f"search of {np.size(grid):,} values of λ"


def check_bound(
    bound: Bound, losses: Sequence[Loss], *, is_weighted: bool, has_units: bool
) -> None:
    """Refuse a bound whose proof does not cover these losses or examples."""
    if not bound.needs_range and (is_weighted or has_units):
        raise InputError(
            f"the {bound.name} bound takes neither weights nor units, as its limit on the "
            "variation is that of a single row's loss"
        )
    if isinstance(bound, Binomial) and is_weighted:
        raise InputError("the binomial bound takes no weights; use the default bound")
    if bound.guarantee == "on-average":
        if is_weighted:
            raise InputError("the conformal bound takes no weights; use the default bound")
        _check_conformal(losses)
    if isinstance(bound, Anytime) and not share_a_direction(losses):
        raise InputError(
            "the anytime bound needs losses that are monotone, all in one direction. "
            "Learn-then-Test would choose what to test anew each time, which it does not cover"
        )


def _check_conformal(losses: Sequence[Loss]) -> None:
    for loss in losses:
        if not (is_monotone(loss) and loss.reaches_zero):
            raise InputError(
                f"the conformal bound needs a monotone loss that declares reaches_zero, "
                f"which {loss} does not"
            )
    if not share_a_direction(losses):
        raise InputError("Learn-then-Test needs p-values, which the conformal bound lacks")
