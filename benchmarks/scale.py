"""Streams, groups, monitoring, the command line, a cluster, and data larger than memory."""

import pickle
import socket
import struct
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pyarrow as pa
from checks import check, check_exact_fnr
from dask import delayed
from distributed import Client, LocalCluster
from distributed.comm.tcp import TCP
from harness import duration, extra_bytes, figure, megabytes, read, row, seconds, table, times
from inputs import scored_masks
from pyarrow import csv, parquet

import riskbound as rb

recall = partial(rb.calibrate, loss="fnr", max_risk=0.1)

READER = """
import pathlib, sys, time
from riskbound import io
start = time.perf_counter()
io.read(pathlib.Path(sys.argv[1]))
print(time.perf_counter() - start)
"""


def streaming():
    scores, labels = scored_masks((2048, 256, 256))

    def fed():
        calibrator = rb.Calibrator(loss="fnr")
        for start in range(0, len(scores), 64):
            calibrator.update(scores[start : start + 64], labels[start : start + 64])
        return calibrator

    assert fed().calibrate(max_risk=0.1).lam == recall(scores, labels).lam
    streamed, single = seconds(
        lambda: fed().calibrate(max_risk=0.1), partial(recall, scores, labels)
    )
    row(
        "2,048 × 256² in batches of 64",
        f"{duration(streamed)}, {times(streamed / single)} the single call",
    )
    held = len(pickle.dumps(fed())) / np.count_nonzero(labels)
    row("held by that stream", f"{figure(held)} bytes per true element")

    update = partial(rb.Calibrator(loss="fnr").update, *scored_masks((32, 80)))
    thousands = [seconds(lambda: [update() for _ in range(1000)], most=1) for _ in range(100)]
    first, last = (duration(np.median(part) / 1000) for part in (thousands[:5], thousands[-5:]))
    row("an update of 32 × 80, at first and after 100,000", f"{first}, {last}")


def binary():
    scores, labels = scored_masks((10**8,), 0.3)
    check_exact_fnr(recall(scores, labels), scores, labels)
    took, reading = seconds(partial(recall, scores, labels), read(scores, labels))
    row("10⁸ binary examples", f"{duration(took)}, {times(took / reading)} one read")


def lists():
    lengths = np.random.default_rng(0).integers(5, 36, 20_000)
    dense = scored_masks((20_000, 20), 0.2)
    scores, labels = (
        [part.copy() for part in np.split(array, lengths.cumsum()[:-1])]
        for array in scored_masks((int(lengths.sum()),), 0.2)
    )
    for family in "threshold", "top-k":
        calibrate = partial(recall, family=family)
        cert = calibrate(scores, labels)
        assert np.isclose(cert.evaluate(scores, labels).risk, cert.empirical_risk)
        took, joining, as_table = seconds(
            partial(calibrate, scores, labels),
            lambda: (np.concatenate(scores), np.concatenate(labels)),
            partial(calibrate, *dense),
        )
        row(
            f"20,000 lists of 5 to 35 items, `{family}`",
            f"{duration(took)}, {times(took / (joining + as_table))} `np.concatenate` plus the "
            "call on 20,000 × 20",
        )


def monitor():
    scores, labels = scored_masks((10**6,), 0.3)
    cert = recall(scores, labels)
    took = seconds(lambda: rb.Monitor(cert).update(scores, labels))
    row("the monitor, on batches of 10⁶ binary examples", f"{figure(1 / took)} million a second")
    rng = np.random.default_rng(0)
    for risk in 0.5, 0.2, 0.15, 0.12:
        streams = rng.random((201, 40_000)) < np.repeat([0.09, risk], [10_000, 30_000])
        alarms = [rb.Monitor(cert, delta=0.05).update_losses(each).alarm_at for each in streams]
        delay = np.median([at or np.inf for at in alarms]) - 10_000
        row(f"its median delay after a rise to {risk}", f"{delay:,.0f} examples")


