"""predict, evaluate, show, audit and demo."""

import json
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import riskbound as rb
from riskbound import simulate
from riskbound.certificate import rule

PETS = ["cat", "dog", "bird"]
MISSES = "--loss miscoverage --max-risk 0.2"


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(rule, "CHUNK", 256)


@pytest.fixture
def lam(shell, pets):
    return shell.json(f"calibrate pets.npz {MISSES} --out c.json")["lam"]


def read_table(path):
    if path.endswith(".parquet"):
        return pd.read_parquet(path)
    return pd.read_csv(path, dtype={"file": str}, keep_default_na=False)


@pytest.mark.parametrize("out", ["sets.csv", "sets.parquet"])
def test_columns_are_matched_by_name_and_ids_carried(shell, pets, lam, out):
    ids = [f"{number:04}" for number in range(600)]
    pd.DataFrame(pets[0], columns=PETS).iloc[:, ::-1].assign(file=ids).to_parquet("new.parquet")
    report = shell.json(f"predict c.json new.parquet --id-column file --out {out}")
    assert report == {"out": out, "examples": 600}
    written = read_table(out)
    assert written["file"].tolist() == ids
    assert np.array_equal(written[PETS], pets[0] >= -lam)


@pytest.mark.parametrize("out", ["sets.csv", "sets.parquet"])
def test_sets_as_names(shell, pets, lam, out):
    shell.run(f"predict c.json pets.npz --as names --out {out}")
    expected = [np.array(PETS)[row].tolist() for row in pets[0] >= -lam]
    assert [] in expected
    cells = read_table(out)["classes"]
    found = [list(filter(None, c.split(";"))) if isinstance(c, str) else list(c) for c in cells]
    assert found == expected


def test_sets_as_nodes(shell, pets):
    nodes = {"parents": [3, 3, 4, 4, -1], "node_names": [*PETS, "=mammal", "animal"]}
    np.savez("d.npz", scores=pets[0], labels=pets[1], **nodes)
    shell.run("calibrate d.npz --family ancestor --loss tree-distance --max-risk 0.05 --out c.json")
    shell.run("predict c.json d.npz --as node --out nodes.csv")
    names = {1: "cat", 2: "dog", 4: "bird", 3: "'=mammal", 7: "animal"}
    expected = [names[code] for code in rb.load("c.json").predict(pets[0]) @ [1, 2, 4]]
    assert "'=mammal" in expected
    assert read_table("nodes.csv")["node"].tolist() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--as node --out s.csv", "has a tree"),
        ("--as range --out s.npy", "bin-distance"),
        ("--as names --out s.npy", "writes text"),
        ("--png --out s.npy", "folder"),
        ("--out s.xlsx", "ends in"),
        ("--group-column labels --out s.npy", "no groups"),
    ],
)
def test_what_predict_refuses(shell, lam, options, message):
    assert message in shell.error(f"predict c.json pets.npz {options}")


@pytest.mark.parametrize("shape", [(3,), (0, 3), (5, 4), (5, 0)])
def test_scores_of_another_shape_are_refused(shell, lam, shape):
    np.save("new.npy", np.zeros(shape))
    shell.error("predict c.json new.npy --out sets.npy")
    assert not Path("sets.npy").exists()


def test_groups(shell, pets):
    scores, labels = pets
    sites = np.arange(600) % 2
    np.savez("d.npz", scores=scores, labels=labels, site=sites)
    lams = shell.json(f"calibrate d.npz {MISSES} --group-column site --out c.json")["lams"]
    expected = rb.calibrate(scores, labels, loss="miscoverage", max_risk=0.2, groups=sites).lams
    assert lams == {"0": expected[0], "1": expected[1]}
    shell.run("predict c.json d.npz --group-column site --out sets.npy")
    sets = scores >= -np.where(sites, expected[1], expected[0])[:, None]
    assert np.array_equal(np.load("sets.npy"), sets)
    missed = ~sets[np.arange(600), labels]
    groups = shell.json("evaluate c.json d.npz --group-column site")["groups"]
    assert groups["1"]["risk"] == pytest.approx(missed[sites == 1].mean())
    assert (
        f"{missed[::2].mean():.6g}" in shell.run("evaluate c.json d.npz --group-column site").stdout
    )
    assert "--group-column" in shell.error("predict c.json d.npz --out sets.npy")


