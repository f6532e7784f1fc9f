"""The ways to run the laws: all at once, or as one pytest test each."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from riskbound import parameters
from riskbound.contracts import Family, Loss, Plugin
from riskbound.plugins import FamilyLike, LossLike
from riskbound.testing.laws import LAWS, Law
from riskbound.testing.search import Failure, Search, violation
from riskbound.testing.subjects import instances_of, tasks_of

EXAMPLES = 150
"""The batches that are drawn by default. Checking them takes about a second."""

_FEWEST_BATCHES = 10
"""With fewer, a pass would say next to nothing."""

_MOST_SHARES = 5
"""The budget is split into at most so many shares, so that each search means something."""


class Checker:
    """The laws of some instances, which share one budget of batches."""

    def __init__(
        self,
        instances: Sequence[Plugin],
        *,
        task: str | None = None,
        max_examples: int = EXAMPLES,
        seed: int = 0,
    ) -> None:
        total = parameters.whole(max_examples, "max_examples", at_least=_FEWEST_BATCHES)
        pairs = [(plugin, each) for plugin in instances for each in tasks_of(plugin, task)]
        count = max(total // min(max(len(pairs), 1), _MOST_SHARES), _FEWEST_BATCHES)
        self.instances = instances
        self.searches = [Search(plugin, each, count, seed) for plugin, each in pairs]

    @property
    def laws(self) -> list[Law]:
        """Those that say something about these instances."""
        return [law for law in LAWS if self._searches(law) or law.on_data is None]

    def failure(self, law: Law) -> Failure | None:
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

    def _searches(self, law: Law) -> list[Search]:
        return [
            search
            for search in self.searches
            if search.plugin.kind in law.kinds and law.concerns(search.plugin, search.task.name)
        ]


def check_loss(
    loss: LossLike, *, task: str | None = None, max_examples: int = EXAMPLES, seed: int = 0
) -> None:
    """Raise `AssertionError`, with a small counter-example, at the first law that is broken.

    A name or a class stands for its `instances()`. `max_examples` batches are shared among these
    and their tasks, or go to `task` alone.
    """
    __tracebackhide__ = True
    checker = Checker(instances_of(loss, Loss), task=task, max_examples=max_examples, seed=seed)
    checker.check(*checker.laws)


def check_family(
    family: FamilyLike, *, task: str | None = None, max_examples: int = EXAMPLES, seed: int = 0
) -> None:
    """Like `check_loss`, for a family."""
    __tracebackhide__ = True
    checker = Checker(instances_of(family, Family), task=task, max_examples=max_examples, seed=seed)
    checker.check(*checker.laws)


def parametrize_with_checks(
    plugins: Iterable[LossLike | FamilyLike], *, max_examples: int = EXAMPLES, seed: int = 0
) -> Any:
    """A pytest decorator that makes one test of each law of each loss and family.

    ```
    @parametrize_with_checks([MyLoss, MyFamily(radius=2), "fnr"])
    def test_laws(check):
        check()
    ```
    """
    import pytest

    tests = []
    for given in plugins:
        instances = instances_of(given)
        checker = Checker(instances, max_examples=max_examples, seed=seed)
        tests += [
            pytest.param(partial(checker.check, law), id=f"{instances[0].name}-{law.name}")
            for law in checker.laws
        ]
    return pytest.mark.parametrize("check", tests)
