"""`riskbound predict`."""

import math
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import riskbound as rb
from riskbound.arrays import Array
from riskbound.cli import console, options
from riskbound.cli.inputs import Source
from riskbound.cli.outputs import check_target
from riskbound.data.pieces import numbered
from riskbound.errors import InputError, require
from riskbound.io import TABLES, Dataset, check_output, write_masks, write_sets

_SCORES_AT_ONCE = 1 << 22


class Form(StrEnum):
    MASK = "mask"
    NAMES = "names"
    NODE = "node"
    RANGE = "range"


def predict(
    certificate: options.Saved,
    data: options.Data = None,
    *,
    out: Annotated[
        Path, typer.Option(help="A .npy, .csv, .tsv or .parquet file, or a new folder for masks.")
    ],
    form: Annotated[
        Form,
        typer.Option(
            "--as",
            help="Each set as it is, as class names, as a tree's node or as a range of bins.",
        ),
    ] = Form.MASK,
    png: Annotated[bool, typer.Option("--png", help="Fill the folder with PNG, not .npy.")] = False,
    as_json: options.Json = False,
    scores: options.Scores = None,
    label_column: options.LabelColumn = None,
    score_columns: options.ScoreColumns = None,
    id_column: options.IdColumn = None,
    group_column: options.GroupColumn = None,
) -> None:
    """Make the sets for new scores."""
    source = Source(data, scores, None, label_column, id_column, group_column, score_columns)
    to_folder = source.path.is_dir() and out.suffix.lower() not in (".npy", *TABLES)
    check_target(out, [certificate, *source.paths])
    check_output(out, folder=to_folder)
    if png:
        if not to_folder:
            raise InputError("--png needs a folder of scores, and a folder for --out")
        require("PIL.Image", extra="images")
    if form in (Form.NAMES, Form.NODE) and out.suffix.lower() not in TABLES:
        raise InputError(f"--as {form} writes text, so --out must end in {', '.join(TABLES)}")
    loaded = rb.load(certificate)
    convert, names = _conversion(form, loaded)
    examples = source.for_certificate(loaded, with_labels=False)
    dataset, count = examples.data, len(examples.data.scores)
    if not count:
        raise InputError(f"{source.path} holds no examples")
    with examples.naming_examples(), console.progress("Predicting", count) as advance:
        chunks = map(convert, _sets(loaded, dataset, advance))
        if to_folder and dataset.ids is not None:
            masks = (chunk[0] for chunk in chunks)
            write_masks(out, masks, ids=dataset.ids, suffix=".png" if png else ".npy")
        else:
            has_classes = loaded.rule.layout.task in ("multiclass", "multilabel")
            columns = (dataset.classes or dataset.score_columns) if has_classes else None
            write_sets(
                out,
                chunks,
                count=count,
                columns=columns if form == Form.MASK else ["node" if names else "classes"],
                names=names or (_class_names(columns, loaded) if form == Form.NAMES else None),
                ids=dataset.ids,
                id_column=dataset.id_column,
            )
    if as_json:
        console.say_json({"out": str(out), "examples": count})
    else:
        console.say(f"Wrote {count:,} set{'s' * (count > 1)} to {out}")


def _class_names(columns: tuple[str, ...] | None, certificate: rb.Certificate) -> tuple[str, ...]:
    return columns or tuple(map(str, range(certificate.rule.layout.width or 0)))


def _conversion(
    form: Form, certificate: rb.Certificate
) -> tuple[Callable[[Array], Array], tuple[str, ...] | None]:
    """What to do to a chunk of sets; and the names of the nodes, if that gives nodes."""
    layout = certificate.rule.layout
    if form in (Form.NAMES, Form.NODE) and layout.task not in ("multiclass", "multilabel"):
        raise InputError(f"--as {form} needs sets of classes, but the task is {layout.task}")
    if form == Form.NODE:
        tree = _attribute(certificate, "tree", form)
        return tree.cover, tree.names
    if form == Form.RANGE:
        kept_range, axis = _attribute(certificate, "kept_range", form), layout.class_axis or -1
        return lambda sets: kept_range(np.moveaxis(sets, axis, -1)), None
    return np.asarray, None


def _attribute(certificate: rb.Certificate, name: str, form: Form) -> Any:
    # The family first, as the losses need not be installed.
    plugins = [certificate.family] if hasattr(certificate.family, name) else certificate.losses
    for plugin in plugins:
        if hasattr(plugin, name):
            return getattr(plugin, name)
    example = "tree-distance" if form == Form.NODE else "bin-distance"
    raise InputError(f"--as {form} needs a family or a loss that has a {name}, such as {example}")


def _sets(
    certificate: rb.Certificate, data: Dataset, advance: Callable[[int], None]
) -> Iterator[Array]:
    """The sets of a few examples at a time, and of one file at a time from a folder."""
    scores, count = data.scores, len(data.scores)
    is_array = isinstance(scores, np.ndarray)
    length = max(1, _SCORES_AT_ONCE // (math.prod(np.shape(scores)[1:]) or 1)) if is_array else 1
    for start in range(0, count, length):
        rows = range(start, min(start + length, count))
        chunk = np.asarray(scores[start : rows.stop] if is_array else scores[start][None])
        # `predict` would take a chunk that lacks an axis for one example.
        if chunk.ndim < certificate.rule.layout.ndim:
            raise InputError(
                f"the scores have the shape {chunk.shape[1:]}, but the certificate takes examples "
                f"of {certificate.rule.layout.ndim - 1} axes. In a file, axis 0 is the example",
                start,
            )
        groups = None if data.groups is None else data.groups[start : rows.stop]
        yield numbered(rows, certificate.predict, chunk, groups)
        advance(len(rows))
