"""The options that say how to calibrate, turned into the library's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from riskbound import bounds
from riskbound.cli import params, values
from riskbound.cli.input_files import InputFiles
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.cli.params import Recipe
from riskbound.cli.plugin_tasks import common_tasks
from riskbound.cli.reading_options import ReadingOptions
from riskbound.contracts import Family
from riskbound.errors import InputError
from riskbound.io import FileData
from riskbound.io.groups import spelled_as
from riskbound.plugins import registry

_MOST_LAMBDAS = 10_000_000
"""A longer grid is more likely a slip than a wish, and would exhaust the memory."""


class Inputs(NamedTuple):
    """What the options come to, once the files are read."""

    examples: LoadedExamples
    families: list[Family]
    arguments: dict[str, Any]
    """All the library's keyword arguments but the family."""


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions:
    """What `calibrate`, `audit` and `compare` are all told, as it was typed."""

    files: InputFiles
    reading: ReadingOptions
    losses: Sequence[str]
    max_risks: Sequence[float]
    delta: float
    bound: str
    params: Sequence[str] | None
    lambdas: str | None
    max_weight: float | None
    average: str
    per_class: bool
    seed: int | None

    @property
    def has_groups(self) -> bool:
        return self.per_class or bool(self.files.group_column)

    def in_memory(self) -> "CalibrationOptions":
        """The same options, for a command that draws rows from all over a table many times."""
        return replace(self, files=replace(self.files, streams=False))

    @property
    def paths(self) -> list[Path]:
        """The files that the options refer to."""
        texts = [param.partition("=")[2] for param in self.params or ()]
        named = values.files_named([*texts, self.lambdas or "", self.reading.classes or ""])
        return [*self.files.paths, *named]

    def check(self) -> None:
        """Refuse options that contradict each other."""
        if len(self.losses) != len(self.max_risks):
            raise InputError(
                f"give one --max-risk for each --loss, got {len(self.max_risks)} "
                f"for {len(self.losses)}"
            )
        if self.per_class and self.files.group_column:
            raise InputError("give --per-class or --group-column, and not both")
        if self.per_class and self.files.categories:
            raise InputError(
                "--per-class gives each category id a λ, and predict could not tell the model's "
                "numbers from those ids. Drop --categories, and put the ids in the results"
            )

    def read(self, family_names: Sequence[str]) -> Inputs:
        """The examples, and the library's arguments for them. Names are checked before reading."""
        plugins = [registry().find("loss", name).plugin for name in self.losses]
        plugins += [registry().find("family", name).plugin for name in family_names]
        bound = bounds.BOUNDS.get(self.bound) or bounds.as_bound(self.bound)
        *recipes, bound_recipe = params.assign([*plugins, bound], self.params)
        loss_recipes, family_recipes = recipes[: len(self.losses)], recipes[len(self.losses) :]
        examples, described = self._read_for(loss_recipes, family_recipes)
        losses = [recipe.make(examples.data) for recipe in loss_recipes]
        families = [recipe.make(examples.data) for recipe in family_recipes]
        bound = bound_recipe.make(examples.data)
        if isinstance(bound, bounds.Anytime) and bound.groups and examples.data.groups is not None:
            groups = spelled_as(examples.data.groups, bound.groups)
            examples = replace(examples, data=replace(examples.data, groups=groups))
        is_several = len(losses) > 1
        arguments = {
            "loss": losses if is_several else losses[0],
            "max_risk": self.max_risks if is_several else self.max_risks[0],
            "delta": self.delta,
            "bound": bound,
            "lambdas": None if self.lambdas is None else _grid(self.lambdas, examples.data),
            "seed": self.seed,
            "max_weight": self.max_weight,
            "average": self.average,
        }
        if self.has_groups:
            arguments["groups"] = "class" if self.per_class else examples.data.groups
        return Inputs(examples, families, arguments | described | examples.row_arguments)

    def _read_for(
        self, losses: Sequence[Recipe], families: Sequence[Recipe]
    ) -> tuple[LoadedExamples, dict[str, Any]]:
        """Read the files once, for whatever task the losses share with any of the families."""
        losses = [recipe.innermost for recipe in losses]
        only_arrays = self.files.only_arrays()
        needs = [name for recipe in (*losses, *families) for name in recipe.needs(only_arrays)]
        combinations = [[*losses, family] for family in families] or [losses]
        tasks = {
            task.name: task
            for recipes in combinations
            for task in common_tasks(recipes, only_arrays)
        }
        return self.reading.read_examples(self.files.with_extras(needs), list(tasks.values()))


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
