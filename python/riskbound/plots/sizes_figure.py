"""How often the sets have each size."""

from typing import TYPE_CHECKING

import numpy as np

from riskbound.plots import style
from riskbound.support.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 30
"""More would be too thin to see in a small figure."""
_SAME_SIZE = 1e-9
"""Intervals whose widths differ by less than this share differ only through rounding."""


def set_sizes(sizes: Floats, *, name: str) -> "Figure":
    """A histogram of finite sizes, of which there must be at least one."""
    figure, ax = style.figure_and_axes(None, style.PANEL_INCHES)
    shares = np.full(len(sizes), 1 / len(sizes))
    ax.hist(sizes, _edges(sizes).tolist(), weights=shares, color=style.BLUE, rwidth=0.85)
    if _are_whole(sizes):
        ax.locator_params(axis="x", integer=True, min_n_ticks=1, nbins=7)
    ax.yaxis.set_major_formatter(style.as_percent)
    style.label_axes(ax, x=name, y="share of the sets")
    return figure


def _are_whole(sizes: Floats) -> bool:
    return bool((sizes == np.rint(sizes)).all())


def _edges(sizes: Floats) -> Floats:
    low, high = sizes.min(), sizes.max()
    if high - low <= _SAME_SIZE * high and not (_are_whole(sizes) and high < _MOST_BARS):
        return np.linspace(0, 2 * high, _MOST_BARS)
    if not _are_whole(sizes):
        return np.linspace(low, high, _MOST_BARS + 1)
    # Each bar covers as many whole numbers as any other, or some would stand out for no reason.
    width = np.ceil((high + 1) / _MOST_BARS)
    return np.asarray(np.arange(high // width + 2) * width - 0.5)
