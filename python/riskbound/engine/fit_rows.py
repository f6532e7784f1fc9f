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
from riskbound.errors import InputError, NotCertifiable, PluginError, with_row_numbers
from riskbound.plugins import check_declarations
from riskbound.plugins.state import private_copy, set_state
from riskbound.support.arrays import Array, Indices
from riskbound.tasks.labels import as_mask
from riskbound.tasks.masks import Multilabel

_ONE_IN = 5
"""A fifth of the examples fit. The bound on the rest is then about a ninth wider."""

_MOST_ELEMENTS = 1 << 24
"""Of large examples, only as many are set aside as hold about so many outputs."""

_FEWEST_LARGE_EXAMPLES = 8
"""However large the examples are, fewer than this show too little of how they vary."""


class FitAndRest(NamedTuple):
    """A fitted family, and the examples that are left."""

    family: Family
    rest: Dataset
    set_aside: int


def positions_to_fit(dataset: Dataset, most: int, seed: int | None) -> Indices:
    """Up to `most` examples at random, and fewer if they are large.

    Their size is judged by a few that are always among them, so the others have no say in the fit.
    """
    first = chosen_to_fit(dataset.examples, min(most, _FEWEST_LARGE_EXAMPLES), seed)
    elements = sum(dataset.subset_of_examples(first).collect(_size))
    count = max(_MOST_ELEMENTS * len(first) // max(elements, 1), len(first))
    return chosen_to_fit(dataset.examples, min(count, most), seed)


def _size(batch: Batch) -> int:
    return batch.given_outputs.size


def fit_on_part(problem: Problem, dataset: Dataset, *, is_by_class: bool) -> FitAndRest:
    """The fit depends only on the examples that are set aside, their number and the seed."""
    ready = private_copy(problem.family).without_fit(dataset.schema.task.name)
    if ready is not None:
        return FitAndRest(_checked(problem.family, ready), dataset, set_aside=0)
    if dataset.examples < _ONE_IN:
        raise NotCertifiable(
            f"{dataset.examples} examples are too few to fit {problem.family} on a fifth of them"
        )
    if isinstance(dataset.schema.task, RecordTask):
        raise InputError(f"on {dataset.schema.task.name}, fit {problem.family} yourself, first")
    is_left = np.ones(dataset.examples, np.bool_)
    positions = positions_to_fit(dataset, dataset.examples // _ONE_IN, problem.seed)
    is_left[positions] = False
    fitting = dataset.subset_of_examples(positions)

    fitted = fit_on_batches(
        private_copy(problem.family),
        problem.measured[0],
        fitting.collect(_checked_batch),
        max_risk=problem.targets[0].max_risk,
        seed=problem.seed,
        is_by_class=is_by_class,
    )
    if not fitted.fit_marks:
        set_state(fitted, {"fit_marks": fit_marks.marks_of(fitting)})
    return FitAndRest(fitted, dataset.subset_of_examples(np.flatnonzero(is_left)), len(positions))


def _checked_batch(batch: Batch) -> Batch:
    """A fault is raised here, where the error can still name the example."""
    batch.check_no_nan()
    return batch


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
    rows = _FitArguments.of(batches, [family, loss], is_by_class=is_by_class)
    optional: dict[str, Any] = {
        "units": rows.units,
        "extras": rows.extras or None,
        "task": rows.task,
        "max_risk": max_risk,
        "seed": seed,
    }
    taken = accepted(family.fit, list(optional), optional)
    if not len(rows.numbers):
        raise NotCertifiable(f"every example that was set aside to fit {family} is ignored")
    with with_row_numbers(rows.numbers):
        return _checked(family, family.fit(rows.outputs, rows.labels, loss=loss, **taken))


def _checked(family: Family, fitted: object) -> Family:
    if not isinstance(fitted, Family) or not fitted.is_fitted:
        raise PluginError(f"fit of {family} must return a fitted family, got {fitted!r:.100}")
    check_declarations(fitted)
    if not set(fitted.needs) <= set(family.needs):
        raise PluginError(f"fit of {family} returned a family that needs further extras")
    return private_copy(fitted)


class _FitArguments(NamedTuple):
    """Examples as plugins see them: arrays, or lists with an array for each if sizes differ."""

    task: str
    numbers: Indices
    """Each one's number in the data."""
    outputs: Any
    labels: Any
    units: Array | None
    extras: dict[str, Any]

    @classmethod
    def of(
        cls, batches: Sequence[Batch], plugins: Sequence[Plugin], *, is_by_class: bool
    ) -> "_FitArguments":
        parts: list[_FitArguments] = []
        for batch in batches:
            with with_row_numbers(batch.all_row_numbers()):
                parts.append(cls._of_batch(plugins, is_by_class, batch))
        first = parts[0]
        return cls(
            first.task,
            _joined([part.numbers for part in parts]),
            _joined([part.outputs for part in parts]),
            _joined([part.labels for part in parts]),
            None if first.units is None else _joined([part.units for part in parts]),
            {name: _joined([part.extras[name] for part in parts]) for name in first.extras},
        )

    @classmethod
    def _of_batch(
        cls, plugins: Sequence[Plugin], is_by_class: bool, batch: Batch
    ) -> "_FitArguments":
        task, schema, numbers = batch.schema.task.name, batch.schema, batch.all_row_numbers()
        extras: dict[str, Any] = {
            name: each for plugin in plugins for name, each in batch.needed_by(plugin).items()
        }
        if batch.offsets is not None:
            flat = batch.per_item(lambda lists: lists.labels.values, elementwise=True)
            as_lists = partial(_as_lists, batch.offsets.tolist())
            extras |= {name: as_lists(extras[name]) for name in extras if name in batch.item_extras}
            return cls(task, numbers, as_lists(batch.outputs), as_lists(flat), batch.units, extras)
        mask = schema.label_for_each_output(batch.given_labels, batch.outputs.shape)
        if is_by_class and mask is not None and mask.ndim == 2:
            # With a guarantee for each label, any number of them may be true.
            labels = as_mask(mask, batch.mask_values, schema.ignore).values
            return cls(Multilabel.name, numbers, batch.outputs, labels, batch.units, extras)
        labels, _, is_ignored = batch.labels
        # Examples of the background stay, as their sets count toward the mean size.
        if is_ignored is None or schema.background is not None:
            return cls(task, numbers, batch.outputs, labels, batch.units, extras)
        kept = np.flatnonzero(~is_ignored)
        units = None if batch.units is None else batch.units[kept]
        extras = {name: column[kept] for name, column in extras.items()}
        return cls(task, numbers[kept], batch.outputs[kept], labels[kept], units, extras)


def _as_lists(offsets: list[int], items: Array) -> list[Array]:
    return [items[start:stop] for start, stop in pairwise(offsets)]


def _joined(parts: Sequence[Any]) -> Any:
    if all(isinstance(part, np.ndarray) and part.shape[1:] == parts[0].shape[1:] for part in parts):
        return np.concatenate(parts)
    return [example for part in parts for example in part]
