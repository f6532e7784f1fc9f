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
    positions = np.arange(batch.outputs.size, dtype=np.float64).reshape(batch.outputs.shape)
    if batch.offsets is None:
        positions = batch.schema.restore(positions, batch.given_outputs.shape)
    numbered = replace(batch, given_outputs=positions)

    (route,) = plan([loss], Threshold(), task).routes
    has_steps = loss.direction == "falls" and route.shortcut is not None
    if has_steps and route.shortcut != Shortcut.STEPS:
        return _steps(route, numbered)
    if task.name not in Fnr().tasks:
        raise InputError(f"{loss} has no cost for missing each element, so no fit can go by it")
    of_miss_rate = _steps(Route(Threshold(), [Fnr()], Shortcut.RATE), numbered)
    if has_steps:
        # Staircases are sums of costs only if every true element has a step.
        own = _steps(route, numbered)
        if np.array_equal(np.sort(own[0]), of_miss_rate[0]):
            return own
    return of_miss_rate


def _steps(route: Route, numbered: Batch) -> tuple[Indices, Floats]:
    block = placed_steps(route, numbered)[0].with_sizes()
    assert block.sizes is not None
    is_element = np.isfinite(block.values)
    return np.abs(block.values[is_element]).astype(np.int64), block.sizes.values[is_element]
