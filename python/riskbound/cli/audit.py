"""`riskbound audit`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.calibration_options import CalibrationOptions
from riskbound.cli.outputs import check_files
from riskbound.cli.shared_options import with_calibration_options
from riskbound.errors import InputError


@with_calibration_options(without=("per_class", "group_column"))
def audit(
    calibration: CalibrationOptions,
    *,
    family: options.Family = "threshold",
    n_calibration: Annotated[
        int | None, typer.Option(help="The examples in each calibration. By default, half.")
    ] = None,
    trials: Annotated[int, typer.Option(help="The number of calibrations.")] = 1000,
    plot: Annotated[Path | None, typer.Option(help="Draw histograms here.")] = None,
    as_json: options.Json = False,
) -> None:
    """Calibrate on many random samples, and count how often the risk exceeds γ."""
    if len(calibration.losses) > 1 or len(calibration.max_risks) > 1:
        raise InputError("an audit takes one --loss and one --max-risk")
    check_files(calibration.paths, plot=plot)
    examples, families, arguments = calibration.in_memory().read([family])
    half = max(1, examples.count // 2)
    with examples.naming_examples(), console.progress("Auditing"):
        result = rb.audit(
            examples.data.scores,
            examples.data.labels,
            family=families[0],
            n_calibration=half if n_calibration is None else n_calibration,
            trials=trials,
            **arguments,
        )
    if plot:
        from riskbound import plots

        plots.save(result.plot(), plot)
    if as_json:
        weighting = {"max_weight": calibration.max_weight, "average": calibration.average}
        console.say_json(weighting | _summary(result))
    else:
        console.say(f"{result}\nRepeat it with --seed {result.seed}.")


def _summary(result: rb.Audit) -> dict[str, Any]:
    return {
        "loss": result.loss_name,
        "bound": result.bound.name,
        "max_risk": result.max_risk,
        "delta": result.delta,
        "n_calibration": result.n_calibration,
        "trials": result.trials,
        "seed": result.seed,
        "uncertified": result.uncertified,
        "violations": result.violations,
        "violation_rate": result.violation_rate,
        "violation_interval": result.violation_interval,
        "mean_risk": np.nanmean(result.risks),
        "mean_size": result.sizes.mean(),
        "lams": result.lams,
        "risks": result.risks,
        "sizes": result.sizes,
    }
