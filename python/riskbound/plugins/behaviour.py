"""Noticing that a plugin no longer does what it did when it was certified.

No copy can hold a plugin's class, the globals that its code reads, or a GPU session. So its
response to made-up examples is recorded, and compared before it is used again. Comparing those
things themselves would also refuse a plugin that only counts its calls or fills a cache.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np

from riskbound.contracts import Family, Loss, Plugin, Schema, offers, with_needs
from riskbound.contracts.loss import FunctionLoss
from riskbound.plugins import probe as probes
from riskbound.plugins.definitions import is_built_in
from riskbound.plugins.lookup import as_task
from riskbound.plugins.probe import MOST_ELEMENTS, SPREADS, Probe, Spread
from riskbound.support.arrays import Array, Floats, Shape

SUMMARY_LENGTH = 8
"""Enough sums that changes do not cancel in all of them, and few enough to read in a file."""

MOST_LAMS = 3
"""Each λ costs a call of the family at every check, and groups can have thousands."""

_TOLERANCE = 1e-5
"""As a share of the response's size. It allows for how another machine rounds in float32."""

_EXAMPLES_FOR_LEVELS = 16
"""A change shows in nearly every level, so a few examples do, and keep the check cheap."""

_EXAMPLES_FOR_SETS = 64
"""A change shows in a set or a loss only where it moves an element across the boundary."""

_ENOUGH_ELEMENTS = 4096
"""Large examples reach this number sooner, and then fewer of them are made."""

_SIDE = 8
"""The length of each axis that the schema leaves open, such as an image's height."""

_WEIGHTS_REMEMBERED = 16
"""More than the plugins that a program has in use at one time."""


class Behaviour(TypedDict):
    """A probe and the plugin's response to it, as JSON values."""

    task: str
    shape: list[int]
    label_shape: list[int]
    spread: Spread
    lams: list[float]
    summary: list[float]


class _Response(NamedTuple):
    summary: Floats
    tolerance: float
    varies: bool

    def matches(self, summary: Sequence[float] | Floats) -> bool:
        return bool(np.abs(self.summary - summary).max() <= self.tolerance)


def runs_foreign_code(plugin: Plugin) -> bool:
    """Whether the plugin may depend on something besides its state, as built-in ones do not."""
    if isinstance(plugin, Loss) and plugin.tail is not None and runs_foreign_code(plugin.tail.loss):
        return True
    return not is_built_in(type(plugin)) or isinstance(plugin, FunctionLoss)


def observe(plugin: Plugin, schema: Schema, lams: Sequence[float]) -> Behaviour | None:
    """What the plugin does now. None if it refuses the examples, or answers them at random."""
    lams = _a_few_of(lams) if offers(plugin, "predict") else []
    best = None
    for spread in SPREADS:
        try:
            probe = _probe_for(plugin, schema, spread)
            if math.prod(probe.shape) > MOST_ELEMENTS:
                return None
            response, again = _respond(plugin, probe, lams), _respond(plugin, probe, lams)
        except Exception:  # A plugin may refuse made-up examples in any way.
            continue
        if not again.matches(response.summary):
            return None
        if best is None or response.varies:
            best = Behaviour(
                task=schema.task.name,
                shape=list(probe.shape),
                label_shape=list(probe.label_shape),
                spread=spread,
                lams=lams,
                summary=response.summary.tolist(),
            )
        # Sets that are all full or all empty would stay so through many a change.
        if response.varies:
            break
    return best


def change_in(plugin: Plugin, behaviour: Behaviour) -> str | None:
    """How the plugin departs from this behaviour, in words, or None if it does not."""
    shapes = tuple(behaviour["shape"]), tuple(behaviour["label_shape"])
    probe = Probe(as_task(behaviour["task"]), *shapes, behaviour["spread"])
    try:
        response = _respond(plugin, probe, behaviour["lams"])
    except Exception as error:  # A plugin may raise anything.
        return f"{plugin} fails on examples that it took at calibration ({error!r})"
    if response.matches(behaviour["summary"]):
        return None
    return (
        f"{plugin} gives other results than it did at calibration, as its code has changed, or "
        "something that it reads: a global, or data on a class"
    )


