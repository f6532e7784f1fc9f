"""Finding plugins by name, saving them in certificates, and the two commands about them."""

import json
import math
import shutil
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
from typer.testing import CliRunner

import riskbound as rb
from helpers import fake_distributions
from helpers.broken_plugins import FreeWhenEmpty
from helpers.fake_distributions import MISSES_ANY, NEAR_BEST
from riskbound.cli import app
from riskbound.plugins import as_family, as_loss, registry, reset
from riskbound.testing import check_family, check_loss

_rng = np.random.default_rng(0)
SCORES = _rng.random((300, 5))
LABELS = _rng.random((300, 5)) < SCORES**2


def calibrate(**arguments):
    return rb.calibrate(SCORES, LABELS, **{"loss": "fnr", "max_risk": 0.3, **arguments})


@pytest.fixture(autouse=True)
def _fresh_registry(monkeypatch):
    monkeypatch.delenv("RISKBOUND_PLUGINS", raising=False)
    reset()
    yield
    reset()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution on the path. What it returns takes it off again."""
    modules = []

    def install(name, source, version="1.0", point=None):
        folder = tmp_path / f"site{len(modules)}"
        modules.append(fake_distributions.write(folder, name, source, version, point))
        sys.modules.pop(modules[-1], None)
        monkeypatch.syspath_prepend(folder)
        reset()
        return lambda: (shutil.rmtree(folder), reset())

    yield install
    for module in modules:
        sys.modules.pop(module, None)


@pytest.mark.slow
def test_an_installed_plugin_works_by_name_and_passes_the_checks(install):
    install("acme-risk", MISSES_ANY + NEAR_BEST)
    cert = calibrate(loss="misses-any", family="near-best")
    sets = SCORES.max(axis=1, keepdims=True) - SCORES <= cert.lam
    assert np.array_equal(cert.predict(SCORES), sets)
    assert cert.empirical_risk == pytest.approx((LABELS & ~sets).any(axis=1).mean())
    check_loss("misses-any", max_examples=40)
    check_family("near-best", max_examples=40)


def test_a_plugin_is_imported_on_first_use(install):
    install("acme-risk", MISSES_ANY)
    assert "acme_risk" not in sys.modules
    as_loss("fnr")
    assert "acme_risk" in sys.modules


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import a_missing_module", "No module named 'a_missing_module'"),
        ("raise SystemExit('no licence')", "no licence"),
        ("def broken(:", "SyntaxError"),
        ("def riskbound_losses(): return []", "no hook that is marked"),
        ("@rb.hookimpl\ndef riskbound_loses(): return []", "riskbound_loses"),
        ("@rb.hookimpl\ndef riskbound_losses(): return [len]", "not a subclass or an instance"),
        (NEAR_BEST + "@rb.hookimpl\ndef riskbound_losses(): 1 / 0", "ZeroDivisionError"),
    ],
)
def test_one_plugin_fails_to_load_and_the_others_work(install, source, cause):
    install("acme-risk", MISSES_ANY)
    install("faulty", source)
    with pytest.warns(RuntimeWarning, match="'faulty' of faulty 1.0 failed to load"):
        assert calibrate(loss="misses-any").n == 300
    with pytest.raises(rb.PluginError, match=cause):
        as_family("near-best")


def test_a_name_claimed_twice_is_an_error_that_names_both(install):
    install("acme-risk", MISSES_ANY + NEAR_BEST, point="same")
    install("rival", MISSES_ANY, "2.0", point="same")
    with pytest.raises(rb.PluginError, match=r"rival 2\.0 and acme-risk 1\.0"):
        calibrate(loss="misses-any")
    assert as_family("near-best").name == "near-best"


def test_a_built_in_is_not_replaced_in_silence(install):
    install("rival", MISSES_ANY.replace("misses-any", "fnr"))
    with pytest.raises(rb.PluginError, match=r"claimed by riskbound .* and rival 1\.0"):
        calibrate()


@pytest.mark.parametrize(
    ("chosen", "loaded"),
    [
        ("", set()),
        ("Acme_Risk", {"misses-any"}),
        ("near", {"near-best"}),
        ("other, acme-risk", {"misses-any", "near-best"}),
    ],
)
def test_the_environment_limits_what_loads(install, monkeypatch, chosen, loaded):
    install("acme-risk", MISSES_ANY)
    install("other", NEAR_BEST, point="near")
    install("faulty", "raise RuntimeError")
    monkeypatch.setenv("RISKBOUND_PLUGINS", chosen)
    names = {name for _, name in registry().entries}
    assert names & {"misses-any", "near-best", "fnr"} == {*loaded, "fnr"}


def test_registering_again_replaces_as_a_rerun_cell_does():
    for scale in (1.0, 0.5):

        @rb.register
        class Mine(rb.Loss):
            name = "mine"
            task = "multilabel"
            upper = scale

    assert as_loss("mine").upper == 0.5
    with pytest.raises(rb.PluginError, match="not a subclass or an instance"):
        rb.register(dict)


def test_a_function_is_a_loss(tmp_path):
    def misses(labels, sets):
        return (labels & ~sets).any(axis=1)

    cert = calibrate(loss=misses)
    assert cert.empirical_risk == pytest.approx(misses(LABELS, -cert.lam <= SCORES).mean())
    cert.save(tmp_path / "c.json")
    with pytest.raises(rb.CertificateError, match=r"rb\.load\(path, loss="):
        rb.load(tmp_path / "c.json").evaluate(SCORES, LABELS)
    supplied = rb.load(tmp_path / "c.json", loss=misses)
    assert supplied.evaluate(SCORES, LABELS).risk == pytest.approx(cert.empirical_risk)
    rb.register(rb.Loss.from_function(misses, name="any-miss"))
    assert calibrate(loss="any-miss").lam == cert.lam


def test_an_unknown_name_suggests_the_nearest(install):
    install("acme-risk", MISSES_ANY)
    with pytest.raises(rb.PluginError, match="Did you mean 'misses-any'"):
        calibrate(loss="Misses_any")
    with pytest.raises(rb.PluginError, match="Did you mean 'threshold'"):
        calibrate(family="treshold")


def test_a_loss_and_a_family_that_do_not_fit_list_what_does(install):
    install("acme-risk", MISSES_ANY + NEAR_BEST)
    expected = "Families for this loss: .*near-best.*Losses for this family: miscoverage"
    with pytest.raises(rb.InputError, match=expected):
        calibrate(loss="misses-any", family="interval")


@dataclass(frozen=True)
class Holds(rb.Family):
    name = "holds"
    task = "multilabel"

    value: Any

    def scores(self, outputs):
        return outputs


@pytest.mark.parametrize(
    "value",
    [
        3,
        0.1 + 0.2,
        True,
        None,
        "inf",
        "λ\n",
        -math.inf,
        (1.0, math.inf),
        [1, ["a"]],
        {"float": "inf", 2: (3,)},
        np.array([[0.1, np.inf]], np.float32),
        np.array(["a", "bc"]),
        rb.Tree.from_paths(["a.x", "a.y", "b"]),
    ],
    ids=repr,
)
def test_parameters_survive_save_and_load(tmp_path, value):
    rb.register(Holds)
    calibrate(family=Holds(value)).save(tmp_path / "c.json")
    json.loads((tmp_path / "c.json").read_bytes(), parse_constant=pytest.fail)
    loaded = rb.load(tmp_path / "c.json").family.value
    assert (type(loaded), repr(loaded)) == (type(value), repr(value))
    assert np.all(loaded == value)


def test_a_parameter_that_cannot_be_saved_needs_the_object(tmp_path):
    rb.register(Holds)
    cert = calibrate(family=Holds(len))
    cert.save(tmp_path / "c.json")
    with pytest.raises(rb.CertificateError, match=r"rb\.load\(path, family="):
        rb.load(tmp_path / "c.json")
    assert rb.load(tmp_path / "c.json", family=Holds(len)).lam == cert.lam


def test_a_certificate_remembers_where_its_family_came_from(install, tmp_path):
    path, uninstall = tmp_path / "c.json", install("acme-risk", NEAR_BEST, "1.2")
    calibrate(family="near-best").save(path)
    uninstall()
    with pytest.raises(rb.CertificateError, match=r"family 'near-best' from acme-risk 1\.2"):
        rb.load(path)
    uninstall = install("acme-risk", NEAR_BEST, "2.0")
    with pytest.warns(UserWarning, match=r"version 2\.0 is installed"):
        rb.load(path)
    uninstall()
    install("rival", NEAR_BEST)
    with pytest.raises(rb.CertificateError, match=r"installed is from rival 1\.0"):
        rb.load(path)


def command(*arguments):
    return CliRunner().invoke(app, arguments)


@pytest.mark.filterwarnings("ignore:The plugin 'faulty'")
def test_the_listing_has_routes_sources_and_errors(install):
    install("acme-risk", MISSES_ANY + NEAR_BEST)
    install("rival", NEAR_BEST)
    install("faulty", "raise RuntimeError('[red]no GPU')")
    rb.register(Holds)
    listing = json.loads(command("plugins", "--json").stdout)
    rows = {row.pop("name"): row for row in listing["plugins"]}
    assert rows["misses-any"] == {
        "kind": "loss",
        "tasks": ["multilabel"],
        "route": "black-box",
        "source": "acme-risk 1.0",
    }
    routes = [rows[name]["route"] for name in ("near-best", "miscoverage", "fdr", "holds")]
    assert routes == ["scan", "scan", "sweep or ladder", "unknown"]
    assert len(listing["errors"]) == 2
    text = command("plugins").stdout
    assert "RuntimeError: [red]no GPU" in text
    assert "'near-best' is claimed by rival 1.0 and acme-risk 1.0" in text


def test_check_prints_a_line_for_each_law():
    done = command("check", "class-cost", "--param", "costs=1,2,7", "--max-examples", "20")
    assert done.exit_code == 0, done.output
    passed = {line.split()[1] for line in done.stdout.splitlines() if line.startswith("  ok")}
    assert passed >= {"range", "monotone", "weights", "per-class", "round-trip"}


@pytest.mark.slow
def test_check_exits_with_1_on_a_broken_law():
    rb.register(FreeWhenEmpty)
    done = command("check", "FreeWhenEmpty", "--max-examples", "30")
    assert done.exit_code == 1
    assert "FAILED  monotone" in done.stdout
    assert "smaller set: [0, 0]" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["treshold"], "Did you mean 'threshold'"),
        (["holds"], "Give it parameters"),
        (["raps", "--param", "cost=1"], "takes penalty, free"),
    ],
)
def test_check_tells_bad_input_from_a_broken_law(arguments, message):
    rb.register(Holds)
    done = command("check", *arguments)
    assert done.exit_code == 2
    assert message in done.stderr
