"""Image files as arrays of their stored values. tifffile reads TIFF, and Pillow the others."""

import logging
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from riskbound.errors import InputError, require
from riskbound.support.arrays import Array

MAX_PIXELS = 2**32
_TIFF_SUFFIXES = (".tif", ".tiff")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", *_TIFF_SUFFIXES)
_PILLOW_FORMATS = ("PNG", "JPEG", "GIF", "BMP")
_ONE_CHANNEL = "Save it with one channel, or as .npy"
# The decoders report damage in all of these ways.
_DAMAGE = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    TypeError,
    AttributeError,
    AssertionError,
    LookupError,
    RuntimeError,
    ZeroDivisionError,
    struct.error,
    zlib.error,
    Warning,
)
_logged_errors: ContextVar[list[str] | None] = ContextVar("logged_errors", default=None)
"""What tifffile has logged about the file that this thread is reading."""


def read_image(path: Path) -> Array:
    """One page as (height, width), or several as (pages, height, width)."""
    try:
        pages = _tiff_pages(path) if path.suffix.lower() in _TIFF_SUFFIXES else _pillow_pages(path)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"cannot read {path}: it is truncated, damaged or not what its suffix says ({error})"
        ) from error
    if len({(page.shape, page.dtype) for page in pages}) > 1:
        raise InputError(f"{path}: its pages differ in size or type, so they are not a volume")
    return pages[0] if len(pages) == 1 else np.stack(pages)


def _tiff_pages(path: Path) -> Sequence[Array]:
    """Each series of pages. `tifffile.imread` would give the first, and drop any others."""
    tifffile: Any = require("tifffile", extra="images")
    with _logged_errors_raised(), tifffile.TiffFile(path) as file:
        if not file.series:
            raise ValueError("it holds no image")
        return [_tiff_series(series, path) for series in file.series]


def _tiff_series(series: Any, path: Path) -> Array:
    page = series.keyframe
    _check_size(page.imagewidth * page.imagelength, path)
    pixels: Array = series.asarray()
    has_alpha = any(sample.name.endswith("ALPHA") for sample in page.extrasamples)
    is_picture = page.photometric.name == "RGB" or has_alpha
    # Bands of any other kind are data, such as a score for each class.
    if is_picture and pixels.dtype == np.uint8 and series.axes.endswith("S"):
        return _grey(pixels, path)
    return pixels


@contextmanager
def _logged_errors_raised() -> Iterator[None]:
    """tifffile only logs that a file lacks some of its pages, and returns the others."""
    errors: list[str] = []
    logging.getLogger("tifffile").addFilter(_record_error)
    token = _logged_errors.set(errors)
    try:
        yield
    finally:
        _logged_errors.reset(token)
    if errors:
        raise ValueError(errors[0])


def _record_error(record: logging.LogRecord) -> bool:
    """A logging filter that holds back the errors that will be raised, and passes all else."""
    errors = _logged_errors.get()
    if errors is None or record.levelno < logging.ERROR:
        return True
    errors.append(record.getMessage())
    return False


def _pillow_pages(path: Path) -> Sequence[Array]:
    pillow: Any = require("PIL.Image", extra="images")
    frames = require("PIL.ImageSequence", extra="images").Iterator
    # Pillow's limit is too low for slides and scans, and has no setting for a single call.
    if pillow.MAX_IMAGE_PIXELS is not None:
        pillow.MAX_IMAGE_PIXELS = max(pillow.MAX_IMAGE_PIXELS, MAX_PIXELS)
    try:
        # Only `verify` checks a PNG's checksums, and the image cannot be read after it.
        with pillow.open(path, formats=_PILLOW_FORMATS) as image:
            image.verify()
        with pillow.open(path, formats=_PILLOW_FORMATS) as image:
            return [_pillow_page(frame, path) for frame in frames(image)]
    except pillow.DecompressionBombError as error:
        raise ValueError(str(error)) from error


def _pillow_page(image: Any, path: Path) -> Array:
    _check_size(image.width * image.height, path)
    if image.mode == "P" and _is_grey(np.reshape(image.getpalette("RGB"), (-1, 3))).all():
        # Such a palette only packs the greys, in any order. A coloured one paints classes.
        return _grey(np.asarray(image.convert("RGBA")), path)
    if image.mode == "1":
        return np.asarray(np.asarray(image).view(np.uint8) != 0)  # Pillow's true is the byte 255
    if len(image.getbands()) == 1:
        return np.asarray(image)
    if image.format == "PNG" and any(";16" in str(tile[3]) for tile in image.tile):
        raise InputError(
            f"{path} has several 16-bit channels, which Pillow cuts to 8 bits. {_ONE_CHANNEL}"
        )
    if image.mode not in ("RGB", "RGBA", "LA"):
        raise InputError(f"{path} is a colour image ({image.mode}). {_ONE_CHANNEL}")
    return _grey(np.asarray(image), path)


def _check_size(pixels: int, path: Path) -> None:
    if pixels > MAX_PIXELS:
        raise InputError(f"{path} has more than {MAX_PIXELS:,} pixels a page: save it as .npy")


def _is_grey(colours: Array) -> Array:
    return np.asarray((colours == colours[..., :1]).all(axis=-1))


def _grey(pixels: Array, path: Path) -> Array:
    """The one channel of a grey picture that was saved as RGB, or with an alpha channel."""
    has_alpha = pixels.shape[-1] in (2, 4)
    is_grey = _is_grey(pixels[..., :-1] if has_alpha else pixels)
    if not is_grey.all():
        *_, row, column = np.unravel_index(is_grey.argmin(), is_grey.shape)
        raise InputError(
            f"{path} is in colour, first at row {row}, column {column}. {_ONE_CHANNEL}"
        )
    grey = pixels[..., 0]
    if has_alpha and np.ptp(grey) == 0 and np.ptp(pixels[..., -1]) > 0:
        raise InputError(f"{path} has its picture in the alpha channel alone. {_ONE_CHANNEL}")
    return np.ascontiguousarray(grey)
