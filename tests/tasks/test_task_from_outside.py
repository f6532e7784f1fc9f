"""A package adds a task through the hook, and it works everywhere that a built-in one does."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import riskbound as rb
from helpers import fake_distributions, oracle
from riskbound.cli import app
from riskbound.plugins import reset
from riskbound.testing import check_family, check_loss

GROWTH = 2.0 ** np.arange(3)
FORECASTS = np.random.default_rng(0).normal(size=(300, 3))
HAPPENED = FORECASTS + np.random.default_rng(1).normal(size=(300, 3)) * GROWTH
SETTINGS = {"loss": "leaves-the-band", "family": "band"}


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    source = Path(__file__).with_name("forecast_task.py").read_text(encoding="utf-8")
    module = fake_distributions.write(tmp_path / "site", "acme-forecast", source, "1.0", None)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.chdir(tmp_path)
    reset()
    yield tmp_path / "site"
    sys.modules.pop(module, None)
    reset()


def test_it_calibrates_saves_and_loads():
    cert = rb.calibrate(FORECASTS, HAPPENED, max_risk=0.1, **SETTINGS)
    needed = (abs(HAPPENED - FORECASTS) / GROWTH).max(axis=1)
    assert cert.lam == pytest.approx(oracle.falling(needed, lambda lam: 1.0 * (needed > lam), 0.1))
    cert.save("c.json")
    loaded = rb.load("c.json")
    assert loaded == cert
    assert "forecasts of several steps" in str(loaded)
    assert loaded.predict(FORECASTS)[..., 1] == pytest.approx(FORECASTS + cert.lam * GROWTH)
    measured = loaded.evaluate(FORECASTS, HAPPENED)
    assert measured.risk == pytest.approx(cert.empirical_risk)
    assert measured.mean_size == pytest.approx(2 * cert.lam * GROWTH.mean())
    assert not rb.Monitor(loaded).update(FORECASTS, HAPPENED).alarm


def test_it_streams_with_groups():
    settings, groups = {**SETTINGS, "lambdas": np.linspace(0, 4, 41)}, np.arange(300) % 2
    stream = rb.Calibrator(**settings).update(FORECASTS, HAPPENED, groups=groups)
    expected = rb.calibrate(FORECASTS, HAPPENED, groups=groups, max_risk=0.2, **settings)
    assert stream.calibrate(max_risk=0.2) == expected


@pytest.mark.slow
def test_the_checks_draw_its_data():
    check_loss("leaves-the-band", max_examples=40)
    check_family("band", max_examples=40)
    backward = rb.Loss.from_function(lambda y, sets: (sets[..., 1] > y).all(1), task="forecast")
    with pytest.raises(AssertionError, match=r"(?s)'monotone'.*task: forecast"):
        check_loss(backward, max_examples=40)


def test_the_command_line_knows_it():
    np.savez("data.npz", scores=FORECASTS, labels=HAPPENED)
    command = "calibrate data.npz --loss leaves-the-band --family band --max-risk 0.1 --json"
    made = json.loads(CliRunner().invoke(app, command).stdout)
    assert made["lam"] == rb.calibrate(FORECASTS, HAPPENED, max_risk=0.1, **SETTINGS).lam
    assert "forecast" in json.loads(CliRunner().invoke(app, "plugins --json").stdout)["tasks"]


def test_errors_use_its_words_and_say_when_it_is_gone(site):
    with pytest.raises(rb.InputError, match=r"forecasts \(n, steps\)"):
        rb.calibrate(FORECASTS, HAPPENED[:, 0], max_risk=0.1, **SETTINGS)
    rb.calibrate(FORECASTS, HAPPENED, max_risk=0.1, **SETTINGS).save("c.json")
    shutil.rmtree(site)
    reset()
    with pytest.raises(rb.CertificateError, match="unknown task 'forecast'"):
        rb.load("c.json")
