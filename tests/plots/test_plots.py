import io
import pickle
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import riskbound as rb
from riskbound import plots

pytestmark = pytest.mark.slow

NOT_MATH = r"$\cost{ in $ and _more_"


@pytest.fixture(scope="module")
def tagged():
    rng = np.random.default_rng(0)
    labels = rng.random((400, 6)) < 0.4
    return 1 / (1 + np.exp(-rng.normal(2 * labels - 1))), labels


@pytest.fixture(scope="module")
def audit(tagged):
    return rb.audit(*tagged, loss="fnr", max_risk=0.2, n_calibration=100, trials=60, seed=0)


def drawn(figure):
    """Most of matplotlib's complaints come only when it draws."""
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return figure


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label().startswith(label))
    return found


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def curve_at(lambdas, name="fnr"):
    risk = np.linspace(0.25, 0, len(lambdas))
    return rb.Curve(np.array(lambdas, float), risk, risk + 0.02, name, "gaffke", 0.1)


@pytest.mark.parametrize("loss", ["fnr", "fpr"])
def test_a_curve_shows_the_true_risk_and_the_choice(tagged, loss):
    calibrator = rb.Calibrator(loss=loss).update(*tagged)
    cert = calibrator.calibrate(max_risk=0.2)
    (ax,) = drawn(calibrator.curve().plot(cert)).axes
    scores, labels = tagged
    counted = labels if loss == "fnr" else ~labels
    rows = counted.any(axis=1)
    for lam, risk in line(ax, "empirical").get_xydata():
        wrong = counted & ((scores >= -lam) != labels)
        assert risk == pytest.approx(np.mean(wrong.sum(1)[rows] / counted.sum(1)[rows]))
    assert (line(ax, "upper").get_ydata() > line(ax, "empirical").get_ydata()).all()
    assert line(ax, "allowed").get_ydata()[0] == 0.2 < ax.get_ylim()[1]
    assert ax.get_xlim()[0] < line(ax, "chosen").get_xdata()[0] == cert.lam < ax.get_xlim()[1]


@pytest.mark.parametrize(
    "lambdas",
    [[], [3.0], [np.inf], [-np.inf, 0, 1, np.inf], [-1.7e308, 0, 1.7e308], [0, 5e-324, 1e-320]],
)
def test_odd_lambdas_are_drawn(lambdas):
    curve = curve_at(lambdas)
    for cert in (None, *(SimpleNamespace(lam=lam, max_risk=0.1) for lam in lambdas[-1:])):
        (ax,) = drawn(plots.curve(curve, cert)).axes
        arrows = [each for each in ax.lines if each.get_marker() in ("<", ">")]
        assert len(arrows) / 2 + len(line(ax, "empirical").get_xdata()) == len(lambdas)
        assert np.isfinite(ax.get_xlim()).all()


def test_lambdas_of_many_magnitudes_are_spread_out():
    (ax,) = drawn(plots.curve(curve_at(-np.logspace(0, -12, 50)))).axes
    places = ax.transData.transform(line(ax, "empirical").get_xydata())[:, 0]
    assert 0.3 < (np.median(places) - places.min()) / np.ptp(places) < 0.7
    assert plots.curve(curve_at(np.linspace(-1, 0, 50))).axes[0].get_xscale() == "linear"


def test_a_curve_refuses_several_lambdas_or_risks(tagged):
    grouped = rb.calibrate(*tagged, loss="fnr", max_risk=0.2, groups=np.arange(400) % 2)
    several = rb.calibrate(*tagged, loss=["fnr", "miscoverage"], max_risk=[0.2, 0.4])
    for cert in (grouped, several):
        with pytest.raises(rb.InputError, match="one risk and one λ"):
            plots.curve(curve_at([0, 1]), cert)


def test_given_axes_give_their_whole_figure():
    figure = Figure()
    ax = figure.subfigures(2)[0].subplots()
    assert plots.curve(curve_at([0, 1]), ax=ax) is figure
    assert legend(ax) == ["upper bound (gaffke)", "empirical risk"]


def test_an_audit_counts_each_trial_on_its_side_of_gamma(audit):
    audit = replace(audit, risks=np.append(audit.risks[2:], [0.2, 0.21]))
    left, right = drawn(audit.plot()).axes
    within, above = left.containers
    assert sum(above.datavalues) == np.count_nonzero(audit.risks > 0.2)
    assert sum(within.datavalues) + sum(above.datavalues) == 60
    assert all(bar.get_x() > 0.2 - 1e-12 for bar in above if bar.get_height())
    assert all(bar.get_x() < 0.2 - 1e-6 for bar in within if bar.get_height())
    assert sum(right.containers[0].datavalues) == 60
    assert f"above γ: {audit.violation_rate:.1%}" in legend(left)


@pytest.mark.parametrize("size", [0.0, 3.0, np.inf])
def test_an_audit_whose_trials_all_agree(audit, size):
    figure = drawn(replace(audit, risks=np.zeros(5), sizes=np.full(5, size)).plot())
    left, right = figure.axes
    assert sum(left.containers[0].datavalues) == 5
    assert sum(right.containers[0].datavalues) == 5 or "5 infinite" in right.get_xlabel()
    assert "55 not certifiable" in figure.get_suptitle()


def test_names_are_never_mathtext(audit):
    assert drawn(plots.curve(curve_at([0, 1], NOT_MATH))).axes[0].get_ylabel() == NOT_MATH
    assert NOT_MATH in drawn(replace(audit, loss_name=NOT_MATH).plot()).axes[0].get_xlabel()
    names = [NOT_MATH, "_hidden"]
    figure = plots.monitor([1], [[1, 2]], threshold=10, alarm_at=None, names=names)
    assert legend(drawn(figure).axes[0]) == [*names, "alarm level"]


