"""What a certificate holds. Nothing here can be changed once it is made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from riskbound import _core
from riskbound.bounds import Bound
from riskbound.contracts import Family, Loss, Schema
from riskbound.plugins.snapshot import Snapshot
from riskbound.support.names import Name


class Evidence:
    """The mean loss at λ̂, and its bound, which is worked out only if someone asks for it."""

    def __init__(self, risk: float, upper_bound: float | Callable[[], float]) -> None:
        self._risk, self._upper_bound = risk, upper_bound

    @property
    def risk(self) -> float:
        return self._risk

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
    upper: float | None = None
    """The largest possible loss, where there is no loss to ask: for a table of losses."""
    version: str = _core.VERSION
