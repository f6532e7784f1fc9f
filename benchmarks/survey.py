"""Awkward inputs, and every family and loss, at 10⁸ scores: time over one NumPy read.

`survey.py inputs float16 uint8` runs one table, and only its rows that hold one of the words.
"""

import contextlib
import dataclasses
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from checks import check
from harness import duration, read, row, seconds, table, times
from inputs import class_paths, distograms, quantiles, scored_classes, scored_masks

import riskbound as rb
from riskbound import simulate

ROWS, IMAGES = (1_250_000, 80), (1526, 256, 256)
MAX_RISK = 0.25


def awkward_inputs():
    scores, labels = scored_masks(ROWS)
    yield "1,250,000 × 80", scores, labels
    yield "float16", scores.astype(np.float16), labels
    yield "float64", scores.astype(np.float64), labels
    yield "uint8", (scores * 255).astype(np.uint8), labels
    yield "int64 labels", scores, labels.astype(np.int64)
    yield "float32 labels", scores, labels.astype(np.float32)
    yield "Fortran order", np.asfortranarray(scores), np.asfortranarray(labels)
    yield "ten distinct scores", np.ceil(scores * 10) / 10, labels
    yield "scores within 1e-4 of 1", 1 - (1 - scores) * np.float32(1e-4), labels
    yield "logits", np.log(scores / (1 - scores)), labels
    yield "0.1% true", *scored_masks(ROWS, 0.001)
    yield "60% true", *scored_masks(ROWS, 0.6)
    yield "binary", *scored_masks((10**8,), 0.3)
    yield "2 columns", *scored_masks((5 * 10**7, 2), 0.3)
    yield "10 columns", *scored_masks((10**7, 10), 0.3)
    yield "10 classes, as indices", *scored_classes(10**7, 10)
    yield "500 × 200,000", *scored_masks((500, 200_000))
    scores, labels = scored_masks(IMAGES)
    yield "1,526 × 256²", scores, labels
    yield "images, uint8", (scores * 255).astype(np.uint8), labels
    yield "images, Fortran order", np.asfortranarray(scores), np.asfortranarray(labels)
    yield "images, ten distinct scores", np.ceil(scores * 10) / 10, labels
    heights = np.random.default_rng(0).integers(200, 257, len(scores))
    yield (
        "list of ragged images",
        *([x[:h] for x, h in zip(each, heights, strict=True)] for each in (scores, labels)),
    )
    yield "48 volumes of 128³", *scored_masks((48, 128, 128, 128))


def streamed(outputs, labels, lambdas=None, **plugins):
    calibrator = rb.Calibrator(lambdas=lambdas, **plugins)
    return calibrator.update(outputs, labels).calibrate(max_risk=MAX_RISK)


def over_a_read(calls, outputs, labels):
    """The time of one read, and each call's time over it. Every answer is checked."""
    for call in calls:
        check(call(), outputs, labels)
    reading = seconds(read(outputs, labels), budget=0.2)
    return reading, [seconds(call, budget=0.4) / reading for call in calls]


def inputs():
    columns = "`fnr`", "`fpr`", "`fnr`, `bernstein`", "`fnr`, `wsr`", "`fnr`, `Calibrator`"
    table("input", "one read", *columns)
    grids = {
        "uint8": -np.arange(256),
        "logits": np.linspace(-5, 5, 1001),
        "1e-4": np.linspace(-1, -0.9999, 1001),
    }
    for name, scores, labels in filter(wanted, awkward_inputs()):
        calibrate = partial(rb.calibrate, scores, labels, loss="fnr", max_risk=MAX_RISK)
        lambdas = next((grid for word, grid in grids.items() if word in name), None)
        calls = [
            calibrate,
            partial(calibrate, loss="fpr"),
            partial(calibrate, bound="bernstein"),
            partial(calibrate, bound="wsr", lambdas=lambdas),
            partial(streamed, scores, labels, loss="fnr"),
        ]
        reading, ratios = over_a_read(calls, scores, labels)
        row(name, duration(reading), *map(times, ratios))


