"""The jobs round a calibration, as time over one NumPy read: on the usual input, and at worst."""

from functools import partial

import numpy as np
import pandas as pd
from checks import check
from harness import duration, read, row, seconds, table, times
from inputs import scored_classes, scored_masks

import riskbound as rb

MAX_RISK = 0.1
LABELS_EACH = 3.6
"""About so many of a photo's tags are true."""


def tables():
    """The usual table comes first. The others have as many scores."""
    yield "330,000 × 91", *scored_masks((330_000, 91), LABELS_EACH / 91)
    yield "30,000 × 1,000", *scored_masks((30_000, 1000), 0.01)
    yield "1,000,000 × 30", *scored_masks((1_000_000, 30), LABELS_EACH / 30)
    scores, labels = scored_masks((330_000, 91), LABELS_EACH / 91, seed=1)
    yield "float64", scores.astype(np.float64), labels
    yield "float16", scores.astype(np.float16), labels


def probabilities():
    scores, labels = scored_classes(30_000, 1000)
    yield "30,000 × 1,000", scores, labels
    # Labels that are drawn from the scores themselves give sets of hundreds of classes.
    chances = np.random.default_rng(0).random((len(scores), 1))
    drawn = (scores.cumsum(axis=1) < chances).sum(axis=1).clip(max=999)
    yield "large sets", scores, drawn
    yield "300,000 × 100", *scored_classes(300_000, 100)


def large_inputs():
    yield from tables()
    yield "700 × 128²", *scored_masks((700, 128, 128))
    yield "100 × 512²", *scored_masks((100, 512, 512))


def calibration(scores, labels, **options):
    options = {"loss": "fnr", "max_risk": MAX_RISK} | options
    call = partial(rb.calibrate, scores, labels, **options)
    if "groups" not in options:
        check(call(), scores, labels)
    return call


def evaluation(scores, labels, **options):
    return partial(calibration(scores, labels, **options)().evaluate, scores, labels)


def prediction(scores, labels, **options):
    return partial(calibration(scores, labels, **options)().predict, scores)


def in_groups(scores, labels, names, form=np.asarray):
    groups = form(np.random.default_rng(0).choice(names, len(scores)))
    return calibration(scores, labels, groups=groups, max_risk=0.3 if len(scores) < 10**5 else 0.1)


def curve(scores, labels):
    return lambda: rb.Calibrator(loss="fnr").update(scores, labels).curve()


SITES = np.array([f"site-{number}" for number in range(10)])
APS = {"family": "aps", "loss": "miscoverage"}

JOBS = [
    ("`fnr`", large_inputs, calibration),
    ("`fnr` at δ = 10⁻⁹", large_inputs, partial(calibration, delta=1e-9, max_risk=0.25)),
    ("`evaluate`", large_inputs, evaluation),
    ("`miscoverage` on masks", tables, partial(calibration, loss="miscoverage")),
    ("1,000 groups", tables, partial(in_groups, names=np.arange(1000))),
    ("10 groups named by text", tables, partial(in_groups, names=SITES)),
    ("the same, in a pandas column", tables, partial(in_groups, names=SITES, form=pd.Series)),
    ('`groups="class"`', tables, partial(calibration, groups="class")),
    ("its `evaluate`", tables, partial(evaluation, groups="class")),
    ("`top-k` on masks", tables, partial(calibration, family="top-k")),
    ("its `predict`", tables, partial(prediction, family="top-k")),
    ("`predict` with `aps`", probabilities, partial(prediction, **APS)),
    ("`evaluate` with `aps`", probabilities, partial(evaluation, **APS)),
    ("a curve, with its `update`", tables, curve),
]


def main():
    made = {source: list(source()) for source in (large_inputs, tables, probabilities)}
    table("job", "time", "over one read", "at worst", "on")
    for name, source, prepare in JOBS:
        measured = []
        for shape, scores, labels in made[source]:
            # Each is timed by itself, as a call that follows another finds the caches cold.
            took = seconds(prepare(scores, labels), budget=0.5)
            measured.append((took / seconds(read(scores, labels), budget=0.2), took, shape))
        (ratio, took, _), (worst, _, shape) = measured[0], max(measured)
        row(name, duration(took), times(ratio), times(worst), shape)


if __name__ == "__main__":
    main()
