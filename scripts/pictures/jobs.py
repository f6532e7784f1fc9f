"""Draw the pictures of the start page and of the guides to each job, from seeded simulations."""

import io
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image

import riskbound as rb
from riskbound.plots.style import BLUE, INK, LIMIT_LINE, RED

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"
GREY = "#B8B8B8"
PALE_BLUE = "#DCECF6"
TEAMS = ["billing", "returns", "shipping", "security", "other"]
STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "legend.frameon": False,
}


def new_figure(height: float = 3.2) -> Figure:
    return Figure((6.6, height), layout="constrained")


def save(figure: Figure, name: str) -> None:
    """A palette of colours makes the file about a third as large."""
    full_colour = io.BytesIO()
    figure.savefig(full_colour, format="png", dpi=150)
    picture = Image.open(full_colour).convert("RGB")
    picture.quantize(128, Image.Quantize.MAXCOVERAGE).save(IMAGES / f"{name}.png", optimize=True)


def legend_below(figure: Figure, ax: Axes) -> None:
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)


def tickets() -> tuple[np.ndarray, np.ndarray]:
    """The calibration examples of the start page."""
    rng = np.random.default_rng(0)
    labels = rng.integers(5, size=4000)
    odds = np.exp(rng.normal(2.2 * np.eye(5)[labels]))
    scores = (odds / odds.sum(axis=1, keepdims=True)).round(3)
    return scores[:2000], labels[:2000]


def sets() -> Figure:
    scores, labels = tickets()
    cert = rb.calibrate(scores, labels, loss="miscoverage", max_risk=0.05)
    sizes = cert.predict(scores).sum(axis=1)
    is_easy_to_see = (abs(scores + cert.lam) > 0.07).all(axis=1)
    titles = {1: "A clear ticket: one team", 2: "Less clear: two", 3: "A hard one: three"}
    figure = new_figure(2.6)
    for ax, size in zip(figure.subplots(1, 3, sharey=True), titles, strict=True):
        row = scores[(sizes == size) & is_easy_to_see][0]
        is_kept = cert.predict(row)
        ax.barh(TEAMS, np.where(is_kept, row, 0), color=BLUE, label="in the set")
        ax.barh(TEAMS, np.where(is_kept, 0, row), color=GREY, label="left out")
        ax.axvline(-cert.lam, **LIMIT_LINE, label="certified threshold")
        ax.set(title=titles[size], xlim=(0, 1), xticks=[0, 0.5, 1], xlabel="score")
    ax.invert_yaxis()
    legend_below(figure, ax)
    return figure


def curve() -> Figure:
    scores, labels = tickets()
    calibrator = rb.Calibrator(loss="miscoverage").update(scores[:500], labels[:500])
    cert, measured = calibrator.calibrate(max_risk=0.05), calibrator.curve()
    figure = new_figure()
    ax = figure.subplots()
    ax.axvspan(cert.lam, 0, color=PALE_BLUE)
    ax.text(cert.lam / 2, 0.08, "every λ here is certified", ha="center", color=INK)
    ax.plot(measured.lambdas, measured.upper_bound, color=RED, label="upper bound on the risk")
    ax.plot(measured.lambdas, measured.risk, color=BLUE, label="mean loss on the examples")
    ax.axhline(0.05, **LIMIT_LINE, label="your limit, γ")
    ax.plot(cert.lam, 0.05, "o", color=INK)
    ax.annotate("λ̂", (cert.lam, 0.05), (5, 7), textcoords="offset points", size=13)
    ax.set(xlim=(-0.35, 0), ylim=(0, 0.2), yticks=np.arange(5) / 20, ylabel="true class missed")
    ax.set_xlabel("λ (the sets grow to the right)")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(loc="upper right")
    return figure


def audit() -> Figure:
    scores, masks = rb.simulate.tumors(600, size=32, seed=0)
    settings = {"loss": "fnr", "max_risk": 0.1, "n_calibration": 200, "trials": 200, "seed": 0}
    return rb.audit(scores, masks, **settings).plot()


