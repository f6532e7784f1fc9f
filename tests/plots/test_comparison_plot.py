"""The picture of a comparison."""

import numpy as np
import pytest

import riskbound as rb
from helpers.samples import classes


def test_bars_and_dots_are_the_numbers(tmp_path):
    families = {"$x^$": "threshold", "k": "top-k", "peak": "local-peak"}
    result = rb.compare(
        *classes((400, 5)), loss="miscoverage", max_risk=0.2, families=families, seed=0
    )
    figure = rb.plots.save(result.plot(), tmp_path / "sizes.png")
    sizes, risks = figure.axes
    first, second, _ = result.results.values()
    assert [label.get_text() for label in sizes.get_yticklabels()] == list(result.results)
    assert [bar.get_width() for bar in sizes.patches] == [first.mean_size, second.mean_size, 0]
    assert [bar.get_width() for bar in risks.patches] == [first.risk, second.risk, 0]
    assert sizes.lines[0].get_xdata()[:10] == pytest.approx(np.append(first.sizes, second.sizes))
    assert [text.get_text() for text in sizes.texts] == ["refused"]


def test_infinite_sizes_and_several_risks(tmp_path):
    points, noise = np.random.default_rng(0).normal(size=(2, 300))
    result = rb.compare(
        points,
        points + noise,
        loss=["miscoverage", "miscoverage"],
        max_risk=[0.1, 0.2],
        families={"all": "interval", "exact": "interval"},
        lambdas={"all": [np.inf]},
        seed=0,
    )
    assert result.best == "exact"
    assert "inf to inf" in str(result)
    figure = rb.plots.save(result.plot(), tmp_path / "sizes.png")
    assert len(figure.axes) == 3
    assert [text.get_text() for text in figure.axes[0].texts] == ["infinite"]
