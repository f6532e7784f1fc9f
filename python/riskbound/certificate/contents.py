"""What a certificate holds. Nothing here can be changed once it is made."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from riskbound import _core
from riskbound.bounds import Bound
from riskbound.certificate.provenance import Provenance
from riskbound.contracts import Direction, Family, Loss, Schema
from riskbound.data.weights import Weighting
from riskbound.plugins.snapshot import Snapshot
from riskbound.support.arrays import Floats, Indices, Mask
from riskbound.support.names import Name

_LONGEST_CANDIDATE = 160
"""A candidate may be a prompt of many pages, of which so many characters are printed."""


class Evidence:
    """The mean loss at λ̂, and its bound, which is worked out only if someone asks for it."""

    def __init__(
        self,
        risk: float,
        upper_bound: float | Callable[[], float],
        count: int | None = None,
        is_selective: bool = False,
        effective_count: float | None = None,
        total_weight: float | None = None,
    ) -> None:
        self._risk, self._upper_bound = risk, upper_bound
        self._count, self._is_selective = count, is_selective
        self._effective_count, self._total_weight = effective_count, total_weight

    @property
    def total_weight(self) -> float | None:
        """With weights, their sum as shares of the largest, by which groups' risks are averaged."""
        return self._total_weight

    @property
    def effective_count(self) -> float | None:
        """With weights, the number of examples of equal weight that would say as much."""
        return self._effective_count

    @property
    def count(self) -> int | None:
        """The examples that the mean is over. Format 1 does not say."""
        return self._count

    @property
    def is_selective(self) -> bool:
        """Whether those are the ones that the sets selected, and not all."""
        return self._is_selective

    @property
    def risk(self) -> float:
        return self._risk

    def at_safe_end(self) -> "Evidence":
        """That of the same examples where the loss is 0 whatever the data."""
        return Evidence(0.0, 0.0, self._count, False, self._effective_count, self._total_weight)

    @property
    def upper_bound(self) -> float:
        bound = self._upper_bound
        self._upper_bound = bound = bound() if callable(bound) else bound
        return bound


class Result(NamedTuple):
    """λ̂ for all examples or for one group, with the evidence for each risk."""

    lam: float
    n: int
    evidence: tuple[Evidence, ...]
    certified: bool = True
    """False for a group so small that it was given the safe end, where the loss is 0."""
    group: Name | None = None
    set_aside: int = 0
    """The examples that chose what to test, and so could not be tested."""

    @property
    def effective_count(self) -> float | None:
        """With weights, the effective sample size; of several risks, the smallest."""
        counts = [each.effective_count for each in self.evidence]
        return min((count for count in counts if count is not None), default=None)

    @property
    def masses(self) -> list[float]:
        """For each risk, the weight or else the number of the examples that its mean is over."""
        counts = (self.n if each.count is None else each.count for each in self.evidence)
        weights = (each.total_weight for each in self.evidence)
        return [n if weight is None else weight for n, weight in zip(counts, weights, strict=True)]


class Survey(NamedTuple):
    """What the rule makes of a sample of the calibration outputs."""

    mean_size: float
    kept_share: float | None
    """The share of all elements that is in the sets, unless those are intervals."""
    empty_share: float | None
    """The share of the sets that are empty, if whole examples were sampled."""
    is_exact: bool
    """The sample was all of the data."""
    example_shape: tuple[int, ...]
    """Of the first example's outputs, as they were given."""
    too_narrow: tuple[str, ...] = ()
    """The float types whose rounding could raise the risk."""


class Candidates(NamedTuple):
    """What Learn-then-Test chose from in place of λ, and how each did on the tested examples."""

    values: Any
    """The user's own objects, in a list or an array."""
    best_index: int
    is_safe: Mask
    p_values: Floats
    risks: Floats
    """Mean losses of shape (candidates, risks), and NaN where nothing was selected."""
    has_risk_axis: bool
    """The table of losses had an axis of risks, even if there is only one."""

    @property
    def best(self) -> Any:
        return self.values[self.best_index]

    def at(self, positions: Indices) -> Any:
        """These candidates, in a new list or array."""
        if isinstance(self.values, np.ndarray):
            return self.values[positions]
        return [self.values[position] for position in positions]

    def best_in_words(self) -> str:
        best = self.best
        text = repr(best.tolist() if isinstance(best, np.ndarray | np.generic) else best)
        return text if len(text) <= _LONGEST_CANDIDATE else f"{text[:_LONGEST_CANDIDATE]}..."


@dataclass(frozen=True)
class Contents:
    """The facts of a calibration. One from a table of losses has no family, losses or schema."""

    family: Snapshot[Family] | None
    losses: tuple[Snapshot[Loss], ...]
    schema: Schema | None
    risks: tuple[str, ...]
    """Each risk in words, kept so that printing needs no loss."""
    max_risks: tuple[float, ...]
    delta: float
    bound: Bound
    method: str
    seed: int | None
    examples: int
    """All that were given, including those that were not used."""
    grouping: Literal["group", "class"] | None
    results: tuple[Result, ...]
    """One; or one for each group; or one for each class, in the order of the columns."""
    uppers: tuple[float, ...] = ()
    """Each loss's largest value, where there is no loss to ask: for a table of losses."""
    candidates: Candidates | None = None
    """Those of `learn_then_test`. The one result is then that of the best, and its λ̂ is NaN."""
    direction: Direction | None = None
    """How the losses move as the sets grow, which says which way rounding is safe."""
    promises: tuple[str | None, ...] = ()
    """For each risk, its limit in everyday words, if its loss has any."""
    rows: int | None = None
    """If the examples are units, the rows that they were given as."""
    fitted_on: int = 0
    """The examples that were set aside to fit the family."""
    weighting: Weighting | None = None
    lowers: tuple[float, ...] = ()
    """Each loss's smallest value."""
    grid_ends: tuple[float, float] | None = None
    survey: Survey | None = None
    version: str = _core.VERSION
    provenance: Provenance = field(default_factory=Provenance.now)
