"""Finding the examples with the highest losses, in one pass and in little memory."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from riskbound import kernels
from riskbound.certificate.rule import Rule
from riskbound.contracts import Loss
from riskbound.data.batch import Batch
from riskbound.losses import Fnr
from riskbound.report.examples import ReportedExamples
from riskbound.scoring.averaging import measured_losses
from riskbound.scoring.losses import applicable
from riskbound.scoring.ranges import Range
from riskbound.support.arrays import Array, Floats
from riskbound.tasks.classes import ClassTask, Multiclass, background_index
from riskbound.tasks.masks import Multilabel


class Case(NamedTuple):
    """One example with its set."""

    rank: tuple[float, float, int]
    """The worst sorts first: by its loss, by how far off the model was, and then by its row."""
    row: int
    losses: Floats
    batch: Batch
    """Of this example alone, with no offsets."""
    sets: Array
    """That batch's sets."""


def losses_shown(examples: ReportedExamples) -> list[Loss]:
    """Under a limit on a tail, an example shows the loss itself, which says more than 0 or 1."""
    return [Fnr()] if _has_masks_of_classes(examples) else measured_losses(examples.losses)


def _has_masks_of_classes(examples: ReportedExamples) -> bool:
    """With a guarantee for each label, the task is that of one label, but rows may have many."""
    dataset = examples.dataset
    if dataset.class_split is None or dataset.labels is None:
        return False
    is_mask = dataset.labels.shape == dataset.outputs.shape
    return is_mask and isinstance(examples.schema.task, Multiclass)


def _as_multilabel(batch: Batch) -> Batch:
    schema = replace(batch.schema, task=Multilabel(), background=None)
    is_true = replace(batch, schema=schema).labels.values.copy()
    if batch.schema.background is not None:
        is_true[:, background_index(batch.schema)] = False
    return replace(batch, schema=replace(schema, ignore=None), given_labels=is_true)


def worst_cases(examples: ReportedExamples, count: int) -> list[Case]:
    """Up to so many examples whose loss is above 0, the worst first."""
    losses, are_masks = losses_shown(examples), _has_masks_of_classes(examples)
    work = partial(_worst_of_batch, examples.rule, losses, are_masks, count)
    cases: list[Case] = examples.whole.fold(work, partial(_merged, count))
    return cases


def _merged(count: int, parts: list[list[Case]]) -> list[Case]:
    return sorted(chain.from_iterable(parts), key=lambda case: case.rank)[:count]


def _worst_of_batch(
    rule: Rule, losses: Sequence[Loss], are_masks: bool, count: int, batch: Batch
) -> list[Case]:
    sets = rule.sets(batch)
    batch = _as_multilabel(batch) if are_masks else batch
    columns = np.array([applicable(loss, batch).column(sets) for loss in losses])
    scales = np.array([[Range.of(loss).scale] for loss in losses])
    badness = np.where(columns > 0, columns / scales, 0).sum(axis=0)
    positions = np.flatnonzero(badness)
    if not len(positions):
        return []
    gaps = _gaps(batch, sets)
    order = np.lexsort((-gaps[positions], -badness[positions]))
    cases = []
    for position in positions[order[:count]].tolist():
        alone = np.array([position])
        items = None
        if batch.offsets is not None:
            items = np.arange(batch.offsets[position], batch.offsets[position + 1])[None]
        row = int(batch.row_numbers(alone)[0])
        rank = (-badness[position], -gaps[position], row)
        its_sets = sets[alone if items is None else items]
        cases.append(
            Case(rank, row, columns[:, position].copy(), batch.take(alone, items), its_sets)
        )
    return cases


def _gaps(batch: Batch, sets: Array) -> Floats:
    """How far off the model was. It orders equal losses, of which a loss of 0 or 1 has many."""
    task = batch.schema.task
    if batch.offsets is not None:
        return np.zeros(len(batch))
    outputs, labels = batch.outputs, batch.labels.values
    if task.makes_intervals:
        with np.errstate(invalid="ignore"):
            outside = np.maximum(sets[..., 0] - labels, labels - sets[..., 1])
        return np.asarray(kernels.per_example(np.where(outside > 0, outside, 0)).sum(axis=1))
    if outputs.ndim == 1:
        return np.where(sets, 1.0, -1.0) * outputs
    if isinstance(task, ClassTask) and outputs.ndim == 2:
        return -outputs[np.arange(len(labels)), labels].astype(np.float64)
    if labels.dtype == np.bool_ and labels.shape == sets.shape:
        return kernels.count(labels != sets).astype(np.float64)
    return np.zeros(len(batch))
