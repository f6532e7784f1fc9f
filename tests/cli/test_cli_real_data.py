"""Every known answer, from the command line."""

import shlex

import numpy as np
import pytest

FNR = "--loss fnr --max-risk 0.1"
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


def test_protein_ranges_are_the_ends_of_the_kept_bins(shell, real):
    data = real("proteins")
    np.savez("p.npz", scores=data["scores"][:80], labels=data["labels"][:80], bins=data["bins"])
    shell.run("calibrate p.npz --loss bin-distance --max-risk 3 --param nonempty=true --out c.json")
    shell.run("predict c.json p.npz --out sets.npy")
    shell.run("predict c.json p.npz --as range --out ranges.npy")
    kept = np.where(np.load("sets.npy")[:3], data["bins"], np.nan)
    expected = np.stack([np.nanmin(kept, axis=-1), np.nanmax(kept, axis=-1)], axis=-1)
    assert np.array_equal(np.load("ranges.npy")[:3], expected)
