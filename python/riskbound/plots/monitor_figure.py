"""A monitor's evidence over time."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from riskbound.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ABOVE_ALARM = 1e3
"""The axis ends this many times above the alarm level, or the quiet part would be flattened."""
_ABOVE_AXIS = 1e3
"""Values are clipped this many times above the axis, so that a line is seen to run off it."""
_RIGHT_MARGIN = 1.02
"""Keeps an alarm at the last example off the edge."""


def monitor(
    examples: Any,
    evidence: Any,
    *,
    threshold: float,
    alarm_at: int | None,
    names: Sequence[str],
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw a monitor's evidence over time, and return the figure. `Monitor.plot` calls this.

    - `examples`: the number of examples seen at each point.
    - `evidence`: a row for each point and a column for each of `names`, with NaN for a gap.
    - `threshold`: the evidence that fires the alarm.
    - `alarm_at`: the number of examples seen when it fired, or None.
    - `ax`: the axes to draw on. By default there is a new figure.
    """
    figure, ax = style.figure_and_axes(ax, style.CHART_INCHES)
    examples, top = np.asarray(examples), _ABOVE_ALARM * threshold
    evidence = np.reshape(evidence, (len(examples), len(names)))
    evidence = np.clip(evidence, 1 / style.LARGEST, _ABOVE_AXIS * top)
    lines = []
    for column, colour in zip(evidence.T, cycle(style.SERIES)):
        known = ~np.isnan(column)
        marker = "o" if np.count_nonzero(known) == 1 else ""
        lines += ax.plot(examples[known], column[known], color=colour, marker=marker)
    labels = [*names, "alarm level"]
    lines.append(ax.axhline(threshold, **style.LIMIT_LINE))
    if alarm_at is not None:
        lines.append(ax.axvline(alarm_at, color=style.RED, ls=":"))
        labels.append(f"alarm at example {alarm_at:,}")
    low, high = np.nanmin(evidence, initial=1.0), np.nanmax(evidence, initial=threshold)
    ax.set(ylim=(low / 2, min(2 * high, top)), yscale="log")
    ax.set_xlim(0, _RIGHT_MARGIN * max(examples.max(initial=1), alarm_at or 0))
    style.label_axes(ax, x="examples seen", y="evidence that the risk is above γ")
    style.add_legend(ax, handles=lines, labels=labels)
    return figure
