"""`riskbound compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.calibration_options import CalibrationOptions
from riskbound.cli.outputs import check_files
from riskbound.cli.recording import Meta, recording
from riskbound.cli.shared_options import with_calibration_options
from riskbound.cli.show import summary
from riskbound.cli.spelling import with_options
from riskbound.errors import InputError


@with_calibration_options()
def compare(
    calibration: CalibrationOptions,
    *,
    family: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Repeat it for each. By default, all that take the data and need no parameters.",
        ),
    ] = None,
    repeats: Annotated[int, typer.Option(help="The number of random splits.")] = 5,
    test_share: Annotated[
        float, typer.Option(help="The share of the examples that each split measures on.")
    ] = 0.3,
    out: Annotated[
        Path | None,
        typer.Option(help="Certify the best on examples that are set aside, and save that here."),
    ] = None,
    certify_share: Annotated[
        float | None, typer.Option(help="The share that --out sets aside. By default, half.")
    ] = None,
    meta: Meta = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the sizes and risks here.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show the set sizes and risks of several families side by side."""
    calibration.check()
    names = family or []
    if len(set(names)) < len(names):
        raise InputError("give each --family once, as --param cannot tell two of one name apart")
    if certify_share is not None and out is None:
        raise InputError("--certify-share says how many examples --out sets aside; give --out too")
    check_files(calibration.paths, out=out, plot=plot)
    with recording(calibration, meta) as with_origin:
        examples, families, arguments = calibration.in_memory().read(names)
        if certify_share is not None:
            arguments["certify_share"] = certify_share
        with examples.naming_examples(), console.progress("Comparing"):
            result = rb.compare(
                examples.data.scores,
                examples.data.labels,
                families=families or None,
                certify=out is not None,
                repeats=repeats,
                test_share=test_share,
                **arguments,
            )
        certificate = result.certificate and with_origin(result.certificate, examples.data)
    if plot:
        from riskbound import plots

        plots.save(result.plot(), plot)
    if out and certificate:
        certificate.save(out)
    if as_json:
        console.say_json(_summary(result) | {"certificate": certificate and summary(certificate)})
        return
    console.say(with_options(str(result)).replace("certify=True", "--out FILE"))
    if certificate:
        console.say(f"\n{certificate}\nSaved:      {out}")


def _summary(result: rb.Comparison) -> dict[str, Any]:
    return {
        "best": result.best,
        "criterion": result.criterion,
        "losses": result.loss_names,
        "max_risk": result.max_risk,
        "delta": result.delta,
        "repeats": result.repeats,
        "n_calibration": result.n_calibration,
        "n_test": result.n_test,
        "n_set_aside": result.n_set_aside,
        "seed": result.seed,
        "results": {label: _family_summary(each) for label, each in result.results.items()},
    }


def _family_summary(result: rb.FamilyResult) -> dict[str, Any]:
    return {
        "status": result.status,
        "reason": result.reason and with_options(result.reason),
        "certified": result.certified,
        "mean_size": result.mean_size,
        "risk": result.risk,
        "sizes": result.sizes,
        "risks": result.risks,
    }
