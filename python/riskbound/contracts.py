"""What a loss and a family are. Built-in ones use nothing that is not here."""

import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from riskbound import _core, arrays
from riskbound.arrays import Array, Mask
from riskbound.errors import InputError, PluginError

MASK_TASKS = ("binary", "multilabel", "segmentation")
"""Labels are a boolean mask of the outputs' shape."""
CLASS_TASKS = ("multiclass", "label-map")
"""Labels are int64 indices into the outputs' last axis. In a label map, -1 is an ignored pixel."""
REAL_TASKS = ("regression", "image-regression", "distogram")
"""Labels are float64. In the last two, NaN is an unknown value."""
TASKS = MASK_TASKS + CLASS_TASKS + REAL_TASKS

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


class Plugin:
    """What losses and families share. Dataclass fields are the parameters."""

    kind: ClassVar[str]
    name: ClassVar[str]
    """How users and certificates refer to it. By default, the name of the class."""
    task: ClassVar[str | tuple[str, ...]] = ()
    """The kinds of data that it takes: one or more of `TASKS`."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # An inherited name would make a saved certificate load the parent instead.
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r}"

    @property
    def tasks(self) -> tuple[str, ...]:
        """`task` as a tuple. Override this where the tasks depend on the parameters."""
        return (self.task,) if isinstance(self.task, str) else tuple(self.task)

    def check(self, outputs: Array) -> None:
        """Raise `ValueError` if the parameters do not fit outputs of this shape."""

    def strategy(self, task: str) -> Any:
        """A hypothesis strategy of `(outputs, labels)` for the checks, or None for the task's."""
        return None

    @classmethod
    def instances(cls) -> list[Any]:
        """The instances that the checks try. Needed only if some parameter has no default."""
        return [cls()]


class Loss(Plugin):
    """Scores each example's set against its labels. Only `__call__` is required."""

    kind = "loss"
    upper: float = 1.0
    """The largest value that it can take. It may be a property."""
    direction: Direction | None = "falls"
    """How it moves as the set grows. With "neither", λ is chosen by Learn-then-Test."""
    reaches_zero: bool = False
    """It is 0 at the safe end (the full set; the empty one if it rises) for every example."""
    per_class: ClassVar[bool] = False
    """It depends only on whether the true class is in the set, so `groups="class"` is valid."""
    rate_on: ClassVar[tuple[str, ...]] = ()
    """The tasks on which it is the share of the true labels missed (or, if it rises, of the
    false elements included). The scan then needs no weights."""

    def __call__(self, labels: Array, sets: Array) -> Array:
        """One loss for each example, from 0 to `upper`."""
        raise PluginError(f"{self} must define __call__(self, labels, sets)")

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

    def risk(self, task: str) -> str:
        """What a certificate promises to keep low, in plain words."""
        among = " among the selected examples" if offers(self, "selected") else ""
        return f"expected {self.name}{among}"

    @staticmethod
    def from_function(
        function: Callable[[Array, Array], Array],
        *,
        task: str | tuple[str, ...] = TASKS,
        name: str | None = None,
        upper: float = 1.0,
        direction: Direction | None = "falls",
        reaches_zero: bool = False,
    ) -> "Loss":
        """Make a loss of a function `(labels, sets) -> losses`."""
        name = name or getattr(function, "__name__", "function")
        declared = {"upper": upper, "direction": direction, "reaches_zero": reaches_zero}
        return _FunctionLoss(function, name=name, task=task, **declared)


class _FunctionLoss(Loss):
    def __init__(self, function: Callable[[Array, Array], Array], **declared: Any) -> None:
        self.function = function
        vars(self).update(declared, __doc__=function.__doc__)

    def __call__(self, labels: Array, sets: Array) -> Array:
        return self.function(labels, sets)


