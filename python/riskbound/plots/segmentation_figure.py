"""An image with its set painted over it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from riskbound.contracts import MaskValues
from riskbound.errors import InputError, require
from riskbound.plots import style
from riskbound.plots.pictures import IMAGE_INCHES, add_legend_below, brightness
from riskbound.support import arrays
from riskbound.tasks.labels import as_mask

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_OPACITY = 0.85
"""The colours stay easy to tell apart, and the image still shows through them."""


def segmentation(
    image_or_scores: Any,
    mask: Any,
    sets: Any,
    *,
    ax: "Axes | None" = None,
    ignore: float | None = None,
    legend: bool = True,
) -> "Figure":
    """Draw one image with the pixels that its set finds, misses and adds, and return the figure.

    - `image_or_scores`: the backdrop, of shape (H, W) or (H, W, 3).
    - `mask`, `sets`: the true mask, and the set as `predict` gives it, both of shape (H, W).
    - `ignore`: a label in `mask` whose pixels get no colour.
    - `ax`: the axes to draw on. By default there is a new figure.
    - `legend`: whether to explain the colours below the image.
    """
    image = arrays.to_floats(image_or_scores, "the image")
    mask, sets = arrays.to_array(mask, "mask"), arrays.to_array(sets, "sets")
    fits = image.shape in (mask.shape, (*mask.shape, 3)) and sets.shape == mask.shape
    if not fits or mask.ndim != 2 or not mask.size:
        raise InputError(
            "give one image (H, W) or (H, W, 3), with its mask and its set (H, W); got the shapes "
            f"{image.shape}, {mask.shape} and {sets.shape}. Index a batch or a volume first"
        )
    if sets.dtype != np.bool_:
        raise InputError(f"sets must be boolean, as predict returns them, got {sets.dtype}")
    true_value = 255 if ignore != 255 and (mask == 255).any() else 1
    marked, ignored, _ = as_mask(mask[None], MaskValues(true=true_value), ignore)
    is_true = marked[0]
    is_false = ~is_true if ignored is None else ~is_true & ~ignored[0]
    figure, ax = style.figure_and_axes(ax, IMAGE_INCHES)
    colors = require("matplotlib.colors", extra="plots")
    kinds = {
        "true and found": (is_true & sets, style.BLUE),
        "missed": (is_true & ~sets, style.RED),
        "added": (is_false & sets, style.YELLOW),
    }
    picture = brightness(image)
    for name, (pixels, colour) in kinds.items():
        ax.fill([], [], color=colour, label=name)  # An empty shape gives the legend its entry.
        paint = np.array(colors.to_rgb(colour))
        picture[pixels] = (1 - _OPACITY) * picture[pixels] + _OPACITY * paint
    ax.imshow(picture)
    ax.set_axis_off()
    if legend:
        add_legend_below(ax, len(kinds))
    return figure
