import json
import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import riskbound as rb
from riskbound.cli import app


def refuse(constant):
    raise AssertionError(f"{constant} is not strict JSON")


class Shell:
    """Runs the command line in this process."""

    def run(self, line, code=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == code, result.output
        assert "Traceback" not in result.output
        return result

    def json(self, line):
        return json.loads(self.run(f"{line} --json").stdout, parse_constant=refuse)

    def error(self, line, code=2):
        result = self.run(line, code)
        assert result.stdout == ""
        return result.stderr


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield Shell()
    rb.plugins.reset()


@pytest.fixture
def pets(shell):
    """Probabilities for cat, dog and bird with their true classes, also saved as pets.npz."""
    rng = np.random.default_rng(3)
    labels = rng.integers(3, size=600)
    odds = np.exp(rng.normal(size=(600, 3)) + 2 * np.eye(3)[labels])
    scores = odds / odds.sum(axis=1, keepdims=True)
    np.savez("pets.npz", scores=scores, labels=labels, class_names=["cat", "dog", "bird"])
    return scores, labels


@pytest.fixture
def frame(pets):
    """The pets as a table: a column for each class, and the labels as names."""
    names = np.array(["cat", "dog", "bird"])
    return pd.DataFrame(pets[0], columns=names).assign(label=names[pets[1]])
