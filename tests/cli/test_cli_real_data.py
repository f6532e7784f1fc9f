"""Every known answer, from the command line."""

import shlex

import numpy as np
import pytest

FNR = "--loss fnr --max-risk 0.1"
TAIL = "--loss exceeds --param loss=fnr --param level=0.5"
COVERAGE = "--family interval --loss miscoverage --max-risk 0.1"


def about(value):
    return pytest.approx(value, abs=5e-7)


@pytest.mark.parametrize(
    ("name", "options", "lam"),
    [
        ("coco", FNR, -0.739410936832428),
        ("coco", f"{FNR} --bound bentkus", -0.7259777784347534),
        ("coco", f"{FNR} --bound hoeffding-bentkus", -0.7259777784347534),
        ("coco", f"{FNR} --bound hoeffding", -0.7006882429122925),
        ("coco", f"{FNR} --bound bernstein", -0.7272014021873474),
        ("coco", f"{FNR} --bound clt", -0.7398437261581421),
        ("coco", f"{FNR} --bound conformal", -0.7498713731765747),
        ("coco", f"{FNR} --average pooled --max-weight 10", -0.650886058807373),
        ("coco", f"{TAIL} --max-risk 0.05", -0.8960338234901428),
        ("goemotions", FNR, -0.027959812432527542),
        ("cifar10", "--loss miscoverage --max-risk 0.02", -0.01444012951105833),
        ("imdb", "--loss fnr --max-risk 0.05 --delta 0.01", -0.16460980474948883),
        ("nuclei", FNR, -0.5126953125),
        ("nuclei", "--loss component-fnr --max-risk 0.1", -0.411376953125),
        ("newsgroups", "--family ancestor --loss tree-distance --max-risk 0.02", about(0.4054465)),
        ("proteins", "--loss bin-distance --max-risk 2 --param nonempty=true", -0.0450439453125),
        ("bike", COVERAGE, about(8.375717)),
        ("bike", f"{COVERAGE} --bound conformal", about(7.521297)),
    ],
)
def test_known_answers(shell, real_path, name, options, lam):
    path = shlex.quote(str(real_path(name)))
    made = shell.json(f"calibrate {path} {options} --out c.json")
    assert made["lam"] == lam
    measured = shell.json(f"evaluate c.json {path}")
    assert measured["risk"] == pytest.approx(made["empirical_risk"], rel=1e-6)


@pytest.mark.parametrize(
    ("name", "options", "unit", "lam", "n"),
    [
        ("retrieval", FNR, "query", -0.40833723545074463, 1190),
        ("retrieval", f"{FNR} --family top-k", "query", 5, 1190),
        ("retrieval", "--loss fnr --max-risk 0.15", "article", -0.4154819846153259, 48),
        ("ner", f"{FNR} --background 0", "document", 0.51171875, 351),
    ],
)
def test_known_answers_with_units(shell, real_path, name, options, unit, lam, n):
    files = f"{shlex.quote(str(real_path(name)))} --unit-column {unit}"
    made = shell.json(f"calibrate {files} {options} --out c.json")
    assert (made["lam"], made["n"]) == (lam, n)
    measured = shell.json(f"evaluate c.json {files}")
    assert measured["risk"] == pytest.approx(made["empirical_risk"], rel=1e-6)


def test_passages_for_each_query(shell, real_path):
    files = f"{shlex.quote(str(real_path('retrieval')))} --unit-column query"
    shell.run(f"calibrate {files} {FNR} --out c.json")
    shell.run(f"predict c.json {files} --out sets.npy")
    assert np.load("sets.npy").sum() / 1190 == pytest.approx(6.26, abs=0.005)
    assert "not certifiable" in shell.error(f"calibrate {files} --loss fnr --max-risk 0.01", code=3)


def test_weighted_images(shell, real):
    data = real("coco")
    weights = 1 + np.arange(len(data["scores"])) % 3
    np.savez("coco.npz", scores=data["scores"], labels=data["labels"], weight=weights)
    made = shell.json(f"calibrate coco.npz {FNR} --weight-column weight --max-weight 3")
    assert made["lam"] == pytest.approx(-0.7449991106987, abs=1e-12)


def test_protein_ranges_are_the_ends_of_the_kept_bins(shell, real):
    data = real("proteins")
    np.savez("p.npz", scores=data["scores"][:80], labels=data["labels"][:80], bins=data["bins"])
    shell.run("calibrate p.npz --loss bin-distance --max-risk 3 --param nonempty=true --out c.json")
    shell.run("predict c.json p.npz --out sets.npy")
    shell.run("predict c.json p.npz --as range --out ranges.npy")
    kept = np.where(np.load("sets.npy")[:3], data["bins"], np.nan)
    expected = np.stack([np.nanmin(kept, axis=-1), np.nanmax(kept, axis=-1)], axis=-1)
    assert np.array_equal(np.load("ranges.npy")[:3], expected)