def classification() -> Figure:
    rng = np.random.default_rng(0)
    odds = np.exp(rng.normal(size=(3000, 10)) * rng.uniform(1, 6, (3000, 1)))
    scores = odds / odds.sum(axis=1, keepdims=True)
    labels = rng.multinomial(1, scores).argmax(axis=1)
    figure = new_figure(2.6)
    families = "threshold", "top-k", "aps"
    for ax, family in zip(figure.subplots(1, 3, sharey=True), families, strict=True):
        cert = rb.calibrate(scores, labels, loss="miscoverage", max_risk=0.05, family=family)
        sizes = cert.predict(scores).sum(axis=1)
        ax.bar(range(11), np.bincount(sizes, minlength=11) / len(sizes), color=BLUE)
        ax.set(title=f"{family}: mean {sizes.mean():.1f}", xticks=range(0, 11, 2))
        ax.set_xlabel("classes in the set")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    figure.axes[0].set_ylabel("share of the examples")
    return figure


def multi_label() -> Figure:
    rng = np.random.default_rng(0)
    tags = rng.random((2000, 20)) < 0.15
    scores = 1 / (1 + np.exp(-rng.normal(3 * tags - 2)))
    limits = np.linspace(0.01, 0.3, 30)
    promises = [
        ("miscoverage", RED, "miscoverage: the share of photos with a true tag missed"),
        ("fnr", BLUE, "fnr: the share of a photo's true tags that is missed"),
    ]
    figure = new_figure()
    ax = figure.subplots()
    for loss, colour, label in promises:
        certs = [rb.calibrate(scores, tags, loss=loss, max_risk=limit) for limit in limits]
        ax.plot(limits, [cert.mean_size for cert in certs], color=colour, label=label)
    ax.axhline(tags.sum(axis=1).mean(), **LIMIT_LINE, label="true tags for a photo")
    ax.set(xlabel="max_risk", ylabel="tags kept for a photo", ylim=(0, None))
    ax.legend()
    return figure


def abstaining() -> Figure:
    rng = np.random.default_rng(0)
    confidence = rng.beta(4, 1, size=5000)
    is_right = rng.random(5000) < confidence
    cert = rb.calibrate(confidence, is_right, loss="selective-error", max_risk=0.05)
    passes = cert.predict(confidence)
    figure = new_figure()
    ax = figure.subplots()
    ax.axvspan(-cert.lam, 1, color=PALE_BLUE, label="answered; the rest is escalated")
    both = [confidence[~is_right], confidence[is_right]]
    ax.hist(both, 40, range=(0.2, 1), stacked=True, color=[RED, BLUE], label=["wrong", "right"])
    ax.axvline(-cert.lam, **LIMIT_LINE, label="certified threshold")
    wrong = 1 - is_right[passes].mean()
    ax.set_title(f"{passes.mean():.0%} of the answers go out, and {wrong:.1%} of those are wrong")
    ax.set(xlabel="confidence", ylabel="answers", xlim=(0.2, 1))
    ax.legend(loc="upper left")
    return figure


def cascade() -> Figure:
    rng = np.random.default_rng(0)
    confidence = rng.random(5000)
    cheap = rng.random(5000) < 0.35 + 0.6 * confidence
    costly = rng.random(5000) < 0.85
    qualities = np.stack([cheap, costly], axis=1)
    cert = rb.calibrate(confidence, qualities, loss="quality-drop", max_risk=0.03)
    goes_cheap = confidence >= np.linspace(0, 1, 101)[:, None]
    quality = np.where(goes_cheap, cheap, costly).mean(axis=1)
    chosen = cert.predict(confidence)
    figure = new_figure()
    ax = figure.subplots()
    ax.plot(goes_cheap.mean(axis=1), quality, color=BLUE, label="the cascade, at each threshold")
    ax.axhline(costly.mean(), color=GREY, label="the costly model alone")
    ax.axhline(costly.mean() - 0.03, **LIMIT_LINE, label="0.03 below the costly model")
    point = chosen.mean(), np.where(chosen, cheap, costly).mean()
    ax.plot(*point, "o", color=RED, label="the certified threshold")
    ax.set(xlabel="requests that the cheap model answers", ylabel="mean quality", xlim=(0, 1))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower left")
    return figure


