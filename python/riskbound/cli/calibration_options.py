"""The options that say how to calibrate, turned into the library's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from riskbound import bounds
from riskbound.cli import params, values
from riskbound.cli.input_files import InputFiles
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.contracts import ANY_TASK
from riskbound.errors import InputError
from riskbound.io import FileData
from riskbound.io.options import Label, LabelKind
from riskbound.plugins import as_task, registry, tasks_named
from riskbound.support.names import as_names

_MOST_LAMBDAS = 10_000_000
"""A longer grid is more likely a slip than a wish, and would exhaust the memory."""
_NO_BACKGROUND = "none"


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions:
    """What `calibrate` and `audit` are told, as it was typed."""

    losses: Sequence[str]
    family: str
    bound: str
    params: Sequence[str] | None
    lambdas: str | None
    classes: str | None
    ignore: str | None
    background: str | None
    class_axis: int | None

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
        ignore = None if self.ignore is None else _number_or_text(self.ignore)
        examples = files.for_calibration(
            label_kind=_table_labels(plugins),
            classes=self._classes(files),
            ignore=ignore,
        )
        *losses, family, bound = (recipe.make(examples.data) for recipe in recipes)
        arguments = {
            "loss": losses if len(losses) > 1 else losses[0],
            "family": family,
            "bound": bound,
            "lambdas": None if self.lambdas is None else _grid(self.lambdas, examples.data),
            "classes": examples.classes,
            "ignore": ignore,
            "class_axis": self.class_axis,
        }
        if self.background is not None:
            is_none = self.background.lower() == _NO_BACKGROUND
            arguments["background"] = None if is_none else _number_or_text(self.background)
        return examples, arguments

    def _classes(self, files: InputFiles) -> Sequence[Label] | None:
        if self.classes is None:
            return None
        only_arrays = FileData(scores=(), arrays=files.arrays())
        given = values.value(self.classes, only_arrays, as_text=True)
        names = as_names([given] if isinstance(given, str) else given)
        # Whole numbers become numbers, as labels stored as 1.0 match the class 1 but not "1".
        parsed = [_number_or_text(str(name)) for name in names]
        whole = [value for value in parsed if type(value) is int]
        return whole if list(map(str, whole)) == list(names) else names


def _table_labels(plugins: Sequence[Any]) -> LabelKind | None:
    """What a table's labels must be to suit all these plugins; None if only its cells can tell.

    The plugins may still be classes, as their parameters may be in the file that is to be read.
    """
    shared = set.intersection(*(set(tasks_named(each.task or ANY_TASK)) for each in plugins))
    kinds = {as_task(name).table_labels for name in shared} - {None}
    if kinds == {"one-class", "classes"}:
        return "classes"
    return kinds.pop() if len(kinds) == 1 else None


def _number_or_text(text: str) -> Label:
    number: Label = values.scalar(text)
    return number if type(number) in (int, float) else text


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