def groups():
    for count in 300_000, 2_000_000:
        scores, labels = scored_masks((count, 80))
        members = np.random.default_rng(0).integers(1000, size=count)
        grouped = partial(recall, scores, labels, groups=members)
        assert (
            grouped().lams[7] == recall(scores[members == 7], labels[members == 7], delta=1e-4).lam
        )
        took, plain = seconds(grouped, partial(recall, scores, labels))
        row(
            f"1,000 groups in {count:,} × 80",
            f"{duration(took)}, {times(took / plain)} the ungrouped call",
        )


def command_line():
    scores, labels = scored_masks((300_000, 80))
    names = np.array([f"class{index}" for index in range(80)])
    listed = pa.array([";".join(names[mask]) for mask in labels])
    frame = pa.table({**dict(zip(names, scores.T, strict=True)), "label": listed})
    command = [Path(sys.executable).with_name("riskbound")]
    run = partial(subprocess.run, check=True, capture_output=True)
    library = seconds(partial(recall, scores, labels))
    with tempfile.TemporaryDirectory() as folder:
        for name, write in (
            ("data.npz", partial(np.savez, scores=scores, labels=labels)),
            ("data.parquet", partial(parquet.write_table, frame)),
            ("data.csv", partial(csv.write_csv, frame)),
        ):
            write(path := Path(folder) / name)
            arguments = [*command, "calibrate", path, "--loss", "fnr", "--max-risk", "0.1"]
            arguments += ["--out", Path(folder) / "cert.json"]
            took = seconds(partial(run, arguments), budget=4)
            assert np.isclose(rb.load(arguments[-1]).lam, recall(scores, labels).lam)
            reader = [sys.executable, "-c", READER, path]
            reading = np.median([float(run(reader).stdout) for _ in range(3)])
            own = f"the library {duration(library)}, the reader {duration(reading)}"
            row(f"`riskbound calibrate {name}`, 300,000 × 80", f"{duration(took)} ({own})")


def seeded_images(count, side=500, chunk=50):
    """Dask arrays that are made again whenever they are read."""

    def make(seed):
        rng = np.random.default_rng(seed)
        scores = rng.random((chunk, side, side), np.float32)
        labels = np.zeros(scores.shape, bool)
        labels[:, : side // 16] = True
        scores[:, : side // 16] **= rng.uniform(0.1, 0.3, (chunk, 1, 1)).astype(np.float32)
        return scores, labels

    pairs = [delayed(make)(index) for index in range(count // chunk)]
    return [
        da.concatenate([da.from_delayed(pair[which], (chunk, side, side), dtype) for pair in pairs])
        for which, dtype in enumerate((np.float32, bool))
    ]


def larger_than_memory():
    for name, count in ("10⁹", 4_000), ("10¹⁰", 40_000):
        data, found = seeded_images(count), []
        start = time.perf_counter()
        memory = extra_bytes(lambda data=data, found=found: found.append(recall(*data)))
        took = time.perf_counter() - start
        check(found[0], *data)
        row(f"{name} scores from a seeded Dask array", f"{duration(took)}, {megabytes(memory)}")


def cluster():
    data = seeded_images(2000, side=256)
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**settings) as workers, Client(workers):
        # The scheduler lives in this process too, so this counts what it receives as well.
        before = received()
        cert = recall(*data)
        share = (received() - before) / sum(array.nbytes for array in data)
    assert cert.lam == recall(*(array.compute() for array in data)).lam
    row("received by client and scheduler, 2,000 × 256²", f"{share:.2%} of the input")


def received():
    """The bytes that this process's open Dask connections have received. Linux only."""
    sockets = [comm.stream.socket for comm in TCP._instances if getattr(comm, "stream", None)]
    infos = (each.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136) for each in sockets if each)
    return sum(struct.unpack_from("Q", info, 128)[0] for info in infos)


if __name__ == "__main__":
    table("job", "result")
    parts = streaming, binary, lists, groups, monitor, command_line, cluster, larger_than_memory
    for part in parts:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
