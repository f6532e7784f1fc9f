"""The same data and arguments give the λ̂ and the sets that they gave in 0.1.0."""

import pytest

from released import cases, facts

RECORDED = facts.read("results-0.1.0.json")


@pytest.mark.parametrize("name", cases.CASES)
def test_the_result_is_the_recorded_one(name):
    facts.assert_same(cases.result(name), RECORDED[name])


def test_no_recorded_case_was_dropped():
    assert RECORDED.keys() == cases.CASES.keys()
