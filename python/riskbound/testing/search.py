"""Looking for a counter-example. Batches are drawn once for all the laws, and shrunk on demand."""

import math
import random
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import hypothesis
import numpy as np
from hypothesis import configuration
from hypothesis import strategies as st

from riskbound.contracts import Loss, Plugin, Task
from riskbound.errors import InputError, PluginError
from riskbound.plugins import tasks_named
from riskbound.testing import strategies, wording
from riskbound.testing.laws import Law
from riskbound.testing.subjects import is_function, widths_of
from riskbound.testing.trials import Trial

_LAMS = st.sampled_from([0.0, 0.125, 0.3, 0.75, 0.9, 1.5, 3.0, 7.0, 40.0, 1e300, math.inf])
"""Values of λ on the scales of probabilities, logits and ranks, and then the extremes."""

_OWN_DATA = "If it is not meant for such data, have it raise rb.InputError, or define strategy()."

_MOST_REFUSED = 0.9
"""If this share of the batches is refused, the rest are too few to count as a pass."""

Failure: TypeAlias = Callable[[], AssertionError]
"""Makes the report of a broken law. It is put off, as shrinking takes a while."""


class Verdict(NamedTuple):
    """How a law fared on one batch. With neither field, it held."""

    broken: Exception | None = None
    refused: Exception | None = None


def judge(law: Law, trial: Trial[Any]) -> Verdict:
    """Test a law, and tell a fault from a refusal or from the limits of floating point."""
    assert law.on_data is not None
    events: list[str] = []
    try:
        with (
            np.errstate(all="call", call=lambda event, _: events.append(event)),
            warnings.catch_warnings(action="ignore", category=RuntimeWarning),
        ):
            law.on_data(trial)
            if isinstance(trial.plugin, Loss) and not len(trial.applicable):
                raise InputError("applies() left out every example")
    except Exception as error:
        if isinstance(error, InputError) and not isinstance(error, PluginError):
            return Verdict(refused=error)
        # On unusual outputs an error is a refusal too: it stops a calibration, and misleads no one.
        if (events or isinstance(error, ValueError | ArithmeticError)) and not trial.everyday:
            return Verdict(refused=error)
        return Verdict(broken=error)
    return Verdict()


@dataclass(frozen=True)
class Search:
    """The batches for one instance on one task."""

    plugin: Plugin
    task: Task
    count: int
    seed: int

    @cached_property
    def strategy(self) -> st.SearchStrategy[Trial[Any]]:
        batches = self.plugin.strategy(self.task.name)
        own_data = batches is not None
        if not own_data:
            # A loss sees only the intervals, and the plain family makes none of infinite outputs.
            tame = isinstance(self.plugin, Loss) and self.task.makes_intervals
            values = [kind for kind in strategies.VALUES if not (tame and kind == "extremes")]
            widths = widths_of(self.plugin, self.task)
            batches = strategies.examples(self.task.name, widths=widths, values=values)
        contract = f"strategy() of {self.plugin} must return a strategy of (outputs, labels)"
        if not isinstance(batches, st.SearchStrategy):
            raise PluginError(f"{contract}, but returned a {type(batches).__name__}")

        def trial(batch: Any, lam: float) -> Trial[Any]:
            if not (isinstance(batch, tuple) and len(batch) == 2):
                raise PluginError(f"{contract}, but it drew {batch!r:.200}")
            return Trial(
                self.plugin, self.task, *map(np.asarray, batch), lam=lam, own_data=own_data
            )

        return st.builds(trial, batches, _LAMS)

    @cached_property
    def trials(self) -> list[Trial[Any]]:
        trials: list[Trial[Any]] = []
        self._run(trials.append)
        return trials

    def failure(self, law: Law) -> Failure | None:
        """The first batch on which the law is broken; or that too few were accepted to tell."""
        refusals = []
        for trial in self.trials:
            broken, refused = judge(law, trial)
            if broken is not None:
                return partial(self._shrunk, law, trial, broken)
            if refused is not None:
                refusals.append(refused)
        if len(refusals) < _MOST_REFUSED * len(self.trials):
            return None
        message = wording.report(
            f"the law {law.name!r} could not be checked for {self.plugin} on {self.task.name} data",
            f"It refused {len(refusals)} of {len(self.trials)} batches. "
            "Define strategy(task) to draw data that it takes.",
            wording.explain(refusals[0]) if refusals else "",
        )
        return partial(AssertionError, message)

    def _shrunk(self, law: Law, trial: Trial[Any], error: Exception) -> AssertionError:
        # Hypothesis is poor at making examples narrower, so it starts from the narrowest that fail.
        failing = (each for each in self.trials if judge(law, each).broken is not None)
        narrowest = min((each.drawn_outputs[0].size for each in failing), default=math.inf)

        def breaks(smaller: Trial[Any]) -> bool:
            nonlocal trial, error
            if smaller.drawn_outputs[0].size > narrowest:
                return False
            if (broken := judge(law, smaller).broken) is not None:
                trial, error = smaller, broken
            return broken is not None

        # The same seed leads to the same batches, from which hypothesis shrinks.
        self._run(breaks)
        # Hypothesis can leave examples that play no part, so each is taken out in turn.
        for row in reversed(range(len(trial.drawn_outputs))):
            if others := [other for other in range(len(trial.drawn_outputs)) if other != row]:
                breaks(trial.of_rows(others))
        is_loss = isinstance(self.plugin, Loss)
        data = ("labels", trial.drawn_labels) if is_loss else ("outputs", trial.drawn_outputs)
        facts = [wording.fact(*data), f"task: {self.task.name}"]
        if is_function(self.plugin) and len(tasks_named(self.plugin.tasks)) > 1:
            facts[-1] += " (if that is not its task, pass task=)"
        if not is_loss and not trial.everyday:
            facts.append(_OWN_DATA)
        return violation(law, self.plugin, error, *facts)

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
                hypothesis.find(self.strategy, condition, settings=settings, random=rng)
            finally:
                configuration.set_hypothesis_home_dir(getattr(home, "path", home))


def violation(law: Law, plugin: Plugin, error: Exception, *facts: str) -> AssertionError:
    """The report of a broken law. What the plugin itself raised is kept as the cause."""
    fields = getattr(plugin, "__dataclass_fields__", None)
    failure = AssertionError(
        wording.report(
            f"{plugin} breaks the law {law.name!r}: {law.statement}",
            wording.explain(error),
            *facts[:1],
            f"instance: {plugin!r:.200}" if fields else "",
            *facts[1:],
        )
    )
    failure.__cause__ = None if isinstance(error, wording.Broken) else error
    return failure
