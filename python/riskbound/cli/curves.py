"""The curve that `riskbound calibrate --plot` draws."""

from dataclasses import replace
from typing import Any

import numpy as np

import riskbound as rb
from riskbound.api.given_rows import rows_fitted_on
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.data.row_data import RowData
from riskbound.engine.plan import plan
from riskbound.io.folders import Files
from riskbound.support.arrays import Indices

_POINTS = 41
"""Enough for a smooth line, and odd so that λ̂ is one of them."""


def curve_of(
    certificate: rb.Certificate, examples: LoadedExamples, arguments: dict[str, Any]
) -> rb.Curve:
    """The risk and its bound on the rows that calibrated it, given the arguments that made it."""
    rows = examples.row_arguments
    # A `Calibrator` takes these in `update` or in `curve`, and the rest when it is made.
    for_later = {"max_risk", "delta", "bound", "seed", *rows}
    settings = {name: value for name, value in arguments.items() if name not in for_later}
    has_steps = plan(certificate.losses, certificate.family, certificate.rule.schema.task).has_steps
    if settings["lambdas"] is None and not has_steps:
        # Each point then costs a pass over the data, so only a few near λ̂ are drawn.
        lam = certificate.lam if np.isfinite(certificate.lam) else 0.0
        settings["lambdas"] = lam + (abs(lam) or 1) * np.linspace(-0.5, 0.5, _POINTS)
    columns = {"outputs": examples.data.scores, "labels": examples.data.labels, **rows}
    if certificate.contents.fitted_on:
        # The rows that fitted the family would flatter it, and its bound would not hold there.
        data = examples.data
        is_fitted_on = rows_fitted_on(certificate, data.scores, data.labels, RowData(**rows))
        columns = _taken(columns, np.flatnonzero(~is_fitted_on))
    calibrator = rb.Calibrator(family=certificate.family, **settings).update(**columns)
    return calibrator.curve(delta=certificate.delta, bound=certificate.bound, seed=certificate.seed)


def _taken(column: Any, rows: Indices) -> Any:
    """These rows of a column, or of each in a dictionary."""
    if column is None:
        return None
    if isinstance(column, dict):
        return {name: _taken(each, rows) for name, each in column.items()}
    if isinstance(column, Files):
        return replace(column, paths=tuple(column.paths[row] for row in rows))
    return column[rows] if isinstance(column, np.ndarray) else [column[row] for row in rows]