def test_channels_first(shell, pets):
    scores, labels = pets[0].reshape(100, 2, 3, 3), pets[1].reshape(100, 2, 3)
    first = np.moveaxis(scores, -1, 1)
    np.savez("d.npz", scores=first, labels=labels, class_names=PETS)
    lam = shell.json(f"calibrate d.npz {MISSES} --class-axis 1 --out c.json")["lam"]
    assert lam == rb.calibrate(scores, labels, loss="miscoverage", max_risk=0.2).lam
    shell.run("predict c.json d.npz --out sets.npy")
    assert np.array_equal(np.load("sets.npy"), first >= -lam)
    np.savez("e.npz", scores=first[:, ::-1], class_names=PETS[::-1])
    assert "in that order" in shell.error("predict c.json e.npz --out sets.npy")


@pytest.mark.parametrize("suffix", ["npy", "png"])
def test_a_folder_of_masks(shell, suffix):
    scores, masks = simulate.tumors(100, size=16)
    certificate = rb.calibrate(scores, masks, loss="fnr", max_risk=0.2)
    certificate.save("c.json")
    Path("maps").mkdir()
    maps = {"a": scores[0], "b": scores[1, :9]}
    for name, image in maps.items():
        np.save(f"maps/{name}.npy", image)
    shell.run("predict c.json maps --out sets" + " --png" * (suffix == "png"))
    for name, image in maps.items():
        path = f"sets/{name}.{suffix}"
        written = np.load(path) if suffix == "npy" else np.asarray(Image.open(path)) == 255
        assert np.array_equal(written, image >= -certificate.lam)


def test_predict_holds_a_chunk_and_not_the_data(shell, lam, monkeypatch):
    monkeypatch.setattr(rule, "CHUNK", 1 << 16)
    np.save("many.npy", np.zeros((2_000_000, 3), np.float16))
    tracemalloc.start()
    shell.run("predict c.json many.npy --out sets.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Path("sets.npy").stat().st_size / 3


def test_show_and_the_json_are_the_certificate(shell, lam):
    certificate = rb.load("c.json")
    assert shell.run("show c.json").stdout == f"{certificate}\n"
    Path("copy.json").write_text(json.dumps(shell.json("show c.json")))
    assert rb.load("copy.json") == certificate


def test_an_unknown_risk_is_null(shell):
    scores, masks = simulate.tumors(100, size=8)
    rb.calibrate(scores, masks, loss="fnr", max_risk=0.2).save("c.json")
    np.savez("empty.npz", scores=scores, labels=np.zeros_like(masks))
    assert shell.json("evaluate c.json empty.npz")["risk"] is None


def test_audit(shell, pets):
    report = shell.json(f"audit pets.npz {MISSES} --trials 30 --seed 2 --plot audit.png")
    expected = rb.audit(
        *pets, loss="miscoverage", max_risk=0.2, n_calibration=300, trials=30, seed=2
    )
    assert report["risks"] == expected.risks.tolist()
    assert report["violation_rate"] == expected.violation_rate
    assert Path("audit.png").read_bytes().startswith(b"\x89PNG")


@dataclass(frozen=True)
class Misses(rb.Loss):
    name = "misses"
    task = "multiclass"

    def __call__(self, labels, sets):
        return 1.0 - sets[np.arange(len(sets)), labels]


@pytest.mark.parametrize("loss", ["miscoverage", "misses", "selective-error --family best-class"])
def test_the_curve_on_each_route(shell, pets, loss):
    rb.register(Misses)
    shell.run(f"calibrate pets.npz --loss {loss} --max-risk 0.2 --seed 0 --plot curve.svg")
    assert "empirical risk" in Path("curve.svg").read_text(encoding="utf-8")


def test_demo(shell):
    report = shell.json("demo --plot demo.png --out c.json")
    fresh = report["fresh"]
    assert report["certificate"]["lam"] == rb.load("c.json").lam
    assert 0.08 < fresh["risk"] <= 0.1 < fresh["risk_at_one_half"]
    assert Path("demo.png").read_bytes().startswith(b"\x89PNG")


def test_the_simulation_is_seeded_and_varied():
    scores, masks = simulate.tumors(300, size=32, seed=1)
    assert (scores.shape, scores.dtype, masks.dtype) == ((300, 32, 32), np.float32, bool)
    assert np.array_equal(scores, simulate.tumors(300, size=32, seed=1)[0])
    assert not np.array_equal(scores, simulate.tumors(300, size=32, seed=2)[0])
    assert 0 <= scores.min() < scores[~masks].mean() < scores[masks].mean() < scores.max() <= 1
    assert 0.05 < 1 - masks.any(axis=(1, 2)).mean() < 0.15
