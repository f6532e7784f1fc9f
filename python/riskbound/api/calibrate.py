"""Calibration in one call."""

from collections.abc import Mapping, Sequence
from typing import Any

from riskbound.api.arguments import ProblemOptions, Setup
from riskbound.api.pipeline import certified, opened
from riskbound.bounds import Bound
from riskbound.certificate import Certificate
from riskbound.certificate.certificate import with_provenance
from riskbound.certificate.headers import Headers
from riskbound.certificate.provenance import Provenance
from riskbound.data.background import UNSTATED
from riskbound.data.row_data import RowData
from riskbound.data.settling import SchemaOptions
from riskbound.data.weights import Weighting
from riskbound.plugins import FamilyLike, LossLike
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
    sample_weight: Any = None,
    max_weight: float | None = None,
    average: str = "examples",
    extras: Any = None,
    objective: Any = None,
    meta: Mapping[str, Any] | None = None,
) -> Certificate:
    """Find the smallest sets whose risk is at most `max_risk` with probability 1 − `delta`.

    - `outputs`, `labels`: a model's outputs on held-out examples, and the truth. Axis 0 is the
      example. Arrays, data frames, tensors, memory maps, Zarr, HDF5 or Dask; or a list with an
      array for each example, such as its image or the scores of its items.
    - `loss`, `family`, `bound`: names or objects. With lists for `loss` and `max_risk`, all the
      risks hold at once. A family that is not fitted yet is fitted on a fifth of the examples.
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
    - `sample_weight`, `max_weight`: how much each row counts, and the most that an example can,
      which must be known in advance.
    - `average`: with "pooled", an example counts by its true elements, up to `max_weight`.
    - `extras`: further columns by name, for plugins that declare `needs`.
    - `objective`: what to minimise among the safe λ, by Learn-then-Test: "risk", the sets' size
      with "smallest" or "largest", the mean of a loss or of a function `(labels, sets)`, or a
      function of λ.
    - `meta`: your own notes, such as the model's version, as JSON values. They are saved with it.

    Raises `NotCertifiable` if no λ meets the target.
    """
    threads.configure()
    provenance = Provenance.now(meta)
    options = SchemaOptions.of(classes, ignore, class_axis, background)
    setup = Setup.of(loss, family, options, Weighting.of(max_weight, average))
    asked = ProblemOptions(max_risk, delta, bound, lambdas, objective, has_units=units is not None)
    problem = setup.problem(asked, seed)
    rows = RowData(groups, units, sample_weight, extras)
    setup, examples = opened(setup, problem, outputs, labels, rows)
    provenance = provenance._replace(headers=Headers.of(outputs, labels, groups))
    return with_provenance(certified(setup, problem, examples), provenance)
