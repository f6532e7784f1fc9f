"""`riskbound calibrate` on logs: its time against only reading them, and its peak memory."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from harness import duration, megabytes, row, seconds, table, times

CLASSES = [f"class_{letter}" for letter in "abcdefghij"]
ROWS_IN_A_PART = 1_000_000
LARGEST_FOR_EVERY_COMMAND = 2
"""On a folder of more gigabytes, only the plain calibration is run, to save time."""
SITES, USERS = 20, 100_000
CALIBRATE = ["-m", "riskbound", "calibrate", "--loss", "miscoverage", "--max-risk", "0.1"]
READERS = {
    "Parquet": "import sys, pyarrow.parquet as p; p.read_table(sys.argv[1])",
    "CSV": "import sys, pyarrow.csv as c; c.read_csv(sys.argv[1])",
}
# A child starts with its parent's peak memory, so a small process stands between the two.
PEAK = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def predictions(rows, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(len(CLASSES), size=rows)
    odds = rng.standard_normal((len(CLASSES), rows), np.float32)
    odds[labels, np.arange(rows)] += 2
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return pa.table([*odds, pa.array(CLASSES).take(labels)], names=[*CLASSES, "label"])


def with_sites_and_users(content, seed):
    rng = np.random.default_rng(seed)
    sites = pa.array([f"site {number}" for number in range(SITES)])
    content = content.append_column("site", sites.take(rng.integers(SITES, size=len(content))))
    return content.append_column("user", pa.array(rng.integers(USERS, size=len(content))))


def run(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def cpu_seconds(function):
    before = os.times()
    function()
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def speed(folder, counts):
    table("log", "rows", "size", "pyarrow reads it", "calibrate", "ratio", "ratio of CPU time")
    writers = {"Parquet": pyarrow.parquet.write_table, "CSV": pyarrow.csv.write_csv}
    for rows in counts:
        content = predictions(rows, seed=0)
        for name, write in writers.items():
            path = folder / f"log.{name.lower()}"
            write(content, path)
            reading = partial(run, "-c", READERS[name], path)
            calibrating = partial(run, *CALIBRATE, path)
            read, calibrated = seconds(reading, calibrating, budget=6, most=5)
            row(
                name,
                f"{rows:,}",
                megabytes(path.stat().st_size),
                duration(read),
                duration(calibrated),
                times(calibrated / read),
                times(cpu_seconds(calibrating) / cpu_seconds(reading)),
            )
            path.unlink()


def memory(folder, gigabytes):
    """Linux only. The days repeat one part, which makes no difference to memory."""
    first = folder / "day=0" / "part-0.parquet"
    first.parent.mkdir()
    content = with_sites_and_users(predictions(ROWS_IN_A_PART, seed=1), seed=2)
    pyarrow.parquet.write_table(content, first)
    days = max(round(gigabytes * 1e9 / first.stat().st_size), 1)
    for day in range(1, days):
        (folder / f"day={day}").mkdir()
        (folder / f"day={day}" / first.name).write_bytes(first.read_bytes())
    table("folder of Parquet", "rows", "command", "peak memory")
    certificate, sets = folder / "_certificate.json", folder / "_sets.parquet"
    log = [folder / "day=*", *(f"--score-column={name}" for name in CLASSES)]
    commands = {
        "calibrate": [*CALIBRATE, *log, "--out", certificate],
        "calibrate --group-column": [*CALIBRATE, *log, "--group-column", "site"],
        "calibrate --per-class": [*CALIBRATE, *log, "--per-class"],
        "calibrate --unit-column": [*CALIBRATE, *log, "--unit-column", "user"],
        "evaluate": ["-m", "riskbound", "evaluate", certificate, *log, "--json"],
        "predict": ["-m", "riskbound", "predict", certificate, *log, "--out", sets],
    }
    if gigabytes > LARGEST_FOR_EVERY_COMMAND:
        commands = {"calibrate": commands["calibrate"]}
    for name, command in commands.items():
        peak = 1024 * int(run("-c", PEAK, sys.executable, *command))
        size = megabytes(days * first.stat().st_size)
        row(size, f"{days * ROWS_IN_A_PART:,}", name, megabytes(peak))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[2_000_000, 8_000_000])
    parser.add_argument("--gigabytes", type=float, default=1, help="The folder's size, or 0.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch), options.rows)
        if options.gigabytes:
            memory(Path(scratch), options.gigabytes)
