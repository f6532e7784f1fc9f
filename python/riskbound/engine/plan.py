"""Choosing the route to λ̂. It depends on what the plugins offer, never on their names."""

import math
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import NamedTuple

from riskbound.contracts import Family, Loss, Task, declares, is_elementwise, is_monotone, offers
from riskbound.data.weights import Weighting
from riskbound.scoring.averaging import Measure


class Method(StrEnum):
    """How λ̂ is chosen."""

    SEARCH = "exact search"
    """For monotone losses of one direction."""
    SWEEP = "sweep from the empty set"
    """For losses that are 0 there, and any that rise beside them."""
    LADDER = "ladder"
    """For one error rate among selected rows, and any monotone losses of one direction."""
    LEARN_THEN_TEST = "Learn-then-Test"
    """For any losses."""


class Shortcut(StrEnum):
    """The member of a loss that saves calling it at each λ."""

    RATE = "rate_on"
    RATE_AS_WEIGHTS = "rate_on, as weights"
    """For a rate with its own `applies` or range, which the core's counting knows nothing of."""
    WEIGHTS = "weights"
    STEPS = "steps"
    FALSE_ELEMENTS = "false_elements"
    ZERO_WHEN_EMPTY = "zero_when_empty"
    """The loss is called once for each element of a row."""
    ERROR_RATE = "error_rate_on"


PATH_SHORTCUTS = (Shortcut.FALSE_ELEMENTS, Shortcut.ZERO_WHEN_EMPTY)


class Route(NamedTuple):
    """How to make one profile."""

    family: Family
    losses: Sequence[Loss]
    """One loss; or, for Learn-then-Test, all of them, so that each set is made only once."""
    shortcut: Shortcut | None
    """None if the plugins must be called at each λ."""
    tail_levels: Sequence[float | None] = (None,)
    """For each loss, the level that it is held to, if the risk is the chance of exceeding one."""
    weighting: Weighting | None = None

    def takes_rows_as_they_are(self, *, has_units: bool) -> bool:
        """Whether each row's loss goes to the bound unchanged."""
        has_tail = any(level is not None for level in self.tail_levels)
        return not (has_units or has_tail or self.weighting)


class Plan(NamedTuple):
    """The routes, whose losses taken in turn are the problem's."""

    routes: Sequence[Route]
    method: Method

    @property
    def has_steps(self) -> bool:
        """Whether every loss is monotone and has steps, from which a curve can be drawn."""
        return self.method == Method.SEARCH and self.needs_no_grid

    @property
    def needs_no_grid(self) -> bool:
        """Whether every loss can be kept at all λ at once."""
        return all(route.shortcut is not None for route in self.routes)

    @property
    def counts_items(self) -> bool:
        """Whether a list's loss can be put together from parts of the list, as a rate can."""
        family = self.routes[0].family
        are_rates = all(route.shortcut == Shortcut.RATE for route in self.routes)
        return are_rates and is_elementwise(family)


def share_a_direction(losses: Sequence[Loss]) -> bool:
    """Whether all the losses are monotone, and the same way, so that λ has one safe end."""
    return is_monotone(losses[0]) and len({loss.direction for loss in losses}) == 1


def plan(
    losses: Sequence[Loss],
    family: Family,
    task: Task,
    weighting: Weighting | None = None,
    methods: Collection[Method] = tuple(Method),
) -> Plan:
    """The best way to λ̂ that these plugins allow on this task, by one of these `methods`."""
    measures = list(map(Measure.of, losses))
    routes = [
        Route(family, [measure.loss], _shortcut(measure, family, task), [measure.level], weighting)
        for measure in measures
    ]
    method = _best_method(routes)
    if method in methods and method != Method.LEARN_THEN_TEST:
        return Plan(routes, method)
    measured, levels = zip(*measures, strict=True)
    return Plan([Route(family, measured, None, levels, weighting)], Method.LEARN_THEN_TEST)


def _best_method(routes: Sequence[Route]) -> Method:
    directions = {route.losses[0].direction for route in routes if is_monotone(route.losses[0])}
    others = [route.shortcut for route in routes if not is_monotone(route.losses[0])]
    if len(directions) > 1:
        return Method.LEARN_THEN_TEST
    if not others:
        return Method.SEARCH
    if others == [Shortcut.ERROR_RATE]:
        return Method.LADDER
    if "falls" not in directions and all(shortcut in PATH_SHORTCUTS for shortcut in others):
        return Method.SWEEP
    return Method.LEARN_THEN_TEST


def _shortcut(measure: Measure, family: Family, task: Task) -> Shortcut | None:
    loss = measure.loss
    if is_monotone(loss):
        return _step_shortcut(loss, family, task)
    # These routes never call `predict`, so its sets must be those of the levels.
    if loss.upper == math.inf or not offers(family, "levels") or offers(family, "predict"):
        return None
    is_plain_share = (loss.lower, loss.upper) == (0, 1)
    if task.name in loss.error_rate_on:
        answers_once = max(task.axes) == 1 or declares(family, "answers_once")
        is_covered = answers_once and is_plain_share and measure.level is None
        return Shortcut.ERROR_RATE if is_covered and offers(loss, "error_rate_on") else None
    if not declares(loss, "zero_when_empty") or (measure.level or 0) < 0:
        return None
    if offers(loss, "false_elements") and is_plain_share:
        return Shortcut.FALSE_ELEMENTS
    # An image has too many elements to call the loss for each.
    return Shortcut.ZERO_WHEN_EMPTY if max(task.axes) <= 2 else None


def has_own_applies(loss: Loss) -> bool:
    """Whether a rate leaves out other examples than those with nothing for it to count."""
    return offers(loss, "applies") and not declares(loss, "rate_implies_applies")


def _step_shortcut(loss: Loss, family: Family, task: Task) -> Shortcut | None:
    if loss.upper == math.inf:
        return None  # The scan adds in fixed point, which needs a range.
    has_levels = offers(family, "levels")
    has_label_levels = offers(family, "label_levels") or (has_levels and task.can_pick_label_levels)
    is_rate = task.name in loss.rate_on
    # Only a mask has a label for each false element, which a rising rate counts.
    has_labels_to_count = loss.direction != "rises" or task.labels_are_elements
    if has_label_levels and is_rate and has_labels_to_count and offers(loss, Shortcut.RATE):
        is_plain = not has_own_applies(loss) and (loss.lower, loss.upper) == (0, 1)
        return Shortcut.RATE if is_plain else Shortcut.RATE_AS_WEIGHTS
    if has_label_levels and offers(loss, Shortcut.WEIGHTS):
        return Shortcut.WEIGHTS
    # A loss that is a rate on some tasks has written its steps for the others.
    if has_levels and offers(loss, Shortcut.STEPS) and not is_rate:
        return Shortcut.STEPS
    return None
