"""Draw the pictures of the pages on gates, monitors and plugins into docs/images.

All data are simulated from fixed seeds. Run `python scripts/pictures/operations.py`.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

import riskbound as rb
from riskbound.plots import style

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"
MAX_RISK = 0.1
HEALTHY = 3.0
"""How far the positives score above the negatives when the model is as it was calibrated."""


def examples(rng: np.random.Generator, size: int, separation: float) -> tuple[np.ndarray, ...]:
    labels = rng.random(size) < 0.5
    return rng.normal(size=size) + separation * labels, labels


def calibrated(rng: np.random.Generator) -> rb.Certificate:
    return rb.calibrate(*examples(rng, 4000, HEALTHY), loss="fnr", max_risk=MAX_RISK)


def nightly_flow() -> Figure:
    """Which days of the log each command reads, in the guide to nightly runs."""
    commands = [
        ("calibrate", 1, 2, "makes cert.json"),
        ("evaluate --gate", 3, 4, "passes"),
        ("report", 3, 4, "makes report.html"),
        ("monitor", 3, 6, "stays quiet, night after night"),
    ]
    figure = style.new_figure((7.2, 2.7))
    ax = figure.subplots()
    on_bar = {"ha": "center", "va": "center", "color": "white", "size": 9}
    for row, (_, first, last, outcome) in enumerate(commands):
        ax.barh(row, last - first + 0.96, 0.7, first - 0.48, color=style.BLUE)
        ax.text((first + last) / 2, row, outcome, **on_bar)
    monitor_row = len(commands) - 1
    ax.barh(monitor_row, 1.96, 0.7, 6.52, color=style.RED)
    ax.text(7.5, monitor_row, "raises the alarm", **on_bar)
    ax.axvline(6.5, **style.LIMIT_LINE)
    ax.text(6.6, 0, "the model gets worse", va="center", size=9)
    ax.set_yticks(range(len(commands)), [name for name, *_ in commands], family="monospace")
    ax.set(xlim=(0.4, 8.6), xticks=range(1, 9))
    ax.invert_yaxis()
    style.label_axes(ax, x="day of the log", y="")
    return figure


def gate_verdicts() -> Figure:
    """Three tests of one certificate, each with its interval against the limit."""
    rng = np.random.default_rng(0)
    cert = calibrated(rng)
    tests = {
        "a better model": examples(rng, 4000, 3.3),
        "a slightly worse model": examples(rng, 1000, 2.9),
        "a much worse model": examples(rng, 4000, 2.6),
    }
    figure = style.new_figure((7.2, 2.9))
    ax = figure.subplots()
    for row, data in enumerate(tests.values()):
        result = cert.evaluate(*data)
        low, high = result.interval
        if result.is_above_limit:
            verdict, colour = "fails: shown to be above", style.RED
        elif high <= MAX_RISK:
            verdict, colour = "passes: shown to be within", style.BLUE
        else:
            verdict, colour = "passes: could be either", style.BLUE
        ax.barh(row, high - low, 0.22, low, color=colour, alpha=0.4)
        ax.plot(result.risk, row, "o", color=colour)
        ax.text(result.risk, row - 0.22, verdict, ha="center", size=9, backgroundcolor="white")
    ax.axvline(MAX_RISK, **style.LIMIT_LINE)
    ax.text(MAX_RISK, -0.8, "the limit", ha="center", size=9)
    ax.set_yticks(range(len(tests)), list(tests))
    ax.set(xlim=(0, 0.23), ylim=(2.4, -0.7), xticks=np.arange(0, 0.21, 0.05))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    style.label_axes(ax, x="miss rate: measured (dot) and its interval (band)", y="")
    return figure


def monitor_evidence() -> Figure:
    """The monitor's own figure, for a model that gets worse after 10,000 examples."""
    rng = np.random.default_rng(0)
    monitor = rb.Monitor(calibrated(rng), delta=0.05)
    for _ in range(10):
        monitor.update(*examples(rng, 1000, HEALTHY))
    change = monitor.examples
    monitor.update(*examples(rng, 2000, 2.55))
    figure = style.new_figure((7.2, 3.4))
    ax = figure.subplots()
    monitor.plot(ax=ax)
    ax.axvspan(change, ax.get_xlim()[1], color=style.RED, alpha=0.08, lw=0)
    ax.text(change, 1000, "the model gets worse → ", ha="right", size=9)
    return figure


def loss_steps() -> Figure:
    """One example's miss rate as a staircase, with a step at the level of each true label."""
    scores = {"cat": 0.9, "sofa": 0.6, "lamp": 0.25}
    lams = np.linspace(-1, 0, 1001)
    levels = -np.array(list(scores.values()))
    missed = (levels > lams[:, None]).mean(axis=1)
    figure = style.new_figure((7.2, 2.9))
    ax = figure.subplots()
    ax.plot(lams, missed, color=style.BLUE, drawstyle="steps-post")
    for (label, score), level in zip(scores.items(), levels, strict=True):
        middle = (levels >= level).mean() - 0.5 / len(levels)
        ax.text(level + 0.015, middle, f"{label} enters\n(score {score})", va="center", size=9)
    ax.set_yticks(np.linspace(0, 1, 4), ["0", "1/3", "2/3", "1"])
    style.label_axes(ax, x="λ (the set grows to the right)", y="share of true labels missed")
    return figure


if __name__ == "__main__":
    for draw in (nightly_flow, gate_verdicts, monitor_evidence, loss_steps):
        draw().savefig(IMAGES / f"{draw.__name__.replace('_', '-')}.png")