def draw_lists(
    ax: Axes, scores: np.ndarray, is_marked: np.ndarray, names: tuple[str, str], colour: str
) -> None:
    """A row of dots for each list, in which the marked items stand out."""
    rows = np.indices(scores.shape)[0] + 1
    ax.scatter(scores[is_marked], rows[is_marked], 36, colour, marker="D", label=names[0], zorder=3)
    ax.scatter(scores[~is_marked], rows[~is_marked], 18, "#999999", label=names[1], zorder=2)
    ax.set(yticks=rows[:, 0], ylim=(len(scores) + 0.6, 0.4), xlabel="score")


def shade_kept(ax: Axes, threshold: float) -> None:
    ends = ax.get_xlim()
    ax.axvspan(threshold, ends[1], color=PALE_BLUE, label="kept")
    ax.axvline(threshold, **LIMIT_LINE, label="certified threshold")
    ax.set_xlim(ends)


def retrieval() -> Figure:
    rng = np.random.default_rng(0)
    grades = rng.choice([0, 1, 2], p=[0.8, 0.15, 0.05], size=(1000, 20))
    scores, relevant = rng.normal(1.5 * grades), grades > 0
    titles = {"no-hit": "no-hit: one relevant passage", "fnr": "fnr: most relevant passages"}
    figure = new_figure()
    for ax, loss in zip(figure.subplots(1, 2, sharey=True), titles, strict=True):
        cert = rb.calibrate(scores, relevant, loss=loss, max_risk=0.1)
        draw_lists(ax, scores[:8], relevant[:8], ("relevant", "not relevant"), BLUE)
        shade_kept(ax, -cert.lam)
        ax.set_title(f"{titles[loss]}\nkeeps {cert.mean_size:.1f} of 20 on average")
    figure.axes[0].set_ylabel("query")
    legend_below(figure, ax)
    return figure


def claims() -> Figure:
    rng = np.random.default_rng(0)
    is_true = rng.random((500, 6)) < 0.8
    scores = rng.normal(1.2 * is_true)
    shown = slice(15, 30)
    cert = rb.calibrate(scores, is_true, loss="any-false", max_risk=0.2)
    figure = new_figure()
    ax = figure.subplots()
    draw_lists(ax, scores[shown], ~is_true[shown], ("false claim", "true claim"), RED)
    shade_kept(ax, -cert.lam)
    share = (cert.predict(scores) & ~is_true).any(axis=1).mean()
    ax.set(ylabel="response", title=f"Of all 500 responses, {share:.0%} keep a false claim")
    legend_below(figure, ax)
    return figure


def redaction() -> Figure:
    rng = np.random.default_rng(0)
    sensitive = rng.random((1000, 30)) < 0.1
    logits = rng.normal(4 * sensitive - 3, 1.2)
    cert = rb.calibrate(list(logits), list(sensitive), loss="fnr", max_risk=0.05)
    sentence = {"Please": -4.1, "send": -3.3, "it": -3.9, "to": -3.1, "12": 0.6}
    sentence |= {"Mill": 2.6, "Lane": 1.9, "in": -2.4, "Reading": -0.5, "today": -2.8}
    words, word_logits = list(sentence), np.array(list(sentence.values()))
    is_hidden = cert.predict([word_logits])[0]
    scores = 1 / (1 + np.exp(-word_logits))
    figure = new_figure(2.8)
    ax = figure.subplots()
    ax.tick_params("x", labelsize=9)
    ax.bar(words, np.where(is_hidden, scores, 0), color=BLUE, label="hidden")
    ax.bar(words, np.where(is_hidden, 0, scores), color=GREY, label="left in")
    ax.axhline(0.5, color=RED, ls=":", label="the usual 0.5")
    ax.axhline(1 / (1 + np.exp(cert.lam)), **LIMIT_LINE, label="certified threshold")
    ax.set(ylabel='score for "is sensitive"', ylim=(0, 1))
    legend_below(figure, ax)
    return figure


