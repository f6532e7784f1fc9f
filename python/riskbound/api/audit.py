"""Seeing the guarantee at work: many calibrations, each judged against a known risk."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound import parameters, tails
from riskbound.api.arguments import GroupedData, ProblemOptions, Setup
from riskbound.api.pipeline import solved
from riskbound.bounds import Bound
from riskbound.certificate.evaluation import Evaluation, measure
from riskbound.data.background import UNSTATED
from riskbound.data.row_data import RowData
from riskbound.data.settling import SchemaOptions
from riskbound.data.weights import Weighting
from riskbound.engine.certify import Calibrated, certify
from riskbound.engine.fit_marks import FitOverlap
from riskbound.engine.objective import as_objective
from riskbound.engine.randomness import SEED_BITS, seed_for
from riskbound.engine.verification import verified
from riskbound.errors import InputError, NotCertifiable
from riskbound.plugins import FamilyLike, LossLike
from riskbound.support import threads
from riskbound.support.arrays import Floats

_EACH_TAIL = 0.025
"""What a 95% interval leaves out on either side."""


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The result of `rb.audit`. Print it to see how often the guarantee failed.

    `lams`, `risks` and `sizes` hold λ̂, its risk and its mean set size, for each trial that could be
    certified. The other fields say how the audit was run.
    """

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
        """The number of trials whose risk exceeds `max_risk`."""
        return int(np.count_nonzero(self.risks > self.max_risk))

    @property
    def violation_rate(self) -> float:
        """The violations' share of all trials. Chance aside, a valid bound keeps it to `delta`."""
        return self.violations / self.trials

    @property
    def violation_interval(self) -> tuple[float, float]:
        """A 95% confidence interval for the rate, as the trials are only so many."""
        low = 1 - tails.binomial_upper(self.trials - self.violations, self.trials, _EACH_TAIL)
        return float(low), float(tails.binomial_upper(self.violations, self.trials, _EACH_TAIL))

    @property
    def uncertified(self) -> int:
        """The number of trials in which no λ passed."""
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
    background: Any = UNSTATED,
    units: Any = None,
    sample_weight: Any = None,
    max_weight: float | None = None,
    average: str = "examples",
    extras: Any = None,
    objective: Any = None,
) -> Audit:
    """Calibrate `trials` times on `n_calibration` random examples, and measure each result.

    The data stand for the population: calibration sets are drawn from them with replacement, and
    a λ̂'s risk is its mean loss on all of them. That risk is exact, so no test split adds noise
    that would make a valid bound look broken.

    `n_calibration` must be below the number of examples, and `seed` fixes the draws. The other
    arguments are those of `calibrate`, with one loss and no groups.

    Raises `NotCertifiable` if no trial can be certified.
    """
    threads.configure()
    options = SchemaOptions.of(classes, ignore, class_axis, background)
    setup = Setup.of(loss, family, options, Weighting.of(max_weight, average))
    setup = setup.with_objective(as_objective(objective))
    losses = setup.losses
    if len(losses) > 1:
        raise InputError("an audit takes one loss at a time")
    trials = parameters.whole(trials, "trials", at_least=1)
    size = parameters.whole(n_calibration, "n_calibration", at_least=1)
    dataset = setup.open_all(outputs, labels, RowData(None, units, sample_weight, extras)).given
    FitOverlap.of(setup.family, dataset).check(setup.family)
    if size >= dataset.examples:
        raise InputError(
            f"n_calibration must be below the {dataset.examples:,} examples, got {size:,}"
        )
    asked = ProblemOptions(max_risk, delta, bound, lambdas, objective, has_units=units is not None)
    seed = seed_for(seed, needed=True) or 0
    rng = np.random.default_rng(seed)
    lams: list[float] = []
    evaluations: list[Evaluation] = []
    measured: dict[float, Evaluation] = {}
    for trial in range(trials):
        problem = setup.problem(asked, rng.integers(1 << SEED_BITS))
        drawn = dataset.subset_of_examples(np.sort(rng.integers(dataset.examples, size=size)))
        try:
            found = solved(problem, GroupedData(drawn, None))
        except NotCertifiable:
            if trial == trials - 1 and not lams:
                raise
            continue
        (result,) = found.results
        if not lams:
            verified(found.plan, dataset, found.results)
        lams.append(result.lam)
        # Each trial fits a family of its own, so the same λ̂ need not give the same sets.
        if found.fitted_on or result.lam not in measured:
            data = Calibrated(dataset.schema, size)
            rule = certify(found.problem, found.plan.method, data, found.results, None).rule
            measured[result.lam] = measure(rule, losses, dataset, setup.weighting)
        evaluations.append(measured[result.lam])
    (target,) = problem.targets
    return Audit(
        lams=np.array(lams),
        risks=np.array([each.risk for each in evaluations]),
        sizes=np.array([each.mean_size for each in evaluations]),
        trials=trials,
        n_calibration=size,
        max_risk=target.max_risk,
        delta=target.delta,
        bound=target.bound,
        loss_name=losses[0].name,
        seed=seed,
    )
