"""A log is never read in silence without a file that may stand for some of its rows."""

import pandas as pd
import pytest

from riskbound import InputError
from riskbound.io import read

PART = pd.DataFrame({"score": [0.9, 0.2], "label": [1, 0]})


@pytest.mark.parametrize("given", ["", "day=*"])
def test_a_note_that_has_the_log_s_columns_is_named(given, tmp_path):
    (tmp_path / "day=1").mkdir()
    for name in "part-0.csv", "part-1.txt":
        PART.to_csv(tmp_path / "day=1" / name, index=False)
    with pytest.warns(UserWarning, match=r"part-1\.txt is skipped as a note"):
        assert read(tmp_path / given).scores.tolist() == [0.9, 0.2]


def test_a_real_note_and_plain_text_of_no_bytes_are_skipped_quietly(tmp_path, recwarn):
    PART.to_csv(tmp_path / "part-0.csv", index=False)
    (tmp_path / "part-1.csv").touch()
    (tmp_path / "README.txt").write_text("Scores of the spam model\n")
    assert read(tmp_path).scores.tolist() == [0.9, 0.2]
    assert list(recwarn) == []


def test_a_workbook_of_one_row_is_skipped_only_if_that_is_the_header(tmp_path):
    PART.to_excel(tmp_path / "part-0.xlsx", index=False)
    PART[:0].to_excel(tmp_path / "part-1.xlsx", index=False)
    assert read(tmp_path).scores.tolist() == [0.9, 0.2]
    PART[:1].to_excel(tmp_path / "part-1.xlsx", index=False, header=False)
    with pytest.raises(InputError, match=r"part-1\.xlsx has no data"):
        read(tmp_path)


@pytest.mark.parametrize("suffix", [".parquet", ".feather", ".jsonl.gz"])
def test_a_binary_part_of_no_bytes_is_named(suffix, tmp_path):
    PART.to_parquet(tmp_path / "part-0.parquet")
    (tmp_path / f"part-1{suffix}").touch()
    with pytest.warns(UserWarning, match=f"part-1{suffix} is skipped, as it has no bytes"):
        assert read(tmp_path).scores.tolist() == [0.9, 0.2]
