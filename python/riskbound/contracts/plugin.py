"""What losses and families share, and how the engine learns which shortcuts one offers."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from riskbound.support.arrays import Array

ANY_TASK = "any"
"""The `task` of a plugin that goes with whichever task its partner takes."""


class Named:
    """Something that the registry finds by its kind and its name."""

    kind: ClassVar[str]
    name: ClassVar[str]
    """How users and certificates refer to it. By default, the name of the class."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # An inherited name would make a saved certificate load the parent instead.
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r}"


class Plugin(Named):
    """A loss or a family. Its dataclass fields are its parameters."""

    task: ClassVar[str | tuple[str, ...]] = ()
    """The kinds of data that it takes: the names of one or more tasks."""
    needs: tuple[str, ...] = ()
    """The user's `extras=` that its methods get as keyword arguments. It may be a property."""

    @property
    def tasks(self) -> tuple[str, ...]:
        """`task` as a tuple. Override this where the tasks depend on the parameters."""
        return (self.task,) if isinstance(self.task, str) else tuple(self.task)

    def check(self, outputs: Array) -> None:
        """Raise `ValueError` if the parameters do not fit outputs of this shape."""

    def check_classes(self, names: Sequence[str]) -> None:
        """Raise `ValueError` if the parameters name the columns otherwise than this."""

    def strategy(self, task: str) -> Any:
        """A hypothesis strategy of `(outputs, labels)` for the checks, or None for the task's."""
        return None

    def draw_extras(self, rng: Any, outputs: Array) -> dict[str, Array]:
        """Extras for the checks to try with these outputs, if numbers from 0 to 1 will not do."""
        return {}

    @classmethod
    def instances(cls) -> list[Any]:
        """The instances that the checks try. Needed only if some parameter has no default."""
        return [cls()]


def with_needs(plugin: Plugin, method: str, extras: Mapping[str, Array]) -> Callable[..., Any]:
    """One of the plugin's methods, with those of the extras that it needs and has a name for."""
    function: Callable[..., Any] = getattr(plugin, method)
    if not plugin.needs:
        return function
    return functools.partial(function, **accepted(function, plugin.needs, extras))


def accepted(
    function: Callable[..., Any], needs: Sequence[str], extras: Mapping[str, Array]
) -> dict[str, Array]:
    """Those of the needed extras that a function can take as keyword arguments."""
    import inspect

    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {
        name: extras[name] for name in needs if name in extras and (takes_any or name in parameters)
    }


def is_contract(cls: type) -> bool:
    """Whether this is one of the base classes, whose members are only defaults."""
    return cls in (object, Named, Plugin) or (Plugin in cls.__bases__)


_STANDS_FOR = {
    "scores": ("levels", "predict"),
    "levels": ("predict",),
    "label_levels": ("scores", "levels", "predict"),
    "levels_at_places": ("scores", "levels", "predict"),
    "sets_at_lambdas": ("scores", "levels", "predict"),
    "elementwise": ("scores", "levels", "predict"),
    "compares_outputs": ("scores", "levels", "predict"),
    "ignores_scale": ("scores", "levels", "predict"),
    "rate_on": ("__call__", "applies", "direction", "upper"),
    "rate_implies_applies": ("applies",),
    "takes_every_example": ("__call__", "applies", "selected", "steps", "weights"),
    "is_miss_rate": ("__call__", "applies", "direction", "upper"),
    "promise": ("__call__", "applies", "selected"),
    "tail": ("__call__", "applies"),
    "weights": ("__call__",),
    "steps": ("__call__",),
    "false_elements": ("__call__", "selected"),
    "zero_when_empty": ("__call__", "selected"),
    "error_rate_on": ("__call__", "selected"),
    "on_task": ("__call__",),
    "scores_of_lists": ("scores", "levels", "predict"),
    "answers_once": ("scores", "levels", "predict"),
}
"""For each shortcut, and for a promise in words, the members that it claims to describe."""

_CLASSES_REMEMBERED = 1024
"""More than any program has plugins. The limit lets go of classes that a loop makes and drops."""


@functools.lru_cache(maxsize=_CLASSES_REMEMBERED)
def generations_up(cls: type, member: str) -> float:
    """How many classes up a member is defined; infinite where only the contract defines it."""
    for generation, ancestor in enumerate(cls.__mro__):
        if member in vars(ancestor):
            return math.inf if is_contract(ancestor) else generation
    return math.inf


@functools.lru_cache(maxsize=_CLASSES_REMEMBERED)
def _class_offers(cls: type, member: str) -> bool:
    if member == "levels" and _class_offers(cls, "scores"):
        return True
    generation = generations_up(cls, member)
    if generation == math.inf:
        return False
    return all(generation <= generations_up(cls, other) for other in _STANDS_FOR.get(member, ()))


def offers(plugin: Plugin, member: str) -> bool:
    """Whether the plugin defines this optional member, and the member can still be trusted.

    A subclass that redefines `__call__` or `predict` inherits shortcuts that describe its parent.
    They would certify the wrong loss or sets, so they do not count.
    """
    cls: type = type(plugin)
    return _class_offers(cls, member)


def declares(plugin: Plugin, attribute: str) -> bool:
    """Whether the plugin sets this attribute to true, and that can still be trusted."""
    return offers(plugin, attribute) and bool(getattr(plugin, attribute))
