"""`riskbound calibrate` and `riskbound show`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.calibration_options import CalibrationOptions
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.cli.outputs import check_files
from riskbound.cli.recording import Meta, recording
from riskbound.cli.recording import with_headers as with_headers
from riskbound.cli.shared_options import with_calibration_options
from riskbound.engine.plan import plan
from riskbound.errors import InputError

_CURVE_POINTS = 41
"""Enough for a smooth line, and odd so that λ̂ is one of them."""


@with_calibration_options()
def calibrate(
    calibration: CalibrationOptions,
    *,
    family: options.Family = "threshold",
    meta: Meta = None,
    out: Annotated[Path | None, typer.Option(help="Save the certificate here.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the risk against λ here.")] = None,
    as_json: options.Json = False,
) -> None:
    """Find the smallest sets whose risk is at most γ, and certify them.

    Repeat --loss and --max-risk for several risks.
    """
    calibration.check()
    if plot and (calibration.has_groups or len(calibration.losses) > 1):
        raise InputError("--plot draws one risk and one λ, so it takes one --loss and no groups")
    check_files(calibration.paths, out=out, plot=plot)
    with recording(calibration, meta) as with_origin:
        examples, families, arguments = calibration.read([family])
        data = examples.data
        with examples.naming_examples(), console.progress("Calibrating"):
            certificate = rb.calibrate(data.scores, data.labels, family=families[0], **arguments)
            curve = _curve(certificate, examples, arguments) if plot else None
            certificate = with_origin(certificate, data)
    if plot and curve:
        from riskbound import plots

        plots.save(curve.plot(certificate), plot)
    if out:
        certificate.save(out)
    _say(certificate, as_json=as_json)
    if out and not as_json:
        console.say(f"Saved:      {out}")


def show(certificate: options.Saved, as_json: options.Json = False) -> None:
    """Print a saved certificate."""
    _say(rb.load(certificate), as_json=as_json)


def _say(certificate: rb.Certificate, *, as_json: bool) -> None:
    if as_json:
        console.say_json(summary(certificate))
    else:
        console.say(certificate)


def summary(certificate: rb.Certificate) -> dict[str, Any]:
    """The saved form, after the attributes that scripts ask for most."""
    names = (
        "lam",
        "lams",
        "n",
        "effective_n",
        "max_risk",
        "empirical_risk",
        "upper_bound",
        "mean_size",
    )
    attributes = {name: getattr(certificate, name, None) for name in names}
    return attributes | certificate.to_dict()


def _curve(
    certificate: rb.Certificate, examples: LoadedExamples, arguments: dict[str, Any]
) -> rb.Curve:
    for_later = {"max_risk", "delta", "bound", "seed", *examples.row_arguments}
    arguments = {name: value for name, value in arguments.items() if name not in for_later}
    has_steps = plan(certificate.losses, certificate.family, certificate.rule.schema.task).has_steps
    if arguments["lambdas"] is None and not has_steps:
        # Each point then costs a pass over the data, so only a few near λ̂ are drawn.
        lam = certificate.lam if np.isfinite(certificate.lam) else 0.0
        arguments["lambdas"] = lam + (abs(lam) or 1) * np.linspace(-0.5, 0.5, _CURVE_POINTS)
    calibrator = rb.Calibrator(family=certificate.family, **arguments)
    calibrator.update(examples.data.scores, examples.data.labels, **examples.row_arguments)
    return calibrator.curve(delta=certificate.delta, bound=certificate.bound, seed=certificate.seed)
