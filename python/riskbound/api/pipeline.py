"""From a user's examples to a certificate. `calibrate`, `audit` and `compare` come this way."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from riskbound.api.arguments import GroupedData, Setup
from riskbound.bounds import Anytime
from riskbound.certificate import Certificate
from riskbound.certificate.contents import Result
from riskbound.certificate.survey import Outputs, may_sample_pixels
from riskbound.data.groups import Grouping
from riskbound.data.row_data import RowData
from riskbound.data.sample import draw
from riskbound.engine.certify import Calibrated, certify
from riskbound.engine.fit_marks import FitOverlap
from riskbound.engine.fit_rows import fit_on_part
from riskbound.engine.listed_groups import with_listed_groups
from riskbound.engine.plan import Plan
from riskbound.engine.problem import Problem
from riskbound.engine.profiles import lazy_profiles
from riskbound.engine.solve import solve
from riskbound.engine.verification import verified


class Solved(NamedTuple):
    """λ̂, and what it took to find it."""

    problem: Problem
    """With the family as it is once fitted."""
    plan: Plan
    tested: GroupedData
    grouping: Grouping | None
    results: Sequence[Result]
    fitted_on: int
    """The examples that were set aside to fit the family."""


def opened(
    setup: Setup, problem: Problem, outputs: Any, labels: Any, rows: RowData
) -> tuple[Setup, GroupedData]:
    """The examples of this problem, and the setup with its objective, which may need extras too."""
    if isinstance(problem.targets[0].bound, Anytime):
        setup.check_classes_are_listed(rows.groups, "the anytime bound")
    setup = setup.with_objective(problem.objective)
    return setup, setup.open_all(outputs, labels, rows)


def solved(problem: Problem, examples: GroupedData) -> Solved:
    """Fit the family if it needs that, and find λ̂ on the examples that are left."""
    fitted_on = 0
    if not problem.family.is_fitted:
        family, rest, fitted_on = fit_on_part(
            problem, examples.given, is_by_class=examples.is_by_class
        )
        problem, examples = problem._replace(family=family), examples._replace(given=rest)
    grouping = with_listed_groups(examples.grouping, problem.targets[0].bound)
    plan = problem.plan(examples.given.schema.task)
    results = solve(problem, plan, lazy_profiles(plan, examples.to_calibrate), grouping)
    return Solved(problem, plan, examples, grouping, results, fitted_on)


def certified(setup: Setup, problem: Problem, examples: GroupedData) -> Certificate:
    """The certificate for these examples, which may be any selection of those that were opened."""
    if problem.targets[0].bound.ordered and examples.given.selection is None:
        examples = examples._replace(given=examples.given.with_units_in_order())
    given, schema = examples.given, examples.given.schema
    FitOverlap.of(problem.family, given).check(problem.family)
    found = solved(problem, examples)
    results = verified(found.plan, found.tested.to_calibrate, found.results)

    family = found.problem.family
    sample = draw(given, family, of_pixels=may_sample_pixels(family, setup.losses, schema))
    rows = given.rows_present if problem.has_units else None
    data = Calibrated(schema, given.examples, found.grouping, rows, found.fitted_on)
    seen = Outputs(sample, given.output_type, given.count, given.outputs.shape[1:])
    return certify(found.problem, found.plan.method, data, results, seen)
