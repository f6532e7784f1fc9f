"""What it costs to miss each element, which is what a family that learns should estimate."""

from dataclasses import replace

import numpy as np

from riskbound.contracts import Loss
from riskbound.data.batch import Batch
from riskbound.engine.plan import Route, Shortcut, plan
from riskbound.engine.profiles.making_steps import placed_steps
from riskbound.errors import InputError
from riskbound.families import Threshold
from riskbound.losses import Fnr
from riskbound.support.arrays import Floats, Indices


def element_costs(loss: Loss, batch: Batch) -> tuple[Indices, Floats]:
    """The flat positions of the elements that cost something, and their costs.

    With each element's position as its score, the loss's steps are just these.
    """
    task = batch.schema.task
    positions = np.arange(batch.outputs.size, dtype=np.float64)
    (route,) = plan([loss], Threshold(), task).routes
    has_steps = loss.direction == "falls" and route.shortcut is not None
    if has_steps and route.shortcut != Shortcut.STEPS:
        return _steps(route, batch, positions)
    if task.name not in Fnr().tasks:
        raise InputError(f"{loss} has no cost for missing each element, so no fit can go by it")
    true, shares = _steps(Route(Threshold(), [Fnr()], Shortcut.RATE), batch, positions)
    if not has_steps:
        return true, shares
    # Where a staircase steps depends on the order of the scores, as when only the first hit counts.
    # So the true elements are numbered in that order, from 1, and the others get 0.
    rising = true[np.argsort(batch.outputs.take(true), kind="stable")]
    ranks = np.zeros(batch.outputs.size)
    ranks[rising] = np.arange(1, len(rising) + 1)
    stepping, costs = _steps(route, batch, ranks)
    return rising[stepping[stepping > 0] - 1], costs[stepping > 0]


def _steps(route: Route, batch: Batch, numbers: Floats) -> tuple[Indices, Floats]:
    """With these whole numbers as the scores, those at which the loss steps, and by how much."""
    numbers = numbers.reshape(batch.outputs.shape)
    if batch.offsets is None:
        numbers = batch.schema.restore(numbers, batch.given_outputs.shape)
    block = placed_steps(route, replace(batch, given_outputs=numbers))[0].with_sizes()
    assert block.sizes is not None
    is_element = np.isfinite(block.values)
    return np.abs(block.values[is_element]).astype(np.int64), block.sizes.values[is_element]
