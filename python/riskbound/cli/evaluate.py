"""`riskbound evaluate`."""

from typing import Any

import numpy as np

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.input_files import InputFiles


def evaluate(
    certificate: options.Saved,
    data: options.Data = None,
    *,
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
) -> None:
    """Measure a certificate's risk and set size on labelled examples."""
    loaded = rb.load(certificate)
    names = [loss.name for loss in loaded.losses]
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
    examples = files.for_certificate(loaded, with_labels=True)
    found = examples.data
    with examples.naming_examples(), console.progress("Evaluating"):
        result = loaded.evaluate(found.scores, found.labels, found.groups, **examples.row_arguments)
    if as_json:
        console.say_json({"losses": names, "max_risk": loaded.max_risk, **summary(result)})
        return
    limits = np.atleast_1d(loaded.max_risk)
    for name, risk, limit in zip(names, _risks(result), limits, strict=True):
        console.say(f"Risk:       {name} {risk} (certified: at most {limit:g})")
    console.say(f"Mean size:  {result.mean_size:.6g}")
    console.say(f"Examples:   {result.examples:,}, with n = {result.n:,} toward the risk")
    if result.groups:
        console.say()
        console.say_table(
            [loaded.contents.grouping or "", "n", *names, "mean size"],
            (
                [group, f"{each.n:,}", *_risks(each), f"{each.mean_size:.6g}"]
                for group, each in result.groups.items()
            ),
        )


def _risks(result: rb.Evaluation) -> list[str]:
    return ["unknown" if np.isnan(risk) else f"{risk:.6g}" for risk in np.atleast_1d(result.risk)]


def summary(result: rb.Evaluation) -> dict[str, Any]:
    groups = {name: summary(each) for name, each in (result.groups or {}).items()}
    return vars(result) | {"groups": groups or None}
