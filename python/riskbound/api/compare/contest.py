"""Trying each family in turn, on one reading of the data."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from riskbound.api.compare.contestant import Contestant, unmeasured
from riskbound.api.compare.lineup import plain_families
from riskbound.api.compare.result import FamilyResult
from riskbound.api.compare.splits import Splits
from riskbound.contracts import Family, Loss, RecordTask
from riskbound.data.dataset import Dataset
from riskbound.errors import InputError, NotCertifiable
from riskbound.plugins import tasks_of_family

_ROWS_LOOKED_AT = 32
"""So many rows show whether the labels take only a few values."""

_FEW_VALUES = 5
"""An interval has up to three columns, which could be three classes with two stray labels."""


def try_each(
    lineup: Mapping[str, Family],
    contestant_of: Callable[[str], Contestant],
    losses: Sequence[Loss],
    splits: Splits,
    *,
    is_default: bool,
) -> dict[str, FamilyResult]:
    """Each family's result, of which at least one has a certified split.

    The first family that takes the data settles what they mean. Of a default lineup, those for
    other kinds of data are left out.
    """
    results: dict[str, FamilyResult] = {}
    refusals: dict[str, ValueError] = {}
    settled: Dataset | None = None
    for label, family in lineup.items():
        if is_default and settled is not None and not _takes(family, settled):
            continue
        try:
            contestant = contestant_of(label)
            if settled is not None:
                _check_comparable(contestant.examples.given, settled)
            results[label] = contestant.measure(family, splits)
        except ValueError as error:  # This is how a plugin's `check` refuses, too.
            results[label] = unmeasured(family, losses, splits, str(error))
            refusals[label] = error
        else:
            settled = settled or contestant.examples.given
    if settled is None:
        plain = {label: refusals[label] for label in plain_families() if label in refusals}
        raise _all_refuse(plain if is_default and plain else refusals)
    if is_default and not _may_be_misread(settled):
        results = {label: each for label, each in results.items() if _takes(each.family, settled)}
    if not any(result.certified for result in results.values()):
        raise _none_certified(results, splits, settled.examples)
    return results


def _takes(family: Family, dataset: Dataset) -> bool:
    return dataset.schema.task.name in tasks_of_family(family)


def _may_be_misread(dataset: Dataset) -> bool:
    """Whether the refusal of a family for classes could be the real news.

    With a stray label, the scores of two classes pass for the ends of an interval.
    """
    if dataset.schema.task.makes_masks or isinstance(dataset.schema.task, RecordTask):
        return False
    first = dataset.subset(np.arange(min(dataset.count, _ROWS_LOOKED_AT)))
    values = first.map(lambda batch: np.unique(batch.given_labels))
    return len(np.unique(np.concatenate(list(values)))) <= _FEW_VALUES


def _check_comparable(dataset: Dataset, settled: Dataset) -> None:
    """Sizes compare only among sets of one kind.

    The examples must also be numbered alike, or those that one family sets aside would be among
    those that another is judged on.
    """
    task, settled_task = dataset.schema.task, settled.schema.task
    are_numbered_alike = dataset.examples == settled.examples and (
        (dataset.flat_lists is None) == (settled.flat_lists is None)
    )
    if not are_numbered_alike or task.makes_masks != settled_task.makes_masks:
        raise InputError(
            f"it reads them as the task {task.name!r}, and the families before it as "
            f"{settled_task.name!r}, so their sizes do not compare. Compare it apart from them"
        )


def _all_refuse(refusals: Mapping[str, ValueError]) -> ValueError:
    """The error itself if they agree, as they do on a bad argument."""
    if len(set(map(str, refusals.values()))) == 1:
        return next(iter(refusals.values()))
    reasons = "".join(f"\n{label}: {error}" for label, error in refusals.items())
    return InputError(f"no family takes these data.{reasons}")


def _none_certified(
    results: Mapping[str, FamilyResult], splits: Splits, count: int
) -> NotCertifiable:
    calibrated = len(next(splits.each_repeat(count)).calibration)
    reasons = "".join(f"\n{label}: {result.reason}" for label, result in results.items())
    return NotCertifiable(
        f"no family can be certified on the {calibrated:,} of the {count:,} examples that each "
        f"split calibrates on.{reasons}"
    )