def detection() -> Figure:
    outputs, labels = rb.simulate.detections(1000)
    cert = rb.calibrate(outputs, labels, loss="object-fnr", max_risk=0.1)
    # The simulation lists an image's right boxes first, so this finds two that 0.5 would drop.
    for image, objects in zip(outputs, labels, strict=True):
        is_gained = cert.predict(image) & (image["scores"] < 0.5)
        if is_gained.sum() == is_gained[: len(objects["boxes"])].sum() == 2:
            break
    rules = {"The usual threshold, 0.5": 0.5, f"The certified one, {-cert.lam:.2f}": -cert.lam}
    figure = new_figure(3.3)
    for ax, title in zip(figure.subplots(1, 2), rules, strict=True):
        rb.plots.detection(image, objects, image["scores"] >= rules[title], ax=ax, legend=False)
        ax.set_title(title)
    legend_below(figure, ax)
    return figure


def regression() -> Figure:
    rng = np.random.default_rng(0)
    inputs = np.sort(rng.uniform(0, 10, 600))
    points, spread = inputs + 2 * np.sin(inputs), 0.2 + 0.25 * inputs
    values = rng.normal(points, spread)
    quantiles = np.stack([points - spread, points, points + spread], axis=-1)
    models = [
        ("From a point", points, "interval"),
        ("From quantiles", quantiles, "scaled-interval"),
    ]
    figure = new_figure()
    for ax, (title, outputs, family) in zip(
        figure.subplots(1, 2, sharey=True), models, strict=True
    ):
        cert = rb.calibrate(outputs, values, loss="miscoverage", max_risk=0.1, family=family)
        lower, upper = cert.predict(outputs).T
        is_inside = (lower <= values) & (values <= upper)
        ax.fill_between(inputs, lower, upper, color=PALE_BLUE, label="certified interval")
        ax.scatter(inputs[is_inside], values[is_inside], 4, BLUE, label="covered")
        ax.scatter(inputs[~is_inside], values[~is_inside], 10, RED, label="missed")
        ax.set(title=f"{title}: mean width {cert.mean_size:.1f}", xlabel="the model's input")
    figure.axes[0].set_ylabel("true value")
    legend_below(figure, ax)
    return figure


def groups() -> Figure:
    rng = np.random.default_rng(0)
    sites = rng.choice(["city", "rural"], 20_000, p=[0.8, 0.2])
    labels = rng.random(20_000) < 0.4
    scores = rng.normal(np.where(sites == "city", 3.0, 1.5) * labels)
    old, new = slice(10_000), slice(10_000, None)
    shared = rb.calibrate(scores[old], labels[old], loss="fnr", max_risk=0.1)
    by_site = rb.calibrate(scores[old], labels[old], loss="fnr", max_risk=0.1, groups=sites[old])
    rules = {
        "One threshold for all": shared.predict(scores[new]),
        "With groups=sites": by_site.predict(scores[new], groups=sites[new]),
    }
    cases = {"everyone": labels[new]}
    cases |= {site: labels[new] & (sites[new] == site) for site in ("city", "rural")}
    figure = new_figure(2.8)
    for ax, title in zip(figure.subplots(1, 2, sharey=True), rules, strict=True):
        missed = [1 - rules[title][rows].mean() for rows in cases.values()]
        ax.bar(list(cases), missed, color=[RED if share > 0.2 else BLUE for share in missed])
        ax.axhline(0.1, **LIMIT_LINE, label="max_risk")
        ax.set_title(title)
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.axes[0].set_ylabel("new cases missed")
    ax.legend()
    return figure


