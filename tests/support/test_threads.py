"""Forks, threads, interruptions and bad batches."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import riskbound as rb
from helpers.samples import masks

SCORES, MASK = masks((40_000, 30))


def run(script):
    setup = "import os, signal, threading\nimport numpy as np\nimport riskbound as rb\n"
    result = subprocess.run(
        [sys.executable, "-c", setup + script], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_calibrating_again_in_a_forked_child():
    script = """
scores = np.random.default_rng(0).random((40_000, 64), np.float32)
def lams():
    both = scores > 0.7, (scores > 0.7).astype(np.int8)
    return [rb.calibrate(scores, mask, loss="fnr", max_risk=0.1).lam for mask in both]
before = lams()
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(lams() != before)
print(os.waitpid(child, 0)[1])
"""
    assert run(script) == "0"


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="there are no timers here")
def test_ctrl_c_leaves_a_calibrator_as_it_was():
    # Far more than could be read before the timeout, in no memory at all.
    script = """
scores = np.random.default_rng(0).random((50, 4096), np.float32)
stream = rb.Calibrator(loss="fnr").update(scores, scores > 0.999)
before = stream.calibrate(max_risk=0.3)
endless = [np.broadcast_to(row, (10**9, 4096)) for row in (scores[0], scores[0] > 0.999)]
signal.signal(signal.SIGALRM, signal.default_int_handler)
for call in stream.update, lambda *data: rb.calibrate(*data, loss="fnr", max_risk=0.3):
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        call(*(array[:10**8] for array in endless))
    except KeyboardInterrupt:
        print(stream.examples, stream.calibrate(max_risk=0.3) == before)
"""
    assert run(script) == "50 True\n50 True"


@pytest.mark.parametrize("spoil", ["nan", "width", "value", "255", "count"])
def test_a_bad_batch_leaves_the_earlier_ones_intact(spoil):
    stream = rb.Calibrator(loss="fnr").update(SCORES[:100], MASK[:100].astype(np.uint8))
    before = stream.calibrate(max_risk=0.2)
    scores, mask = SCORES.copy(), MASK.astype(np.uint8)
    match spoil:
        case "nan":
            scores[-1, -1] = np.nan
        case "width":
            scores, mask = scores[:, 1:], mask[:, 1:]
        case "value":
            mask[-1, -1] = 2
        case "255":
            mask *= 255
        case "count":
            mask = mask[1:]
    with pytest.raises(rb.InputError):
        stream.update(scores, mask)
    assert stream.calibrate(max_risk=0.2) == before


def test_threads_calling_at_once():
    expected = rb.calibrate(SCORES, MASK, loss="fnr", max_risk=0.1)
    stream, start = rb.Calibrator(loss="fnr"), threading.Barrier(4)

    def work(part):
        start.wait()
        for rows in np.array_split(np.arange(part, len(SCORES), 4), 100):
            stream.update(SCORES[rows], MASK[rows])
        return rb.calibrate(SCORES, MASK, loss="fnr", max_risk=0.1)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [expected] * 4
    assert stream.calibrate(max_risk=0.1) == expected


def test_the_scan_releases_the_gil():
    ticks, done, interval = [], threading.Event(), sys.getswitchinterval()

    def tick():
        while not done.wait(1e-4):
            ticks.append(None)

    gather, during = rb._core.gather, []

    def watched(*arguments):
        before = len(ticks)
        window = gather(*arguments)
        during.append(len(ticks) - before)
        return window

    thread = threading.Thread(target=tick)
    # With so long an interval, the other thread runs only when this one lets go.
    sys.setswitchinterval(1000)
    thread.start()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(rb._core, "gather", watched)
            for _ in range(500):
                rb.calibrate(SCORES, MASK, loss="fnr", max_risk=0.1)
                if any(during):
                    break
    finally:
        sys.setswitchinterval(interval)
        done.set()
        thread.join()
    assert any(during)
