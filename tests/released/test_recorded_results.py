"""The same data and arguments give the λ̂ and the sets that they gave in 0.1.0."""

import pytest

from released import cases, facts

RECORDED = facts.read("results-0.1.0.json")


def corrected_facts(name):
    """What 0.1.0 got wrong in this case. The changelog lists these, and other tests pin them."""
    if "ignore" in name or name.startswith("class_axis"):
        return ["mean_size"]
    if name.startswith("route") and name.endswith(", groups"):
        return ["empirical_risk"]
    return []


@pytest.mark.parametrize("name", cases.CASES)
def test_the_result_is_the_recorded_one(name):
    found, recorded = cases.result(name), dict(RECORDED[name])
    for fact in corrected_facts(name):
        if fact in recorded:
            recorded[fact] = found[fact]
    facts.assert_same(found, recorded)


def test_no_recorded_case_was_dropped():
    assert RECORDED.keys() == cases.CASES.keys()
