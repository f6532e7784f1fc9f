"""Groups at scale: Ctrl-C gets through, and nothing grows with groups times examples."""

import signal
import sys
import tracemalloc

import numpy as np
import pytest

import riskbound as rb
from riskbound import _core
from riskbound.engine.axis import Axis
from riskbound.engine.profiles.blocks import Block

pytestmark = pytest.mark.slow

ROWS = 6_000_000


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
@pytest.mark.parametrize("groups", [1, 10, 100_000])
def test_signal_handlers_run_inside_the_core_s_search_and_can_stop_it(groups):
    rng, axis = np.random.default_rng(0), Axis.of(rb.losses.Fnr())
    scope = _core.Scope(
        bottom=axis.bottom,
        top=axis.top,
        # With so few examples no sample is taken, and the one window holds all the rows.
        examples=groups,
        elements=ROWS,
        cheap_samples=True,
        max_bytes=sys.maxsize,
    )
    search = _core.Search.in_groups(_core.Test("hoeffding", 0.4, 0.1), scope, groups)
    codes = rng.integers(groups, size=ROWS, dtype=np.uint32)
    window = _core.gather([Block(rng.random(ROWS), False, ROWS, groups=codes)], search.request)
    calls = 0

    def interrupt_on_the_fourth_call(number, frame):
        nonlocal calls
        calls += 1
        if calls == 4:
            raise KeyboardInterrupt

    # However many signals arrive during a call that never looks for them, the handler runs once.
    previous = signal.signal(signal.SIGVTALRM, interrupt_on_the_fourth_call)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
    try:
        with pytest.raises(KeyboardInterrupt):
            search.after(window)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def certificate_with(groups, shape=()):
    codes = np.arange(groups).repeat(2)
    scores = np.random.default_rng(0).random((len(codes), *shape))
    labels = np.ones(scores.shape, bool)
    return rb.calibrate(scores, labels, loss="fnr", max_risk=0.5, bound="conformal", groups=codes)


def peak_memory(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def lines_run(work):
    events = []

    def trace(frame, event, argument):
        events.append(event)
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(previous)
    return events.count("line")


def cost_of_one_prediction(groups):
    cert = certificate_with(groups)

    def predict():
        return cert.predict([0.5], groups=[groups - 1])

    predict()  # The first call indexes the groups.
    return lines_run(predict), peak_memory(predict)


def test_one_prediction_costs_the_same_with_any_number_of_groups():
    few_lines, few_bytes = cost_of_one_prediction(10)
    many_lines, many_bytes = cost_of_one_prediction(20_000)
    assert many_lines == few_lines
    assert many_bytes < few_bytes + 10_000


def memory_to_evaluate(groups):
    cert = certificate_with(groups, (2, 2))
    images, masks = [np.full((2, 2), 0.5)] * groups, [np.ones((2, 2), bool)] * groups
    return peak_memory(lambda: cert.evaluate(images, masks, np.arange(groups)))


def test_evaluating_listed_images_in_groups_takes_linear_memory():
    assert memory_to_evaluate(1200) < 5 * memory_to_evaluate(300)
