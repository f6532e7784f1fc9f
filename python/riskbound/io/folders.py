"""Folders of score maps and masks, one file an example."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import overload

import numpy as np

from riskbound.errors import InputError
from riskbound.io.file_data import FileData
from riskbound.io.images import read_image
from riskbound.io.numpy_files import read_npy
from riskbound.support.arrays import Array

_SUFFIXES = (".npy", ".png", ".tif", ".tiff")
_NOTES = (".txt", ".md", ".json", ".csv")
"""What people keep beside their images, and which cannot be an example."""
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
"""What Windows and macOS leave in a folder unasked."""


@dataclass(frozen=True)
class Files(Sequence[Array]):
    """Arrays that are read each time they are indexed, so threads share nothing."""

    paths: tuple[Path, ...]

    def __len__(self) -> int:
        return len(self.paths)

    @overload
    def __getitem__(self, index: int) -> Array: ...
    @overload
    def __getitem__(self, index: slice) -> "Files": ...
    def __getitem__(self, index: int | slice) -> "Array | Files":
        if isinstance(index, slice):
            return Files(self.paths[index])
        path = self.paths[index]
        # Each memory map would hold a file descriptor, and a folder can outnumber those.
        return read_npy(path, mapped=False) if path.suffix.lower() == ".npy" else read_image(path)


def read_folders(scores: Path, labels: Path | None) -> FileData:
    maps = _by_stem(scores)
    stems = sorted(maps)
    masks = None
    if labels is not None:
        found = _by_stem(labels)
        if unpaired := sorted(maps.keys() ^ found.keys()):
            stem = unpaired[0]
            file, other = (maps[stem], labels) if stem in maps else (found[stem], scores)
            raise InputError(
                f"{file} has no partner named {stem!r} in {other} ({len(unpaired)} unpaired in "
                "all). A score map and its mask must share a name, apart from the suffix"
            )
        masks = Files(tuple(found[stem] for stem in stems))
    files = Files(tuple(maps[stem] for stem in stems))
    return FileData(scores=files, labels=masks, ids=np.array(stems), id_column="id")


def _by_stem(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        suffix = path.suffix.lower()
        if path.name.startswith(".") or path.name.lower() in _CLUTTER or suffix in _NOTES:
            continue
        if suffix not in _SUFFIXES or not path.is_file():
            raise InputError(
                f"{path} is not a .npy, PNG or TIFF file: convert it, or move it out of the folder"
            )
        if path.stem in files:
            raise InputError(f"{files[path.stem]} and {path} name the same example: remove one")
        files[path.stem] = path
    if not files:
        raise InputError(f"{folder} holds no .npy, PNG or TIFF files")
    return files
