"""What the figures that draw on an image share."""

from typing import TYPE_CHECKING

import numpy as np

from riskbound.plots import style
from riskbound.support.arrays import Array, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

IMAGE_INCHES = (4.6, 4.8)
"""A square, with room for the legend below."""


def brightness(image: Array) -> Floats:
    """The image as red, green and blue from 0 to 1. Unknown values are black."""
    image = image.astype(np.float64)
    known = image[np.abs(image) <= style.LARGEST]
    low, high = (known.min(), known.max()) if known.size else (0.0, 1.0)
    scaled = np.nan_to_num((image.clip(low, high) - low) / (high - low or 1.0))
    return np.asarray(scaled if image.ndim == 3 else np.stack([scaled] * 3, axis=-1))


def add_legend_below(ax: "Axes", entries: int) -> None:
    style.add_legend(ax, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=entries)
