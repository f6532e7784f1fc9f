"""Timing, measuring memory, and printing Markdown tables."""

import ctypes
import gc
import os
import re
import statistics
import time
from pathlib import Path

import numpy as np


def seconds(*functions, budget=1.0, most=200):
    """Each function's median time. They take turns, so that noise falls on all alike."""
    times = [[] for _ in functions]
    for turn in range(most):
        active = [pair for pair in zip(functions, times, strict=True) if sum(pair[1]) < budget]
        for function, own in active:
            start = time.perf_counter()
            function()
            own.append(time.perf_counter() - start)
        if not active or (turn >= 4 and max(map(sum, times)) >= budget):
            break
    medians = [statistics.median(own[len(own) > 1 :]) for own in times]
    return medians if len(medians) > 1 else medians[0]


def read(*arrays):
    """A function that makes NumPy read the arrays once, as quickly as it can."""

    def quickest(array):
        # NumPy's max of float16 or of booleans is far slower than memory.
        return array.view({"e": "u2", "?": "u1"}.get(array.dtype.char, array.dtype))

    views = [quickest(a) for each in arrays for a in (each if isinstance(each, list) else [each])]
    return lambda: [view.max() for view in views]


def extra_bytes(function):
    """How far the process's peak memory rises during a call. Linux only."""

    def status(field):
        text = Path("/proc/self/status").read_text()
        return 1024 * int(re.search(rf"{field}:\s+(\d+)", text)[1])

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    function()
    return max(status("VmHWM") - before, 0)


def real(name):
    """A real data set's arrays, or None if RISKBOUND_DATA is not set."""
    folder = os.environ.get("RISKBOUND_DATA")
    return dict(np.load(Path(folder) / f"{name}.npz")) if folder else None


def duration(value):
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if value >= size:
            return f"{figure(value / size)} {unit}"
    return f"{figure(value * 1e9)} ns"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"


def times(value):
    return f"{figure(value)}×"


def megabytes(value):
    return f"{figure(value / 1e6)} MB"


def table(*header):
    print()
    row(*header)
    row(*["---"] * len(header))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
