"""Choosing the route to λ̂. It depends on what the plugins offer, never on their names."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from riskbound.contracts import Family, Loss, Task, is_monotone, offers


class Shortcut(StrEnum):
    """The member of a loss from which the scan gets its steps."""

    RATE = "rate_on"
    RATE_WHERE_IT_APPLIES = "rate_on with applies"
    WEIGHTS = "weights"
    STEPS = "steps"


class Route(NamedTuple):
    """How to make one profile."""

    family: Family
    losses: Sequence[Loss]
    """One loss; or, for Learn-then-Test, all of them, so that each set is made only once."""
    shortcut: Shortcut | None
    """None if the plugins must be called at each λ."""


class Plan(NamedTuple):
    """The routes, whose losses taken in turn are the problem's."""

    routes: Sequence[Route]
    is_learn_then_test: bool

    @property
    def has_steps(self) -> bool:
        """Whether every loss can be kept as steps, and so at all λ at once."""
        return all(route.shortcut is not None for route in self.routes)

    @property
    def counts_items(self) -> bool:
        """Whether a list's loss can be put together from parts of the list, as a rate can."""
        family = self.routes[0].family
        are_rates = all(route.shortcut == Shortcut.RATE for route in self.routes)
        return are_rates and offers(family, "elementwise") and family.elementwise


def share_a_direction(losses: Sequence[Loss]) -> bool:
    """Whether all the losses are monotone, and the same way, so that λ has one safe end."""
    return is_monotone(losses[0]) and len({loss.direction for loss in losses}) == 1


def plan(losses: Sequence[Loss], family: Family, task: Task) -> Plan:
    """The quickest way to λ̂ that these plugins allow on this task."""
    if not share_a_direction(losses):
        return Plan([Route(family, losses, None)], is_learn_then_test=True)
    routes = [Route(family, [loss], _best_shortcut(loss, family, task)) for loss in losses]
    return Plan(routes, is_learn_then_test=False)


def _best_shortcut(loss: Loss, family: Family, task: Task) -> Shortcut | None:
    if loss.upper == math.inf:
        return None  # The scan adds in fixed point, which needs a range.
    has_levels = offers(family, "levels")
    has_label_levels = offers(family, "label_levels") or (has_levels and task.can_pick_label_levels)
    is_rate = task.name in loss.rate_on
    # Only a mask has a label for each false element, which a rising rate counts.
    has_labels_to_count = loss.direction != "rises" or task.labels_are_elements
    if has_label_levels and is_rate and has_labels_to_count and offers(loss, Shortcut.RATE):
        is_implied = offers(loss, "rate_implies_applies") and loss.rate_implies_applies
        has_own_rule = offers(loss, "applies") and not is_implied
        return Shortcut.RATE_WHERE_IT_APPLIES if has_own_rule else Shortcut.RATE
    if has_label_levels and offers(loss, Shortcut.WEIGHTS):
        return Shortcut.WEIGHTS
    # A loss that is a rate on some tasks has written its steps for the others.
    if has_levels and offers(loss, Shortcut.STEPS) and not is_rate:
        return Shortcut.STEPS
    return None
