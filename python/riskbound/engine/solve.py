"""Finding λ̂ from the profiles, for any number of risks and groups."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from riskbound.certificate.contents import Result
from riskbound.contracts import is_monotone
from riskbound.data.groups import Grouping
from riskbound.engine import refusals
from riskbound.engine.axis import Axis
from riskbound.engine.candidates import check_enough, is_too_few
from riskbound.engine.ladder import climb
from riskbound.engine.learn_then_test import learn_then_test
from riskbound.engine.plan import Method, Plan
from riskbound.engine.problem import Problem
from riskbound.engine.profiles import Profile, Solution
from riskbound.engine.sample_size import is_reachable
from riskbound.engine.target import mass_of
from riskbound.errors import InputError, NotCertifiable
from riskbound.plugins.behaviour import runs_foreign_code
from riskbound.scoring.averaging import Measure


def solve(
    problem: Problem, plan: Plan, profiles: Sequence[Profile], grouping: Grouping | None = None
) -> Sequence[Result]:
    """One result, or one for each group in the order of their codes.

    Raises `NotCertifiable` if there is a group with none.
    """
    reaches_zero = cache(partial(_reaches_zero, problem, profiles))
    if problem.targets[0].is_conformal and not reaches_zero():
        raise InputError(
            "the conformal bound needs every loss to be 0 at the safe end. "
            f"{refusals.OUT_OF_REACH}; otherwise use another bound"
        )
    if grouping is None:
        return (next(_results(problem, plan, profiles, None, reaches_zero)),)
    count = len(grouping.names)
    in_turn = _results(problem.shared_by(count), plan, profiles, count, reaches_zero)
    results = []
    for name in grouping.names:
        try:
            results.append(next(in_turn)._replace(group=name))
        except NotCertifiable as error:
            raise NotCertifiable(f"{grouping.kind} {name!r}: {error}") from None
    if not any(result.certified for result in results):
        largest = max(result.n for result in results)
        target = problem.targets[0].shared_by(count)
        raise NotCertifiable(
            refusals.all_groups_too_small(target, grouping, largest, problem.weighting)
        )
    return results


def _reaches_zero(problem: Problem, profiles: Sequence[Profile]) -> bool:
    """Whether the losses declare that, and no example in any group shows otherwise."""
    if not all(loss.reaches_zero for loss in problem.losses):
        return False
    if any(target.max_risk < 0 for target in problem.targets):
        return False  # A loss of 0 is then too high.
    if Axis.of(problem.losses[0]).rises:
        return True  # The safe end is the empty set, which any model can give.
    pairs = zip(profiles, problem.targets, strict=True)
    return not any(profile.misses_at_safe_end(target) for profile, target in pairs)


def _results(
    problem: Problem,
    plan: Plan,
    profiles: Sequence[Profile],
    group_count: int | None,
    reaches_zero: Callable[[], bool],
) -> Iterator[Result]:
    """Each group's result in turn. With no groups, there is one."""
    if plan.method == Method.LADDER:
        for parts in zip(*(profile.parts(group_count) for profile in profiles), strict=True):
            yield climb(problem, parts)
        return
    if plan.method == Method.LEARN_THEN_TEST:
        (profile,) = profiles
        for part in profile.parts(group_count):
            yield learn_then_test(problem, part)
        return
    pairs = zip(profiles, problem.targets, strict=True)
    searches = [
        profile.search_parts(target, problem.grid, group_count) for profile, target in pairs
    ]
    solutions: Iterator[Sequence[Solution]] = zip(*searches, strict=True)
    if len(profiles) > 1:
        groups = zip(*(profile.parts(group_count) for profile in profiles), strict=True)
        solutions = (_at_safest(problem, *pair) for pair in zip(groups, solutions, strict=True))
    for for_each_risk in solutions:
        yield _conclude(problem, for_each_risk, reaches_zero, is_group=group_count is not None)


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
        at_safest.append(Solution(safest if target.passes(losses) else None, losses))
    return at_safest


def _conclude(
    problem: Problem,
    solutions: Sequence[Solution],
    reaches_zero: Callable[[], bool],
    *,
    is_group: bool,
) -> Result:
    """The result; or, if some risk cannot be certified, the safe end or an error."""
    for loss, target, solution in zip(problem.losses, problem.targets, solutions, strict=True):
        if not is_monotone(loss):
            check_enough(loss, target, solution.losses)
    pairs = list(zip(problem.targets, solutions, strict=True))
    evidence = tuple([target.evidence(solution.losses) for target, solution in pairs])
    n = max([each.count or 0 for each in evidence])
    failed = [
        risk
        for risk, (target, solution) in enumerate(pairs)
        # Weights near 0 pull every loss to the target, which a normal approximation would pass.
        if solution.lam is None or (problem.weighting and is_too_few(target, solution.losses))
    ]
    lam = solutions[0].lam
    if lam is not None and not failed:
        return Result(lam, n, evidence)
    risk = failed[0]
    loss, target, losses = problem.losses[risk], problem.targets[risk], solutions[risk].losses
    # A loss that reaches 0 has no risk at the safe end, whatever the data, so a group may have
    # that without a test. If the group is large enough to pass, it is the grid that falls short.
    is_too_small = problem.grid is None or not is_reachable(target, mass_of(losses))
    if is_group and is_too_small and reaches_zero():
        no_loss = tuple(each.at_safe_end() for each in evidence)
        return Result(Axis.of(loss).safe_lam, n, no_loss, certified=False)
    hints, subject = [], loss.name
    if Measure.of(loss).level is not None:
        subject = f"the {loss.risk('')}"
    has_loss = target.mean_loss(losses) > 0
    if has_loss and problem.grid is not None:
        hints.append(refusals.range_tried(problem.family, problem.grid))
    if has_loss and is_monotone(loss) and runs_foreign_code(loss):
        hints.append(refusals.other_directions(loss))
    should_reach_zero = all(each.reaches_zero for each in problem.losses) and target.max_risk >= 0
    if should_reach_zero and not reaches_zero():
        hints.append(refusals.OUT_OF_REACH)
    if has_loss and problem.measured[risk].beyond_reach:
        hints.append(str(problem.measured[risk].beyond_reach))
    if is_group and not has_loss and problem.weighting is None:
        hints.append(refusals.IDS_ARE_UNITS)
    raise NotCertifiable(". ".join([refusals.safe_end_fails(target, losses, subject), *hints]))
