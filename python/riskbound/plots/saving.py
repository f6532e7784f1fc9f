"""Writing a figure to a file."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from riskbound.errors import InputError
from riskbound.support.atomic import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")


def format_of(path: str | os.PathLike[str]) -> str:
    """Return the picture format that the suffix of `path` names, such as "png".

    An unknown suffix raises `InputError`, so a path can be checked before a long run.
    """
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        known = ", ".join(f".{name}" for name in FORMATS)
        raise InputError(
            f"cannot tell a picture format from {str(path)!r}; end it in one of {known}"
        )
    return suffix


def save(figure: "Figure", path: str | os.PathLike[str]) -> "Figure":
    """Write a figure in the format that the suffix of `path` names, and return the figure.

    Whatever happens, `path` holds its old content or the new, whole.
    """
    kind = format_of(path)
    with replacing(path) as file:
        figure.savefig(file, format=kind)
    return figure
