"""The one list of the options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from riskbound.cli import options
from riskbound.cli.calibration_options import CalibrationOptions
from riskbound.cli.input_files import InputFiles
from riskbound.cli.params import Params
from riskbound.cli.reading_options import ReadingOptions
from riskbound.io.parts import without_markers

Command = Callable[..., None]


def with_input_files(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command DATA and the options for its files, in place of its parameter `files`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def connected(*, files: InputFiles, **given: Any) -> None:
            with files.connected():
                command(files=files, **given)

        return _expanded(connected, "files", _input_files, without)

    return decorate


def with_calibration_options(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command those and the options of a calibration, in place of `calibration`."""

    def decorate(command: Command) -> Command:
        command = _expanded(command, "calibration", _calibration_options, without)
        command = _expanded(command, "reading", _reading_options)
        return with_input_files(without=without)(command)

    return decorate


def with_optional_examples(command: Command) -> Command:
    """Give a command --data and the options for reading it, in place of `files` and `reading`."""
    command = _expanded(command, "reading", _reading_options)
    command = _expanded(command, "files", _input_files, without=["scheduler"])
    return _expanded(command, "data", _data_option)


def _expanded(
    function: Command, name: str, gather: Callable[..., Any], without: Collection[str] = ()
) -> Command:
    """`function` with the parameters of `gather` in place of `name`, which gets their result.

    Typer finds a command's options in its signature, so the two signatures are joined.
    """
    declared = inspect.signature(gather).parameters.values()
    shared = [option for option in declared if option.name not in without]

    @functools.wraps(function)
    def run(**given: Any) -> None:
        gathered = gather(**{option.name: given.pop(option.name) for option in shared})
        function(**{name: gathered}, **given)

    joined: list[inspect.Parameter] = []
    for option in inspect.signature(function).parameters.values():
        joined += shared if option.name == name else [option]
    vars(run)["__signature__"] = inspect.Signature(joined)
    run.__annotations__ = {option.name: option.annotation for option in joined}
    return run


def _data_option(
    data: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Check on these labelled examples, not on drawn ones."),
    ] = None,
) -> list[Path]:
    return [] if data is None else [data]


def _input_files(
    data: options.DataFiles = None,
    *,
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
    class_column: options.ClassColumn = None,
    sheet: options.SheetName = None,
    example_axis: options.ExampleAxis = None,
    scheduler: options.Scheduler = None,
) -> InputFiles:
    data = without_markers(data or ())
    return InputFiles(
        data=data[0] if data else None,
        more_data=tuple(data[1:]) if data else (),
        class_column=class_column,
        sheet=sheet,
        example_axis=example_axis,
        scheduler=scheduler,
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


def _reading_options(
    *,
    classes: options.Classes = None,
    ignore: options.Ignore = None,
    background: options.Background = None,
    class_axis: options.ClassAxis = None,
) -> ReadingOptions:
    return ReadingOptions(
        classes=classes, ignore=ignore, background=background, class_axis=class_axis
    )


def _calibration_options(
    files: InputFiles,
    *,
    loss: Annotated[list[str], typer.Option(metavar="NAME", help="The loss.")],
    max_risk: Annotated[list[float], typer.Option(metavar="RISK", help="γ, once for each --loss.")],
    delta: options.Delta = 0.1,
    bound: options.Bound = "gaffke",
    param: Params = None,
    lambdas: options.Lambdas = None,
    max_weight: options.MaxWeight = None,
    average: options.Average = "examples",
    per_class: Annotated[
        bool, typer.Option("--per-class", help="A λ and a guarantee for each class.")
    ] = False,
    seed: options.Seed = None,
    reading: ReadingOptions,
) -> CalibrationOptions:
    return CalibrationOptions(
        files=files,
        losses=loss,
        max_risks=max_risk,
        delta=delta,
        bound=bound,
        params=param,
        lambdas=lambdas,
        max_weight=max_weight,
        average=average,
        per_class=per_class,
        seed=seed,
        reading=reading,
    )
