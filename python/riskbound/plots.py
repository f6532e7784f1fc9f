"""Pictures of results, drawn with matplotlib (the extra "plots").

The figures need no screen, show themselves in notebooks, and are not kept alive by pyplot. For a
window, pass an `ax` that pyplot made.
"""

import io
import os
from collections.abc import Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from riskbound import arrays
from riskbound.arrays import Array, Floats
from riskbound.atomic import replacing
from riskbound.data.labels import as_mask
from riskbound.errors import InputError, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")

# From Okabe and Ito's palette. They differ in lightness too, so they survive printing in grey.
_BLUE, _RED, _YELLOW, _INK = "#0072B2", "#D55E00", "#F0E442", "#333333"
_SERIES = (_BLUE, "#E69F00", "#009E73", "#CC79A7", "#56B4E9")
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_LARGEST = 1e100
"""Beyond this a value is drawn as infinite, as matplotlib's arithmetic would overflow."""
_BINS = 30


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


def curve(
    curve: _Curve, certificate: _Certificate | None = None, *, ax: "Axes | None" = None
) -> "Figure":
    """The risk and its bound against λ; with a certificate, the part near its γ and λ̂."""
    if certificate is not None and (
        not hasattr(certificate, "lam") or np.ndim(certificate.max_risk)
    ):
        raise InputError(
            "a curve shows one risk and one λ, but this certificate has several; leave it out"
        )
    figure, ax = _axes(ax, 6.4, 4.0)
    lambdas = np.asarray(curve.lambdas, np.float64)
    finite = np.abs(lambdas) <= _LARGEST
    shown, marked = finite, []
    if certificate is not None:
        top = min(3 * certificate.max_risk, 1.05 * np.max(curve.upper_bound, initial=0))
        top = max(top, 1.05 * certificate.max_risk)
        # With a neighbour on each side, the lines run off the top instead of stopping short.
        near = np.pad(curve.risk <= top, 1)
        shown = finite & (near[:-2] | near[1:-1] | near[2:])
        marked = [certificate.lam] if abs(certificate.lam) <= _LARGEST else []
        ax.set_ylim(top=top)
    _spread_out(ax, np.append(lambdas[shown], marked))
    for values, colour, label in (
        (curve.upper_bound, _RED, f"upper bound ({curve.bound_name})"),
        (curve.risk, _BLUE, "empirical risk"),
    ):
        ax.step(lambdas[shown], values[shown], where="post", color=colour, label=label)
        if np.count_nonzero(shown) == 1:
            ax.plot(lambdas[shown], values[shown], "o", color=colour)
        for lam, value in zip(lambdas[~finite], values[~finite], strict=True):
            edge, arrow = (1, ">") if lam > 0 else (0, "<")
            if certificate is None or value <= top:
                where = ax.get_yaxis_transform()
                ax.plot(edge, value, arrow, color=colour, transform=where, clip_on=False)
    if certificate is not None:
        gamma, lam = certificate.max_risk, certificate.lam
        ax.axhline(gamma, color=_INK, ls="--", lw=1, label=f"allowed risk γ = {gamma:.4g}")
        style: dict[str, Any] = {"color": _INK, "ls": ":", "label": f"chosen λ = {lam:.4g}"}
        if marked:
            ax.axvline(lam, **style)
        else:
            ax.plot([lam > 0] * 2, [0, 1], transform=ax.transAxes, clip_on=False, **style)
    ax.set_ylim(bottom=0)
    _label(ax, "λ" if finite.all() else "λ (arrows: at infinity)", curve.loss_name)
    _legend(ax)
    return figure


