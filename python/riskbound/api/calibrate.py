"""Calibration in one call."""

from collections.abc import Sequence
from typing import Any

from riskbound.api.arguments import class_grouping, open_examples, tasks_by_class
from riskbound.bounds import Bound
from riskbound.certificate import Certificate
from riskbound.data.batch import GROUP
from riskbound.data.groups import Grouping, find_groups, means_classes
from riskbound.data.settling import SchemaOptions
from riskbound.engine.plan import plan
from riskbound.engine.problem import Problem
from riskbound.engine.profiles import lazy_profiles
from riskbound.engine.solve import certify, solve
from riskbound.plugins import FamilyLike, LossLike, as_family, as_losses, shared_tasks
from riskbound.support import threads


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
      example. Arrays, data frames, tensors, memory maps, Zarr, HDF5 or Dask; or a list with an
      array for each example, such as its image or the scores of its items.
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
    losses, family = as_losses(loss), as_family(family)
    problem = Problem.of(
        losses, family, max_risk=max_risk, delta=delta, bound=bound, lambdas=lambdas, seed=seed
    )
    tasks = shared_tasks(losses, family)
    if means_classes(groups):
        tasks = tasks_by_class(losses, tasks)
    options = SchemaOptions.of(classes, ignore, class_axis)
    dataset = open_examples(outputs, labels, losses, tasks, options)

    grouping = None
    if means_classes(groups):
        dataset, grouping = dataset.split_by_class(), class_grouping(dataset.schema)
    elif groups is not None:
        names, codes = find_groups(groups, dataset.count)
        dataset, grouping = dataset.with_extras({GROUP: codes}), Grouping("group", names)

    chosen = plan(losses, family, dataset.schema.task)
    results = solve(problem, chosen, lazy_profiles(chosen, dataset), grouping)
    return certify(problem, dataset.schema, dataset.count, results, grouping)
