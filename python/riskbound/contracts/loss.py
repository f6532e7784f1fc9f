"""What a loss is."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple

from riskbound.contracts.plugin import ANY_TASK, Plugin, offers
from riskbound.contracts.task import Task
from riskbound.errors import PluginError
from riskbound.support.arrays import Array, Mask

Direction = Literal["falls", "rises", "neither"]


class Steps(NamedTuple):
    """Each example's loss as a staircase in λ.

    A falling loss is `floor` plus the sizes of the steps whose level exceeds λ; a rising one is
    `floor` plus the sizes of the others. `levels` and `sizes` have one row per example, or are
    flat, with example i's steps at `offsets[i]:offsets[i + 1]`.
    """

    levels: Array
    sizes: Array | float
    floor: Array | float = 0.0
    offsets: Array | None = None


class Tail(NamedTuple):
    """Whether another loss is above a level."""

    loss: "Loss"
    level: float


class Loss(Plugin):
    """Scores each example's set against its labels. Only `__call__` is required."""

    kind = "loss"
    upper: float = 1.0
    """The largest value that it can take. It may be a property."""
    lower: float = 0.0
    """The smallest, which may be negative."""
    direction: Direction | None = "falls"
    """How it moves as the set grows. With "neither", λ is chosen by Learn-then-Test, unless
    `zero_when_empty` or `error_rate_on` allows a better way."""
    reaches_zero: bool = False
    """It is 0 at the safe end (the full set; the empty one if it rises) for every example."""
    per_class: ClassVar[bool] = False
    """It depends only on whether the true class is in the set, so `groups="class"` is valid."""
    rate_on: ClassVar[tuple[str, ...]] = ()
    """The tasks on which it is the share of the true labels missed (or, if it rises, of the
    false elements included). The scan then needs no weights."""
    rate_implies_applies: ClassVar[bool] = False
    """`applies` leaves out just the examples in which the rate has nothing to count. The scan
    does that by itself, and then need not call `applies`."""

    takes_every_example: ClassVar[bool] = False
    """`__call__` and `steps` may be given the examples that `applies` leaves out too, which saves
    copying the others. What they return for those is dropped."""

    zero_when_empty: bool = False
    """It is not monotone, but is 0 on every empty set. λ is swept from there, with no split."""

    error_rate_on: ClassVar[tuple[str, ...]] = ()
    """The tasks on which it is 0 or 1, and `selected` gives the sets that are not empty. If a set
    has one element at most, the ladder then chooses λ, with no split."""

    wants_large_sets: bool = False
    """Of the safe λ, Learn-then-Test takes the largest. Otherwise it goes by how the loss runs."""

    is_miss_rate: ClassVar[bool] = False
    """It is the share of the task's `known_labels` that are missed, although `rate_on` cannot count
    them. `average="pooled"` then takes it."""

    needs_background: ClassVar[bool] = False
    """It is about objects, so on a map of classes the user must say which class is background."""

    flat_lists_ambiguity: str | None = None
    """Set if it means one thing for single examples and another for the items of lists. It is the
    error for scores that could be either, and says how to choose. It may be a property."""

    beyond_reach: ClassVar[str | None] = None
    """Why it can be above 0 even with the fullest sets, and what would help. A refusal says so."""

    def __call__(self, labels: Array, sets: Array) -> Array:
        """One loss for each example, from `lower` to `upper`."""
        raise PluginError(f"{self} must define __call__(self, labels, sets)")

    @property
    def tail(self) -> Tail | None:
        """Another loss and a level, if this loss is just whether that one is above the level.

        The other loss's shortcuts are then used. With units, it is the unit's mean that is held to
        the level.
        """
        return None

    def applies(self, labels: Array) -> Mask | None:
        """Which examples count, or None for all. The others are left out, not counted as 0."""
        return None

    def selected(self, sets: Array) -> Mask | None:
        """Which examples count given their sets, for a risk conditional on selection."""
        return None

    def weights(self, labels: Array) -> Array:
        """The cost of missing each label (of including it, if the loss rises), in their shape."""
        raise NotImplementedError

    def steps(self, labels: Array, levels: Array) -> Steps:
        """The loss as a staircase, given the level at which each element enters the set."""
        raise NotImplementedError

    def false_elements(self, labels: Array) -> Array:
        """For a loss that is the false share of its set: which elements are false.

        It has the sets' shape. Among integers, -1 marks an element that counts neither way.
        """
        raise NotImplementedError

    def on_task(self, task: Task) -> "Loss":
        """The loss to call on this task's labels and sets, if their shapes do not show the task."""
        return self

    def risk(self, task: str) -> str:
        """What a certificate promises to keep low, in plain words."""
        if offers(self, "selected"):
            return f"expected {self.name} among the selected examples"
        return f"expected {self.name}"

    def promise(self, max_risk: float, task: Task) -> str | None:
        """What the sets do if the risk is at most `max_risk`, for someone new to this loss."""
        return None

    @staticmethod
    def from_function(
        function: Callable[[Array, Array], Array],
        *,
        task: str | tuple[str, ...] = ANY_TASK,
        name: str | None = None,
        upper: float = 1.0,
        direction: Direction | None = "falls",
        reaches_zero: bool = False,
        lower: float = 0.0,
        needs: tuple[str, ...] = (),
        zero_when_empty: bool = False,
    ) -> "Loss":
        """Make a loss of a function `(labels, sets) -> losses`.

        Each keyword sets the attribute of that name, which a class would declare. By default the
        loss has the function's name, and goes with whichever task its family takes.
        """
        return FunctionLoss(
            function,
            name=name or getattr(function, "__name__", "function"),
            task=task,
            upper=upper,
            direction=direction,
            reaches_zero=reaches_zero,
            lower=lower,
            needs=needs,
            zero_when_empty=zero_when_empty,
        )


class FunctionLoss(Loss):
    """A function, with the declarations that a class would have as attributes."""

    # A shortcut counts only if the class that defines `__call__` has it too.
    zero_when_empty = False

    def __init__(self, function: Callable[[Array, Array], Array], **declarations: Any) -> None:
        self.function = function
        vars(self).update(declarations)

    def __call__(self, labels: Array, sets: Array, **extras: Array) -> Array:
        return self.function(labels, sets, **extras)


def is_monotone(loss: Loss) -> bool:
    """Whether the loss declares a direction."""
    return loss.direction in ("falls", "rises")
