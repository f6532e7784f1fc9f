"""`riskbound calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.calibration_options import CalibrationOptions
from riskbound.cli.curves import curve_of
from riskbound.cli.outputs import check_files
from riskbound.cli.recording import Meta, recording
from riskbound.cli.shared_options import with_calibration_options
from riskbound.cli.show import say_certificate
from riskbound.errors import InputError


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
            curve = curve_of(certificate, examples, arguments) if plot else None
            certificate = with_origin(certificate, data)
    if plot and curve:
        from riskbound import plots

        plots.save(curve.plot(certificate), plot)
    if out:
        certificate.save(out)
    say_certificate(certificate, as_json=as_json)
    if out and not as_json:
        console.say(f"Saved:      {out}")
