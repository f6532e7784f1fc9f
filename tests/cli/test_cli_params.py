"""--param and the other options reach the library as the same Python arguments would."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import riskbound as rb
from riskbound.cli.params import configured
from riskbound.losses import ClassCost

PETS = ["cat", "dog", "bird"]
CLIMB = "calibrate pets.npz --family ancestor --loss tree-distance --max-risk 0.05 --out c.json"


@dataclass(frozen=True)
class Knobs(rb.Loss):
    count: int = 0
    rate: float | None = 1.0
    flag: bool = False
    word: str = ""
    sizes: tuple[float, ...] = ()
    table: np.ndarray = field(default_factory=lambda: np.zeros(1))
    anything: Any = None


@pytest.mark.parametrize(
    ("param", "expected"),
    [
        ("count=3", 3),
        ("rate=2", 2.0),
        ("rate=-inf", -np.inf),
        ("rate=none", None),
        ("flag=True", True),
        ("word=007,@x=1", "007,@x=1"),
        ("sizes=1,2.5", (1, 2.5)),
        ("sizes=4", (4,)),
        ("table=[[1, 2], [3, 4]]", np.array([[1, 2], [3, 4]])),
        ("anything=a,b", ["a", "b"]),
        ('anything={"a": 1}', {"a": 1}),
    ],
)
def test_values_take_the_declared_type(param, expected):
    value = getattr(configured(Knobs, [param]), param.partition("=")[0])
    assert type(value) is type(expected)
    assert np.array_equal(value, expected)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (["flag=no"], "true or false"),
        (["count=1.5"], "whole number"),
        (["rate=0,5"], "a number"),
        (["count"], "NAME=VALUE"),
        (["cuont=1"], "takes count, rate"),
        (["count=1", "count=2"], "twice"),
        (["sizes=[1,"], "JSON"),
        (["sizes=@missing.npy"], "missing.npy is not a file"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(rb.InputError, match=message):
        configured(Knobs, params)


@pytest.mark.parametrize(
    "value", ["1,2,4", "@prices", "@p.npy", "@d.npz:prices", "@p.json", "@p.txt", "@p.csv", None]
)
def test_an_array_from_each_place(shell, pets, value):
    scores, labels = pets
    np.savez("d.npz", scores=scores, labels=labels, **{"prices" if value else "costs": [1, 2, 4]})
    np.save("p.npy", [1, 2, 4])
    Path("p.json").write_text("[1, 2, 4]")
    Path("p.txt").write_text("1\n2\n4\n\n")
    Path("p.csv").write_text("1,2,4\n")
    param = f"--param costs={value}" if value else ""
    shell.run(f"calibrate d.npz --loss class-cost --max-risk 0.3 {param} --out c.json")
    assert rb.load("c.json") == rb.calibrate(
        scores, labels, loss=ClassCost([1, 2, 4]), max_risk=0.3
    )


def test_a_name_that_two_plugins_have_must_be_qualified(shell, pets):
    line = "calibrate pets.npz --loss class-cost --family cost-weighted --max-risk 0.3"
    assert "needs --param costs=" in shell.error(line)
    assert "put @ before" in shell.error(f"{line} --param loss.costs=costs.npy")
    assert "class-cost.costs and cost-weighted.costs" in shell.error(f"{line} --param costs=1,2,4")
    shell.run(f"{line} --param loss.costs=1,2,4 --param cost-weighted.costs=3,2,1 --out c.json")
    certificate = rb.load("c.json")
    assert (certificate.loss.costs, certificate.family.costs) == ((1, 2, 4), (3, 2, 1))


@pytest.mark.parametrize(
    "value", ["3,4,3,4,-1", "pet/bird,dog,pet/cat", "@paths.txt", "@pairs.csv", "@map.json"]
)
def test_a_tree_from_each_form_follows_the_order_of_the_scores(shell, pets, value):
    pairs = {"dog": "all", "bird": "pet", "cat": "pet", "pet": "all"}
    Path("paths.txt").write_text("dog\npet.bird\npet.cat\n")
    Path("pairs.csv").write_text("child,parent\n" + "".join(f"{c},{p}\n" for c, p in pairs.items()))
    Path("map.json").write_text(json.dumps(pairs))
    shell.run(f"{CLIMB} --param tree={value}")
    certificate = rb.load("c.json")
    tree = certificate.family.tree
    assert tree == certificate.loss.tree
    assert tree.parents[0] == tree.parents[2] != tree.parents[1]
    assert [name.replace("/", ".").split(".")[-1] for name in tree.names[:3]] == PETS


def test_a_tree_of_other_classes_is_refused(shell, pets):
    assert "ends in, each class" in shell.error(f"{CLIMB} --param tree=a.cat,a.dog,fish")
    assert "an array 'parents'" in shell.error(CLIMB)


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("--delta 0.02 --family aps", {"delta": 0.02, "family": "aps"}),
        ("--bound pinelis-utev --param cv=3", {"bound": rb.bounds.PinelisUtev(cv=3)}),
        ("--bound wsr --seed 5", {"bound": "wsr", "seed": 5}),
        ("--lambdas -1:0:21", {"lambdas": np.linspace(-1, 0, 21)}),
        ("--lambdas -0.5,-0.1,0", {"lambdas": [-0.5, -0.1, 0]}),
        ("--per-class", {"groups": "class"}),
        ("--ignore 2", {"ignore": 2}),
        ("--family raps --param free=1", {"family": rb.families.Raps(free=1)}),
        ("--loss fpr --max-risk 0.6 --seed 1", None),
    ],
)
def test_options_mirror_the_library(shell, pets, options, arguments):
    scores, labels = pets[0], pets[1] if arguments else np.eye(3, dtype=bool)[pets[1]]
    np.savez("d.npz", scores=scores, labels=labels, class_names=PETS)
    shell.run(f"calibrate d.npz --loss fnr --max-risk 0.2 {options} --out c.json")
    arguments = arguments or {"loss": ["fnr", "fpr"], "max_risk": [0.2, 0.6], "seed": 1}
    arguments = {"loss": "fnr", "max_risk": 0.2, "classes": PETS} | arguments
    assert rb.load("c.json") == rb.calibrate(scores, labels, **arguments)


@pytest.mark.parametrize("grid", ["0:1", "0:1:1", "0:inf:5", "a:b:3", "0:1:99999999999", "a,b"])
def test_bad_grids(shell, pets, grid):
    assert "lambdas" in shell.error(
        f"calibrate pets.npz --loss fnr --max-risk 0.2 --lambdas {grid}"
    )


def test_a_header_says_which_column_is_the_parent(shell, pets):
    pairs = [("child", "parent"), ("cat", "a"), ("dog", "a"), ("bird", "b"), ("a", "b")]
    line = "calibrate pets.npz --family ancestor --loss tree-distance --max-risk 0.05"
    lams = []
    for step in (1, -1):
        Path("pairs.csv").write_text("\n".join(",".join(pair[::step]) for pair in pairs))
        lams.append(shell.json(f"{line} --param tree=@pairs.csv")["lam"])
    assert lams[0] == lams[1]
