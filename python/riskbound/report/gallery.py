"""The worst examples, as the page shows them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from riskbound.errors import InputError
from riskbound.report.descriptions import Line, lines_of
from riskbound.report.examples import ReportedExamples
from riskbound.report.measures import risk_of
from riskbound.report.overlays import Overlay, overlay_of
from riskbound.report.worst import Case, losses_shown, worst_cases
from riskbound.support.names import Name
from riskbound.tasks.detection import Detection


class Card(NamedTuple):
    """One example."""

    position: int
    """Among the examples, counted from 0."""
    id: object
    unit: object
    group: Name | None
    losses: list[tuple[str, str]]
    lines: list[Line]
    overlay: Overlay | None


def check_row_data(examples: ReportedExamples, ids: Any, pictures: Any) -> None:
    """Refuse ids and pictures that cannot be those of these examples."""
    dataset = examples.dataset
    by_position = {"ids": ids, "pictures": None if callable(pictures) else pictures}
    for name, values in by_position.items():
        if values is None:
            continue
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__"):
            raise InputError(f"{name} must be a list or an array, with one for each row")
        if len(values) != dataset.given_rows:
            raise InputError(
                f"{name} has {len(values):,} values, but there are {dataset.given_rows:,} rows"
            )
    if pictures is not None and dataset.flat_lists is not None:
        raise InputError(
            "flat scores with units= are lists, whose items cannot have pictures of their own. "
            "Pass a list of arrays, and one picture for each list"
        )


def cards_of(
    examples: ReportedExamples, count: int, ids: Any, pictures: Any, box_classes: Sequence[Name]
) -> list[Card]:
    risks = [risk_of(loss.name) for loss in losses_shown(examples)]
    cards = []
    for case in worst_cases(examples, count):
        try:
            overlay = overlay_of(case, _picture(pictures, case.row))
        except InputError as error:
            raise InputError(error.args[0], case.row) from None
        groups = case.batch.groups
        group = None if groups is None else examples.rule.groups.known[groups[0]]
        losses = [
            (risk.name, risk.written(loss))
            for risk, loss in zip(risks, case.losses, strict=True)
            if not np.isnan(loss)
        ]
        name, unit = _id(examples, ids, case), _unit(examples, case)
        lines = lines_of(case, box_classes)
        cards.append(Card(case.row, name, unit, group, losses, lines, overlay))
    return cards


def _at(values: Any, row: int) -> Any:
    """By position, also in a pandas series, which would look the number up in its index."""
    return getattr(values, "iloc", values)[row]


def _picture(pictures: Any, row: int) -> Any:
    if pictures is None:
        return None
    return pictures(row) if callable(pictures) else _at(pictures, row)


def _id(examples: ReportedExamples, ids: Any, case: Case) -> object:
    if (lists := examples.dataset.flat_lists) is not None:
        return lists.units.names[case.row]
    if ids is not None:
        # Ids may be on a cluster, and are then fetched by the conversion.
        return np.asarray(_at(ids, case.row)).tolist()
    if isinstance(examples.schema.task, Detection):
        records = (_at(each, case.row) for each in (examples.given.outputs, examples.given.labels))
        return next((record["image_id"] for record in records if "image_id" in record), None)
    return None


def _unit(examples: ReportedExamples, case: Case) -> object:
    units = examples.dataset.units
    return None if units is None else units.names[units.codes[case.row]]
