"""Fitting a family on some of the examples, so that the others can calibrate it.

The fit never sees those others, so to them the fitted family is as good as fixed in advance.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from riskbound.contracts import Family, Loss, Plugin, RecordTask
from riskbound.contracts.plugin import accepted
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.engine import fit_marks
from riskbound.engine.problem import Problem
from riskbound.engine.randomness import chosen_to_fit
from riskbound.errors import InputError, NotCertifiable, PluginError
from riskbound.plugins import check_declarations
from riskbound.plugins.state import private_copy, set_state
from riskbound.support.arrays import Array
from riskbound.tasks.labels import as_mask
from riskbound.tasks.masks import Multilabel

_ONE_IN = 5
"""A fifth of the examples fit. The bound on the rest is then about a ninth wider."""

_MOST_EXAMPLES = 8192
_MOST_ELEMENTS = 1 << 24
"""Of large data no more than this is set aside. More would hardly improve a small model."""

_FEWEST_LARGE_EXAMPLES = 8
"""However large the examples are, fewer than this show too little of how they vary."""


class Fit(NamedTuple):
    """A fitted family, and the examples that are left."""

    family: Family
    rest: Dataset
    set_aside: int


def most_examples(dataset: Dataset) -> int:
    """The most examples that are worth fitting on."""
    elements_each = max(dataset.size // dataset.examples, 1)
    return min(max(_MOST_ELEMENTS // elements_each, _FEWEST_LARGE_EXAMPLES), _MOST_EXAMPLES)


def fit_on_part(problem: Problem, dataset: Dataset, *, is_by_class: bool) -> Fit:
    """Which examples fit depends only on their number and on the seed."""
    ready = private_copy(problem.family).without_fit(dataset.schema.task.name)
    if ready is not None:
        return Fit(_checked(problem.family, ready), dataset, set_aside=0)
    count = min(dataset.examples // _ONE_IN, most_examples(dataset))
    if not count:
        raise NotCertifiable(
            f"{dataset.examples} examples are too few to fit {problem.family} on a fifth of them"
        )
    if isinstance(dataset.schema.task, RecordTask):
        raise InputError(f"on {dataset.schema.task.name}, fit {problem.family} yourself, first")
    is_left = np.ones(dataset.examples, np.bool_)
    positions = chosen_to_fit(dataset.examples, count, problem.seed)
    is_left[positions] = False
    fitting = dataset.subset_of_examples(positions)

    fitted = fit_on_batches(
        private_copy(problem.family),
        problem.measured[0],
        fitting.collect(lambda batch: batch),
        max_risk=problem.targets[0].max_risk,
        seed=problem.seed,
        is_by_class=is_by_class,
    )
    if not fitted.fit_marks:
        set_state(fitted, {"fit_marks": fit_marks.marks_of(fitting)})
    return Fit(fitted, dataset.subset_of_examples(np.flatnonzero(is_left)), count)


def fit_on_batches(
    family: Family,
    loss: Loss,
    batches: Sequence[Batch],
    *,
    max_risk: float,
    seed: int | None,
    is_by_class: bool = False,
) -> Family:
    """Call the family's `fit` as the contract says, and check what it returns."""
    rows = _Rows.of(batches, [family, loss], is_by_class=is_by_class)
    optional: dict[str, Any] = {
        "units": rows.units,
        "extras": rows.extras or None,
        "task": rows.task,
        "max_risk": max_risk,
        "seed": seed,
    }
    taken = accepted(family.fit, list(optional), optional)
    return _checked(family, family.fit(rows.outputs, rows.labels, loss=loss, **taken))


def _checked(family: Family, fitted: object) -> Family:
    if not isinstance(fitted, Family) or not fitted.is_fitted:
        raise PluginError(f"fit of {family} must return a fitted family, got {fitted!r:.100}")
    check_declarations(fitted)
    if not set(fitted.needs) <= set(family.needs):
        raise PluginError(f"fit of {family} returned a family that needs further extras")
    return private_copy(fitted)


class _Rows(NamedTuple):
    """Examples as plugins see them: arrays, or lists with an array for each if sizes differ."""

    task: str
    outputs: Any
    labels: Any
    units: Array | None
    extras: dict[str, Any]

    @classmethod
    def of(
        cls, batches: Sequence[Batch], plugins: Sequence[Plugin], *, is_by_class: bool
    ) -> "_Rows":
        parts = [cls._of_batch(plugins, is_by_class, batch) for batch in batches]
        first = parts[0]
        return cls(
            first.task,
            _joined([part.outputs for part in parts]),
            _joined([part.labels for part in parts]),
            None if first.units is None else _joined([part.units for part in parts]),
            {name: _joined([part.extras[name] for part in parts]) for name in first.extras},
        )

    @classmethod
    def _of_batch(cls, plugins: Sequence[Plugin], is_by_class: bool, batch: Batch) -> "_Rows":
        batch.check_no_nan()
        task, schema = batch.schema.task.name, batch.schema
        extras: dict[str, Any] = {
            name: each for plugin in plugins for name, each in batch.needed_by(plugin).items()
        }
        if batch.offsets is not None:
            flat = batch.per_item(lambda lists: lists.labels.values, elementwise=True)
            as_lists = partial(_as_lists, batch.offsets.tolist())
            extras |= {name: as_lists(extras[name]) for name in extras if name in batch.item_extras}
            return cls(task, as_lists(batch.outputs), as_lists(flat), batch.units, extras)
        mask = schema.label_for_each_output(batch.given_labels, batch.outputs.shape)
        if is_by_class and mask is not None and mask.ndim == 2:
            # With a guarantee for each label, any number of them may be true.
            labels = as_mask(mask, batch.mask_values, schema.ignore).values
            return cls(Multilabel.name, batch.outputs, labels, batch.units, extras)
        labels, _, is_ignored = batch.labels
        # Examples of the background stay, as their sets count toward the mean size.
        if is_ignored is None or schema.background is not None:
            return cls(task, batch.outputs, labels, batch.units, extras)
        kept = np.flatnonzero(~is_ignored)
        units = None if batch.units is None else batch.units[kept]
        extras = {name: column[kept] for name, column in extras.items()}
        return cls(task, batch.outputs[kept], labels[kept], units, extras)


def _as_lists(offsets: list[int], items: Array) -> list[Array]:
    return [items[start:stop] for start, stop in pairwise(offsets)]


def _joined(parts: Sequence[Any]) -> Any:
    if all(isinstance(part, np.ndarray) and part.shape[1:] == parts[0].shape[1:] for part in parts):
        return np.concatenate(parts)
    return [example for part in parts for example in part]
