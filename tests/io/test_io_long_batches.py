"""Long tables, read a batch at a time, against pandas' own pivot."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from riskbound.errors import InputError
from riskbound.io import long_rows
from riskbound.io.long_tables import LongTable
from riskbound.io.options import ReadOptions
from riskbound.io.sheet import Sheet

pytestmark = pytest.mark.slow

CLASSES = ["dog", "cat", "bird"]


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    count = 5000
    return pd.DataFrame(
        {
            "id": np.repeat(np.arange(count), 3),
            "class": CLASSES * count,
            "score": rng.random(3 * count),
            "label": np.repeat(rng.choice(CLASSES, count), 3),
        }
    )


def in_batches(frame, size, read=None):
    def batches():
        for start in range(0, len(frame), size):
            if read is not None:
                read.append(start)
            yield Sheet(
                path=Path("log"),
                headers=list(frame),
                table=pa.Table.from_pandas(frame[start : start + size], preserve_index=False),
                locate=lambda row, start=start: f"row {start + row + 1}",
            )

    return LongTable(Path("log"), list(frame), batches, ReadOptions(), class_column="class")


@pytest.mark.parametrize("size", [700, 4001, 10**6])
@pytest.mark.parametrize("order", ["runs", "by class", "shuffled"])
def test_any_order_and_any_batches_give_the_pivot(rows, order, size):
    if order == "by class":
        rows = rows.sort_values("class", kind="stable")
    elif order == "shuffled":
        rows = rows.sample(frac=1, random_state=1)
    wide = in_batches(rows, size)
    expected = rows.pivot(index=["id", "label"], columns="class", values="score").reset_index()
    for table in (pa.concat_tables(each.table for each in wide.batches()), wide.load(()).table):
        found = table.rename_columns(wide.headers).to_pandas().sort_values("id", ignore_index=True)
        pd.testing.assert_frame_equal(found, expected, check_names=False)


def test_ids_in_runs_come_out_before_the_table_ends(rows):
    read = []
    wide = in_batches(rows, 500, read)
    read.clear()
    first = next(wide.batches())
    assert first.table.num_rows == 1000
    assert max(read) <= 3000


def test_an_example_that_comes_again_much_later_is_named(rows):
    with pytest.raises(InputError, match=r"row 15003.* '4' has a second row .*'bird'.* row 15\."):
        in_batches(pd.concat([rows, rows[12:15]]), 700).load(())


def test_a_row_that_comes_again_much_later_is_named(rows):
    with pytest.raises(InputError, match=r"row 15001.* id '4' has a second row .*'dog'.* row 13\."):
        in_batches(pd.concat([rows, rows[12:13]]), 700).load(())


def test_ids_that_share_a_hash_are_no_error(rows, monkeypatch):
    monkeypatch.setattr(long_rows, "hashes_of", lambda ids: ids.cast(pa.int64()).to_numpy() % 4998)
    assert in_batches(rows, 700).load(()).table.num_rows == 5000


def test_a_missing_row_is_named_by_its_place_in_an_early_batch(rows):
    with pytest.raises(InputError, match=r"row 13, .* id '4' has no row for the class 'cat'"):
        in_batches(rows.drop(13), 700).load(())
