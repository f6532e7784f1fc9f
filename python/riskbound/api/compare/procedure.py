"""Comparing families in one call."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from riskbound.api.arguments import ProblemOptions, Setup
from riskbound.api.compare.contest import try_each
from riskbound.api.compare.contestant import Contestant
from riskbound.api.compare.lineup import given_families, registered_families
from riskbound.api.compare.ranking import criterion_of, ranked
from riskbound.api.compare.result import Comparison
from riskbound.api.compare.splits import Splits
from riskbound.api.given_rows import as_rows
from riskbound.api.pipeline import opened
from riskbound.bounds import Bound
from riskbound.certificate import Certificate
from riskbound.certificate.evaluation import one_or_all
from riskbound.data.background import UNSTATED
from riskbound.data.row_data import RowData
from riskbound.data.settling import SchemaOptions
from riskbound.data.weights import Weighting
from riskbound.engine.objective import as_objective
from riskbound.errors import InputError, NotCertifiable
from riskbound.plugins import FamilyLike, LossLike, as_losses
from riskbound.scoring.averaging import measured_losses
from riskbound.support import threads
from riskbound.support.arrays import Indices


def compare(
    outputs: Any,
    labels: Any,
    *,
    loss: LossLike | Sequence[LossLike],
    max_risk: float | Sequence[float],
    families: Sequence[FamilyLike] | Mapping[str, FamilyLike] | None = None,
    certify: bool = False,
    certify_share: float = 0.5,
    repeats: int = 5,
    test_share: float = 0.3,
    delta: float = 0.1,
    bound: str | Bound = "gaffke",
    lambdas: Any = None,
    classes: Any = None,
    groups: Any = None,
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
) -> Comparison:
    """Calibrate several families on the same examples, and measure their sets on others.

    - `families`: names or objects, or a dict of them by label. By default, all registered ones
      that take these data and need no parameters.
    - `certify`: first set `certify_share` of the examples aside at random, choose on the others,
      and calibrate the best family on those set aside. Calibrating it on the rows that chose it
      is not covered by the guarantee.
    - `repeats`, `test_share`: the number of random splits, and the share of the examples that
      each measures on. Units stay whole.
    - `lambdas`: one grid for all, or a dict of grids by label, as each family's λ has its own
      scale.

    The other arguments are those of `calibrate`. The best family has the smallest sets; for a
    rising or selective first loss, the largest; and with an `objective`, the least of that.

    Raises `NotCertifiable` if no family is certified on any split, or if the best is not on the
    examples set aside.
    """
    threads.configure()
    options = SchemaOptions.of(classes, ignore, class_axis, background)
    losses, weighting = as_losses(loss), Weighting.of(max_weight, average)
    splits = Splits.of(repeats, test_share, certify, certify_share, seed)
    lineup = registered_families(losses) if families is None else given_families(families)
    grids = _grids(lambdas, lineup)

    def contestant_of(label: str) -> Contestant:
        # Each family opens the data itself, as it has its own extras and order of columns.
        setup = Setup.of(losses, lineup[label], options, weighting)
        grid, has_units = grids.get(label), units is not None
        asked = ProblemOptions(max_risk, delta, bound, grid, objective, has_units)
        problem = setup.problem(asked, splits.seed)
        rows = RowData(groups, units, sample_weight, extras)
        setup, examples = opened(setup, problem, outputs, labels, rows)
        return Contestant(setup, examples, asked)

    results = try_each(lineup, contestant_of, losses, splits, is_default=families is None)
    criterion = criterion_of(measured_losses(losses)[0], as_objective(objective))
    results = ranked(results, criterion)
    best = next(iter(results))
    winner = contestant_of(best)
    dataset, problem = winner.examples.given, winner.setup.problem(winner.asked, splits.seed)
    aside, each_repeat = splits.aside(dataset.examples), list(splits.each_repeat(dataset.examples))
    return Comparison(
        results=results,
        criterion=criterion,
        loss_names=tuple(each.name for each in losses),
        max_risk=one_or_all([target.max_risk for target in problem.targets]),
        delta=problem.targets[0].delta,
        data=dataset.schema.task.describe(dataset.schema),
        n_calibration=len(each_repeat[0].calibration),
        n_test=len(each_repeat[0].test),
        n_set_aside=len(aside),
        test_rows=np.array([as_rows(dataset, repeat.test) for repeat in each_repeat]),
        set_aside=as_rows(dataset, aside),
        seed=splits.seed,
        certificate=_certified(best, winner, aside, splits.seed) if certify else None,
    )


def _grids(lambdas: Any, labels: Collection[str]) -> Mapping[str, Any]:
    if not isinstance(lambdas, Mapping):
        return dict.fromkeys(labels, lambdas)
    for label in lambdas:
        if label not in labels:
            raise InputError(
                f"lambdas has a grid for {label!r}, but the families are {', '.join(labels)}"
            )
    return lambdas


def _certified(label: str, winner: Contestant, aside: Indices, seed: int) -> Certificate:
    # Turning to the runner-up would let these examples choose, and give each family a chance to
    # pass by luck.
    try:
        return winner.calibrate(aside, seed)
    except NotCertifiable as error:
        raise NotCertifiable(
            f"{label!r} is the best family, but on the {len(aside):,} examples set aside: {error}"
        ) from None
