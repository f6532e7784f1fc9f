"""From what a user asks to check to instances, and the tasks and shapes that they take."""

import math
import warnings
from contextlib import suppress
from enum import IntEnum
from itertools import islice
from typing import Any

import numpy as np

from riskbound.contracts import ANY_TASK, FunctionLoss, Loss, Plugin, Task
from riskbound.errors import InputError, PluginError
from riskbound.plugins import as_task, registry, tasks_named
from riskbound.tasks.classes import Multiclass
from riskbound.tasks.intervals import Regression
from riskbound.tasks.masks import Multilabel, Segmentation
from riskbound.testing.trials import Trial

_MOST_CLASSES = 1 << 15
"""A class count that passes `check` is looked for up to here, which is past ImageNet-21k's."""

_LIKELY_TASKS = tuple(task.name for task in (Multilabel, Segmentation, Regression, Multiclass))
"""Code for an earlier task may run by accident on a later one's data, but seldom the reverse."""

# The harmless batch has axes of different lengths, so that none broadcasts to another by accident.
_EXAMPLES = 7
_HEIGHT = 6
_BREADTH = 9


class _Response(IntEnum):
    """How a plugin does on a harmless batch."""

    FAILS = 0
    IS_CONSTANT = 1
    MOVES_WITH_LAM = 2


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


def tasks_of(plugin: Plugin, task: str | None) -> list[Task]:
    """The tasks to check it on. A function that names none gets the first that it responds to."""
    declared = tasks_named(plugin.tasks)
    if task is not None:
        if task not in declared:
            raise InputError(f"{plugin} is for {', '.join(plugin.tasks)}, not for {task!r}")
        return [as_task(task)]
    if not (is_function(plugin) and ANY_TASK in plugin.tasks):
        return list(map(as_task, declared))

    def best_response(task: Task) -> _Response:
        return max(_response(plugin, task, width) for width in task.test_widths)

    return [max(map(as_task, dict.fromkeys([*_LIKELY_TASKS, *declared])), key=best_response)]


def widths_of(plugin: Plugin, task: Task) -> tuple[int | None, ...]:
    """The lengths of the last axis that the plugin takes."""
    usual = task.test_widths
    allowed = tuple(width for width in usual if _passes_check(plugin, task, width))
    if not allowed and usual != (None,):
        others = (n for n in range(2, _MOST_CLASSES) if _passes_check(plugin, task, n))
        allowed = tuple(islice(others, 1))
    # Few plugins define `check`. If a plugin fails on every width, the laws will show how.
    working = tuple(width for width in allowed if _response(plugin, task, width) != _Response.FAILS)
    return working or allowed or usual


def _passes_check(plugin: Plugin, task: Task, width: int | None) -> bool:
    outputs_shape, _ = task.example_shapes(width, 3, 3)
    with suppress(Exception):
        plugin.check(np.broadcast_to(1 / (width or 2), (1, *outputs_shape)))
        return True
    return False


def _response(plugin: Plugin, task: Task, width: int | None) -> _Response:
    shapes = task.example_shapes(width, _HEIGHT, _BREADTH)
    outputs_shape, labels_shape = ((_EXAMPLES, *shape) for shape in shapes)
    outputs = np.linspace(0.1, 0.9, math.prod(outputs_shape)).reshape(outputs_shape)
    if task.sums_to_one or task.sets_are_classes:
        outputs /= outputs.sum(axis=-1, keepdims=True)
    labels = np.resize(task.test_labels(width, [0.5, 1.5])[:2], labels_shape)
    trial: Trial[Any] = Trial(plugin, task, outputs, labels)

    def result(lam: float) -> Any:
        return trial.losses(trial.sets(lam)) if isinstance(plugin, Loss) else trial.sets(lam)

    with suppress(Exception), np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        with_small_sets = result(0.0 if task.makes_intervals else -0.2)
        is_constant = np.array_equal(with_small_sets, result(2.0), equal_nan=True)
        return _Response.IS_CONSTANT if is_constant else _Response.MOVES_WITH_LAM
    return _Response.FAILS
