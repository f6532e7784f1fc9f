"""From what a user passes to a checked loss, family or task, and whether they fit each other."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any, TypeAlias, TypeVar

import numpy as np

from riskbound.contracts import ANY_TASK, Family, Loss, Named, Plugin, Task, is_monotone, offers
from riskbound.errors import InputError, PluginError
from riskbound.plugins.registry import registry
from riskbound.support.arrays import Array

N = TypeVar("N", bound=Named)
LossLike: TypeAlias = str | Loss | type[Loss] | Callable[[Array, Array], Array]
FamilyLike: TypeAlias = str | Family | type[Family]


def make(plugin: type[N] | N, arguments: Mapping[str, Any] | None = None) -> N:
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
        except TypeError as mismatch:
            # This is the same complaint, without the mention of Python's `__init__`.
            why = str(mismatch)
        names = ", ".join(f"{name}=..." for name in signature.parameters)
        raise PluginError(
            f"the {plugin.kind} {plugin.name!r} is made as {plugin.__name__}({names}): {why}"
        ) from None


def _resolve(given: Any, base: type[N]) -> N:
    if isinstance(given, str):
        given = registry().find(base.kind, given).plugin
    if isinstance(given, type) and issubclass(given, base):
        given = make(given)
    if not isinstance(given, base):
        raise TypeError(f"{base.kind} must be a name or an rb.{base.__name__}, got {given!r}")
    return given


def as_loss(loss: LossLike) -> Loss:
    """The loss of this name, class or function, or the object itself."""
    if callable(loss) and not isinstance(loss, type | Named):
        loss = Loss.from_function(loss)
    resolved = _resolve(loss, Loss)
    check_declarations(resolved)
    return resolved


def as_losses(loss: LossLike | Sequence[LossLike]) -> tuple[Loss, ...]:
    """One loss, or one for each of several risks."""
    if isinstance(loss, str) or not isinstance(loss, Sequence):
        return (as_loss(loss),)
    if not loss:
        raise InputError("loss is an empty list; name at least one")
    return tuple(map(as_loss, loss))


def as_family(family: FamilyLike) -> Family:
    """The family of this name or class, or the object itself."""
    resolved = _resolve(family, Family)
    check_declarations(resolved)
    return resolved


def as_task(name: str) -> Task:
    """The registered task of this name."""
    return _resolve(name, Task)


def check_declarations(plugin: Plugin) -> None:
    """Refuse a plugin whose attributes make no sense."""
    known, declared = registry().task_names, plugin.tasks
    if not declared or not set(declared) <= {*known, ANY_TASK}:
        raise PluginError(
            f"{plugin} must set `task` to one or more of {', '.join(known)}; got {plugin.task!r}"
        )
    needs = plugin.needs
    if isinstance(needs, str) or not all(isinstance(n, str) and n.isidentifier() for n in needs):
        raise PluginError(f"`needs` of {plugin} must be a tuple of arguments' names, got {needs!r}")
    if not isinstance(plugin, Loss):
        return
    if plugin.direction not in ("falls", "rises", "neither", None):
        raise PluginError(
            f"the direction of {plugin} must be 'falls', 'rises' or 'neither', "
            f"got {plugin.direction!r}"
        )
    lower, upper = plugin.lower, plugin.upper
    if not (isinstance(lower, int | float | np.number) and np.isfinite(lower)):
        raise PluginError(f"`lower` of {plugin} must be a finite number, got {lower!r}")
    if not (isinstance(upper, int | float | np.number) and upper > lower):
        what = f"a number above {lower:g}" if lower else "a positive number"
        raise PluginError(f"`upper` of {plugin} must be {what}, got {upper!r}")
    if is_monotone(plugin) and offers(plugin, "selected"):
        raise PluginError(
            f"{plugin} defines selected(), and a risk conditional on selection is not monotone; "
            "set direction = 'neither'"
        )


def tasks_named(declared: str | Sequence[str]) -> list[str]:
    """The registered tasks that a plugin's `task` stands for, in the order of preference."""
    names = (declared,) if isinstance(declared, str) else declared
    known = registry().task_names
    return list(known) if ANY_TASK in names else [name for name in known if name in names]


def tasks_of_family(family: Family) -> list[str]:
    """Those that it declares, and those whose outputs are the same as in one of them."""
    declared, known = set(tasks_named(family.tasks)), registry()
    same_outputs_as = known.same_outputs_as
    return [name for name in known.task_names if {name, same_outputs_as[name]} & declared]


def shared_tasks(losses: Sequence[Loss], family: Family) -> list[Task]:
    """The tasks that the family and all the losses take, in the order of preference."""
    shared = tasks_of_family(family)
    for loss in losses:
        its_tasks = tasks_named(loss.tasks)
        shared = [name for name in shared if name in its_tasks]
        if not shared:
            _check_losses_go_together(losses)
            others = " with the other losses" if len(losses) > 1 else ""
            families = _names_taking(Family.kind, _with_same_outputs(its_tasks))
            raise InputError(
                f"{loss} (for {', '.join(loss.tasks)}) does not fit {family} "
                f"(for {', '.join(family.tasks)}){others}. "
                f"Families for this loss: {families}. "
                f"Losses for this family: {_names_taking(Loss.kind, tasks_of_family(family))}"
            )
    return list(map(as_task, shared))


def _check_losses_go_together(losses: Sequence[Loss]) -> None:
    """Refuse two losses that have no task in common, which no other family would mend."""
    for first, second in combinations(losses, 2):
        tasks, others = tasks_named(first.tasks), tasks_named(second.tasks)
        if set(tasks).isdisjoint(others):
            raise InputError(
                f"{first} and {second} take different labels, so they cannot be calibrated "
                f"together: the first takes {as_task(tasks[0]).form}, and the second "
                f"{as_task(others[0]).form}. Calibrate each by itself, with half of delta if both "
                "guarantees must hold at once"
            )


def _with_same_outputs(tasks: Sequence[str]) -> list[str]:
    """These tasks, and those whose families they can use."""
    return [*tasks, *filter(None, map(registry().same_outputs_as.get, tasks))]


def _names_taking(kind: str, tasks: Sequence[str]) -> str:
    """The registered losses or families that take one of these tasks."""

    def takes_one(name: str) -> bool:
        declared = registry().entries[kind, name][0].plugin.task
        return declared != ANY_TASK and not set(tasks).isdisjoint(tasks_named(declared))

    return ", ".join(filter(takes_one, registry().names(kind))) or "none"
