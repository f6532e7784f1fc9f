"""Making a certificate of the results."""

import dataclasses
import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from riskbound.certificate import Certificate
from riskbound.certificate.contents import Contents, Result
from riskbound.certificate.survey import surveyed
from riskbound.contracts import Loss, Schema, offers
from riskbound.data.groups import Grouping, certificate_order
from riskbound.data.sample import Sample
from riskbound.data.weights import Weighting
from riskbound.engine.plan import share_a_direction
from riskbound.engine.problem import Problem
from riskbound.plugins.snapshot import Snapshot


class Calibrated(NamedTuple):
    """What a certificate says of the data that it was calibrated on."""

    schema: Schema
    examples: int
    grouping: Grouping | None = None
    unit_rows: int | None = None
    """If the examples are units, the rows that they were given as."""


class Outputs(NamedTuple):
    """What is known of the outputs themselves."""

    sample: Sample
    dtype: np.dtype[Any]
    sets: int
    """The sets that they make, over which the mean size is taken."""


def certify(
    problem: Problem, data: Calibrated, results: Sequence[Result], outputs: Outputs | None
) -> Certificate:
    """The certificate, with the plugins as they are at this moment. The results are `solve`'s."""
    losses, grouping, grid = problem.losses, data.grouping, problem.grid
    order = [0] if grouping is None else certificate_order(grouping)
    limits = tuple(target.max_risk for target in problem.targets)
    contents = Contents(
        family=Snapshot.of(problem.family, data.schema, (result.lam for result in results)),
        losses=tuple(Snapshot.of(loss, data.schema) for loss in losses),
        schema=data.schema,
        risks=tuple(loss.risk(data.schema.task.name) for loss in losses),
        max_risks=limits,
        delta=problem.targets[0].delta,
        bound=problem.targets[0].bound,
        method=problem.method,
        seed=problem.seed,
        examples=data.examples,
        grouping=None if grouping is None else grouping.kind,
        results=tuple(results[code] for code in order),
        direction=(losses[0].direction if share_a_direction(losses) else None) or "neither",
        promises=tuple(
            _promise(*pair, data, problem.weighting) for pair in zip(losses, limits, strict=True)
        ),
        rows=data.unit_rows,
        weighting=problem.weighting,
        lowers=tuple(target.range.lower for target in problem.targets),
        grid_ends=None if grid is None or len(grid) < 2 else (float(grid.min()), float(grid.max())),
    )
    if outputs is None:
        return Certificate(contents)
    sample = outputs.sample
    if grouping is not None and grouping.kind == "group":
        sample = sample.recoded(np.argsort(order))
    return Certificate(surveyed(contents, problem.family, sample, outputs.dtype, outputs.sets))


def _promise(
    loss: Loss, max_risk: float, data: Calibrated, weighting: Weighting | None
) -> str | None:
    """The limit in the loss's own words, if it has any, and the loss's parameters."""
    promise = loss.promise(max_risk, data.schema.task) if offers(loss, "promise") else None
    if promise is not None and weighting is not None:
        weight = f"its true {data.schema.task.elements}" if weighting.is_pooled else "its weight"
        noun = data.schema.task.example_noun if data.unit_rows is None else "unit"
        promise += f", where each {noun} counts by {weight}, up to {weighting.max_weight:g}"
    elif promise is not None and data.unit_rows is not None and not data.schema.is_ragged:
        promise += ", where each unit counts once, however many rows it has"
    parameters = "" if promise and offers(loss, "tail") else _parameters(loss)
    if parameters:
        return f"{promise or f'the mean loss is at most {max_risk:g}'} ({parameters})"
    return promise


def _parameters(loss: Any) -> str:
    names = (
        [field.name for field in dataclasses.fields(loss)] if dataclasses.is_dataclass(loss) else []
    )
    values = {name: getattr(loss, name, None) for name in names}
    shown = [f"{name}={reprlib.repr(value)}" for name, value in values.items() if _is_plain(value)]
    return ", ".join(shown)


def _is_plain(value: Any) -> bool:
    """Whether it prints on one line, and alike in every process."""
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value[: reprlib.aRepr.maxtuple]))
    return isinstance(value, str | int | float | np.number)