def audit(audit: _Audit) -> "Figure":
    """Histograms of the risk and the mean set size over an audit's calibrations."""
    figure = _figure(9.0, 3.6)
    left, right = figure.subplots(1, 2)
    gamma, risks = audit.max_risk, audit.risks[np.isfinite(audit.risks)]
    above = risks > gamma
    share = np.count_nonzero(above) / audit.trials
    left.hist(
        [risks[~above], risks[above]],
        _edges(np.append(risks, gamma), gamma),
        stacked=True,
        color=[_BLUE, _RED],
        label=["at most γ", f"above γ: {share:.1%}"],
    )
    left.axvline(gamma, color=_INK, ls="--", lw=1, label=f"γ = {gamma:.4g}")
    _label(left, f"risk ({audit.loss_name})", "calibrations")
    _legend(left, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    sizes = audit.sizes[np.abs(audit.sizes) <= _LARGEST]
    right.hist(sizes, _edges(sizes, sizes[0]) if len(sizes) else 1, color=_BLUE)
    unbounded = len(audit.sizes) - len(sizes)
    _label(right, "mean set size" + f" ({unbounded:,} infinite)" * bool(unbounded), "calibrations")
    refused = audit.trials - len(audit.risks)
    title = f"{audit.trials:,} calibrations on {audit.n_calibration:,} examples each"
    figure.suptitle(title + f", {refused:,} not certifiable" * bool(refused), **_AS_TEXT)
    return figure


def segmentation(
    image_or_scores: Any,
    mask: Any,
    sets: Any,
    *,
    ax: "Axes | None" = None,
    ignore: float | None = None,
    legend: bool = True,
) -> "Figure":
    """One image, (H, W) or (H, W, 3), with the pixels that its set finds, misses and adds.

    Pixels whose label in `mask` is `ignore` get no colour.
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
    marked, ignored = as_mask(mask[None], true_value, ignore)
    true, counted = marked[0], True if ignored is None else ~ignored[0]
    figure, ax = _axes(ax, 4.6, 4.8)
    colors = require("matplotlib.colors", extra="plots")
    kinds = {
        "true and found": (true & sets, _BLUE),
        "missed": (true & ~sets, _RED),
        "added": (sets & ~true & counted, _YELLOW),
    }
    picture = _brightness(image)
    for name, (pixels, colour) in kinds.items():
        ax.fill([], [], color=colour, label=name)  # Nothing to see, but a legend finds it.
        picture[pixels] = 0.15 * picture[pixels] + 0.85 * np.array(colors.to_rgb(colour))
    ax.imshow(picture)
    ax.set_axis_off()
    if legend:
        _legend(ax, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3)
    return figure


def monitor(
    examples: Any,
    evidence: Any,
    *,
    threshold: float,
    alarm_at: int | None,
    names: Sequence[str],
    ax: "Axes | None" = None,
) -> "Figure":
    """A monitor's evidence against the examples seen: a column for each name, NaN for a gap."""
    figure, ax = _axes(ax, 6.4, 4.0)
    examples, top = np.asarray(examples), 1e3 * threshold
    # Far above the alarm level there is nothing more to see, and the quiet part would be flattened.
    evidence = np.clip(np.reshape(evidence, (len(examples), len(names))), 1 / _LARGEST, 1e3 * top)
    lines = []
    for column, colour in zip(evidence.T, cycle(_SERIES)):
        known = ~np.isnan(column)
        marker = "o" if np.count_nonzero(known) == 1 else ""
        lines += ax.plot(examples[known], column[known], color=colour, marker=marker)
    labels = [*names, "alarm level"]
    lines.append(ax.axhline(threshold, color=_INK, ls="--", lw=1))
    if alarm_at is not None:
        lines.append(ax.axvline(alarm_at, color=_RED, ls=":"))
        labels.append(f"alarm at example {alarm_at:,}")
    low, high = np.nanmin(evidence, initial=1.0), np.nanmax(evidence, initial=threshold)
    ax.set(ylim=(low / 2, min(2 * high, top)), yscale="log")
    ax.set_xlim(0, 1.02 * max(examples.max(initial=1), alarm_at or 0))
    _label(ax, "examples seen", "evidence that the risk is above γ")
    _legend(ax, handles=lines, labels=labels)
    return figure


def format_of(path: str | os.PathLike[str]) -> str:
    """The format that a path's suffix names, so that it can be checked before a long run."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        known = ", ".join(f".{name}" for name in FORMATS)
        raise InputError(
            f"cannot tell a picture format from {str(path)!r}; end it in one of {known}"
        )
    return suffix


def save(figure: "Figure", path: str | os.PathLike[str]) -> "Figure":
    """Write the format that the suffix names. `path` holds its old content or the new, whole."""
    kind = format_of(path)
    with replacing(path) as file:
        figure.savefig(file, format=kind)
    return figure


def _figure(width: float, height: float) -> "Figure":
    module = require("matplotlib.figure", extra="plots")
    figure: Figure = module.Figure((width, height), dpi=120, layout="constrained")
    # Notebooks learn to show figures only once pyplot has been used.
    vars(figure)["_repr_png_"] = partial(_png, figure)
    return figure


def _png(figure: "Figure") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


def _axes(ax: "Axes | None", width: float, height: float) -> tuple["Figure", "Axes"]:
    ax = _figure(width, height).subplots() if ax is None else ax
    figure: Any = ax.figure.figure  # A subfigure's figure is the whole one.
    return figure, ax


def _label(ax: "Axes", x: str, y: str) -> None:
    ax.set_xlabel(x, **_AS_TEXT)
    ax.set_ylabel(y, **_AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)


def _legend(ax: "Axes", **place: Any) -> None:
    for text in ax.legend(
        edgecolor="none", handlelength=1.4, columnspacing=1.2, **place
    ).get_texts():
        text.set(**_AS_TEXT)


def _spread_out(ax: "Axes", lambdas: Floats) -> None:
    """Use a logarithmic axis, of either sign, where a linear one would pile most points up."""
    sizes = np.abs(lambdas[lambdas != 0])
    if len(sizes) > 2 and np.median(sizes) < 0.02 * sizes.max():
        linear = max(np.quantile(sizes, 0.1), 1e-30 * sizes.max(), 1 / _LARGEST)
        linear, room = 10 ** np.floor(np.log10(linear)), max(1, np.log10(sizes.max() / linear) / 6)
        ax.set_xscale("symlog", linthresh=linear, linscale=room)
        ax.locator_params(axis="x", numticks=7)


def _edges(values: Floats, through: float) -> Floats:
    """Equal bins that hold the values and have an edge just above `through`."""
    width = max(np.ptp(values) / _BINS, 1e-4 * abs(through)) or 1.0
    first, last = np.floor((np.array([values.min(), values.max()]) - through) / width)
    return np.asarray(np.nextafter(through, np.inf) + width * np.arange(first - 1, last + 3))


def _brightness(image: Array) -> Floats:
    """The image as red, green and blue from 0 to 1. Unknown values are black."""
    image = image.astype(np.float64)
    known = image[np.abs(image) <= _LARGEST]
    low, high = (known.min(), known.max()) if known.size else (0.0, 1.0)
    scaled = np.nan_to_num((image.clip(low, high) - low) / (high - low or 1.0))
    return np.asarray(scaled if image.ndim == 3 else np.stack([scaled] * 3, axis=-1))
