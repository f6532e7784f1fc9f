"""Time and memory at ten times the size, along each axis. Linear work grows ten times at most."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet
from harness import duration, extra_bytes, megabytes, row, seconds, table, times
from inputs import scored_masks
from logs import CALIBRATE, PEAK, predictions, run

import riskbound as rb

TARGET = {"max_risk": 0.25}
ROWS = 500_000
ROWS_IN_A_BATCH = 50_000
ROWS_IN_A_FILE = 1000


def with_rows(rows):
    return *scored_masks((rows, 40)), {}


def with_classes(classes):
    return *scored_masks((20_000, classes), 10 / classes), {"groups": "class"}


def with_ids(argument, count):
    """The number of rows stays the same."""
    return *scored_masks((ROWS, 40)), {
        argument: np.random.default_rng(0).integers(count, size=ROWS)
    }


AXES = [
    ("rows", 1_000_000, with_rows),
    ("classes, each with its λ̂", 500, with_classes),
    ("groups", 1000, partial(with_ids, "groups")),
    ("units", 20_000, partial(with_ids, "units")),
]


def interfaces(scores, labels, columns):
    def streamed():
        calibrator = rb.Calibrator(loss="fnr")
        for start in range(0, len(scores), ROWS_IN_A_BATCH):
            rows = slice(start, start + ROWS_IN_A_BATCH)
            own = {
                name: each if isinstance(each, str) else each[rows]
                for name, each in columns.items()
            }
            calibrator.update(scores[rows], labels[rows], **own)
        return calibrator.calibrate(**TARGET)

    calibrate = partial(rb.calibrate, scores, labels, loss="fnr", **TARGET, **columns)
    cert = calibrate()
    return {
        "`calibrate`": calibrate,
        "`Calibrator`": streamed,
        "`predict`": partial(cert.predict, scores, **columns),
        "`evaluate`": partial(cert.evaluate, scores, labels, **columns),
        "`Monitor`": lambda: rb.Monitor(cert).update(scores, labels, **columns),
    }


def costs(calls):
    """The time and the extra memory of each."""
    return {name: (seconds(call, budget=0.5), extra_bytes(call)) for name, call in calls.items()}


def cost_of_files(count):
    with tempfile.TemporaryDirectory() as folder:
        for part in range(count):
            content = predictions(ROWS_IN_A_FILE, seed=part)
            pyarrow.parquet.write_table(content, Path(folder) / f"part-{part}.parquet")
        took = seconds(partial(run, *CALIBRATE, folder))
        peak = 1024 * int(run("-c", PEAK, sys.executable, *CALIBRATE, folder))
    return {"`riskbound calibrate`": (took, peak)}


def compare(axis, size, small, large):
    for name in small:
        (took, held), (took_more, held_more) = small[name], large[name]
        row(
            f"{size:,} to {10 * size:,} {axis}",
            name,
            f"{duration(took)} to {duration(took_more)}",
            times(took_more / took),
            f"{megabytes(held)} to {megabytes(held_more)}",
        )


def main():
    table("from", "call", "time", "it grows", "memory")
    for axis, size, make in AXES:
        small, large = (costs(interfaces(*make(each))) for each in (size, 10 * size))
        compare(axis, size, small, large)
    compare("files", 200, cost_of_files(200), cost_of_files(2000))


if __name__ == "__main__":
    main()
