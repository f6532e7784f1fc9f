"""`riskbound evaluate`."""

import math
from typing import Annotated, Any

import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.file_hashes import FileHashes
from riskbound.cli.gate import Gate
from riskbound.cli.input_files import InputFiles
from riskbound.cli.reused_scores import paths_of_scores, reused_scores
from riskbound.cli.shared_options import with_input_files

_DERIVED = ("estimates", "absent_groups")
"""The JSON leaves these out, as they follow from the rest of it and the certificate."""


@with_input_files()
def evaluate(
    certificate: options.Saved,
    files: InputFiles,
    *,
    is_gated: Annotated[
        bool,
        typer.Option(
            "--gate",
            help="Exit 4 if a risk is shown to be above its limit, and 3 if there are too few "
            "examples to tell, or they were calibrated on.",
        ),
    ] = False,
    max_size: Annotated[
        float | None,
        typer.Option(metavar="SIZE", help="Gate, and also exit 4 if the mean size is above this."),
    ] = None,
    every_group: Annotated[
        bool,
        typer.Option("--every-group", help="Gate, and exit 3 if a group has too few examples."),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Measure a certificate's risk and set size on labelled examples."""
    loaded = rb.load(certificate)
    gate = None
    if is_gated or max_size is not None or every_group:
        gate = Gate(loaded, max_size, every_group)
        gate.check_options()
    hashed = [] if gate is None else paths_of_scores(loaded, files)
    with FileHashes(lambda: hashed) as hashes:
        examples = files.for_certificate(loaded, with_labels=True)
        data, rows = examples.data, examples.row_arguments
        if gate is not None:
            gate.check_examples(data)
        with examples.naming_examples(), console.progress("Evaluating"):
            result = loaded.evaluate(data.scores, data.labels, data.groups, **rows)
        reused = reused_scores(loaded, hashed, hashes.records())
    verdict = None if gate is None else gate.verdict(result, reused)
    names = [loss.name for loss in loaded.losses]
    if as_json:
        certified = {"losses": names, "max_risk": loaded.max_risk, "delta": loaded.delta}
        console.say_json(certified | summary(result) | {"gate": verdict and verdict.summary()})
    else:
        _say(loaded, names, result)
        if verdict is not None:
            console.say()
            console.say("\n  ".join([f"Gate {verdict.status}.", *verdict.reasons()]))
    if verdict is not None:
        raise typer.Exit(verdict.exit_code)


def _say(certificate: rb.Certificate, names: list[str], result: rb.Evaluation) -> None:
    limits, confidence = certificate.contents.max_risks, f"{100 * (1 - certificate.delta):.10g}%"
    risks = zip(names, _risks(result), _intervals(result), limits, strict=True)
    for name, risk, interval, limit in risks:
        console.say(f"Risk:       {name} {risk} (certified: at most {limit:g})")
        console.say(f"Interval:   {interval}, with {confidence} confidence")
    console.say(f"Mean size:  {result.mean_size:.6g}")
    console.say(f"Examples:   {result.examples:,}, with n = {result.n:,} toward the risk")
    if result.groups:
        console.say()
        intervals = [f"{name} interval" for name in names]
        console.say_table(
            [certificate.contents.grouping or "", "n", *names, "mean size", *intervals],
            (
                [group, f"{each.n:,}", *_risks(each), f"{each.mean_size:.6g}", *_intervals(each)]
                for group, each in result.groups.items()
            ),
        )


def _risks(result: rb.Evaluation) -> list[str]:
    return ["unknown" if math.isnan(each.risk) else f"{each.risk:.6g}" for each in result.estimates]


def _intervals(result: rb.Evaluation) -> list[str]:
    return [f"{each.low:.6g} to {each.high:.6g}" for each in result.estimates]


def summary(result: rb.Evaluation) -> dict[str, Any]:
    groups = {name: summary(each) for name, each in (result.groups or {}).items()}
    fields = {name: value for name, value in vars(result).items() if name not in _DERIVED}
    return fields | {"groups": groups or None}
