"""A long log of units keeps little for each row, which must not change the answer."""

import tracemalloc

import numpy as np
import pytest

import riskbound as rb
from helpers import oracle
from riskbound.data import stored_names
from riskbound.data.units import Units
from riskbound.engine.profiles.blocks import Block, StepSizes
from riskbound.engine.profiles.idle_rows import SiftedRows

ROWS = 70_000
RNG = np.random.default_rng(0)
IDS = RNG.integers(ROWS // 7, size=ROWS)


class OnDisk:
    """Names that can be read only in short slices."""

    chunks, dtype = (1,), np.dtype(object)

    def __init__(self, names):
        self._names, self.shape = np.array(names, object), (len(names),)

    def __len__(self):
        return self.shape[0]

    def __getitem__(self, rows):
        assert rows.stop - rows.start <= stored_names._CODED_AT_ONCE
        return self._names[rows]


@pytest.fixture
def short_slices(monkeypatch):
    monkeypatch.setattr(stored_names, "_CODED_AT_ONCE", 3)


@pytest.mark.usefixtures("short_slices")
def test_ids_on_disk_are_coded_a_slice_at_a_time():
    units = Units.of(OnDisk(["b", "5", "a", "5.0", "b", 5, "v1.0"]), 7)
    assert units.names == ["b", "5", "a", "v1.0"]
    assert units.codes.tolist() == [0, 1, 2, 1, 0, 1, 3]


@pytest.mark.usefixtures("short_slices")
def test_a_missing_id_in_a_later_slice_is_named_by_its_row():
    with pytest.raises(rb.InputError, match=r"example 4\b"):
        Units.of(OnDisk(["a", "b", "a", "b", None]), 5)


def test_units_with_idle_rows_give_the_threshold_of_the_oracle():
    labels = RNG.random((ROWS, 20)) < 0.08
    scores = RNG.random(labels.shape).round(2)
    ids = IDS[labels.any(axis=1)]
    rows_of_unit = np.bincount(ids)

    def losses_at(lam):
        totals = np.bincount(ids, oracle.rates("fnr", labels, oracle.kept(scores, lam)))
        return totals[rows_of_unit > 0] / rows_of_unit[rows_of_unit > 0]

    cert = rb.calibrate(scores, labels, loss="fnr", max_risk=0.1, bound="hoeffding", units=IDS)
    assert cert.lam == oracle.falling(-scores[labels], losses_at, 0.1, bound="hoeffding")
    assert cert.empirical_risk == pytest.approx(losses_at(cert.lam).mean(), abs=1e-13)
    assert cert.n == np.count_nonzero(rows_of_unit)


def test_an_idle_row_takes_a_few_bytes():
    sizes = StepSizes(np.zeros(0), np.zeros(ROWS), 1.0)
    rows = Block(np.zeros(0), False, ROWS, np.zeros(ROWS + 1, np.int64), sizes=sizes, units=IDS)
    tracemalloc.start()
    try:
        sifted = SiftedRows.of(rows)
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 4 * ROWS
    block, counts = sifted.counted()
    assert np.array_equal([block.units, counts], np.unique(IDS, return_counts=True))
