"""What all figures share: colours, sizes, labels and legends."""

import io
from functools import partial
from typing import TYPE_CHECKING, Any

from riskbound.errors import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The hues are from Okabe and Ito's palette. They differ in lightness too, so they print in grey.
BLUE = "#0072B2"
RED = "#D55E00"
YELLOW = "#F0E442"
SERIES = (BLUE, "#E69F00", "#009E73", "#CC79A7", "#56B4E9")
INK = "#333333"

LIMIT_LINE: dict[str, Any] = {"color": INK, "ls": "--", "lw": 1}
"""The line for a level that must not be crossed."""
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Names come from users, and a dollar sign in one must not start a formula."""
LARGEST = 1e100
"""Beyond this a value is drawn as infinite, as matplotlib's arithmetic would overflow."""
CHART_INCHES = (6.4, 4.0)
"""As wide as matplotlib's default, which fits a page of text."""
PANEL_INCHES = (4.4, 3.0)
"""Two fit side by side on a page, and one is still legible on a phone."""
_DPI = 120
"""Sharp in a notebook, without making the file large."""


def new_figure(inches: tuple[float, float]) -> "Figure":
    module = require("matplotlib.figure", extra="plots")
    figure: Figure = module.Figure(inches, dpi=_DPI, layout="constrained")
    # Notebooks learn to show figures only once pyplot has been used.
    vars(figure)["_repr_png_"] = partial(_png, figure)
    return figure


def _png(figure: "Figure") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


def figure_and_axes(ax: "Axes | None", inches: tuple[float, float]) -> tuple["Figure", "Axes"]:
    """The caller's axes with their figure, or else new ones of this size."""
    ax = new_figure(inches).subplots() if ax is None else ax
    figure: Any = ax.figure.figure  # If the axes are in a subfigure, this is the whole figure.
    return figure, ax


def label_axes(ax: "Axes", *, x: str, y: str) -> None:
    ax.set_xlabel(x, **AS_TEXT)
    ax.set_ylabel(y, **AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)


def as_percent(share: float, _position: object) -> str:
    """A tick's label."""
    return f"{100 * share:.6g}%"


def add_legend(ax: "Axes", **settings: Any) -> None:
    legend = ax.legend(edgecolor="none", handlelength=1.4, columnspacing=1.2, **settings)
    for text in legend.get_texts():
        text.set(**AS_TEXT)
