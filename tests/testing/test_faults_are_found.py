"""The kit finds each fault, names its law, and shows it small."""

import numpy as np
import pytest
from hypothesis import strategies as st

import riskbound as rb
from helpers.broken_plugins import BROKEN, CountsMisses, FreeWhenEmpty, Misses, StrictAtTheEdge
from riskbound.testing import LAWS, check_family, check_loss
from riskbound.testing.checks import Checker

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("cls", "law"), BROKEN, ids=[cls.name for cls, _ in BROKEN])
def test_the_right_law_is_the_first_to_object(cls, law):
    checker = Checker([cls()], max_examples=60)
    assert next((each.name for each in checker.laws if checker.failure(each)), None) == law


def test_every_law_has_a_broken_plugin():
    covered = {(cls.kind, law) for cls, law in BROKEN}
    assert covered == {(kind, law.name) for law in LAWS for kind in law.kinds}


def test_a_loss_s_counter_example_is_shrunk():
    with pytest.raises(AssertionError) as caught:
        check_loss(FreeWhenEmpty)
    lines = [line.strip() for line in str(caught.value).splitlines()]
    assert lines[0].startswith("loss 'FreeWhenEmpty' breaks the law 'monotone'")
    assert "goes from 0 to 0.5 as the set of example 0 grows" in lines[1]
    assert "smaller set: [0, 0]" in lines


def test_a_family_s_counter_example_is_shrunk():
    with pytest.raises(AssertionError, match="predict leaves it out") as caught:
        check_family(StrictAtTheEdge())
    assert "outputs: [[0., 0.]]\n" in str(caught.value)


def test_the_same_seed_gives_the_same_report():
    reports = set()
    for _ in range(2):
        with pytest.raises(AssertionError, match=r"holds 2\.0") as caught:
            check_loss(CountsMisses, seed=3)
        reports.add(str(caught.value))
    assert len(reports) == 1


def test_a_function_is_checked():
    def false_share(labels, sets):
        return (sets & ~labels).sum(axis=1) / np.maximum(sets.sum(axis=1), 1)

    with pytest.raises(AssertionError, match="'false_share' breaks the law 'monotone'"):
        check_loss(false_share)


def test_a_crash_is_a_failure_with_its_cause():
    class Crashes(Misses):
        def __call__(self, labels, sets):
            return np.array([1 / len(np.flatnonzero(row)) for row in sets])

    with pytest.raises(AssertionError, match="__call__ raised ZeroDivisionError") as caught:
        check_loss(Crashes)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


class RefusesAll(rb.Family):
    task = "multiclass"

    def levels(self, outputs):
        raise rb.InputError("only on Sundays")


class CountsNothing(Misses):
    def applies(self, labels):
        return np.zeros(len(labels), bool)


class DrawsNothing(Misses):
    def strategy(self, task):
        return st.nothing()


@pytest.mark.parametrize("returned", [[1, 2], st.integers()])
def test_a_strategy_of_something_else_is_refused(returned):
    class Confused(Misses):
        def strategy(self, task):
            return returned

    with pytest.raises(rb.PluginError, match=r"strategy of \(outputs, labels\)"):
        check_loss(Confused)


@pytest.mark.parametrize("cls", [RefusesAll, CountsNothing, DrawsNothing])
def test_no_pass_without_evidence(cls):
    with pytest.raises(AssertionError, match=r"(?s)could not be checked.*Define strategy"):
        (check_loss if cls.kind == "loss" else check_family)(cls, max_examples=20)
