"""Calibration in one call."""

from collections.abc import Sequence
from typing import Any

from riskbound.api.arguments import open_all, own_plugins, tasks_by_class, with_groups
from riskbound.bounds import Bound
from riskbound.certificate import Certificate
from riskbound.certificate.survey import may_sample_pixels
from riskbound.data.background import UNSTATED
from riskbound.data.groups import means_classes
from riskbound.data.opening import open_pair
from riskbound.data.sample import draw
from riskbound.data.settling import SchemaOptions
from riskbound.engine.certify import Calibrated, Outputs, certify
from riskbound.engine.plan import plan
from riskbound.engine.problem import Problem
from riskbound.engine.profiles import lazy_profiles
from riskbound.engine.solve import solve
from riskbound.engine.verification import verified
from riskbound.plugins import FamilyLike, LossLike, shared_tasks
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
    background: Any = UNSTATED,
    units: Any = None,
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
    - `background`: the class whose pixels or tokens do not count, or None for no such class. `fnr`
      needs one or the other on a map of classes.
    - `units`: an id for each row. Rows that share one are one example, as a patient's are.

    Raises `NotCertifiable` if no λ meets the target.
    """
    threads.configure()
    losses, family = own_plugins(loss, family)
    problem = Problem.of(
        losses, family, max_risk=max_risk, delta=delta, bound=bound, lambdas=lambdas, seed=seed
    )
    tasks = shared_tasks(losses, family)
    if means_classes(groups):
        tasks = tasks_by_class(losses, tasks)
    options = SchemaOptions.of(classes, ignore, class_axis, background)
    columns = open_pair(family, outputs, labels, groups=groups, units=units)
    given, grouping = with_groups(open_all(*columns, losses, tasks, options, units), groups)
    schema = given.schema
    dataset = given.split_by_class() if means_classes(groups) else given

    chosen = plan(losses, family, schema.task)
    results = solve(problem, chosen, lazy_profiles(chosen, dataset), grouping)
    results = verified(chosen, dataset, results)

    sample = draw(given, of_pixels=may_sample_pixels(family, losses, schema))
    data = Calibrated(schema, given.examples, grouping, None if units is None else given.given_rows)
    return certify(problem, data, results, Outputs(sample, given.output_type, given.count))
