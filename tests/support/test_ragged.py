"""Rows of different lengths, against plain loops."""

import math

import numpy as np
import pytest

from riskbound.support import ragged

ARRAYS = {
    "floats": np.arange(20, dtype=np.float32),
    "strided": np.arange(40)[::2],
    "pairs": np.arange(40).reshape(20, 2),
    "objects": np.array(list("abcdefghijklmnopqrst"), object),
    "records": np.array([(n, n / 2) for n in range(20)], [("whole", "i2"), ("half", "f8")]),
}


@pytest.mark.parametrize("length", [0, 1, 5])
@pytest.mark.parametrize("kind", ARRAYS)
def test_runs_are_the_slices_from_their_starts(kind, length):
    values, starts = ARRAYS[kind], np.array([15, 0, 7])
    expected = np.stack([values[start : start + length] for start in starts])
    assert np.array_equal(ragged.take_runs(values, starts, length), expected)


def test_runs_are_put_back_in_the_type_of_the_whole():
    values = np.zeros(7)
    ragged.put_runs(values, np.array([5, 1]), np.array([[1, 2], [3, 4]], np.float16))
    assert values.tolist() == [0, 3, 4, 0, 0, 1, 2]


@pytest.mark.parametrize("spacing", [1, 10**12])
def test_rows_come_by_code_and_keep_their_order(spacing):
    codes = np.random.default_rng(0).integers(-3, 9, 500) * spacing
    expected = [np.flatnonzero(codes == code).tolist() for code in np.unique(codes)]
    assert [rows.tolist() for rows in ragged.rows_by_code(codes)] == expected
    assert list(ragged.rows_by_code(codes[:0])) == []


def test_a_late_row_s_running_sums_lose_no_digits_to_the_rows_before():
    values = np.random.default_rng(1).random(1_000_000)
    starts = np.arange(len(values)) // 10 * 10
    expected = [math.fsum(values[-10:][: count + 1]) for count in range(10)]
    assert ragged.running_sums(values, starts)[-10:] == pytest.approx(expected, rel=1e-15, abs=0)
