"""A λ̂ for each group or class, with all guarantees holding together."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from riskbound import arrays
from riskbound.calibration import scan
from riskbound.calibration.axis import Found
from riskbound.calibration.blocks import Stepper
from riskbound.calibration.problem import Problem
from riskbound.calibration.sources import Rereadable
from riskbound.certificate import Certificate
from riskbound.certificate.contents import Result
from riskbound.contracts import is_monotone
from riskbound.data.examples import Examples
from riskbound.data.labels import Name, distinct
from riskbound.data.layout import Reading
from riskbound.errors import InputError, NotCertifiable


def calibrate_groups(
    problem: Problem, examples: Examples, groups: Any, tasks: Sequence[str], reading: Reading
) -> Certificate:
    """Calibrate each group on its own examples, at δ over the number of groups."""
    by_class = isinstance(groups, str) and groups == "class"
    if by_class:
        names, members = _classes(problem, examples, tasks, reading)
    else:
        names, members = _groups(examples.read_as(examples.infer_layout(tasks, reading)), groups)
    layout, shared = examples.reader.layout, problem.shared_by(len(names))
    stepper = Stepper.of(problem.losses[0], problem.family, layout.task)
    solvers: Iterator[Callable[[], tuple[Result, str]]]
    if stepper and problem.grid is None and len(problem.losses) == 1:
        source = Rereadable(examples, stepper)
        found = scan.find_in_groups(source, shared.axis, shared.goals[0], len(names))
        solvers = (partial(_conclude, shared, each) for each in found)
    else:
        solvers = (partial(shared.solve, group, may_fall_back=True) for group in members)
    results: dict[Name | None, Result] = {}
    method = ""
    for name, solve in zip(names, solvers, strict=True):
        try:
            results[name], method = solve()
        except NotCertifiable as error:
            raise NotCertifiable(f"{'class' if by_class else 'group'} {name!r}: {error}") from None
    return problem.certificate(
        layout, examples.total, method, results, "class" if by_class else "group"
    )


def _conclude(problem: Problem, found: Found) -> tuple[Result, str]:
    return problem.result([found], may_fall_back=True), problem.method


def _groups(examples: Examples, groups: Any) -> tuple[list[Name], Iterator[Examples]]:
    values = arrays.to_array(groups, "groups")
    if values.shape != (examples.count,):
        raise InputError(
            f"groups must be 'class' or one value for each of {examples.count} examples, "
            f"got {groups if isinstance(groups, str) else values.shape!r}"
        )
    names, codes = distinct(values, "groups")
    if values.dtype.kind not in "biuf":  # So that the certificate does not depend on row order.
        order = sorted(range(len(names)), key=lambda index: repr(names[index]))
        names, codes = [names[index] for index in order], np.argsort(order)[codes]
    examples.groups = codes.astype(np.uint32)

    def members() -> Iterator[Examples]:
        ends = np.bincount(codes).cumsum()[:-1]
        yield from map(examples.subset, np.split(np.argsort(codes, kind="stable"), ends))

    return names, members()


def _classes(
    problem: Problem, examples: Examples, tasks: Sequence[str], reading: Reading
) -> tuple[list[Name], Iterator[Examples]]:
    for loss in problem.losses:
        if not (loss.per_class and is_monotone(loss)):
            raise InputError(
                f"groups='class' is valid only for a loss that depends on the true class's own "
                f"membership, which {loss} does not declare (per_class)"
            )
    if "multiclass" not in tasks or len(examples.outputs.shape) != 2 or examples.width < 2:
        raise InputError("groups='class' needs scores of shape (n, K), one column for each class")
    layout = examples.infer_layout(["multiclass"], reading)
    examples.read_as(layout, by_class=True)

    def only(column: int) -> Examples:
        chosen = copy.copy(examples)
        chosen.reader = examples.reader._replace(only_class=column)
        return chosen

    return list(layout.classes or range(examples.width)), map(only, range(examples.width))
