"""What a comparison found."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from riskbound.api.compare import wording
from riskbound.certificate import Certificate
from riskbound.certificate.evaluation import one_or_all
from riskbound.contracts import Family
from riskbound.support.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class FamilyResult:
    """How one family did on each split's test examples. NaN marks a split with no certificate."""

    family: Family
    """The family as it was given. The comparison fits only copies of it."""
    status: Literal["certified", "not certifiable", "refused"]
    """It is "certified" only if that was so on every split."""
    reason: str | None
    """Why it was refused or not certifiable, and otherwise None."""
    sizes: Floats
    """The mean set size on each split."""
    risks: Floats
    """The risk on each split. With several losses, each has a column."""
    objectives: Floats
    """The mean of `objective` on each split, if that is a loss or a function of the sets."""

    @property
    def certified(self) -> int:
        """The number of splits on which it was certified."""
        return int(np.count_nonzero(~np.isnan(self.sizes)))

    @property
    def mean_size(self) -> float:
        """The mean of `sizes` over the splits on which it was certified."""
        return _mean(self.sizes)

    @property
    def risk(self) -> Any:
        """The mean of `risks`; a tuple, for several losses."""
        return one_or_all([_mean(column) for column in np.atleast_2d(self.risks.T)])

    @property
    def objective(self) -> float:
        """The mean of `objectives`."""
        return _mean(self.objectives)


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Several families' set sizes and risks on the same splits. Print it for a table."""

    results: Mapping[str, FamilyResult]
    """Each family's result by its label, from the best to the worst."""
    criterion: str
    """What the best has: the "smallest sets", "largest sets", "lowest risk" or "lowest
    objective"."""
    loss_names: tuple[str, ...]
    """The name of each loss."""
    max_risk: Any
    """The limit on the risk, or a tuple of them for several losses."""
    delta: float
    """The chance that a calibration's guarantee fails."""
    data: str
    """What the data were read as, in words."""
    n_calibration: int
    """The number of examples that each split calibrates on, with any that a family is fitted on."""
    n_test: int
    """The number of examples that each split measures on."""
    n_set_aside: int
    """The number of examples that took no part in the choice. It is 0 without `certify=True`."""
    test_rows: Mask
    """For each split, which of the given rows it measures on. Its shape is (repeats, rows)."""
    set_aside: Mask
    """Which of the given rows took no part in the choice."""
    seed: int
    """The seed that gives the same splits again."""
    certificate: Certificate | None = None
    """With `certify=True`, the best family's certificate from the rows set aside."""

    @property
    def best(self) -> str:
        """The best family's label."""
        return next(iter(self.results))

    @property
    def best_family(self) -> Family:
        """The best family itself."""
        return self.results[self.best].family

    @property
    def repeats(self) -> int:
        """The number of splits."""
        return len(self.test_rows)

    def plot(self) -> Any:
        """Draw each family's set sizes and risks. Returns the figure."""
        from riskbound import plots

        return plots.comparison(self)

    def __repr__(self) -> str:
        return wording.as_text(self)

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        return wording.as_html(self)
