"""Calibrating one family on some of the examples, and measuring it on others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riskbound.api.arguments import GroupedData, ProblemOptions, Setup
from riskbound.api.compare.result import FamilyResult
from riskbound.api.compare.splits import Splits
from riskbound.api.pipeline import certified
from riskbound.certificate import Certificate
from riskbound.certificate.evaluation import Evaluation, measure
from riskbound.contracts import Family, Loss
from riskbound.data.batch import GROUP
from riskbound.errors import NotCertifiable
from riskbound.support.arrays import Indices


class Contestant(NamedTuple):
    """One family, with all the examples as it reads them."""

    setup: Setup
    examples: GroupedData
    asked: ProblemOptions

    def calibrate(self, positions: Indices, seed: int) -> Certificate:
        """The certificate from these examples alone."""
        return certified(self.setup, self.setup.problem(self.asked, seed), self._subset(positions))

    def measure(self, family: Family, splits: Splits) -> FamilyResult:
        """Its sizes and risks on each split. An error about the data or the family is raised."""
        result = unmeasured(family, self.setup.losses, splits, None)
        reason, objective = None, self.setup.objective
        for index, repeat in enumerate(splits.each_repeat(self.examples.given.examples)):
            try:
                certificate = self.calibrate(repeat.calibration, repeat.seed)
            except NotCertifiable as error:
                reason = reason or str(error)
                continue
            measured = self._evaluate(certificate, self.setup.losses, repeat.test)
            result.sizes[index], result.risks[index] = measured.mean_size, measured.risk
            if objective is not None:
                by_objective = self._evaluate(certificate, [objective], repeat.test)
                result.objectives[index] = by_objective.risk
        return replace(result, status="not certifiable" if reason else "certified", reason=reason)

    def _subset(self, positions: Indices) -> GroupedData:
        return self.examples._replace(given=self.examples.given.subset_of_examples(positions))

    def _evaluate(
        self, certificate: Certificate, losses: Sequence[Loss], positions: Indices
    ) -> Evaluation:
        rule, grouping = certificate.rule, self.examples.grouping
        dataset = self._subset(positions).to_calibrate
        if grouping is not None and grouping.kind == "group":
            # A certificate sorts its groups, so they have other codes than in the data.
            codes = rule.groups.positions(grouping.names)
            dataset = dataset.with_extra(GROUP, codes[dataset.extras[GROUP]])
        return measure(rule, losses, dataset, self.setup.weighting)


def unmeasured(
    family: Family, losses: Sequence[Loss], splits: Splits, reason: str | None
) -> FamilyResult:
    """A result with NaN for every split. As it stands, it says that the family refused the data."""
    risk_shape = (splits.repeats,) if len(losses) == 1 else (splits.repeats, len(losses))
    return FamilyResult(
        family,
        "refused",
        reason,
        sizes=np.full(splits.repeats, np.nan),
        risks=np.full(risk_shape, np.nan),
        objectives=np.full(splits.repeats, np.nan),
    )
