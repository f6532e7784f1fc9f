"""Putting the page together."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from riskbound import _core, parameters
from riskbound.certificate import Certificate
from riskbound.certificate.as_calibrated import check_as_calibrated
from riskbound.certificate.calibration_files import CalibrationFiles
from riskbound.certificate.evaluation import Evaluation
from riskbound.certificate.provenance import FileRecord
from riskbound.data.row_data import RowData
from riskbound.data.token_batches import Labelled
from riskbound.errors import InputError, require
from riskbound.report import calibration, charts, classes, gallery, rendering, results
from riskbound.report.examples import Examples
from riskbound.report.measures import risks_of
from riskbound.report.promise import promise_of
from riskbound.support.atomic import replacing

_MOST_WORST = 50
"""Each may have a picture, and more would make the page too large to send."""


class _Findings(NamedTuple):
    """The parts of the page that need labelled examples."""

    evaluation: Evaluation
    verdict: results.Verdict
    overall: list[results.Cell]
    promised: results.Table | None
    unpromised: results.Table | None
    tradeoffs: list[charts.Chart]
    size_name: str
    sizes: charts.Sizes
    cards: list[gallery.Card] | None
    """None if the user wants none."""
    has_units: bool


def page(
    certificate: Certificate,
    outputs: Any = None,
    labels: Any = None,
    groups: Any = None,
    *,
    units: Any = None,
    sample_weight: Any = None,
    extras: Any = None,
    ids: Any = None,
    pictures: Any = None,
    worst: int = 6,
    title: str = "Risk report",
    files: Sequence[FileRecord] = (),
    path: str | os.PathLike[str] | None = None,
) -> str:
    """The page as text, which is also saved if there is a `path`. It needs the extra "report".

    The examples come as for `evaluate`. Without them, the page has the promise and its origin.
    It shows the `worst` examples under their `ids`, over their `pictures`: a sequence of images,
    or a function from an example's position to its image. `files` are those that the examples
    were read from, in the form of `cert.files`.
    """
    check_installed()
    worst = parameters.whole(worst, "worst", at_least=0)
    if worst > _MOST_WORST:
        raise InputError(f"worst must be at most {_MOST_WORST}, got {worst:,}")
    given = Labelled(outputs, labels, RowData(groups, units, sample_weight, extras))
    findings = None
    if outputs is not None and labels is not None:
        findings = _findings(certificate, given, ids, pictures, worst)
    elif any(each is not None for each in (outputs, labels, *given.rows, ids, pictures)):
        raise InputError(
            "a report on examples needs both their outputs and their labels. For the promise "
            "alone, pass no data"
        )
    contents = certificate.contents
    calibrated_on = CalibrationFiles(certificate.files)
    text = rendering.render(
        title=title,
        contents=contents,
        risks=risks_of(contents),
        promise=promise_of(contents),
        facts=calibration.facts_of(contents),
        listing=calibration.listing_of(contents),
        findings=findings,
        files=files,
        has_reused_files=any(each in calibrated_on for each in files),
        version=_core.VERSION,
    )
    if path is not None:
        save(text, path)
    return text


def save(text: str, path: str | os.PathLike[str]) -> None:
    """Whatever happens, `path` holds its old content or the new, whole."""
    with replacing(path) as file:
        file.write(text.encode())


def check_installed() -> None:
    """Refuse before any work is done, and name the one extra that has both libraries."""
    for module in ("jinja2", "matplotlib"):
        require(module, extra="report")


def _findings(
    certificate: Certificate, given: Labelled, ids: Any, pictures: Any, worst: int
) -> _Findings:
    rows = given.rows
    check_as_calibrated(certificate.contents, rows.units, rows.sample_weight)
    examples = Examples.of(certificate, given)
    gallery.check_row_data(examples, ids, pictures)
    result = certificate.evaluate(given.outputs, given.labels, **rows._asdict())
    box_classes = classes.box_classes(examples)
    promised = results.promised_table(examples, result)
    worst_groups = [] if promised is None else [row.name for row in promised.rows]
    return _Findings(
        evaluation=result,
        verdict=results.verdict_of(examples, result),
        overall=results.overall_cells(examples, result),
        promised=promised,
        unpromised=results.unpromised_table(examples, classes.class_results(examples, box_classes)),
        tradeoffs=charts.tradeoff_charts(examples, worst_groups),
        size_name=charts.size_name(examples.schema),
        sizes=charts.sizes_of(examples, result.mean_size),
        cards=gallery.cards_of(examples, worst, ids, pictures, box_classes) if worst else None,
        has_units=examples.dataset.units is not None,
    )
