import csv

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from riskbound.errors import InputError
from riskbound.io import read, write_masks, write_sets

SETS = np.array([[1, 0], [0, 0], [1, 1]], bool)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


@pytest.mark.parametrize("sets", [SETS, SETS[:, 0], SETS / 3, np.dstack([SETS, ~SETS]).T])
def test_npy(tmp_path, sets):
    write_sets(tmp_path / "s.npy", [sets[:1], sets[:0], sets[1:]], count=len(sets))
    assert_array_equal(np.load(tmp_path / "s.npy"), sets, strict=True)


@pytest.mark.parametrize("name", ["s.csv", "s.tsv"])
def test_text(tmp_path, name):
    ids = np.array(["007", 'a,"b"\tc', "é\n"])
    chunks = [SETS[:2], SETS[2:]]
    write_sets(tmp_path / name, chunks, count=3, columns=["a", "b, c"], ids=ids, id_column="key")
    expected = [["key", "a", "b, c"], ["007", "1", "0"], [ids[1], "0", "0"], [ids[2], "1", "1"]]
    assert rows(tmp_path / name) == expected


def test_default_headers_and_exact_intervals(tmp_path):
    bounds = np.float32([[-0.1, 0.7], [-np.inf, np.inf]])
    write_sets(tmp_path / "s.csv", [bounds], count=2)
    header, *values = rows(tmp_path / "s.csv")
    assert header == ["lower", "upper"]
    assert_array_equal(np.array(values, float), bounds)
    write_sets(tmp_path / "s.csv", [SETS[:, 0]], count=3)
    assert rows(tmp_path / "s.csv") == [["in_set"], ["1"], ["0"], ["1"]]


def test_formulas_stay_text(tmp_path):
    ids = ["=1+1", "@a", "-1+2", " +x", "\tx", "-1.5e3", "a=b"]
    options = {"count": 7, "columns": ["=x"], "ids": ids}
    write_sets(tmp_path / "s.csv", [np.ones(7, bool)], **options)
    header, *values = rows(tmp_path / "s.csv")
    assert header == ["id", "'=x"]
    assert [row[0] for row in values] == ["'" + name for name in ids[:5]] + ids[5:]
    write_sets(tmp_path / "s.parquet", [np.ones(3, bool), np.zeros(4, bool)], **options)
    written = pq.read_table(tmp_path / "s.parquet").to_pydict()
    assert written == {"id": ids, "=x": [True] * 3 + [False] * 4}


def interrupted():
    yield SETS
    raise KeyboardInterrupt


@pytest.mark.parametrize("name", ["s.npy", "s.csv", "s.parquet"])
def test_a_failed_run_changes_nothing(tmp_path, name):
    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_sets(path, interrupted(), count=6)
    with pytest.raises(InputError, match="3 sets for 6 examples"):
        write_sets(path, [SETS], count=6)
    with pytest.raises(InputError, match="change shape"):
        write_sets(path, [SETS, SETS[:, 0]], count=6)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_refusals(tmp_path):
    chunks = iter([SETS])
    with pytest.raises(InputError, match=r"ends in \.npy"):
        write_sets(tmp_path / "s.xlsx", chunks, count=3)
    assert next(chunks) is SETS
    with pytest.raises(InputError, match=r"Write a \.npy"):
        write_sets(tmp_path / "s.csv", [SETS[..., None]], count=3)
    with pytest.raises(InputError, match="two columns would be called 'id'"):
        write_sets(tmp_path / "s.csv", [SETS], count=3, columns=["en", "id"], ids=list("abc"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("suffix", "true"), [(".npy", 1), (".png", 255)])
def test_masks(tmp_path, suffix, true):
    write_masks(tmp_path / "out", [SETS, SETS.T], ids=["007", "a.b"], suffix=suffix)
    data = read(tmp_path / "out", with_labels=False)
    assert data.ids.tolist() == ["007", "a.b"]
    assert_array_equal(data.scores[1], SETS.T * true)
    with pytest.raises(InputError, match="new or empty folder"):
        write_masks(tmp_path / "out", [SETS], ids=["007"])


def test_masks_are_written_all_or_none(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write_masks(tmp_path / "out", interrupted(), ids=["a", "b"])
    with pytest.raises(InputError, match="repeated, or a path"):
        write_masks(tmp_path / "out", [SETS], ids=["../a"])
    assert not list(tmp_path.iterdir())
