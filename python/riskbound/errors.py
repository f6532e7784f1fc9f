"""What riskbound raises."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """An argument, an array or a file is not what it must be."""

    def __init__(self, message: str, example: int | None = None) -> None:
        super().__init__(message)
        # Kept apart from the text, as it is renumbered on its way out of a chunk of the data.
        self.example = None if example is None else int(example)

    def __str__(self) -> str:
        message = super().__str__()
        return message if self.example is None else f"example {self.example}: {message}"


class PluginError(InputError):
    """A loss or a family cannot be found or loaded, or has broken its contract."""


class CertificateError(InputError):
    """A saved certificate cannot be read."""


class NotCertifiable(ValueError):
    """No λ meets the target. The message says what could be certified instead."""


class MissingExtra(ImportError):
    """A feature needs a package that is not installed."""


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {module.partition('.')[0]}, which is not installed. "
            f'In the riskbound checkout, run: pip install ".[{extra}]"'
        ) from error
