"""NIfTI volumes, which nibabel reads."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from riskbound.errors import InputError, require
from riskbound.io.file_data import FileData
from riskbound.io.masks import binarised
from riskbound.io.options import ReadOptions
from riskbound.io.stored_arrays import reading
from riskbound.io.text_files import is_gzipped
from riskbound.support.arrays import Array, Shape

VOLUME_SUFFIXES = (".nii", ".nii.gz")
_ONE_EXAMPLE = "none"
_SPATIAL_AXES = 3
_GRID_TOLERANCE = 0.05
"""In voxels. Programs round an affine differently, but by far less than this."""
_LABEL_TOLERANCE = 1e-4
"""The slope is a float32, so a label of 1 that was stored as 255 comes back as 1.00000006."""


def is_volume(path: Path) -> bool:
    return path.name.lower().endswith(VOLUME_SUFFIXES)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """The image, of which only the header has been read."""
    nibabel: Any = require("nibabel", extra="nifti")
    with reading(path, "NIfTI"):
        yield nibabel.load(path, mmap=False)


def read_volume(path: Path) -> Array:
    """The voxels along the file's own axes, with its slope and intercept applied."""
    with _opened(path) as image:
        if is_gzipped(path):
            # nibabel stops at the last voxel, and so never reaches gzip's checksum.
            image = type(image).from_bytes(gzip.decompress(path.read_bytes()))
        voxels = np.asarray(image.dataobj)
    if voxels.dtype.kind not in "iuf":
        raise InputError(f"{path} holds colours or complex numbers. Save one number for each voxel")
    # ITK keeps a voxel's classes on the fifth axis, after an axis of time that has one entry.
    unused = tuple(axis for axis in range(_SPATIAL_AXES, voxels.ndim) if voxels.shape[axis] == 1)
    return voxels.squeeze(unused).astype(voxels.dtype.newbyteorder("="), copy=False)


def read_mask_volume(path: Path) -> Array:
    """Like `read_volume`, without the rounding error that a slope leaves in whole numbers."""
    voxels = read_volume(path)
    if voxels.dtype.kind != "f" or not np.isfinite(voxels).all():
        return voxels
    whole = np.rint(voxels)
    return whole if (abs(voxels - whole) <= _LABEL_TOLERANCE).all() else voxels


def check_same_grid(scores: Path, mask: Path) -> None:
    """A voxel is compared with the mask's voxel of the same index, so both must be at one place."""
    if not (is_volume(scores) and is_volume(mask)):
        raise InputError(
            f"only one of {scores} and {mask} is NIfTI, so nothing shows that their axes run the "
            "same way. Save both in one format"
        )
    (shape, affine), (mask_shape, mask_affine) = _grid(scores), _grid(mask)
    nibabel: Any = require("nibabel", extra="nifti")
    axes, mask_axes = (
        "".join(code or "?" for code in nibabel.aff2axcodes(each)) for each in (affine, mask_affine)
    )
    corners = np.array([(*corner, 1) for corner in product(*((0, side) for side in shape))])
    distance = np.linalg.norm(corners @ (affine - mask_affine).T, axis=1).max()
    if axes != mask_axes:
        difference = f"their orientations are {axes} and {mask_axes}"
    elif shape != mask_shape:
        difference = f"their shapes are {shape} and {mask_shape}"
    elif distance > _GRID_TOLERANCE * nibabel.affines.voxel_sizes(affine).min():
        difference = f"their affines put the same voxel up to {distance:.3g} apart"
    else:
        return
    raise InputError(
        f"{scores} and {mask} are not on the same grid: {difference}. Resample one to the other "
        "or, if the voxels do line up, save both with the same affine"
    )


def _grid(path: Path) -> tuple[Shape, Array]:
    with _opened(path) as image:
        shape, affine = (*image.shape, 1, 1)[:_SPATIAL_AXES], np.asarray(image.affine)
    if not np.isfinite(affine).all():
        raise InputError(f"{path} has an affine that is not finite, so its grid is unknown")
    return shape, affine


def read_volumes(
    path: Path, label_path: Path | None, options: ReadOptions, *, example_axis: str | None
) -> FileData:
    """One file of scores with one of labels, cut into examples along the axis that is named."""
    if options.side_headers or options.score_columns or options.label_columns:
        raise InputError(f"{path} has no named columns: those need a table or an .npz")
    if options.mask_name or options.skip_unpaired or options.skip_unlabelled:
        raise InputError(
            f"--mask-name, --skip-unpaired and --skip-unlabelled do not apply to the file {path}"
        )
    if options.with_labels and label_path is None:
        raise InputError(f"{path} holds scores only: give the labels apart, with --labels")
    labels = None
    if options.with_labels and label_path is not None:
        check_same_grid(path, label_path)
        if label_path.samefile(path):
            raise InputError(f"{path} cannot be both the scores and the labels")
    scores = _as_examples(read_volume(path), path, example_axis)
    if options.with_labels and label_path is not None:
        labels = _as_examples(read_mask_volume(label_path), label_path, example_axis)
        if len(labels) != len(scores):
            raise InputError(
                f"{label_path} has labels for {len(labels):,} examples, but {path} has scores "
                f"for {len(scores):,}"
            )
        if options.mask_threshold is not None:
            labels = binarised(labels, options.mask_threshold, options.ignore, label_path)
    return FileData(scores=scores, labels=labels, classes=options.classes)


def _as_examples(voxels: Array, path: Path, example_axis: str | None) -> Array:
    if example_axis is None:
        raise InputError(
            f"{path} is one volume of the shape {voxels.shape}, and the slices of one scan are "
            "not independent examples. Give a folder with a file for each scan. If an axis does "
            "run over examples, name it with --example-axis, counting from 0. If the file is one "
            f"example, give --example-axis {_ONE_EXAMPLE}"
        )
    if example_axis.lower() == _ONE_EXAMPLE:
        return voxels[None]
    if example_axis not in map(str, range(voxels.ndim)):
        raise InputError(
            f"{path} has the shape {voxels.shape}, so --example-axis must be from 0 to "
            f"{voxels.ndim - 1}, or {_ONE_EXAMPLE}; got {example_axis!r}"
        )
    return np.moveaxis(voxels, int(example_axis), 0)
