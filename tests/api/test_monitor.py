import json
import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

import riskbound as rb


def from_table(max_risk=0.1, **options):
    return rb.calibrate_table(np.zeros((5000, 1)), [0.0], max_risk=max_risk, **options)


def binary(seed, count, shift=0.0):
    rng = np.random.default_rng(seed)
    labels = rng.random(count) < 0.5
    return rng.normal(size=count) + (3 - shift) * labels, labels


def multiclass(seed, count, faded=None):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=count)
    scores = rng.normal(size=(count, 3))
    scores[np.arange(count), labels] += np.where(labels == faded, 0.5, 2.5)
    return scores, labels


def sites(count):
    return np.resize(["north", "south", "west"], count)


@pytest.fixture(scope="module")
def recall():
    return rb.calibrate(*binary(0, 4000), loss="fnr", max_risk=0.1)


@pytest.fixture(scope="module")
def grouped():
    options = {"loss": ["fnr", "fpr"], "max_risk": [0.12, 0.15], "seed": 0}
    return rb.calibrate(*binary(0, 9000), groups=sites(9000), **options)


def state(monitor, tmp_path):
    monitor.save(tmp_path / "state.json")
    return json.loads((tmp_path / "state.json").read_text())


@pytest.mark.parametrize("max_risk", [0.01, 0.1, 0.6])
def test_false_alarms_at_exactly_the_limit(max_risk):
    cert, rng = from_table(max_risk), np.random.default_rng(1)
    streams = (rng.random(100_000, np.float32) < max_risk for _ in range(300))
    alarms = [rb.Monitor(cert, delta=0.2).update_losses(losses).alarm for losses in streams]
    assert 0 < np.mean(alarms) <= 0.2


def test_false_alarms_over_all_groups_together():
    rng, groups = np.random.default_rng(2), np.arange(20_000) % 20
    cert = rb.calibrate(*binary(0, 20_000), loss="fnr", max_risk=0.1, groups=groups)
    streams = (rng.random(20_000) < 0.1 for _ in range(300))
    alarms = [rb.Monitor(cert, delta=0.2).update_losses(each, groups).alarm for each in streams]
    assert np.mean(alarms) <= 0.2


@pytest.mark.parametrize(
    ("max_risk", "before", "after", "quiet", "within"),
    [(0.1, 0.09, 0.2, 10_000, 500), (0.1, 0.0, 0.2, 300_000, 700), (0.001, 0, 0.004, 10_000, 9000)],
)
def test_a_rise_is_flagged_soon(max_risk, before, after, quiet, within):
    cert, rng = from_table(max_risk), np.random.default_rng(3)
    risks = np.repeat([before, after], [quiet, 4 * within])
    streams = (rng.random(len(risks)) < risks for _ in range(31))
    fired = [rb.Monitor(cert, delta=0.05).update_losses(each).alarm_at for each in streams]
    assert quiet < np.median([at or math.inf for at in fired]) <= quiet + within


def test_the_evidence_is_the_documented_mixture():
    losses = np.random.default_rng(4).random(200) ** 3
    bets = np.geomspace(0.03 * 0.2 / 0.8, 0.5, 8) / 0.2
    unspent = (1 + np.arange(201) / 1000) ** -0.25
    growth = [(1 + np.outer(bets, losses[s:] - 0.2)).prod(axis=1).mean() for s in range(200)]
    expected = -np.diff(unspent) @ growth + unspent[-1]
    assert rb.Monitor(from_table(0.2)).update_losses(losses).evidence == pytest.approx(expected)
    in_tens = rb.Monitor(from_table(2.0, upper=10)).update_losses(10 * losses)
    assert in_tens.evidence == pytest.approx(expected)
    assert in_tens.watches[0].risk == pytest.approx(10 * losses.mean())


