"""The risk and its bound against λ."""

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from riskbound.errors import InputError
from riskbound.plots import style
from riskbound.plots.lambda_axis import spread_out, with_neighbours
from riskbound.support.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_GAMMAS = 3
"""The risk axis ends at this multiple of γ, so that the crossing is not lost in a corner."""
_HEADROOM = 1.05
"""Keeps the highest line off the top edge."""


class _Curve(Protocol):
    @property
    def lambdas(self) -> Floats: ...
    @property
    def risk(self) -> Floats: ...
    @property
    def upper_bound(self) -> Floats: ...
    @property
    def loss_name(self) -> str: ...
    @property
    def bound_name(self) -> str: ...


class _Certificate(Protocol):
    @property
    def lam(self) -> float: ...
    @property
    def max_risk(self) -> Any: ...


def curve(
    curve: _Curve, certificate: _Certificate | None = None, *, ax: "Axes | None" = None
) -> "Figure":
    """Draw the risk and its upper bound against λ, and return the figure.

    `curve` comes from `Calibrator.curve`. With a `certificate`, its γ and λ̂ are marked and only the
    part near them is shown, unless the risk goes below 0. `ax` is the axes to draw on; by default
    there is a new figure.
    """
    if certificate is not None and (
        not hasattr(certificate, "lam") or np.ndim(certificate.max_risk)
    ):
        raise InputError(
            "a curve shows one risk and one λ, but this certificate has several; leave it out"
        )
    figure, ax = style.figure_and_axes(ax, style.CHART_INCHES)
    lambdas = np.asarray(curve.lambdas, np.float64)
    finite = np.abs(lambdas) <= style.LARGEST
    shown, chosen, top = finite, [], np.inf
    # Multiples of γ say where to end the axis only if the risks start from 0.
    is_signed = (curve.risk < 0).any() or (certificate is not None and certificate.max_risk <= 0)
    if certificate is not None and not is_signed:
        top = _top(curve, certificate.max_risk)
        shown = finite & with_neighbours(curve.risk <= top)
        ax.set_ylim(top=top)
    if certificate is not None and abs(certificate.lam) <= style.LARGEST:
        chosen = [certificate.lam]
    spread_out(ax, np.append(lambdas[shown], chosen))
    for values, colour, label in (
        (curve.upper_bound, style.RED, f"upper bound ({curve.bound_name})"),
        (curve.risk, style.BLUE, "empirical risk"),
    ):
        ax.step(lambdas[shown], values[shown], where="post", color=colour, label=label)
        if np.count_nonzero(shown) == 1:
            ax.plot(lambdas[shown], values[shown], "o", color=colour)
        for lam, value in zip(lambdas[~finite], values[~finite], strict=True):
            if value <= top:
                _arrow_at_edge(ax, lam=lam, value=value, colour=colour)
    if certificate is not None:
        _mark_choice(ax, certificate)
    if not is_signed:
        ax.set_ylim(bottom=0)
    style.label_axes(ax, x="λ" if finite.all() else "λ (arrows: at infinity)", y=curve.loss_name)
    style.add_legend(ax)
    return figure


def _top(curve: _Curve, gamma: float) -> float:
    """Where the risk axis ends. It always shows γ."""
    highest = _HEADROOM * np.max(curve.upper_bound, initial=0)
    return float(max(min(_MOST_GAMMAS * gamma, highest), _HEADROOM * gamma))


def _arrow_at_edge(ax: "Axes", *, lam: float, value: float, colour: str) -> None:
    """Show a value whose λ is infinite."""
    edge, arrow = (1, ">") if lam > 0 else (0, "<")
    ax.plot(edge, value, arrow, color=colour, transform=ax.get_yaxis_transform(), clip_on=False)


def _mark_choice(ax: "Axes", certificate: _Certificate) -> None:
    gamma, lam = certificate.max_risk, certificate.lam
    ax.axhline(gamma, label=f"allowed risk γ = {gamma:.4g}", **style.LIMIT_LINE)
    line: dict[str, Any] = {"color": style.INK, "ls": ":", "label": f"chosen λ = {lam:.4g}"}
    if abs(lam) <= style.LARGEST:
        ax.axvline(lam, **line)
    else:
        edge = 1 if lam > 0 else 0
        ax.plot([edge, edge], [0, 1], transform=ax.transAxes, clip_on=False, **line)
