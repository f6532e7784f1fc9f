"""The one list of laws, in the order in which they are checked."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from riskbound.contracts import Loss, Plugin, declares, is_elementwise, is_monotone, offers
from riskbound.engine.plan import Shortcut
from riskbound.plugins import as_task, registry
from riskbound.plugins.record import record_of
from riskbound.tasks.lists import Lists
from riskbound.testing import family_laws, loss_laws, shared_laws, trials
from riskbound.testing.subjects import is_function


class Law(NamedTuple):
    """Something that must hold for a plugin. Its tests raise where it does not."""

    name: str
    """What a report calls it."""
    kinds: tuple[str, ...]
    """The kinds of plugin that it is about: "loss", "family" or both."""
    statement: str
    """What must hold, in a few words."""
    on_data: Callable[[Any], None] | None
    """The test of a plugin on one batch, if there is one. It is given a `Trial`."""
    concerns: Callable[[Any, str], bool] = lambda plugin, task: True
    """Whether it says anything about this plugin on this task."""
    on_plugin: Callable[[Any], object] | None = None
    """The test that needs no data, if there is one. It is given the plugin."""


def _is_scanned(loss: Loss, shortcut: str) -> bool:
    return offers(loss, shortcut) and is_monotone(loss) and loss.upper != math.inf


def _is_swept(loss: Loss, task: str) -> bool:
    return declares(loss, "zero_when_empty") and task not in loss.error_rate_on


def _is_saved_by_parameters(plugin: Plugin, task: str) -> bool:
    """Functions and registered objects are not made again when a certificate is loaded.

    Nor is the tail of a loss that is not installed.
    """
    tail = plugin.tail if isinstance(plugin, Loss) else None
    if tail is not None and record_of(tail.loss).distribution is None:
        return False
    entries = registry().entries.get((plugin.kind, plugin.name), [])
    return not is_function(plugin) and all(entry.plugin is not plugin for entry in entries)


_LOSS, _FAMILY, _BOTH = ("loss",), ("family",), ("loss", "family")

RUNS = Law("runs", _BOTH, "no call ends in an error", shared_laws.runs)
"""Where this law is broken, the later ones cannot be told."""

FIT = Law("fit", _FAMILY, "fit returns a new family, and the same one each time", None)
"""It concerns a family that is not fitted. The later laws are checked on the result."""

LAWS = (
    Law(
        "declarations", _BOTH, "its attributes are valid", None, on_plugin=shared_laws.declarations
    ),
    FIT,
    RUNS,
    Law("inputs-unchanged", _BOTH, "calls leave their inputs alone", shared_laws.inputs_unchanged),
    Law("repeatable", _BOTH, "the same call gives the same result", shared_laws.repeatable),
    Law("range", _LOSS, "each example has one loss, from lower to upper", loss_laws.in_range),
    Law(
        "monotone",
        _LOSS,
        "the loss moves only in its declared direction",
        loss_laws.monotone,
        lambda loss, task: is_monotone(loss),
    ),
    Law("nested", _FAMILY, "sets only grow with λ", family_laws.nested),
    Law("batch", _LOSS, "a loss does not depend on its batch", loss_laws.independent_of_batch),
    Law("batch", _FAMILY, "a set does not depend on its batch", family_laws.independent_of_batch),
    Law(
        "scores",
        _FAMILY,
        "scores agrees with predict",
        family_laws.scores_agree,
        lambda family, task: offers(family, "scores"),
    ),
    Law(
        "scores-of-lists",
        _FAMILY,
        "scores_of_lists agrees with scores",
        family_laws.scores_of_lists_agree,
        lambda family, task: offers(family, "scores_of_lists") and task == Lists.name,
    ),
    Law(
        "levels",
        _FAMILY,
        "levels agrees with predict",
        family_laws.levels_agree,
        lambda family, task: offers(family, "levels"),
    ),
    Law(
        "label-levels",
        _FAMILY,
        "label_levels agrees with predict",
        family_laws.label_levels_agree,
        lambda family, task: trials.uses_label_levels(family, as_task(task)),
    ),
    Law(
        "levels-at-places",
        _FAMILY,
        "levels_at_places agrees with predict",
        family_laws.levels_at_places_agree,
        lambda family, task: offers(family, "levels_at_places") and as_task(task).makes_masks,
    ),
    Law(
        "sets-at-lambdas",
        _FAMILY,
        "sets_at_lambdas agrees with levels",
        family_laws.sets_at_lambdas_agree,
        lambda family, task: offers(family, "sets_at_lambdas") and offers(family, "levels"),
    ),
    Law(
        "elementwise",
        _FAMILY,
        "an element's level does not depend on the others",
        family_laws.elementwise,
        lambda family, task: (
            is_elementwise(family) and offers(family, "levels") and not as_task(task).has_columns
        ),
    ),
    Law(
        "rate-on",
        _LOSS,
        "on the tasks in rate_on, __call__ is that rate",
        partial(loss_laws.scan_agrees, Shortcut.RATE),
        lambda loss, task: _is_scanned(loss, "rate_on") and task in loss.rate_on,
    ),
    Law(
        "weights",
        _LOSS,
        "weights agrees with __call__",
        partial(loss_laws.scan_agrees, Shortcut.WEIGHTS),
        lambda loss, task: _is_scanned(loss, "weights") and as_task(task).sets_hold_labels,
    ),
    Law(
        "steps",
        _LOSS,
        "steps agrees with __call__",
        partial(loss_laws.scan_agrees, Shortcut.STEPS),
        lambda loss, task: _is_scanned(loss, "steps") and trials.uses_steps(loss, as_task(task)),
    ),
    Law(
        "per-class",
        _LOSS,
        "only whether the true class is in the set matters",
        loss_laws.per_class,
        lambda loss, task: (
            loss.per_class and as_task(task).splits_by_class and as_task(task).sets_are_classes
        ),
    ),
    Law(
        "reaches-zero",
        _LOSS,
        "the loss is 0 at the safe end",
        loss_laws.reaches_zero,
        lambda loss, task: loss.reaches_zero,
    ),
    Law(
        "zero-when-empty",
        _LOSS,
        "the loss of an empty set is 0",
        loss_laws.zero_when_empty,
        _is_swept,
    ),
    Law(
        "false-elements",
        _LOSS,
        "false_elements agrees with __call__",
        loss_laws.false_elements_agree,
        lambda loss, task: _is_swept(loss, task) and offers(loss, "false_elements"),
    ),
    Law(
        "error-rate-on",
        _LOSS,
        "on the tasks in error_rate_on, it is 0 or 1, and selects the sets that are not empty",
        loss_laws.error_rate,
        lambda loss, task: offers(loss, "error_rate_on") and task in loss.error_rate_on,
    ),
    Law(
        "answers-once",
        _FAMILY,
        "no set has more than one element",
        family_laws.answers_once,
        lambda family, task: declares(family, "answers_once"),
    ),
    Law(
        "round-trip",
        _BOTH,
        "its parameters survive save and load",
        shared_laws.round_trip,
        _is_saved_by_parameters,
        shared_laws.reloaded,
    ),
)
