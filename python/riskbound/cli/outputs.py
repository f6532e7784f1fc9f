"""Checking where results will go, before any work is done."""

import os
from collections.abc import Sequence
from pathlib import Path

from riskbound.errors import InputError, require
from riskbound.io.options import is_table
from riskbound.io.parts import is_marker


def check_target(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse a path that cannot be written, or whose writing would change an input."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    folder = target if target.is_dir() else target.parent
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {path}: the folder {folder} is read-only")
    for given in filter(Path.exists, inputs):
        if target.exists() and target.samefile(given):
            raise InputError(f"cannot write {path}: it is also an input. Choose another name")
        if given.is_dir() and _holds(given, target):
            raise InputError(f"cannot write {path}: it is among the inputs in {given}")


def _holds(folder: Path, target: Path) -> bool:
    """Whether the folder's next reader would meet `target`, or a link in it leads there."""
    if target.parent.samefile(folder):
        return True
    if target.is_relative_to(folder.resolve()) and is_table(folder):
        return not any(map(is_marker, target.relative_to(folder.resolve()).parts))
    return target.exists() and any(p.exists() and p.samefile(target) for p in folder.iterdir())


def check_files(
    inputs: Sequence[Path], *, out: Path | None = None, plot: Path | None = None
) -> None:
    """Check a certificate's path and a picture's, where they are given."""
    for path in filter(None, (out, plot)):
        check_target(path, inputs)
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: it exists and is not a regular file")
    if plot is not None:
        from riskbound import plots

        if out is not None and out.resolve() == plot.resolve():
            raise InputError(f"--out and --plot are both {out}")
        plots.format_of(plot)
        require("matplotlib", extra="plots")
