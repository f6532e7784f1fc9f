"""A search among drawn batches: many small ones from hypothesis, and then a few large ones."""

import math
import random
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import hypothesis
import numpy as np
from hypothesis import configuration
from hypothesis import strategies as st

from riskbound.contracts import Loss, Plugin, Task
from riskbound.errors import PluginError
from riskbound.testing import strategies, wording
from riskbound.testing.crashes import raising_method
from riskbound.testing.extras import DECLARE_EXTRAS
from riskbound.testing.forms import Forms, forms_of
from riskbound.testing.large import large_batches
from riskbound.testing.laws import Law
from riskbound.testing.search import CounterExample, Search
from riskbound.testing.subjects import is_function
from riskbound.testing.trials import BatchSource, Trial
from riskbound.testing.verdicts import judge

_LAMS = st.sampled_from([0.0, 0.125, 0.3, 0.75, 0.9, 1.5, 3.0, 7.0, 40.0, 1e300, math.inf])
"""Values of λ on the scales of probabilities, logits and ranks, and then the extremes."""

_DECLARE_DATA = (
    "If it is not meant for such data, have it raise rb.InputError, or define strategy()."
)


class DrawnSearch(Search):
    """A search among `count` small batches that are drawn at random, and a few large ones."""

    most_refused = 0.9
    if_refused = "Define strategy(task) to draw data that it takes, or check it on your own data."

    def __init__(self, plugin: Plugin, task: Task, count: int, seed: int) -> None:
        super().__init__(plugin, task)
        self.count, self.seed = count, seed
        if plugin.needs:
            self.if_refused += f" {DECLARE_EXTRAS}"

    @cached_property
    def _own_strategy(self) -> Any:
        return self.plugin.strategy(self.task.name)

    @cached_property
    def _forms(self) -> Forms:
        return forms_of(self.plugin, self.task)

    @property
    def cautions(self) -> list[str]:
        # A function has no `check` with which to say what it takes.
        if self._own_strategy is not None or is_function(self.plugin):
            return []
        return self._forms.cautions

    @cached_property
    def _strategy(self) -> st.SearchStrategy[Trial[Any]]:
        batches, source = self._own_strategy, BatchSource.PLUGIN
        if batches is None:
            batches, source = self._task_strategy(), BatchSource.TASK
        contract = f"strategy() of {self.plugin} must return a strategy of (outputs, labels)"
        if not isinstance(batches, st.SearchStrategy):
            raise PluginError(f"{contract}, but returned a {type(batches).__name__}")

        def trial(batch: Any, lam: float) -> Trial[Any]:
            if not (isinstance(batch, tuple) and len(batch) == 2):
                raise PluginError(f"{contract}, but it drew {batch!r:.200}")
            outputs, labels = map(np.asarray, batch)
            return Trial.drawn(self.plugin, self.task, outputs, labels, lam=lam, source=source)

        return st.builds(trial, batches, _LAMS)

    def _task_strategy(self) -> st.SearchStrategy[Any]:
        # A loss sees only the intervals, and the plain family makes none of infinite outputs.
        tame = isinstance(self.plugin, Loss) and self.task.makes_intervals
        values = [kind for kind in strategies.VALUES if not (tame and kind == "extremes")]
        widths_by_axes: dict[int, list[int | None]] = {}
        for form in self._forms.narrow:
            widths_by_axes.setdefault(form.image_axes, []).append(form.width)
        return st.one_of(
            [
                strategies.examples(self.task.name, widths=widths, values=values, image_axes=axes)
                for axes, widths in widths_by_axes.items()
            ]
        )

    def _make_trials(self) -> list[Trial[Any]]:
        return [*self._small_trials, *self._large_trials()]

    @cached_property
    def _small_trials(self) -> list[Trial[Any]]:
        trials: list[Trial[Any]] = []
        self._run(trials.append)
        return trials

    def _large_trials(self) -> list[Trial[Any]]:
        if self._own_strategy is not None:
            return []
        batches = large_batches(self.task, self._forms, self.seed)
        return [Trial.drawn(self.plugin, self.task, *batch) for batch in batches]

    def _shrunk(self, law: Law, found: CounterExample) -> CounterExample:
        # Hypothesis is poor at making examples narrower, so it starts from the narrowest that fail.
        failing = [each for each in self._small_trials if judge(law, each).broken is not None]
        narrowest = min((each.batch.outputs[0].size for each in failing), default=0)

        def breaks(smaller: Trial[Any]) -> bool:
            nonlocal found
            if smaller.batch.outputs[0].size > narrowest:
                return False
            if (broken := judge(law, smaller).broken) is not None:
                found = CounterExample(smaller, broken)
            return broken is not None

        if failing:
            # The same seed leads to the same batches, from which hypothesis shrinks.
            self._run(breaks)
        return super()._shrunk(law, found)

    def _advice(self, found: CounterExample) -> list[str]:
        if self.plugin.needs and not isinstance(found.error, wording.Broken):
            return [DECLARE_EXTRAS]
        if not isinstance(self.plugin, Loss) and not found.trial.is_everyday:
            return [_DECLARE_DATA]
        if raising_method(self.plugin, found.error) and not is_function(self.plugin):
            return [wording.DECLARE_SHAPES]
        return []

    def _run(self, condition: Callable[[Trial[Any]], Any]) -> None:
        settings = hypothesis.settings(
            max_examples=self.count,
            database=None,
            deadline=None,
            phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
            verbosity=hypothesis.Verbosity.quiet,
        )
        errors = hypothesis.errors
        # Even with no database, hypothesis keeps caches in the working directory.
        home: Any = configuration.storage_directory(intent_to_write=False)
        with (
            tempfile.TemporaryDirectory() as scratch,
            suppress(errors.NoSuchExample, errors.Unsatisfiable, errors.Flaky),
        ):
            configuration.set_hypothesis_home_dir(scratch)
            try:
                rng = random.Random(self.seed)
                hypothesis.find(self._strategy, condition, settings=settings, random=rng)
            finally:
                configuration.set_hypothesis_home_dir(getattr(home, "path", home))
