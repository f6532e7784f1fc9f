"""`riskbound predict`."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.input_files import InputFiles
from riskbound.cli.kept_boxes import write_kept_boxes
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.cli.outputs import check_target
from riskbound.cli.shared_options import with_input_files
from riskbound.errors import InputError, require
from riskbound.io import TABLES, FileData, check_output, write_masks, write_sets
from riskbound.support.arrays import Array, per_example
from riskbound.support.words import counted


class SetFormat(StrEnum):
    """How a set is written."""

    MASK = "mask"
    NAMES = "names"
    NODE = "node"
    RANGE = "range"


class _Conversion(NamedTuple):
    """What to do to each chunk of sets before it is written."""

    apply: Callable[[Array], Array]
    node_names: tuple[str, ...] | None = None


_ABOUT_LABELS = (
    "labels",
    "weight_column",
    "skip_unlabelled",
    "mask_threshold",
    "mask_name",
    "skip_unpaired",
    "min_relevance",
    "images",
    "categories",
)


@with_input_files(without=_ABOUT_LABELS)
def predict(
    certificate: options.Saved,
    files: InputFiles,
    *,
    out: Annotated[
        Path, typer.Option(help="A .npy, .csv, .tsv or .parquet file, or a new folder for masks.")
    ],
    form: Annotated[
        SetFormat,
        typer.Option(
            "--as",
            help="Each set as it is, as class names, as a tree's node or as a range of bins.",
        ),
    ] = SetFormat.MASK,
    png: Annotated[bool, typer.Option("--png", help="Fill the folder with PNG, not .npy.")] = False,
    as_json: options.Json = False,
) -> None:
    """Make the sets for new scores."""
    to_folder = files.holds_maps and out.suffix.lower() not in (".npy", *TABLES)
    check_target(out, [certificate, *files.paths])
    check_output(out, folder=to_folder)
    if png:
        if not to_folder:
            raise InputError("--png needs a folder of scores, and a folder for --out")
        require("PIL.Image", extra="images")
    if form in (SetFormat.NAMES, SetFormat.NODE) and out.suffix.lower() not in TABLES:
        raise InputError(f"--as {form} writes text, so --out must end in {', '.join(TABLES)}")
    loaded = rb.load(certificate)
    conversion = _conversion(form, loaded)
    examples = files.for_certificate(loaded, with_labels=False)
    data, count = examples.data, len(examples.data.scores)
    # A detector that found nothing leaves an empty file, which is no mistake.
    if not count and not files.holds_boxes:
        raise InputError(f"{files.path} holds no examples")
    if form == SetFormat.NAMES and data.is_flat:
        raise InputError(f"--as {form} needs a score for each class, and each row has only one")
    with examples.naming_examples(), console.progress("Predicting", count) as advance:
        chunks = map(conversion.apply, _sets(loaded, examples, advance))
        if files.holds_boxes:
            write_kept_boxes(out, loaded, data)
        elif to_folder and data.ids is not None:
            masks = (chunk[0] for chunk in chunks)
            write_masks(out, masks, ids=data.ids, suffix=".png" if png else ".npy")
        else:
            _write_file(out, chunks, data, loaded, form=form, node_names=conversion.node_names)
    if as_json:
        console.say_json({"out": str(out), "examples": count})
    else:
        console.say(f"Wrote {counted(count, 'set')} to {out}")


def _write_file(
    out: Path,
    chunks: Iterator[Array],
    data: FileData,
    certificate: rb.Certificate,
    *,
    form: SetFormat,
    node_names: tuple[str, ...] | None,
) -> None:
    columns, names = _class_names(data, certificate), node_names
    if form == SetFormat.NODE:
        columns = ("node",)
    elif form == SetFormat.NAMES:
        names = columns or tuple(map(str, range(_width(data, certificate))))
        columns = ("classes",)
    elif form == SetFormat.RANGE:
        columns = None
    elif certificate.rule.schema.task.has_joint_label and out.suffix.lower() in TABLES:
        chunks, columns = map(per_example, chunks), _interval_headers(data, certificate)
    # A row's id may tell it apart only within its unit, as a passage's does.
    needs_units = data.unit_column != data.id_column
    write_sets(
        out,
        chunks,
        count=len(data.scores),
        columns=columns,
        names=names,
        ids=data.ids,
        id_column=data.id_column,
        units=data.units if needs_units else None,
        unit_column=data.unit_column,
        other_ids={
            name: ids for name, ids in data.other_ids.items() if name not in (columns or ())
        },
    )


def _class_names(data: FileData, certificate: rb.Certificate) -> tuple[str, ...] | None:
    if data.is_flat or not certificate.rule.schema.task.sets_are_classes:
        return None
    # One column of lists has a header, but its classes have none.
    has_headers = len(data.score_columns or ()) == _width(data, certificate)
    return data.classes or (data.score_columns if has_headers else None)


def _interval_headers(data: FileData, certificate: rb.Certificate) -> tuple[str, ...]:
    """A lower and an upper end for each of several outputs."""
    width = _width(data, certificate)
    names = certificate.rule.schema.label_columns or data.classes or data.score_columns or ()
    outputs = names if len(names) == width else range(width)
    return tuple(f"{output}_{end}" for output in outputs for end in ("lower", "upper"))


def _width(data: FileData, certificate: rb.Certificate) -> int:
    return certificate.rule.schema.width or len(data.scores[0])


def _conversion(form: SetFormat, certificate: rb.Certificate) -> _Conversion:
    schema = certificate.rule.schema
    if form in (SetFormat.NAMES, SetFormat.NODE) and not schema.task.sets_are_classes:
        raise InputError(f"--as {form} needs sets of classes, but the task is {schema.task.name}")
    if form == SetFormat.NODE:
        tree = _attribute(certificate, "tree", form)
        return _Conversion(tree.cover, node_names=tree.names)
    if form == SetFormat.RANGE:
        kept_range = _attribute(certificate, "kept_range", form)
        axis = schema.class_axis or -1
        return _Conversion(lambda sets: kept_range(np.moveaxis(sets, axis, -1)))
    return _Conversion(np.asarray)


def _attribute(certificate: rb.Certificate, name: str, form: SetFormat) -> Any:
    # The family is asked first, because predicting must work where the losses are not installed.
    plugins = [certificate.family] if hasattr(certificate.family, name) else certificate.losses
    for plugin in plugins:
        if hasattr(plugin, name):
            return getattr(plugin, name)
    example = "tree-distance" if form == SetFormat.NODE else "bin-distance"
    raise InputError(f"--as {form} needs a family or a loss that has a {name}, such as {example}")


def _sets(
    certificate: rb.Certificate, examples: LoadedExamples, advance: Callable[[int], None]
) -> Iterator[Array]:
    """The sets of a few examples at a time, and of one file at a time from a folder."""
    data = examples.data
    schema = certificate.rule.schema
    axes, shape = schema.ndim - 1, np.shape(data.scores[0])
    rows_make_lists = schema.is_ragged and data.is_flat
    if len(shape) < axes and not rows_make_lists:
        raise InputError(
            f"the scores have the shape {shape}, but the certificate takes examples of {axes} "
            "axes. In a file, axis 0 is the example",
            example=0,
        )
    if data.units is not None and rows_make_lists:
        # A list's rows may lie anywhere in the file, so they cannot be taken a chunk at a time.
        yield certificate.predict(
            np.asarray(data.scores), data.groups, units=data.units, extras=data.extras
        )
        return
    for sets in certificate.rule.predict_in_chunks(data.scores, data.groups, data.extras):
        yield sets
        advance(len(sets))
