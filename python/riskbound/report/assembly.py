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
from riskbound.report.examples import ReportedExamples
from riskbound.report.measures import risks_of, size_name
from riskbound.report.promise import promise_of
from riskbound.support.atomic import replacing

_MOST_WORST = 50
"""Each may have a picture, and more would make the page too large to send."""


class _Findings(NamedTuple):
    """The parts of the page that need labelled examples."""

    evaluation: Evaluation
    verdict: results.Verdict
    overall: list[results.Cell]
    promised: results.RiskTable | None
    unpromised: results.RiskTable | None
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
    """Write a page of HTML about a certificate, and return it as text. It needs the extra "report".

    - `outputs`, `labels`, `groups`, `units`, `sample_weight`, `extras`: labelled examples, as
      `evaluate` takes them. Without them, the page has only the promise and its origin.
    - `worst`: how many of the examples with the highest losses are shown, at most 50.
    - `ids`: a name for each row, under which it is shown.
    - `pictures`: the images over which the worst examples are drawn. It is a sequence with one for
      each row, or a function from a row's position to its image.
    - `title`: the page's heading.
    - `files`: the files that the examples were read from, in the form of `cert.files`.
    - `path`: where to save the page, if anywhere.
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
    examples = ReportedExamples.of(certificate, given)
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
        size_name=size_name(examples.schema),
        sizes=charts.sizes_of(examples, result.mean_size),
        cards=gallery.cards_of(examples, worst, ids, pictures, box_classes) if worst else None,
        has_units=examples.dataset.units is not None,
    )