def test_the_alarm_fires_at_the_first_crossing_and_stays():
    monitor = rb.Monitor(from_table(), delta=0.05)
    assert (monitor.alarm, monitor.alarm_at, monitor.evidence) == (False, None, 1)
    while monitor.evidence < 20:
        assert not monitor.alarm
        monitor.update_losses(1)
    crossing = monitor.examples
    monitor.update_losses(np.ones(2000)).update_losses(np.zeros(500_000))
    assert monitor.evidence < 20
    assert (monitor.alarm, monitor.alarm_at) == (True, crossing)


def test_batches_do_not_matter(grouped, tmp_path):
    data = *binary(5, 5000, shift=1), sites(5000)
    whole, cut = rb.Monitor(grouped).update(*data), rb.Monitor(grouped)
    edges = np.r_[0, 1, 2, 511, 512, 513, np.random.default_rng(5).integers(3000, size=60)]
    for batch in zip(*(np.split(array, np.sort(edges)) for array in data), strict=True):
        cut.update(*batch)
    assert whole.alarm
    assert state(cut, tmp_path) == state(whole, tmp_path)


def test_the_history_is_bounded_and_keeps_each_peak(tmp_path):
    monitor, evidence = rb.Monitor(from_table()), []
    for loss in np.random.default_rng(6).random(1200) < 0.12:
        evidence.append(monitor.update_losses([loss]).evidence)
    peaks = np.ravel(state(monitor, tmp_path)["peaks"])
    assert peaks.tolist() == np.reshape(evidence, (300, 4)).max(axis=1).tolist()
    assert len(state(monitor.update_losses(np.zeros(10**6)), tmp_path)["peaks"]) <= 512


@pytest.mark.parametrize("loss", ["fnr", "fdr"])
def test_examples_that_do_not_count_are_skipped(loss):
    cert = rb.calibrate(*binary(0, 4000), loss=loss, max_risk=0.1, seed=0)
    scores, labels = binary(7, 3000)
    chosen = scores >= -cert.lam
    losses, counts = (~chosen, labels) if loss == "fnr" else (~labels, chosen)
    monitor = rb.Monitor(cert).update(scores, labels)
    assert monitor.evidence == rb.Monitor(cert).update_losses(losses[counts]).evidence
    assert (
        monitor.watches == rb.Monitor(cert).update_losses(np.ma.array(losses, mask=~counts)).watches
    )
    assert (monitor.examples, monitor.watches[0].n) == (3000, counts.sum())


def test_the_risk_and_group_that_fired_are_named(grouped):
    (scores, labels), groups = binary(8, 6000), sites(6000)
    scores[(groups == "south") & ~labels] += 1.5
    monitor = rb.Monitor(grouped, delta=0.05).update(scores, labels, groups)
    assert monitor.threshold == 6 / 0.05
    assert [(each.loss, each.group) for each in monitor.alarms] == [("fpr", "south")]
    assert "fpr in group 'south' has been above 0.15" in str(monitor)


def test_the_class_that_fired_is_named():
    options = {"loss": "miscoverage", "max_risk": 0.1, "classes": ["a", "b", "c"]}
    cert = rb.calibrate(*multiclass(0, 3000), groups="class", **options)
    scores, labels = multiclass(9, 3000, faded=1)
    monitor = rb.Monitor(cert).update(scores, labels)
    assert [each.group for each in monitor.alarms] == ["b"]
    missed = ~cert.predict(scores)[np.arange(3000), labels]
    direct = rb.Monitor(cert).update_losses(missed, np.array(cert.classes)[labels])
    assert direct.watches == monitor.watches
    assert monitor.update(scores[:5], np.zeros((5, 3), bool)).examples == 3005


