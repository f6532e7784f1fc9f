"""What losses and families must both do."""

import copy
import json
from typing import Any

import numpy as np

from riskbound import parameters
from riskbound.calibration.axis import as_grid
from riskbound.contracts import Family, Plugin, check_declarations
from riskbound.plugins import make
from riskbound.testing.trials import Trial
from riskbound.testing.wording import Broken


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, tuple) and isinstance(second, tuple):
        return all(map(_same, first, second))
    if first is None or second is None:
        return first is second
    return np.array_equal(first, second, equal_nan=True)


def declarations(plugin: Plugin) -> None:
    check_declarations(plugin)
    if isinstance(plugin, Family) and plugin.grid is not None:
        as_grid(plugin.grid)


def inputs_unchanged(trial: Trial[Plugin]) -> None:
    for name, method, arguments in trial.calls():
        writable = copy.deepcopy(arguments)
        method(*writable)
        for before, after in zip(arguments, writable, strict=True):
            if not _same(before, after):
                raise Broken(
                    f"{name} wrote to an array that it was given. Work on a copy.",
                    before=before,
                    after=after,
                )


def repeatable(trial: Trial[Plugin]) -> None:
    for name, method, arguments in trial.calls():
        result = method(*arguments)
        first = copy.deepcopy(result)
        # Other data in between shows a cache with the wrong key, or a buffer that is used again.
        method(*(value[::-1].copy() if np.ndim(value) else value for value in arguments))
        if not _same(first, result):
            raise Broken(f"A later call of {name} overwrote the result of an earlier one.")
        if not _same(first, second := method(*arguments)):
            raise Broken(
                f"{name} gave two results for the same arguments.", first=first, second=second
            )


def reloaded(plugin: Plugin) -> Plugin:
    """The plugin as a saved certificate would make it again."""
    try:
        saved = parameters.of(plugin)
    except TypeError as error:
        raise Broken(f"It cannot be saved in a certificate: {error}.") from None
    values = json.loads(json.dumps(saved, allow_nan=False))
    again = make(type(plugin), {name: parameters.decode(value) for name, value in values.items()})
    if parameters.of(again) != saved:
        raise Broken("Loading changed its parameters.", saved=repr(plugin), loaded=repr(again))
    return again


def round_trip(trial: Trial[Plugin]) -> None:
    again = reloaded(trial.plugin)
    for name, method, arguments in trial.calls():
        before, after = method(*arguments), getattr(again, name)(*arguments)
        if not _same(before, after):
            raise Broken(
                f"{name} gives another result after save and load. "
                "All that it depends on must be in its dataclass fields.",
                before=before,
                after=after,
            )
