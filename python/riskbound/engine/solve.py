"""Finding λ̂ from the profiles, for any number of risks and groups, and certifying it."""

from collections.abc import Iterator, Sequence

from riskbound.certificate import Certificate
from riskbound.certificate.contents import Contents, Evidence, Result
from riskbound.contracts import Schema
from riskbound.data.groups import Grouping, certificate_order
from riskbound.engine import refusals
from riskbound.engine.axis import Axis
from riskbound.engine.learn_then_test import learn_then_test
from riskbound.engine.plan import Plan
from riskbound.engine.problem import Problem
from riskbound.engine.profiles import Profile, Solution
from riskbound.engine.sample_size import is_reachable
from riskbound.engine.target import count_of
from riskbound.errors import NotCertifiable
from riskbound.plugins.snapshot import Snapshot


def solve(
    problem: Problem, plan: Plan, profiles: Sequence[Profile], grouping: Grouping | None = None
) -> tuple[Result, ...]:
    """One result, or one for each group. Raises `NotCertifiable` if there is a group with none."""
    if grouping is None:
        return (next(_results(problem, plan, profiles, None)),)
    count = len(grouping.names)
    in_turn = _results(problem.shared_by(count), plan, profiles, count)
    results = []
    for name in grouping.names:
        try:
            results.append(next(in_turn)._replace(group=name))
        except NotCertifiable as error:
            raise NotCertifiable(f"{grouping.kind} {name!r}: {error}") from None
    return tuple(results[code] for code in certificate_order(grouping))


def _results(
    problem: Problem, plan: Plan, profiles: Sequence[Profile], groups: int | None
) -> Iterator[Result]:
    """Each group's result in turn. With no groups, there is one."""
    if plan.is_learn_then_test:
        (profile,) = profiles
        for part in profile.parts(groups):
            yield learn_then_test(problem, part)
        return
    pairs = zip(profiles, problem.targets, strict=True)
    searches = [profile.search_parts(target, problem.grid, groups) for profile, target in pairs]
    solutions: Iterator[Sequence[Solution]] = zip(*searches, strict=True)
    if len(profiles) > 1:
        parts = zip(*(profile.parts(groups) for profile in profiles), strict=True)
        solutions = (_at_safest(problem, *pair) for pair in zip(parts, solutions, strict=True))
    for for_each_risk in solutions:
        yield _conclude(problem, for_each_risk, is_group=groups is not None)


def _at_safest(
    problem: Problem, profiles: Sequence[Profile], solutions: Sequence[Solution]
) -> Sequence[Solution]:
    """Each risk's losses at the safest of their λ̂, which serves them all.

    δ needs no split. If the safest λ̂ is unsafe, every risk's test passed at a point where the
    hardest risk is too high, and that one test errs with a chance of at most δ.
    """
    lams = [solution.lam for solution in solutions if solution.lam is not None]
    if len(lams) < len(solutions):
        return solutions
    safest = max(lams, key=Axis.of(problem.losses[0]).cut)
    at_safest = []
    for profile, target, solution in zip(profiles, problem.targets, solutions, strict=True):
        losses = solution.losses if solution.lam == safest else profile.losses_at(safest, target)
        at_safest.append(Solution(safest if target.test.passes(losses) else None, losses))
    return at_safest


def _conclude(problem: Problem, solutions: Sequence[Solution], *, is_group: bool) -> Result:
    """The result; or, if some risk cannot be certified, the safe end or an error."""
    n = max(count_of(solution.losses) for solution in solutions)
    failed = [risk for risk, solution in enumerate(solutions) if solution.lam is None]
    lam = solutions[0].lam
    if lam is not None and not failed:
        pairs = zip(problem.targets, solutions, strict=True)
        return Result(lam, n, tuple(target.evidence(found.losses) for target, found in pairs))
    risk = failed[0]
    target, losses = problem.targets[risk], solutions[risk].losses
    if is_group and _may_take_safe_end(problem, risk, solutions[risk]):
        no_loss = tuple(Evidence(0.0, 0.0) for _ in solutions)
        return Result(Axis.of(problem.losses[0]).safe_lam, n, no_loss, certified=False)
    message = refusals.safe_end_fails(target, losses, problem.losses[risk].name)
    if problem.grid is not None and target.mean_loss(losses) > 0:
        message += f". {refusals.range_tried(problem.family, problem.grid)}"
    raise NotCertifiable(message)


def _may_take_safe_end(problem: Problem, risk: int, failure: Solution) -> bool:
    """Whether a group that failed may have the full set (or the empty one) without any test.

    Losses that declare `reaches_zero` are 0 there for every example, so the risk is 0 whatever
    the data. That is offered only to a group that is too small, and never hides another fault.
    """
    if not all(loss.reaches_zero for loss in problem.losses):
        return False
    target = problem.targets[risk]
    if problem.grid is not None:
        # If the group is large enough to pass, it is the grid that falls short.
        return not is_reachable(target, count_of(failure.losses))
    # A falling loss that is above 0 at λ = ∞ has a family whose safe end is not the full set.
    return Axis.of(problem.losses[0]).rises or target.mean_loss(failure.losses) == 0


def certify(
    problem: Problem,
    schema: Schema,
    examples: int,
    results: tuple[Result, ...],
    grouping: Grouping | None = None,
) -> Certificate:
    """The certificate of these results, with the plugins as they are at this moment."""
    contents = Contents(
        family=Snapshot.of(problem.family),
        losses=tuple(map(Snapshot.of, problem.losses)),
        schema=schema,
        risks=tuple(loss.risk(schema.task.name) for loss in problem.losses),
        max_risks=tuple(target.max_risk for target in problem.targets),
        delta=problem.targets[0].delta,
        bound=problem.targets[0].bound,
        method=problem.method,
        seed=problem.seed,
        examples=examples,
        grouping=None if grouping is None else grouping.kind,
        results=results,
    )
    return Certificate(contents)