def test_an_example_counts_once_however_many_labels_it_has(tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.random((6000, 3)) < 0.4
    scores = rng.normal(size=labels.shape) + 3 * labels
    cert = rb.calibrate(scores[:3000], labels[:3000], loss="fnr", groups="class", max_risk=0.1)
    scores, labels = scores[3000:] - [0, 1, 0], labels[3000:]
    monitor = rb.Monitor(cert).update(scores, labels)
    assert monitor.examples == cert.evaluate(scores, labels).examples == 3000
    assert [watch.n for watch in monitor.watches] == labels.sum(axis=0).tolist()
    at = monitor.alarm_at
    in_parts = rb.Monitor(cert).update(scores[: at - 1], labels[: at - 1])
    assert not in_parts.alarm
    assert in_parts.update(scores[at - 1 : at], labels[at - 1 : at]).alarm_at == at
    in_parts.update(scores[at:], labels[at:]).save(tmp_path / "parts.json")
    monitor.save(tmp_path / "whole.json")
    assert (tmp_path / "parts.json").read_text() == (tmp_path / "whole.json").read_text()
    assert rb.Monitor.load(tmp_path / "parts.json").examples == 3000


def test_a_monitor_of_an_unregistered_family_loads_with_its_certificate(tmp_path):
    @dataclass
    class Shifted(rb.Family):
        task = "binary"
        shift: float

        def scores(self, outputs):
            return outputs + self.shift

    def certify(shift, max_risk=0.1):
        return rb.calibrate(*binary(0, 2000), loss="fnr", family=Shifted(shift), max_risk=max_risk)

    rb.Monitor(certify(1.0)).update(*binary(1, 100)).save(tmp_path / "m.json")
    assert rb.Monitor.load(tmp_path / "m.json", certify(1.0)).examples == 100
    for other in certify(2.0), certify(1.0, max_risk=0.2), from_table():
        with pytest.raises(rb.CertificateError, match="another certificate"):
            rb.Monitor.load(tmp_path / "m.json", other)


def test_real_outputs_stay_quiet_until_the_scores_fade(real):
    data = real("coco")
    scores, labels = data["scores"], data["labels"]
    rows = np.split(np.random.default_rng(0).permutation(len(scores)), [2000, 4000])
    monitor = rb.Monitor(rb.calibrate(scores[rows[0]], labels[rows[0]], loss="fnr", max_risk=0.1))
    assert not monitor.update(scores[rows[1]], labels[rows[1]]).alarm
    assert monitor.update(0.8 * scores[rows[2]], labels[rows[2]]).alarm


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.update([1.0, np.nan], [1, 1], ["west"] * 2), "example 1.*NaN"),
        (lambda m: m.update([1.0, 2.0], [1], "west"), "number of examples"),
        (lambda m: m.update([1.0, 2.0], [1, 1]), "pass groups="),
        (lambda m: m.update([1.0, 2.0], [1, 1], ["west", "east"]), "'east'"),
        (lambda m: m.update_losses([[0, 0], [0, 1.5]], "west"), "example 1.*1.5"),
        (lambda m: m.update_losses([[0, 0], [0, np.nan]], "west"), "example 1.*NaN"),
        (lambda m: m.update_losses([0, 1], "west"), r"\(examples, 2\)"),
    ],
)
def test_a_bad_batch_changes_nothing(grouped, tmp_path, call, message):
    monitor = rb.Monitor(grouped).update(*binary(10, 90), sites(90))
    before = state(monitor, tmp_path)
    with pytest.raises(ValueError, match=message):
        call(monitor)
    assert state(monitor.update([], []).update_losses([]), tmp_path) == before


def test_what_cannot_be_monitored_is_refused(recall):
    unbounded = from_table(upper=math.inf, bound=rb.bounds.PinelisUtev(cv=1.0))
    for call, message in [
        (lambda: rb.Monitor(unbounded), "unbounded"),
        (lambda: rb.Monitor(recall, delta=0.95), "delta"),
        (lambda: rb.Monitor(from_table()).update([0.5], [1]), "update_losses"),
        (lambda: rb.Monitor(recall).update_losses([0], ["west"]), "leave out groups="),
    ]:
        with pytest.raises(rb.InputError, match=message):
            call()
    with pytest.raises(TypeError, match=r"rb\.load"):
        rb.Monitor("recall.json")


