"""What another λ would have given on the same examples."""

from typing import TYPE_CHECKING

import numpy as np

from riskbound.plots import style
from riskbound.plots.lambda_axis import spread_out, with_neighbours
from riskbound.support.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REACH = 4
"""The axis ends at this multiple of the rule's value or the limit, so that neither is lost."""


def tradeoff(
    lambdas: Floats,
    values: Floats,
    *,
    chosen: float,
    name: str,
    limit: float | None = None,
    as_percent: bool = False,
) -> "Figure":
    """A risk or a size against λ, with a dot at the `chosen` one and a line at any `limit`."""
    figure, ax = style.figure_and_axes(None, style.PANEL_INCHES)
    is_drawn = np.abs(values) <= style.LARGEST
    lambdas, values = lambdas[is_drawn], values[is_drawn]
    is_signed = min(values.min(initial=0), limit or 0) < 0
    top = _REACH * values[lambdas == chosen].max(initial=limit or 0)
    if not is_signed and values.min(initial=np.inf) < top < values.max(initial=0):
        is_shown = with_neighbours(values <= top)
        lambdas, values = lambdas[is_shown], values[is_shown]
        ax.set_ylim(top=top)
    spread_out(ax, lambdas)
    ax.plot(lambdas, values, color=style.BLUE)
    if limit is not None:
        ax.axhline(limit, label="limit", **style.LIMIT_LINE)
    is_chosen = lambdas == chosen
    if is_chosen.any():
        ax.plot(chosen, values[is_chosen][0], "o", color=style.RED, label="the rule", clip_on=False)
    if not is_signed:
        ax.set_ylim(bottom=0)
    if as_percent:
        ax.yaxis.set_major_formatter(style.as_percent)
    style.label_axes(ax, x="λ (further right, the sets are larger)", y=name)
    if limit is not None or is_chosen.any():
        # Inside the axes, the legend's dot would pass for a second point.
        style.add_legend(ax, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    return figure
