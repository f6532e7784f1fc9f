"""Every feature through every interface: at 10⁸ scores over one NumPy read, and on 200 examples.

`features.py aps units` runs only the rows that hold one of the words.
"""

import dataclasses
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from feature_cases import cases
from harness import duration, read, row, seconds, table, times

import riskbound as rb

MAX_RISK = 0.25
SMALL = 200
INTERFACES = "`calibrate`", "`Calibrator`", "`predict`", "`evaluate`", "`Monitor`"
COLUMN_OPTIONS = {
    "groups": "--group-column",
    "units": "--unit-column",
    "sample_weight": "--weight-column",
}


def calibrated(case):
    options = {"loss": case.loss, "family": case.family, "max_risk": MAX_RISK, "seed": 0}
    return rb.calibrate(case.outputs, case.labels, **options, **case.columns, **case.options)


def streamed(case, fitted_family):
    calibrator = rb.Calibrator(loss=case.loss, family=fitted_family, **case.options)
    return calibrator.update(case.outputs, case.labels, **case.columns).calibrate(max_risk=MAX_RISK)


def fitted_elsewhere(case):
    """A `Calibrator` refuses the examples that its family was fitted on, so these differ a bit."""
    if case.family.is_fitted:
        return case.family
    few = case.first(len(case.outputs) // 5)
    return calibrated(dataclasses.replace(few, outputs=few.outputs * np.float32(0.999))).family


def calls(case, cert, family):
    """A call of each interface. The certificate may be from other examples than these."""
    data = case.outputs, case.labels
    for_sets = {name: column for name, column in case.columns.items() if name != "sample_weight"}
    return [
        partial(calibrated, case),
        partial(streamed, case, family),
        partial(cert.predict, case.outputs, **for_sets),
        partial(cert.evaluate, *data, **case.columns),
        lambda: rb.Monitor(cert).update(*data, **case.columns),
    ]


def by_command(case, folder):
    """A function that calibrates from an .npz file on the command line, start-up included."""
    path, out = folder / "data.npz", folder / "cert.json"
    np.savez(path, scores=case.outputs, labels=case.labels, **case.columns)
    command = [sys.executable, "-m", "riskbound", "calibrate", path, "--out", out]
    command += ["--family", case.family.name, "--loss", case.loss.name, "--max-risk", str(MAX_RISK)]
    for name in case.columns:
        command += [COLUMN_OPTIONS[name], name]
    for name, value in case.options.items():
        command += ["--per-class"] if name == "groups" else [f"--{name.replace('_', '-')}={value}"]
    for plugin in case.family, case.loss:
        for name in case.parameters_of(plugin):
            value = dataclasses.asdict(plugin)[name]
            value = value["parents"] if name == "tree" else value
            text = value if isinstance(value, str) else json.dumps(value)
            command += ["--param", f"{plugin.kind}.{name}={text}"]
    return partial(subprocess.run, command, check=True, capture_output=True)


def small_time(call):
    """The time on a few examples, whether or not so few can be certified."""

    def refusal_is_an_answer():
        try:
            call()
        except rb.NotCertifiable:
            return

    return duration(seconds(refusal_is_an_answer, budget=0.1))


def main():
    small_rows = []
    table("input", "feature", "one read", *INTERFACES, "command line")
    with tempfile.TemporaryDirectory() as folder:
        for case in cases(sys.argv[1:]):
            cert, family = calibrated(case), fitted_elsewhere(case)
            assert cert.empirical_risk <= MAX_RISK
            reading = seconds(read(case.outputs, case.labels, *case.columns.values()), budget=0.2)
            large = [*calls(case, cert, family), by_command(case, Path(folder))]
            ratios = [seconds(call, budget=0.5) / reading for call in large]
            row(case.shape, case.name, duration(reading), *map(times, ratios))
            small = calls(case.first(SMALL), cert, family)
            small_rows.append([case.name, *map(small_time, small)])
    table(f"on {SMALL} examples", *INTERFACES)
    for cells in small_rows:
        row(*cells)


if __name__ == "__main__":
    main()
