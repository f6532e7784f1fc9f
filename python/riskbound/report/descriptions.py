"""One example in words: what was true, and what its set held."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound import kernels
from riskbound.contracts import Schema
from riskbound.data.token_batches import is_of_sequences
from riskbound.report.measures import is_decision, number
from riskbound.report.worst import Case
from riskbound.support.arrays import Array, Mask
from riskbound.support.names import Name
from riskbound.tasks import ClassTask
from riskbound.tasks.detection import Detection
from riskbound.tasks.grades import Cascade
from riskbound.tasks.intervals import has_row_of_values

_MOST_ITEMS = 6
"""A set may hold a thousand classes, of which so many are named."""
_VALUE_DIGITS = 5
"""A value gets more digits than a risk, so that it is seen on which side of a limit it lies."""


class Item(NamedTuple):
    """A name or a value, and a remark on it such as its score."""

    name: object
    remark: str = ""


class Line(NamedTuple):
    """A heading, the first few of its items, and how many more there are."""

    heading: str
    items: list[Item]
    more: int = 0


def _value(heading: str, text: object) -> Line:
    return Line(heading, [Item(text)])


def lines_of(case: Case, box_classes: Sequence[Name]) -> list[Line]:
    """The example in words. For a third party's task, that may be only the size of its set."""
    schema = case.batch.schema
    task = schema.task
    outputs, labels, sets = case.batch.outputs[0], case.batch.labels.values[0], case.sets[0]
    if isinstance(task, Detection):
        return _boxes(labels, kept_boxes(sets), box_classes)
    if is_decision(schema):
        return _decision(schema, outputs, labels, sets)
    if task.makes_intervals and (schema.ndim <= 2 or has_row_of_values(schema)):
        return _intervals(labels, sets)
    if is_of_sequences(schema):
        return _tokens(schema, labels, sets)
    if isinstance(task, ClassTask) and schema.ndim == 2:
        is_true = np.arange(len(sets)) == labels
        return [
            _scored("true class", schema, outputs, is_true),
            _scored("set", schema, outputs, sets),
        ]
    if task.sets_are_classes and task.labels_are_elements:
        kinds = outcomes(case)._asdict().items()
        return [_scored(heading, schema, outputs, mask) for heading, mask in kinds]
    if has_outcomes(schema):
        found, missed, added = (f"{np.count_nonzero(mask):,}" for mask in outcomes(case))
        noun = task.elements if task.labels_are_elements else "pixels"
        lines = [_value(f"{noun} found", found), _value("missed", missed)]
        return [*lines, _value("added", added)] if task.labels_are_elements else lines
    return [_value("set size", number(task.size(case.sets)[0]))]


class Outcomes(NamedTuple):
    """What became of each of an example's labels. Those that are ignored are in none."""

    found: Mask
    missed: Mask
    added: Mask
    """False elements that are in the set, where there is a label for each element."""


def has_outcomes(schema: Schema) -> bool:
    return schema.task.labels_are_elements or schema.task.sets_hold_labels


def outcomes(case: Case) -> Outcomes:
    task, (labels, ignored, _) = case.batch.schema.task, case.batch.labels
    if task.labels_are_elements:
        is_true, is_kept = labels[0] > 0, case.sets[0]
        is_false = ~is_true if ignored is None else ~is_true & ~ignored[0]
        return Outcomes(is_true & is_kept, is_true & ~is_kept, is_false & is_kept)
    is_known, is_covered = task.known_labels(labels)[0], task.covered(labels, case.sets)[0]
    return Outcomes(is_known & is_covered, is_known & ~is_covered, np.zeros_like(is_known))


def kept_boxes(sets: Array) -> Mask:
    """Which of an image's items are in its set, which is a mask or else each box's margin."""
    return sets if sets.dtype == np.bool_ else sets > -np.inf


def _name(schema: Schema, column: int) -> object:
    if schema.is_ragged:
        return f"item {column}"
    names = schema.classes or schema.columns
    return names[column] if names else f"class {column}"


def _scored(heading: str, schema: Schema, scores: Array, mask: Mask) -> Line:
    """The marked classes or items, the highest score first."""
    columns = np.flatnonzero(mask)
    shown = columns[np.argsort(-scores[columns].astype(np.float64), kind="stable")][:_MOST_ITEMS]
    items = [Item(_name(schema, at), f"score {number(float(scores[at]))}") for at in shown.tolist()]
    return Line(heading, items, len(columns) - len(items))


def _decision(schema: Schema, score: Array, label: Array, is_kept: Mask) -> list[Line]:
    verb = schema.task.flag_verb
    lines = [
        _value("score", number(float(score), _VALUE_DIGITS)),
        _value("decision", verb if is_kept else f"not {verb}"),
    ]
    if isinstance(schema.task, Cascade):
        qualities = [Item(number(label[0]), "cheap"), Item(number(label[1]), "costly")]
        return [*lines, Line("quality", qualities)]
    if label.dtype != np.bool_:
        return [*lines, _value("quality", number(float(label)))]
    return [*lines, _value("truth", (schema.classes or ("negative", "positive"))[int(label)])]


def _intervals(values: Array, intervals: Array) -> list[Line]:
    def span(ends: Array) -> str:
        low, high = (number(float(end), _VALUE_DIGITS) for end in ends)
        return f"{low} to {high}" if ends[0] <= ends[1] else "empty"

    if not values.ndim:
        truth = number(float(values), _VALUE_DIGITS)
        return [_value("true value", truth), _value("interval", span(intervals))]
    outside = np.flatnonzero((values < intervals[:, 0]) | (values > intervals[:, 1]))
    items = [
        Item(f"value {at} is {number(values[at], _VALUE_DIGITS)}", span(intervals[at]))
        for at in outside[:_MOST_ITEMS].tolist()
    ]
    return [Line("outside the interval", items, len(outside) - len(items))]


def _tokens(schema: Schema, labels: Array, sets: Mask) -> list[Line]:
    tokens = np.flatnonzero(labels >= 0)
    missed = tokens[~sets[tokens, labels[tokens]]]
    items = [Item(_name(schema, labels[at]), f"token {at}") for at in missed[:_MOST_ITEMS].tolist()]
    return [
        _value("tokens that count", f"{len(tokens):,}"),
        Line("missed", items, len(missed) - len(items)),
    ]


def _boxes(items: Array, is_kept: Mask, classes: Sequence[Name]) -> list[Line]:
    name_of = {kernels.class_code(name): name for name in classes}

    def by_class(heading: str, mask: Mask) -> Line:
        counts = Counter(items["class"][mask].tolist())
        shown = [
            Item(_class_name(name_of[code]), f"×{count:,}")
            for code, count in counts.most_common(_MOST_ITEMS)
        ]
        return Line(heading, shown, len(counts) - len(shown))

    return [by_class("true objects", items["is_object"]), by_class("boxes kept", is_kept)]


def _class_name(name: Name) -> str:
    return name if isinstance(name, str) else f"class {name}"
