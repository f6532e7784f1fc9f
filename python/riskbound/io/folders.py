"""Folders of score maps and masks, one file an example."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import overload

import numpy as np

from riskbound.errors import InputError
from riskbound.io.file_data import FileData
from riskbound.io.images import IMAGE_SUFFIXES, read_image
from riskbound.io.masks import binarised
from riskbound.io.numpy_files import read_npy
from riskbound.io.options import Label, ReadOptions
from riskbound.io.parts import CLUTTER, DELIMITED, NOTES
from riskbound.io.volumes import (
    VOLUME_SUFFIXES,
    check_same_grid,
    is_volume,
    read_mask_volume,
    read_volume,
)
from riskbound.support.arrays import Array

_SUFFIXES = (".npy", *IMAGE_SUFFIXES, *VOLUME_SUFFIXES)
_NOT_MAPS = (*NOTES, *DELIMITED, ".json")
"""What people keep beside their images, and which cannot be an example."""
_STEM = "{}"
"""In --mask-name, this stands for the name of the score map."""


@dataclass(frozen=True)
class Files(Sequence[Array]):
    """Arrays that are read each time they are indexed, so threads share nothing."""

    paths: tuple[Path, ...]
    mask_threshold: float | None = None
    ignore: Label | None = None
    are_masks: bool = False

    def __len__(self) -> int:
        return len(self.paths)

    @overload
    def __getitem__(self, index: int) -> Array: ...
    @overload
    def __getitem__(self, index: slice) -> "Files": ...
    def __getitem__(self, index: int | slice) -> "Array | Files":
        if isinstance(index, slice):
            return replace(self, paths=self.paths[index])
        path = self.paths[index]
        array = self._read(path)
        if self.mask_threshold is None:
            return array
        return binarised(array, self.mask_threshold, self.ignore, path)

    def _read(self, path: Path) -> Array:
        if is_volume(path):
            return read_mask_volume(path) if self.are_masks else read_volume(path)
        # Each memory map would hold a file descriptor, and a folder can outnumber those.
        return read_npy(path, mapped=False) if _suffix(path) == ".npy" else read_image(path)


def read_folders(scores: Path, labels: Path | None, options: ReadOptions) -> FileData:
    maps, masks = _by_stem(scores), None
    if labels is not None:
        maps, found = _paired(maps, scores, labels, options)
        paths = tuple(found[stem] for stem in sorted(maps))
        for stem in sorted(maps):
            if is_volume(maps[stem]) or is_volume(found[stem]):
                check_same_grid(maps[stem], found[stem])
        masks = Files(paths, options.mask_threshold, options.ignore, are_masks=True)
    stems = sorted(maps)
    files = Files(tuple(maps[stem] for stem in stems))
    return FileData(scores=files, labels=masks, ids=np.array(stems), id_column="id")


def _paired(
    maps: dict[str, Path], scores: Path, labels: Path, options: ReadOptions
) -> tuple[dict[str, Path], dict[str, Path]]:
    """The score maps and the masks, each under the name of its map."""
    masks = _masks_by_map(labels, options.mask_name or _STEM)
    if scores.samefile(labels):
        mask_stems = {_stem(path) for path in masks.values()}
        maps = {stem: path for stem, path in maps.items() if stem not in mask_stems}
        if not maps:
            raise InputError(
                f"{scores} is to hold both the score maps and the masks. Say what the masks are "
                f"called, such as --mask-name '{_STEM}_mask'"
            )
    common = maps.keys() & masks.keys()
    unpaired = sorted(maps.keys() ^ masks.keys())
    if unpaired and not (options.skip_unpaired and common):
        stem = unpaired[0]
        file, other = (maps[stem], labels) if stem in maps else (masks[stem], scores)
        advice = (
            f"If a mask is not named as its map is, say how, such as --mask-name '{_STEM}_mask'"
        )
        if common:
            advice += f". To take only the {len(common):,} pairs, give --skip-unpaired"
        raise InputError(
            f"{file} has no partner in {other} ({len(unpaired):,} unpaired in all). {advice}"
        )
    return {stem: maps[stem] for stem in common}, masks


def _masks_by_map(folder: Path, mask_name: str) -> dict[str, Path]:
    if mask_name.count(_STEM) != 1:
        raise InputError(
            f"--mask-name must hold {_STEM} once, for the name of the score map, as in "
            f"'{_STEM}_mask'; got {mask_name!r}"
        )
    if _suffix(Path(mask_name)) in _SUFFIXES:
        mask_name = _stem(Path(mask_name))
    prefix, suffix = mask_name.split(_STEM)
    return {
        stem.removeprefix(prefix).removesuffix(suffix): path
        for stem, path in _by_stem(folder).items()
        if stem.startswith(prefix) and stem.endswith(suffix)
    }


def _by_stem(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    kinds = ".npy, PNG, TIFF, JPEG, GIF, BMP or NIfTI"
    for path in sorted(folder.iterdir()):
        suffix, stem = _suffix(path), _stem(path)
        if path.name.startswith(".") or path.name.lower() in CLUTTER or suffix in _NOT_MAPS:
            continue
        if suffix not in _SUFFIXES or not path.is_file():
            raise InputError(
                f"{path} is not a {kinds} file: convert it, or move it out of the folder"
            )
        if stem in files:
            raise InputError(f"{files[stem]} and {path} name the same example: remove one")
        files[stem] = path
    if not files:
        raise InputError(f"{folder} holds no {kinds} files. For YOLO's, give --format yolo")
    return files


def _suffix(path: Path) -> str:
    """The suffix in lower case. That of a gzipped volume has two parts."""
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()


def _stem(path: Path) -> str:
    return path.name[: len(path.name) - len(_suffix(path))]
