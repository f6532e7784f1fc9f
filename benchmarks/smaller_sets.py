"""How much smaller the sets of the families that learn are, and how long they take."""

from functools import partial

import numpy as np
from harness import duration, read, real, row, seconds, table, times
from inputs import scored_classes, scored_masks

import riskbound as rb
from riskbound.families import Learned
from riskbound.simulate import saturated

DRAWS = 20


def as_lists(data, unit, *names):
    ends = np.flatnonzero(np.diff(data[unit])) + 1
    return [np.split(data[name], ends) for name in names]


def cases():
    """Each has a name, the data, the calibration examples, and the arguments that differ."""
    tumors = rb.simulate.tumors(800, size=96)
    yield "simulated tumors, saturated", (saturated(*tumors), tumors[1]), 400, {"max_risk": 0.05}
    yield "simulated tumors", tumors, 400, {}
    yield "simulated tumors, `component-fnr`", tumors, 400, {"loss": "component-fnr"}
    if real("retrieval") is None:
        return
    scores, labels, bm25 = as_lists(real("retrieval"), "query", "scores", "labels", "bm25")
    yield "retrieval", (scores, labels), 800, {}
    yield "retrieval, with `bm25`", (scores, labels), 800, {"extras": {"bm25": bm25}}

    def pair(name):
        data = real(name)
        return data["scores"], data["labels"]

    scores, masks = pair("nuclei")
    yield "nuclei, saturated", (saturated(scores, masks), masks), 300, {"max_risk": 0.05}
    yield "nuclei", (scores, masks), 300, {}
    yield "nuclei, `component-fnr`", (scores, masks), 300, {"loss": "component-fnr"}
    for name in "coco", "goemotions", "imdb", "onto":
        yield name, pair(name), 3_000 if name in ("coco", "goemotions") else 8_000, {}
    for name, max_risk in ("cifar10", 0.02), ("newsgroups", 0.05):
        yield name, pair(name), 3_000, {"loss": "miscoverage", "max_risk": max_risk}
    yield "answers, `no-hit`", pair("answers"), 800, {"loss": "no-hit", "max_risk": 0.2}
    logits, tags = as_lists(real("ner"), "sentence", "scores", "labels")
    yield "ner", (logits, tags), 2_000, {"background": 0}
    intervals = {"loss": "miscoverage", "family": ("interval", "learned-interval")}
    bike = real("bike")
    yield "bike, from the median", (bike["median"], bike["labels"]), 3_000, intervals
    yield "bike, from quantiles", pair("bike"), 3_000, intervals


def taken(data, rows):
    if isinstance(data, dict):
        return {name: taken(column, rows) for name, column in data.items()}
    return [data[at] for at in rows] if isinstance(data, list) else data[rows]


def size_text(size):
    return f"{size:,.0f}" if size >= 100 else f"{size:.3g}"


def sizes():
    table("data", "n", "γ", "plain size", "learned size", "ratio", "its risk", "fit is kept")
    for name, data, count, arguments in cases():
        arguments = {"loss": "fnr", "max_risk": 0.1} | arguments
        extras = arguments.pop("extras", {})
        families = arguments.pop("family", ("threshold", Learned(extras=list(extras))))
        results, kept = [], []
        for draw in range(DRAWS):
            order = np.random.default_rng(draw).permutation(len(data[0]))
            given, held_out = (
                {"outputs": taken(data[0], rows), "labels": taken(data[1], rows)}
                | {"extras": taken(extras, rows)}
                for rows in (order[:count], order[count:])
            )
            certs = [rb.calibrate(**given, family=f, seed=draw, **arguments) for f in families]
            plain, learned = (cert.evaluate(**held_out) for cert in certs)
            results.append((plain.mean_size, learned.mean_size, learned.risk))
            kept.append(not certs[1].family.is_plain)
        plain, learned, risk = np.mean(results, axis=0)
        figures = *map(size_text, (plain, learned)), f"{plain / learned:.2f}×", f"{risk:.3f}"
        row(name, f"{count:,}", arguments["max_risk"], *figures, f"{np.mean(kept):.0%}")


def with_uneven_examples(scores, labels):
    """Each example's scores are raised to a power of its own, which a fit can undo."""
    rng = np.random.default_rng(0)
    powers = rng.lognormal(0, 1, (len(scores),) + (1,) * (scores.ndim - 1)).astype(np.float32)
    return np.power(scores, powers, out=scores), labels


def timed_jobs():
    scores, labels = with_uneven_examples(*scored_masks((300_000, 80)))
    yield "300,000 × 80", (scores, labels), {}
    ends = np.cumsum(np.random.default_rng(0).integers(5, 36, 20_000))
    lists = [np.split(each.ravel()[: ends[-1]], ends[:-1]) for each in (scores, labels)]
    yield "20,000 lists of 5 to 35", lists, {}
    queries = np.arange(scores.size) // 20
    yield "2.4 × 10⁷ rows in lists of 20", (scores.ravel(), labels.ravel()), {"units": queries}
    yield "30,000 × 1,000 classes", with_uneven_examples(*scored_classes(30_000, 1_000)), {}
    yield "1,000 × 352²", with_uneven_examples(*scored_masks((1_000, 352, 352))), {}


def speed():
    table("`learned` on", "fitting", "`calibrate`, with the fit", "`predict`")
    for name, data, rows in timed_jobs():
        calibrate = partial(rb.calibrate, *data, loss="fnr", max_risk=0.1, family="learned", **rows)
        cert = calibrate()
        assert not cert.family.is_plain
        fit = partial(Learned().fit, *data, loss="fnr", **rows)
        predict = partial(cert.predict, data[0], **rows)
        fitting, *took, reading = seconds(fit, calibrate, predict, read(*data, *rows.values()))
        row(name, duration(fitting), *(f"{duration(t)} ({times(t / reading)})" for t in took))


if __name__ == "__main__":
    sizes()
    speed()
