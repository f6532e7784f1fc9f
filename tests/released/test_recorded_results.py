"""The same data and arguments give the λ̂ and the sets that they gave in 0.1.0."""

import pytest

from released import cases, facts
from riskbound.engine import candidates
from riskbound.engine.plan import Method
from riskbound.engine.problem import Problem

pytestmark = pytest.mark.slow

RECORDED = facts.read("results-0.1.0.json")

# 0.1.0 got one fact wrong in each of these cases. The changelog lists both corrections, and other
# tests pin the right values.
WRONG_MEAN_SIZE = [
    *(name for name in RECORDED if "ignore" in name and name != "ignore: regression"),
    "class_axis: negative",
    "class_axis: aps",
    "class_axis: Dask",
    "class_axis: list",
    "class_axis: batches",
]
WRONG_EMPIRICAL_RISK = [
    "route: selecting plugin, groups",
    "route: two rising, groups",
    "route: falling and rising, groups",
    "route: rising and falling, groups",
    "route: fnr and fdr, groups",
    "route: fdr, fnr and fpr, groups",
    "route: binary fdr, groups",
]


@pytest.mark.parametrize("name", cases.CASES)
def test_the_result_is_the_recorded_one(name, monkeypatch):
    # 0.1.0 had only the split for these losses, and took the edge of a valley. The changelog lists
    # the better defaults, which other tests pin. The split itself must still do what it did.
    if "fdr" in name or "selective-error" in name:
        monkeypatch.setattr(Problem, "methods", {Method.SEARCH, Method.LEARN_THEN_TEST})
    if name == "route: function that is not monotone":
        monkeypatch.setattr(candidates, "_VALLEY_DEPTH", 1e9)
    found, recorded = cases.result(name), dict(RECORDED[name])
    if name in WRONG_MEAN_SIZE:
        recorded["mean_size"] = found["mean_size"]
    if name in WRONG_EMPIRICAL_RISK:
        recorded["empirical_risk"] = found["empirical_risk"]
    facts.assert_same(found, recorded)


def test_no_recorded_case_was_dropped():
    assert RECORDED.keys() == cases.CASES.keys()
