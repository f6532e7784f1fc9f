"""For a family's `fit`: examples in any form that `rb.calibrate` takes, as plain arrays."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from riskbound.api.arguments import Setup
from riskbound.contracts import Family, Loss, Task
from riskbound.data.background import UNSTATED
from riskbound.data.batch import Batch
from riskbound.data.opening import open_new, open_pair
from riskbound.data.row_data import RowData, with_extras
from riskbound.data.settling import SchemaOptions
from riskbound.engine import fit_marks, fit_rows
from riskbound.engine.costs import element_costs
from riskbound.engine.randomness import generator_for_fit, seed_for
from riskbound.plugins import LossLike, as_task
from riskbound.support import threads
from riskbound.support.arrays import Array, Floats, Indices
from riskbound.tasks import ClassTask
from riskbound.tasks.labels import IGNORED_CLASS

__all__ = ["Examples", "Part", "examples"]


class Part(NamedTuple):
    """Some examples, as plugins see them. Lists are flat, with offsets."""

    outputs: Array
    offsets: Indices | None
    extras: dict[str, Array]
    """The extras that the family needs. For lists, each has a value for each item."""
    units: Indices
    """For each example, a number that it shares with those that are not independent of it."""
    values: Floats | None
    """If the sets are intervals, the true values."""
    true_elements: Indices
    """If the sets are masks, the flat positions of the outputs that cost something to miss."""
    costs: Floats
    """What each true element costs. For a loss with no weights or steps, `fnr` gives the costs."""


class Examples(NamedTuple):
    """The examples that a family is to be fitted on, as `examples` returns them."""

    task: Task
    """The task that the data pose."""
    parts: list[Part]
    """The examples, a batch at a time."""
    marks: tuple[int, ...]
    """Keep these as the fitted family's `fit_marks`, so that it refuses to calibrate on them."""
    rng: np.random.Generator
    """A generator, made from `seed`, for whatever the fit draws at random."""


def examples(
    family: Family,
    outputs: Any,
    labels: Any,
    *,
    loss: LossLike,
    units: Any = None,
    extras: Any = None,
    task: str | None = None,
    seed: int = 0,
    classes: Any = None,
    ignore: Any = None,
    class_axis: int | None = None,
    background: Any = UNSTATED,
) -> Examples:
    """Read the examples, or a random choice of them if there are more than a small model needs.

    `task` says that they are as plugins see that task already, which is how `rb.calibrate` passes
    them. The other arguments are those of `rb.calibrate`.
    """
    threads.configure()
    setup = Setup.of(loss, family, SchemaOptions.of(classes, ignore, class_axis, background), None)
    rows = RowData(units=units, extras=extras)
    if task is None:
        dataset = setup.open_all(outputs, labels, rows).given
    else:
        known = as_task(task)
        options = SchemaOptions(ignore=IGNORED_CLASS if isinstance(known, ClassTask) else None)
        dataset = open_new(*open_pair(None, outputs, labels), [known], options, units)
        dataset = with_extras(dataset, [family, *setup.losses], extras)
    chosen_seed = seed_for(seed, needed=True)
    positions = fit_rows.positions_to_fit(dataset, dataset.examples, chosen_seed)
    if len(positions) < dataset.examples:
        dataset = dataset.subset_of_examples(positions)
    parts = dataset.collect(partial(_part, family, setup.measured[0]))
    return Examples(
        dataset.schema.task, parts, fit_marks.marks_of(dataset), generator_for_fit(chosen_seed)
    )


def _part(family: Family, loss: Loss, batch: Batch) -> Part:
    batch.check_no_nan()
    units = batch.all_row_numbers() if batch.units is None else batch.units
    outputs, extras = batch.outputs, batch.needed_for_items(family)
    if batch.schema.task.makes_intervals:
        outputs = batch.schema.task.for_families(outputs)
        return Part(outputs, None, extras, units, batch.labels.values, units[:0], np.zeros(0))
    return Part(outputs, batch.offsets, extras, units, None, *element_costs(loss, batch))
