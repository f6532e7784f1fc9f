"""Looking for a counter-example. Batches are made once for all the laws, and shrunk on demand."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

from riskbound.contracts import Loss, Plugin, Task
from riskbound.plugins import tasks_named
from riskbound.testing import wording
from riskbound.testing.laws import Law
from riskbound.testing.subjects import is_function
from riskbound.testing.trials import BatchSource, Trial
from riskbound.testing.user_data import CheckedExamples
from riskbound.testing.verdicts import judge, violation

_MOST_DROPPED_IN_TURN = 8
"""A counter-example that needs more examples than this will not become easy to read."""

Failure: TypeAlias = Callable[[], AssertionError]
"""Makes the report of a broken law. It is put off, as shrinking takes a while."""


class CounterExample(NamedTuple):
    trial: Trial[Any]
    error: Exception


class Search(ABC):
    """The batches for one instance on one task."""

    most_refused: float
    """If this share of the batches is refused, the rest are too few to count as a pass."""
    if_refused: str
    """What to do then."""

    def __init__(self, plugin: Plugin, task: Task) -> None:
        self.plugin, self.task = plugin, task

    @cached_property
    def trials(self) -> list[Trial[Any]]:
        return self._make_trials()

    @abstractmethod
    def _make_trials(self) -> list[Trial[Any]]: ...

    @abstractmethod
    def _advice(self, found: CounterExample) -> list[str]:
        """The last lines of a report."""

    @property
    def cautions(self) -> list[str]:
        """What a pass does not cover, although the user may think so."""
        return []

    def failure(self, law: Law) -> Failure | None:
        """The first batch on which the law is broken; or that too few were accepted to tell."""
        refusals = []
        for trial in self.trials:
            broken, refused = judge(law, trial)
            if broken is not None:
                return partial(self._report, law, CounterExample(trial, broken))
            if refused is not None:
                refusals.append(refused)
        if len(refusals) < self.most_refused * len(self.trials):
            return None
        message = wording.report(
            f"the law {law.name!r} could not be checked for {self.plugin} on {self.task.name} data",
            f"It refused {len(refusals)} of {len(self.trials)} batches. {self.if_refused}",
            wording.explain(self.plugin, refusals[0]) if refusals else "",
        )
        return partial(AssertionError, message)

    def _shrunk(self, law: Law, found: CounterExample) -> CounterExample:
        """Without the examples that play no part."""
        rows = list(range(len(found.trial.batch)))
        for kept in _smaller_selections(rows):
            smaller = found.trial.of_rows(kept)
            if (broken := judge(law, smaller).broken) is not None:
                # A subclass's own shrinking has run already, so only this one is repeated.
                return Search._shrunk(self, law, CounterExample(smaller, broken))
        return found

    def _report(self, law: Law, found: CounterExample) -> AssertionError:
        found = self._shrunk(law, found)
        outputs, labels = found.trial.batch.outputs, found.trial.batch.given_labels
        is_loss = isinstance(self.plugin, Loss)
        facts = [wording.fact("labels", labels) if is_loss else wording.fact("outputs", outputs)]
        facts += [wording.fact(name, column) for name, column in found.trial.extras.items()]
        if not isinstance(found.error, wording.Broken) or wording.is_abridged(outputs):
            facts.append(f"shapes: outputs {outputs.shape}, labels {labels.shape}")
        facts.append(f"task: {self.task.name}")
        if is_function(self.plugin) and len(tasks_named(self.plugin.tasks)) > 1:
            facts[-1] += " (if that is not its task, pass task=)"
        return violation(law, self.plugin, found.error, *facts, *self._advice(found))


def _smaller_selections(rows: list[int]) -> list[list[int]]:
    """Each half of the rows and, if they are few, all but each one."""
    if len(rows) == 1:
        return []
    middle = len(rows) // 2
    selections = [rows[:middle], rows[middle:]]
    if len(rows) <= _MOST_DROPPED_IN_TURN:
        selections += [[row for row in rows if row != dropped] for dropped in reversed(rows)]
    return selections


class UserDataSearch(Search):
    """A search among the user's own examples."""

    # A loss may well apply to few real examples, and those are the ones that matter.
    most_refused = 1.0
    if_refused = "Give it data with examples that count."

    def __init__(self, plugin: Plugin, sample: CheckedExamples) -> None:
        super().__init__(plugin, sample.task)
        self.sample = sample

    def _make_trials(self) -> list[Trial[Any]]:
        return [Trial(self.plugin, batch, source=BatchSource.USER) for batch in self.sample.batches]

    def _advice(self, found: CounterExample) -> list[str]:
        numbers = ", ".join(map(str, found.trial.batch.rows))
        return [f"examples in the data, counted from 0: {numbers}"]
