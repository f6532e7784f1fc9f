"""What riskbound raises."""

import importlib
from collections.abc import Sized
from types import ModuleType
from typing import Any


class InputError(ValueError):
    """An argument, an array or a file is not what it must be."""

    def __init__(self, message: str, example: int | None = None) -> None:
        super().__init__(message)
        # The number is kept apart from the text, so that `with_row_numbers` can change it.
        self.example = None if example is None else int(example)

    def __str__(self) -> str:
        message = super().__str__()
        return message if self.example is None else f"example {self.example}: {message}"


class PluginError(InputError):
    """A loss, a family or a task cannot be found or loaded, or has broken its contract."""


class CertificateError(InputError):
    """A saved certificate cannot be read."""


class NotCertifiable(ValueError):
    """No λ meets the target. The message says what could be certified instead."""


class MissingExtra(ImportError):
    """A feature needs a package that is not installed."""


class with_row_numbers:
    """Within this block, an error about example i becomes one about example `rows[i]`.

    Code that works on a selection of the examples counts from 0, but the user must be told the
    number in the whole data set. `None` stands for a selection that left nothing out.
    """

    def __init__(self, rows: Sized | None) -> None:
        self._rows: Any = rows

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, InputError) or error.example is None or self._rows is None:
            return
        if error.example < len(self._rows):
            error.example = int(self._rows[error.example])


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {module.partition('.')[0]}, which is not installed. "
            f'In the riskbound checkout, run: pip install ".[{extra}]"'
        ) from error
