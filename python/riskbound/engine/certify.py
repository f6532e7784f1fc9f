"""Making a certificate of the results."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from riskbound.certificate import Certificate
from riskbound.certificate.contents import Contents, Result
from riskbound.certificate.promises import promise_of
from riskbound.certificate.survey import Outputs, surveyed
from riskbound.contracts import Schema, offers
from riskbound.data.groups import Grouping, certificate_order
from riskbound.engine.plan import Method
from riskbound.engine.problem import Problem
from riskbound.plugins.behaviour import runs_foreign_code
from riskbound.plugins.snapshot import Snapshot


class Calibrated(NamedTuple):
    """What a certificate says of the data that it was calibrated on."""

    schema: Schema
    examples: int
    grouping: Grouping | None = None
    unit_rows: int | None = None
    """If the examples are units, the rows that they were given as."""
    fitted_on: int = 0
    """The examples that were set aside to fit the family."""


def certify(
    problem: Problem,
    method: Method,
    data: Calibrated,
    results: Sequence[Result],
    outputs: Outputs | None,
) -> Certificate:
    """The certificate, with the plugins as they are at this moment. The results are `solve`'s."""
    losses, grouping, grid = problem.losses, data.grouping, problem.grid
    order = [0] if grouping is None else certificate_order(grouping)
    limits = tuple(target.max_risk for target in problem.targets)
    has_units = data.unit_rows is not None
    uses_seed = data.fitted_on or method not in (Method.SWEEP, Method.LADDER)
    contents = Contents(
        family=Snapshot.of(problem.family, data.schema, (result.lam for result in results)),
        losses=tuple(Snapshot.of(loss, data.schema) for loss in losses),
        schema=data.schema,
        risks=tuple(loss.risk(data.schema.task.name) for loss in losses),
        max_risks=limits,
        delta=problem.targets[0].delta,
        bound=problem.targets[0].bound,
        method=problem.in_words(method),
        seed=problem.seed if uses_seed else None,
        examples=data.examples,
        grouping=None if grouping is None else grouping.kind,
        results=tuple(results[code] for code in order),
        direction=(losses[0].direction if method == Method.SEARCH else None) or "neither",
        promises=tuple(
            promise_of(loss, limit, data.schema, problem.weighting, has_units=has_units)
            for loss, limit in zip(losses, limits, strict=True)
        ),
        rows=data.unit_rows,
        fitted_on=data.fitted_on,
        weighting=problem.weighting,
        lowers=tuple(target.range.lower for target in problem.targets),
        grid_ends=None if grid is None or len(grid) < 2 else (float(grid.min()), float(grid.max())),
    )
    if outputs is None:
        return Certificate(contents)
    sample = outputs.sample
    if grouping is not None and grouping.kind == "group":
        sample = sample.recoded(np.argsort(order))
    survey = partial(surveyed, outputs=outputs._replace(sample=sample))
    # A survey that may raise an error cannot wait, and a large sample should not be held.
    may_raise = runs_foreign_code(problem.family) or offers(problem.family, "check_sample")
    if may_raise or not sample.is_small:
        return Certificate(survey(contents))
    return Certificate(contents, complete=survey)
