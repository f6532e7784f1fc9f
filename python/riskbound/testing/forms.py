"""Which forms of a task's examples a plugin takes: how many columns, and images or volumes."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from riskbound.contracts import Loss, Plugin, Task
from riskbound.support.arrays import Shape
from riskbound.testing import wording
from riskbound.testing.shapes import IMAGE_AXES, VOLUME_AXES, example_shapes, has_volumes
from riskbound.testing.trials import Trial

_MOST_CLASSES = 1 << 15
"""A class count that passes `check` is looked for up to here, which is past ImageNet-21k's."""

_MANY_CLASSES = (40, 300, 1100)
"""More than a short table has, than a byte can count, and than ImageNet has."""

_EXAMPLES = 7
"""No other axis of the harmless batch has this length, so none broadcasts to it by accident."""

_SIDES = (10, 6, 9)
"""The sides of the harmless batch's volumes, and without the first of its images."""

_MOST_PROBED = 1 << 17
"""A form whose harmless example has more elements than this would take too long to check."""


class Form(NamedTuple):
    """The shape of an example, but for the lengths of its sides."""

    image_axes: int
    width: int | None

    def harmless_shapes(self, task: Task) -> tuple[Shape, Shape]:
        return example_shapes(task, self.width, _SIDES[-self.image_axes :])


class Forms(NamedTuple):
    """The forms to draw for one plugin on one task."""

    narrow: list[Form]
    wide: list[Form]
    """With many classes."""
    cautions: list[str]
    """About the forms that are left out although the plugin's `check` accepts them."""


class Response(NamedTuple):
    """How a plugin does on a harmless batch."""

    error: Exception | None = None
    moves_with_lam: bool = False


def _image_axes(task: Task) -> tuple[int, ...]:
    return (IMAGE_AXES, VOLUME_AXES) if has_volumes(task) else (IMAGE_AXES,)


def usual_forms(task: Task) -> list[Form]:
    return [Form(*pair) for pair in product(_image_axes(task), task.test_widths)]


def accepted_forms(plugin: Plugin, task: Task) -> list[Form]:
    """Those that pass the plugin's `check`; or the usual ones, if none does."""
    return _allowed(plugin, task) or usual_forms(task)


def _allowed(plugin: Plugin, task: Task) -> list[Form]:
    return _accepted(plugin, task, usual_forms(task)) or _of_another_width(plugin, task)


def forms_of(plugin: Plugin, task: Task) -> Forms:
    """Those that pass the plugin's `check`, less any on which it cannot run at all.

    Few plugins define `check`, and an error on every batch of some form stops a calibration and
    misleads no one. If a plugin fails on every form, all are drawn, and the laws will show how.
    """
    allowed = _allowed(plugin, task)
    narrow = _working(plugin, task, allowed)
    if not narrow:
        return Forms(allowed or usual_forms(task), [], [])
    axes_taken = {form.image_axes for form in narrow}
    failing = [form for form in allowed if form.image_axes not in axes_taken]
    wide = []
    # A task that names its own widths gives them a meaning, such as the ends of an interval.
    if task.test_widths == Task.test_widths and len({form.width for form in narrow}) > 1:
        wider = [narrow[0]._replace(width=width) for width in _MANY_CLASSES]
        quick = [form for form in wider if math.prod(form.harmless_shapes(task)[0]) <= _MOST_PROBED]
        accepted = _accepted(plugin, task, quick)
        wide = _working(plugin, task, accepted)
        failing += [form for form in accepted if form not in wide]
    one_of_each_kind = {form.image_axes: form for form in reversed(failing)}
    return Forms(narrow, wide, [_caution(plugin, task, form) for form in one_of_each_kind.values()])


def response(plugin: Plugin, task: Task, form: Form) -> Response:
    outputs_shape, labels_shape = ((_EXAMPLES, *shape) for shape in form.harmless_shapes(task))
    outputs = np.linspace(0.1, 0.9, math.prod(outputs_shape)).reshape(outputs_shape)
    if task.sums_to_one or task.sets_are_classes:
        outputs /= outputs.sum(axis=-1, keepdims=True)
    labels = np.resize(task.test_labels(form.width, [0.5, 1.5])[:2], labels_shape)
    outputs, labels = task.test_examples(outputs, labels)

    def result(lam: float) -> Any:
        trial: Trial[Any] = Trial.drawn(plugin, task, outputs, labels)
        return trial.losses(trial.sets(lam)) if isinstance(plugin, Loss) else trial.sets(lam)

    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            with_small_sets = result(0.0 if task.makes_intervals else -0.2)
            is_constant = np.array_equal(with_small_sets, result(2.0), equal_nan=True)
    except Exception as error:
        return Response(error)
    return Response(moves_with_lam=not is_constant)


def _working(plugin: Plugin, task: Task, forms: Sequence[Form]) -> list[Form]:
    return [form for form in forms if response(plugin, task, form).error is None]


def _accepted(plugin: Plugin, task: Task, forms: Sequence[Form]) -> list[Form]:
    accepted = []
    for form in forms:
        outputs_shape, _ = form.harmless_shapes(task)
        with suppress(Exception):
            plugin.check(np.broadcast_to(1 / (form.width or 2), (1, *outputs_shape)))
            accepted.append(form)
    return accepted


def _of_another_width(plugin: Plugin, task: Task) -> list[Form]:
    """The forms with the fewest classes that pass the plugin's `check`."""
    if task.test_widths == (None,):
        return []
    for width in range(2, _MOST_CLASSES):
        if accepted := _accepted(plugin, task, [Form(axes, width) for axes in _image_axes(task)]):
            return accepted
    return []


def _caution(plugin: Plugin, task: Task, form: Form) -> str:
    error = response(plugin, task, form).error
    shape = (_EXAMPLES, *form.harmless_shapes(task)[0])
    return wording.report(
        f"{plugin} fails on {task.name} outputs of shape {shape}, so none such were checked",
        "" if error is None else wording.cause(plugin, error),
        wording.DECLARE_SHAPES,
    )
