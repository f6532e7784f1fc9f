"""The set sizes and risks of several families, side by side."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from riskbound.plots import style
from riskbound.support.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANEL_INCHES = 3.4
"""The width of the chart of sizes, and of that of each risk."""

_LABEL_INCHES = 1.8
"""The width that is left for the families' labels."""

_ROW_INCHES = 0.4
"""The height that each family adds."""

_MARGIN_INCHES = 1.5
"""The height of the title, the legend and the axes' labels together."""
_BAR_HEIGHT = 0.6
"""As a share of a row."""
_PALE = "#BBD6E8"
"""The bars of all but the best."""


class _Result(Protocol):
    @property
    def status(self) -> str: ...
    @property
    def certified(self) -> int: ...
    @property
    def sizes(self) -> Floats: ...
    @property
    def risks(self) -> Floats: ...
    @property
    def mean_size(self) -> float: ...
    @property
    def risk(self) -> Any: ...


class _Comparison(Protocol):
    @property
    def results(self) -> Mapping[str, _Result]: ...
    @property
    def best(self) -> str: ...
    @property
    def criterion(self) -> str: ...
    @property
    def loss_names(self) -> Sequence[str]: ...
    @property
    def max_risk(self) -> Any: ...
    @property
    def n_test(self) -> int: ...


def comparison(comparison: _Comparison) -> "Figure":
    """Draw bars for each family's mean set size and risks, and return the figure.

    `comparison` is the result of `rb.compare`. Each of its splits is a dot.
    """
    results, panels = list(comparison.results.values()), 1 + len(comparison.loss_names)
    width = _LABEL_INCHES + _PANEL_INCHES * panels
    figure = style.new_figure((width, _MARGIN_INCHES + _ROW_INCHES * len(results)))
    size_ax, *risk_axes = figure.subplots(1, panels, sharey=True)

    _draw_bars(size_ax, [each.mean_size for each in results], [each.sizes for each in results])
    _explain_gaps(size_ax, results)
    style.label_axes(size_ax, x="mean set size", y="")
    style.add_legend(size_ax, loc="lower center", bbox_to_anchor=(0.5, 1))
    labels = [_row_label(label, result) for label, result in comparison.results.items()]
    size_ax.set_yticks(range(len(labels)), labels, **style.AS_TEXT)
    size_ax.set_ylim(len(labels) - 0.5, -0.5)

    for index, ax in enumerate(risk_axes):
        means = [np.ravel(each.risk)[index] for each in results]
        _draw_bars(ax, means, [np.atleast_2d(each.risks.T)[index] for each in results])
        gamma = np.ravel(comparison.max_risk)[index]
        limit = ax.axvline(gamma, label=f"γ = {gamma:.4g}", **style.LIMIT_LINE)
        style.label_axes(ax, x=f"risk ({comparison.loss_names[index]})", y="")
        style.add_legend(ax, handles=[limit], loc="lower center", bbox_to_anchor=(0.5, 1))
        ax.tick_params(left=False)

    title = f"{comparison.best} has the {comparison.criterion}"
    figure.suptitle(f"{title}, on {comparison.n_test:,} test examples", **style.AS_TEXT)
    return figure


def _row_label(label: str, result: _Result) -> str:
    if result.certified in (0, len(result.sizes)):
        return label
    return f"{label}\n({result.certified} of {len(result.sizes)} certified)"


def _draw_bars(ax: "Axes", means: Sequence[float], values: Sequence[Floats]) -> None:
    """The first row is the best family's."""
    rows = np.arange(len(means))
    colours = [style.SERIES[-1] if row == 0 else _PALE for row in rows]
    ax.barh(rows, np.nan_to_num(_drawable(means)), height=_BAR_HEIGHT, color=colours)
    dot_rows = np.repeat(rows, len(values[0]))
    ax.plot(_drawable(values).ravel(), dot_rows, "o", ms=3, color=style.INK, label="one split")


def _drawable(values: Sequence[Any]) -> Floats:
    return np.where(np.abs(values) <= style.LARGEST, values, np.nan)


def _explain_gaps(ax: "Axes", results: Sequence[_Result]) -> None:
    """Say why a family has no bar."""
    for row, result in enumerate(results):
        if not result.certified or result.mean_size > style.LARGEST:
            why = "infinite" if result.certified else result.status
            place = ax.get_yaxis_transform()
            ax.text(0.02, row, why, transform=place, va="center", style="italic", color=style.INK)
