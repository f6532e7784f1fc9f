"""What the certificate promises, what that rests on, and what it does not promise."""

from typing import NamedTuple

from riskbound.bounds import Anytime
from riskbound.certificate import wording
from riskbound.certificate.contents import Contents
from riskbound.report.measures import Risk, risks_of
from riskbound.support.words import percent, plural


class Point(NamedTuple):
    """An item of a list: a few words in bold, and the rest."""

    lead: str
    rest: str


class Promise(NamedTuple):
    """The part of the page that a reviewer reads first."""

    claims: list[str]
    """One for each risk."""
    confidence: str
    rule: str
    cautions: list[str]
    assumptions: list[Point]
    not_promised: list[Point]
    exact_words: str


def promise_of(contents: Contents) -> Promise:
    return Promise(
        _claims(contents),
        _confidence(contents),
        _rule(contents),
        _cautions(contents),
        _assumptions(contents),
        _not_promised(contents),
        wording.guarantee(contents),
    )


def _rule(contents: Contents) -> str:
    if contents.grouping:
        return f"each {contents.grouping} has its own, which is listed at the end of this page"
    return wording.rule(contents)


def _cautions(contents: Contents) -> list[str]:
    cautions = wording.cautions_of(contents)
    small = sum(not result.certified for result in contents.results)
    if small and contents.grouping:
        cautions.append(
            f"{small:,} of the {len(contents.results):,} {plural(contents.grouping)} had too few "
            "examples to certify. There the rule ignores the model, which keeps the promise but "
            "gives sets of no use"
        )
    return cautions


def _claims(contents: Contents) -> list[str]:
    is_pooled = contents.weighting is not None and contents.weighting.is_pooled
    whole = "unit" if is_pooled and contents.rows is not None else "sequence"
    scope = f"for each {contents.grouping}, " if contents.grouping else ""
    if contents.candidates is not None:
        scope = "for each safe candidate, "
    risks = risks_of(contents)
    promises = contents.promises or [None for _ in risks]
    return [
        scope + (wording.reworded(promise, contents.schema, whole) if promise else _limit(risk))
        for risk, promise in zip(risks, promises, strict=True)
    ]


def _limit(risk: Risk) -> str:
    assert risk.limit is not None
    return f"on average, the {risk.name} is at most {risk.written(risk.limit)}"


def _confidence(contents: Contents) -> str:
    origin = "The rule was set on a sample of examples with known answers, the calibration set."
    if contents.bound.guarantee == "on-average":
        return (
            f"{origin} The promise holds on average over such samples, and comes with no level of "
            "confidence: this one rule may well be somewhat above the limit."
        )
    chance = percent(contents.delta)
    if contents.bound.guarantee == "asymptotic":
        return (
            f"{origin} The chance that it was so unlucky that the promise is false is about "
            f"{chance}. That is an approximation for large samples: the true chance can be higher."
        )
    words = (
        f"{origin} A sample can be unlucky, and the chance of drawing one so unlucky that the "
        f"promise is false is at most {chance}."
    )
    if contents.grouping:
        words += f" That one chance covers all the {plural(contents.grouping)} together."
    if isinstance(contents.bound, Anytime):
        words += " It still does if examples are added and the rule is set again."
    return words


def _assumptions(contents: Contents) -> list[Point]:
    independent = (
        "Rows that belong together, such as those of one patient or one document, were declared as "
        "units. No two units may be related."
        if contents.rows is not None
        else "Several examples from one patient, user or document, counted apart, would make the "
        "evidence look stronger than it is."
    )
    points = [
        Point(
            "New examples are like those of the calibration set.",
            "If the users, the devices or the times change, the promise may no longer hold.",
        ),
        Point("The examples are independent.", independent),
        Point(
            "The model is unchanged, and never saw the calibration set.",
            "A model that is trained again needs a new certificate.",
        ),
        Point("The labels are right.", "Mistakes are counted against the labels as given."),
    ]
    if contents.weighting is not None and not contents.weighting.is_pooled:
        limit = f"The largest, {contents.weighting.max_weight:g}, was fixed before seeing the data."
        points.append(Point("The weights say how much each example matters.", limit))
    return points


def _not_promised(contents: Contents) -> list[Point]:
    parts = {
        None: Point("Any one class or group.", "Some may fare much worse than the average."),
        "group": Point(
            "Any one class, or any part of a group.", "Some may fare much worse than their group."
        ),
        "class": Point("Any part of a class.", "Some may fare much worse than their class."),
    }
    points = [
        Point("Any single example.", "The limit is on an average over many."),
        parts[contents.grouping],
    ]
    if contents.family is not None:
        why = "A weak model can keep the promise too, with sets that are of little use."
        points.append(Point("That the model is good.", why))
    return points