def units() -> Figure:
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(100), 20)
    is_sick = np.ones(len(patients), bool)

    def slice_scores(patient_of_slice: np.ndarray) -> np.ndarray:
        levels = rng.normal(size=patient_of_slice.max() + 1)
        return rng.normal(levels[patient_of_slice], 0.4)

    population = slice_scores(np.arange(200_000))
    ways = {"Each slice as an example": None, "With units=patients": patients}
    figure = new_figure(2.8)
    for ax, title in zip(figure.subplots(1, 2, sharey=True), ways, strict=True):
        risks = np.empty(500)
        for trial in range(len(risks)):
            scores = slice_scores(patients)
            cert = rb.calibrate(scores, is_sick, loss="fnr", max_risk=0.1, units=ways[title])
            risks[trial] = np.mean(population < -cert.lam)
        kept_and_broken = [risks[risks <= 0.1], risks[risks > 0.1]]
        ax.hist(kept_and_broken, 30, range=(0, 0.2), stacked=True, color=[BLUE, RED])
        ax.axvline(0.1, **LIMIT_LINE)
        ax.set_title(f"{title}:\n{np.mean(risks > 0.1):.0%} break the promise")
        ax.set_xlabel("true risk of the certified rule")
    figure.axes[0].set_ylabel("calibrations")
    return figure


def precision() -> Figure:
    rng = np.random.default_rng(0)
    scores = rng.beta(0.4, 0.6, size=20_000)
    labels = rng.random(20_000) < scores
    thresholds = np.linspace(0, 0.99, 100)
    selected = scores >= thresholds[:, None]
    found = (selected & labels).sum(axis=1)
    figure = new_figure()
    ax = figure.subplots()
    ax.plot(thresholds, 1 - found / labels.sum(), color=BLUE, label="fnr, or 1 − recall")
    ax.plot(thresholds, 1 - found / selected.sum(axis=1), color=RED, label="fdr, or 1 − precision")
    ax.axhline(0.3, **LIMIT_LINE, label="both limits")
    for losses, colour in (["fnr", "fdr"], BLUE), (["fdr", "fnr"], RED):
        cert = rb.calibrate(scores, labels, loss=losses, max_risk=[0.3, 0.3])
        ax.axvline(-cert.lam, color=colour, ls=":", ymax=0.55)
        ax.text(-cert.lam, 0.57, f"chosen with\n{losses[0]} first", color=colour, ha="center")
    ax.set(xlabel="threshold", ylabel="risk", xlim=(0, 1), ylim=(0, 1))
    ax.legend(loc="upper left")
    return figure


def learned() -> Figure:
    rng = np.random.default_rng(0)
    relevant = rng.random((2000, 30)) < 0.1
    scores = rng.normal(0.3, 0.08, (2000, 1)) + rng.normal(0.2 * relevant, 0.06)
    shown = np.argsort(scores[:8].mean(axis=1))
    figure = new_figure()
    families = "threshold", "learned"
    for ax, family in zip(figure.subplots(1, 2, sharey=True), families, strict=True):
        cert = rb.calibrate(scores, relevant, loss="fnr", max_risk=0.1, family=family, seed=0)
        draw_lists(ax, scores[shown], relevant[shown], ("relevant", "not relevant"), BLUE)
        is_kept = cert.predict(scores[shown])
        rows = np.nonzero(is_kept)[0] + 1
        ax.scatter(scores[shown][is_kept], rows, 220, "#FBD9A5", marker="s", label="kept")
        ax.set_title(f"{family}: keeps {cert.mean_size:.1f} of 30")
    figure.axes[0].set_ylabel("query")
    legend_below(figure, ax)
    return figure


def comparison() -> Figure:
    rng = np.random.default_rng(0)
    scores = rng.dirichlet(np.full(10, 0.2), size=3000)
    labels = np.array([rng.choice(10, p=row) for row in scores])
    return rb.compare(scores, labels, loss="miscoverage", max_risk=0.1, seed=0).plot()


PICTURES = (
    sets,
    curve,
    audit,
    classification,
    multi_label,
    abstaining,
    cascade,
    retrieval,
    claims,
    redaction,
    detection,
    regression,
    groups,
    units,
    precision,
    learned,
    comparison,
)

if __name__ == "__main__":
    matplotlib.rcParams.update(STYLE)
    for draw in PICTURES:
        save(draw(), draw.__name__.replace("_", "-"))
