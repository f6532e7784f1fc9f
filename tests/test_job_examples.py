"""The examples for entities and for the regressor run, and new data bear their targets out."""

import runpy
import sys

import pytest

from helpers.doc_pages import ROOT


def run(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")


@pytest.mark.parametrize("name", ["entities", "regressor"])
def test_on_simulated_data(monkeypatch, name):
    assert 0.07 < run(monkeypatch, name)["result"].risk < 0.11


def test_entities_on_real_data(monkeypatch, real_path):
    variables = run(monkeypatch, "entities", real_path("ner"))
    assert variables["result"].risk < 0.1
    assert variables["cert"].n + variables["result"].n == 351
