"""PNG and TIFF files as arrays of their stored values."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from riskbound.errors import InputError, require
from riskbound.support.arrays import Array

MAX_PIXELS = 2**32
_PHOTOMETRIC_TAG, _WHITE_IS_ZERO = 262, 0
# Pillow's decoders report damage in all of these ways.
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, KeyError, struct.error, Warning)


def read_image(path: Path) -> Array:
    """One page as (height, width), or several as (pages, height, width)."""
    pillow: Any = require("PIL.Image", extra="images")
    # Pillow's limit is too low for slides and scans, and has no setting for a single call.
    if pillow.MAX_IMAGE_PIXELS is not None:
        pillow.MAX_IMAGE_PIXELS = max(pillow.MAX_IMAGE_PIXELS, MAX_PIXELS)
    try:
        with path.open("rb") as file, pillow.open(file, formats=["PNG", "TIFF"]) as image:
            pages = []
            for number in range(image.n_frames):
                image.seek(number)
                pages.append(_read_page(image, path))
    except InputError:
        raise
    except (*_DAMAGE, pillow.DecompressionBombError) as error:
        raise InputError(
            f"cannot read {path}: it is truncated, damaged or not a PNG or TIFF that Pillow "
            f"reads ({error})"
        ) from error
    if len({(page.shape, page.dtype) for page in pages}) > 1:
        raise InputError(f"{path}: its pages differ in size or type, so they are not a volume")
    return pages[0] if len(pages) == 1 else np.stack(pages)


def _read_page(image: Any, path: Path) -> Array:
    if image.width * image.height > MAX_PIXELS:
        raise InputError(f"{path} has more than {MAX_PIXELS:,} pixels a page: save it as .npy")
    if len(image.getbands()) > 1:
        return _grey(image, path)
    pixels = np.asarray(image)
    if image.mode == "1":
        pixels = pixels.view(np.uint8) != 0  # Pillow's true is the byte 255
    inverted = image.format == "TIFF" and image.tag_v2.get(_PHOTOMETRIC_TAG) == _WHITE_IS_ZERO
    # Pillow flips such pages for display, and tifffile writes boolean arrays this way.
    return ~pixels if inverted and image.mode in ("1", "L") else pixels


def _grey(image: Any, path: Path) -> Array:
    fix = "Save it with one channel, or as .npy"
    if any(";16" in str(tile[3]) for tile in image.tile):
        raise InputError(f"{path} has several 16-bit channels, which Pillow cuts to 8 bits. {fix}")
    if image.mode not in ("RGB", "RGBA", "LA"):
        raise InputError(f"{path} is a colour image ({image.mode}). {fix}")
    pixels = np.asarray(image)
    grey = pixels[..., 0]
    if image.mode != "LA" and (coloured := (pixels[..., 1:3] != grey[..., None]).any(-1)).any():
        row, column = np.unravel_index(coloured.argmax(), coloured.shape)
        raise InputError(f"{path} is in colour, first at row {row}, column {column}. {fix}")
    if image.mode != "RGB" and np.ptp(grey) == 0 and np.ptp(pixels[..., -1]) > 0:
        raise InputError(f"{path} has its picture in the alpha channel alone. {fix}")
    return np.ascontiguousarray(grey)