class Family(Plugin):
    """Makes sets that grow with λ. Define one of `levels`, `scores` and `predict`."""

    kind = "family"
    grid: Array | None = None
    """Values of λ, fixed in advance, for methods that need some. It may be a property."""

    def levels(self, outputs: Array) -> Array:
        """The λ at which each element enters the set."""
        return np.negative(arrays.to_floats(self.scores(outputs), f"the scores of {self}"))

    def scores(self, outputs: Array) -> Array:
        """Minus the levels, for rules of the form `score ≥ −λ`. It saves negating them."""
        raise PluginError(f"{self} must define levels, scores or predict")

    def label_levels(self, outputs: Array, labels: Array) -> Array:
        """The λ at which each label enters the set, in the labels' shape."""
        raise NotImplementedError

    def predict(self, outputs: Array, lam: float) -> Array:
        """The sets at `lam`: a mask of the outputs' shape, or intervals with a last axis of 2."""
        outputs = arrays.to_native(outputs, "outputs")
        values, negate = signed_levels(self, outputs)
        try:
            return arrays.members(values, lam, negate=negate)
        except _core.BadData:
            arrays.check_no_nan(outputs, "outputs")
            arrays.check_no_nan(values, f"the levels array of {self}", PluginError)
            raise

    def size(self, sets: Array) -> Array:
        """Each set's number of elements, or an interval's (mean) width."""
        if sets.dtype == np.bool_:
            return arrays.overlap(sets, sets)[0]
        with np.errstate(invalid="ignore"):
            widths = np.fmax(sets[..., 1] - sets[..., 0], 0.0)
        return np.asarray(arrays.per_example(widths).mean(axis=1))

    def rule(self, lam: float) -> str:
        """The rule at `lam`, in plain words."""
        return f"take the set of {self} at λ = {lam!r}"


# A shortcut is out of date if a subclass has redefined something that it stands for.
_STANDS_FOR = {
    "scores": ("levels", "predict"),
    "levels": ("predict",),
    "label_levels": ("scores", "levels", "predict"),
    "rate_on": ("__call__", "applies", "direction", "upper"),
    "weights": ("__call__",),
    "steps": ("__call__",),
}


@functools.lru_cache(maxsize=1024)
def _distance(cls: type, name: str) -> float:
    """How many classes up `name` is defined; infinite where only the contract defines it."""
    for distance, ancestor in enumerate(cls.__mro__):
        if name in vars(ancestor):
            return math.inf if ancestor in (Loss, Family, Plugin) else distance
    return math.inf


@functools.lru_cache(maxsize=1024)
def _offers(cls: type, name: str) -> bool:
    if name == "levels" and _offers(cls, "scores"):
        return True
    distance = _distance(cls, name)
    others = _STANDS_FOR.get(name, ())
    return distance < math.inf and all(distance <= _distance(cls, other) for other in others)


def offers(plugin: Plugin, name: str) -> bool:
    """Whether the plugin defines this optional part of its contract, and it still holds."""
    cls: type = type(plugin)
    return _offers(cls, name)


def signed_levels(family: Family, outputs: Array) -> tuple[Array, bool]:
    """The family's levels as the core reads them, and whether it must negate them.

    Outputs that are passed on as they are have yet to be checked for NaN: the core does that as
    it reads them. Any others are checked here, as the family could hide a NaN.
    """
    cls: type = type(family)
    negate = _distance(cls, "scores") <= _distance(cls, "levels")
    scores = family.scores(outputs) if negate else None
    if scores is outputs:
        return outputs, True
    arrays.check_no_nan(outputs, "outputs")
    levels = scores if negate else family.levels(outputs)
    try:
        values = arrays.to_native(levels, "levels")
    except InputError as error:
        raise PluginError(f"{family} did not return an array of numbers: {error}") from None
    if values.shape != outputs.shape:
        raise PluginError(
            f"{family} returned levels of shape {values.shape} for outputs of shape {outputs.shape}"
        )
    return values, negate


def is_monotone(loss: Loss) -> bool:
    """Whether the loss declares a direction."""
    return loss.direction in ("falls", "rises")


def check_declarations(plugin: Plugin) -> None:
    """Refuse a plugin whose attributes make no sense."""
    if not plugin.tasks or not set(plugin.tasks) <= set(TASKS):
        raise PluginError(
            f"{plugin} must set `task` to one or more of {', '.join(TASKS)}; got {plugin.task!r}"
        )
    if not isinstance(plugin, Loss):
        return
    if plugin.direction not in ("falls", "rises", "neither", None):
        raise PluginError(
            f"the direction of {plugin} must be 'falls', 'rises' or 'neither', "
            f"got {plugin.direction!r}"
        )
    if not (isinstance(plugin.upper, int | float | np.number) and plugin.upper > 0):
        raise PluginError(f"`upper` of {plugin} must be a positive number, got {plugin.upper!r}")
    if is_monotone(plugin) and offers(plugin, "selected"):
        raise PluginError(
            f"{plugin} defines selected(), and a risk conditional on selection is not monotone; "
            "set direction = 'neither'"
        )
