"""Losses on what a set asserts. They are not monotone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound import kernels
from riskbound.contracts import Loss, Task
from riskbound.errors import InputError
from riskbound.kernels import Array, Mask
from riskbound.losses.words import at_most, is_flag
from riskbound.tasks import MASK_TASKS

_EMPTY_SETS = {
    "zero": "an empty set counts as 0",
    "skip": "empty sets are left out",
    "one": "an empty set counts as 1",
}

_AMBIGUITY = (
    "these scores could be single examples or the items of lists, and 'fdr' means two things for "
    "those. For the false share of each list's set, say how an empty one counts: "
    "Fdr(empty='zero'), 'skip' or 'one'. For 1 - precision over independent examples, pass "
    "flat scores without units=; for the error among answers, use 'selective-error'"
)


@dataclass(frozen=True)
class Fdr(Loss):
    """The false share of the set; for a binary classifier, of the examples that it selects.

    `empty` says how an empty set of a mask or a list counts: as "zero", which is the default, as
    "one", or not at all, with "skip".
    """

    name = "fdr"
    task = MASK_TASKS
    direction = "neither"
    error_rate_on = ("binary",)

    empty: str | None = None

    def __post_init__(self) -> None:
        if self.empty not in (None, *_EMPTY_SETS):
            raise InputError(f"empty must be 'zero', 'skip' or 'one', got {self.empty!r}")

    @property
    def tasks(self) -> tuple[str, ...]:
        if self.empty in (None, "skip"):
            return super().tasks
        # A binary classifier's precision always leaves out the examples that it does not select.
        return tuple(task for task in super().tasks if task != "binary")

    @property
    def zero_when_empty(self) -> bool:  # type: ignore[override]
        return self.empty in (None, "zero")

    @property
    def wants_large_sets(self) -> bool:  # type: ignore[override]
        return self.empty == "one"

    @property
    def flat_lists_ambiguity(self) -> str | None:  # type: ignore[override]
        return _AMBIGUITY if self.empty is None else None

    def __call__(self, labels: Array, sets: Array) -> Array:
        if sets.ndim == 1:
            return np.asarray(sets > labels)
        _, included, found = kernels.overlap(labels, sets)
        false_shares = kernels.share(included - found, included)
        return np.where(included, false_shares, 1.0) if self.empty == "one" else false_shares

    def false_elements(self, labels: Array) -> Mask:
        return ~labels

    def selected(self, sets: Array) -> Mask | None:
        if sets.ndim == 1:
            return sets
        return np.asarray(kernels.count(sets) > 0) if self.empty == "skip" else None

    def risk(self, task: str) -> str:
        if task == "binary":
            return super().risk(task)
        return f"expected {self.name} of a set ({_EMPTY_SETS[self.empty or 'zero']})"

    def promise(self, max_risk: float, task: Task) -> str:
        limit = at_most(max_risk)
        if is_flag(task):
            return f"{limit} of the flagged examples are negative"
        promise = f"{limit} of the {task.elements} in a set are false, on average"
        if self.empty in (None, "zero"):
            return (
                f"{promise}. Empty sets count as perfect, so the others may be worse; to leave "
                "them out, use Fdr(empty='skip')"
            )
        return promise

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(), cls("skip"), cls("one")]


@dataclass(frozen=True)
class SelectiveError(Loss):
    """The error among the answers that are given. An empty set abstains.

    It takes a confidence for each answer, with whether that is right; or class scores, where any
    set but the true class alone is wrong. If `graded`, each answer has a quality from 0 to 1, and
    its loss is 1 − quality.
    """

    name = "selective-error"
    task = ("binary", "multiclass", "graded-answer")
    direction = "neither"
    error_rate_on = ("binary", "multiclass")

    graded: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.graded, bool | np.bool_):
            raise InputError(f"graded must be true or false, got {self.graded!r}")

    @property
    def tasks(self) -> tuple[str, ...]:
        return ("graded-answer",) if self.graded else ("binary", "multiclass")

    def __call__(self, labels: Array, sets: Array) -> Array:
        if self.graded:
            return 1 - labels
        if sets.ndim == 1:
            return ~labels
        return np.asarray(~kernels.covered(labels, sets) | (kernels.count(sets) > 1))

    def selected(self, sets: Array) -> Mask:
        return sets if sets.ndim == 1 else np.asarray(kernels.count(sets) > 0)

    def promise(self, max_risk: float, task: Task) -> str:
        if self.graded:
            return f"the answers given have a mean quality of at least {1 - max_risk:.10g}"
        promise = f"{at_most(max_risk)} of the answers given are wrong"
        if is_flag(task):
            return f"{promise}, where a flagged example is answered and a positive one is right"
        return f"{promise}; an empty set is no answer"

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(), cls(graded=True)]
