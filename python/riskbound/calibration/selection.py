"""Choosing λ by Learn-then-Test, for losses that are not monotone or that pull both ways."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from riskbound import _core, arrays
from riskbound.arrays import Array, Floats
from riskbound.calibration import procedures
from riskbound.calibration.axis import range_tried
from riskbound.calibration.goal import Goal, Losses, arranged, count_of, mean_of, split
from riskbound.certificate.contents import Result
from riskbound.contracts import Family, Loss, offers, signed_levels
from riskbound.data.examples import Examples, unchanged
from riskbound.data.pieces import Batch, Piece, numbered
from riskbound.errors import InputError, NotCertifiable
from riskbound.scoring import Counted, scaled, sets_of, tally

_LEAD_IN_SHARE = 0.75
_SURE, _CERTAIN = 1e-3, 1e-9
_SAMPLED_LEVELS = 1 << 20
_COARSE, _FINE, _TESTED_AT_ONCE = 32, 48, 12


class Trial(NamedTuple):
    """One candidate's losses for each risk, and the examples that the losses apply to."""

    losses: list[Losses]
    applicable: int


def sets_along(family: Family, batch: Batch, task: str) -> Callable[[float], Array]:
    """A function from λ to the batch's sets, which works out any levels only once."""
    if offers(family, "predict"):
        return lambda lam: sets_of(family, batch.outputs, lam, task)
    values, negate = signed_levels(family, batch.outputs)
    if _core.first_nan(values) is not None:
        family.predict(batch.outputs, 0.0)  # It says whose NaN this is.
    return partial(arrays.members, values, negate=negate)


def _try(
    losses: Sequence[Loss], family: Family, lams: Floats, ordered: bool, piece: Piece
) -> list[Trial]:
    batch = piece.batch(family)
    counted = [Counted.of(loss, batch) for loss in losses]
    applicable = max(len(each.labels) for each in counted)
    sets_at = numbered(batch.rows, sets_along, family, batch, piece.reader.layout.task)
    summarise = scaled if ordered else tally
    return [
        Trial([summarise(*each.score(sets), each.loss.upper) for each in counted], applicable)
        for sets in map(sets_at, lams.tolist())
    ]


def _merge(parts: list[list[Trial]]) -> list[Trial]:
    def union(losses: Sequence[Any]) -> Any:
        if isinstance(losses[0], np.ndarray):
            return np.concatenate(losses)
        half = len(losses) // 2
        return union(losses[:half]).merged(union(losses[half:])) if half else losses[0]

    return [
        Trial(
            [union(risk) for risk in zip(*(trial.losses for trial in trials), strict=True)],
            sum(trial.applicable for trial in trials),
        )
        for trials in zip(*parts, strict=True)
    ]


def _learning_share(count: int) -> float:
    """A quarter, and less of many examples, as those that are tested make the bound tight."""
    return min(0.25, 50 / math.sqrt(max(count, 1)))


def _as_if_tested(trial: Trial) -> Trial:
    """What the tested examples, three times as many or more, would show if they were alike."""
    return _merge([[trial]] * 3)[0]


def _some_levels(family: Family, stride: int, piece: Piece) -> Floats:
    """Every `stride`-th level of the whole data set, so the same however it is cut into pieces."""
    outputs = piece.batch(family).outputs
    arrays.check_no_nan(outputs, "outputs")
    values, negate = signed_levels(family, outputs)
    if stride > 1:
        values = arrays.per_example(values)
        count, width = values.shape
        while math.gcd(stride, width) > 1:  # Or some columns would never be seen.
            stride += 1
        firsts = -piece.numbers(np.arange(count)) * width % stride
        columns = firsts[:, None] + np.arange(0, width, stride)
        inside = columns < width
        values = values[np.nonzero(inside)[0], columns[inside]]
    return values.ravel().astype(np.float64) * (-1.0 if negate else 1.0) + 0.0


