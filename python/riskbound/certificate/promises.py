"""A risk's limit in everyday words. They are kept, so that printing needs no loss."""

import dataclasses
import reprlib
from typing import Any

import numpy as np

from riskbound.contracts import Loss, Schema, offers
from riskbound.data.weights import Weighting


def promise_of(
    loss: Loss, max_risk: float, schema: Schema, weighting: Weighting | None, *, has_units: bool
) -> str | None:
    """The limit in the loss's own words, if it has any, and the loss's parameters."""
    promise = loss.promise(max_risk, schema.task) if offers(loss, "promise") else None
    parameters = "" if promise and offers(loss, "tail") else _parameters(loss)
    if promise is None:
        return f"the mean loss is at most {max_risk:g} ({parameters})" if parameters else None
    if schema.background is not None:
        promise += ", not counting the background"
    if weighting is not None:
        weight = f"its true {schema.task.elements}" if weighting.is_pooled else "its weight"
        noun = "unit" if has_units else schema.task.example_noun
        promise += f", where each {noun} counts by {weight}, up to {weighting.max_weight:g}"
    elif has_units and not schema.is_ragged:
        promise += ", where each unit counts once, however many rows it has"
    return f"{promise} ({parameters})" if parameters else promise


def _parameters(loss: Any) -> str:
    names = (
        [field.name for field in dataclasses.fields(loss)] if dataclasses.is_dataclass(loss) else []
    )
    values = {name: getattr(loss, name, None) for name in names}
    shown = (name for name, value in values.items() if _is_plain(value) and value is not False)
    return ", ".join(f"{name}={reprlib.repr(values[name])}" for name in shown)


def _is_plain(value: Any) -> bool:
    """Whether it prints on one line, and alike in every process."""
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value[: reprlib.aRepr.maxtuple]))
    return isinstance(value, str | int | float | np.number)
