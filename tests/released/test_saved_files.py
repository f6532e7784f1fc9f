"""A file that 0.1.0 wrote opens, and behaves as it did then, whatever the format is today."""

import json
import sys
from functools import partial

import numpy as np
import pytest

import riskbound as rb
from released import cases, facts, plugins, runs, saved
from released.samples import draw

RECORDED = facts.read("saved-0.1.0.json")


def assert_is_the_recorded_certificate(name, cert):
    found, recorded = saved.certificate_facts(name, cert), dict(RECORDED[name]["facts"])
    if cert.contents.schema is not None and cert.contents.schema.ignore is not None:
        recorded["mean_size"] = found["mean_size"]  # 0.1.0 counted the ignored elements.
    facts.assert_same(found, recorded)
    printed = [fact.replace("λ", "lambda") for fact in RECORDED[name]["printed"]]
    assert [fact for fact in printed if fact not in str(cert)] == []


def with_rounded_evidence(stage):
    """The stakes come from the system's `pow`, whose last bit may differ from that on Linux."""
    rounded = partial(pytest.approx, rel=1e-9, abs=0)
    watches = [
        [*watch, rounded(evidence), alarm_at] for *watch, evidence, alarm_at in stage["watches"]
    ]
    return stage | {"evidence": rounded(stage["evidence"]), "watches": watches}


def assert_carries_on_as_recorded(name, monitor):
    for stage, recorded in zip(saved.carry_on(name, monitor), RECORDED[name], strict=True):
        if sys.platform != "linux":
            recorded = with_rounded_evidence(recorded)
        facts.assert_same(stage, recorded)


def test_every_saved_file_is_checked():
    files = {path.stem for path in saved.FOLDER.glob("v1-*.json")}
    assert files == saved.CERTIFICATES.keys() | saved.MONITORS.keys()


@pytest.mark.parametrize("name", saved.CERTIFICATES)
def test_a_certificate_opens(name):
    assert_is_the_recorded_certificate(name, saved.load_certificate(name, saved.path_of(name)))


@pytest.mark.parametrize("name", saved.CERTIFICATES)
def test_a_certificate_survives_saving_again(name, tmp_path):
    cert = saved.load_certificate(name, saved.path_of(name))
    cert.save(tmp_path / "again.json")
    again = saved.load_certificate(name, tmp_path / "again.json")
    assert again == cert
    assert_is_the_recorded_certificate(name, again)


def test_sets_need_no_loss():
    cert = rb.load(saved.path_of("v1-function"))
    sets = cert.predict(draw(cases.MULTILABEL, runs.FRESH_DATA_SEED).outputs)
    facts.assert_same(facts.of_sets(sets), RECORDED["v1-function"]["facts"]["sets"])


def test_an_unregistered_family_must_be_the_saved_one():
    path = saved.path_of("v1-unregistered")
    with pytest.raises((rb.CertificateError, rb.PluginError), match="near-best"):
        rb.load(path)
    with pytest.raises((rb.CertificateError, rb.PluginError), match="near-best"):
        rb.load(path, family=plugins.NearBest(stretch=2.0))


@pytest.mark.slow
@pytest.mark.parametrize("saved_again", [False, True])
def test_the_command_line_finds_the_saved_columns_by_name(saved_again, tmp_path):
    path, table = saved.path_of("v1-columns"), tmp_path / "prices.csv"
    if saved_again:
        cert, path = rb.load(path), tmp_path / "again.json"
        cert.save(path)
    sample = draw(cases.QUANTILES, runs.FRESH_DATA_SEED)
    lower, upper = sample.outputs.T
    saved.write_table(table, q90=upper, label=sample.labels, width=upper - lower, q10=lower)
    recorded = RECORDED["v1-columns"]["facts"]

    saved.command_line("predict", path, table, "--out", tmp_path / "sets.npy")
    facts.assert_same(facts.of_sets(np.load(tmp_path / "sets.npy")), recorded["sets"])
    evaluation = json.loads(saved.command_line("evaluate", path, table, "--json"))
    assert evaluation["risk"] == pytest.approx(recorded["risk"], rel=0, abs=facts.TOLERANCE)


@pytest.mark.parametrize("name", saved.MONITORS)
def test_a_monitor_carries_on(name):
    assert_carries_on_as_recorded(name, rb.Monitor.load(saved.path_of(name)))


@pytest.mark.parametrize("name", saved.MONITORS)
def test_a_monitor_survives_saving_again(name, tmp_path):
    rb.Monitor.load(saved.path_of(name)).save(tmp_path / "again.json")
    assert_carries_on_as_recorded(name, rb.Monitor.load(tmp_path / "again.json"))


@pytest.mark.parametrize("name", saved.MONITORS)
def test_a_monitor_that_was_never_saved_reaches_the_same_state(name):
    assert_carries_on_as_recorded(name, saved.start_monitor(name))
