"""`riskbound calibrate` and `riskbound show`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.calibration_options import CalibrationOptions
from riskbound.cli.input_files import InputFiles
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.cli.outputs import check_files
from riskbound.cli.params import Params
from riskbound.engine.plan import plan
from riskbound.errors import InputError
from riskbound.io import FileData

_CURVE_POINTS = 41
"""Enough for a smooth line, and odd so that λ̂ is one of them."""


def calibrate(
    data: options.Data = None,
    *,
    loss: Annotated[
        list[str], typer.Option(metavar="NAME", help="The loss. Repeat it for several risks.")
    ],
    max_risk: Annotated[list[float], typer.Option(metavar="RISK", help="γ, once for each --loss.")],
    delta: options.Delta = 0.1,
    family: options.Family = "threshold",
    bound: options.Bound = "gaffke",
    param: Params = None,
    lambdas: options.Lambdas = None,
    max_weight: options.MaxWeight = None,
    average: options.Average = "examples",
    per_class: Annotated[
        bool, typer.Option("--per-class", help="A λ and a guarantee for each class.")
    ] = False,
    seed: options.Seed = None,
    out: Annotated[Path | None, typer.Option(help="Save the certificate here.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the risk against λ here.")] = None,
    as_json: options.Json = False,
    scores: options.Scores = None,
    labels: options.Labels = None,
    file_format: options.FileFormat = None,
    label_columns: options.LabelColumns = None,
    score_columns: options.ScoreColumns = None,
    id_column: options.IdColumn = None,
    group_column: options.GroupColumn = None,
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
    """Find the smallest sets whose risk is at most γ, and certify them."""
    if len(loss) != len(max_risk):
        raise InputError(
            f"give one --max-risk for each --loss, got {len(max_risk)} for {len(loss)}"
        )
    if per_class and group_column:
        raise InputError("give --per-class or --group-column, and not both")
    if per_class and categories:
        raise InputError(
            "--per-class gives each category id a λ, and predict could not tell the model's "
            "numbers from those ids. Drop --categories, and put the ids in the results"
        )
    if plot and (per_class or group_column or len(loss) > 1):
        raise InputError("--plot draws one risk and one λ, so it takes one --loss and no groups")
    files = InputFiles(
        data=data,
        scores=scores,
        labels=labels,
        format=file_format,
        label_columns=label_columns or (),
        id_column=id_column,
        group_column=group_column,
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
    check_files([*files.paths, *calibration.paths], out=out, plot=plot)
    examples, arguments = calibration.read(files)
    with examples.naming_examples(), console.progress("Calibrating"):
        certificate = rb.calibrate(
            examples.data.scores,
            examples.data.labels,
            max_risk=max_risk,
            delta=delta,
            groups="class" if per_class else examples.data.groups,
            seed=seed,
            **examples.row_arguments,
            **arguments,
        )
        if plot:
            from riskbound import plots

            plots.save(_curve(certificate, examples, arguments).plot(certificate), plot)
    certificate = _with_headers(certificate, examples.data)
    if out:
        certificate.save(out)
    _say(certificate, as_json=as_json)
    if out and not as_json:
        console.say(f"Saved:      {out}")


def _with_headers(certificate: rb.Certificate, data: FileData) -> rb.Certificate:
    """The certificate with the names of its columns, by which later files are read."""
    columns = None if data.score_columns == data.classes else data.score_columns
    if columns is None and data.label_columns is None:
        return certificate
    schema = replace(certificate.rule.schema, columns=columns, label_columns=data.label_columns)
    return rb.Certificate(replace(certificate.contents, schema=schema))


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
    arguments = dict(arguments)
    bound = arguments.pop("bound")
    has_steps = plan(certificate.losses, certificate.family, certificate.rule.schema.task).has_steps
    if arguments["lambdas"] is None and not has_steps:
        # Each point then costs a pass over the data, so only a few near λ̂ are drawn.
        lam = certificate.lam if np.isfinite(certificate.lam) else 0.0
        arguments["lambdas"] = lam + (abs(lam) or 1) * np.linspace(-0.5, 0.5, _CURVE_POINTS)
    calibrator = rb.Calibrator(**arguments)
    calibrator.update(examples.data.scores, examples.data.labels, **examples.row_arguments)
    return calibrator.curve(delta=certificate.delta, bound=bound, seed=certificate.seed)
