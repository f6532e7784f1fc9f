"""With many examples, each group has a window of its own, which must not change its answer."""

import pickle

import numpy as np
import pytest

import riskbound as rb
from helpers import oracle
from riskbound import _core
from riskbound.engine.axis import Axis
from riskbound.engine.profiles import steps
from riskbound.engine.profiles.blocks import Block

pytestmark = pytest.mark.slow

ROWS, GROUPS = 60_000, 4
RNG = np.random.default_rng(0)
CODES = RNG.choice(GROUPS, ROWS, p=[0.6, 0.3, 0.09, 0.01])
LABELS = RNG.random((ROWS, 6)) < 0.3
SCORES = (RNG.random(LABELS.shape) + 0.5 * CODES[:, None]).astype(np.float32)
AXIS = Axis.of(rb.losses.Fnr())


@pytest.fixture
def few_bytes(monkeypatch):
    monkeypatch.setattr(steps, "WINDOW_BYTES", 1000)


@pytest.mark.usefixtures("few_bytes")
@pytest.mark.parametrize("loss", ["fnr", "fpr", "miscoverage"])
@pytest.mark.parametrize("bound", ["hoeffding", "bernstein", "clt"])
def test_tied_scores_give_each_group_the_threshold_of_the_oracle(loss, bound):
    scores = SCORES.round(1)
    cert = rb.calibrate(scores, LABELS, loss=loss, max_risk=0.2, bound=bound, groups=CODES)
    for group in range(GROUPS):
        own = group == CODES
        expected = oracle.threshold(loss, scores[own], LABELS[own], 0.2, 0.1 / GROUPS, bound)
        assert cert.lams[group] == expected


@pytest.mark.usefixtures("few_bytes")
@pytest.mark.parametrize(
    "codes",
    [CODES, np.sort(CODES), np.arange(ROWS) % 4, np.arange(ROWS) % 100],
    ids=["mixed", "sorted", "in turns", "too small to sample"],
)
def test_any_layout_of_the_groups_gives_the_threshold_of_the_oracle(codes):
    scores = SCORES + codes[:, None].astype(np.float32)
    cert = rb.calibrate(scores, LABELS, loss="fnr", max_risk=0.2, bound="hoeffding", groups=codes)
    for group, lam in cert.lams.items():
        own = codes == group
        assert lam == oracle.large_fnr(scores[own], LABELS[own], 0.2, 0.1 / len(cert.lams))


def facts(cert):
    results = cert.contents.results
    return [(each.lam, each.n, each.evidence[0].risk) for each in results]


@pytest.mark.parametrize(
    "arguments",
    [
        {"groups": "class"},
        {"groups": CODES, "units": CODES + GROUPS * (np.arange(ROWS) // 3)},
        {"groups": np.arange(ROWS) // 40},
    ],
    ids=["classes", "units", "tiny groups"],
)
def test_the_evidence_is_that_of_keeping_every_example(arguments, monkeypatch):
    setup = {"loss": "fnr", "max_risk": 0.4, **arguments}
    expected = rb.calibrate(SCORES, LABELS, **setup)
    monkeypatch.setattr(steps, "WINDOW_BYTES", 1000)
    assert facts(rb.calibrate(SCORES, LABELS, **setup)) == facts(expected)


@pytest.mark.usefixtures("few_bytes")
def test_a_bad_example_in_the_sample_is_not_named_before_an_earlier_one():
    scores = SCORES.copy()
    scores[[701, *range(2000, ROWS)]] = np.nan
    with pytest.raises(rb.InputError, match="701"):
        rb.calibrate(scores, LABELS, loss="fnr", max_risk=0.2, groups=CODES)


def searched(levels, codes, first_sample):
    """The answers, and the examples that each pass kept. All travels as it would on a cluster."""
    rows = len(levels)
    scope = _core.Scope(
        bottom=AXIS.bottom,
        top=AXIS.top,
        examples=rows,
        elements=rows,
        cheap_samples=False,
        max_bytes=1000,
    )
    search = _core.Search.in_groups(_core.Test("hoeffding", 0.1, 0.1), scope, 2)
    kept = []
    while search.request is not None:
        request, taken = pickle.loads(pickle.dumps(search.request)), slice(None)
        if request.stride > 1:
            request, taken = request.without_stride(), first_sample
        block = Block(levels[taken].copy(), False, len(codes[taken]), groups=codes[taken].copy())
        window = pickle.loads(pickle.dumps(_core.gather([block], request)))
        kept.append(window.examples_apart)
        search = pickle.loads(pickle.dumps(search.after(window)))
    return [AXIS.lam(answer.cut, answer.precision) for answer in search.answers], kept


def two_sorted_groups(rows=1 << 20):
    codes = np.repeat(np.arange(2, dtype=np.uint32), rows // 2)
    levels = np.random.default_rng(1).random(rows) + codes
    halves = np.split(-levels[:, None], 2)
    return levels, codes, [oracle.large_fnr(half, np.isfinite(half), 0.1) for half in halves]


@pytest.mark.parametrize(
    ("first_sample", "readings"),
    [(slice(None, None, 32), 2), (slice(1 << 15), 4)],
    ids=["even sample", "sample without one group"],
)
def test_few_examples_are_ever_kept(first_sample, readings):
    levels, codes, expected = two_sorted_groups()
    lams, kept = searched(levels, codes, first_sample)
    assert lams == expected
    assert len(kept) == readings
    assert max(kept) < len(levels) / 20


@pytest.mark.parametrize("sampled", ["lowest", "highest"])
def test_a_misleading_sample_costs_only_a_pass(sampled):
    levels, codes, expected = two_sorted_groups()
    ranked = np.argsort(levels if sampled == "lowest" else -levels).reshape(2, -1)
    lams, kept = searched(levels, codes, ranked[:, : 1 << 14].ravel())
    assert lams == expected
    assert len(kept) == 3
