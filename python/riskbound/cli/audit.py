"""`riskbound audit`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.calibration_options import CalibrationOptions
from riskbound.cli.input_files import InputFiles
from riskbound.cli.outputs import check_files
from riskbound.cli.params import Params
from riskbound.errors import InputError


def audit(
    data: options.Data = None,
    *,
    loss: Annotated[list[str], typer.Option(metavar="NAME", help="The loss.")],
    max_risk: Annotated[list[float], typer.Option(metavar="RISK", help="γ, the risk to certify.")],
    n_calibration: Annotated[
        int | None, typer.Option(help="The examples in each calibration. By default, half.")
    ] = None,
    trials: Annotated[int, typer.Option(help="The number of calibrations.")] = 1000,
    delta: options.Delta = 0.1,
    family: options.Family = "threshold",
    bound: options.Bound = "gaffke",
    param: Params = None,
    lambdas: options.Lambdas = None,
    max_weight: options.MaxWeight = None,
    average: options.Average = "examples",
    seed: options.Seed = None,
    plot: Annotated[Path | None, typer.Option(help="Draw histograms here.")] = None,
    as_json: options.Json = False,
    scores: options.Scores = None,
    labels: options.Labels = None,
    file_format: options.FileFormat = None,
    label_columns: options.LabelColumns = None,
    score_columns: options.ScoreColumns = None,
    id_column: options.IdColumn = None,
    unit_column: options.UnitColumn = None,
    weight_column: options.WeightColumn = None,
    extra_columns: options.ExtraColumns = None,
    skip_unlabelled: options.SkipUnlabelled = False,
    mask_threshold: options.MaskThreshold = None,
    mask_name: options.MaskName = None,
    skip_unpaired: options.SkipUnpaired = False,
    min_relevance: options.MinRelevance = None,
    images: options.Images = None,
    categories: options.Categories = None,
    polygons: options.Polygons = False,
    classes: options.Classes = None,
    ignore: options.Ignore = None,
    background: options.Background = None,
    class_axis: options.ClassAxis = None,
) -> None:
    """Calibrate on many random samples, and count how often the risk exceeds γ."""
    # They are lists so that a second one is refused, instead of replacing the first.
    if len(loss) > 1 or len(max_risk) > 1:
        raise InputError("an audit takes one --loss and one --max-risk")
    files = InputFiles(
        data=data,
        scores=scores,
        labels=labels,
        format=file_format,
        label_columns=label_columns or (),
        id_column=id_column,
        score_columns=score_columns,
        unit_column=unit_column,
        weight_column=weight_column,
        extra_columns=extra_columns or (),
        skip_unlabelled=skip_unlabelled,
        mask_threshold=mask_threshold,
        mask_name=mask_name,
        skip_unpaired=skip_unpaired,
        min_relevance=min_relevance,
        images=images,
        categories=categories,
        polygons=polygons,
    )
    calibration = CalibrationOptions(
        losses=loss,
        family=family,
        bound=bound,
        params=param,
        lambdas=lambdas,
        max_weight=max_weight,
        average=average,
        classes=classes,
        ignore=ignore,
        background=background,
        class_axis=class_axis,
    )
    check_files([*files.paths, *calibration.paths], plot=plot)
    examples, arguments = calibration.read(files)
    half = max(1, examples.count // 2)
    with examples.naming_examples(), console.progress("Auditing"):
        result = rb.audit(
            examples.data.scores,
            examples.data.labels,
            max_risk=max_risk[0],
            n_calibration=half if n_calibration is None else n_calibration,
            trials=trials,
            delta=delta,
            seed=seed,
            **examples.row_arguments,
            **arguments,
        )
    if plot:
        from riskbound import plots

        plots.save(result.plot(), plot)
    if as_json:
        console.say_json({"max_weight": max_weight, "average": average, **_summary(result)})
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
