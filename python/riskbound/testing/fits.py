"""FitResult a family that needs it, so that the other laws can be checked on the result."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from riskbound.contracts import Family, Loss, Task
from riskbound.data.batch import Batch
from riskbound.engine.fit_rows import fit_on_batches
from riskbound.losses import Fnr, Miscoverage
from riskbound.plugins.record import record_of
from riskbound.plugins.state import private_copy
from riskbound.support.arrays import Array
from riskbound.tasks import ClassTask
from riskbound.testing.forms import Form, accepted_forms
from riskbound.testing.laws import FIT
from riskbound.testing.search import Failure
from riskbound.testing.shapes import example_shapes
from riskbound.testing.trials import Trial
from riskbound.testing.verdicts import violation
from riskbound.testing.wording import Broken

_EXAMPLES = 300
"""A family is fitted on so many made-up examples."""

_SIDES = (5, 6, 7)
"""The sides of a made-up volume. An image has the last two."""

_MAX_RISK = 0.1
"""The target that a fit is told of. The laws hold whatever it is."""

_TRUE_SHARE = 0.3
"""The share of a made-up mask that is true."""

_LABEL_NOISE = 0.15
"""With this much, the class that scores highest is often not the true one."""

_USE_OWN_DATA = "If it cannot be fitted on made-up examples, check it on your own, with data=."


class FitResult(NamedTuple):
    """The fitted family, or else how the law was broken."""

    fitted: Family | None
    failure: Failure | None = None


def fit_on_examples(family: Family, batches: Sequence[Batch], seed: int, *advice: str) -> FitResult:
    try:
        return FitResult(_checked_fit(family, batches, seed))
    except Exception as error:
        task = f"task: {batches[0].schema.task.name}"
        return FitResult(None, partial(violation, FIT, family, error, task, *advice))


def fit_on_made_up(family: Family, task: Task, seed: int) -> FitResult:
    """On the first form of the task's examples that it can be fitted on."""
    failed = []
    for form in accepted_forms(family, task):
        outputs, labels = _made_up(task, form, np.random.default_rng(abs(seed)))
        batch = Trial.drawn(family, task, *task.test_examples(outputs, labels)).batch
        result = fit_on_examples(family, [batch], seed, _USE_OWN_DATA)
        if result.fitted is not None:
            return result
        failed.append(result)
    return failed[0]


def _checked_fit(family: Family, batches: Sequence[Batch], seed: int) -> Family:
    loss = _usual_loss(batches[0].schema.task)
    fit = partial(fit_on_batches, loss=loss, batches=batches, max_risk=_MAX_RISK, seed=abs(seed))
    asked = private_copy(family)
    first = fit(asked)
    if record_of(asked) != record_of(family):
        raise Broken("fit changed the family itself. Return a copy, as dataclasses.replace makes.")
    if record_of(first) != record_of(fit(asked)):
        raise Broken(
            "Two fits on the same examples differ. Take a parameter seed, and draw from that alone."
        )
    return first


def _usual_loss(task: Task) -> Loss:
    return Miscoverage() if task.makes_intervals or isinstance(task, ClassTask) else Fnr()


def _made_up(task: Task, form: Form, rng: np.random.Generator) -> tuple[Array, Array]:
    """Outputs that follow their labels, but on a scale that varies, so there is much to learn."""
    shapes = example_shapes(task, form.width, _SIDES[-form.image_axes :])
    outputs_shape, labels_shape = ((_EXAMPLES, *shape) for shape in shapes)
    merits = rng.random(outputs_shape)
    if task.makes_intervals:
        outputs = merits if outputs_shape == labels_shape else np.sort(merits)
        centres = outputs.reshape(*labels_shape, -1).mean(axis=-1)
        return outputs, rng.normal(centres, centres**2)
    powers = rng.lognormal(size=(_EXAMPLES,) + (1,) * len(shapes[0]))
    outputs = merits ** powers.clip(0.1, 5)
    if task.sums_to_one:
        outputs /= outputs.sum(axis=-1, keepdims=True)
    if isinstance(task, ClassTask):
        return outputs, rng.gumbel(merits, _LABEL_NOISE).argmax(axis=-1)
    pool = np.asarray(task.test_labels(form.width, [0.0, 1.0]))
    is_true = np.resize(merits, labels_shape) > 1 - _TRUE_SHARE
    return outputs, np.where(is_true, pool[-1], pool[0])
