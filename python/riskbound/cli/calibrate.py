"""`riskbound calibrate` and `riskbound show`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.calibration_options import CalibrationOptions
from riskbound.cli.curves import curve_of
from riskbound.cli.outputs import check_files
from riskbound.cli.recording import Meta, recording
from riskbound.cli.shared_options import with_calibration_options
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
