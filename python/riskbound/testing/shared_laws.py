"""What losses and families must both do."""

import copy
import json
from typing import Any

import numpy as np

from riskbound.contracts import Family, Plugin
from riskbound.engine.axis import as_grid
from riskbound.errors import CertificateError
from riskbound.plugins import check_declarations, make
from riskbound.plugins.encoding import decode
from riskbound.plugins.record import Record, constructor_fields, record_of, restored
from riskbound.testing.crashes import is_refused_write
from riskbound.testing.trials import Trial
from riskbound.testing.wording import Broken


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, tuple) and isinstance(second, tuple):
        return all(map(_same, first, second))
    if first is None or second is None:
        return first is second
    # An extra may hold text, which cannot be asked whether it is NaN.
    return np.array_equal(first, second, equal_nan=np.asarray(first).dtype.kind == "f")


def _reversed(value: Any) -> Any:
    return value[::-1].copy() if np.ndim(value) else value


def declarations(plugin: Plugin) -> None:
    check_declarations(plugin)
    if isinstance(plugin, Family) and plugin.grid is not None:
        as_grid(plugin.grid)


def runs(trial: Trial[Plugin]) -> None:
    try:
        for call in trial.calls():
            call.result_of(trial.plugin)
        trial.sets(trial.lams[0])  # The engine's own checks of a family's results raise.
    except ValueError as error:
        # A write to an input is left to the next law, which shows what was written.
        if not is_refused_write(error):
            raise


def inputs_unchanged(trial: Trial[Plugin]) -> None:
    for call in trial.calls():
        writable = call.with_inputs(copy.deepcopy)
        writable.result_of(trial.plugin)
        for before, after in zip(call.inputs, writable.inputs, strict=True):
            if not _same(before, after):
                raise Broken(
                    f"{call.name} wrote to an array that it was given. Work on a copy.",
                    before=before,
                    after=after,
                )


def repeatable(trial: Trial[Plugin]) -> None:
    for call in trial.calls():
        result = call.result_of(trial.plugin)
        first = copy.deepcopy(result)
        # Other data in between shows a cache with the wrong key, or a buffer that is used again.
        call.with_inputs(_reversed).result_of(trial.plugin)
        if not _same(first, result):
            raise Broken(f"A later call of {call.name} overwrote the result of an earlier one.")
        if not _same(first, second := call.result_of(trial.plugin)):
            raise Broken(
                f"{call.name} gave two results for the same arguments.", first=first, second=second
            )


def reloaded(plugin: Plugin) -> Plugin:
    """The plugin as a saved certificate would make it again, if its class were registered."""
    fields = constructor_fields(type(plugin))
    if fields is None:
        raise Broken("It is not a dataclass, so its parameters are unknown and cannot be saved.")
    saved = Record(**json.loads(json.dumps(record_of(plugin)._asdict(), allow_nan=False)))
    unsaved = [name for name in fields if name in saved.digests]
    if unsaved:
        kind = type(getattr(plugin, unsaved[0])).__name__
        raise Broken(f"Its parameter {unsaved[0]!r} is a {kind}, which cannot be saved.")
    values = {**saved.state, **(saved.parameters or {})}
    made = make(type(plugin), {name: decode(values[name]) for name in fields})
    try:
        again = restored(made, saved, is_made_from_record=True)
    except CertificateError as error:
        raise Broken(f"Its parameters do not make it again: {error}.") from None
    if record_of(again) != record_of(plugin):
        raise Broken("Loading changed its parameters.", saved=repr(plugin), loaded=repr(again))
    return again


def round_trip(trial: Trial[Plugin]) -> None:
    again = reloaded(trial.plugin)
    for call in trial.calls():
        before, after = call.result_of(trial.plugin), call.result_of(again)
        if not _same(before, after):
            raise Broken(
                f"{call.name} gives another result after save and load. "
                "All that it depends on must be in its attributes.",
                before=before,
                after=after,
            )
