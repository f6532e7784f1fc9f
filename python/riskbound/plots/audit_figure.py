"""The histograms of an audit."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from riskbound.plots import style
from riskbound.support.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INCHES = (9.0, 3.6)
"""Room for two charts side by side."""
_BINS = 30
"""About the square root of the default number of trials."""
_NARROWEST_BIN = 1e-4
"""As a share of the values' size. Narrower bins would get labels that cannot be told apart."""


class _Audit(Protocol):
    @property
    def risks(self) -> Floats: ...
    @property
    def sizes(self) -> Floats: ...
    @property
    def trials(self) -> int: ...
    @property
    def n_calibration(self) -> int: ...
    @property
    def max_risk(self) -> float: ...
    @property
    def loss_name(self) -> str: ...


def audit(audit: _Audit) -> "Figure":
    """Draw histograms of the risk and the mean set size, and return the figure.

    `audit` is the result of `rb.audit`. Each of its calibrations counts once.
    """
    figure = style.new_figure(_INCHES)
    left, right = figure.subplots(1, 2)
    _draw_risks(left, audit)
    _draw_sizes(right, audit)
    title = f"{audit.trials:,} calibrations on {audit.n_calibration:,} examples each"
    if refused := audit.trials - len(audit.risks):
        title += f", {refused:,} not certifiable"
    figure.suptitle(title, **style.AS_TEXT)
    return figure


def _draw_risks(ax: "Axes", audit: _Audit) -> None:
    gamma, risks = audit.max_risk, audit.risks[np.isfinite(audit.risks)]
    above = risks > gamma
    share = np.count_nonzero(above) / audit.trials
    ax.hist(
        [risks[~above], risks[above]],
        bins=_edges(np.append(risks, gamma), through=gamma),
        stacked=True,
        color=[style.BLUE, style.RED],
        label=["at most γ", f"above γ: {share:.1%}"],
    )
    ax.axvline(gamma, label=f"γ = {gamma:.4g}", **style.LIMIT_LINE)
    style.label_axes(ax, x=f"risk ({audit.loss_name})", y="calibrations")
    style.add_legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)


def _draw_sizes(ax: "Axes", audit: _Audit) -> None:
    sizes = audit.sizes[np.abs(audit.sizes) <= style.LARGEST]
    ax.hist(sizes, bins=_edges(sizes, through=sizes[0]) if len(sizes) else 1, color=style.BLUE)
    label = "mean set size"
    if unbounded := len(audit.sizes) - len(sizes):
        label += f" ({unbounded:,} infinite)"
    style.label_axes(ax, x=label, y="calibrations")


def _edges(values: Floats, *, through: float) -> list[float]:
    """Equal bins that hold the values and have an edge just above `through`."""
    width = max(np.ptp(values) / _BINS, _NARROWEST_BIN * abs(through)) or 1.0
    first, last = np.floor((np.array([values.min(), values.max()]) - through) / width)
    # A spare bin at each end keeps rounding from pushing a value out.
    return list(np.nextafter(through, np.inf) + width * np.arange(first - 1, last + 3))
