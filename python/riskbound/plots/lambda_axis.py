"""What the charts against λ share: the scale of that axis, and which points to draw."""

from typing import TYPE_CHECKING

import numpy as np

from riskbound.plots import style
from riskbound.support.arrays import Floats, Mask

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PILED_UP = 0.02
"""If half the points are within this share of the axis from 0, a linear axis hides them."""
_LINEAR_SHARE = 0.1
"""The share of the points that may stay in a logarithmic axis's linear middle."""
_SMALLEST_RATIO = 1e-30
"""More decades than this would leave no room for any of them."""
_TICKS = 7
"""More labels would overlap."""


def with_neighbours(is_visible: Mask) -> Mask:
    """With one more point on each side, a line runs off the axes instead of stopping short."""
    near = np.pad(is_visible, 1)
    return near[:-2] | near[1:-1] | near[2:]


def spread_out(ax: "Axes", lambdas: Floats) -> None:
    """Use a logarithmic axis, of either sign, where a linear one would pile most points up."""
    sizes = np.abs(lambdas[lambdas != 0])
    if len(sizes) <= 2 or np.median(sizes) >= _PILED_UP * sizes.max():
        return
    small = max(np.quantile(sizes, _LINEAR_SHARE), _SMALLEST_RATIO * sizes.max(), 1 / style.LARGEST)
    # The linear middle is as wide as the gap between two ticks, so that its labels stay apart.
    decades_a_tick = max(1, np.log10(sizes.max() / small) / (_TICKS - 1))
    ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(small)), linscale=decades_a_tick)
    ax.locator_params(axis="x", numticks=_TICKS)
