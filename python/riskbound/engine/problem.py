"""All of a calibration but the data."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from riskbound.bounds import Bound, as_bound
from riskbound.contracts import Family, Loss, is_monotone
from riskbound.engine.axis import as_grid
from riskbound.engine.plan import share_a_direction
from riskbound.engine.randomness import seed_for
from riskbound.engine.target import Target
from riskbound.errors import InputError
from riskbound.support.arrays import Floats


class Problem(NamedTuple):
    """The plugins, a target for each loss, and any grid that λ must come from."""

    losses: Sequence[Loss]
    family: Family
    targets: Sequence[Target]
    grid: Floats | None
    seed: int | None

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
    ) -> "Problem":
        """From the arguments of these names, checked."""
        is_several = isinstance(max_risk, list | tuple) or getattr(max_risk, "shape", ()) != ()
        max_risks = list(max_risk) if is_several else [max_risk]
        if len(max_risks) != len(losses):
            raise InputError(f"there are {len(losses)} losses, but max_risk has {len(max_risks)}")
        bound, is_searched = as_bound(bound), share_a_direction(losses)
        splits = not is_searched and lambdas is None
        seed = seed_for(seed, needed=bound.ordered or splits)
        pairs = zip(losses, max_risks, strict=True)
        targets = [Target(bound, limit, delta, loss.upper, seed) for loss, limit in pairs]
        if targets[0].is_conformal:
            _check_conformal(losses)
        if lambdas is None and bound.ordered and is_searched:
            lambdas = family.grid
            if lambdas is None:
                raise InputError(
                    f"the {bound.name} bound needs a grid, and {family} has none; pass lambdas="
                )
        return cls(losses, family, targets, None if lambdas is None else as_grid(lambdas), seed)

    def shared_by(self, count: int) -> "Problem":
        """The problem that each of so many groups poses."""
        return self._replace(targets=[target.shared_by(count) for target in self.targets])

    @property
    def method(self) -> str:
        """How λ̂ is found, in a few words."""
        if share_a_direction(self.losses):
            return "exact search" if self.grid is None else search_of(self.grid)
        return "Learn-then-Test (Pareto testing)" if self.grid is None else "Learn-then-Test (Holm)"


def search_of(grid: Floats) -> str:
    return f"search of {np.size(grid):,} values of λ"


def _check_conformal(losses: Sequence[Loss]) -> None:
    for loss in losses:
        if not (is_monotone(loss) and loss.reaches_zero):
            raise InputError(
                f"the conformal bound needs a monotone loss that declares reaches_zero, "
                f"which {loss} does not"
            )
    if not share_a_direction(losses):
        raise InputError("Learn-then-Test needs p-values, which the conformal bound lacks")
