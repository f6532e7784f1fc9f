"""The options that say how to calibrate, turned into the library's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from riskbound import bounds
from riskbound.cli import params, values
from riskbound.cli.input_files import InputFiles
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.cli.plugin_tasks import tasks_of
from riskbound.cli.reading_options import ReadingOptions
from riskbound.errors import InputError
from riskbound.io import FileData
from riskbound.io.groups import spelled_as
from riskbound.plugins import registry

_MOST_LAMBDAS = 10_000_000
"""A longer grid is more likely a slip than a wish, and would exhaust the memory."""


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions(ReadingOptions):
    """What `calibrate` and `audit` are told, as it was typed."""

    losses: Sequence[str]
    family: str
    bound: str
    params: Sequence[str] | None
    lambdas: str | None
    max_weight: float | None
    average: str

    @property
    def paths(self) -> list[Path]:
        """The files that the options refer to."""
        texts = [param.partition("=")[2] for param in self.params or ()]
        return values.files_named([*texts, self.lambdas or "", self.classes or ""])

    def read(self, files: InputFiles) -> tuple[LoadedExamples, dict[str, Any]]:
        """The examples, and the keyword arguments for them. Names are checked before reading."""
        plugins = [registry().find("loss", name).plugin for name in self.losses]
        plugins.append(registry().find("family", self.family).plugin)
        bound = bounds.BOUNDS.get(self.bound) or bounds.as_bound(self.bound)
        recipes = params.assign([*plugins, bound], self.params)
        plugin_recipes = [recipe.innermost for recipe in recipes[:-1]]
        only_arrays = FileData(scores=(), arrays=files.arrays())
        needs = [name for recipe in plugin_recipes for name in recipe.needs(only_arrays)]
        tasks = tasks_of(plugin_recipes, only_arrays)
        examples, described = self.read_examples(files.with_extras(needs), tasks)
        *losses, family, bound = (recipe.make(examples.data) for recipe in recipes)
        if isinstance(bound, bounds.Anytime) and bound.groups and examples.data.groups is not None:
            groups = spelled_as(examples.data.groups, bound.groups)
            examples = replace(examples, data=replace(examples.data, groups=groups))
        arguments = {
            "loss": losses if len(losses) > 1 else losses[0],
            "family": family,
            "bound": bound,
            "lambdas": None if self.lambdas is None else _grid(self.lambdas, examples.data),
            "max_weight": self.max_weight,
            "average": self.average,
        }
        return examples, arguments | described


def _grid(text: str, data: FileData) -> Any:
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
