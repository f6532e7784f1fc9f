"""The example plugin, installed by pip into a folder of its own and used from other processes."""

import importlib.util
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import riskbound as rb
from helpers import fake_distributions

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "plugin"
TUTORIAL = (ROOT / "docs" / "guides" / "plugin-tutorial.md").read_text(encoding="utf-8")
RISKBOUND = ("-c", "from riskbound.cli import main; main()")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    # Where the build backend is installed already, pip needs no index.
    offline = ["--no-index", "--no-build-isolation"] * bool(importlib.util.find_spec("flit_core"))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", *offline]
    subprocess.run([*pip, "--target", folder, EXAMPLE], check=True)
    return folder


@pytest.fixture
def python(site, tmp_path):
    def run(*arguments, also=(), code=0):
        path = os.pathsep.join(map(str, [site, *also, Path(rb.__file__).parents[1]]))
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": path, "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def share_of_best(scores, lam):
    return scores / scores.max(axis=1, keepdims=True) >= -lam


@pytest.mark.parametrize(
    "name", ["pyproject.toml", "riskbound_tagging.py", "test_tagging.py", "calibrate_tags.py"]
)
def test_the_tutorial_lists_the_files_as_they_are(name):
    assert f"\n{(EXAMPLE / name).read_text(encoding='utf-8')}```\n" in TUTORIAL


def test_pip_is_never_sent_to_an_index_for_riskbound():
    metadata = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())
    wanted = [*metadata["project"]["dependencies"], *metadata["build-system"]["requires"]]
    assert not [requirement for requirement in wanted if "riskbound" in requirement]


def test_its_own_tests_pass(python, tmp_path):
    # A copy, so that pytest imports the installed module and not the one beside the tests.
    (tmp_path / "test_tagging.py").write_bytes((EXAMPLE / "test_tagging.py").read_bytes())
    printed = python("-m", "pytest", "-v", "-W", "error")
    assert "test_laws[low-recall-steps] PASSED" in printed
    assert "test_laws[money-missed-weights] PASSED" in printed
    assert "test_laws[share-of-best-nested] PASSED" in printed


def test_the_tutorial_s_commands(python, tmp_path):
    assert python(*RISKBOUND, "check", "low-recall") in TUTORIAL
    assert python(EXAMPLE / "calibrate_tags.py") in TUTORIAL
    python(*RISKBOUND, "predict", "tags.json", "tags.npz", "--out", "sets.npy")
    options = "--loss low-recall --param recall=0.5 --family share-of-best --max-risk 0.1"
    python(*RISKBOUND, "calibrate", "tags.npz", *options.split(), "--out", "half.json")
    lam = float(python("-c", "import riskbound as rb; print(rb.load('tags.json').lam)"))
    with np.load(tmp_path / "tags.npz") as data:
        assert np.array_equal(np.load(tmp_path / "sets.npy"), share_of_best(data["scores"], lam))
    saved = json.dumps(json.loads((tmp_path / "half.json").read_bytes()))
    assert '{"recall": 0.5}' in saved
    assert saved.count('"distribution": "riskbound-tagging", "version": "1.0.0"') == 2


def test_the_tutorial_s_loss_in_money(python):
    start = TUTORIAL.index("amounts = ")
    lines = TUTORIAL[start : TUTORIAL.index("```", start)]
    script = (EXAMPLE / "calibrate_tags.py").read_text(encoding="utf-8")
    printed = python("-c", f"{script}{lines}print(cert.empirical_risk)")
    assert 10 < float(printed.split()[-1]) < 20


def test_a_server_needs_the_family_alone(python, tmp_path):
    rng = np.random.default_rng(1)
    scores = rng.random((300, 6))
    np.savez(tmp_path / "data.npz", scores=scores, labels=rng.random((300, 6)) < scores**3)
    lab = tmp_path / "lab"
    fake_distributions.write(lab, "acme-risk", fake_distributions.MISSES_ANY)
    options = "data.npz --loss misses-any --family share-of-best --max-risk 0.2 --out c.json"
    python(*RISKBOUND, "calibrate", *options.split(), also=[lab])

    python(*RISKBOUND, "predict", "c.json", "data.npz", "--out", "sets.npy")
    lam = float(python("-c", "import riskbound as rb; print(rb.load('c.json').lam)"))
    assert np.array_equal(np.load(tmp_path / "sets.npy"), share_of_best(scores, lam))
    refusal = python(*RISKBOUND, "evaluate", "c.json", "data.npz", code=2)
    assert "the loss 'misses-any' from acme-risk 1.0" in refusal
