"""From what a user asks to check to instances, and the tasks and shapes that they take."""

import math
import warnings
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from riskbound.contracts import CLASS_TASKS, MASK_TASKS, TASKS, Loss, Plugin
from riskbound.errors import InputError, PluginError
from riskbound.plugins import registry
from riskbound.testing.strategies import DISTRIBUTION_TASKS, INTERVAL_TASKS, default_widths, shapes
from riskbound.testing.trials import Trial

_MOST_CLASSES = 1 << 15
# Code for an earlier task may run by accident on a later one's data, but seldom the reverse.
_LIKELY_TASKS = ("multilabel", "segmentation", "regression", "multiclass", *TASKS)


def find(name: str) -> list[Any]:
    """The registered loss or family of this name; both, if there are both."""
    known = registry()
    kinds = [kind for kind in ("loss", "family") if (kind, name) in known.entries]
    if kinds:
        return [known.find(kind, name).plugin for kind in kinds]
    from difflib import get_close_matches

    # The registry words the error, for the kind that has the nearest name.
    kind_of = {other: kind for kind, other in known.entries}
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
    return isinstance(plugin, Loss) and type(plugin).__module__ == Loss.__module__


def tasks_of(plugin: Plugin, task: str | None) -> tuple[str, ...]:
    """The tasks to check it on. A function that names none gets the first that it responds to."""
    if task is not None:
        if task not in plugin.tasks:
            raise InputError(f"{plugin} is for {', '.join(plugin.tasks)}, not for {task!r}")
        return (task,)
    if is_function(plugin) and plugin.tasks == TASKS:
        responses = {
            task: max(_response(plugin, task, width) for width in default_widths(task))
            for task in _LIKELY_TASKS
        }
        return (max(responses, key=responses.__getitem__),)
    return tuple(task for task in plugin.tasks if task in TASKS)


def widths_of(plugin: Plugin, task: str) -> tuple[int | None, ...]:
    """The lengths of the last axis that the plugin takes."""
    usual = default_widths(task)
    allowed = tuple(width for width in usual if _passes_check(plugin, task, width))
    if not allowed and usual != (None,):
        others = (n for n in range(2, _MOST_CLASSES) if _passes_check(plugin, task, n))
        allowed = tuple(islice(others, 1))
    # Few plugins define `check`. If it fails on every width, the laws will show how.
    return tuple(width for width in allowed if _response(plugin, task, width)) or allowed or usual


def _passes_check(plugin: Plugin, task: str, width: int | None) -> bool:
    with suppress(Exception):
        plugin.check(np.broadcast_to(1 / (width or 2), (1, *shapes(task, width, 3, 3)[0])))
        return True
    return False


def _response(plugin: Plugin, task: str, width: int | None) -> int:
    """On a harmless batch: 0 if the plugin fails, 2 if its result moves with λ, and else 1."""
    # Seven examples, so that no two axes have one length and broadcast by accident.
    outputs_shape, labels_shape = ((7, *shape) for shape in shapes(task, width, 6, 9))
    outputs = np.linspace(0.1, 0.9, math.prod(outputs_shape)).reshape(outputs_shape)
    if task in DISTRIBUTION_TASKS or task == "multilabel":
        outputs /= outputs.sum(axis=-1, keepdims=True)
    odd = np.arange(math.prod(labels_shape)).reshape(labels_shape) % 2
    labels = odd == 1 if task in MASK_TASKS else odd if task in CLASS_TASKS else odd + 0.5
    trial: Trial[Any] = Trial(plugin, task, (outputs, labels))

    def result(lam: float) -> Any:
        return trial.losses(trial.sets(lam)) if isinstance(plugin, Loss) else trial.sets(lam)

    with suppress(Exception), np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        low, high = result(0.0 if task in INTERVAL_TASKS else -0.2), result(2.0)
        return 1 if np.array_equal(low, high, equal_nan=True) else 2
    return 0