class Selector:
    """Tests candidates for λ against one or more risks."""

    ON_GRID = "Learn-then-Test (Holm)"

    def __init__(
        self, losses: Sequence[Loss], family: Family, goals: Sequence[Goal], seed: int | None
    ):
        self.losses, self.family, self.goals, self.seed = losses, family, goals, seed
        if goals[0].is_conformal:
            raise InputError("Learn-then-Test needs p-values, which the conformal bound lacks")

    def find(self, examples: Examples, grid: Floats | None) -> tuple[Result, str]:
        """The best safe λ, and the name of the procedure."""
        if grid is not None:
            return self.among(grid, self.trials(examples, grid)), self.ON_GRID
        parts = split(examples.count, _learning_share(examples.count), self.seed)
        learn, test = (
            examples.subset(part if examples.rows is None else examples.rows[part])
            for part in parts
        )
        if not (learn.count and test.count):
            raise self.refusal(f"{examples.count} examples are too few to split")
        return self.in_sequence(test, self.learn_order(learn)), "Learn-then-Test (Pareto testing)"

    def trials(self, examples: Examples, lams: Floats) -> list[Trial]:
        bound = self.goals[0].bound
        work = partial(_try, self.losses, self.family, lams, bound.ordered)
        trials = examples.fold(work, _merge, unchanged)
        if not bound.ordered:
            return trials
        shuffled: Any = partial(arranged, bound=bound, seed=self.seed)
        return [trial._replace(losses=list(map(shuffled, trial.losses))) for trial in trials]

    def p_value(self, trial: Trial) -> float:
        pairs = zip(self.goals, trial.losses, strict=True)
        return max(goal.test.p_value(losses) for goal, losses in pairs)

    def costs(self, lams: Floats, trials: list[Trial]) -> Array:
        """Ranks from the least conservative candidate to the most, by the first loss."""
        first = [trial.losses[0] for trial in trials]
        toward_large = self.losses[0].direction == "rises" or (
            self.losses[0].direction != "falls"
            and mean_of(first[lams.argmin()]) <= mean_of(first[lams.argmax()])
        )
        selected = np.array(list(map(count_of, first)))
        return np.argsort(np.lexsort((-lams if toward_large else lams, -selected)))

    def among(self, lams: Floats, trials: list[Trial]) -> Result:
        """The best of fixed candidates, all of which are tested."""
        p_values = np.array(list(map(self.p_value, trials)))
        safe = np.flatnonzero(procedures.holm(p_values, self.goals[0].delta))
        if not len(safe):
            miss = self.nearest_miss(trials[p_values.argmin()], len(lams))
            raise self.refusal(f"{miss}. {range_tried(self.family, lams)}")
        best = safe[self.costs(lams, trials)[safe].argmin()]
        return self.result(lams[best], trials[best])

    def learn_order(self, examples: Examples) -> Floats:
        """Candidates from the surest to the best, judged on rows that will not be tested."""
        levels = self.candidate_pool(examples)
        # Even steps in log-odds reach into both tails, where rare classes are.
        odds = np.geomspace(1 / len(levels), len(levels), _COARSE)
        ranks = np.unique(np.r_[0, odds / (1 + odds) * len(levels), len(levels) - 1].astype(int))
        lams = np.unique(levels[ranks])
        trials = self.trials(examples, lams)
        p_values = np.array(list(map(self.p_value, trials)))
        front = procedures.pareto_order(p_values, self.costs(lams, trials))
        # Look closer where the verdict turns: from the last sure candidate to past the doubtful.
        doubtful = front[p_values[front] < 0.99] if p_values.min() < 0.99 else front
        turning = doubtful[max(np.count_nonzero(p_values[doubtful] < _SURE) - 1, 0) :]
        ends = lams[[max(turning.min() - 1, 0), min(turning.max() + 1, len(lams) - 1)]]
        first, last = levels.searchsorted(ends)
        ranks = np.linspace(first, last, _FINE).astype(int)
        if len(closer := np.setdiff1d(levels[ranks], lams)):
            more = self.trials(examples, closer)
            lams, trials = np.append(lams, closer), trials + more
            p_values = np.append(p_values, list(map(self.p_value, more)))
        front = procedures.pareto_order(p_values, self.costs(lams, trials))
        front = front[max(np.count_nonzero(p_values[front] < _CERTAIN) - 1, 0) :]
        return lams[[*self.lead_in(trials, front[0]), *front]]

    def lead_in(self, trials: list[Trial], surest: int) -> list[int]:
        """Two stricter candidates to test first, where few examples are selected.

        The surest one then ends a lucky run without errors, and its failure would end the test.
        """
        if self.p_value(trials[surest]) < _SURE:
            return []
        counts = np.array([list(map(count_of, trial.losses)) for trial in trials])
        shares = (counts / np.maximum(counts[surest], 1)).min(axis=1)
        stricter = [
            index
            for index in np.argsort(shares).tolist()
            if _LEAD_IN_SHARE <= shares[index] < 1
            and self.p_value(_as_if_tested(trials[index])) < self.goals[0].delta / 5
        ]
        return stricter[:: max(1, math.ceil(len(stricter) / 2))]

    def candidate_pool(self, examples: Examples) -> Floats:
        """Sorted levels from the data, so that the scale of the scores does not matter."""
        if offers(self.family, "levels"):
            work = partial(_some_levels, self.family, examples.size // _SAMPLED_LEVELS)
            levels = examples.fold(work, np.concatenate, np.sort)
            finite = levels[np.isfinite(levels)]
            return finite if len(finite) else levels
        if self.family.grid is None:
            raise InputError(f"{self.family} has no levels to take candidates from; pass lambdas=")
        return np.sort(np.asarray(self.family.grid, np.float64))

    def in_sequence(self, examples: Examples, lams: Floats) -> Result:
        """The last candidate before the first that fails. Later ones are not even computed."""
        trials: list[Trial] = []

        def p_value(index: int) -> float:
            if index == len(trials):
                trials.extend(self.trials(examples, lams[index : index + _TESTED_AT_ONCE]))
            return self.p_value(trials[index])

        safe = procedures.fixed_sequence(range(len(lams)), p_value, self.goals[0].delta)
        if not safe:
            raise self.refusal(self.nearest_miss(trials[0], 1))
        return self.result(lams[safe[-1]], trials[safe[-1]])

    def result(self, lam: float, trial: Trial) -> Result:
        evidence = map(Goal.evidence, self.goals, trial.losses)
        return Result(float(lam), trial.applicable, tuple(evidence))

    def nearest_miss(self, trial: Trial, tested: int) -> str:
        findings = []
        for loss, goal, losses in zip(self.losses, self.goals, trial.losses, strict=True):
            bound = min(goal.shared_by(tested).test.upper(losses) * goal.scale, goal.upper)
            findings.append(
                f"{loss.name} {mean_of(losses) * goal.scale:.4g} on {count_of(losses):,} examples, "
                f"which could certify {bound:.4g}"
            )
        return f"the most promising λ has {'; and '.join(findings)}"

    def refusal(self, why: str) -> NotCertifiable:
        pairs = zip(self.losses, self.goals, strict=True)
        targets = " and ".join(f"{loss.name} at max_risk={goal.max_risk:g}" for loss, goal in pairs)
        return NotCertifiable(f"cannot certify {targets} with delta={self.goals[0].delta:g}: {why}")
