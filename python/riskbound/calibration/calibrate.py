"""Calibration in one call."""

from collections.abc import Sequence
from typing import Any

from riskbound import threads
from riskbound.bounds import Bound
from riskbound.calibration.groups import calibrate_groups
from riskbound.calibration.problem import Problem
from riskbound.certificate import Certificate
from riskbound.contracts import Loss
from riskbound.data.examples import Examples
from riskbound.data.layout import Reading
from riskbound.errors import InputError
from riskbound.plugins import as_family, as_loss, shared_tasks
from riskbound.plugins.lookup import FamilyLike, LossLike


def as_losses(loss: LossLike | Sequence[LossLike]) -> list[Loss]:
    if isinstance(loss, str) or not isinstance(loss, Sequence):
        return [as_loss(loss)]
    if not loss:
        raise InputError("loss is an empty list; name at least one")
    return list(map(as_loss, loss))


def calibrate(
    outputs: Any,
    labels: Any,
    *,
    loss: LossLike | Sequence[LossLike],
    max_risk: float | Sequence[float],
    delta: float = 0.1,
    family: FamilyLike = "threshold",
    bound: str | Bound = "gaffke",
    lambdas: Any = None,
    classes: Any = None,
    groups: Any = None,
    seed: int | None = None,
    ignore: Any = None,
    class_axis: int | None = None,
) -> Certificate:
    """Find the smallest sets whose risk is at most `max_risk` with probability 1 − `delta`.

    - `outputs`, `labels`: a model's outputs on held-out examples, and the truth. Axis 0 is the
      example. Arrays, data frames, tensors, lists of images, memory maps, Zarr, HDF5 or Dask.
    - `loss`, `family`, `bound`: names or objects. With lists for `loss` and `max_risk`, all the
      risks hold at once.
    - `lambdas`: choose λ from these, which must not depend on the data. By default the search is
      exact.
    - `classes`: the names of the score columns, which the labels may then use.
    - `groups`: a value for each example, or "class", for a λ̂ and a guarantee in each.
    - `seed`: for the methods that shuffle or split. By default it is fresh, and recorded.
    - `ignore`: a label that marks elements or examples to leave out.
    - `class_axis`: where the outputs have their classes, if not last.

    Raises `NotCertifiable` if no λ meets the target.
    """
    threads.configure()
    problem = Problem.of(as_losses(loss), as_family(family), max_risk, delta, bound, lambdas, seed)
    tasks = shared_tasks(problem.losses, problem.family)
    examples, reading = Examples(outputs, labels), Reading(classes, ignore, class_axis)
    if groups is not None:
        return calibrate_groups(problem, examples, groups, tasks, reading)
    layout = examples.infer_layout(tasks, reading)
    result, method = problem.solve(examples.read_as(layout))
    return problem.certificate(layout, examples.total, method, {None: result})
