"""The options that say what a file's labels and axes mean, turned into the library's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from riskbound.cli import values
from riskbound.cli.input_files import InputFiles
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.contracts import Task
from riskbound.data.background import UNSTATED
from riskbound.io.options import Label
from riskbound.support.names import as_names

_NO_BACKGROUND = "none"


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """What a calibration or `check` is told about the data, as it was typed."""

    classes: str | None = None
    ignore: str | None = None
    background: str | None = None
    class_axis: int | None = None

    def read_examples(
        self, files: InputFiles, tasks: Sequence[Task]
    ) -> tuple[LoadedExamples, dict[str, Any]]:
        """The examples, and the keyword arguments that describe them."""
        ignore = None if self.ignore is None else _number_or_text(self.ignore)
        examples = files.for_calibration(tasks=tasks, classes=self._classes(files), ignore=ignore)
        return examples, {
            "classes": examples.classes,
            "ignore": ignore,
            "class_axis": self.class_axis,
            "background": self._background(),
        }

    def _background(self) -> Any:
        if self.background is None:
            return UNSTATED
        is_none = self.background.lower() == _NO_BACKGROUND
        return None if is_none else _number_or_text(self.background)

    def _classes(self, files: InputFiles) -> Sequence[Label] | None:
        if self.classes is None:
            return None
        given = values.value(self.classes, files.only_arrays(), as_text=True)
        names = as_names([given] if isinstance(given, str) else given)
        # Whole numbers become numbers, as labels stored as 1.0 match the class 1 but not "1".
        parsed = [_number_or_text(str(name)) for name in names]
        whole = [value for value in parsed if type(value) is int]
        return whole if list(map(str, whole)) == list(names) else names


def _number_or_text(text: str) -> Label:
    number: Label = values.scalar(text)
    return number if type(number) in (int, float) else text
