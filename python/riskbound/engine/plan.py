"""Choosing the route to λ̂. It depends on what the plugins offer, never on their names."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from riskbound.contracts import Family, Loss, Task, is_monotone, offers
from riskbound.data.weights import Weighting
from riskbound.scoring.averaging import Measure
from riskbound.scoring.sets import is_elementwise


class Shortcut(StrEnum):
    """The member of a loss from which the scan gets its steps."""

    RATE = "rate_on"
    RATE_AS_WEIGHTS = "rate_on, as weights"
    """For a rate with its own `applies` or range, which the core's counting knows nothing of."""
    WEIGHTS = "weights"
    STEPS = "steps"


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
        return are_rates and is_elementwise(family)


def share_a_direction(losses: Sequence[Loss]) -> bool:
    """Whether all the losses are monotone, and the same way, so that λ has one safe end."""
    return is_monotone(losses[0]) and len({loss.direction for loss in losses}) == 1


def plan(
    losses: Sequence[Loss], family: Family, task: Task, weighting: Weighting | None = None
) -> Plan:
    """The quickest way to λ̂ that these plugins allow on this task."""
    measures = list(map(Measure.of, losses))
    if not share_a_direction(losses):
        measured, levels = zip(*measures, strict=True)
        return Plan([Route(family, measured, None, levels, weighting)], is_learn_then_test=True)
    routes = [
        Route(family, [loss], _best_shortcut(loss, family, task), [level], weighting)
        for loss, level in measures
    ]
    return Plan(routes, is_learn_then_test=False)


def has_own_applies(loss: Loss) -> bool:
    """Whether a rate leaves out other examples than those with nothing for it to count."""
    is_implied = offers(loss, "rate_implies_applies") and loss.rate_implies_applies
    return offers(loss, "applies") and not is_implied


def _best_shortcut(loss: Loss, family: Family, task: Task) -> Shortcut | None:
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