@pytest.mark.parametrize(
    "image", [np.zeros((1, 4)), np.zeros((1, 4, 3), np.uint8), [[np.nan, -np.inf, 0, 0]]]
)
@pytest.mark.parametrize("true", [True, 1.0, 255])
def test_pixels_have_the_colours_of_the_legend(image, true):
    mask, sets = np.array([[true, true, False, False]]), np.array([[True, False, True, False]])
    (ax,) = drawn(plots.segmentation(image, mask, sets)).axes
    assert legend(ax) == ["true and found", "missed", "added"]
    keys = np.array([key.get_facecolor()[:3] for key in ax.get_legend().legend_handles])
    pixels = ax.images[0].get_array()[0]
    assert np.abs(pixels[:3] - keys).max() < 0.2
    assert not pixels[3].any()
    assert np.diff(keys @ [0.3, 0.59, 0.11]).min() > 0.1, "they differ in grey too"


def test_ignored_pixels_have_no_colour():
    mask, sets = [[1, 255, 0]], np.ones((1, 3), bool)
    with pytest.raises(rb.InputError, match="ignore="):
        plots.segmentation(np.zeros((1, 3)), mask, sets)
    (ax,) = plots.segmentation(np.zeros((1, 3)), mask, sets, ignore=255).axes
    assert ax.images[0].get_array()[0].any(axis=1).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("shape", "sets", "message"),
    [
        ((2, 4, 4), np.ones((2, 4, 4), bool), "Index a batch"),
        ((4, 4), np.ones((4, 5), bool), r"\(4, 5\)"),
        ((4, 4), np.ones((4, 4)), "must be boolean"),
    ],
)
def test_segmentation_refuses(shape, sets, message):
    with pytest.raises(rb.InputError, match=message):
        plots.segmentation(np.zeros(shape), np.zeros(shape), sets)


def test_a_monitor_joins_gaps_and_keeps_the_quiet_part_in_view():
    evidence = np.array([[0.5], [np.nan], [20], [1e300]])
    figure = plots.monitor([10, 20, 30, 40], evidence, threshold=10, alarm_at=27, names=["fnr"])
    (ax,) = drawn(figure).axes
    assert ax.lines[0].get_xydata()[:2].tolist() == [[10, 0.5], [30, 20]]
    assert ax.get_ylim()[0] < 0.5
    assert ax.get_ylim()[1] == 1e4
    assert legend(ax) == ["fnr", "alarm level", "alarm at example 27"]


def test_a_monitor_that_has_seen_nothing():
    figure = plots.monitor([], np.empty((0, 1)), threshold=10, alarm_at=None, names=["fnr"])
    low, high = drawn(figure).axes[0].get_ylim()
    assert low < 1 < 10 < high


@pytest.mark.parametrize(
    ("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml")]
)
def test_the_suffix_picks_the_format(tmp_path, name, start):
    figure = Figure((1, 1))
    assert plots.save(figure, tmp_path / name) is figure
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_failed_save_loses_nothing(tmp_path):
    figure, old = Figure((1, 1)), tmp_path / "old.svg"
    old.write_text("old")
    figure.text(0, 0, r"$\nonsense$")
    with pytest.raises(ValueError, match="nonsense"):
        plots.save(figure, old)
    for name in ("a.txt", "png"):
        with pytest.raises(rb.InputError, match=r"\.png, \.svg"):
            plots.save(figure, tmp_path / name)
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "old"


def test_a_figure_shows_itself_in_a_notebook():
    figure = pickle.loads(pickle.dumps(plots.curve(curve_at([0, 1]))))
    assert Image.open(io.BytesIO(figure._repr_png_())).size == (768, 480)


def test_matplotlib_is_imported_late_and_pyplot_never():
    code = (
        "import sys; from riskbound import plots; assert 'matplotlib' not in sys.modules;"
        "plots.segmentation([[0.0]], [[1]], [[True]])._repr_png_();"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(ImportError, match=r"\[plots\]"):
        plots.curve(curve_at([0, 1]))


@pytest.mark.parametrize("gamma", [None, -0.95, -0.4, 0.0, 0.1])
def test_a_signed_curve_is_shown_whole(gamma):
    risk = np.linspace(2, -0.9, 30)
    lambdas = np.append(np.linspace(0, 1, 29), np.inf)
    curve = rb.Curve(lambdas, risk, risk + 0.1, "regret", "gaffke", 0.1)
    certificate = None if gamma is None else SimpleNamespace(lam=0.8, max_risk=gamma)
    (ax,) = drawn(plots.curve(curve, certificate)).axes
    bottom, top = ax.get_ylim()
    assert bottom < min(-0.9, gamma or 0)
    assert top > 2.1
    assert len(line(ax, "empirical").get_xdata()) == 29


@pytest.mark.parametrize("gamma", [-0.4, 0.0])
def test_a_signed_audit_is_shown_whole(audit, gamma):
    signed = replace(audit, risks=np.linspace(-0.9, 0.2, 60), max_risk=gamma)
    ax, _ = drawn(signed.plot()).axes
    within, above = (sum(bar.get_height() for bar in bars) for bars in ax.containers)
    assert (within, above) == (60 - signed.violations, signed.violations)
    assert ax.get_xlim()[0] < -0.9 < 0.2 < ax.get_xlim()[1]
