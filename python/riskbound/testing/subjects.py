"""From what a user asks to check to instances, and the tasks that they take."""

from typing import Any

from riskbound.contracts import ANY_TASK, FunctionLoss, Loss, Plugin, Task
from riskbound.errors import InputError, PluginError
from riskbound.plugins import as_task, registry, tasks_named
from riskbound.tasks.classes import Multiclass
from riskbound.tasks.intervals import Regression
from riskbound.tasks.masks import Multilabel, Segmentation
from riskbound.testing.forms import response, usual_forms

_LIKELY_TASKS = tuple(task.name for task in (Multilabel, Segmentation, Regression, Multiclass))
"""Code for an earlier task may run by accident on a later one's data, but seldom the reverse."""


def find(name: str) -> list[Any]:
    """The registered loss or family of this name; both, if there are both."""
    known = registry()
    kinds = [kind for kind in ("loss", "family") if (kind, name) in known.entries]
    if kinds:
        return [known.find(kind, name).plugin for kind in kinds]
    from difflib import get_close_matches

    # The registry words the error, for the kind that has the nearest name.
    kind_of = {other: kind for kind, other in known.entries if kind != Task.kind}
    (nearest,) = get_close_matches(name.lower(), kind_of, n=1, cutoff=0)
    return [known.find(kind_of[nearest], name).plugin]


def instances_of(given: Any, base: type[Plugin] = Plugin) -> list[Plugin]:
    """What to check for a name, a class, an instance or a function."""
    if isinstance(given, str):
        found = find(given) if base is Plugin else [registry().find(base.kind, given).plugin]
        return [instance for plugin in found for instance in instances_of(plugin)]
    if callable(given) and not isinstance(given, type | Plugin):
        given = Loss.from_function(given)
    if isinstance(given, base):
        return [given]
    if not (isinstance(given, type) and issubclass(given, base)):
        expected = "rb.Loss or rb.Family" if base is Plugin else f"rb.{base.__name__}"
        raise TypeError(f"expected a name, or a subclass or instance of {expected}, got {given!r}")
    fix = "Give it parameters, or define a classmethod instances() that returns some to check"
    try:
        instances = list(given.instances())
    except TypeError as error:
        raise PluginError(f"cannot make the {given.kind} {given.name!r}: {error}. {fix}") from None
    if not instances:
        raise PluginError(f"the {given.kind} {given.name!r} has no instances. {fix}")
    return instances


def is_function(plugin: Plugin) -> bool:
    return isinstance(plugin, FunctionLoss)


def candidate_tasks(plugin: Plugin, task: str | None) -> list[Task]:
    """All the plugin's tasks, or the one that was asked for."""
    declared = tasks_named(plugin.tasks)
    if task is not None and task not in declared:
        raise InputError(f"{plugin} is for {', '.join(plugin.tasks)}, not for {task!r}")
    return list(map(as_task, declared if task is None else [task]))


def tasks_of(plugin: Plugin, task: str | None) -> list[Task]:
    """The tasks to draw data of. A function that names none gets the first that it responds to."""
    candidates = candidate_tasks(plugin, task)
    if task is not None or not (is_function(plugin) and ANY_TASK in plugin.tasks):
        return candidates

    def best_response(task: Task) -> tuple[bool, bool]:
        responses = [response(plugin, task, form) for form in usual_forms(task)]
        return max((each.error is None, each.moves_with_lam) for each in responses)

    return [max([*map(as_task, _LIKELY_TASKS), *candidates], key=best_response)]