@pytest.mark.parametrize("count", [0, 1, 900])
def test_a_restored_monitor_carries_on_exactly(grouped, tmp_path, count):
    monitor = rb.Monitor(grouped, delta=0.02).update(*binary(11, count, shift=2), sites(count))
    monitor.save(tmp_path / "monitor.json")
    copies = rb.Monitor.load(tmp_path / "monitor.json"), pickle.loads(pickle.dumps(monitor))
    more = *binary(12, 900, shift=1), sites(900)
    expected = state(monitor.update(*more), tmp_path)
    assert [state(copy.update(*more), tmp_path) for copy in copies] == [expected] * 2


def test_a_table_monitor_is_restored_with_its_range(tmp_path):
    monitor = rb.Monitor(from_table(2.0, upper=10)).update_losses([10.0] * 9000)
    monitor.save(tmp_path / "monitor.json")
    assert rb.Monitor.load(tmp_path / "monitor.json").watches == monitor.watches


@dataclass(frozen=True)
class Unregistered(rb.losses.Fnr):
    pass


def test_an_unregistered_loss_comes_with_the_certificate(recall, tmp_path):
    cert, path = rb.calibrate(*binary(0, 400), loss=Unregistered(), max_risk=0.2), tmp_path / "m"
    rb.Monitor(cert).update(*binary(1, 50)).save(path)
    with pytest.raises(rb.CertificateError, match=r"Monitor\.load\(path, cert\)"):
        rb.Monitor.load(path)
    with pytest.raises(rb.CertificateError, match="another certificate"):
        rb.Monitor.load(path, recall)
    assert rb.Monitor.load(path, cert).examples == 50


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("format", "riskbound-certificate", "not a riskbound monitor"),
        ("format_version", 3, "upgrade"),
        ("requires", ["x"], "feature 'x'.*upgrade"),
        ("delta", 0.9, "delta"),
        ("examples", -1, "examples"),
        ("examples", 10**30, "examples"),
        ("wealth", [[[1.0]]], "wealth.0.0 must be a list of"),
        ("alarms", [[99]], "alarms"),
        ("alarms", [["inf"]], "finite"),
        ("peaks", [[math.nan]] * 5, "not JSON"),
        ("uppers", [2.0], "range"),
        ("certificate", None, "not a riskbound certificate"),
    ],
)
def test_a_damaged_file_is_refused(recall, tmp_path, field, value, message):
    document = state(rb.Monitor(recall).update(*binary(1, 5)), tmp_path)
    (tmp_path / "bad.json").write_text(json.dumps({**document, field: value}))
    with pytest.raises(rb.CertificateError, match=message):
        rb.Monitor.load(tmp_path / "bad.json")


def test_threads_lose_no_update():
    monitor = rb.Monitor(from_table())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(monitor.update_losses, [np.zeros(20_000)] * 40))
    assert monitor.examples == monitor.watches[0].n == 800_000


def test_the_plot_shows_the_threshold_and_the_alarm(recall):
    from matplotlib.figure import Figure

    monitor, ax = rb.Monitor(recall).update(*binary(13, 3000, shift=1)), Figure().subplots()
    monitor.plot(ax)
    evidence, threshold, alarm = ax.lines
    assert evidence.get_xdata()[-1] == 3000
    assert (threshold.get_ydata()[0], alarm.get_xdata()[0]) == (10, monitor.alarm_at)


@pytest.mark.slow
def test_heavy_modules_load_on_first_use():
    script = """
import sys, riskbound as rb
assert not {"sklearn", "matplotlib", "hypothesis", "scipy", "riskbound.plots"} & set(sys.modules)
assert rb.plots.__name__ == "riskbound.plots" and rb.simulate.__name__ == "riskbound.simulate"
assert not hasattr(rb, "no_such_name")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
