"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from riskbound.io.options import Format


def _about_input(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Input", **settings)


Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Saved = Annotated[Path, typer.Argument(metavar="CERTIFICATE", help="A file from calibrate --out.")]

DataFiles = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="DATA...",
        help="Tables, or a folder or glob of them; or one array, TREC run, COCO file or folder.",
    ),
]
ClassColumn = Annotated[
    str | None,
    _about_input(metavar="NAME", help="In a table with a row for each id and class, the classes."),
]
SheetName = Annotated[
    str | None, _about_input(metavar="NAME", help="The sheet to read, in an .xlsx workbook.")
]
ExampleAxis = Annotated[
    str | None,
    _about_input(metavar="AXIS|none", help="The axis of examples, in a single NIfTI file."),
]
Scheduler = Annotated[
    str | None,
    _about_input(metavar="ADDRESS", help="Read tables on the workers of this Dask cluster."),
]
Scores = Annotated[Path | None, _about_input(help="A file or folder of scores, in place of DATA.")]
Labels = Annotated[Path | None, _about_input(help="A file or folder of labels.")]
FileFormat = Annotated[
    Format | None, _about_input("--format", help="The files' format, if their names do not tell.")
]
LabelColumns = Annotated[
    list[str] | None,
    _about_input(
        "--label-column",
        metavar="NAME",
        help="The column or array of labels. Repeat it if a row has several numbers.",
    ),
]
MinRelevance = Annotated[
    float | None,
    _about_input(metavar="GRADE", help="In qrels, the lowest relevance that counts."),
]
Images = Annotated[
    str | None,
    _about_input(
        metavar="all|PATH", help="The images that a detector was run on: a folder or a list."
    ),
]
Categories = Annotated[
    str | None,
    _about_input(metavar="from-0|from-1", help="How the model numbers COCO's categories."),
]
Polygons = Annotated[
    bool, _about_input("--polygons", help="In YOLO files, take the box round each polygon.")
]
IdColumn = Annotated[str | None, _about_input(metavar="NAME", help="The column or array of ids.")]
GroupColumn = Annotated[
    str | None, _about_input(metavar="NAME", help="The column or array of groups, each with its λ.")
]
UnitColumn = Annotated[
    str | None,
    _about_input(
        metavar="NAME",
        help="The column or array of units: rows that share one are one example. Or none.",
    ),
]
WeightColumn = Annotated[
    str | None, _about_input(metavar="NAME", help="The column or array of the examples' weights.")
]
ExtraColumns = Annotated[
    list[str] | None,
    _about_input(
        "--extra-column",
        metavar="NAME",
        help="A column or array for plugins, which is no score. Repeat it for each.",
    ),
]
ScoreColumns = Annotated[
    list[str] | None,
    _about_input("--score-column", metavar="NAME", help="A column of scores. Repeat it for each."),
]
Classes = Annotated[
    str | None, _about_input(metavar="NAMES", help="The score columns' classes: a,b,c or @FILE.")
]
Ignore = Annotated[
    str | None, _about_input(metavar="LABEL", help="A label that marks what to leave out.")
]
Background = Annotated[
    str | None,
    _about_input(metavar="LABEL", help="The class that a miss rate leaves out, or none."),
]
SkipUnlabelled = Annotated[
    bool, _about_input("--skip-unlabelled", help="Leave out a table's rows that have no label.")
]
MaskThreshold = Annotated[
    float | None, _about_input(metavar="VALUE", help="A mask is true from this value up.")
]
MaskName = Annotated[
    str | None, _about_input(metavar="PATTERN", help="What a map's mask is called: {}_mask.")
]
SkipUnpaired = Annotated[
    bool, _about_input("--skip-unpaired", help="Leave out the maps and masks that have no partner.")
]
ClassAxis = Annotated[
    int | None, _about_input(metavar="AXIS", help="The scores' class axis, if it is not the last.")
]

Delta = Annotated[float, typer.Option(help="δ, the chance that the guarantee fails.")]
Family = Annotated[str, typer.Option(metavar="NAME", help="How sets are made.")]
Bound = Annotated[str, typer.Option(metavar="NAME", help="The confidence bound.")]
Lambdas = Annotated[
    str | None,
    typer.Option(metavar="GRID", help="Choose λ from START:STOP:COUNT, from a,b,c or from @FILE."),
]
MaxWeight = Annotated[
    float | None,
    typer.Option(metavar="WEIGHT", help="The largest weight that any example could have."),
]
Average = Annotated[
    str,
    typer.Option(
        metavar="examples|pooled",
        help="With pooled, an example counts by its true elements, up to --max-weight.",
    ),
]
Seed = Annotated[int | None, typer.Option(help="For shuffles and splits. By default it is fresh.")]
