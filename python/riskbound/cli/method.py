"""The options that say how to calibrate, turned into the library's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from riskbound import bounds
from riskbound.cli import params, values
from riskbound.cli.inputs import Input, Source
from riskbound.contracts import TASKS
from riskbound.data.labels import Name, as_names
from riskbound.errors import InputError
from riskbound.io import Dataset
from riskbound.plugins import registry

_MOST_LAMBDAS = 10_000_000


@dataclass(frozen=True)
class Method:
    """What `calibrate` and `audit` are told, as it was typed."""

    losses: Sequence[str]
    family: str
    bound: str
    params: Sequence[str] | None
    lambdas: str | None
    classes: str | None
    ignore: str | None
    class_axis: int | None

    @property
    def paths(self) -> list[Path]:
        """The files that the options refer to."""
        texts = [param.partition("=")[2] for param in self.params or ()]
        return values.files_named([*texts, self.lambdas or "", self.classes or ""])

    def read(self, source: Source) -> tuple[Input, dict[str, Any]]:
        """The examples, and the keyword arguments for them. Names are checked before reading."""
        plugins = [registry().find("loss", name).plugin for name in self.losses]
        plugins.append(registry().find("family", self.family).plugin)
        bound = bounds.BOUNDS.get(self.bound) or bounds.as_bound(self.bound)
        recipes = params.assign([*plugins, bound], self.params)
        ignore = _name(self.ignore)
        examples = source.for_calibration(_tasks(plugins), self._classes(source), ignore)
        *losses, family, bound = (recipe.make(examples.data) for recipe in recipes)
        return examples, {
            "loss": losses if len(losses) > 1 else losses[0],
            "family": family,
            "bound": bound,
            "lambdas": None if self.lambdas is None else _grid(self.lambdas, examples.data),
            "classes": examples.classes,
            "ignore": ignore,
            "class_axis": self.class_axis,
        }

    def _classes(self, source: Source) -> Sequence[Name] | None:
        if self.classes is None:
            return None
        names = values.value(self.classes, Dataset((), arrays=source.arrays()), as_text=True)
        names = as_names([names] if isinstance(names, str) else names)
        numbers = [_name(str(name)) for name in names]
        # Labels stored as 1.0 match the class 1, but not the class "1".
        whole = [n for n in numbers if type(n) is int]
        return whole if list(map(str, whole)) == list(names) else names


def _name(text: str | None) -> Name | None:
    number: Name = values.scalar(text or "")
    return number if type(number) in (int, float) else text


def _tasks(plugins: Sequence[Any]) -> set[str]:
    """What the plugins may take. They cannot be made yet, as the input may hold parameters."""
    declared = ([p.task] if isinstance(p.task, str) else p.task or TASKS for p in plugins)
    return set(TASKS).intersection(*declared)


def _grid(text: str, data: Dataset) -> Any:
    if text.startswith("@") or ":" not in text:
        return np.atleast_1d(values.value(text, data))
    match list(map(values.scalar, text.split(":"))):
        case [int() | float() as start, int() | float() as stop, int(count)] if (
            np.isfinite(float(stop) - start) and 2 <= count <= _MOST_LAMBDAS
        ):
            return np.linspace(start, stop, count)
    raise InputError(
        f"--lambdas START:STOP:COUNT takes two finite numbers and a count from 2 to "
        f"{_MOST_LAMBDAS:,}, got {text!r}"
    )
