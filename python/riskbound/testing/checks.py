"""The ways to run the laws: all at once, or as one pytest test each."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

from riskbound import parameters
from riskbound.contracts import Family, Loss, Plugin
from riskbound.data.background import UNSTATED
from riskbound.data.settling import SchemaOptions
from riskbound.errors import InputError
from riskbound.plugins import FamilyLike, LossLike, check_declarations
from riskbound.testing.drawn_search import DrawnSearch
from riskbound.testing.fits import FitResult, fit_on_examples, fit_on_made_up
from riskbound.testing.laws import FIT, LAWS, RUNS, Law
from riskbound.testing.search import Failure, Search, UserDataSearch
from riskbound.testing.subjects import candidate_tasks, instances_of, tasks_of
from riskbound.testing.user_data import CheckedExamples, UserData, as_user_data, sample_of
from riskbound.testing.verdicts import violation

DEFAULT_BATCHES = 150
"""The batches that are drawn by default. Checking them takes about a second."""

_FEWEST_BATCHES = 10
"""With fewer, a pass would say next to nothing."""

_MOST_SHARES = 5
"""The budget is split into at most so many shares, so that each search means something."""

_CALLER_OF_THE_CHECKS = 3
"""A warning points to the code that is this many frames up, which is the user's."""


class Checker:
    """The laws of some instances, which share one budget of batches."""

    def __init__(
        self,
        instances: Sequence[Plugin],
        *,
        task: str | None = None,
        data: UserData | None = None,
        max_examples: int = DEFAULT_BATCHES,
        seed: int = 0,
    ) -> None:
        total = parameters.whole(max_examples, "max_examples", at_least=_FEWEST_BATCHES)
        self.instances = instances
        self.searches: list[Search] = []
        self._fit_results: list[FitResult] = []
        if data is None:
            self._add_drawn_searches(task, total, seed)
        else:
            self._add_user_data_searches(task, data, total, seed)

    def _add_drawn_searches(self, task: str | None, batches: int, seed: int) -> None:
        pairs = [(plugin, each) for plugin in self.instances for each in tasks_of(plugin, task)]
        count = max(batches // min(max(len(pairs), 1), _MOST_SHARES), _FEWEST_BATCHES)
        for plugin, each in pairs:
            ready = self._ready(plugin, partial(fit_on_made_up, task=each, seed=seed))
            if ready is not None:
                self.searches.append(DrawnSearch(ready, each, count, seed))

    def _add_user_data_searches(
        self, task: str | None, data: UserData, batches: int, seed: int
    ) -> None:
        """One for each instance that takes the data. It is an error if none does."""
        misfits = []
        for plugin in self.instances:
            check_declarations(plugin)
            try:
                sample = sample_of(data, plugin, candidate_tasks(plugin, task), batches, seed)
                _check_takes(plugin, sample)
            except InputError as misfit:
                misfits.append(misfit)
                continue
            ready = self._ready(plugin, partial(fit_on_examples, batches=sample.batches, seed=seed))
            if ready is not None:
                self.searches.append(UserDataSearch(ready, sample))
        if len(misfits) == len(self.instances):
            raise misfits[0]

    def _ready(self, plugin: Plugin, fit: Callable[[Family], FitResult]) -> Plugin | None:
        """The plugin, fitted if it needs that; or None, if its fit breaks the law."""
        if not isinstance(plugin, Family) or plugin.is_fitted:
            return plugin
        self._fit_results.append(fit(plugin))
        return self._fit_results[-1].fitted

    @property
    def samples(self) -> list[str]:
        """In words, which of the user's examples are checked."""
        searches = (search for search in self.searches if isinstance(search, UserDataSearch))
        return list(dict.fromkeys(search.sample.description for search in searches))

    @property
    def cautions(self) -> list[str]:
        """What a pass does not cover."""
        return list(dict.fromkeys(text for search in self.searches for text in search.cautions))

    @property
    def laws(self) -> list[Law]:
        """Those that say something about these instances."""
        laws = [law for law in LAWS if self._searches(law) or law.on_data is None]
        return [law for law in laws if law is not FIT or self._fit_results]

    def is_skipped(self, law: Law) -> bool:
        """Whether the law cannot be told, as the plugin does not run."""
        return law.on_data is not None and law is not RUNS and self._failure_to_run is not None

    def failure(self, law: Law) -> Failure | None:
        if law is FIT:
            return next((each.failure for each in self._fit_results if each.failure), None)
        return self._failure_to_run if law is RUNS else self._first_failure(law)

    @cached_property
    def _failure_to_run(self) -> Failure | None:
        return self._first_failure(RUNS)

    def _first_failure(self, law: Law) -> Failure | None:
        searches = self._searches(law)
        if law.on_plugin is not None:
            for plugin in [search.plugin for search in searches] or self.instances:
                try:
                    law.on_plugin(plugin)
                except Exception as error:
                    return partial(violation, law, plugin, error)
        failures = (search.failure(law) for search in searches if law.on_data is not None)
        return next(filter(None, failures), None)

    def check(self, *laws: Law) -> None:
        __tracebackhide__ = True
        for law in laws:
            if failure := self.failure(law):
                raise failure()
        if RUNS in laws:
            for caution in self.cautions:
                warnings.warn(caution, stacklevel=_CALLER_OF_THE_CHECKS)

    def _searches(self, law: Law) -> list[Search]:
        return [
            search
            for search in self.searches
            if search.plugin.kind in law.kinds and law.concerns(search.plugin, search.task.name)
        ]


def _check_takes(plugin: Plugin, sample: CheckedExamples) -> None:
    for batch in sample.batches:
        try:
            plugin.check(batch.outputs)
        except ValueError as error:
            raise InputError(f"{plugin} does not take these data: {error}") from error


def check_loss(
    loss: LossLike,
    *,
    task: str | None = None,
    max_examples: int = DEFAULT_BATCHES,
    seed: int = 0,
    data: tuple[Any, Any] | None = None,
    extras: Any = None,
    classes: Any = None,
    ignore: Any = None,
    class_axis: int | None = None,
    background: Any = UNSTATED,
) -> None:
    """Test a loss against the laws that the guarantee needs.

    - `loss`: a name, a class, an object or a function. A name or a class stands for its
      `instances()`.
    - `max_examples`: the number of batches to try. They are shared among the instances and their
      tasks, or all go to `task` if that is given.
    - `seed`: another seed tries other batches.
    - `data`: your own `(outputs, labels)`, of which a sample is checked in place of drawn batches.
    - `extras`, `classes`, `ignore`, `class_axis`, `background`: these describe `data`, as in
      `calibrate`.

    Raises `AssertionError`, with a small counter-example, at the first law that is broken.
    """
    __tracebackhide__ = True
    options = SchemaOptions.of(classes, ignore, class_axis, background)
    user_data = as_user_data(data, options, extras)
    instances = instances_of(loss, Loss)
    checker = Checker(instances, task=task, data=user_data, max_examples=max_examples, seed=seed)
    checker.check(*checker.laws)


def check_family(
    family: FamilyLike,
    *,
    task: str | None = None,
    max_examples: int = DEFAULT_BATCHES,
    seed: int = 0,
    data: tuple[Any, Any] | None = None,
    extras: Any = None,
    classes: Any = None,
    ignore: Any = None,
    class_axis: int | None = None,
    background: Any = UNSTATED,
) -> None:
    """Test a family against the laws that the guarantee needs.

    `family` is a name, a class or an object. The other arguments are those of `check_loss`.
    Raises `AssertionError`, with a small counter-example, at the first law that is broken.
    """
    __tracebackhide__ = True
    options = SchemaOptions.of(classes, ignore, class_axis, background)
    user_data = as_user_data(data, options, extras)
    instances = instances_of(family, Family)
    checker = Checker(instances, task=task, data=user_data, max_examples=max_examples, seed=seed)
    checker.check(*checker.laws)


def parametrize_with_checks(
    plugins: Iterable[LossLike | FamilyLike],
    *,
    max_examples: int = DEFAULT_BATCHES,
    seed: int = 0,
    data: tuple[Any, Any] | None = None,
    extras: Any = None,
    classes: Any = None,
    ignore: Any = None,
    class_axis: int | None = None,
    background: Any = UNSTATED,
) -> Any:
    """A pytest decorator that makes one test of each law of each loss and family.

    `plugins` lists the losses and families. The other arguments are those of `check_loss`.

    ```
    @parametrize_with_checks([MyLoss, MyFamily(radius=2), "fnr"])
    def test_laws(check):
        check()
    ```
    """
    import pytest

    def check(checker: Checker, law: Law) -> None:
        __tracebackhide__ = True
        if checker.is_skipped(law):
            pytest.skip(f"the law {RUNS.name!r} must hold first")
        checker.check(law)

    options = SchemaOptions.of(classes, ignore, class_axis, background)
    user_data = as_user_data(data, options, extras)
    tests = []
    for given in plugins:
        instances = instances_of(given)
        checker = Checker(instances, data=user_data, max_examples=max_examples, seed=seed)
        tests += [
            pytest.param(partial(check, checker, law), id=f"{instances[0].name}-{law.name}")
            for law in checker.laws
        ]
    return pytest.mark.parametrize("check", tests)
