"""Awkward inputs at 10⁸ scores: time over one NumPy read.

`awkward.py float16 uint8` runs only the rows that hold one of the words.
"""

import sys
from functools import partial

import numpy as np
from checks import check
from harness import duration, read, row, seconds, table, times
from inputs import scored_classes, scored_masks

import riskbound as rb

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


def main():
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


def wanted(case):
    return len(sys.argv) < 2 or any(word in case[0] for word in sys.argv[1:])


if __name__ == "__main__":
    main()
