"""From what a user passes to a checked loss or family, and whether the two fit."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from riskbound.arrays import Array
from riskbound.contracts import Family, Loss, Plugin, check_declarations
from riskbound.errors import InputError, PluginError
from riskbound.plugins.registry import registry

P = TypeVar("P", bound=Plugin)
LossLike: TypeAlias = str | Loss | type[Loss] | Callable[[Array, Array], Array]
FamilyLike: TypeAlias = str | Family | type[Family]


def make(plugin: type[P] | P, arguments: Mapping[str, Any] | None = None) -> P:
    """An instance of a registered class, or the registered instance itself."""
    if not isinstance(plugin, type):
        if arguments:
            raise PluginError(f"{plugin} is registered as an object, and takes no parameters")
        return plugin
    try:
        return plugin(**(arguments or {}))
    except TypeError as error:
        import inspect

        signature, why = inspect.signature(plugin), str(error)
        try:
            signature.bind(**(arguments or {}))
        except TypeError as mismatch:  # The same complaint, without Python's `__init__`.
            why = str(mismatch)
        names = ", ".join(f"{name}=..." for name in signature.parameters)
        raise PluginError(
            f"the {plugin.kind} {plugin.name!r} is made as {plugin.__name__}({names}): {why}"
        ) from None


def _resolve(given: Any, base: type[P]) -> P:
    if isinstance(given, str):
        given = registry().find(base.kind, given).plugin
    if isinstance(given, type) and issubclass(given, base):
        given = make(given)
    if not isinstance(given, base):
        raise TypeError(f"{base.kind} must be a name or an rb.{base.__name__}, got {given!r}")
    check_declarations(given)
    return given


def as_loss(loss: LossLike) -> Loss:
    """The loss of this name, class or function, or the object itself."""
    if callable(loss) and not isinstance(loss, type | Plugin):
        loss = Loss.from_function(loss)
    return _resolve(loss, Loss)


def as_family(family: FamilyLike) -> Family:
    """The family of this name or class, or the object itself."""
    return _resolve(family, Family)


def shared_tasks(losses: Sequence[Loss], family: Family) -> tuple[str, ...]:
    """The tasks that the family and all the losses take."""
    tasks = family.tasks
    for loss in losses:
        theirs = loss.tasks
        tasks = tuple(task for task in tasks if task in theirs)
        if not tasks:
            raise InputError(
                f"{loss} (for {', '.join(theirs)}) does not fit {family} "
                f"(for {', '.join(family.tasks)}){' with the other losses' * (len(losses) > 1)}. "
                f"Families for this loss: {_fitting('family', theirs)}. "
                f"Losses for this family: {_fitting('loss', family.tasks)}"
            )
    return tasks


def _fitting(kind: str, tasks: Sequence[str]) -> str:
    def fits(name: str) -> bool:
        task = registry().entries[kind, name][0].plugin.task
        return not set(tasks).isdisjoint([task] if isinstance(task, str) else task)

    return ", ".join(filter(fits, registry().names(kind))) or "none"
