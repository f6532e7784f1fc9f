"""Seeing the guarantee at work: many calibrations, each judged against a known risk."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound import parameters, tails, threads
from riskbound.arrays import Floats
from riskbound.bounds import Bound
from riskbound.calibration.calibrate import as_losses
from riskbound.calibration.goal import seed_for
from riskbound.calibration.problem import Problem
from riskbound.certificate import evaluation
from riskbound.data.examples import Examples
from riskbound.data.layout import Reading
from riskbound.errors import InputError, NotCertifiable
from riskbound.plugins import as_family, shared_tasks
from riskbound.plugins.lookup import FamilyLike, LossLike


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """One λ̂, risk and mean set size for each trial that could be certified."""

    lams: Floats
    risks: Floats
    sizes: Floats
    trials: int
    n_calibration: int
    max_risk: float
    delta: float
    bound: Bound
    loss_name: str
    seed: int

    @property
    def violations(self) -> int:
        """The trials whose risk exceeds `max_risk`."""
        return int(np.count_nonzero(self.risks > self.max_risk))

    @property
    def violation_rate(self) -> float:
        """Their share of all trials. A valid bound keeps it at most `delta`, chance aside."""
        return self.violations / self.trials

    @property
    def violation_interval(self) -> tuple[float, float]:
        """A 95% confidence interval for the rate, as the trials are only so many."""
        low = 1 - tails.binomial_upper(self.trials - self.violations, self.trials, 0.025)
        return float(low), float(tails.binomial_upper(self.violations, self.trials, 0.025))

    @property
    def uncertified(self) -> int:
        """The trials in which no λ passed."""
        return self.trials - len(self.lams)

    def plot(self) -> Any:
        """Draw histograms of the risk and the set size. Returns the figure."""
        from riskbound import plots

        return plots.audit(self)

    def __repr__(self) -> str:
        low, high = self.violation_interval
        promise = f"at most {self.delta:.3g} is promised"
        if self.bound.guarantee == "on-average":
            promise = "only the mean risk is promised"
        return (
            f"{self.trials:,} calibrations on {self.n_calibration:,} examples each, "
            f"{self.bound.name} bound, {self.uncertified:,} not certifiable.\n"
            f"{self.loss_name} exceeded {self.max_risk:g} in {self.violation_rate:.3g} of them "
            f"(95% interval {low:.3g} to {high:.3g}); {promise}.\n"
            f"Mean risk {np.nanmean(self.risks):.4g}, mean set size {self.sizes.mean():.5g}."
        )


def audit(
    outputs: Any,
    labels: Any,
    *,
    loss: LossLike,
    max_risk: float,
    n_calibration: int,
    trials: int = 1000,
    delta: float = 0.1,
    family: FamilyLike = "threshold",
    bound: str | Bound = "gaffke",
    lambdas: Any = None,
    classes: Any = None,
    seed: int | None = None,
    ignore: Any = None,
    class_axis: int | None = None,
) -> Audit:
    """Calibrate `trials` times on `n_calibration` random examples, and measure each result.

    The data stand for the population: calibration sets are drawn from them with replacement, and
    a λ̂'s risk is its mean loss on all of them. That risk is exact, so no test split adds noise
    that would make a valid bound look broken. The other arguments are those of `calibrate`.
    """
    threads.configure()
    losses = as_losses(loss)
    if len(losses) > 1:
        raise InputError("an audit takes one loss at a time")
    plugin, trials = as_family(family), parameters.whole(trials, "trials", at_least=1)
    examples = Examples(outputs, labels)
    size = parameters.whole(n_calibration, "n_calibration", at_least=1)
    if size >= examples.count:
        raise InputError(
            f"n_calibration must be below the {examples.count:,} examples, got {size:,}"
        )
    layout = examples.infer_layout(
        shared_tasks(losses, plugin), Reading(classes, ignore, class_axis)
    )
    examples.read_as(layout)
    seed = seed_for(seed, needed=True) or 0
    rng = np.random.default_rng(seed)
    measured: dict[float, evaluation.Evaluation] = {}
    rows: list[tuple[float, float, float]] = []
    for trial in range(trials):
        problem = Problem.of(losses, plugin, max_risk, delta, bound, lambdas, rng.integers(1 << 48))
        try:
            result, method = problem.solve(
                examples.subset(np.sort(rng.integers(examples.count, size=size)))
            )
        except NotCertifiable:
            if trial == trials - 1 and not rows:
                raise
            continue
        if result.lam not in measured:
            rule = problem.certificate(layout, size, method, {None: result}).rule
            measured[result.lam] = evaluation.evaluate(rule, losses, examples)
        rows.append((result.lam, measured[result.lam].risk, measured[result.lam].mean_size))
    goal = problem.goals[0]
    lams, risks, sizes = np.transpose(rows)
    return Audit(
        lams,
        risks,
        sizes,
        trials,
        size,
        goal.max_risk,
        goal.delta,
        goal.bound,
        losses[0].name,
        seed,
    )
