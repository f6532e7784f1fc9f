"""Calibration from batches that are seen once."""

import os
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from riskbound.api.arguments import open_examples, tasks_by_class
from riskbound.api.curve import Curve, trace
from riskbound.api.stream import Seen, content_marks
from riskbound.bounds import Bound, as_bound
from riskbound.certificate import Certificate
from riskbound.contracts import Schema
from riskbound.data.batch import GROUP
from riskbound.data.dataset import Dataset
from riskbound.data.groups import find_groups, means_classes
from riskbound.data.opening import is_empty, open_like
from riskbound.data.settling import SchemaOptions
from riskbound.engine.axis import as_grid
from riskbound.engine.plan import Plan, plan
from riskbound.engine.problem import Problem
from riskbound.engine.profiles import Profile, Summary, chunk_size, stored_profiles, summarise
from riskbound.engine.randomness import seed_for
from riskbound.engine.solve import certify, solve
from riskbound.engine.store import Store
from riskbound.engine.target import Target
from riskbound.errors import InputError
from riskbound.plugins import FamilyLike, LossLike, as_family, as_losses, shared_tasks
from riskbound.plugins.state import identity_of, private_copy
from riskbound.support import threads
from riskbound.support.names import NameIndex


class Calibrator:
    """Collects what calibration needs from batches of outputs, and then serves any target.

    It keeps each loss's steps, never the outputs. A black-box plugin, or a loss that is not
    monotone, has no steps: it needs `lambdas`, and keeps each example's loss at each of them.
    `groups` may be "class"; any other groups go to `update`, with their batch. The other arguments
    are those of `calibrate`. It works with its own copies of the plugins, as they are now. It can
    be pickled, and updated from threads.
    """

    def __init__(
        self,
        *,
        loss: LossLike | Sequence[LossLike],
        family: FamilyLike = "threshold",
        lambdas: Any = None,
        classes: Any = None,
        groups: Literal["class"] | None = None,
        ignore: Any = None,
        class_axis: int | None = None,
    ) -> None:
        self._losses = tuple(map(private_copy, as_losses(loss)))
        self._family = private_copy(as_family(family))
        self._identities = [identity_of(plugin) for plugin in (self._family, *self._losses)]
        self._tasks = shared_tasks(self._losses, self._family)
        if groups is not None:
            if not means_classes(groups):
                raise InputError(
                    "groups must be 'class' here; pass each batch's groups to update()"
                )
            tasks_by_class(self._losses, self._tasks)
        self._is_by_class = groups is not None
        self._grid = None if lambdas is None else as_grid(lambdas)
        self._options = SchemaOptions.of(classes, ignore, class_axis)
        self._seen: Seen | None = None
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Give this object its own lock, and its own mark to put on the examples that it reads."""
        self._lock, self._mark = threading.Lock(), os.urandom(16).hex()

    @property
    def examples(self) -> int:
        """The examples seen so far."""
        return 0 if self._seen is None else self._seen.examples

    def update(self, outputs: Any, labels: Any, groups: Any = None) -> "Calibrator":
        """Add a batch. If it is refused or interrupted, the earlier ones are as they were.

        `groups` is a value for each example, one value for the whole batch, or "class".
        """
        if is_empty(outputs) and is_empty(labels):
            return self
        earlier = self._seen
        is_by_class = self._is_by_class or means_classes(groups)
        if is_by_class and not (groups is None or means_classes(groups)):
            raise InputError("this Calibrator has groups='class', so leave out groups= here")
        dataset = self._open(outputs, labels, earlier, is_by_class=is_by_class)
        kind: Literal["group", "class"] | None = None
        names = None
        if is_by_class:
            dataset, kind = dataset.split_by_class(), "class"
        elif groups is not None:
            each = np.full(dataset.count, groups) if np.isscalar(groups) else groups
            found = find_groups(each, dataset.count)
            dataset, kind = dataset.with_extras({GROUP: found.codes}), "group"
            names = NameIndex(found.names)
        summaries = self._summarise(dataset)
        # A forked child has this object's mark, but reads other examples.
        marks = frozenset({f"{self._mark}-{os.getpid()}"})
        if earlier is None or not marks <= earlier.marks:
            marks |= content_marks(summaries[0])
        stores = tuple(Store().with_more(of_loss) for of_loss in summaries)
        batch = Seen(dataset.schema, dataset.count, stores, dataset.true_value, kind, names, marks)
        with self._lock:
            self._add(batch)
        return self

    def _open(self, outputs: Any, labels: Any, seen: Seen | None, *, is_by_class: bool) -> Dataset:
        if seen is not None and is_by_class == (seen.grouping_kind == "class"):
            return open_like(seen.schema, outputs, labels)
        tasks = tasks_by_class(self._losses, self._tasks) if is_by_class else self._tasks
        return open_examples(outputs, labels, self._losses, tasks, self._options)

    def _summarise(self, dataset: Dataset) -> list[list[Summary]]:
        chosen = self._plan(dataset.schema)
        if self._grid is None and not chosen.has_steps:
            losses = " and ".join(map(str, self._losses))
            raise InputError(
                f"{losses} with {self._family} cannot be kept as steps, so a Calibrator needs "
                "lambdas= to stream it; rb.calibrate does not"
            )
        threads.configure()
        work, elements = partial(summarise, chosen, self._grid), chunk_size(chosen.routes, dataset)
        summaries: list[list[Summary]] = dataset.fold(work, _chained, elements=elements)
        return summaries

    def _plan(self, schema: Schema) -> Plan:
        return plan(self._losses, self._family, schema.task)

    def _add(self, more: Seen) -> None:
        self._seen = more if self._seen is None else self._seen.plus(more)

    def merge(self, other: "Calibrator") -> "Calibrator":
        """Add all that another calibrator has seen, in place.

        Both must have been made with the same arguments, and must hold different examples.
        """
        if not isinstance(other, Calibrator):
            raise TypeError(f"only a Calibrator can be merged, got {other!r}")
        if other is self:
            raise InputError("merging a Calibrator into itself would count each example twice")
        self._check_same_plugins(other)
        self._check_same_options(other)
        theirs = other._seen
        if theirs is None:
            return self
        with self._lock:
            if self._seen is not None and self._seen.marks & theirs.marks:
                raise InputError(
                    "both calibrators hold some of the same examples, as when a shard is merged "
                    "twice; counting them twice would void the guarantee"
                )
            self._add(theirs)
        return self

    def _check_same_plugins(self, other: "Calibrator") -> None:
        if len(self._losses) != len(other._losses):
            raise InputError("cannot merge calibrators that differ in their number of losses")
        plugins = (self._family, *self._losses)
        for plugin, mine, theirs in zip(plugins, self._identities, other._identities, strict=True):
            if mine != theirs:
                raise InputError(f"cannot merge calibrators that differ in their {plugin.kind}")
            if not mine.is_complete:
                raise InputError(
                    f"cannot tell whether both calibrators have the same {plugin.kind}, as "
                    f"{plugin} holds something that cannot be compared, such as a lock or an open "
                    "file. Keep only data in it, or give all the batches to one Calibrator"
                )

    def _check_same_options(self, other: "Calibrator") -> None:
        mine = {**self._options._asdict(), "lambdas": self._grid}
        theirs = {**other._options._asdict(), "lambdas": other._grid}
        for name in mine:
            if not np.array_equal(np.array(mine[name], object), np.array(theirs[name], object)):
                raise InputError(f"cannot merge calibrators that differ in their {name}")
        if self._is_by_class and other._seen and other._seen.grouping_kind != "class":
            raise InputError("cannot merge calibrators that differ in their groups")

    def calibrate(
        self,
        *,
        max_risk: float | Sequence[float],
        delta: float = 0.1,
        bound: str | Bound = "gaffke",
        seed: int | None = None,
    ) -> Certificate:
        """The certificate for the examples so far. Choose the target without looking at others'."""
        seen = self._all_seen()
        problem = Problem.of(
            self._losses,
            self._family,
            max_risk=max_risk,
            delta=delta,
            bound=bound,
            lambdas=self._grid,
            seed=seed,
        )
        results = solve(problem, self._plan(seen.schema), self._profiles(seen), seen.grouping)
        return certify(problem, seen.schema, seen.examples, results, seen.grouping)

    def curve(
        self, *, delta: float = 0.1, bound: str | Bound = "gaffke", seed: int | None = None
    ) -> Curve:
        """The risk and its bound against λ: on `lambdas`, or at about 200 of the levels."""
        seen = self._all_seen()
        if len(self._losses) > 1 or seen.grouping_kind is not None:
            raise InputError("a curve shows one risk, so it takes one loss and no groups")
        (loss,), (profile,) = self._losses, self._profiles(seen)
        seed = seed_for(seed, needed=as_bound(bound).ordered)
        target = Target.for_upper_bounds(bound, delta, loss.upper, seed)
        return trace(profile, target, self._grid, loss.name)

    def _all_seen(self) -> Seen:
        threads.configure()
        if self._seen is None:
            raise InputError("the Calibrator has no examples yet; call update() first")
        return self._seen

    def _profiles(self, seen: Seen) -> list[Profile]:
        summaries = [store.summaries() for store in seen.stores]
        return stored_profiles(self._plan(seen.schema), self._grid, summaries)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._start_afresh()


def _chained(parts: list[list[list[Summary]]]) -> list[list[Summary]]:
    """For each loss, the summaries of all the parts in turn."""
    return [[each for part in of_loss for each in part] for of_loss in zip(*parts, strict=True)]