def _a_few_of(lams: Sequence[float]) -> list[float]:
    """A few of the finite λ, from the middles of equal parts of their list."""
    finite = sorted({float(lam) for lam in lams if math.isfinite(lam)}) or [0.0]
    parts = np.array_split(finite, min(len(finite), MOST_LAMS))
    return [float(part[len(part) // 2]) for part in parts]


def _probe_for(plugin: Plugin, schema: Schema, spread: Spread) -> Probe:
    shape, label_shape = schema.task.example_shapes(schema.width, _SIDE, _SIDE)
    # The task's images have two axes, but the data may be signals or volumes.
    missing_axes = schema.ndim - 1 - len(shape)

    def with_all_axes(image: Shape) -> Shape:
        return (_SIDE,) * missing_axes + image if missing_axes >= 0 else image[-missing_axes:]

    shape, label_shape = with_all_axes(shape), with_all_axes(label_shape)
    most = _EXAMPLES_FOR_LEVELS if offers(plugin, "levels") else _EXAMPLES_FOR_SETS
    count = max(2, min(most, _ENOUGH_ELEMENTS // math.prod(shape)))
    return Probe(schema.task, (count, *shape), (count, *label_shape), spread)


def _respond(plugin: Plugin, probe: Probe, lams: Sequence[float]) -> _Response:
    with np.errstate(all="ignore"):
        if isinstance(plugin, Loss):
            results = _results_of_loss(plugin, probe)
        else:
            assert isinstance(plugin, Family)
            results = _results_of_family(plugin, probe, lams)
    return _summarised(np.concatenate(results))


def _results_of_family(family: Family, probe: Probe, lams: Sequence[float]) -> list[Array]:
    outputs = probe.task.for_families(probes.outputs_of(probe))
    extras = probes.extras_of(probe, family.needs)
    results = [_flat(with_needs(family, "predict", extras)(outputs, lam)) for lam in lams]
    if offers(family, "levels"):
        results.append(_flat(with_needs(family, "levels", extras)(outputs)))
    return results


def _results_of_loss(loss: Loss, probe: Probe) -> list[Array]:
    labels, sets = probes.labels_and_sets_of(probe)
    extras = probes.extras_of(probe, loss.needs)
    is_counted = np.ones(len(labels), bool)
    applies = with_needs(loss, "applies", extras)(labels)
    if applies is not None:
        is_counted = np.array(applies, bool)
    # As in a calibration, the loss is not asked about examples that it does not apply to.
    labels, sets = labels[is_counted], sets[is_counted]
    extras = {name: column[is_counted] for name, column in extras.items()}
    results = [_flat(with_needs(loss, "__call__", extras)(labels, sets))]
    if applies is not None:
        results.append(_flat(is_counted))
    if offers(loss, "selected"):
        results.append(_flat(with_needs(loss, "selected", extras)(sets)))
    return results


def _flat(result: Any) -> Floats:
    """A copy, as the plugin may use the same buffer for its next result."""
    return np.array(result, np.float64).ravel()


def _summarised(values: Floats) -> _Response:
    """A few weighted sums. Unlike a hash, they can be compared with room for rounding."""
    varies = bool((values != values[0]).any())
    # Without this, one huge value would hide a change in all the others.
    values = np.arcsinh(values)
    is_finite = np.isfinite(values)
    if not is_finite.all():
        # Each kind gets a stand-in of its own, of about the size of the other values.
        size = float(np.abs(values[is_finite]).sum()) / len(values) or 1.0
        values = np.nan_to_num(values, nan=size, posinf=2 * size, neginf=-2 * size)
    # Rounding errors of either sign add up as the root of their squares does.
    tolerance = _TOLERANCE * math.sqrt(values @ values)
    return _Response(_weights(len(values)) @ values, tolerance, varies)


@functools.lru_cache(maxsize=_WEIGHTS_REMEMBERED)
def _weights(count: int) -> Floats:
    return 2 * probes.uniform((SUMMARY_LENGTH, count), probes.SUMMARY_SEED) - 1
