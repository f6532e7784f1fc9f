"""What the certificate itself says of how it was made. No data are needed."""

from typing import NamedTuple

import numpy as np

from riskbound.certificate import wording
from riskbound.certificate.contents import Candidates, Contents, Result
from riskbound.report.measures import Risk, number, risks_of
from riskbound.support.words import plural

_MOST_ROWS = 30
"""A longer table would bury the rest of the page. The certificate's file has every row."""


class Listing(NamedTuple):
    """A table of text, whose first column holds the user's names."""

    title: str
    headers: list[str]
    rows: list[list[object]]
    notes: list[str]


def facts_of(contents: Contents) -> list[tuple[str, str]]:
    """Headings, each with its text."""
    schema, survey = contents.schema, contents.survey
    facts = [] if schema is None else [("Data", wording.about_data(schema, contents.grouping))]
    facts.append(("Examples", wording.reworded(wording.about_examples(contents), schema)))
    if schema is not None and survey is not None:
        facts.append(("Sets", wording.reworded(wording.about_sets(survey, schema.task), schema)))
    if not contents.grouping:
        measured = zip(risks_of(contents), contents.results[0].evidence, strict=True)
        risks = (f"{risk.name}: {risk.written(each.risk)}" for risk, each in measured)
        facts.append(("Measured then", "; ".join(risks)))
    facts.append(("Method", wording.about_method(contents)))
    return facts


def listing_of(contents: Contents) -> Listing | None:
    """Each group's rule, or the safe candidates, if the certificate has either."""
    if contents.candidates is not None:
        return _candidates(contents.candidates, risks_of(contents))
    return _groups(contents, contents.grouping) if contents.grouping else None


def _groups(contents: Contents, noun: str) -> Listing:
    risks, results = risks_of(contents), contents.results
    rows: list[list[object]] = [
        [result.group, f"{result.n:,}", *_measured(result, risks), _rule(contents, result)]
        for result in results[:_MOST_ROWS]
    ]
    notes = []
    if len(results) > len(rows):
        notes.append(
            f"These are the first {len(rows)} of {len(results):,} {plural(noun)}. The "
            "certificate's file has them all."
        )
    headers = [noun, "examples", *(risk.name for risk in risks), "rule"]
    return Listing(f"Each {noun} at calibration", headers, rows, notes)


def _measured(result: Result, risks: list[Risk]) -> list[str]:
    return [risk.written(each.risk) for risk, each in zip(risks, result.evidence, strict=True)]


def _rule(contents: Contents, result: Result) -> str:
    if result.certified:
        return wording.rule_at(contents, result.lam)
    return f"too few examples, so keep {'everything' if result.lam > 0 else 'nothing'}"


def _candidates(candidates: Candidates, risks: list[Risk]) -> Listing:
    best, safe = candidates.best_index, np.flatnonzero(candidates.is_safe).tolist()
    shown = [best, *(position for position in safe if position != best)][:_MOST_ROWS]
    rows: list[list[object]] = [
        [
            candidates._replace(best_index=position).best_in_words(),
            f"{position} (chosen)" if position == best else str(position),
            *map(Risk.written, risks, candidates.risks[position]),
            number(candidates.p_values[position]),
        ]
        for position in shown
    ]
    notes = [
        f"{len(safe):,} of the {len(candidates.is_safe):,} candidates are safe, and nothing is "
        "promised for the others. The smaller a p-value, the stronger the evidence."
    ]
    if len(safe) > len(shown):
        notes.append(f"Only {len(shown)} are listed. The certificate's file has them all.")
    headers = ["candidate", "number", *(risk.name for risk in risks), "p-value"]
    return Listing("The safe candidates", headers, rows, notes)
