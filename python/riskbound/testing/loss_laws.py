"""What a loss must do."""

import math
from itertools import pairwise

import numpy as np

from riskbound import _core, kernels
from riskbound.contracts import Loss
from riskbound.engine.axis import Axis
from riskbound.engine.plan import Route, Shortcut
from riskbound.engine.profiles.making_paths import Span, paths_of
from riskbound.engine.profiles.making_steps import gather_steps
from riskbound.scoring.ranges import ROUNDING, Range
from riskbound.support.arrays import Floats, Mask
from riskbound.testing.trials import Trial
from riskbound.testing.wording import Broken


def _differ(first: Floats, second: Floats, loss: Loss) -> Mask:
    """Where two losses differ by more than rounding. NaN, for not counted, equals only NaN."""
    gap = np.abs(first - second) > 2 * ROUNDING * np.fmax(Range.of(loss).scale, np.abs(first))
    return np.asarray(gap | (np.isnan(first) != np.isnan(second)))


def _said(loss: float) -> str:
    return "not counted" if math.isnan(loss) else f"{loss:.7g}"


def in_range(trial: Trial[Loss]) -> None:
    for lam in trial.lams:
        trial.losses(trial.sets(lam))  # The engine's own check raises.


def monotone(trial: Trial[Loss]) -> None:
    loss = trial.plugin
    chain = [(sets, trial.losses(sets)) for sets in map(trial.sets, trial.lams)]
    sign = -1 if loss.direction == "rises" else 1
    for (small, before), (large, after) in pairwise(chain):
        # This is the engine's own allowance, as what passes here must not stop a calibration.
        wrong = sign * (after - before) > ROUNDING * Range.of(loss).scale
        if wrong.any():
            row = wrong.argmax()
            crossed = ""
            if trial.task.makes_intervals:
                crossed = " (An interval whose ends cross is empty.)"
            raise Broken(
                f"It is declared as one that {loss.direction}, but goes from {_said(before[row])} "
                f"to {_said(after[row])} as the set of example {row} grows.{crossed}",
                smaller_set=small[row],
                larger_set=large[row],
            )


def independent_of_batch(trial: Trial[Loss]) -> None:
    singles = {row: trial.of_rows([row]) for row in trial.rows_tried_alone}
    for sets in map(trial.sets, trial.lams[::2]):
        together = trial.losses(sets)
        alone = together.copy()
        for row, single in singles.items():
            (alone[row],) = single.losses(sets[[row]])
        if (wrong := _differ(together, alone, trial.plugin)).any():
            first = wrong.argmax()
            raise Broken(
                f"The loss of example {first} is {_said(alone[first])} alone, "
                f"but {_said(together[first])} in its batch.",
                sets=sets,
            )


def reaches_zero(trial: Trial[Loss]) -> None:
    rises = trial.plugin.direction == "rises"
    sets = trial.sets(-math.inf if rises else math.inf)
    sets = np.full_like(sets, not rises) if sets.dtype == np.bool_ else sets
    losses = trial.losses(sets)
    if (wrong := np.abs(losses) > ROUNDING * Range.of(trial.plugin).scale).any():
        row = wrong.argmax()
        raise Broken(
            f"With the {'empty' if rises else 'full'} set, the loss of example {row} is "
            f"{_said(losses[row])}, not 0."
        )


def zero_when_empty(trial: Trial[Loss]) -> None:
    losses = trial.losses(np.zeros_like(trial.sets(math.inf)))
    counted = trial.applicable.take(losses)
    if (counted != 0).any():
        raise Broken(f"With the empty set, a loss is {_said(counted[counted != 0][0])}, not 0.")


def false_elements_agree(trial: Trial[Loss]) -> None:
    route = Route(trial.family, [trial.plugin], Shortcut.FALSE_ELEMENTS)
    paths = paths_of(route, Span(), trial.batch)
    for lam in trial.lams:
        sets = trial.sets(lam)
        called, swept = trial.applicable.take(trial.losses(sets)), paths.losses_at(lam)
        if (wrong := _differ(called, swept, trial.plugin)).any():
            first = wrong.argmax()
            raise Broken(
                f"At λ = {lam + 0.0}, a loss is {_said(swept[first])} by false_elements, but "
                f"{_said(called[first])} by __call__.",
                set=trial.applicable.take(sets)[first],
            )


def error_rate(trial: Trial[Loss]) -> None:
    for sets in map(trial.sets, trial.lams):
        losses, sizes = map(trial.applicable.take, (trial.losses(sets), kernels.count(sets)))
        is_right = np.where(sizes > 0, (losses == 0) | (losses == 1), np.isnan(losses))
        if not is_right.all():
            first = is_right.argmin()
            raise Broken(f"The loss of a set of {sizes[first]} is {_said(losses[first])}.")


def per_class(trial: Trial[Loss]) -> None:
    true_class = trial.labels[:, None] == np.arange(trial.outputs.shape[-1])
    for sets in map(trial.sets, trial.lams):
        whole, bare = trial.losses(sets), trial.losses(sets & true_class)
        if (wrong := _differ(whole, bare, trial.plugin)).any():
            row = wrong.argmax()
            raise Broken(
                f"For the true class {trial.labels[row]}, the loss is {_said(whole[row])}, but "
                f"{_said(bare[row])} once the other classes are taken out of the set.",
                set=sets[row],
            )


def scan_agrees(shortcut: Shortcut, trial: Trial[Loss]) -> None:
    """The losses that the core's scan finds from this shortcut are those of `__call__`."""
    loss, axis = trial.plugin, Axis.of(trial.plugin)
    request = _core.Request(axis.bottom, axis.top, every_example=True)
    window = gather_steps(Route(trial.family, [loss], shortcut), request, trial.batch)
    rows = trial.applicable.take(np.arange(len(trial.labels)))
    if window.examples_apart != len(rows):
        raise Broken(
            f"By {shortcut}, {window.examples_apart} of these examples count, but {len(rows)} by "
            "applies. A rate leaves out exactly the examples that have nothing to count."
        )
    stairs = window.stairs(np.arange(len(rows)))
    # The core counts a rate from 0 to 1, whatever range the loss declares.
    within = Range() if shortcut == Shortcut.RATE else Range.of(loss)
    for lam in trial.lams:
        sets = trial.sets(lam)
        called, scanned = trial.losses(sets)[rows], within.unscaled(stairs.losses_at(axis.cut(lam)))
        if (wrong := _differ(called, scanned, loss)).any():
            first = wrong.argmax()
            levels = {}
            if shortcut == Shortcut.STEPS:
                levels["levels"] = trial.family.levels(trial.outputs)
            raise Broken(
                f"At λ = {lam + 0.0}, the loss of example {rows[first]} is "
                f"{_said(scanned[first])} by {shortcut}, but {_said(called[first])} by __call__.",
                set=sets[rows[first]],
                **levels,
            )
