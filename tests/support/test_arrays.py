"""Python's integers can be larger than any float."""

import numpy as np
import pytest

import riskbound as rb
from riskbound import parameters
from riskbound.support.arrays import to_numeric

HUGE = 10**400


@pytest.mark.parametrize("data", [[1, -HUGE], [[0.5, HUGE]], np.array([HUGE], object)])
def test_an_integer_beyond_the_floats_is_refused_by_name(data):
    with pytest.raises(rb.InputError, match="costs holds a number that is too large"):
        to_numeric(data, "costs")


def test_an_integer_beyond_int64_becomes_a_float():
    assert to_numeric([1, 10**30], "costs").tolist() == [1.0, 1e30]


def test_calibrate_refuses_such_an_output():
    with pytest.raises(rb.InputError, match="outputs holds a number that is too large"):
        rb.calibrate([0.5, HUGE], [True, True], loss="fnr", max_risk=0.5)


@pytest.mark.parametrize("value", [HUGE, -HUGE], ids=["positive", "negative"])
def test_such_a_parameter_is_refused_by_name(value):
    with pytest.raises(rb.InputError, match="radius is too large"):
        parameters.number(value, "radius")


def test_such_a_coefficient_of_variation_is_refused():
    with pytest.raises(rb.InputError, match="cv is too large"):
        rb.bounds.PinelisUtev(HUGE)
