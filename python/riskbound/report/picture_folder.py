"""A folder of the examples' own images, of which only those that are shown are read."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from riskbound.errors import InputError, require
from riskbound.io.images import IMAGE_SUFFIXES
from riskbound.io.numpy_files import read_npy
from riskbound.support.arrays import Array

_SUFFIXES = (".npy", ".webp", *IMAGE_SUFFIXES)
_DEEP_MODES = ("I", "F")
"""Pillow's modes that start so have more than 8 bits, which a conversion to RGB would clip."""


class PictureFolder:
    """A function from an example's position to the image that is named by its id."""

    def __init__(self, folder: Path, ids: Any) -> None:
        if ids is None:
            raise InputError("--pictures finds each image by its example's id; give --id-column")
        if not folder.is_dir():
            raise InputError(f"--pictures must be a folder, and {folder} is none")
        self._folder, self._ids = folder, ids
        self._paths: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(folder.iterdir()):
            if path.suffix.lower() in _SUFFIXES:
                self._paths[_key(path.stem)].append(path)

    def __call__(self, position: int) -> Array:
        # A Windows path takes either kind of slash.
        name = PureWindowsPath(str(np.asarray(self._ids[position])))
        stem = name.stem if name.suffix.lower() in _SUFFIXES else name.name
        paths = self._paths.get(_key(stem), [])
        paths = [path for path in paths if path.name == name.name] or paths
        if not paths:
            raise InputError(f"{self._folder} has no picture named {stem!r}")
        if len(paths) > 1:
            raise InputError(f"both {paths[0]} and {paths[1]} could be its picture; remove one")
        return _read(paths[0])


def _key(stem: str) -> str:
    """COCO's image 139 is in the file 000000000139.jpg."""
    return stem.lstrip("0") if stem.isdigit() else stem


def _read(path: Path) -> Array:
    if path.suffix.lower() == ".npy":
        return read_npy(path, mapped=False)
    pillow = require("PIL.Image", extra="report")
    try:
        with pillow.open(path) as image:
            return np.asarray(image if image.mode.startswith(_DEEP_MODES) else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, pillow.DecompressionBombError) as error:
        raise InputError(f"cannot read the picture {path}: {error}") from error