def pairs():
    """Each family and each loss at least once: a name, the data, the plugins, a grid if needed."""
    families, losses = rb.families, rb.losses
    data = scored_masks(ROWS)
    yield "1,250,000 × 80", data, families.Threshold(), losses.Fnr(), None
    yield "", data, families.Threshold(), losses.Fpr(), None
    yield "", data, families.Threshold(), losses.Miscoverage(), None
    yield "", data, families.Threshold(), losses.Fdr(), np.linspace(-1, -0.5, 21)
    yield "", data, families.Threshold(nonempty=True), losses.Fnr(), None
    yield "", data, families.TopK(), losses.Fnr(), None
    data, costs = scored_classes(100_000, 1000), np.linspace(0.1, 1, 1000)
    tree = rb.Tree.from_paths(class_paths(1000))
    yield "100,000 × 1,000 classes", data, families.Threshold(), losses.Miscoverage(), None
    for family in families.TopK(), families.Aps(), families.Raps(penalty=0.001):
        yield "", data, family, losses.Miscoverage(), None
    yield "", data, families.CostWeighted(costs), losses.ClassCost(costs), None
    yield "", data, families.Ancestor(tree), losses.TreeDistance(tree), None
    yield "", data, families.BestClass(), losses.SelectiveError(), np.linspace(-0.2, 0, 21)
    data = simulate.tumors(IMAGES[0], size=IMAGES[1], seed=0)
    yield "1,526 × 256² tumors", data, families.LocalPeak(), losses.Fnr(), None
    yield "", data, families.Threshold(), losses.ComponentFnr(), None
    data = scored_classes((610, 128, 128), 10)
    yield "610 × 128² × 10 label maps", data, families.Threshold(), losses.Miscoverage(), None
    *data, bins = distograms(382, 64, 64)
    yield (
        "382 × 64² × 64 bins",
        (data[0], data[1] / 5),
        families.Threshold(nonempty=True),
        losses.BinDistance(bins / 5, cap=1),
        None,
    )
    outputs, truths = quantiles((5 * 10**7,))
    data = np.ascontiguousarray(outputs[:, ::2]), truths
    yield (
        "50,000,000 × 2 quantiles",
        data,
        families.Interval(),
        losses.Miscoverage(),
        np.linspace(-1, 2, 301),
    )
    data = quantiles((509, 256, 256))
    yield "509 × 256² × 3 quantiles", data, families.ScaledInterval(), losses.Miscoverage(), None


def by_command(path, family, loss):
    """A function that calibrates this file from the command line, start-up included."""
    out = path.with_suffix(".json")
    command = [sys.executable, "-m", "riskbound", "calibrate", path, "--out", out]
    command += ["--family", family.name, "--loss", loss.name, "--max-risk", str(MAX_RISK)]
    for plugin in family, loss:
        for field, value in dataclasses.asdict(plugin).items():
            value = value["parents"] if field == "tree" else value
            text = value if isinstance(value, str) else json.dumps(value)
            command += ["--param", f"{plugin.kind}.{field}={text}"]
    return lambda: subprocess.run(command, check=True, capture_output=True) and rb.load(out)


def small_time(calibrate, outputs, labels):
    """The time on 200 examples, whether or not so few can be certified."""

    def call():
        with contextlib.suppress(rb.NotCertifiable):
            calibrate(outputs[:200], labels[:200])

    return duration(seconds(call, budget=0.2))


def plugins():
    bounds = "gaffke", "hoeffding-bentkus", "bernstein", "wsr"
    columns = *(f"`{bound}`" for bound in bounds), "`Calibrator`", "command line"
    table("input", "family, loss", *columns, "200 examples", "200, `Calibrator`")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.npz"
        for name, data, family, loss, grid in pairs():
            if name:
                np.savez(path, scores=data[0], labels=data[1])
            title = (
                f"`{family.name}`{' nonempty' * getattr(family, 'nonempty', False)}, `{loss.name}`"
            )
            if not wanted([title]):
                continue
            searched = loss.direction != "neither"
            calibrate = partial(rb.calibrate, family=family, loss=loss, max_risk=MAX_RISK)
            stream = partial(streamed, family=family, loss=loss, lambdas=None if searched else grid)
            calls = [
                partial(calibrate, *data, bound=bound, lambdas=grid if bound == "wsr" else None)
                for bound in bounds
            ]
            calls += [partial(stream, *data), by_command(path, family, loss)]
            small = (small_time(call, *data) for call in (calibrate, stream))
            row(name, title, *map(times, over_a_read(calls, *data)[1]), *small)


def linearity():
    table("`fnr` on", "time", "per score")
    scores, labels = scored_masks((12_500_000, 80))
    for count in 12_500, 125_000, 1_250_000, 12_500_000:
        data = scores[:count], labels[:count]
        took = seconds(partial(rb.calibrate, *data, loss="fnr", max_risk=MAX_RISK))
        row(f"{count:,} × 80", duration(took), duration(took / data[0].size))


def wanted(case):
    return len(sys.argv) < 3 or any(word in case[0] for word in sys.argv[2:])


if __name__ == "__main__":
    for part in inputs, plugins, linearity:
        if sys.argv[1:2] in ([], [part.__name__]):
            part()
