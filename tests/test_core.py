"""What crosses between Python and the core: blocks, searches, errors and empty arrays."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from riskbound import _core

TOP = _core.cut_of(np.inf)


def block(values, rows, **fields):
    defaults = {"negate": False, "offsets": None, "mask": None, "sizes": None, "groups": None}
    return SimpleNamespace(values=np.array(values, np.float32), rows=rows, **(defaults | fields))


def mask(*marks):
    return SimpleNamespace(bytes=np.array(marks, np.uint8), true_byte=1, counts_true=True)


def travelled(thing):
    return pickle.loads(pickle.dumps(thing))


def test_a_search_and_all_that_it_uses_can_travel():
    data = block(np.arange(100), 100)
    scope = _core.Scope(
        bottom=-TOP, top=TOP, examples=100, elements=100, cheap_samples=True, max_bytes=64
    )
    search = _core.Search.exact(_core.Test("conformal", 0.1, 0.1), scope)
    while search.request is not None:
        request = travelled(search.request)
        window = request.merge([travelled(_core.gather([data], request))])
        search = travelled(search.after(window))
    (answer,) = travelled(search.answers)
    assert (_core.value_of(answer.cut), answer.losses.mean, answer.precision) == (90, 0.09, 4)


def test_an_error_travels_with_its_fault_and_position():
    with pytest.raises(_core.BadData) as caught:
        _core.gather([block([0, 1, 2], 3, mask=mask(0, 1, 7))], _core.Request(0, 0))
    error = travelled(caught.value)
    assert (error.fault, error.position) == (_core.Fault.STRAY_BYTE, 2)
    assert error.fault != _core.Fault.NAN


def test_kernels_name_the_first_bad_place():
    scores = np.full((200_000, 2), 0.5)
    scores[150_001:, 1] = np.inf
    with pytest.raises(_core.BadData) as caught:
        _core.Ranking(with_mass=True, penalty=0, free_ranks=0).levels(scores, 2)
    assert (caught.value.fault, caught.value.position) == (_core.Fault.NOT_PROBABILITIES, 150_001)
    with pytest.raises(_core.BadData) as caught:
        _core.interval_ends(scores, 2, 0, 1)
    assert (caught.value.fault, caught.value.position) == (_core.Fault.NOT_FINITE, 300_003)


@pytest.mark.parametrize("offsets", [None, np.array([0, 0, 1, 3])])
def test_compacting_keeps_the_groups_of_the_rows_that_it_keeps(offsets):
    groups = np.array([4, 5, 6], np.uint32)
    (kept,) = _core.compact(block([1, 2, 3], 3, offsets=offsets, mask=mask(0, 1, 1), groups=groups))
    assert (kept.values.tolist(), kept.sizes) == ([2, 3], None)
    if offsets is None:
        assert (kept.rows, kept.offsets, kept.groups.tolist()) == (2, None, [5, 6])
    else:
        assert (kept.rows, kept.offsets.tolist(), kept.groups.tolist()) == (1, [0, 2], [6])


@pytest.mark.parametrize("rows", [0, 3])
def test_arrays_may_have_no_elements(rows):
    values, marks = np.zeros((rows, 0)), np.zeros((rows, 0), np.uint8)
    assert _core.overlap(marks, marks, rows).tolist() == [0, 0, 0] * rows
    assert _core.members(values, False, 0).size == 0
    assert _core.first_nan(values) is None
    assert _core.is_mask(marks, 1)
    request = _core.Request(-TOP, TOP, every_example=True)
    for offsets in None, np.zeros(rows + 1, np.int64):
        empty = block(values, rows, offsets=offsets, mask=mask(), groups=np.zeros(rows, np.uint32))
        assert _core.gather([empty], request).examples_apart == 0
        assert [kept.rows for kept in _core.compact(empty)] == [0]
    assert request.merge([]).tally_at(0).count == 0


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("place", [0, 63, 199])
def test_only_nan_and_minus_infinity_are_not_ordinary(dtype, place):
    values = np.linspace(-5, 5, 200).astype(dtype)
    for value in np.inf, np.finfo(dtype).min, -0.0, -np.inf, np.nan:
        values[place] = value
        assert _core.are_ordinary(values) == (value > -np.inf)
